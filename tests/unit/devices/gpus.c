/* Which GPUs a step may use, and what the runtimes are told. */
#include "scene.h"

#include "runtimes/devices/gpu-table.h"

#include <string.h>

/* What Slurm sets where gres.conf does not name the vendor. */
#define SLURM_LISTS(list) CUDA "=" list, ROCR "=" list, OPENCL "=" list, ZE "=" list

static void split_numbers_gpus_in_pci_order(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    new_step(scene, 4, NULL);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "0 1 2 3");
    assert_string_equal(variable(scene, ROCR), "- - - -");

    new_step(scene, 2, NULL);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "0,1 2,3");
    assert_string_equal(variable(scene, "CUDA_DEVICE_ORDER"), "PCI_BUS_ID PCI_BUS_ID");
}

static void small_tasks_with_several_gpus_have_one_packages(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    new_step(scene, 2, NULL);
    plan(scene, "gpu=split,threads=1");
    assert_string_equal(variable(scene, CUDA), "0,1 2,3");
    assert_true(span_within(scene->plan->placement.tasks[1].cores, PACKAGE(1)));
}

static void only_split_and_a_count_hide_gpus(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    new_step(scene, 2, NULL);
    for (const char **policy = (const char *[]){"", "order=gpu", "gpu=off", "off,gpu=1", NULL};
         *policy; policy++) {
        plan(scene, *policy);
        assert_string_equal(variable(scene, CUDA), "- -");
        assert_string_equal(variable(scene, "CUDA_DEVICE_ORDER"), "- -");
    }
    plan(scene, "gpu=all");
    assert_string_equal(variable(scene, CUDA), "- -");
    assert_string_equal(variable(scene, "CUDA_DEVICE_ORDER"), "PCI_BUS_ID PCI_BUS_ID");
}

static void numbers_count_from_zero_only_in_a_device_cgroup(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    new_step(scene, 2, SLURM_LISTS("1,3"));
    give_gpus(scene, "1,3", false);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "1 3");

    new_step(scene, 2, SLURM_LISTS("0,1"));
    give_gpus(scene, "1,3", true);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "0 1");
    assert_string_equal(variable(scene, ROCR), "- -");
    assert_int_equal(scene->plan->placement.gpus[scene->plan->placement.tasks[1].gpus.first], 3);
}

static void a_device_cgroup_is_inferred_from_the_lists(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    new_step(scene, 2, CUDA "=0,1", ROCR "=2,3");
    assert_int_equal(libbind_step_set_text(scene->step, LIBBIND_STEP_GPUS, "2-3", NULL), 0);
    plan(scene, "gpu=split");
    assert_false(scene->plan->gpus.table->confined);

    new_step(scene, 2, SLURM_LISTS("0,1"));
    give_gpus(scene, "2-3", false);
    plan(scene, "gpu=split");
    assert_false(scene->plan->gpus.table->confined);

    new_step(scene, 2, SLURM_LISTS("0,1"));
    assert_int_equal(libbind_step_set_text(scene->step, LIBBIND_STEP_GPUS, "2-3", NULL), 0);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "0 1");

    new_inner_step(scene, 1, 1);
    assert_int_equal(libbind_step_set_text(scene->step, LIBBIND_STEP_GPUS, "2-3", NULL), 0);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "1");
    assert_int_equal(scene->plan->gpus.count, 1);
    assert_int_equal(scene->plan->gpus.list[0], 3);
}

static void slurms_lists_are_not_left_stacked(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_AMD);
    new_step(scene, 2, SLURM_LISTS("2,3"));
    give_gpus(scene, "2-3", false);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, ROCR), "2 3");
    assert_string_equal(variable(scene, CUDA), "- -");
    assert_string_equal(variable(scene, OPENCL), "- -");

    plan(scene, "gpu=all");
    assert_string_equal(variable(scene, ROCR), "2,3 2,3");
    assert_string_equal(variable(scene, CUDA), "- -");

    plan(scene, "gpu=keep");
    assert_string_equal(variable(scene, CUDA), "2,3 2,3");
    assert_true(has_note(scene, LIBBIND_NOTE_REASON, "together they hide every GPU"));
}

static void a_launchers_binding_is_kept_and_unstacked(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_AMD);
    new_step(scene, 2, SLURM_LISTS("2,3"));
    give_gpus(scene, "2-3", false);
    assert_int_equal(libbind_step_set_task_gpus(scene->step, 0, "3", NULL), 0);
    assert_int_equal(libbind_step_set_task_gpus(scene->step, 1, "2", NULL), 0);
    plan(scene, "gpu=split");
    assert_int_equal(scene->plan->gpus.mode, GPU_KEEP);
    assert_true(has_note(scene, LIBBIND_NOTE_REASON, "bound at launch"));
    assert_false(has_note(scene, LIBBIND_NOTE_REASON, "hide every GPU"));
    assert_string_equal(variable(scene, ROCR), "2,3 2,3");
    assert_string_equal(variable(scene, CUDA), "- -");
}

