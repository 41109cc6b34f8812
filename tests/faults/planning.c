/* Fails each allocation and each system call of a launch in turn. A run must end in an error, or a
 * warning, or exactly as it does with no fault; and it must leave nothing behind. */
#include "inject.h"
#include "launch.h"

#include "fake-sysfs.h"
#include "support.h"

#include <errno.h>
#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct sweep {
    const struct request *request;
    struct libbind_node *loaded;
    struct fault fault;
    char *expected;
    unsigned warnings;
    bool refused;
    unsigned long spared;
    unsigned errors;
    unsigned silent;
};

static const struct request on_fixtures[] = {
    {FIXTURE("small-gpu"), 4, .policy = "gpu=split,nic=pin,omp=pin,order=gpu"},
    {FIXTURE("small-gpu"), 7, .policy = "gpu=all,bind=numa,mem=bind,reserve=1:l3"},
    {FIXTURE("small-gpu"), 2, .policy = "nic=pin", .task_cpus = "0-1", .task_gpus = "2"},
    {FIXTURE("small-gpu"), 2, .policy = "order=cyclic,threads=2", .task_gpus = "1,2"},
    {FIXTURE("small-gpu"), 2, .policy = "gpu=5"},
    {FIXTURE("small-gpu"), 2, .policy = "gpu=splat"},
    {FIXTURE("small-gpu"), 3, .policy = "threads=2,1,spare=1,gpu=1,1,0"},
    {FIXTURE("small-gpu"), 4, .policy = "threads=7,7,1,smt=2"},
    {FIXTURE("small-gpu"), 2, .policy = "nic=pin", .task_gpus = "GPU-c1c1,81:00.0"},
    {FIXTURE("aurora"), 5, .policy = "gpu=split,tiles,nic=pin"},
    {FIXTURE("mixed-gpus"), 3, .policy = "gpu=1,cpus=0-4"},
    {FIXTURE("partitioned-amd"), 21, .policy = "gpu=split"},
    {FIXTURE("memory-kinds"), 1, .policy = "mem=hbm"},
    {FIXTURE("hybrid"), 3, .policy = "compact,cores=efficiency,smt=1"},
    {FIXTURE("uneven"), 2, .policy = "mem=interleave"},
    {FIXTURE("odd-adapters"), 3, .policy = "off"},
};

static const struct request on_this_node[] = {
    {.tasks = 5, .policy = "fabric=psm2,share=2,gpu=split,avoid=ucx-osc,avoid=xpmem"},
    {.tasks = 2, .policy = "streams=64,nic=pin"},
    {.tasks = 6, .policy = "fabric=opx"},
    {.tasks = 3, .policy = "fabric=tcp"},
    {.tasks = 9, .policy = "endpoints=4"},
    {.tasks = 70, .policy = "auto"},
};

static void complain(struct sweep *sweep, const char *what)
{
    sweep->silent++;
    print_error("'%s' after %lu good calls: %s\n", sweep->request->policy, sweep->spared, what);
    if (sweep->fault.resource == SYSTEM_CALL)
        print_error("  system call %d failed\n", failed_system_call());
}

static void show_difference(const char *got, const char *expected)
{
    size_t line = 0;

    for (size_t i = 0; got[i] && got[i] == expected[i]; i++)
        line = got[i] == '\n' ? i + 1 : line;
    print_error("  got:      %.*s\n  expected: %.*s\n", (int)strcspn(got + line, "\n"), got + line,
                (int)strcspn(expected + line, "\n"), expected + line);
}

static void judge(struct sweep *sweep, const struct launch *launch, int result)
{
    enum libbind_code code = launch->error ? libbind_error_code(launch->error) : 0;
    bool reported = code == LIBBIND_ERROR_MEMORY || code == LIBBIND_ERROR_SYSTEM;
    /* To the library a device that gives EIO is down, and a file that does so is absent. */
    bool may_differ = sweep->fault.cause == EIO || launch_warnings(launch) > sweep->warnings;
    char *got = launch_describe(launch);

    /* A claim that could not be read is missing from the figures of a refusal, which stands. */
    may_differ |= launch->ledger && code == LIBBIND_ERROR_UNMET && sweep->refused;
    sweep->errors += reported;
    if ((result < 0) != (launch->error != NULL)) {
        complain(sweep, "the result and the error disagree");
    } else if (!reported && !may_differ && strcmp(got, sweep->expected) != 0) {
        complain(sweep, "another outcome, without a word");
        show_difference(got, sweep->expected);
    }
    free(got);
}

/* Returns whether the launch came as far as the call that was to fail. */
static bool run_once(struct sweep *sweep)
{
    struct launch launch = {0};
    unsigned descriptors = open_descriptors();
    long blocks = blocks_in_use();

    inject_start(sweep->fault, sweep->spared);
    int result = launch_run(&launch, sweep->request, sweep->loaded);
    bool reached = inject_stop();

    judge(sweep, &launch, result);
    launch_clear(&launch);
    if (blocks_in_use() != blocks)
        complain(sweep, "memory leaks");
    if (open_descriptors() != descriptors)
        complain(sweep, "a descriptor leaks");
    return reached;
}

