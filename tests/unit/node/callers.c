/* What a launcher may hand to the node and step functions: its own hwloc topology, or NULL. */
#include "fake-sysfs.h"
#include "support.h"

#include <hwloc.h>
#include <stdlib.h>
#include <string.h>

/* `xml` is NULL for this machine. */
static struct libbind_node *from_hwloc(const char *xml, enum hwloc_type_filter_e devices)
{
    hwloc_topology_t topology;

    assert_false(hwloc_topology_init(&topology) || (xml && hwloc_topology_set_xml(topology, xml)) ||
                 hwloc_topology_set_io_types_filter(topology, devices) ||
                 hwloc_topology_load(topology));

    struct libbind_node *node = libbind_node_from_hwloc(topology, NULL);
    hwloc_topology_destroy(topology);
    assert_non_null(node);
    return node;
}

static struct libbind_plan *plan(const struct libbind_node *node, const char *text,
                                 const struct libbind_step *step)
{
    struct libbind_policy *policy = libbind_policy_parse(NULL, text, NULL);
    struct libbind_plan *made = libbind_plan_new(node, policy, step, NULL);

    libbind_policy_free(policy);
    assert_non_null(made);
    return made;
}

static char *table(const struct libbind_node *node, const char *policy,
                   const struct libbind_step *step)
{
    struct libbind_plan *made = plan(node, policy, step);
    char *text = libbind_plan_table(made, NULL);

    libbind_plan_free(made);
    assert_non_null(text);
    return text;
}

static void this_machines_contexts_are_budgeted(void **state)
{
    struct libbind_step *step = libbind_step_new(13, NULL);

    (void)state;
    fake_unit("hfi1_0", "4\n", "0\n");
    setenv("HFI_SYSFS_PATH", "hfi1_0", 1);

    struct libbind_node *node = from_hwloc(NULL, HWLOC_TYPE_FILTER_KEEP_NONE);
    char *text = table(node, "fabric=psm2", step);
    assert_int_equal(libbind_node_unit(node, 0, LIBBIND_UNIT_CONTEXTS), 4);
    assert_non_null(strstr(text, "13 tasks on 4 contexts of 4"));
    free(text);
    libbind_node_free(node);
    libbind_step_free(step);
}

/* Returns the kind of the note about missing devices, or -1. */
static int devices_note(enum hwloc_type_filter_e devices, const char *policy)
{
    struct libbind_node *node = from_hwloc(FIXTURE("small-gpu"), devices);
    struct libbind_step *step = libbind_step_new(2, NULL);
    struct libbind_plan *made = plan(node, policy, step);
    enum libbind_note kind;
    int found = -1;

    for (unsigned i = 0; libbind_plan_note(made, i, &kind); i++)
        if (strcmp(libbind_plan_note_id(made, i, NULL), "devices-filtered") == 0)
            found = (int)kind;
    libbind_plan_free(made);
    libbind_step_free(step);
    libbind_node_free(node);
    return found;
}

static void a_plan_says_that_hwloc_left_out_the_devices(void **state)
{
    (void)state;
    assert_int_equal(devices_note(HWLOC_TYPE_FILTER_KEEP_NONE, "gpu=split"), LIBBIND_NOTE_WARNING);
    assert_int_equal(devices_note(HWLOC_TYPE_FILTER_KEEP_NONE, "nic=pin"), LIBBIND_NOTE_WARNING);
    assert_int_equal(devices_note(HWLOC_TYPE_FILTER_KEEP_NONE, "auto"), LIBBIND_NOTE_REASON);
    assert_int_equal(devices_note(HWLOC_TYPE_FILTER_KEEP_IMPORTANT, "gpu=split"), -1);
}

#define assert_refused(failed)                                                                     \
    do {                                                                                           \
        struct libbind_error *error = NULL;                                                        \
        assert_true(failed);                                                                       \
        assert_error(error, LIBBIND_ERROR_INVALID, "was given NULL");                              \
    } while (0)

static void null_is_refused_where_there_is_no_default(void **state)
{
    struct libbind_node *node = load("pu:2");

    (void)state;
    assert_refused(!libbind_node_load(NULL, &error));
    assert_refused(!libbind_node_from_hwloc(NULL, &error));
    assert_refused(libbind_node_set_contexts(NULL, (unsigned[]){4}, 1, &error) < 0);
    assert_refused(libbind_node_set_contexts(node, NULL, 1, &error) < 0);
    assert_refused(libbind_node_set_adapters(NULL, "*", &error) < 0);
    assert_refused(!libbind_node_cpus(NULL, LIBBIND_PART_CPU, "0", &error));
    assert_refused(!libbind_node_cpus(node, LIBBIND_PART_CPU, NULL, &error));
    assert_refused(libbind_step_inherit(NULL, &error) < 0);
    assert_refused(libbind_step_set_text(NULL, LIBBIND_STEP_CPUS, "0", &error) < 0);
    assert_refused(libbind_step_set_number(NULL, LIBBIND_STEP_USER, 0, &error) < 0);
    assert_refused(libbind_step_set_environment(NULL, NULL, &error) < 0);
    assert_refused(libbind_step_set_task_cpus(NULL, 0, "0", &error) < 0);
    assert_refused(libbind_step_set_task_mask(NULL, 0, "", 1, &error) < 0);
    assert_refused(libbind_step_set_task_gpus(NULL, 0, "0", &error) < 0);
    assert_refused(!libbind_plan_new(node, NULL, NULL, &error));
    assert_int_equal(libbind_node_count(NULL, LIBBIND_PART_CPU), 0);
    assert_int_equal(libbind_node_unit(NULL, 0, LIBBIND_UNIT_CONTEXTS), 0);
    assert_null(libbind_node_gpu(NULL, 0, LIBBIND_GPU_ADDRESS));
    libbind_step_set_claims(NULL, NULL);
    libbind_node_free(node);
}

static void null_is_otherwise_the_same_as_saying_nothing(void **state)
{
    struct libbind_node *node = load(FIXTURE("small-gpu"));
    struct libbind_step *step = libbind_step_new(2, NULL);
    char *expected = table(node, "gpu=split", step);

    (void)state;
    assert_int_equal(libbind_node_set_adapters(node, NULL, NULL), 0);
    assert_int_equal(libbind_step_set_environment(step, NULL, NULL), 0);
    for (enum libbind_step_text field = 0; field <= LIBBIND_STEP_GPU_FILES; field++)
        assert_int_equal(libbind_step_set_text(step, field, NULL, NULL), 0);
    assert_int_equal(libbind_step_set_task_cpus(step, 0, NULL, NULL), 0);
    assert_int_equal(libbind_step_set_task_mask(step, 0, NULL, 8, NULL), 0);
    assert_int_equal(libbind_step_set_task_gpus(step, 0, NULL, NULL), 0);
    assert_int_equal(libbind_step_set_task_gpus(step, 2, NULL, NULL), -1);

    char *found = table(node, "gpu=split", step);
    assert_string_equal(found, expected);
    free(found);
    free(expected);
    libbind_step_free(step);
    libbind_node_free(node);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(this_machines_contexts_are_budgeted),
        scratch_test(a_plan_says_that_hwloc_left_out_the_devices),
        scratch_test(null_is_refused_where_there_is_no_default),
        scratch_test(null_is_otherwise_the_same_as_saying_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
