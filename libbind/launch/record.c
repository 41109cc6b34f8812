/* The line of JSON that a step leaves on each node: see docs/findings.md. */
#include "base/error.h"
#include "launch/launch.h"
#include "output/findings.h"
#include "runtimes/runtimes.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    FORMAT = 1,
    MOST_MASKS = 64,        /* past this, runs of equal masks are folded */
    LONGEST_LIST = 3 << 10, /* of folded masks, in bytes; later ones are left out */
    LONGEST_TEXT = 1024,
};

static void add_string(struct text *text, const char *key, const char *value)
{
    if (!value)
        return;
    text_add(text, ", \"%s\": ", key);
    text_add_json(text, value, strnlen(value, LONGEST_TEXT));
}

/* Slurm's ids are numbers, and other launchers' need not be. */
static void add_id(struct text *text, const char *key, const char *id)
{
    if (id && *id && !id[strspn(id, "0123456789")] && (*id != '0' || !id[1]))
        text_add(text, ", \"%s\": %s", key, id);
    else
        add_string(text, key, id);
}

static void add_masks(struct text *text, const char *key, const struct outcome *outcome)
{
    unsigned tasks = outcome->step->tasks;
    bool folds = tasks > MOST_MASKS;
    struct set mask;
    struct set next;

    text_add(text, "\"%s\": [", key);
    size_t limit = folds ? text->length + LONGEST_LIST : SIZE_MAX;
    for (unsigned first = 0, end; first < tasks && text->length < limit; first = end) {
        outcome_mask(outcome, first, &mask);
        for (end = first + 1; folds && end < tasks; end++) {
            outcome_mask(outcome, end, &next);
            if (!set_equal(&mask, &next))
                break;
        }
        text_add(text, "%s", first ? ", " : "");
        if (end - first > 1)
            text_add(text, "[%u, ", end - first);
        text_add(text, "\"");
        text_add_set(text, &mask);
        text_add(text, "\"%s", end - first > 1 ? "]" : "");
    }
    text_add(text, "]");
}

static void add_outcome(struct text *text, const struct outcome *outcome)
{
    unsigned findings = outcome_findings(outcome);
    unsigned threads = outcome->applied ? openmp_our_threads(outcome->plan, 0) : 0;

    add_masks(text, "after", outcome);
    if (threads)
        text_add(text, ", \"threads\": %u", threads);
    text_add(text, ", \"findings\": [");
    for (unsigned i = 0, listed = 0; i < FINDING_COUNT; i++) {
        if (findings >> i & 1)
            text_add(text, "%s\"%s\"", listed++ ? ", " : "", finding_names[i]);
    }
    text_add(text, "]");
}

static bool changes_anything(const struct outcome *before, const struct outcome *after)
{
    struct set masks[2];

    if (!after->applied || !after->plan)
        return false;
    for (unsigned task = 0; task < before->step->tasks; task++) {
        outcome_mask(before, task, &masks[0]);
        outcome_mask(after, task, &masks[1]);
        if (!set_equal(&masks[0], &masks[1]))
            return true;
    }
    char **variables = libbind_plan_variables(after->plan, 0, NULL);
    enum mem memory = memory_policy(after->plan->memory);
    bool changes = !variables || *variables || (memory != MEM_OFF && memory != MEM_LOCAL);
    free(variables);
    return changes;
}

/* Under `safe` and log-only, adds what a default that binds would have given. */
static void add_would(struct text *text, const struct libbind_launch *launch,
                      const struct outcome *before)
{
    struct outcome would = *before;
    struct libbind_policy policy = launch->policy;
    struct libbind_plan *plan = NULL;

    if (policy.layout == LAYOUT_SAFE) {
        policy.layout = LAYOUT_AUTO;
        would.plan = plan = libbind_plan_new(would.node, &policy, would.step, NULL);
    }
    would.applied = would.plan != NULL;
    text_add(text, ", \"would\": {\"changed\": %s, ",
             changes_anything(before, &would) ? "true" : "false");
    add_outcome(text, &would);
    text_add(text, "}");
    libbind_plan_free(plan);
}

static void add_step(struct text *text, const struct libbind_launch *launch)
{
    struct outcome before = {launch->node, launch->step, launch->plan, false};
    struct outcome after = before;

    after.applied = launch->verdict == LIBBIND_VERDICT_BIND;
    text_add(text, ", \"tasks\": %u, \"changed\": %s, %s", launch->step->tasks,
             changes_anything(&before, &after) ? "true" : "false",
             launch->step->tasks > MOST_MASKS ? "\"folded\": true, " : "");
    add_masks(text, "before", &before);
    text_add(text, ", ");
    add_outcome(text, &after);
    if (launch->policy.layout == LAYOUT_SAFE || launch->site.log_only)
        add_would(text, launch, &before);
}

char *libbind_launch_record(const struct libbind_launch *launch, struct libbind_error **error)
{
    struct text text = {0};
    char now[sizeof "2026-01-05T10:00:00Z"] = "";
    struct tm utc;

    if (!launch || !launch->node || !launch->step) {
        fail_null(error, __func__, "a launch that was decided with a node and a step");
        return NULL;
    }
    char *policy =
        libbind_policy_text(launch->plan ? &launch->plan->policy : &launch->policy, NULL);
    const char *program = launch->step->program ? launch->step->program : "";
    text.failed = !policy;
    if (gmtime_r(&(time_t){time(NULL)}, &utc))
        strftime(now, sizeof now, "%Y-%m-%dT%H:%M:%SZ", &utc);
    text_add(&text, "{\"format\": %d, \"time\": \"%s\"", FORMAT, now);
    add_id(&text, "job", launch->texts[LIBBIND_LAUNCH_JOB]);
    add_id(&text, "step", launch->texts[LIBBIND_LAUNCH_STEP]);
    add_string(&text, "node", launch->texts[LIBBIND_LAUNCH_NODE]);
    add_string(&text, "partition", launch->texts[LIBBIND_LAUNCH_PARTITION]);
    text_add(&text, ", \"uid\": %u", launch->step->user);
    add_string(&text, "user", launch->texts[LIBBIND_LAUNCH_USER]);
    add_string(&text, "program", strrchr(program, '/') ? strrchr(program, '/') + 1 : program);
    add_string(&text, "policy", policy);
    if (launch->error)
        add_string(&text, launch->verdict == LIBBIND_VERDICT_REFUSE ? "refused" : "unmet",
                   libbind_error_message(launch->error));
    text_add(&text, "%s", launch->site.log_only ? ", \"applied\": false" : "");
    add_step(&text, launch);
    text_add(&text, "}");
    free(policy);
    return text_finish(&text, error);
}
