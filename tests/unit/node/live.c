/* Discovery, and what is read again at each launch. */
#include "fake-sysfs.h"
#include "support.h"

#include "input/node/sysfs.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    NOBODY = 65534
};

static void check(void (*compare)(const struct libbind_node *, const char *), const char *expected)
{
    struct libbind_node *node = discover(NULL);

    compare(node, expected);
    libbind_node_free(node);
}

static void parses_values(void **state)
{
    (void)state;
    assert_int_equal(sysfs_parse_number("048\n"), 48);
    assert_int_equal(sysfs_parse_number("0x2f\n"), 47);
    assert_int_equal(sysfs_parse_number("5: LinkUp\n"), 5);
    assert_int_equal(sysfs_parse_number("2.5 Gb/sec\n"), 2);
    assert_int_equal(sysfs_parse_number("-1\n"), NONE);
    assert_int_equal(sysfs_parse_number("4k"), NONE);
    assert_int_equal(sysfs_parse_number("4294967297"), NONE);
    assert_int_equal(sysfs_parse_number(""), NONE);
    assert_int_equal(sysfs_parse_property("domains 1\n\ndomain 2", "domain"), 2);
    assert_int_equal(sysfs_parse_property("my_domain 1\ndomain", "domain"), NONE);
    assert_int_equal(sysfs_parse_name("hfi1_12", "hfi1_"), 12);
    assert_int_equal(sysfs_parse_name("hsn0.1", "hsn"), NONE);
    assert_int_equal(sysfs_parse_name("hsn", "hsn"), NONE);
}

/* The kernel kills the child if it asks to be moved. */
static void discovers_this_machine_without_moving(void **state)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_setaffinity, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT_OF(rules), rules};
    pid_t child = fork();
    int status;

    (void)state;
    if (child == 0) {
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) < 0)
            _exit(2);

        struct libbind_node *node = libbind_node_discover(NULL, NULL);
        _exit(!node || !node->live || !node->contexts_known || !node->cpu_count);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void leaves_out_offline_cpus(void **state)
{
    (void)state;
    fake_machine();
    check(assert_domains, "0011");
    put("1-3\n", SYS "/devices/system/cpu/online");
    check(assert_domains, "011");
}

static void knows_memory_without_cpus(void **state)
{
    (void)state;
    fake_machine();
    fake_memory(0, "3\n", "10 21 14\n");
    fake_memory(1, "c\n", "21 10 24\n");
    fake_memory(2, "0\n", "14 24 10\n");
    check(assert_memories, "ram0@0+2,ram1@2+2,other2@0+2");
}

static void takes_atoms_from_the_kernel(void **state)
{
    (void)state;
    fake_machine();
    put("2-3\n", SYS "/devices/cpu_atom/cpus");
    check(assert_core_kinds, "PPEE");
    put("0-3\n", SYS "/devices/cpu_atom/cpus");
    check(assert_core_kinds, "PPPP");
}

static void fake_partitions(void)
{
    fake_kfd(0, 0, 0);
    fake_kfd(1, 0x80, 0);
    fake_kfd(2, 0x80, 1);
    fake_kfd(3, 0x10, 0);
    fake_kfd(4, 0x10, 1);
}

static void fake_amd_machine(void)
{
    fake_machine();
    fake_pci(0x10, 0, 0x1200, 0x1002, 0x74a0);
    fake_pci(0x80, 1, 0x1200, 0x1002, 0x74a0);
}

static void takes_order_and_partitions_from_amds_driver(void **state)
{
    (void)state;
    fake_amd_machine();
    check(assert_gpus, "amd0@0+2,amd1@2+2");
    fake_kfd(0, 0, 0);
    fake_kfd(1, 0x80, 0);
    fake_kfd(2, 0x10, 0);
    check(assert_gpus, "amd0@2+2,amd1@0+2");
    fake_partitions();
    check(assert_gpus, "amd0/0@2+2,amd1/1@2+2,amd2/0@0+2,amd3/1@0+2");
}

static void assert_gpu(const struct libbind_node *node, unsigned gpu, const char *address,
                       const char *file, const char *uuid)
{
    assert_string_equal(libbind_node_gpu(node, gpu, LIBBIND_GPU_ADDRESS), address);
    assert_string_equal(libbind_node_gpu(node, gpu, LIBBIND_GPU_FILE), file);
    assert_string_equal(libbind_node_gpu(node, gpu, LIBBIND_GPU_UUID), uuid);
}

