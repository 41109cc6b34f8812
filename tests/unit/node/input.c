/* Topologies that are wrong, or past a limit. */
#include "support.h"

#include "base/text.h"
#include "input/node/source.h"
#include "input/node/xml.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Also checks that hwloc prints nothing. */
static void assert_refused(const char *topology, const char *words)
{
    struct libbind_error *error = NULL;
    int saved = dup(STDERR_FILENO);
    int capture = open("stderr", O_WRONLY | O_CREAT | O_TRUNC, 0600);

    assert_int_equal(dup2(capture, STDERR_FILENO), STDERR_FILENO);
    struct libbind_node *node = libbind_node_load(topology, &error);
    dup2(saved, STDERR_FILENO);
    assert_int_equal(lseek(capture, 0, SEEK_END), 0);
    close(capture);
    close(saved);
    if (node)
        fail_msg("no refusal with: %s", words);
    assert_error(error, LIBBIND_ERROR_INVALID, words);
}

/* Writes edited.xml, with the first `old` of a file replaced. */
static void edit(const char *path, const char *old, const char *replacement)
{
    char *original = contents(path);
    const char *found = strstr(original, old);
    struct text edited = {0};

    assert_non_null(found);
    text_add(&edited, "%.*s%s%s", (int)(found - original), original, replacement,
             found + strlen(old));
    put(text_string(&edited), "edited.xml");
    text_clear(&edited);
    free(original);
}

static void names_what_is_wrong_with_a_file(void **state)
{
    static const char *const cases[][2] = {
        {"", "is empty"},
        {" \n", "is empty"},
        {"Machine (64GB total)\n", "is not XML"},
        {"\x89PNG", "is not XML"},
        {"<?xml version=\"1.0\"?>\n<svg></svg>", "not an hwloc topology"},
        {"<topology version=\"99.0\"></topology>", "version 99"},
        {"<topology version=\"2.0\"></topology>", "no allowed CPU"},
        {"<topology>\n\n<object type=Machine>", "line 3: a tag is not well formed"},
        {"</topology>", "closing tag"},
    };

    (void)state;
    assert_refused("absent.xml", "'absent.xml': No such file");
    assert_refused("absent", "'absent': No such file");
    assert_refused(".", "Is a directory");
    assert_refused("/dev/zero", "limit of 16 MiB");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put(cases[i][0], "file");
        assert_refused("file", cases[i][1]);
    }
}

static void notices_a_cut_anywhere(void **state)
{
    char *whole = contents(FIXTURE("typed-cores"));
    hwloc_topology_t topology;

    (void)state;
    assert_int_equal(hwloc_topology_init(&topology), 0);
    for (size_t length = 1; length < strlen(whole) - 1; length++) {
        struct libbind_error *error = NULL;
        char *part = strndup(whole, length);

        assert_int_equal(xml_load(topology, part, length, "file", &error), -1);
        assert_error(error, LIBBIND_ERROR_INVALID, "is cut off");
        free(part);
    }
    hwloc_topology_destroy(topology);
    free(whole);
}

