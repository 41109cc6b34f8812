#include "runtimes/runtimes.h"

#include "base/error.h"

/* Providers are in the order in which libfabric prefers them. */
static const struct runtime *const runtimes[] = {
    &openmp_runtime,  &gpu_runtime,   &adapter_runtime, &libfabric_runtime,
    &openmpi_runtime, &mpich_runtime, &sos_runtime,     &mux_runtime,
    &psm2_runtime,    &opx_runtime,   &sharers_runtime,
};

static size_t count_runtimes(const struct libbind_plan *plan)
{
    return plan->policy.layout == LAYOUT_OFF ? 0 : COUNT_OF(runtimes);
}

struct providers runtimes_providers(const struct inputs *inputs)
{
    struct providers providers = {.chosen_by = libfabric_chosen_by(inputs->step)};
    enum likelihood best = RULED_OUT;

    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        const struct provider *provider = runtimes[i]->provider;
        enum likelihood likelihood = provider ? libfabric_likelihood(inputs, provider) : RULED_OUT;

        if (likelihood > best) {
            best = likelihood;
            providers.likeliest = provider;
            providers.runner_up = NULL;
            providers.all = 0;
        } else if (provider && likelihood == best) {
            providers.runner_up = provider;
        }
        if (provider && likelihood == best)
            providers.all |= 1U << provider->word;
    }
    return providers;
}

void runtimes_read_unit(const struct libbind_step *step, const char *name, struct demand *demand)
{
    long unit = user_number(step, name, -1);

    if (unit >= 0)
        demand->unit = unit < MAX_CPUS ? (unsigned)unit : MAX_CPUS;
    else if (user_variable(step, name))
        demand->any_unit = true;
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
    return plan->notes.failed ? fail_memory(error) : 0;
}

char **runtimes_variables(const struct libbind_plan *plan, unsigned task, bool whole,
                          struct variables *from_files, struct libbind_error **error)
{
    struct variables variables = {.step = plan->step, .task = task, .from_files = from_files};

    if (plan->step->preload)
        variables_prepend(&variables, "LD_PRELOAD", plan->step->preload);
    for (size_t i = 0; i < count_runtimes(plan); i++) {
        if (runtimes[i]->variables)
            runtimes[i]->variables(plan, &variables);
    }

    char **packed = variables_pack(&variables, whole, error);
    variables_clear(&variables);
    return packed;
}
