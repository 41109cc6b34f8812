/* libfabric's choice of a provider, and fabric=tcp. Open MPI's part of that is in openmpi.c. */
#include "runtimes/runtimes.h"

#include <string.h>
#include <strings.h>

/* Each lists the providers to use or, after a ^, those to leave out. Intel MPI aborts if the first
 * rules out what the second asks for. */
static const char *const selectors[] = {"FI_PROVIDER", "I_MPI_OFI_PROVIDER"};

/* A semicolon joins a provider to one that is layered over it, as in "tcp;ofi_rxm". */
static bool lists(const char *list, const char *name)
{
    static const char separators[] = "^,; ";

    while (*(list += strspn(list, separators))) {
        size_t length = strcspn(list, separators);

        if (length == strlen(name) && strncasecmp(list, name, length) == 0)
            return true;
        list += length;
    }
    return false;
}

enum likelihood libfabric_likelihood(const struct inputs *inputs, const struct provider *provider)
{
    const char *filter = user_setting(inputs->step, selectors[0]);

    if (inputs->policy->fabric != FABRIC_AUTO)
        return inputs->policy->fabric == provider->word ? NAMED : RULED_OUT;
    for (size_t i = 0; i < COUNT_OF(selectors); i++) {
        const char *list = user_setting(inputs->step, selectors[i]);

        if (list && *list != '^' && lists(list, provider->name))
            return NAMED;
    }
    if (provider->bypasses_libfabric || !filter)
        return POSSIBLE;
    return *filter == '^' && !lists(filter, provider->name) ? POSSIBLE : RULED_OUT;
}

const char *libfabric_chosen_by(const struct libbind_step *step)
{
    for (size_t i = 0; i < COUNT_OF(selectors); i++) {
        const char *list = user_variable(step, selectors[i]);

        if (list && strncasecmp(list, "tcp", strlen("tcp")) != 0)
            return selectors[i];
    }
    return NULL;
}

static int review(const struct libbind_plan *plan, struct notes *notes,
                  struct libbind_error **error)
{
    (void)error;
    if (plan->policy.fabric == FABRIC_TCP && libfabric_chosen_by(plan->step))
        note_warning(notes, "provider-kept",
                     "%s is already set, so fabric=tcp does not reach libfabric; unset it",
                     libfabric_chosen_by(plan->step));
    return 0;
}

static void write_variables(const struct libbind_plan *plan, struct variables *variables)
{
    if (plan->policy.fabric == FABRIC_TCP && !libfabric_chosen_by(plan->step))
        variables_offer(variables, "FI_PROVIDER", "tcp");
}

const struct runtime libfabric_runtime = {.review = review, .variables = write_variables};
