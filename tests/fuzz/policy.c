/* Lines: two bytes that choose the node and the tasks; the job's policy; the site's; the site's
 * reserve=; the step's CPUs. */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

/* Returns the policy's own spelling, which must mean itself, or NULL if it is refused. */
static char *respell(const char *site_text, const char *job_text)
{
    struct libbind_error *error = NULL;
    struct libbind_policy *site = libbind_policy_parse(NULL, site_text, &error);
    struct libbind_policy *job = site ? libbind_policy_parse(site, job_text, &error) : NULL;
    char *text = job ? libbind_policy_text(job, NULL) : NULL;

    if (!text)
        require_refusal(error);
    libbind_policy_free(job);
    libbind_policy_free(site);
    return text;
}

static void offer(struct libbind_step *step, enum libbind_step_text field, const char *value)
{
    struct libbind_error *error = NULL;

    if (*value && libbind_step_set_text(step, field, value, &error) < 0)
        require_refusal(error);
}

static void plan(const char *policy, const uint8_t choices[2], struct lines lines)
{
    struct libbind_step *step = small_step(choices[1]);

    offer(step, LIBBIND_STEP_RESERVE, line_at(lines, 3));
    offer(step, LIBBIND_STEP_CPUS, line_at(lines, 4));
    libbind_plan_free(checked_plan(small_node(choices[0]), policy, step));
    libbind_step_free(step);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;

    struct lines lines = lines_split(data, size);
    char *text = respell(line_at(lines, 2), line_at(lines, 1));

    if (text && strlen(text) <= MAX_POLICY_BYTES) {
        char *again = respell(NULL, text);

        REQUIRE(again && strcmp(again, text) == 0);
        free(again);
        plan(line_at(lines, 1), data, lines);
    }
    free(text);
    lines_free(lines);
    return 0;
}