static void sweep_requests(const struct request *requests, size_t count, struct fault fault)
{
    unsigned long faults = 0;
    unsigned silent = 0;

    for (const struct request *request = requests; request < requests + count; request++) {
        struct sweep sweep = {request, request->fixture ? load(request->fixture) : NULL,
                              .fault = fault};
        struct launch launch = {0};

        sweep.refused = launch_run(&launch, request, sweep.loaded) < 0;
        sweep.expected = launch_describe(&launch);
        sweep.warnings = launch_warnings(&launch);
        launch_clear(&launch);
        while (run_once(&sweep))
            sweep.spared++;
        assert_true(sweep.errors > 0);
        faults += sweep.spared;
        silent += sweep.silent;
        free(sweep.expected);
        libbind_node_free(sweep.loaded);
    }
    print_message("%lu faults\n", faults);
    assert_int_equal(silent, 0);
}

/* The node has a GPU, an adapter and two units, a step that holds a claim, and Open MPI's files. */
static void sweep_this_node(size_t count, struct fault fault)
{
    struct launch neighbour = {0};
    hwloc_topology_t held;

    /* The dynamic loader keeps a little each time that hwloc loads its plugins afresh. */
    assert_int_equal(hwloc_topology_init(&held), 0);
    fake_machine();
    fake_pci(0x10, 0, 0x0207, 0x15b3, 0x101b);
    fake_class_entry(0x10, "infiniband", "mlx5_0");
    fake_port("mlx5_0", 1, "4: ACTIVE\n", "InfiniBand\n");
    fake_pci(0x80, 1, 0x0380, 0x1002, 0x7408);
    fake_kfd(0, 0x80, 0);
    fake_unit("hfi1_0", "4\n", "0\n");
    fake_unit("hfi1_1", "4\n", "1\n");
    setenv("HFI_SYSFS_PATH", "hfi1_0", 1);
    put("btl = ^openib\n", "home/.openmpi/mca-params.conf");
    put("osc = ^pt2pt\nmtl = ^ofi\n", "mpi/etc/openmpi-mca-params.conf");
    put("", "mpi/bin/ompi_info");
    assert_int_equal(chmod("mpi/bin/ompi_info", 0755), 0);

    const struct request holder = {.tasks = 1, .policy = "fabric=psm2"};
    assert_int_equal(launch_run(&neighbour, &holder, NULL), 0);
    sweep_requests(on_this_node, count, fault);
    launch_clear(&neighbour);
    hwloc_topology_destroy(held);

    struct libbind_claims *left = libbind_claims_read(STATE, NULL);
    assert_non_null(left);
    assert_null(libbind_claims_holder(left, 0, NULL));
    libbind_claims_free(left);
}

static void one_allocation_fails_in_placing(void **state)
{
    (void)state;
    sweep_requests(on_fixtures, COUNT_OF(on_fixtures), (struct fault){.resource = ALLOCATION});
}

static void memory_runs_out_in_placing(void **state)
{
    (void)state;
    sweep_requests(on_fixtures, COUNT_OF(on_fixtures), (struct fault){ALLOCATION, .lasting = true});
}

static void one_allocation_fails_on_a_node(void **state)
{
    (void)state;
    sweep_this_node(COUNT_OF(on_this_node), (struct fault){.resource = ALLOCATION});
}

/* Adapters whose numbers alternate between the sockets make lists that outgrow their table. */
static void memory_runs_out_among_many_adapters(void **state)
{
    const struct request request = {.tasks = 6, .policy = "gpu=split,nic=pin"};
    hwloc_topology_t held;

    (void)state;
    assert_int_equal(hwloc_topology_init(&held), 0);
    fake_machine();
    for (unsigned i = 0; i < 16; i++) {
        char name[16];

        snprintf(name, sizeof name, "mlx5_%u", i);
        fake_pci(0x10 + i, i % 2, 0x0207, 0x15b3, 0x101b);
        fake_class_entry(0x10 + i, "infiniband", name);
        fake_port(name, 1, "4: ACTIVE\n", "InfiniBand\n");
    }
    for (unsigned i = 0; i < 6; i++)
        fake_pci(0x80 + i, i / 3, 0x0302, 0x10de, 0x20b0);
    sweep_requests(&request, 1, (struct fault){ALLOCATION, .lasting = true});
    hwloc_topology_destroy(held);
}

static void a_system_call_lacks_memory(void **state)
{
    (void)state;
    assert_true(intercept_system_calls());
    sweep_this_node(1, (struct fault){SYSTEM_CALL, ENOMEM, false});
}

static void a_system_call_meets_a_broken_device(void **state)
{
    (void)state;
    assert_true(intercept_system_calls());
    sweep_this_node(1, (struct fault){SYSTEM_CALL, EIO, false});
}

int main(void)
{
    /* Interception never ends, and slows whatever follows it. */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_allocation_fails_in_placing),
        cmocka_unit_test(memory_runs_out_in_placing),
        scratch_test(one_allocation_fails_on_a_node),
        scratch_test(memory_runs_out_among_many_adapters),
        scratch_test(a_system_call_lacks_memory),
        scratch_test(a_system_call_meets_a_broken_device),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