static void the_users_list_is_kept_and_narrows_the_step(void **state)
{
    static const struct {
        char *setting;
        unsigned gpus;
    } lists[] = {
        {CUDA "=2", 1},     {CUDA "=3,2,1,0", 4},  {CUDA "= 1, 2,", 2},
        {CUDA "=", 0},      {CUDA "=-1", 0},       {CUDA "=1,7,2", 1},
        {CUDA "=1,1,1", 1}, {CUDA "=GPU-8f6d", 0}, {CUDA "=4294967296", 0},
    };
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const char *value = strchr(lists[i].setting, '=') + 1;

        new_step(scene, 1, lists[i].setting);
        plan(scene, "gpu=split");
        assert_string_equal(variable(scene, CUDA), *value ? value : "''");
        assert_string_equal(variable(scene, "CUDA_DEVICE_ORDER"), "-");
        assert_int_equal(scene->plan->gpus.count, lists[i].gpus);
        assert_true(has_note(scene, LIBBIND_NOTE_WARNING, lists[i].setting));
    }
}

static void tasks_run_beside_the_gpus_of_the_users_list(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    new_step(scene, 2, CUDA "=3,1");
    for (const char **policy = (const char *[]){"gpu=split", "gpu=1,threads=1", "gpu=all", NULL};
         *policy; policy++) {
        plan(scene, *policy);
        assert_string_equal(variable(scene, CUDA), "3,1 3,1");
        assert_true(span_meets(scene->plan->placement.tasks[0].cores, DOMAIN(3)));
        assert_true(span_meets(scene->plan->placement.tasks[1].cores, DOMAIN(1)));
    }
    assert_false(has_note(scene, LIBBIND_NOTE_WARNING, ""));
    plan(scene, "threads=1");
    assert_int_equal(scene->plan->placement.tasks[0].cores.first, 0);
}

static void overriding_only_the_sites_word_is_no_cause_for_warning(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    scene->site = "gpu=split";
    new_step(scene, 2, CUDA "=2");
    plan(scene, "");
    assert_string_equal(variable(scene, CUDA), "2 2");
    assert_true(has_note(scene, LIBBIND_NOTE_REASON, CUDA));
    assert_false(has_note(scene, LIBBIND_NOTE_WARNING, ""));
}

static void a_filter_counts_within_the_list(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_AMD);
    new_step(scene, 1, SLURM_LISTS("2,3"), HIP "=1");
    give_gpus(scene, "2-3", false);
    plan(scene, "gpu=split");
    assert_int_equal(scene->plan->gpus.count, 1);
    assert_int_equal(scene->plan->gpus.list[0], 3);
    assert_string_equal(variable(scene, ROCR), "2,3");
    assert_string_equal(variable(scene, HIP), "1");
}

static void a_list_for_an_absent_vendor_changes_nothing(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    new_step(scene, 2, ROCR "=1");
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "0,1 2,3");
    assert_string_equal(variable(scene, ROCR), "1 1");
}

static void an_inner_launch_divides_what_the_outer_gave(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    new_step(scene, 2, NULL);
    plan(scene, "gpu=split");
    new_inner_step(scene, 2, 1);
    plan(scene, "");
    assert_string_equal(variable(scene, CUDA), "2,3 2,3");
    assert_string_equal(variable(scene, "CUDA_DEVICE_ORDER"), "PCI_BUS_ID PCI_BUS_ID");
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "2 3");
    assert_string_equal(variable(scene, "CUDA_DEVICE_ORDER"), "PCI_BUS_ID PCI_BUS_ID");

    /* The job's allocation does not widen the outer task's share. */
    give_gpus(scene, "0-3", false);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "2 3");
}

static void a_new_allocation_may_repeat_an_outer_list(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    new_step(scene, 2, NULL);
    plan(scene, "gpu=split");
    new_inner_step(scene, 2, 0);
    give_gpus(scene, "2-3", true);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "0 1");
    assert_int_equal(scene->plan->gpus.list[0], 2);
}

static void a_step_without_gpus_runs_and_is_given_none(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    new_step(scene, 2, NULL);
    give_gpus(scene, "", false);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "- -");
    assert_true(has_note(scene, LIBBIND_NOTE_REASON, "the step has no GPUs"));
    plan(scene, "gpu=1");
    assert_true(has_note(scene, LIBBIND_NOTE_WARNING, "the step has no GPUs"));
}

static void too_high_a_count_is_refused_unless_it_is_the_sites(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    new_step(scene, 1, NULL);
    give_gpus(scene, "0-1", false);
    assert_false(try_plan(scene, "gpu=3"));
    assert_int_equal(libbind_error_code(scene->error), LIBBIND_ERROR_UNMET);
    assert_non_null(strstr(libbind_error_message(scene->error), "gpu=3: the step has 2 GPUs"));

    scene->site = "gpu=3";
    plan(scene, "");
    assert_string_equal(variable(scene, CUDA), "0,1");
}

