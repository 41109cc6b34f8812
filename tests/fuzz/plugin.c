/* Each line is an argument in plugstack.conf. The first two are also tried as every list of
 * Slurm's and option of mpibind's. */
#include "fuzz.h"

#include "allocation.h"
#include "mpibind.h"
#include "numbers.h"

#include <stdlib.h>
#include <string.h>

/* No line of a site's makes a step that asked for nothing fail. */
static void try_site(struct lines lines)
{
    struct libbind_launch *launch = libbind_launch_new(lines.at, NULL);

    REQUIRE(launch && *libbind_launch_site(launch, LIBBIND_SITE_STATE) == '/');
    REQUIRE(libbind_launch_set(launch, LIBBIND_LAUNCH_PARTITION, "debug", NULL) == 0);
    REQUIRE(libbind_launch_set(launch, LIBBIND_LAUNCH_WHOLE_NODE, "", NULL) == 0);
    REQUIRE(libbind_launch_decide(launch, NULL, NULL, NULL) == LIBBIND_VERDICT_LEAVE);
    libbind_launch_free(launch);
}

static void try_lists(const char *list)
{
    struct set numbers;
    struct set again;
    unsigned count;

    if (parse_list(list, MAX_CPUS, &numbers)) {
        char *text = set_as_list(&numbers, NULL);

        REQUIRE(parse_list(text, MAX_CPUS, &again) && set_equal(&again, &numbers));
        free(text);
    }
    if (parse_count(list, &count))
        REQUIRE(count == strtoul(list, NULL, 10));
    REQUIRE(fullest_node(list).node == 0 || strchr(list, ','));
}

/* Whatever Slurm's list says, a step never gets a CPU from outside its cpuset. */
static void try_allocation(const char *cores, unsigned cpu_count)
{
    struct set masks = {{0x0f}};
    struct set cpuset;
    const struct evidence evidence = {{8, 2, 16, 16}, strlen(cores) % 2 ? &masks : NULL, false};

    parse_list("1-6,9-14", MAX_CPUS, &cpuset);

    struct set cpus = cpuset;
    allocation_cpus(&(struct allocation){cores, cpu_count}, &evidence, small_node(0), &cpus);
    set_intersect(&cpuset, &cpus);
    REQUIRE(set_count(&cpus) > 0 && set_equal(&cpuset, &cpus));
}

static void require_translation(char *policy)
{
    struct libbind_error *error = NULL;

    REQUIRE(policy);
    libbind_policy_free(libbind_policy_parse(NULL, policy, &error));
    /* Only a number or a length can be past what a policy allows. */
    if (error) {
        REQUIRE(strpbrk(policy, "0123456789"));
        require_refusal(error);
    }
    free(policy);
}

static void try_mpibind(const char *text)
{
    char *policy;

    if (mpibind_option_policy(text, &policy))
        require_translation(policy);
    if (mpibind_restrict_policy(text, strlen(text) % 2 ? "mem" : NULL, &policy))
        require_translation(policy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct lines lines = lines_split(data, size);

    try_site(lines);
    for (unsigned i = 0; i < lines.count && i < 2; i++) {
        try_lists(lines.at[i]);
        try_allocation(lines.at[i], (unsigned)size % 12);
        try_mpibind(lines.at[i]);
    }
    lines_free(lines);
    return 0;
}
