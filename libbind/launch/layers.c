/* The policy of a step: the site's default, then the launcher's limits, the job's words and the
 * step's. */
#include "launch/launch.h"

#include <string.h>

static bool step_adds(const struct libbind_launch *launch)
{
    const char *step = launch->texts[LIBBIND_LAUNCH_STEP_POLICY];

    return step && step[strspn(step, " \t\r\n")] == '+';
}

bool launch_layer_asks(const struct libbind_launch *launch, enum libbind_launch_text layer)
{
    const char *words = launch->texts[layer];
    struct libbind_policy own = {0};

    return words && policy_overlay(&own, words, NULL) == 0 && policy_asks_any(&own);
}

bool launch_drops_job_words(const struct libbind_launch *launch)
{
    return launch->texts[LIBBIND_LAUNCH_STEP_POLICY] && !step_adds(launch) &&
           launch_layer_asks(launch, LIBBIND_LAUNCH_JOB_POLICY);
}

/* `middle` may be NULL. */
static int stack(struct libbind_launch *launch, const char *middle, struct libbind_error **error)
{
    char *const *texts = launch->texts;
    struct libbind_policy *policy = &launch->policy;
    const char *site = site_policy(&launch->site, texts[LIBBIND_LAUNCH_PARTITION],
                                   texts[LIBBIND_LAUNCH_WHOLE_NODE]);
    const char *step = texts[LIBBIND_LAUNCH_STEP_POLICY];
    const char *job = !step || step_adds(launch) ? texts[LIBBIND_LAUNCH_JOB_POLICY] : NULL;

    *policy = default_policy;
    if (policy_overlay(policy, site, error) < 0 || policy_overlay(policy, middle, error) < 0 ||
        policy_overlay(policy, job, error) < 0)
        return -1;
    unsigned jobs_words = policy->asked;
    if (policy_overlay(policy, step, error) < 0)
        return -1;
    policy->asked |= jobs_words | (launch->site.arguments ? 0 : 1U << WORD_LAYOUT);
    return 0;
}

int launch_layer(struct libbind_launch *launch, struct libbind_error **error)
{
    struct libbind_policy *policy = &launch->policy;
    const char *limits = launch->texts[LIBBIND_LAUNCH_LIMITS];

    if (stack(launch, NULL, error) < 0)
        return -1;
    if (launch->texts[LIBBIND_LAUNCH_UNBOUND] && !policy_asks_any(policy))
        return stack(launch, "off", error);
    if (limits && policy->layout != LAYOUT_OFF && policy->layout != LAYOUT_SAFE)
        return stack(launch, limits, error);
    policy->by_default = !policy_asks_any(policy);
    return 0;
}

bool launch_insists(const struct libbind_launch *launch)
{
    const struct libbind_policy *policy = &launch->policy;

    return !launch->site.log_only &&
           (launch->wrong || (policy_asks_any(policy) && policy->layout != LAYOUT_OFF));
}
