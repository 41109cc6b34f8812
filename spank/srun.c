/* Slurm sets SLURM_CPU_BIND_TYPE for --cpu-bind, but also for --hint, --threads-per-core and
 * --ntasks-per-core, and a nested srun takes the outer step's masks for a request. Only srun can
 * tell these apart. SPANK does not show srun's options, so we ask as a cli_filter does. */
#include "srun.h"

#include "base/strings.h"

#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Not in Slurm's installed headers. They are weak because only srun has them all. */
extern struct slurm_options opt __attribute__((weak));
bool slurm_option_isset(struct slurm_options *options, const char *name) __attribute__((weak));
char *slurm_option_get(struct slurm_options *options, const char *name) __attribute__((weak));
bool slurm_option_set_by_cli(struct slurm_options *options, int id) __attribute__((weak));
struct option *slurm_option_table_create(struct slurm_options *options, char **letters)
    __attribute__((weak));
void slurm_option_table_destroy(struct option *table) __attribute__((weak));
void slurm_xfree(void **memory) __attribute__((weak));

static unsigned facts;

/* The list of masks that Slurm gave the task in which this srun runs, or NULL. */
static char *outer_masks;

static bool has_option(const char *name)
{
    return slurm_option_isset(&opt, name);
}

/* On the command line, and not through a variable. An option's id differs between releases. */
static bool was_typed(const char *name)
{
    char *letters = NULL;
    bool typed = false;

    if (!slurm_option_set_by_cli || !slurm_option_table_create || !slurm_option_table_destroy)
        return false;

    struct option *table = slurm_option_table_create(&opt, &letters);
    for (const struct option *option = table; option && option->name; option++)
        typed |= strcmp(option->name, name) == 0 && slurm_option_set_by_cli(&opt, option->val);
    slurm_option_table_destroy(table);
    slurm_xfree((void **)&letters);
    return typed;
}

/* Whether SLURM_CPU_BIND is Slurm's. That one joins three parts, which it also sets apart. */
static bool cpu_bind_is_inherited(void)
{
    const char *rest = after_start(getenv("SLURM_CPU_BIND"), getenv("SLURM_CPU_BIND_VERBOSE"));

    rest = after_start(rest, ",");
    rest = after_start(rest, getenv("SLURM_CPU_BIND_TYPE"));
    rest = after_start(rest, getenv("SLURM_CPU_BIND_LIST"));
    return rest && !*rest;
}

void srun_init(void)
{
    const char *list = getenv("SLURM_CPU_BIND_LIST");

    outer_masks = list && cpu_bind_is_inherited() ? strdup(list) : NULL;
    unsetenv(NO_CPU_BIND_VARIABLE);
    unsetenv(FACTS_VARIABLE);
    unsetenv(CPUS_PER_GPU_VARIABLE);
}

static bool is_verbosity(const char *value)
{
    return !strcasecmp(value, "v") || !strcasecmp(value, "verbose") || !strcasecmp(value, "q") ||
           !strcasecmp(value, "quiet");
}

/* srun drops the "0x" before each mask. */
static bool are_outer_masks(const char *list)
{
    const char *outer = outer_masks;

    for (; outer; outer++, list++) {
        outer += strncmp(outer, "0x", 2) ? 0 : 2;
        list += strncmp(list, "0x", 2) ? 0 : 2;
        if (*outer != *list || !*list)
            break;
    }
    return outer && *outer == *list;
}

static bool has_cpu_bind(void)
{
    if (!has_option("cpu-bind") && !has_option("cpu_bind"))
        return false;

    /* Of a map or a mask srun keeps the list, and of `none` nothing. */
    char *value = slurm_option_get(&opt, "cpu-bind");
    const char *text = value ? value : "";
    bool binds = !is_verbosity(text) && (!are_outer_masks(text) || was_typed("cpu-bind"));
    slurm_xfree((void **)&value);
    return binds;
}

void srun_describe_component(void)
{
    char number[sizeof "4294967295"];

    /* The nodes then take anything that looks like a binding for one. */
    if (!&opt || !slurm_option_isset || !slurm_option_get || !slurm_xfree)
        return;

    facts |= SRUN_HAS_SPOKEN | (has_cpu_bind() ? SRUN_CPU_BIND : 0) |
             (has_option("cpus-per-task") ? 0 : SRUN_NO_SIZE) |
             (has_option("pty") || has_option("multi-prog") ? SRUN_UNEQUAL_TASKS : 0) |
             (has_option("external-launcher") ? SRUN_UNEQUAL_TASKS | SRUN_LAUNCHER : 0);
    snprintf(number, sizeof number, "%u", facts);
    setenv(FACTS_VARIABLE, number, 1);
    if (facts & SRUN_CPU_BIND)
        unsetenv(NO_CPU_BIND_VARIABLE);
    else
        setenv(NO_CPU_BIND_VARIABLE, "1", 1);

    char *cpus = has_option("cpus-per-gpu") ? slurm_option_get(&opt, "cpus-per-gpu") : NULL;
    if (cpus)
        setenv(CPUS_PER_GPU_VARIABLE, cpus, 1);
    slurm_xfree((void **)&cpus);
}
