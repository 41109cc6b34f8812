/* The ways out of a shortage. Each is tried on a copy of the step before it is offered. */
#include "plan/fabric/budget.h"

#include "base/strings.h"
#include "input/environment.h"

#include <stdlib.h>

/* A failed allocation is recorded in `text`. */
static bool would_fit(struct text *text, const struct fabric_plan *fabric,
                      const struct libbind_policy *policy, const struct libbind_step *step)
{
    struct inputs inputs = {fabric->in.node, policy, step};
    struct fabric_plan *trial = fabric_new(&inputs, &fabric->facts);
    bool measured = trial && supplies_measure(trial, NULL) == 0;
    bool fits = measured && budget_most_tasks(trial) >= trial->task_count;

    text->failed = text->failed || !measured;
    fabric_free(trial);
    return fits;
}

static bool is_limit(const struct provider *provider, const char *entry)
{
    for (const char *const *name = provider->limits; *name; name++)
        if (same_name(*name, entry))
            return true;
    return false;
}

static bool would_fit_without_limits(struct text *text, const struct fabric_plan *fabric)
{
    struct libbind_step step = *fabric->in.step;
    char *const *entries = step.environment;
    size_t count = strings_count(entries);

    step.environment = calloc(count + 1, sizeof *step.environment);
    if (!step.environment) {
        text->failed = true;
        return false;
    }
    for (size_t i = 0, kept = 0; i < count; i++)
        if (!is_limit(fabric->provider, entries[i]))
            step.environment[kept++] = entries[i];

    bool fits = would_fit(text, fabric, fabric->in.policy, &step);
    free(step.environment);
    return fits;
}

static void advise_unsetting(struct text *text, const struct fabric_plan *fabric)
{
    const char *before = "unset";

    if (!would_fit_without_limits(text, fabric))
        return;
    for (const char *const *name = fabric->provider->limits; *name; name++) {
        if (user_variable(fabric->in.step, *name)) {
            text_add(text, "%s %s", before, *name);
            before = " and";
        }
    }
    text_add(text, ", ");
}

static void advise_words(struct text *text, const struct fabric_plan *fabric)
{
    const struct libbind_policy *policy = fabric->in.policy;
    const struct libbind_step *step = fabric->in.step;
    struct libbind_policy trial = *policy;

    trial.fabric = fabric->provider->word;
    if (!fabric->declared && would_fit(text, fabric, &trial, step))
        text_add(text, "use fabric=%s, ", policy_value_name(WORD_FABRIC, trial.fabric));

    trial = *policy;
    trial.share = FAIR_WAYS;
    if (policy->share == 1 && would_fit(text, fabric, &trial, step))
        text_add(text, "use share=%u, ", trial.share);

    trial = *policy;
    trial.nic = NIC_AUTO;
    if (policy->nic == NIC_OFF && would_fit(text, fabric, &trial, step))
        text_add(text, "use nic=auto, ");

    trial = *policy;
    trial.endpoints = 0;
    trial.streams = policy->endpoints;
    if (policy->endpoints > 2 && !policy->streams && would_fit(text, fabric, &trial, step))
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

void text_add_advice(struct text *text, const struct fabric_plan *fabric)
{
    unsigned tasks = budget_most_tasks(fabric);
    size_t length = text->length;

    advise_unsetting(text, fabric);
    if (tasks)
        text_add(text, "run at most %u task%s a node, ", tasks, plural(tasks));
    else if (is_busy(fabric))
        text_add(text, "wait for the others to end, ");
    advise_words(text, fabric);
    text_add(text, "%suse fabric=tcp", text->length > length ? "or " : "");
    if (fabric->facts.providers.chosen_by)
        text_add(text, " with %s unset", fabric->facts.providers.chosen_by);
}
