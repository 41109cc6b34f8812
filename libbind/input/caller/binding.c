/* The options and variables with which a user tells mpirun how to bind its ranks. */
#include "input/caller/caller.h"

#include <argz.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A CPU set or a rank file is how some schedulers keep jobs apart, and mpirun runs outside it. */
#define FENCE_OPTIONS                                                                              \
    "+(-)@(cpu-set|cpu-list|rankfile)|*@(pe-list|PE-LIST)=*|@(rankfile|RANKFILE):*"
#define FENCE_VARIABLES                                                                            \
    "OMPI_MCA_@(hwloc_base_cpu_@(set|list)|orte_rankfile|rmaps_rank_file_path)=*|"                 \
    "PRTE_MCA_hwloc_default_cpu_list=*"

static const char binding_options[] =
    "@(" FENCE_OPTIONS "|+(-)@(bind-to*|map-by|binding|cpus-per-@(proc|rank))?(=*)|"
    "@(hwloc|rmaps)_*_@(binding|mapping)_policy)";

static const char binding_variables[] =
    "@(" FENCE_VARIABLES "|@(OMPI|PRTE)_MCA_@(hwloc|rmaps)_*_@(binding|mapping)_policy=?*|"
    "HYDRA_@(BINDING|MAPPING)=?*|I_MPI_PIN_@(DOMAIN|PROCESSOR_*|ORDER|CELL)=?*|"
    "I_MPI_PIN=@(0|off|no|disable))";

/* Open MPI 5 takes these where a way of mapping or binding belongs, yet they choose none. Its
 * daemons are given them in quotes. */
static bool only_oversubscribes(const char *value)
{
    return value && fnmatch("?(\"):@(oversubscribe|overload-allowed)?(\")", value,
                            FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool add_choice(struct text *text, pid_t pid, const char *file, const char *pattern)
{
    struct words words = process_read(pid, file);
    const char *word = NULL;

    while ((word = argz_next(words.text, words.length, word))) {
        const char *equals = strchr(word, '=');
        if (fnmatch(pattern, word, FNM_EXTMATCH) == 0 &&
            !only_oversubscribes(equals ? equals + 1 : argz_next(words.text, words.length, word)))
            break;
    }
    bool found = word != NULL;
    if (found)
        text_add(text, "%.*s", (int)strcspn(word, "="), word);
    free(words.text);
    return found;
}

bool text_add_mpirun_binding(struct text *text, pid_t pid)
{
    return add_choice(text, pid, "cmdline", binding_options) ||
           add_choice(text, pid, "environ", binding_variables);
}

void caller_find_binding(const struct caller *caller, struct text *option)
{
    const char *passed = getenv(MPIRUN_BINDING);

    if (passed)
        text_add(option, "%s", passed);
    else if (getenv("HYDRA_USER_PROVIDED_BINDING"))
        text_add(option, "-bind-to");
    else if (!text_add_mpirun_binding(option, caller->launcher_pid))
        add_choice(option, getpid(), "environ", binding_variables);
}

static bool has_word(pid_t pid, const char *file, const char *pattern)
{
    struct words words = process_read(pid, file);
    bool found = words_find(words, pattern) != NULL;

    free(words.text);
    return found;
}

/* Version 4 passes its options on as variables, and version 5 does not. */
bool open_mpi_has_fence(pid_t pid)
{
    return has_word(getpid(), "environ", "@(" FENCE_VARIABLES ")") ||
           has_word(pid, "environ", "@(" FENCE_VARIABLES ")") ||
           has_word(pid, "cmdline", "@(" FENCE_OPTIONS ")");
}
