/* The tables made from described machines, and the questions that they answer. */
#include "support.h"

#include <hwloc.h>
#include <stdlib.h>

static void check(const char *topology, void (*compare)(const struct libbind_node *, const char *),
                  const char *expected)
{
    struct libbind_node *node = load(topology);

    compare(node, expected);
    libbind_node_free(node);
}

static void counts_and_lists_parts(void **state)
{
    struct libbind_node *node = load(FIXTURE("frontier"));
    struct libbind_error *error = NULL;

    (void)state;
    assert_int_equal(libbind_node_count(node, LIBBIND_PART_CPU), 128);
    assert_int_equal(libbind_node_count(node, LIBBIND_PART_CORE), 64);
    assert_int_equal(libbind_node_count(node, LIBBIND_PART_PACKAGE), 1);
    assert_int_equal(libbind_node_count(node, LIBBIND_PART_GPU), 8);
    assert_int_equal(node->cores[63].l3, 7);
    assert_cpus(node, LIBBIND_PART_CPU, "0-2", "0-1,64");
    assert_cpus(node, LIBBIND_PART_CORE, "1,63", "1,63,65,127");
    assert_cpus(node, LIBBIND_PART_PACKAGE, "0", "0-127");
    assert_cpus(node, LIBBIND_PART_GPU, "0,4", "0-7,48-55,64-71,112-119");
    assert_cpus(node, LIBBIND_PART_UNIT, "", "");
    assert_null(libbind_node_cpus(node, LIBBIND_PART_GPU, "8", &error));
    assert_error(error, LIBBIND_ERROR_INVALID, "GPUs: '8' goes past the highest number, 7");
    assert_null(libbind_node_cpus(node, LIBBIND_PART_UNIT, "0", &error));
    assert_error(error, LIBBIND_ERROR_INVALID, "no Omni-Path units");
    libbind_node_free(node);
}

static void keeps_sparse_numbers_and_uneven_cores(void **state)
{
    struct libbind_node *node = load(FIXTURE("uneven"));

    (void)state;
    assert_cpus(node, LIBBIND_PART_CORE, "0", "1,101,201");
    assert_cpus(node, LIBBIND_PART_CORE, "1", "4");
    assert_cpus(node, LIBBIND_PART_PACKAGE, "1", "40,8191");
    assert_memories(node, "other3@0+2,ram8@2+2,ram250@6+1");
    assert_domains(node, "0011002");
    assert_int_equal(node->cores[0].memory, 0);
    assert_int_equal(node->cores[4].memory, NONE);
    libbind_node_free(node);
}

static void supplies_missing_cores_and_packages(void **state)
{
    struct libbind_node *node = load("pu:3");

    (void)state;
    assert_int_equal(node->core_count, 3);
    assert_int_equal(node->package_count, 1);
    assert_int_equal(node->cores[2].l3, NONE);
    libbind_node_free(node);
}

static void splits_domains_by_package_and_memory(void **state)
{
    (void)state;
    check("pack:2 core:2 pu:2", assert_domains, "0011");
    check("pack:1 numa:2 core:2 pu:1", assert_domains, "0011");
    check("numa:2 pack:2 core:1 pu:1", assert_domains, "0123");
    check("pack:2 [numa] group:2 [numa] core:2 pu:1", assert_domains, "00112233");
}

static void keeps_only_what_a_file_allows(void **state)
{
    struct libbind_node *node = load(FIXTURE("restricted"));

    (void)state;
    assert_cpus(node, LIBBIND_PART_PACKAGE, "0-1", "2-5,10");
    assert_memories(node, "ram1@2+2");
    libbind_node_free(node);
}

static void merges_core_kinds(void **state)
{
    (void)state;
    check(FIXTURE("hybrid"), assert_core_kinds, "PPPPEEEEEEEE");
    check(FIXTURE("typed-cores"), assert_core_kinds, "PPEE");
    check(FIXTURE("only-hbm"), assert_core_kinds, "PPPP");
}

static void tells_memory_kinds(void **state)
{
    (void)state;
    check(FIXTURE("memory-kinds"), assert_memories,
          "ram0@0+4,ram1@4+4,hbm2@0+4,hbm3@4+4,other4@0+4,other5@4+4,other6@0+4,other7@0+0");
    check(FIXTURE("only-hbm"), assert_memories, "ram0@0+2,ram1@2+2");
}

