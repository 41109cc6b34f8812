/* The cache of the discovered node. */
#include "fake-sysfs.h"
#include "support.h"

#include "input/node/cache-format.h"
#include "input/node/cache.h"

#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define FILE_PATH "cache/" CACHE_FILE
#define LOCK_PATH "cache/" CACHE_LOCK

enum {
    NOBODY = 65534,
    STAMP = 7,
    CALLERS = 200,
};

static atomic_uint *discoveries; /* shared with the children */
static const char *only_library; /* if set, what the loader claims to have loaded */

typedef int library_visitor(struct dl_phdr_info *library, size_t size, void *data);

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names. */
int __real_hwloc_topology_init(hwloc_topology_t *topology);
int __wrap_hwloc_topology_init(hwloc_topology_t *topology);

int __wrap_hwloc_topology_init(hwloc_topology_t *topology)
{
    ++*discoveries;
    return __real_hwloc_topology_init(topology);
}

int __real_dl_iterate_phdr(library_visitor *visit, void *data);
int __wrap_dl_iterate_phdr(library_visitor *visit, void *data);

int __wrap_dl_iterate_phdr(library_visitor *visit, void *data)
{
    struct dl_phdr_info library = {.dlpi_name = only_library};

    return only_library ? visit(&library, sizeof library, data)
                        : __real_dl_iterate_phdr(visit, data);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Says whether a launch was spared the use of hwloc. */
static bool recalls(const char *cache)
{
    unsigned before = *discoveries;

    libbind_node_free(discover(cache));
    return *discoveries == before;
}

static void assert_rebuilt(void)
{
    assert_false(recalls("cache"));
    assert_true(recalls("cache"));
}

static void warm_up(void)
{
    fake_machine();
    assert_rebuilt();
}

static mode_t mode_of(const char *path)
{
    struct stat status;

    assert_int_equal(lstat(path, &status), 0);
    return status.st_mode & 07777;
}

static void restores_every_table(void **state)
{
    static const char *const machines[] = {FIXTURE("aurora"), FIXTURE("odd-adapters"),
                                           FIXTURE("partitioned-amd"), FIXTURE("hybrid")};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        setenv("HWLOC_XMLFILE", machines[i], 1);

        struct libbind_node *nodes[] = {discover("cache"), discover("cache")};
        size_t sizes[2];
        void *bytes[] = {cache_encode(nodes[0], STAMP, &sizes[0]),
                         cache_encode(nodes[1], STAMP, &sizes[1])};

        assert_true(recalls("cache"));
        assert_int_equal(sizes[0], sizes[1]);
        assert_memory_equal(bytes[0], bytes[1], sizes[0]);
        assert_int_equal(nodes[1]->gpu_count, nodes[0]->gpu_count);
        assert_int_equal(nodes[1]->unit_count, nodes[0]->unit_count);
        assert_int_equal(!nodes[1]->distances, !nodes[0]->distances);
        for (size_t j = 0; j < COUNT_OF(nodes); j++) {
            libbind_node_free(nodes[j]);
            free(bytes[j]);
        }
    }
}

static void notices_a_changed_machine(void **state)
{
    static const char *const changes[][2] = {
        {"root/proc/sys/kernel/random/boot_id", "second\n"},
        {SYS "/devices/system/cpu/online", "0-2\n"},
        {SYS "/devices/system/node/online", "0,1\n"},
        {SYS "/devices/system/node/has_memory", "0\n"},
        {SYS "/class/kfd/kfd/topology/generation_id", "9\n"},
    };

    (void)state;
    warm_up();
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        put(changes[i][1], "%s", changes[i][0]);
        assert_rebuilt();
    }
    fake_pci(0x10, 0, 0x0207, 0x15b3, 0x101b);
    assert_rebuilt();
    fake_class_entry(0x10, "infiniband", "mlx5_0");
    assert_rebuilt();
    setenv("HWLOC_ANYTHING", "1", 1);
    assert_rebuilt();
}

static void notices_a_changed_topology_file(void **state)
{
    char *texts[] = {contents(FIXTURE("hybrid")), contents(FIXTURE("uneven"))};

    (void)state;
    setenv("HWLOC_XMLFILE", "node.xml", 1);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        put(texts[i], "node.xml");
        free(texts[i]);
        assert_rebuilt();
    }
}

static void notices_another_hwloc(void **state)
{
    (void)state;
    warm_up();
    /* The real library's file was in the stamp, and is now missed. */
    only_library = "libother.so.1";
    assert_rebuilt();
    only_library = "libhwloc.so.15";
    put("one release", "%s", only_library);
    assert_rebuilt();
    put("the next release", "%s", only_library);
    assert_rebuilt();
    only_library = NULL;
}

