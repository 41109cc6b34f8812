/* probe [--meet=N] [--exit=STATUS] [WORD...] leaves what a task has in a new file under ./seen.
 *
 * The file is a list of strings that each end in a NUL: the arguments, the CPUs, the memory policy,
 * the devices ./gpu0, ./gpu1, ... that open, and then the environment.
 *
 * With --meet it stays until ./seen has N files, so that steps run side by side. */
#include "../self.h"

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    POLL_MICROSECONDS = 200000,
    MAX_NODES = 1024,
};

static void write_memory_policy(FILE *file)
{
    int mode;
    unsigned long nodes[MAX_NODES / 64] = {0};
    if (syscall(SYS_get_mempolicy, &mode, nodes, MAX_NODES, NULL, 0) < 0)
        err(EXIT_FAILURE, "get_mempolicy");
    fprintf(file, "%d %lx%c", mode, nodes[0], 0);
}

/* A device cgroup refuses with EPERM. */
static void write_gpus(FILE *file)
{
    for (unsigned gpu = 0;; gpu++) {
        char path[sizeof "gpu4294967295"];
        snprintf(path, sizeof path, "gpu%u", gpu);
        int device = open(path, O_RDWR | O_NOCTTY);
        if (device >= 0) {
            fprintf(file, "%u ", gpu);
            close(device);
        } else if (errno == ENOENT) {
            break;
        } else if (errno != EPERM) {
            err(EXIT_FAILURE, "%s", path);
        }
    }
    fputc(0, file);
}

static long count_seen(void)
{
    long count = 0;
    DIR *directory = opendir("seen");
    if (!directory)
        err(EXIT_FAILURE, "seen");
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

static long option(char **arguments, const char *name)
{
    for (; *arguments; arguments++) {
        if (strncmp(*arguments, name, strlen(name)) == 0)
            return strtol(*arguments + strlen(name), NULL, 10);
    }
    return 0;
}

int main(int argc, char **argv)
{
    char path[] = "seen/XXXXXX";
    int descriptor = mkstemp(path);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file)
        err(EXIT_FAILURE, "%s", path);

    for (int i = 1; i < argc; i++)
        fprintf(file, "%s ", argv[i]);
    fprintf(file, "%c%s%c", 0, allowed_cpus(), 0);
    write_memory_policy(file);
    write_gpus(file);
    for (char **entry = environ; *entry; entry++)
        fprintf(file, "%s%c", *entry, 0);
    if (fclose(file) != 0)
        err(EXIT_FAILURE, "%s", path);

    long company = option(argv, "--meet=");
    while (company > 0 && count_seen() < company)
        usleep(POLL_MICROSECONDS);
    return (int)option(argv, "--exit=");
}
