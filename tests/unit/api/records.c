/* The masks and findings in a launch's record. */
#include "../common.h"

#include <jansson.h>
#include <libbind.h>
#include <stdlib.h>

/* Socket 0 is CPUs 0-3, and socket 1 is 4-7. */
#define SMALL "pack:2 [numa] core:4 pu:1"
#define LARGE "pack:2 [numa] core:128 pu:2"

struct scene {
    char *site;
    const char *topology;
    char *variable;
    unsigned tasks;
    unsigned char masks[4]; /* the launcher's, with bit N for CPU N; 0 if it made none */
};

static json_t *record_of(struct scene scene)
{
    struct libbind_launch *launch = libbind_launch_new((char *[]){scene.site, NULL}, NULL);
    struct libbind_node *node = libbind_node_load(scene.topology ? scene.topology : SMALL, NULL);
    struct libbind_step *step = libbind_step_new(scene.tasks, NULL);

    assert_true(launch && node && step);
    assert_int_equal(libbind_step_set_environment(step, (char *[]){scene.variable, NULL}, NULL), 0);
    for (unsigned task = 0; scene.masks[0] && task < scene.tasks; task++) {
        unsigned long mask = scene.masks[task];
        assert_int_equal(libbind_step_set_task_mask(step, task, &mask, sizeof mask, NULL), 0);
    }
    libbind_launch_decide(launch, node, step, NULL);
    char *line = libbind_launch_record(launch, NULL);
    json_t *record = json_loads(line, 0, NULL);
    assert_non_null(record);
    assert_in_range(strlen(line), 1, 10000);
    free(line);
    libbind_launch_free(launch);
    libbind_step_free(step);
    libbind_node_free(node);
    return record;
}

static void assert_json(const json_t *object, const char *key, const char *expected)
{
    char *text = json_dumps(json_object_get(object, key), JSON_COMPACT);
    assert_non_null(text);
    assert_string_equal(text, expected);
    free(text);
}

static void names_each_fault_of_the_launchers_masks(void **state)
{
    static const struct {
        unsigned char masks[2];
        char *variable;
        const char *findings;
    } cases[] = {
        {{0x0f, 0xf0}, "OMP_NUM_THREADS=4", "[]"},
        {{0x0f, 0xf0}, "OMP_NUM_THREADS=5", "[\"threads-exceed-cpus\"]"},
        {{0x01, 0x10}, NULL, "[\"cores-idle\"]"},
        {{0x01, 0x01}, NULL, "[\"cpus-shared\",\"cores-idle\"]"},
        {{0xff, 0xff}, NULL, "[\"unbound\"]"},
        {{0x33, 0xcc}, NULL, "[\"unbound\"]"},
        {{0x0f, 0xff}, NULL, "[]"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        json_t *record = record_of((struct scene){.site = "default=safe",
                                                  .variable = cases[i].variable,
                                                  .tasks = 2,
                                                  .masks = {cases[i].masks[0], cases[i].masks[1]}});
        assert_json(record, "findings", cases[i].findings);
        json_decref(record);
    }
}

static void a_task_that_had_no_mask_shrinks_too(void **state)
{
    json_t *record = record_of((struct scene){.site = "default=auto", .tasks = 2});

    (void)state;
    assert_json(record, "before", "[\"0-7\",\"0-7\"]");
    assert_json(record, "after", "[\"0-3\",\"4-7\"]");
    assert_json(record, "findings", "[\"mask-shrank\"]");
    json_decref(record);
}

static json_int_t count_masks(const json_t *masks)
{
    json_int_t count = 0;

    for (size_t i = 0; i < json_array_size(masks); i++) {
        const json_t *item = json_array_get(masks, i);
        count += json_is_array(item) ? json_integer_value(json_array_get(item, 0)) : 1;
    }
    return count;
}

static void safe_predicts_every_mask_of_a_task_on_each_core(void **state)
{
    static const unsigned counts[] = {1, 3, 64, 65, 256};

    (void)state;
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        struct scene scene = {.site = "default=safe", .topology = LARGE, .tasks = counts[i]};
        json_t *safe = record_of(scene);
        scene.site = "default=auto";
        json_t *bound = record_of(scene);
        const json_t *predicted = json_object_get(json_object_get(safe, "would"), "after");
        assert_true(json_equal(predicted, json_object_get(bound, "after")));
        assert_int_equal(count_masks(predicted), counts[i]);
        json_decref(bound);
        json_decref(safe);
    }
}

static void a_huge_step_is_folded_and_cut_short(void **state)
{
    json_t *record =
        record_of((struct scene){.site = "default=auto", .topology = LARGE, .tasks = 4096});

    (void)state;
    assert_json(record, "before", "[[4096,\"0-511\"]]");
    assert_in_range(count_masks(json_object_get(record, "after")), 256, 4095);
    json_decref(record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_each_fault_of_the_launchers_masks),
        cmocka_unit_test(a_task_that_had_no_mask_shrinks_too),
        cmocka_unit_test(safe_predicts_every_mask_of_a_task_on_each_core),
        cmocka_unit_test(a_huge_step_is_folded_and_cut_short),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
