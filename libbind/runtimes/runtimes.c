#include "runtimes/runtimes.h"

static const struct runtime *const runtimes[] = {
    &openmp_runtime,  &gpu_runtime, &adapter_runtime,  &tcp_runtime,
    &openmpi_runtime, &mux_runtime, &contexts_runtime, &sharers_runtime,
};

static size_t count_runtimes(const struct libbind_plan *plan)
{
    return plan->policy.layout == LAYOUT_OFF ? 0 : COUNT_OF(runtimes);
}

int runtimes_review(struct libbind_plan *plan, struct libbind_error **error)
{
    for (size_t i = 0; i < count_runtimes(plan); i++) {
        if (runtimes[i]->review && runtimes[i]->review(plan, &plan->notes, error) < 0)
            return -1;
    }
    return 0;
}

int runtimes_check(struct libbind_plan *plan, struct libbind_error **error)
{
    for (size_t i = 0; i < count_runtimes(plan); i++) {
        if (runtimes[i]->check && runtimes[i]->check(plan, &plan->notes, error) < 0)
            return -1;
    }
    return 0;
}

void runtimes_variables(const struct libbind_plan *plan, unsigned task, struct variables *variables)
{
    for (size_t i = 0; i < count_runtimes(plan); i++) {
        if (runtimes[i]->variables)
            runtimes[i]->variables(plan, task, variables);
    }
}