static void reads_links_and_contexts_live(void **state)
{
    (void)state;
    fake_machine();
    fake_pci(0x10, 0, 0x0207, 0x15b3, 0x101b);
    fake_class_entry(0x10, "infiniband", "mlx5_0");
    fake_port("mlx5_0", 1, "4: ACTIVE\n", "InfiniBand\n");
    fake_unit("hfi1_0", "4\n", "0\n");
    setenv("HFI_SYSFS_PATH", "hfi1_0", 1);
    assert_rebuilt();
    fake_port("mlx5_0", 1, "1: DOWN\n", "InfiniBand\n");
    put("1\n", "hfi1_0/nfreectxts");
    assert_true(recalls("cache"));

    struct libbind_node *node = discover("cache");
    assert_adapters(node, "ib mlx5_0@0+2 down,opa hfi1_0@0+2");
    assert_units(node, "1/4@0+2");
    libbind_node_free(node);
}

static void rebuilds_a_damaged_file(void **state)
{
    static const off_t sizes[] = {0, 20, 100, (off_t)1 << 32};

    (void)state;
    warm_up();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(truncate(FILE_PATH, sizes[i]), 0);
        assert_rebuilt();
    }
    assert_int_equal(unlink(FILE_PATH), 0);
    assert_int_equal(mkfifo(FILE_PATH, 0600), 0);
    put("left by a crash", "cache/node.new");
    assert_rebuilt();
}

/* Indexes every table by every other, for the sanitizers to judge. */
static void use(struct libbind_node *node)
{
    for (enum libbind_part part = 0; part <= LIBBIND_PART_UNIT; part++)
        free(libbind_node_cpus(node, part, "0", NULL));
    for (unsigned i = 0; i < node->adapter_count; i++)
        assert_true(node_distance(node, node->adapters[i].slot.cores, (struct span){0, 1}) < 1024);
    assert_int_equal(libbind_node_set_adapters(node, "*", NULL), 0);
    libbind_node_free(node);
}

static void refuses_any_changed_byte(void **state)
{
    static const char *const machines[] = {FIXTURE("odd-adapters"), FIXTURE("partitioned-amd")};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        struct libbind_node *node = load(machines[i]);
        size_t size;
        unsigned char *bytes = cache_encode(node, STAMP, &size);

        libbind_node_free(node);
        assert_null(cache_decode(bytes, size, STAMP + 1));
        for (size_t bit = 0; bit < 8 * size; bit++) {
            bytes[bit / 8] ^= 1U << bit % 8;
            assert_null(cache_decode(bytes, size, STAMP));
            cache_seal(bytes, size, STAMP);
            if ((node = cache_decode(bytes, size, STAMP)))
                use(node);
            if (bit >= 64) /* sealing has mended the checksum's own */
                bytes[bit / 8] ^= 1U << bit % 8;
            cache_seal(bytes, size, STAMP);
        }
        assert_non_null(node = cache_decode(bytes, size, STAMP));
        libbind_node_free(node);
        free(bytes);
    }
}

static void refuses_an_index_past_its_table(void **state)
{
    struct libbind_node *node = load(FIXTURE("odd-adapters"));
    const struct {
        unsigned *field;
        unsigned value;
    } faults[] = {
        {&node->cpus[0].os, MAX_CPUS},
        {&node->cpus[0].core, 8},
        {&node->cores[7].cpus.count, NONE},
        {&node->cores[5].package, 2},
        {&node->cores[0].l3, 8},
        {&node->cores[0].memory, 2},
        {&node->domain_count, 1},
        {&node->memories[1].os, MAX_MEMORY_NODES},
        {&node->memories[1].cores.count, NONE},
        {&node->adapters[0].slot.cores.first, 5},
        {&node->adapters[0].slot.bridge_count, MAX_BRIDGES + 1},
        {&node->units[0].adapter, 5},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        unsigned right = *faults[i].field;
        size_t size;

        *faults[i].field = faults[i].value;
        void *bytes = cache_encode(node, STAMP, &size);
        assert_null(cache_decode(bytes, size, STAMP));
        free(bytes);
        *faults[i].field = right;
    }
    libbind_node_free(node);
}

static void trusts_nothing_that_others_can_write(void **state)
{
    (void)state;
    warm_up();
    assert_int_equal(chmod(FILE_PATH, 0664), 0);
    assert_rebuilt();
    assert_int_equal(chmod("cache", 01777), 0);
    assert_false(recalls("cache"));
    assert_int_equal(unlink(FILE_PATH), 0);
    assert_false(recalls("cache"));
    assert_int_equal(access(FILE_PATH, F_OK), -1);
}