static void refuses_damaged_objects(void **state)
{
    static const char *const cases[][3] = {
        {" complete_cpuset=\"0x00000101\"", "", "lacks one of its"},
        {" nodeset=\"0x00000001\"", "", "lacks one of its"},
        {"cpuset=\"0x00000101\"", "cpuset=\"0xf...f\"", "not a mask"},
        {"cpuset=\"0x00000101\"", "cpuset=\"\"", "not a mask"},
        {"cpuset=\"0x00000101\"", "cpuset=\"0x00000111\"", "not inside its parent's"},
        {"\"PU\" os_index=\"0\"", "\"PU\" os_index=\"8192\"", "limit of 8192 CPUs"},
        {"\"PU\" os_index=\"0\"", "\"PU\" os_index=\"3\"", "does not match its os_index"},
        {"\"NUMANode\" os_index=\"0\"", "\"NUMANode\" os_index=\"1024\"", "limit of 1024 NUMA"},
        {"complete_cpuset=\"0x00000404\"", "complete_cpuset=\"0x00000405\"", "out of order"},
        {"\"Machine\"", "\"Package\"", "one Machine"},
        {"\"Machine\"", "\"Machine\" allowed_cpuset=\"0x0\"", "no allowed CPU"},
        {"\"Machine\"", "\"Machine\" allowed_nodeset=\"0x4\"", "no allowed NUMA node"},
        {"\"Core\"", "\"Kernel\"", "type that hwloc does not know"},
        {"nbobjs=\"2\"", "nbobjs=\"65536\"", "impossible size"},
        {"depth=\"3\"", "depth=\"2\"", "hwloc refuses"},
        {"hfi1_1", "../../x", "adapter named '../../x'"},
        {"hfi1_1", "hfi1_4000000000", "limit of 64 Omni-Path units"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        edit(FIXTURE("dual-opa"), cases[i][0], cases[i][1]);
        assert_refused("edited.xml", cases[i][2]);
    }
}

/* Writes edited.xml, with copies of `element` before the first device. */
static void insert(const char *element, unsigned copies)
{
    static const char bridge[] = "<object type=\"Bridge\"";
    struct text text = {0};

    while (copies--)
        text_add(&text, "%s", element);
    text_add(&text, bridge);
    edit(FIXTURE("dual-opa"), bridge, text_string(&text));
    text_clear(&text);
}

static void holds_to_the_limits(void **state)
{
    static const char gpu[] = "<object type=\"PCIDev\" pci_busid=\"0000:05:00.0\" "
                              "pci_type=\"0302 [10de:20b0] [0000:0000] 00\"/>\n";
    static const char adapter[] = "<object type=\"OSDev\" name=\"rxe0\" osdev_type=\"3\"/>\n";

    (void)state;
    insert(gpu, MAX_GPUS);
    libbind_node_free(load("edited.xml"));
    insert(gpu, MAX_GPUS + 1);
    assert_refused("edited.xml", "1025 GPUs");
    insert(adapter, MAX_ADAPTERS);
    assert_refused("edited.xml", "limit of 1024 adapters");
    insert("<object type=\"Misc\">", 10000);
    assert_refused("edited.xml", "nested more deeply");

    insert("", 0);
    assert_int_equal(truncate("edited.xml", MAX_TOPOLOGY_BYTES), 0);
    libbind_node_free(load("edited.xml"));
    assert_int_equal(truncate("edited.xml", MAX_TOPOLOGY_BYTES + 1), 0);
    assert_refused("edited.xml", "limit of 16 MiB");
}

static void reads_a_file_edited_by_hand(void **state)
{
    (void)state;
    insert("<!-- the <b>first</b> unit -->", 1);
    edit("edited.xml", " SYSTEM \"hwloc2.dtd\"", "");
    edit("edited.xml", "<?xml", "\xef\xbb\xbf<?xml");
    edit("edited.xml", "hfi1_0", "hfi1_3");

    struct libbind_node *node = load("edited.xml");
    assert_units(node, "0/0@0+8 down,0/0@4+4,0/0@0+8 down,0/0@0+4");
    libbind_node_free(node);
}

static void reads_a_pipe_that_ends_and_no_other(void **state)
{
    struct libbind_error *error = NULL;
    size_t length;

    (void)state;
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_null(read_topology_file("pipe", 10, &length, &error));
    assert_error(error, LIBBIND_ERROR_INVALID, "did not end");

    int ends[2];
    struct text path = {0};

    assert_int_equal(pipe(ends), 0);
    text_add(&path, "/proc/self/fd/%d", ends[0]);
    assert_int_equal(write(ends[1], "<a", 2), 2);
    assert_null(read_topology_file(text_string(&path), 10, &length, &error));
    assert_error(error, LIBBIND_ERROR_INVALID, "did not end");
    assert_int_equal(write(ends[1], "<a/>", 4), 4);
    close(ends[1]);
    assert_refused(text_string(&path), "not an hwloc topology");
    close(ends[0]);
    text_clear(&path);
}

static void refuses_synthetic_descriptions(void **state)
{
    static const char *const cases[][2] = {
        {"pack:1000 core:1000 pu:1000", "limit of 8192 CPUs"},
        {"pack:3 pu:0xaab", "limit of 8192 CPUs"},
        {"4294967296 4294967296", "limit of 8192 CPUs"},
        {"pu:2(indexes=0,4000000000)", "limit of 8192 CPUs"},
        {"numa:1025 pu:1", "limit of 1024 NUMA"},
        {"pack:600 [numa] [numa] pu:1", "limit of 1024 NUMA"},
        {"[numa(indexes=1024)] pu:1", "limit of 1024 NUMA"},
        {"1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1", "limit of 16 levels"},
        {"pu:2(indexes=1,1)", "index twice"},
        {"pack:2(indexes=core) core:2 pu:1", "interleaves by type"},
        {"pu:2(indexes=1*65536:1*65536:1*65536:1*65536)", "interleaves more"},
        {"memcache:2 pu:1", "not TYPE:COUNT"},
        {"pack:-1 pu:1", "number from 1 up"},
        {"pack:0 pu:1", "number from 1 up"},
        {"pack:2(memory=1", "lacks a ')'"},
        {"pack:2 [numa", "lacks a ']'"},
        {"pack:2 core:4", "does not end with pu"},
        {"", "has no levels"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void takes_synthetic_descriptions(void **state)
{
    static const char *const cases[][2] = {
        {"Package:2 [NUMANode(memory=1GB)] Core:2 PU:2(indexes=2*4:1*2)", "0,4"},
        {"pack:2 core:2 pu:2(indexes=core:pack)", "0,4"},
        {"core:2(indexes=0,0) pu:2(indexes=0,8191,1,2)", "0,8191"},
        {" 2 1 2 2", "0-1"},
        {"pack:2\tcore:2\r\npu:3\r", "0-2"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct libbind_node *node = load(cases[i][0]);

        assert_cpus(node, LIBBIND_PART_CORE, "0", cases[i][1]);
        libbind_node_free(node);
    }

    struct libbind_node *largest = load("pack:32 numa:32 core:1 pu:8");
    assert_int_equal(largest->cpu_count, MAX_CPUS);
    assert_int_equal(largest->domain_count, MAX_MEMORY_NODES);
    libbind_node_free(largest);
}

/* hwloc, given the description as it is, is the judge. */
static void grouping_a_wide_level_changes_nothing(void **state)
{
    static const char *const descriptions[] = {
        "core:300 pu:1",
        "pu:0x120",
        "pack:2 [numa] core:260 pu:2(indexes=core:pack)",
        "pack:2 [numa]l3:258 core:1 pu:2(indexes=2*516:1*2)",
        "numa:264(memory=1GB) pu:1",
        "group:2 core:258 [numa] pu:1",
        "core:257 pu:1",
        "pack:2 [numa] core:1031 pu:1",
        "core:1031 pu:2(indexes=2*1031:1*2)",
        "l3:1031 core:2 pu:1",
        "pu:2053",
        "2053",
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(descriptions); i++) {
        hwloc_topology_t topology;

        assert_false(hwloc_topology_init(&topology) ||
                     hwloc_topology_set_synthetic(topology, descriptions[i]) ||
                     hwloc_topology_load(topology));

        struct libbind_node *plain = libbind_node_from_hwloc(topology, NULL);
        struct libbind_node *grouped = load(descriptions[i]);
        assert_non_null(plain);
        assert_int_equal(grouped->cpu_count, plain->cpu_count);
        assert_int_equal(grouped->memory_count, plain->memory_count);
        assert_memory_equal(grouped->cpus, plain->cpus, plain->cpu_count * sizeof *plain->cpus);
        assert_memory_equal(grouped->cores, plain->cores, plain->core_count * sizeof *plain->cores);
        assert_memory_equal(grouped->memories, plain->memories,
                            plain->memory_count * sizeof *plain->memories);
        libbind_node_free(grouped);
        libbind_node_free(plain);
        hwloc_topology_destroy(topology);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(names_what_is_wrong_with_a_file),
        scratch_test(notices_a_cut_anywhere),
        scratch_test(refuses_damaged_objects),
        scratch_test(holds_to_the_limits),
        scratch_test(reads_a_file_edited_by_hand),
        scratch_test(reads_a_pipe_that_ends_and_no_other),
        scratch_test(refuses_synthetic_descriptions),
        scratch_test(takes_synthetic_descriptions),
        scratch_test(grouping_a_wide_level_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
