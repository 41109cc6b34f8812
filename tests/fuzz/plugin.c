/* Each line is an argument in plugstack.conf. The first two are also tried as every list of
 * Slurm's and option of mpibind's. */
#include "fuzz.h"

#include "allocation.h"
#include "mpibind.h"
#include "site.h"

#include <stdlib.h>
#include <string.h>

static void require_policy(const char *text)
{
    struct libbind_policy *policy = libbind_policy_parse(NULL, text, NULL);

    REQUIRE(policy);
    libbind_policy_free(policy);
}

static void try_site(struct lines lines)
{
    struct site site;
    char *mistake;

    site_parse(&site, (int)lines.count, lines.at);
    if (site_check(&site, &mistake)) {
        REQUIRE(!mistake);
        require_policy(site_policy(&site, "debug", false));
        require_policy(site_policy(&site, NULL, true));
    } else {
        REQUIRE(mistake);
    }
    free(mistake);
    REQUIRE(*site.state == '/' && (!site.mux || *site.mux == '/'));

    struct libbind_step *step = small_step(0);
    REQUIRE(libbind_step_set_text(step, LIBBIND_STEP_RESERVE, site.reserve, NULL) == 0);
    libbind_step_free(step);
}

static void try_lists(const char *list)
{
    struct numbers numbers;
    struct numbers again;
    unsigned count;

    if (numbers_parse(&numbers, list)) {
        char *text = numbers_text(&numbers);

        REQUIRE(numbers_parse(&again, text) && numbers_equal(&again, &numbers));
        free(text);
    }
    if (parse_count(list, &count))
        REQUIRE(count == strtoul(list, NULL, 10));
    for (int masks = 0; masks < 2; masks++) {
        for (const char *at = list, *last = at; parse_cpu_bind_item(&at, masks, &numbers);
             last = at)
            REQUIRE(at > last && (masks || numbers_count(&numbers) == 1));
    }
    REQUIRE(fullest_node(list) == 0 || strchr(list, ','));
}

/* Whatever Slurm's list says, a step never gets a CPU from outside its cpuset. */
static void try_allocation(const char *cores, unsigned cpu_count)
{
    const struct declaration declaration = {8, 2, 16, 16};
    struct numbers cpuset;

    numbers_parse(&cpuset, "1-6,9-14");

    struct numbers cpus = cpuset;
    allocation_cpus(&(struct allocation){cores, cpu_count}, &declaration, small_node(0), &cpus);
    numbers_intersect(&cpuset, &cpus);
    REQUIRE(numbers_count(&cpus) > 0 && numbers_equal(&cpuset, &cpus));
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
