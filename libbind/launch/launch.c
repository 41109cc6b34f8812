/* Takes in what a launcher knows, and decides what becomes of the step. */
#include "launch/launch.h"

#include "base/error.h"
#include "runtimes/runtimes.h"

#include <stdlib.h>
#include <string.h>

struct libbind_launch *libbind_launch_new(char *const *site, struct libbind_error **error)
{
    struct libbind_launch *launch = calloc(1, sizeof *launch);

    if (!launch)
        fail_memory(error);
    else if (site_parse(&launch->site, site, error) == 0 && launch_layer(launch, error) == 0)
        return launch;
    libbind_launch_free(launch);
    return NULL;
}

const char *libbind_launch_site(const struct libbind_launch *launch, enum libbind_site_text field)
{
    const struct site *site = launch ? &launch->site : &(struct site){0};
    const char *const texts[] = {
        [LIBBIND_SITE_STATE] = site->state,
        [LIBBIND_SITE_RECORD] = site->record || !site->log_only ? site->record : "log",
        [LIBBIND_SITE_MPIBIND] = site->mpibind,
        [LIBBIND_SITE_WHOLE_NODE] = site->whole_node,
        [LIBBIND_SITE_MISTAKE] = site->mistake,
        [LIBBIND_SITE_LOG_ONLY] = site->log_only,
    };

    return (size_t)field < COUNT_OF(texts) ? texts[field] : NULL;
}

/* The first failure is why the launch has no plan. The caller gets a copy. */
static int remember(struct libbind_launch *launch, struct libbind_error *fault,
                    struct libbind_error **error)
{
    fail(error, libbind_error_code(fault), "%s", libbind_error_message(fault));
    if (launch->error)
        libbind_error_free(fault);
    else
        launch->error = fault;
    return -1;
}

int libbind_launch_set(struct libbind_launch *launch, enum libbind_launch_text field,
                       const char *value, struct libbind_error **error)
{
    struct libbind_error *fault = NULL;

    if (!launch)
        return fail_null(error, __func__, "a launch");
    if ((size_t)field >= LAUNCH_TEXTS)
        return fail(error, LIBBIND_ERROR_INVALID, "a launch has no text %d", (int)field);
    if (!value && !launch->texts[field])
        return 0;
    free(launch->texts[field]);
    launch->texts[field] = value ? strdup(value) : NULL;
    if (value && !launch->texts[field])
        fail_memory(&fault);
    else if (field <= LIBBIND_LAUNCH_UNBOUND && launch_layer(launch, &fault) < 0)
        launch->wrong |= field <= LIBBIND_LAUNCH_STEP_POLICY;
    return fault ? remember(launch, fault, error) : 0;
}

const struct libbind_policy *libbind_launch_policy(const struct libbind_launch *launch)
{
    return launch ? &launch->policy : NULL;
}

/* Even `off` keeps reserved cores free, and takes back the variables of an outer launch. */
static bool needs_plan(const struct libbind_launch *launch, const struct libbind_step *step)
{
    return launch->policy.layout != LAYOUT_OFF || launch->site.reserve ||
           libbind_launch_site(launch, LIBBIND_SITE_RECORD) || !step ||
           step_variable(step, OUR_VARIABLES);
}

/* Only a job's own words lead to a claim of cores or GPUs. */
static bool needs_ledger(const struct libbind_launch *launch, const struct libbind_node *node)
{
    const struct libbind_policy *policy = &launch->policy;

    if (policy->layout == LAYOUT_OFF || launch->site.log_only)
        return false;
    return !node || node->unit_count || (policy_asks_any(policy) && policy->layout != LAYOUT_SAFE);
}

unsigned libbind_launch_needs(const struct libbind_launch *launch, const struct libbind_node *node,
                              const struct libbind_step *step)
{
    if (!launch)
        return 0;

    unsigned success = launch_insists(launch) ? LIBBIND_NEED_SUCCESS : 0;

    if (launch->error || launch->texts[LIBBIND_LAUNCH_FAULT])
        return success;
    return success | (needs_plan(launch, step) ? LIBBIND_NEED_PLAN : 0) |
           (needs_ledger(launch, node) ? LIBBIND_NEED_LEDGER : 0);
}

