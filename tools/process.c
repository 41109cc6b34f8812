#include "process.h"

#include "allocate.h"

#include <argz.h>
#include <ctype.h>
#include <dirent.h>
#include <envz.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* /proc gives no sizes, so the room doubles until the file ends. */
static char *read_whole(const char *path, size_t *length)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    size_t room = BUFSIZ;
    char *content = need(malloc(room));
    *length = 0;
    for (ssize_t count; (count = read(file, content + *length, room - 1 - *length)) > 0;) {
        *length += (size_t)count;
        if (*length == room - 1)
            content = need(realloc(content, room *= 2));
    }
    content[*length] = '\0';
    close(file);
    return content;
}

char *process_file(pid_t pid, const char *name, size_t *length)
{
    char *path = format_text("/proc/%d/%s", pid, name);
    char *content = read_whole(path, length);
    free(path);
    return content;
}

char *read_line(const char *directory, const char *name)
{
    size_t length;
    char *path = format_text("%s/%s", directory, name);
    char *content = read_whole(path, &length);
    if (content)
        *strchrnul(content, '\n') = '\0';
    free(path);
    return content;
}

int *list_numbers(const char *path, size_t *count)
{
    int *numbers = NULL;
    DIR *directory = opendir(path);
    *count = 0;
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (isdigit((unsigned char)*entry->d_name))
            *APPEND(numbers, *count) = (int)strtol(entry->d_name, NULL, 10);
    if (directory)
        closedir(directory);
    return numbers;
}

const char *status_field(const char *status, const char *name)
{
    size_t length = strlen(name);
    for (const char *line = status; line && (line = strchr(line, '\n')); line++)
        if (strncmp(line + 1, name, length) == 0 && line[1 + length] == ':')
            return line + 2 + length + strspn(line + 2 + length, " \t");
    return "";
}

pid_t process_parent(pid_t pid)
{
    size_t length;
    char *status = process_file(pid, "status", &length);
    pid_t parent = (pid_t)strtol(status_field(status, "PPid"), NULL, 10);
    free(status);
    return parent;
}

bool process_is_named(pid_t pid, const char *pattern)
{
    size_t length;
    char *name = process_file(pid, "comm", &length);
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
    char *environment = process_file(pid, "environ", &length);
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
    char *line = process_file(pid, "cmdline", &length);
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
