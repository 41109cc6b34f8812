#include "state.h"

#include "allocate.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

/* Outside a job, assume Slurm's default: a node goes by its short host name. */
char *node_name(void)
{
    const char *node = getenv("SLURMD_NODENAME");
    if (node && *node)
        return need(strdup(node));
    struct utsname host;
    uname(&host);
    return need(strndup(host.nodename, strcspn(host.nodename, ".")));
}

char *state_directory(const char *given)
{
    if (given)
        return need(strdup(given));
    char *node = node_name();
    char *directory = format_text(STATE_ROOT "/%s", node);
    free(node);
    return directory;
}

struct libbind_claims *read_claims(const char *given)
{
    char *directory = state_directory(given);
    struct libbind_error *error = NULL;
    struct libbind_claims *claims = libbind_claims_read(directory, &error);
    if (!claims)
        report(STATUS_OK, "planning without other steps' claims: %s", libbind_error_message(error));
    libbind_error_free(error);
    free(directory);
    return claims;
}