static int add_site_settings(const struct site *site, struct libbind_node *node,
                             struct libbind_step *step, struct libbind_error **error)
{
    if (site->launchers &&
        libbind_step_set_text(step, LIBBIND_STEP_LAUNCHERS, site->launchers, error) < 0)
        return -1;
    if (site->reserve &&
        libbind_step_set_text(step, LIBBIND_STEP_RESERVE, site->reserve, error) < 0)
        return -1;
    if (site->mux && libbind_step_set_text(step, LIBBIND_STEP_MUX, site->mux, error) < 0)
        return -1;
    return site->adapters ? libbind_node_set_adapters(node, site->adapters, error) : 0;
}

static void make_plan(struct libbind_launch *launch, struct libbind_node *node,
                      struct libbind_step *step, struct libbind_ledger *ledger)
{
    struct libbind_policy *policy = &launch->policy;

    if (mpirun_leave_launcher(launch, step, &launch->error) < 0)
        return;
    launch->plan = ledger && needs_ledger(launch, node)
                       ? libbind_ledger_plan(ledger, node, policy, step, &launch->error)
                       : libbind_plan_new(node, policy, step, &launch->error);
    if (launch->plan && runtimes_check(launch->plan, &launch->error) < 0) {
        libbind_plan_free(launch->plan);
        launch->plan = NULL;
    }
}

/* A job that is submitted from another takes its policy along with its environment, unasked. */
static bool shed_inherited_policy(struct libbind_launch *launch)
{
    const char *submitter = launch->texts[LIBBIND_LAUNCH_INHERITED];
    const char *words = launch->texts[LIBBIND_LAUNCH_JOB_POLICY];

    if (!submitter || !words || !policy_asks_any(&launch->policy) ||
        launch_layer_asks(launch, LIBBIND_LAUNCH_STEP_POLICY) ||
        libbind_error_code(launch->error) != LIBBIND_ERROR_UNMET)
        return false;
    launch_say(launch, LIBBIND_TO_NODE,
               "warning: the policy '%s' is inherited from job %s, which submitted this one, and "
               "is dropped: %s",
               words, submitter, libbind_error_message(launch->error));
    libbind_error_free(launch->error);
    launch->error = NULL;
    return libbind_launch_set(launch, LIBBIND_LAUNCH_JOB_POLICY, NULL, NULL) == 0;
}

static void try_to_plan(struct libbind_launch *launch, struct libbind_node *node,
                        struct libbind_step *step, struct libbind_ledger *ledger)
{
    if (launch->texts[LIBBIND_LAUNCH_FAULT]) {
        fail(&launch->error, LIBBIND_ERROR_SYSTEM, "%s", launch->texts[LIBBIND_LAUNCH_FAULT]);
    } else if (!node || !step) {
        if (launch->policy.layout != LAYOUT_OFF)
            fail_null(&launch->error, "libbind_launch_decide", "a node and a step");
    } else if (add_site_settings(&launch->site, node, step, &launch->error) == 0) {
        make_plan(launch, node, step, ledger);
        if (launch->error && shed_inherited_policy(launch))
            make_plan(launch, node, step, ledger);
    }
}

enum libbind_verdict libbind_launch_decide(struct libbind_launch *launch, struct libbind_node *node,
                                           struct libbind_step *step, struct libbind_ledger *ledger)
{
    if (!launch || launch->decided)
        return launch ? launch->verdict : LIBBIND_VERDICT_LEAVE;
    launch->decided = true;
    launch->node = node;
    launch->step = step;
    if (!launch->error)
        try_to_plan(launch, node, step, ledger);
    if (launch->error && launch_insists(launch))
        launch->verdict = LIBBIND_VERDICT_REFUSE;
    else if (!launch->plan || launch->site.log_only)
        launch->verdict = LIBBIND_VERDICT_LEAVE;
    launch_explain(launch);
    return launch->verdict;
}

const struct libbind_plan *libbind_launch_plan(const struct libbind_launch *launch)
{
    return launch ? launch->plan : NULL;
}

const struct libbind_error *libbind_launch_error(const struct libbind_launch *launch)
{
    return launch ? launch->error : NULL;
}

void libbind_launch_free(struct libbind_launch *launch)
{
    if (!launch)
        return;
    for (unsigned i = 0; i < launch->message_count; i++)
        free(launch->messages[i].text);
    free(launch->messages);
    libbind_error_free(launch->error);
    libbind_plan_free(launch->plan);
    for (size_t i = 0; i < LAUNCH_TEXTS; i++)
        free(launch->texts[i]);
    free(launch->node_state);
    site_clear(&launch->site);
    free(launch);
}
