/* The ways out of a shortage. Each is tried on a copy of the step before it is offered. */
#include "plan/fabric/fabric.h"

#include "base/strings.h"

#include <stdlib.h>
#include <string.h>

/* A failed allocation is recorded in `text`. */
static bool would_fit(struct text *text, struct libbind_plan trial)
{
    struct fabric_plan fabric = {0};

    trial.fabric = &fabric;
    demand_state(&trial);

    bool measured = supplies_measure(&trial, NULL) == 0;
    bool fits = measured && budget_most_tasks(&trial) >= trial.placement.task_count;
    text->failed = text->failed || !measured;
    free(fabric.supplies);
    return fits;
}

static bool is_limit(const struct fabric_runtime *runtime, const char *entry)
{
    size_t length = strcspn(entry, "=");

    for (const char *const *name = runtime->limits; *name; name++)
        if (strlen(*name) == length && strncmp(*name, entry, length) == 0)
            return true;
    return false;
}

static bool would_fit_without_limits(struct text *text, const struct libbind_plan *plan)
{
    struct libbind_plan trial = *plan;
    struct libbind_step step = *plan->step;
    char *const *entries = plan->step->environment;
    size_t count = strings_count(entries);

    step.environment = calloc(count + 1, sizeof *step.environment);
    if (!step.environment) {
        text->failed = true;
        return false;
    }
    for (size_t i = 0, kept = 0; i < count; i++)
        if (!is_limit(plan->fabric->runtime, entries[i]))
            step.environment[kept++] = entries[i];
    trial.step = &step;

    bool fits = would_fit(text, trial);
    free(step.environment);
    return fits;
}

static void advise_unsetting(struct text *text, const struct libbind_plan *plan)
{
    const char *before = "unset";

    if (!would_fit_without_limits(text, plan))
        return;
    for (const char *const *name = plan->fabric->runtime->limits; *name; name++) {
        if (user_variable(plan->step, *name)) {
            text_add(text, "%s %s", before, *name);
            before = " and";
        }
    }
    text_add(text, ", ");
}

static void advise_words(struct text *text, const struct libbind_plan *plan)
{
    const struct libbind_policy *policy = &plan->policy;
    struct libbind_plan trial = *plan;

    trial.policy.share = SAFE_GROUP_SIZE;
    if (policy->share == 1 && would_fit(text, trial))
        text_add(text, "use share=%u, ", trial.policy.share);

    trial = *plan;
    trial.policy.nic = NIC_AUTO;
    if (policy->nic == NIC_OFF && would_fit(text, trial))
        text_add(text, "use nic=auto, ");

    trial = *plan;
    trial.policy.endpoints = 0;
    trial.policy.streams = policy->endpoints;
    if (policy->endpoints > 2 && !policy->streams && would_fit(text, trial))
        text_add(text, "use streams=%u in place of endpoints= if they are SST streams, ",
                 policy->endpoints);
}

static bool is_busy(const struct fabric_plan *fabric)
{
    for (unsigned i = 0; i < fabric->supply_count; i++)
        if (fabric->supplies[i].promised || fabric->supplies[i].outside)
            return true;
    return false;
}

void text_add_advice(struct text *text, const struct libbind_plan *plan)
{
    unsigned tasks = budget_most_tasks(plan);
    size_t length = text->length;

    advise_unsetting(text, plan);
    if (tasks)
        text_add(text, "run at most %u task%s a node, ", tasks, plural(tasks));
    else if (is_busy(plan->fabric))
        text_add(text, "wait for the others to end, ");
    advise_words(text, plan);
    text_add(text, "%suse fabric=tcp%s", text->length > length ? "or " : "",
             tcp_is_overridden(plan->step) ? " with FI_PROVIDER unset" : "");
}