static void finds_gpus_in_their_runtimes_order(void **state)
{
    (void)state;
    check(FIXTURE("frontier"), assert_gpus,
          "amd0@48+8,amd1@56+8,amd2@16+8,amd3@24+8,amd4@0+8,amd5@8+8,amd6@32+8,amd7@40+8");
    check(FIXTURE("perlmutter"), assert_gpus,
          "nvidia0@48+16,nvidia1@32+16,nvidia2@16+16,nvidia3@0+16");
    check(FIXTURE("small-gpu"), assert_gpus, "nvidia0@0+4,nvidia1@0+4,nvidia2@4+4,nvidia3@4+4");
    check(FIXTURE("mixed-gpus"), assert_gpus, "nvidia0@0+4,nvidia1@4+4,amd0@0+4,amd1@4+4");
    check(FIXTURE("partitioned-amd"), assert_gpus,
          "amd0/0@4+4,amd1/1@4+4,amd2/2@4+4,amd3/0@0+4,amd4/1@0+4,amd5/2@0+4");
}

static void records_addresses_bridges_and_tiles(void **state)
{
    struct libbind_node *node = load(FIXTURE("small-gpu"));
    const struct slot *adapter = &node->adapters[0].slot;

    (void)state;
    assert_string_equal(node->gpus[0].slot.address, "0000:11:00.0");
    assert_int_equal(adapter->bridge_count, 2);
    assert_int_equal(adapter->bridges[0], node->gpus[0].slot.bridges[0]);
    assert_int_not_equal(adapter->bridges[1], node->gpus[0].slot.bridges[1]);
    assert_int_not_equal(adapter->bridges[0], node->gpus[1].slot.bridges[0]);
    assert_int_equal(node->gpus[0].tiles, 1);
    libbind_node_free(node);

    node = load(FIXTURE("aurora"));
    assert_int_equal(node->gpu_count, 6);
    assert_int_equal(node->gpus[5].vendor, VENDOR_INTEL);
    assert_int_equal(node->gpus[5].tiles, 2);
    libbind_node_free(node);
}

static void finds_adapters_and_units(void **state)
{
    (void)state;
    check(FIXTURE("small-gpu"), assert_adapters,
          "ib mlx5_0@0+4,ib mlx5_1@4+4,ib mlx5_2@4+4 down,ib mlx5_3@4+4 ethernet");
    check(FIXTURE("frontier"), assert_adapters,
          "slingshot hsn0=cxi0@56+8,slingshot hsn1=cxi1@24+8,slingshot hsn2=cxi2@8+8,"
          "slingshot hsn3=cxi3@40+8");
    check(FIXTURE("odd-adapters"), assert_adapters,
          "opa hfi1_1@0+4,ib mlx4_0:2@0+4,opa hfi1_0@4+4 down,efa rdmap130s0@4+4,"
          "slingshot cxi0@4+4");
    check(FIXTURE("odd-adapters"), assert_units, "0/0@4+4 down,0/0@0+4");
}

static void takes_given_contexts(void **state)
{
    struct libbind_node *node = load(FIXTURE("dual-opa"));
    struct libbind_error *error = NULL;

    (void)state;
    assert_false(node->contexts_known);
    assert_int_equal(libbind_node_set_contexts(node, (unsigned[]){48, 0}, 2, NULL), 0);
    assert_true(node->contexts_known);
    assert_units(node, "48/48@0+4,0/0@4+4 down");
    assert_int_equal(libbind_node_set_contexts(node, (unsigned[]){8}, 1, NULL), 0);
    assert_units(node, "8/8@0+4,8/8@4+4");
    assert_int_equal(libbind_node_set_contexts(node, (unsigned[]){1, 2, 3}, 3, NULL), 0);
    assert_units(node, "1/1@0+4,2/2@4+4,3/3@0+8");

    assert_int_equal(libbind_node_set_contexts(node, (unsigned[]){4, 4}, 2, &error), -1);
    assert_error(error, LIBBIND_ERROR_INVALID, "the node has 3");
    assert_int_equal(libbind_node_set_contexts(node, (unsigned[]){MAX_CONTEXTS + 1}, 1, &error),
                     -1);
    assert_error(error, LIBBIND_ERROR_INVALID, "limit of 65536");
    assert_int_equal(
        libbind_node_set_contexts(node, (unsigned[MAX_UNITS + 1]){0}, MAX_UNITS + 1, &error), -1);
    assert_error(error, LIBBIND_ERROR_INVALID, "limit is 64");
    assert_units(node, "1/1@0+4,2/2@4+4,3/3@0+8");
    assert_cpus(node, LIBBIND_PART_UNIT, "1", "4-7,12-15");
    assert_int_equal(libbind_node_unit(node, 3, LIBBIND_UNIT_CONTEXTS), 0);
    libbind_node_free(node);
}

