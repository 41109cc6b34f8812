/* Slurm loads a plugin only if it was built for the same major and minor release. */
#include "doctor.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The other Slurm commands need a configuration, or load the very plugin that is in doubt. */
#define SLURM_VERSION_COMMAND "PATH=\"$PATH:/usr/sbin\" slurmd -V 2> /dev/null"

struct release {
    unsigned long major;
    unsigned long minor;
};

/* It prints "slurm 24.11.5" or "slurm-wlm 22.05.8". */
static bool read_slurm_release(struct release *release)
{
    char *line = NULL;
    size_t capacity = 0;
    FILE *output = popen(SLURM_VERSION_COMMAND, "r"); /* NOLINT(cert-env33-c): fixed text */
    if (!output)
        return false;

    char *next = getline(&line, &capacity, output) > 0 ? strchr(line, ' ') : NULL;
    if (next)
        release->major = strtoul(next, &next, 10);
    bool found = next && *next == '.';
    if (found)
        release->minor = strtoul(next + 1, NULL, 10);
    free(line);
    pclose(output);
    return found;
}

static bool read_plugin_release(const char *path, struct release *release)
{
    void *plugin = dlopen(path, RTLD_LAZY);
    const unsigned *version = plugin ? dlsym(plugin, "plugin_version") : NULL;

    if (version)
        *release = (struct release){*version >> 16 & 0xff, *version >> 8 & 0xff};
    else
        fault("%s; install the plugin again", dlerror());
    if (plugin)
        dlclose(plugin);
    return version != NULL;
}

static bool compare_releases(const char *path)
{
    struct release built;
    struct release installed;

    if (!read_plugin_release(path, &built))
        return false;
    printf("  built for Slurm %lu.%02lu\n", built.major, built.minor);
    if (!read_slurm_release(&installed)) {
        advise("there is no slurmd on PATH to compare it with");
        return true;
    }
    if (built.major != installed.major || built.minor != installed.minor)
        return fault("slurmd is release %lu.%02lu and will not load it; rebuild the plugin for "
                     "that release",
                     installed.major, installed.minor);
    puts("  slurmd is of that release");
    return true;
}

bool check_plugin(const char *given)
{
    char *path = realpath(given ? given : PLUGIN_PATH, NULL);
    bool well = true;

    printf("plugin: %s\n", given ? given : PLUGIN_PATH);
    if (path)
        well = compare_releases(path);
    else if (given)
        well = fault("there is no such file; install it there, or mend the path");
    else
        advise("it is not installed there; --plugin names another place");
    free(path);
    return well;
}
