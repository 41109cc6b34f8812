#include "process.h"

#include "allocate.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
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