static void on_a_mixed_node_a_task_sees_only_its_own(void **state)
{
    struct scene *scene = *state;

    add_gpu(scene, VENDOR_NVIDIA, DOMAIN(0));
    add_gpu(scene, VENDOR_AMD, DOMAIN(1));
    add_gpu(scene, VENDOR_AMD, DOMAIN(2));
    add_gpu(scene, VENDOR_INTEL, DOMAIN(3));
    new_step(scene, 4, SLURM_LISTS("0,1,2,3"));
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, CUDA), "0 '' '' ''");
    assert_string_equal(variable(scene, ROCR), "'' 0 1 ''");
    assert_string_equal(variable(scene, HIP), "- 0 0 -");
    assert_string_equal(variable(scene, ZE), "9999 9999 9999 0");
    assert_true(has_note(scene, LIBBIND_NOTE_REASON, "differ: they are NVIDIA and AMD and Intel"));

    new_inner_step(scene, 1, 2);
    plan(scene, "gpu=split");
    assert_int_equal(scene->plan->gpus.count, 1);
    assert_string_equal(variable(scene, ROCR), "1");
    assert_string_equal(variable(scene, HIP), "0");
}

static void intel_masks_count_cards_unless_the_user_counts_tiles(void **state)
{
    struct scene *scene = *state;

    add_intel_cards(scene);
    new_step(scene, 2, NULL);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, ZE), "0,1 2,3");
    assert_string_equal(variable(scene, HIERARCHY), "COMPOSITE COMPOSITE");
    assert_string_equal(variable(scene, "ZE_ENABLE_PCI_ID_DEVICE_ORDER"), "1 1");
    new_inner_step(scene, 2, 1);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, ZE), "2 3");

    new_step(scene, 2, HIERARCHY "=FLAT");
    give_gpus(scene, "1,3", false);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, ZE), "2,3 6,7");
    assert_string_equal(variable(scene, HIERARCHY), "FLAT FLAT");
}

static void the_users_intel_mask_is_read_as_level_zero_reads_it(void **state)
{
    struct scene *scene = *state;

    add_intel_cards(scene);
    new_step(scene, 1, ZE "=3");
    plan(scene, "");
    assert_int_equal(scene->plan->gpus.count, 1);
    assert_int_equal(scene->plan->gpus.list[0], 1);

    new_step(scene, 1, ZE "=3.0,3.1", HIERARCHY "=COMPOSITE");
    plan(scene, "");
    assert_int_equal(scene->plan->gpus.count, 1);
    assert_int_equal(scene->plan->gpus.list[0], 3);

    new_step(scene, 1, ZE "=");
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, ZE), "0,1,2,3");
}

static void the_users_device_order_is_kept_with_a_warning(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    new_step(scene, 1, "CUDA_DEVICE_ORDER=FASTEST_FIRST");
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, "CUDA_DEVICE_ORDER"), "FASTEST_FIRST");
    assert_true(has_note(scene, LIBBIND_NOTE_WARNING, "FASTEST_FIRST"));
}

static void the_most_gpus_are_all_listed(void **state)
{
    struct scene *scene = *state;
    struct text all = {0};

    for (unsigned gpu = 0; gpu < MAX_GPUS; gpu++) {
        add_gpu(scene, VENDOR_AMD, DOMAIN(gpu % 4));
        text_add_item(&all, "%u", gpu);
    }
    new_step(scene, 1, NULL);
    plan(scene, "gpu=split");
    assert_string_equal(variable(scene, ROCR), text_string(&all));
    text_clear(&all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(split_numbers_gpus_in_pci_order),
        SCENE_TEST(small_tasks_with_several_gpus_have_one_packages),
        SCENE_TEST(only_split_and_a_count_hide_gpus),
        SCENE_TEST(numbers_count_from_zero_only_in_a_device_cgroup),
        SCENE_TEST(a_device_cgroup_is_inferred_from_the_lists),
        SCENE_TEST(slurms_lists_are_not_left_stacked),
        SCENE_TEST(a_launchers_binding_is_kept_and_unstacked),
        SCENE_TEST(the_users_list_is_kept_and_narrows_the_step),
        SCENE_TEST(tasks_run_beside_the_gpus_of_the_users_list),
        SCENE_TEST(overriding_only_the_sites_word_is_no_cause_for_warning),
        SCENE_TEST(a_filter_counts_within_the_list),
        SCENE_TEST(a_list_for_an_absent_vendor_changes_nothing),
        SCENE_TEST(an_inner_launch_divides_what_the_outer_gave),
        SCENE_TEST(a_new_allocation_may_repeat_an_outer_list),
        SCENE_TEST(a_step_without_gpus_runs_and_is_given_none),
        SCENE_TEST(too_high_a_count_is_refused_unless_it_is_the_sites),
        SCENE_TEST(on_a_mixed_node_a_task_sees_only_its_own),
        SCENE_TEST(intel_masks_count_cards_unless_the_user_counts_tiles),
        SCENE_TEST(the_users_intel_mask_is_read_as_level_zero_reads_it),
        SCENE_TEST(the_users_device_order_is_kept_with_a_warning),
        SCENE_TEST(the_most_gpus_are_all_listed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
