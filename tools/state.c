#include "state.h"

#include "report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

char *state_directory(const char *given)
{
    if (given)
        return strdup(given);

    /* Outside a job, assume Slurm's default: a node goes by its short host name. */
    struct utsname host;
    const char *node = getenv("SLURMD_NODENAME");
    if (!node || !*node) {
        uname(&host);
        *strchrnul(host.nodename, '.') = '\0';
        node = host.nodename;
    }
    char *directory;
    return asprintf(&directory, STATE_ROOT "/%s", node) < 0 ? NULL : directory;
}

/* TMPDIR may be shared with other users, who could make the directory first, and other nodes. */
static char *private_directory(void)
{
    struct utsname host;
    uname(&host);
    const char *parent = getenv("TMPDIR");
    char *directory;
    if (asprintf(&directory, "%s/bind-policy-%u-%s", parent && *parent ? parent : P_tmpdir,
                 geteuid(), host.nodename) < 0)
        return NULL;

    struct stat status;
    mkdir(directory, S_IRWXU);
    if (lstat(directory, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IRWXG | S_IRWXO)))
        return directory;
    free(directory);
    return NULL;
}

char *cache_directory(const char *given)
{
    char *directory = state_directory(given);
    if (directory && access(directory, X_OK) == 0)
        return directory;
    free(directory);
    return private_directory();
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