static void finds_device_files_and_uuids(void **state)
{
    (void)state;
    fake_machine();
    fake_pci(0x10, 0, 0x0302, 0x10de, 0x20b0);
    fake_pci(0x20, 0, 0x0302, 0x10de, 0x20b0);
    fake_pci(0x30, 0, 0x0380, 0x1002, 0x7408);
    fake_pci(0x80, 1, 0x0380, 0x8086, 0x0bd6);
    put("Model: \t\t A100\nGPU UUID: \t GPU-8f6d-01\nDevice Minor: \t 3\nGPU Excluded:\t No\n",
        "root" NVIDIA_GPUS "/0000:10:00.0/information");
    put("GPU UUID: \t GPU-?\nDevice Minor: \t 0\n", "root" NVIDIA_GPUS "/0000:20:00.0/information");
    put("c79f35e850aef0\n", SYS "/bus/pci/devices/0000:30:00.0/unique_id");
    fake_class_entry(0x30, "drm", "card1");
    fake_class_entry(0x30, "drm", "renderD129");
    fake_class_entry(0x80, "drm", "renderD128");

    /* The second comes from the cache. */
    for (int round = 0; round < 2; round++) {
        struct libbind_node *node = discover("cache");

        assert_gpu(node, 0, "0000:10:00.0", "/dev/nvidia3", "GPU-8f6d-01");
        assert_gpu(node, 1, "0000:20:00.0", "/dev/nvidia0", "");
        assert_gpu(node, 2, "0000:30:00.0", "/dev/dri/renderD129", "GPU-00c79f35e850aef0");
        assert_gpu(node, 3, "0000:80:00.0", "/dev/dri/renderD128", "");
        assert_string_equal(node->gpus[2].display_file, "/dev/dri/card1");
        assert_null(libbind_node_gpu(node, 4, LIBBIND_GPU_ADDRESS));
        libbind_node_free(node);
    }
}

static void gives_each_partition_its_own_file(void **state)
{
    (void)state;
    fake_amd_machine();
    fake_partitions();

    struct libbind_node *node = discover(NULL);
    assert_gpu(node, 1, "0000:80:00.0", "/dev/dri/renderD129", "");
    assert_gpu(node, 2, "0000:10:00.0", "/dev/dri/renderD130", "");
    libbind_node_free(node);
}

static void takes_uuids_from_a_topology_file(void **state)
{
    struct libbind_node *node = load(FIXTURE("small-gpu"));

    (void)state;
    assert_gpu(node, 2, "0000:81:00.0", "", "GPU-c2c2c2c2-0000-4000-8000-000000000002");
    libbind_node_free(node);
}

/* A file's mode stands in for the device cgroup. */
static void counts_partitions_that_it_may_not_read(void **state)
{
    uid_t user = geteuid();

    (void)state;
    fake_amd_machine();
    fake_partitions();
    assert_int_equal(chmod(SYS "/class/kfd/kfd/topology/nodes/2/properties", 0), 0);
    assert_int_equal(chmod(".", 0777), 0);
    assert_int_equal(seteuid(user ? user : NOBODY), 0);
    struct libbind_node *node = libbind_node_discover("cache", NULL);
    assert_int_equal(seteuid(user), 0);
    assert_non_null(node);
    assert_gpus(node, "amd0/0@0+2,amd1/1@0+2,amd2/0@2+2,amd3/1@2+2");
    assert_int_equal(access("cache/node.lock", F_OK), 0);
    assert_int_equal(access("cache/node", F_OK), -1);
    libbind_node_free(node);
}

static void follows_ports(void **state)
{
    (void)state;
    fake_machine();
    fake_pci(0x80, 1, 0x0207, 0x15b3, 0x1003);
    fake_class_entry(0x80, "infiniband", "mlx4_0");
    fake_port("mlx4_0", 1, "4: ACTIVE\n", "InfiniBand\n");
    fake_port("mlx4_0", 2, "4: ACTIVE\n", "Ethernet\n");

    struct libbind_node *node = discover(NULL);
    assert_adapters(node, "ib mlx4_0@2+2");
    assert_int_equal(node->adapters[0].rate, 200);
    fake_port("mlx4_0", 1, "2: INIT\n", "InfiniBand\n");
    assert_int_equal(node_refresh(node, NULL), 0);
    assert_adapters(node, "ib mlx4_0:2@2+2 ethernet");
    assert_int_equal(unlink(SYS "/class/infiniband/mlx4_0"), 0);
    assert_int_equal(node_refresh(node, NULL), 0);
    assert_false(node->adapters[0].active);
    libbind_node_free(node);
}

