/* Fails each of the library's allocations and opens in turn. hwloc's own are left alone, so
 * this reaches loading and discovery, which tests/faults has to keep out of its sweeps. */
#include "fake-sysfs.h"
#include "support.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long calls_left = -1; /* the call that brings it to 0 fails */
static long blocks;

static bool fails(void)
{
    if (--calls_left != 0)
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *block)
{
    blocks += block != NULL;
    return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names. */
#define WRAP(type, name, parameters)                                                               \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters

WRAP(void *, malloc, (size_t size))
{
    return fails() ? NULL : counted(__real_malloc(size));
}

WRAP(void *, calloc, (size_t count, size_t size))
{
    return fails() ? NULL : counted(__real_calloc(count, size));
}

WRAP(void *, realloc, (void *block, size_t size))
{
    if (fails())
        return NULL;
    blocks += !block;
    return __real_realloc(block, size);
}

WRAP(char *, strdup, (const char *string))
{
    return fails() ? NULL : counted(__real_strdup(string));
}

WRAP(char *, strndup, (const char *string, size_t length))
{
    return fails() ? NULL : counted(__real_strndup(string, length));
}

WRAP(void, free, (void *block))
{
    blocks -= block != NULL;
    __real_free(block);
}

/* The library creates files only with openat(). */
WRAP(int, open64, (const char *path, int flags))
{
    return fails() ? -1 : __real_open64(path, flags);
}

WRAP(int, openat64, (int directory, const char *path, int flags, mode_t mode))
{
    return fails() ? -1 : __real_openat64(directory, path, flags, mode);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Each run must give an error or the right adapters, and leave nothing behind. */
static void sweep(struct libbind_node *(*make)(struct libbind_error **), const char *adapters)
{
    unsigned descriptors = open_descriptors();
    unsigned errors = 0;
    bool reached = true;

    for (long call = 1; reached; call++) {
        struct libbind_error *error = NULL;

        blocks = 0;
        calls_left = call;
        struct libbind_node *node = make(&error);
        reached = calls_left <= 0;
        calls_left = -1;
        if (node) {
            assert_adapters(node, adapters);
        } else {
            assert_true(reached);
            assert_error(error, LIBBIND_ERROR_MEMORY, "memory");
            errors++;
        }
        libbind_node_free(node);
        assert_int_equal(blocks, 0);
        assert_int_equal(open_descriptors(), descriptors);
    }
    assert_true(errors > 5);
}

static struct libbind_node *load_and_amend(struct libbind_error **error)
{
    struct libbind_node *node = libbind_node_load(FIXTURE("partitioned-amd"), error);
    char *cpus = NULL;

    if (node && (libbind_node_set_adapters(node, "hfi1_0", error) < 0 ||
                 libbind_node_set_contexts(node, (unsigned[]){4, 0}, 2, error) < 0 ||
                 !(cpus = libbind_node_cpus(node, LIBBIND_PART_GPU, "0", error)))) {
        libbind_node_free(node);
        return NULL;
    }
    free(cpus);
    return node;
}

static struct libbind_node *load_synthetic(struct libbind_error **error)
{
    return libbind_node_load("pack:2 pu:2", error);
}

static struct libbind_node *discover_warm(struct libbind_error **error)
{
    return libbind_node_discover("cache", error);
}

static struct libbind_node *discover_cold(struct libbind_error **error)
{
    unlink("cache/node");
    return discover_warm(error);
}

static void survives_in_loading(void **state)
{
    (void)state;
    sweep(load_and_amend, "opa hfi1_0@0+8,opa hfi1_1@0+8 down unlisted");
    sweep(load_synthetic, "");
}

static void survives_in_discovery(void **state)
{
    (void)state;
    fake_machine();
    fake_pci(0x10, 0, 0x0207, 0x15b3, 0x101b);
    fake_class_entry(0x10, "infiniband", "mlx5_0");
    fake_port("mlx5_0", 1, "4: ACTIVE\n", "Ethernet\n");
    fake_pci(0x80, 1, 0x0380, 0x1002, 0x7408);
    fake_kfd(0, 0x80, 0);
    fake_unit("hfi1_0", "4\n", "1\n");
    setenv("HFI_SYSFS_PATH", "hfi1_0", 1);
    sweep(discover_cold, "ib mlx5_0@0+2 ethernet,opa hfi1_0@2+2");
    sweep(discover_warm, "ib mlx5_0@0+2 ethernet,opa hfi1_0@2+2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(survives_in_loading),
        scratch_test(survives_in_discovery),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
