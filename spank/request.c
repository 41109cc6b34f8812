/* Gives the launch the words of the job and the step. --mpibind's go before --bind-policy's. */
#include "mpibind.h"
#include "options.h"
#include "srun.h"
#include "stepd.h"
#include "submit.h"

#include <stdio.h>
#include <stdlib.h>

/* The launch keeps a failure, and takes it into its verdict. */
static void set(struct stepd *stepd, enum libbind_launch_text field, const char *value)
{
    libbind_launch_set(stepd->launch, field, value, NULL);
}

static void set_number(struct stepd *stepd, enum libbind_launch_text field, unsigned value)
{
    char text[sizeof "4294967295"];

    snprintf(text, sizeof text, "%u", value);
    set(stepd, field, text);
}

/* The job did ask for something, so the step is refused. */
static void refuse(struct stepd *stepd, const char *why)
{
    set(stepd, LIBBIND_LAUNCH_JOB_POLICY, "auto");
    set(stepd, LIBBIND_LAUNCH_FAULT, why);
}

static void set_with_mpibind(struct stepd *stepd, enum libbind_launch_text field, const char *words)
{
    const char *option = options_given()->mpibind;
    struct text joined = {0};
    char *translated;

    if (!option) {
        set(stepd, field, words);
    } else if (!mpibind_option_policy(option, &translated)) {
        refuse(stepd, "--mpibind takes " MPIBIND_WORDS);
    } else {
        words = words ? words : "";
        int plus = (int)strspn(words, " +");
        text_add(&joined, "%.*s%s,%s", plus, words, translated ? translated : "", words + plus);
        if (translated && !joined.failed)
            set(stepd, field, text_string(&joined));
        else
            refuse(stepd, "out of memory");
        text_clear(&joined);
        free(translated);
    }
}

/* srun sends its job's policy as its own, unless it was given another. */
static void set_policies(spank_t spank, struct stepd *stepd)
{
    const char *jobs = job_variable(spank, JOB_POLICY_VARIABLE);
    const char *given = options_given()->policy;

    if (options_given()->lost) {
        refuse(stepd, "out of memory");
    } else if (!given || (jobs && strcmp(given, jobs) == 0)) {
        set_with_mpibind(stepd, LIBBIND_LAUNCH_JOB_POLICY, given);
    } else {
        set_with_mpibind(stepd, LIBBIND_LAUNCH_STEP_POLICY, given);
        if (jobs)
            set(stepd, LIBBIND_LAUNCH_JOB_POLICY, jobs);
    }
}

void request_limit(spank_t spank, struct stepd *stepd)
{
    const char *list = job_variable(spank, "MPIBIND_RESTRICT");
    char *words = NULL;

    if (!list || !libbind_launch_site(stepd->launch, LIBBIND_SITE_MPIBIND) ||
        policy_flags(stepd) & (LIBBIND_POLICY_OFF | LIBBIND_POLICY_SAFE))
        return;
    if (!mpibind_restrict_policy(list, job_variable(spank, "MPIBIND_RESTRICT_TYPE"), &words))
        set(stepd, LIBBIND_LAUNCH_FAULT,
            "MPIBIND_RESTRICT must be a list such as 0-3,8, not a file, and MPIBIND_RESTRICT_TYPE "
            "must be cpu or mem");
    else if (words)
        set(stepd, LIBBIND_LAUNCH_LIMITS, words);
    else
        decide_fault(stepd, NULL);
    free(words);
}

void request_describe(spank_t spank, struct stepd *stepd)
{
    char *partition = job_partition(spank);

    set(stepd, LIBBIND_LAUNCH_LAUNCHER, "Slurm");
    set(stepd, LIBBIND_LAUNCH_NODE, node_name());
    set_number(stepd, LIBBIND_LAUNCH_JOB, stepd->job.id);
    set_number(stepd, LIBBIND_LAUNCH_STEP, stepd->job.step);
    set(stepd, LIBBIND_LAUNCH_PARTITION, partition);
    free(partition);
    set(stepd, LIBBIND_LAUNCH_INHERITED, job_variable(spank, INHERITED_VARIABLE));
    set_policies(spank, stepd);
    if (!job_variable(spank, NO_CPU_BIND_VARIABLE) && cpu_bind_has(spank, "none"))
        set(stepd, LIBBIND_LAUNCH_UNBOUND, "");
}
