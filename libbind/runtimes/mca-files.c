/* Open MPI's parameter files, found as the Open MPI first on the job's PATH finds them. The job's
 * environment names them, so they are read with the task's variables, by the task's own user, and
 * not while planning. */
#include "runtimes/mca-files.h"

#include "base/strings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SITE_FILE "openmpi-mca-params.conf"
#define BLANKS " \t\r\n"

enum {
    MAX_FILE_BYTES = 1 << 20,
};

/* A file that is missing or closed to the user has no value. A shortage is a failure. */
static void note_failure(struct text *value)
{
    value->failed |= errno == ENOMEM || errno == EMFILE || errno == ENFILE;
}

static FILE *open_small_file(const char *path)
{
    struct stat status;
    FILE *file = NULL;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (fd < 0)
        return NULL;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= MAX_FILE_BYTES)
        file = fdopen(fd, "r");
    if (!file)
        close(fd);
    return file;
}

/* A line is NAME = VALUE, perhaps in quotes. */
static bool read_line(const char *line, const char *name, struct text *value)
{
    line = after_start(line + strspn(line, BLANKS), name);
    if (!line || !(line = after_start(line + strspn(line, BLANKS), "=")))
        return false;
    line += strspn(line, BLANKS "\"'");

    size_t length = strcspn(line, "#\"'");
    while (length > 0 && strchr(BLANKS, line[length - 1]))
        length--;
    value->length = 0;
    text_add(value, "%.*s", (int)length, line);
    return true;
}

/* The file is `length` bytes of `start`, then `rest`. Its last line for a name holds. */
static bool read_file(const char *start, size_t length, const char *rest, const char *name,
                      struct text *value)
{
    struct text path = {0};
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;

    text_add(&path, "%.*s%s", (int)length, start, rest);
    errno = 0;
    FILE *file = open_small_file(text_string(&path));
    while (file && getline(&line, &capacity, file) >= 0)
        found = read_line(line, name, value) || found;
    if (!file || !feof(file))
        note_failure(value);
    if (file)
        fclose(file);
    free(line);
    text_drop(&path, &value->failed);
    return found;
}

/* Adds the directory on PATH that holds ompi_info. */
static void find_programs(const char *search, struct text *directory)
{
    while (search && *search && !directory->failed) {
        size_t length = strcspn(search, ":");

        text_add(directory, "%.*s/ompi_info", (int)length, search);
        bool found = access(text_string(directory), X_OK) == 0;
        directory->length = 0;
        text_add(directory, "%.*s", found ? (int)length : 0, search);
        if (found)
            return;
        note_failure(directory);
        search += length + (search[length] != '\0');
    }
}

static void read_site_file(const struct libbind_step *step, const char *name, struct text *value)
{
    const char *configuration = step_variable(step, "OPAL_SYSCONFDIR");
    const char *prefix = step_variable(step, "OPAL_PREFIX");
    struct text programs = {0};

    find_programs(step_variable(step, "PATH"), &programs);
    const char *bin = text_string(&programs);
    if (configuration)
        read_file(configuration, strlen(configuration), "/" SITE_FILE, name, value);
    else if (prefix)
        read_file(prefix, strlen(prefix), "/etc/" SITE_FILE, name, value);
    else if (*bin && strcmp(bin, "/usr/bin") != 0 && strcmp(bin, "/bin") != 0)
        read_file(bin, strlen(bin), "/../etc/" SITE_FILE, name, value);
    else
        read_file("", 0, "/etc/openmpi/" SITE_FILE, name, value);
    text_drop(&programs, &value->failed);
}

/* The first file that has a value holds. */
void mca_file_value(const struct libbind_step *step, const char *name, struct text *value)
{
    const char *files = step_variable(step, "OMPI_MCA_mca_base_param_files");
    const char *home = step_variable(step, "HOME");

    /* A launcher that has only borrowed the user's identity, as slurmstepd has when it prints the
     * table, is still root to access(), and must not wait on a file of the user's choosing. */
    if (getuid() != geteuid())
        return;
    if (!files) {
        if (!home || !read_file(home, strlen(home), "/.openmpi/mca-params.conf", name, value))
            read_site_file(step, name, value);
        return;
    }
    while (*files) {
        size_t length = strcspn(files, ",");

        if (read_file(files, length, "", name, value))
            return;
        files += length + (files[length] != '\0');
    }
}
