#include "self.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *allowed_cpus(void)
{
    static const char key[] = "Cpus_allowed_list:\t";
    static char *line;
    static size_t size;
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        err(EXIT_FAILURE, "/proc/self/status");
    do {
        if (getline(&line, &size, status) < 0)
            errx(EXIT_FAILURE, "/proc/self/status lists no CPUs");
    } while (strncmp(line, key, strlen(key)) != 0);
    fclose(status);
    line[strcspn(line, "\n")] = '\0';
    return line + strlen(key);
}

const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "-";
}
