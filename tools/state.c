#include "state.h"

#include "report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Outside a job, assume Slurm's default: a node goes by its short host name. */
char *node_name(void)
{
    const char *node = getenv("SLURMD_NODENAME");
    if (node && *node)
        return strdup(node);
    struct utsname host;
    uname(&host);
    return strndup(host.nodename, strcspn(host.nodename, "."));
}

char *state_directory(const char *given)
{
    if (given)
        return strdup(given);
    char *node = node_name();
    char *directory;
    if (!node || asprintf(&directory, STATE_ROOT "/%s", node) < 0)
        directory = NULL;
    free(node);
    return directory;
}

struct libbind_claims *read_claims(const char *given)
{
    char *directory = state_directory(given);
    if (!directory) {
        report_no_memory();
        return NULL;
    }
    struct libbind_error *error = NULL;
    struct libbind_claims *claims = libbind_claims_read(directory, &error);
    if (!claims)
        report(STATUS_OK, "planning without other steps' claims: %s", libbind_error_message(error));
    libbind_error_free(error);
    free(directory);
    return claims;
}
