#include "input/node/sysfs.h"

#include "base/error.h"
#include "base/span.h"
#include "base/strings.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

unsigned sysfs_parse_number(const char *text)
{
    char *end;

    if (!text || !isdigit((unsigned char)*text))
        return NONE;

    unsigned long number = strtoul(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);
    return number < NONE && strchr(":. \n", *end) ? (unsigned)number : NONE;
}

unsigned sysfs_parse_property(const char *table, const char *name)
{
    size_t length = strlen(name);

    for (const char *line = table; *line; line += strspn(line, "\n")) {
        if (strncmp(line, name, length) == 0 && line[length] == ' ')
            return sysfs_parse_number(line + length + 1);
        line += strcspn(line, "\n");
    }
    return NONE;
}

unsigned sysfs_parse_name(const char *name, const char *prefix)
{
    const char *digits = after_start(name, prefix);

    return !digits || digits[strspn(digits, "0123456789")] ? NONE : sysfs_parse_number(digits);
}

static void note_failure(struct sysfs *sysfs)
{
    if (errno == ENOMEM || errno == EMFILE || errno == ENFILE || errno == ENAMETOOLONG)
        sysfs->fault = errno;
}

__attribute__((format(printf, 2, 0))) static int open_path(struct sysfs *sysfs, const char *format,
                                                           va_list arguments)
{
    char path[PATH_MAX];
    size_t length = (size_t)snprintf(path, sizeof path, "%s", sysfs->root);
    int fd = -1;

    if (length < sizeof path)
        length += (size_t)vsnprintf(path + length, sizeof path - length, format, arguments);
    if (length < sizeof path)
        fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    else
        errno = ENAMETOOLONG;
    if (fd < 0)
        note_failure(sysfs);
    return fd;
}

const char *sysfs_text(struct sysfs *sysfs, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int fd = open_path(sysfs, format, arguments);
    va_end(arguments);
    if (fd < 0)
        return NULL;

    ssize_t length = read(fd, sysfs->value, sizeof sysfs->value - 1);
    int cause = errno;

    close(fd);
    if (length < 0) {
        errno = cause;
        note_failure(sysfs);
        return NULL;
    }
    sysfs->value[length] = '\0';
    return sysfs->value;
}

void sysfs_list(struct sysfs *sysfs, void (*visit)(const char *name, void *data), void *data,
                const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int fd = open_path(sysfs, format, arguments);
    va_end(arguments);
    if (fd < 0)
        return;

    DIR *directory = fdopendir(fd);
    if (!directory) {
        note_failure(sysfs);
        close(fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            visit(entry->d_name, data);
    closedir(directory);
}

int sysfs_check(const struct sysfs *sysfs, struct libbind_error **error)
{
    if (!sysfs->fault)
        return 0;
    errno = sysfs->fault;
    return fail_system(error, "cannot read sysfs");
}
