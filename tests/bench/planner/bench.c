/* Times the planner beside hwloc_distrib(), and beside itself on a tenth of the work.
 *
 *     bench-planner TOPOLOGY.xml
 *
 * The two sides take turns, and each figure is the median CPU time of the rounds. */
#include <hwloc.h>
#include <libbind.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    ROUNDS = 101,
    MACHINES = 3,
    MOST_TASKS = 65536,
};

struct work {
    size_t (*run)(const struct work *work); /* returns the bytes that it held, where it counts */
    hwloc_topology_t topology;
    struct libbind_node *node;
    const char *policy;
    unsigned tasks;
    const struct libbind_plan *plan;
    bool weighs;
};

static void *need(void *result)
{
    if (!result) {
        (void)fputs("bench-planner: a call failed\n", stderr);
        exit(EXIT_FAILURE);
    }
    return result;
}

static size_t heap_bytes(const struct work *work)
{
    if (!work->weighs)
        return 0;

    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static size_t distribute(const struct work *work)
{
    static hwloc_bitmap_t masks[MOST_TASKS];
    hwloc_obj_t root = hwloc_get_root_obj(work->topology);

    hwloc_distrib(work->topology, &root, 1, masks, work->tasks, INT_MAX, 0);
    for (unsigned i = 0; i < work->tasks; i++)
        hwloc_bitmap_free(masks[i]);
    return 0;
}

static size_t convert(const struct work *work)
{
    size_t before = heap_bytes(work);
    struct libbind_node *node = need(libbind_node_from_hwloc(work->topology, NULL));
    size_t held = heap_bytes(work) - before;

    libbind_node_free(node);
    return held;
}

/* From the policy's text to the finished plan. */
static size_t plan(const struct work *work)
{
    size_t before = heap_bytes(work);
    struct libbind_policy *policy = need(libbind_policy_parse(NULL, work->policy, NULL));
    struct libbind_step *step = need(libbind_step_new(work->tasks, NULL));
    struct libbind_plan *made = need(libbind_plan_new(work->node, policy, step, NULL));
    size_t held = heap_bytes(work) - before;

    libbind_plan_free(made);
    libbind_step_free(step);
    libbind_policy_free(policy);
    return held;
}

static size_t take_variables(const struct work *work)
{
    free(need(libbind_plan_variables(work->plan, work->tasks - 1, NULL)));
    return 0;
}

static double time_once(const struct work *work)
{
    struct timespec start;
    struct timespec end;

    work->run(work); /* so that neither side pays for the other's use of the caches */
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    work->run(work);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    return (double)(end.tv_sec - start.tv_sec) * 1e6 + (double)(end.tv_nsec - start.tv_nsec) / 1e3;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Ends the line that the caller has opened. */
static void compare(struct work ours, struct work base)
{
    double times[2][ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        times[0][round] = time_once(&ours);
        times[1][round] = time_once(&base);
    }
    qsort(times[0], ROUNDS, sizeof(double), ascending);
    qsort(times[1], ROUNDS, sizeof(double), ascending);
    printf("%8.1f us /%7.1f us = %5.2f", times[0][ROUNDS / 2], times[1][ROUNDS / 2],
           times[0][ROUNDS / 2] / times[1][ROUNDS / 2]);
    ours.weighs = base.weighs = true;

    size_t held = ours.run(&ours);
    size_t base_held = base.run(&base);
    if (base_held)
        printf("   %5zu KiB /%4zu KiB = %5.2f", held >> 10, base_held >> 10,
               (double)held / (double)base_held);
    putchar('\n');
}

static hwloc_topology_t load(const char *source, int (*set)(hwloc_topology_t, const char *))
{
    hwloc_topology_t topology = NULL;
    bool failed = hwloc_topology_init(&topology) < 0 || set(topology, source) < 0 ||
                  hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL) < 0 ||
                  hwloc_topology_load(topology) < 0;

    return need(failed ? NULL : topology);
}

static void compare_tasks(struct work work)
{
    struct work base = work;

    base.run = distribute;
    for (work.tasks = 512; work.tasks <= 4096; work.tasks *= 8) {
        base.tasks = work.tasks;
        printf("%-10s %5u tasks / hwloc_distrib  ", work.policy, work.tasks);
        compare(work, base);
    }
    base.run = plan;
    for (base.tasks = 655; base.tasks * 10 <= MOST_TASKS; base.tasks = work.tasks + 3) {
        work.tasks = base.tasks * 10;
        printf("%-10s %5u tasks / %4u tasks     ", work.policy, work.tasks, base.tasks);
        compare(work, base);
    }
}

static void compare_cpus(void)
{
    static const char *const machines[MACHINES] = {
        "pack:1 numa:1 l3:5 core:8 pu:2",
        "pack:2 numa:5 l3:5 core:8 pu:2",
        "pack:20 numa:5 l3:5 core:8 pu:2",
    };
    struct work works[MACHINES];

    for (unsigned i = 0, tasks = 10; i < MACHINES; i++, tasks *= 10) {
        hwloc_topology_t topology = load(machines[i], hwloc_topology_set_synthetic);

        works[i] = (struct work){plan, topology, need(libbind_node_from_hwloc(topology, NULL)),
                                 .policy = "auto", .tasks = tasks};
    }
    for (unsigned i = 1; i < MACHINES; i++) {
        struct work work = works[i];
        struct work base = works[i - 1];

        printf("%-10s %5u CPUs  / %4u CPUs      ", work.policy, 8 * work.tasks, 8 * base.tasks);
        compare(work, base);
        work.run = base.run = convert;
        printf("%-10s %5u CPUs  / %4u CPUs      ", "conversion", 8 * work.tasks, 8 * base.tasks);
        compare(work, base);
    }
    for (unsigned i = 0; i < MACHINES; i++) {
        libbind_node_free(works[i].node);
        hwloc_topology_destroy(works[i].topology);
    }
}

static void compare_variables(const struct libbind_node *node)
{
    struct libbind_policy *policy = need(libbind_policy_parse(NULL, "gpu=split,nic=pin", NULL));
    struct libbind_step *steps[2];
    struct libbind_plan *plans[2];
    struct work works[2] = {{take_variables, .tasks = MOST_TASKS}, {take_variables, .tasks = 8}};

    for (int i = 0; i < 2; i++) {
        steps[i] = need(libbind_step_new(works[i].tasks, NULL));
        works[i].plan = plans[i] = need(libbind_plan_new(node, policy, steps[i], NULL));
    }
    printf("variables  of 1 in 65536 / of 1 in 8    ");
    compare(works[0], works[1]);
    for (int i = 0; i < 2; i++) {
        libbind_plan_free(plans[i]);
        libbind_step_free(steps[i]);
    }
    libbind_policy_free(policy);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        (void)fputs("usage: bench-planner TOPOLOGY.xml\n", stderr);
        return EXIT_FAILURE;
    }

    hwloc_topology_t topology = load(argv[1], hwloc_topology_set_xml);
    struct libbind_node *node = need(libbind_node_from_hwloc(topology, NULL));

    compare_tasks((struct work){plan, topology, node, .policy = "auto"});
    compare_tasks((struct work){plan, topology, node, .policy = "gpu=split"});
    compare_cpus();
    compare_variables(node);
    libbind_node_free(node);
    hwloc_topology_destroy(topology);
    return EXIT_SUCCESS;
}
