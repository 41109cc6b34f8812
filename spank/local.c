/* Slurm sets SLURM_CPU_BIND_TYPE for --cpu-bind, but also for --hint, --threads-per-core and
 * --ntasks-per-core, and a nested srun takes the outer step's masks for a request. Only srun can
 * tell these apart, and SPANK does not show it srun's options. */
#include "local.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Whether a value of --cpu-bind says only how much to print. */
static bool is_verbosity(const char *value)
{
    static const char *const words[] = {"v", "verbose", "q", "quiet"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(value, words[i]) == 0)
            return true;
    }
    return false;
}

/* Whether SLURM_CPU_BIND is the user's. The one that Slurm gives a task ends in the type and the
 * list, which it also sets apart. */
static bool exported_cpu_bind(void)
{
    const char *whole = getenv("SLURM_CPU_BIND");
    const char *parts[] = {getenv("SLURM_CPU_BIND_VERBOSE"), ",", getenv("SLURM_CPU_BIND_TYPE"),
                           getenv("SLURM_CPU_BIND_LIST")};
    if (!whole || is_verbosity(whole))
        return false;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        if (!parts[i] || strncmp(whole, parts[i], strlen(parts[i])) != 0)
            return true;
        whole += strlen(parts[i]);
    }
    return *whole;
}

/* Whether the command line may hold --cpu-bind, in any spelling that srun accepts. An argument of
 * the program can pass for one, which errs towards keeping Slurm's binding. */
static bool typed_cpu_bind(void)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    if (!file)
        return true;
    char *argument = NULL;
    size_t size = 0;
    bool typed = false;
    bool value_follows = false;
    while (!typed && getdelim(&argument, &size, '\0', file) > 0) {
        const char *value = value_follows ? argument : NULL;
        value_follows = false;
        if (strncmp(argument, "--cpu-b", 7) == 0 || strncmp(argument, "--cpu_", 6) == 0) {
            const char *equals = strchr(argument, '=');
            value = equals ? equals + 1 : NULL;
            value_follows = !equals;
        }
        typed = value && !is_verbosity(value);
    }
    free(argument);
    fclose(file);
    return typed;
}

void local_init(void)
{
    if (exported_cpu_bind() || typed_cpu_bind())
        unsetenv(NO_CPU_BIND_VARIABLE);
    else
        setenv(NO_CPU_BIND_VARIABLE, "1", 1);
}