static void takes_the_sites_adapters(void **state)
{
    struct libbind_node *node = load(FIXTURE("small-gpu"));

    (void)state;
    assert_int_equal(libbind_node_set_adapters(node, " mlx5_0:1, mlx5_[23],,absent", NULL), 0);
    assert_int_equal(libbind_node_set_contexts(node, (unsigned[]){4}, 1, NULL), 0);
    assert_non_null(node->adapter_list);
    assert_adapters(node, "ib mlx5_0@0+4,ib mlx5_1@4+4 unlisted,ib mlx5_2@4+4 down,"
                          "ib mlx5_3@4+4 ethernet,opa hfi1_0@0+8 unlisted");
    libbind_node_free(node);

    node = load(FIXTURE("frontier"));
    assert_int_equal(libbind_node_set_adapters(node, "cxi0,hsn1", NULL), 0);
    assert_true(node->adapters[0].eligible && node->adapters[1].eligible);
    assert_false(node->adapters[2].eligible);
    libbind_node_free(node);
}

static unsigned distance(const struct libbind_node *node, unsigned from, unsigned to)
{
    return node_distance(node, (struct span){from, 1}, (struct span){to, 1});
}

static void orders_distances(void **state)
{
    struct libbind_node *node = load("pack:2 numa:3 core:2 pu:1");

    (void)state;
    assert_int_equal(node_distance(node, (struct span){0, 4}, (struct span){3, 6}), 0);
    assert_true(distance(node, 0, 1) > 0);
    assert_true(distance(node, 0, 1) < distance(node, 0, 2));
    assert_true(distance(node, 0, 2) == distance(node, 0, 4));
    assert_true(distance(node, 0, 4) < distance(node, 0, 6));
    node->distances = calloc(6 * 6, sizeof *node->distances);
    assert_non_null(node->distances);
    node->distances[1] = 16;
    node->distances[2] = 12;
    assert_true(distance(node, 0, 4) < distance(node, 0, 2));
    assert_true(distance(node, 0, 2) < distance(node, 0, 6));
    libbind_node_free(node);

    /* hwloc's order of these nodes is 0, 2, 1, 3. */
    node = load(FIXTURE("aurora"));
    assert_memory_equal(node->distances, ((unsigned[]){10, 21, 13, 23}), 4 * sizeof(unsigned));
    libbind_node_free(node);
}

static void takes_a_callers_topology_and_version_1(void **state)
{
    struct libbind_error *error = NULL;
    hwloc_topology_t topology;

    (void)state;
    assert_int_equal(hwloc_topology_init(&topology), 0);
    assert_null(libbind_node_from_hwloc(topology, &error));
    assert_error(error, LIBBIND_ERROR_INVALID, "not loaded");
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    assert_int_equal(hwloc_topology_set_xml(topology, FIXTURE("dual-opa")), 0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    assert_int_equal(
        hwloc_topology_export_xml(topology, "old.xml", HWLOC_TOPOLOGY_EXPORT_XML_FLAG_V1), 0);

    struct libbind_node *nodes[] = {libbind_node_from_hwloc(topology, NULL), load("old.xml")};
    hwloc_topology_destroy(topology);
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        assert_non_null(nodes[i]);
        assert_memories(nodes[i], "ram0@0+4,ram1@4+4");
        assert_units(nodes[i], "0/0@0+4,0/0@4+4");
        libbind_node_free(nodes[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(counts_and_lists_parts),
        scratch_test(keeps_sparse_numbers_and_uneven_cores),
        scratch_test(supplies_missing_cores_and_packages),
        scratch_test(splits_domains_by_package_and_memory),
        scratch_test(keeps_only_what_a_file_allows),
        scratch_test(merges_core_kinds),
        scratch_test(tells_memory_kinds),
        scratch_test(finds_gpus_in_their_runtimes_order),
        scratch_test(records_addresses_bridges_and_tiles),
        scratch_test(finds_adapters_and_units),
        scratch_test(takes_given_contexts),
        scratch_test(takes_the_sites_adapters),
        scratch_test(orders_distances),
        scratch_test(takes_a_callers_topology_and_version_1),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
