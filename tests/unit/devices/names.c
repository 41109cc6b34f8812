/* GPUs by address and UUID, and the tiles and slices of a card. */
#include "scene.h"

#include <stdio.h>
#include <string.h>

#define TWO_SLICES_A_CARD                                                                          \
    "/dev/nvidia3,/dev/nvidia3,/dev/nvidia2,/dev/nvidia2,/dev/nvidia1,/dev/nvidia1,/dev/nvidia0,"  \
    "/dev/nvidia0"

/* Card i is GPU-aaaa, GPU-bbbb and so on. As on real machines, its file's number is not i. */
static void add_named_cards(struct scene *scene)
{
    for (unsigned domain = 0; domain < 4; domain++) {
        struct gpu *gpu = add_gpu(scene, VENDOR_NVIDIA, DOMAIN(domain));

        snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-%x", 0xaaaa + 0x1111 * domain);
        snprintf(gpu->file, sizeof gpu->file, "/dev/nvidia%u", 3 - domain);
    }
}

static void set_text(struct scene *scene, enum libbind_step_text field, const char *value)
{
    assert_int_equal(libbind_step_set_text(scene->step, field, value, NULL), 0);
}

static void bind_task(struct scene *scene, unsigned task, const char *list)
{
    assert_int_equal(libbind_step_set_task_gpus(scene->step, task, list, NULL), 0);
}

static void a_steps_gpus_go_by_address_as_any_tool_prints_it(void **state)
{
    struct scene *scene = *state;

    add_named_cards(scene);
    for (const char **list = (const char *[]){"0001:10:00.0,0003:10:00.0", "1, 3:10:0.0,",
                                              " 00000003:10:00.0\n,00000001:10:00.0\n", NULL};
         *list; list++) {
        new_step(scene, 2, NULL);
        give_gpus(scene, *list, false);
        plan(scene, "gpu=split");
        assert_string_equal(variable(scene, CUDA), "1 3");
        assert_string_equal(domains(scene), "1 3");
    }
}

static void a_wrong_address_is_refused(void **state)
{
    struct scene *scene = *state;

    add_named_cards(scene);
    new_step(scene, 1, NULL);
    for (const char **list = (const char *[]){"10:00", "0:10:00.8", "x:00.0", "10:00.0/x", NULL};
         *list; list++)
        assert_int_equal(libbind_step_set_text(scene->step, LIBBIND_STEP_GPUS, *list, NULL), -1);
    give_gpus(scene, "C1:00.0", false);
    assert_false(try_plan(scene, "gpu=split"));
    assert_non_null(strstr(libbind_error_message(scene->error), "no GPU at 0000:c1:00.0"));
}

static void a_tasks_gpus_go_by_address_or_uuid(void **state)
{
    struct scene *scene = *state;

    add_named_cards(scene);
    new_step(scene, 3, NULL);
    bind_task(scene, 0, "0003:10:00.0");
    bind_task(scene, 1, "GPU-bb");
    bind_task(scene, 2, "0");
    plan(scene, "threads=1");
    assert_string_equal(gpus(scene), "0003:10:00.0 0001:10:00.0 0000:10:00.0");
    assert_string_equal(domains(scene), "3 1 0");
}

static void a_list_that_the_launcher_owns_is_divided(void **state)
{
    struct scene *scene = *state;

    add_named_cards(scene);
    new_step(scene, 2, CUDA "=2,3");
    set_text(scene, LIBBIND_STEP_GPUS, "2,3");
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "2 3");

    new_step(scene, 2, CUDA "=GPU-dddd,GPU-bbbb");
    set_text(scene, LIBBIND_STEP_GPUS, "GPU-dddd,GPU-bbbb");
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "GPU-bbbb GPU-dddd");
    assert_string_equal(domains(scene), "1 3");
}

static void advice_never_reaches_other_jobs_gpus(void **state)
{
    struct scene *scene = *state;

    add_named_cards(scene);
    new_step(scene, 2, CUDA "=3,2");
    plan(scene, "gpu=split");
    assert_true(has_note(scene, LIBBIND_NOTE_WARNING, "is kept"));
    assert_false(has_note(scene, LIBBIND_NOTE_WARNING, "unset"));
    give_gpus(scene, "0-3", false);
    plan(scene, "gpu=split");
    assert_true(has_note(scene, LIBBIND_NOTE_WARNING, "unset"));
}

static void slurms_uuids_outrank_its_numbers(void **state)
{
    struct scene *scene = *state;

    add_named_cards(scene);
    new_step(scene, 2, CUDA "=GPU-dddd,GPU-cccc");
    give_gpus(scene, "0-1", true);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "GPU-cccc GPU-dddd");
    assert_string_equal(domains(scene), "2 3");

    new_inner_step(scene, 2, 1);
    give_gpus(scene, "0-1", true);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "GPU-dddd GPU-dddd");
}

static void the_users_uuids_are_kept_and_followed(void **state)
{
    struct scene *scene = *state;

    add_named_cards(scene);
    new_step(scene, 2, CUDA "=GPU-dd,GPU-aa");
    give_gpus(scene, "0-3", false);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "GPU-dd,GPU-aa GPU-dd,GPU-aa");
    assert_string_equal(domains(scene), "3 0");
}

static void in_a_cgroup_the_files_tell_which_cards_a_step_has(void **state)
{
    struct scene *scene = *state;

    add_named_cards(scene);
    new_step(scene, 2, CUDA "=0,1");
    give_gpus(scene, "0-1", true);
    set_text(scene, LIBBIND_STEP_GPU_FILES, "/dev/nvidia0,/dev/nvidia1,/dev/nvidia2,/dev/nvidia3");
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "0 1");
    assert_string_equal(domains(scene), "2 3");
}