static void follows_no_symbolic_link(void **state)
{
    (void)state;
    warm_up();
    assert_int_equal(symlink("cache", "link"), 0);
    assert_false(recalls("link"));
    assert_false(recalls("link/"));
    assert_false(recalls("link/./"));
    assert_true(recalls("cache/"));

    assert_int_equal(rename(FILE_PATH, "elsewhere"), 0);
    assert_int_equal(symlink("../elsewhere", FILE_PATH), 0);
    assert_int_equal(symlink("../victim", "cache/node.new"), 0);
    assert_rebuilt();
    assert_int_equal(unlink(FILE_PATH) | unlink(LOCK_PATH), 0);
    assert_int_equal(symlink("../victim", LOCK_PATH), 0);
    assert_false(recalls("cache"));
    assert_int_equal(access("victim", F_OK), -1);
}

static void shares_roots_and_trusts_no_users(void **state)
{
    (void)state;
    if (geteuid() != 0) {
        print_message("only root can act as two users\n");
        skip();
    }
    fake_machine();
    umask(077);
    assert_rebuilt();
    assert_int_equal(mode_of("cache"), 0755);
    assert_int_equal(mode_of(FILE_PATH), 0644);

    assert_int_equal(seteuid(NOBODY), 0);
    bool recalled = recalls("cache");
    int lock = open(LOCK_PATH, O_RDONLY);
    assert_int_equal(seteuid(0), 0);
    assert_true(recalled);
    assert_int_equal(lock, -1);

    assert_int_equal(chown(FILE_PATH, NOBODY, NOBODY), 0);
    assert_rebuilt();
    assert_int_equal(chown("cache", NOBODY, NOBODY), 0);
    assert_false(recalls("cache"));
}

static void works_where_it_cannot_write(void **state)
{
    struct rlimit usual;

    (void)state;
    fake_machine();
    assert_false(recalls("absent/cache"));
    put("", "file");
    assert_false(recalls("file"));

    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max}), 0);
    struct libbind_node *node = libbind_node_discover("cache", NULL);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_non_null(node);
    libbind_node_free(node);
    assert_rebuilt();
}

static void reads_any_directory_and_writes_the_last(void **state)
{
    (void)state;
    warm_up();
    assert_true(recalls("absent:cache:own"));
    assert_int_equal(access("absent", F_OK), -1);
    setenv("HWLOC_ANYTHING", "1", 1);
    assert_false(recalls("cache:own"));
    assert_true(recalls("cache:own"));
    unsetenv("HWLOC_ANYTHING");
    assert_true(recalls("cache"));
}

static void gives_up_on_a_held_lock(void **state)
{
    struct cache holder;
    struct cache waiter;

    (void)state;
    assert_null(cache_open(&holder, "cache", STAMP, 0));
    assert_true(holder.lock >= 0);
    assert_null(cache_open(&waiter, "cache", STAMP, 20));
    assert_int_equal(waiter.lock, -1);
    cache_close(&waiter);
    cache_close(&holder);
}

/* As libbind_node_discover() does, but with a patience that no load on the machine uses up. */
static int call(int start, const struct libbind_node *found)
{
    struct cache cache;
    char byte;

    if (read(start, &byte, 1) != 0)
        return 1;
    if (!cache_open(&cache, "cache", STAMP, 600 * 1000)) {
        ++*discoveries;
        usleep(20 * 1000); /* so that the others meet the lock */
        cache_store(&cache, found);
    }
    cache_close(&cache);
    return 0;
}

static void lets_one_of_many_callers_discover(void **state)
{
    struct libbind_node *found = load(FIXTURE("small-gpu"));
    int start[2];
    int status;

    (void)state;
    *discoveries = 0;
    assert_int_equal(pipe(start), 0);
    for (unsigned i = 0; i < CALLERS; i++)
        if (fork() == 0)
            _exit(close(start[1]) || call(start[0], found));
    close(start[1]);
    close(start[0]);
    for (unsigned i = 0; i < CALLERS; i++) {
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
    assert_int_equal(*discoveries, 1);
    libbind_node_free(found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(lets_one_of_many_callers_discover),
        scratch_test(restores_every_table),
        scratch_test(notices_a_changed_machine),
        scratch_test(notices_a_changed_topology_file),
        scratch_test(notices_another_hwloc),
        scratch_test(reads_links_and_contexts_live),
        scratch_test(rebuilds_a_damaged_file),
        scratch_test(refuses_any_changed_byte),
        scratch_test(refuses_an_index_past_its_table),
        scratch_test(trusts_nothing_that_others_can_write),
        scratch_test(follows_no_symbolic_link),
        scratch_test(shares_roots_and_trusts_no_users),
        scratch_test(works_where_it_cannot_write),
        scratch_test(reads_any_directory_and_writes_the_last),
        scratch_test(gives_up_on_a_held_lock),
    };

    discoveries =
        mmap(NULL, sizeof *discoveries, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return discoveries == MAP_FAILED ? 1 : cmocka_run_group_tests(tests, NULL, NULL);
}
