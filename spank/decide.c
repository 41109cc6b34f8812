/* Has the library decide, and passes on what it says. */
#include "stepd.h"

void decide_fault(struct stepd *stepd, struct libbind_error *error)
{
    libbind_launch_set(stepd->launch, LIBBIND_LAUNCH_FAULT,
                       error ? libbind_error_message(error) : "out of memory", NULL);
    libbind_error_free(error);
}

static void print_messages(const struct stepd *stepd)
{
    bool speaks = stepd->job.node == stepd->job.fullest.node;
    enum libbind_audience audience;
    const char *line;

    for (unsigned i = 0; (line = libbind_launch_message(stepd->launch, i, &audience)); i++) {
        if (audience == LIBBIND_TO_NODE || (audience == LIBBIND_TO_STEP && speaks))
            report("%s", line);
        else
            slurm_info("bind-policy: %s", line);
    }
}

enum libbind_verdict decide(struct stepd *stepd, struct libbind_step *step)
{
    enum libbind_verdict verdict =
        libbind_launch_decide(stepd->launch, stepd->node, step, stepd->ledger);

    print_messages(stepd);
    if (verdict == LIBBIND_VERDICT_BIND && stepd->simulated &&
        policy_flags(stepd) & LIBBIND_POLICY_VERBOSE)
        report("slurmd's topology is not this machine's, so only variables are set");
    record_write(stepd);
    return verdict;
}
