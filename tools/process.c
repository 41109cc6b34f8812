#include "process.h"

#include <argz.h>
#include <envz.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Returns the whole of /proc/PID/NAME, with a NUL added, or NULL. */
static char *read_file(pid_t pid, const char *name, size_t *length)
{
    char *path;
    if (asprintf(&path, "/proc/%d/%s", pid, name) < 0)
        return NULL;
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return NULL;

    char *content = NULL;
    FILE *copy = open_memstream(&content, length);
    if (copy) {
        char block[BUFSIZ];
        for (size_t count; (count = fread(block, 1, sizeof block, file)) > 0;)
            fwrite(block, 1, count, copy);
        fclose(copy);
    }
    fclose(file);
    return content;
}

pid_t process_parent(pid_t pid)
{
    static const char field[] = "\nPPid:";
    size_t length;
    char *status = read_file(pid, "status", &length);
    const char *line = status ? strstr(status, field) : NULL;
    pid_t parent = line ? (pid_t)strtol(line + strlen(field), NULL, 10) : 0;
    free(status);
    return parent;
}

bool process_is_named(pid_t pid, const char *pattern)
{
    size_t length;
    char *name = read_file(pid, "comm", &length);
    if (!name)
        return false;
    *strchrnul(name, '\n') = '\0';
    bool matches = fnmatch(pattern, name, FNM_EXTMATCH) == 0;
    free(name);
    return matches;
}

bool process_shares_variables(pid_t pid, const char *const *names, size_t count)
{
    size_t length;
    char *environment = read_file(pid, "environ", &length);
    bool shares = environment != NULL;
    for (size_t i = 0; shares && i < count; i++) {
        if (!names[i])
            continue;
        const char *theirs = envz_get(environment, length, names[i]);
        const char *ours = getenv(names[i]);
        shares = theirs && ours ? strcmp(theirs, ours) == 0 : theirs == ours;
    }
    free(environment);
    return shares;
}

char *process_option(pid_t pid, const char *pattern)
{
    size_t length;
    char *line = read_file(pid, "cmdline", &length);
    if (!line)
        return NULL;
    const char *word = argz_next(line, length, NULL);
    while (word && fnmatch(pattern, word, FNM_EXTMATCH) != 0)
        word = argz_next(line, length, word);
    const char *next = word ? argz_next(line, length, word) : NULL;
    char *value = next ? strdup(next) : NULL;
    free(line);
    return value;
}

hwloc_bitmap_t bitmap_of(const struct bitmask *mask)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    unsigned words = howmany(mask->size, LONG_BIT);
    if (set && hwloc_bitmap_from_ulongs(set, words, mask->maskp) == 0)
        return set;
    hwloc_bitmap_free(set);
    return NULL;
}

hwloc_bitmap_t process_cpus(pid_t pid)
{
    struct bitmask *mask = numa_allocate_cpumask();
    hwloc_bitmap_t cpus = numa_sched_getaffinity(pid, mask) < 0 ? NULL : bitmap_of(mask);
    numa_bitmask_free(mask);
    return cpus;
}