static void each_task_gets_a_slice_beside_its_card(void **state)
{
    struct scene *scene = *state;

    add_named_cards(scene);
    new_step(scene, 8, CUDA "=0,1,2,3,4,5,6,7");
    give_gpus(scene, "0-7", false);
    set_text(scene, LIBBIND_STEP_GPU_FILES, TWO_SLICES_A_CARD);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "0 1 2 3 4 5 6 7");
    assert_string_equal(domains(scene), "0 0 1 1 2 2 3 3");

    new_step(scene, 2, CUDA "=MIG-11,MIG-22");
    give_gpus(scene, "3,6", true);
    set_text(scene, LIBBIND_STEP_GPU_FILES, TWO_SLICES_A_CARD);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "MIG-11 MIG-22");
    assert_string_equal(gpus(scene), "0001:10:00.0/1 0003:10:00.0/0");
    assert_string_equal(domains(scene), "1 3");
    assert_false(has_note(scene, LIBBIND_NOTE_REASON, "not known"));

    bind_task(scene, 0, "6");
    bind_task(scene, 1, "3");
    plan(scene, "");
    assert_string_equal(domains(scene), "3 1");
}

static void slices_of_unknown_cards_are_still_divided(void **state)
{
    struct scene *scene = *state;

    add_named_cards(scene);
    new_step(scene, 3, CUDA "=3,4,5");
    give_gpus(scene, "3-5", false);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "3 4 5");
    assert_true(has_note(scene, LIBBIND_NOTE_REASON, "the card of 3 GPU slices is not known"));

    /* Both may be slices of the first card. */
    new_step(scene, 2, CUDA "=MIG-11,MIG-22");
    give_gpus(scene, "0-1", true);
    set_text(scene, LIBBIND_STEP_GPU_FILES, "/dev/nvidia3,/dev/nvidia2,/dev/nvidia1,/dev/nvidia0");
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "MIG-11 MIG-22");
    assert_string_equal(gpus(scene), "unknown/0 unknown/1");

    new_step(scene, 2, CUDA "=MIG-11,MIG-GPU-dddd/1/0");
    set_text(scene, LIBBIND_STEP_GPUS, "MIG-11,MIG-GPU-dddd/1/0");
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "MIG-11 MIG-GPU-dddd/1/0");
    assert_true(span_meets(scene->plan->placement.tasks[1].cores, DOMAIN(3)));
}

static void tiles_are_named_as_level_zero_counts(void **state)
{
    struct scene *scene = *state;

    add_intel_cards(scene);
    new_step(scene, 8, NULL);
    plan(scene, "gpu=split,tiles");
    assert_string_equal(variable(scene, ZE), "0.0 0.1 1.0 1.1 2.0 2.1 3.0 3.1");
    assert_string_equal(domains(scene), "0 0 1 1 2 2 3 3");
    new_inner_step(scene, 1, 5);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, ZE), "2.1");

    new_step(scene, 8, HIERARCHY "=FLAT");
    plan(scene, "gpu=split,tiles");
    assert_string_equal(variable(scene, ZE), "0 1 2 3 4 5 6 7");

    new_step(scene, 4, ZE "=0,1");
    give_gpus(scene, "1,3", true);
    plan(scene, "gpu=split,tiles");
    assert_string_equal(variable(scene, ZE), "0.0 0.1 1.0 1.1");
    assert_string_equal(domains(scene), "1 1 3 3");
}

static void under_gpu_all_a_task_is_beside_the_tile_of_its_number(void **state)
{
    struct scene *scene = *state;

    add_intel_cards(scene);
    new_step(scene, 8, HIERARCHY "=FLAT");
    plan(scene, "gpu=all");
    assert_string_equal(domains(scene), "0 0 1 1 2 2 3 3");

    new_step(scene, 4, NULL);
    plan(scene, "gpu=all,tiles,threads=1");
    assert_string_equal(domains(scene), "0 0 1 1");
    assert_string_equal(variable(scene, HIERARCHY), "FLAT FLAT FLAT FLAT");
    plan(scene, "gpu=all");
    assert_string_equal(domains(scene), "0 1 2 3");
}

static void hips_list_stays_set_for_whoever_set_it(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_AMD);
    new_step(scene, 2, HIP "=0,1,2,3");
    plan(scene, "gpu=all");
    assert_string_equal(variable(scene, HIP), "0,1,2,3 0,1,2,3");
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, ROCR), "0,1 2,3");
    assert_string_equal(variable(scene, HIP), "0,1 0,1");

    new_step(scene, 1, ROCR "=2,3", HIP "=2,3");
    give_gpus(scene, "2-3", false);
    plan(scene, "gpu=all");
    assert_string_equal(variable(scene, ROCR), "2,3");
    assert_string_equal(variable(scene, HIP), "0,1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_steps_gpus_go_by_address_as_any_tool_prints_it),
        SCENE_TEST(a_wrong_address_is_refused),
        SCENE_TEST(a_tasks_gpus_go_by_address_or_uuid),
        SCENE_TEST(a_list_that_the_launcher_owns_is_divided),
        SCENE_TEST(advice_never_reaches_other_jobs_gpus),
        SCENE_TEST(slurms_uuids_outrank_its_numbers),
        SCENE_TEST(the_users_uuids_are_kept_and_followed),
        SCENE_TEST(in_a_cgroup_the_files_tell_which_cards_a_step_has),
        SCENE_TEST(each_task_gets_a_slice_beside_its_card),
        SCENE_TEST(slices_of_unknown_cards_are_still_divided),
        SCENE_TEST(tiles_are_named_as_level_zero_counts),
        SCENE_TEST(under_gpu_all_a_task_is_beside_the_tile_of_its_number),
        SCENE_TEST(hips_list_stays_set_for_whoever_set_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