static void follows_slingshot(void **state)
{
    (void)state;
    fake_machine();
    fake_pci(0x10, 0, 0x0200, 0x17db, 0x0501);

    struct libbind_node *node = discover(NULL);
    assert_adapters(node, "slingshot cxi0@0+2 down");
    fake_class_entry(0x10, "net", "hsn1");
    fake_class_entry(0x10, "cxi", "cxi3");
    put("up\n", SYS "/class/net/hsn1/operstate");
    assert_int_equal(node_refresh(node, NULL), 0);
    assert_adapters(node, "slingshot hsn1=cxi3@0+2");
    libbind_node_free(node);
}

static void follows_units(void **state)
{
#define UNIT SYS "/class/infiniband/hfi1_0"
    static const char *const changes[][3] = {
        {"nfreectxts", "5\n", "5/48@2+2"},
        {"nfreectxts", "99\n", "48/48@2+2"},
        {"ports/1/phys_state", "2: Polling\n", "48/48@2+2 down"},
        {"ports/1/lid", "0x0\n", "48/48@2+2 down"},
        {"nctxts", "many\n", "0/0@2+2 down"},
        {"nctxts", "4000000000\n", "0/0@2+2 down"},
    };

    (void)state;
    fake_machine();
    fake_pci(0x80, 1, 0x0208, 0x8086, 0x24f0);
    check(assert_units, "0/0@2+2 down");
    fake_class_entry(0x80, "infiniband", "hfi1_0");

    struct libbind_node *node = discover(NULL);
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        fake_unit(UNIT, "48\n", "1\n");
        put(changes[i][1], UNIT "/%s", changes[i][0]);
        assert_int_equal(node_refresh(node, NULL), 0);
        assert_units(node, changes[i][2]);
    }
    assert_int_equal(libbind_node_set_contexts(node, (unsigned[]){4}, 1, NULL), 0);
    assert_int_equal(node_refresh(node, NULL), 0);
    assert_units(node, "4/4@2+2");
    libbind_node_free(node);
}

static void adds_units_that_only_sysfs_has(void **state)
{
    static const char *const spellings[] = {"a_1/hfi1_0", "a_1/hfi1_0/", "a_1/hfi1_1", "a_1/hfi1_"};

    (void)state;
    fake_machine();
    fake_unit("a_1/hfi1_0", "4\n", "1\n");
    fake_unit("a_1/hfi1_1", "8\n", "-1\n");
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        setenv("HFI_SYSFS_PATH", spellings[i], 1);
        check(assert_units, "4/4@2+2,8/8@0+4");
    }
}

static void passes_for_a_described_machine(void **state)
{
    struct libbind_error *error = NULL;

    (void)state;
    setenv("HWLOC_XMLFILE", FIXTURE("restricted"), 1);
    check(assert_domains, "00001111");
    setenv("HWLOC_XMLFILE", FIXTURE("small-gpu"), 1);
    check(assert_adapters, "ib mlx5_0@0+4,ib mlx5_1@4+4,ib mlx5_2@4+4 down,ib mlx5_3@4+4 ethernet");
    setenv("HWLOC_XMLFILE", FIXTURE("dual-opa"), 1);

    struct libbind_node *node = discover(NULL);
    assert_false(node->contexts_known);
    fake_unit("hfi1_0", "4\n", "1\n");
    setenv("HFI_SYSFS_PATH", "hfi1_0", 1);
    assert_int_equal(node_refresh(node, NULL), 0);
    assert_true(node->contexts_known);
    assert_units(node, "4/4@0+4,0/0@4+4 down");
    libbind_node_free(node);

    setenv("HWLOC_XMLFILE", "absent.xml", 1);
    assert_null(libbind_node_discover(NULL, &error));
    assert_error(error, LIBBIND_ERROR_INVALID, "'absent.xml': No such file");
    setenv("HWLOC_SYNTHETIC", "pack:3 pu:1", 1);
    check(assert_domains, "012");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(parses_values),
        scratch_test(discovers_this_machine_without_moving),
        scratch_test(leaves_out_offline_cpus),
        scratch_test(knows_memory_without_cpus),
        scratch_test(takes_atoms_from_the_kernel),
        scratch_test(takes_order_and_partitions_from_amds_driver),
        scratch_test(finds_device_files_and_uuids),
        scratch_test(gives_each_partition_its_own_file),
        scratch_test(takes_uuids_from_a_topology_file),
        scratch_test(counts_partitions_that_it_may_not_read),
        scratch_test(follows_ports),
        scratch_test(follows_slingshot),
        scratch_test(follows_units),
        scratch_test(adds_units_that_only_sysfs_has),
        scratch_test(passes_for_a_described_machine),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
