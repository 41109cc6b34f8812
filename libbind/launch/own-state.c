/* The cache and the ledger of a launcher that runs as the user, beside the plugin's. */
#include "base/error.h"
#include "claims/ledger.h"
#include "launch/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Outside a job, assume Slurm's default: a node goes by its short host name. */
static void text_add_node(struct text *text, const struct libbind_launch *launch)
{
    const char *node = launch->texts[LIBBIND_LAUNCH_NODE];
    struct utsname host;

    node = node ? node : getenv("SLURMD_NODENAME");
    uname(&host);
    if (node && *node && !strchr(node, '/'))
        text_add(text, "%s", node);
    else
        text_add(text, "%.*s", (int)strcspn(host.nodename, "."), host.nodename);
}

void text_add_plugins_state(struct text *text, const struct libbind_launch *launch)
{
    if (launch->node_state) {
        text_add(text, "%s", launch->node_state);
        return;
    }
    text_add(text, "%s/", launch->site.state);
    text_add_node(text, launch);
}

/* Not in TMPDIR, which differs from job to job, and may be shared with other nodes. */
void text_add_own_ledger(struct text *text, const struct libbind_launch *launch)
{
    text_add(text, "/dev/shm/bind-policy-%u-", geteuid());
    text_add_node(text, launch);
}

/* The cache passes over a directory that another user made first. */
struct libbind_node *libbind_launch_discover(const struct libbind_launch *launch,
                                             struct libbind_error **error)
{
    const char *parent = getenv("TMPDIR");
    struct text text = {0};
    struct utsname host;

    if (!launch) {
        fail_null(error, __func__, "a launch");
        return NULL;
    }
    uname(&host);
    text_add_plugins_state(&text, launch);
    text_add(&text, ":%s/bind-policy-%u-%s",
             parent && *parent && !strchr(parent, ':') ? parent : P_tmpdir, geteuid(),
             host.nodename);

    char *caches = text_finish(&text, error);
    struct libbind_node *node = caches ? libbind_node_discover(caches, error) : NULL;
    free(caches);
    return node;
}

struct libbind_ledger *launch_own_ledger(struct libbind_launch *launch, const char *joined,
                                         unsigned task)
{
    struct libbind_ledger *ledger = NULL;
    struct libbind_error *error = NULL;
    struct text own = {0};
    struct text plugins = {0};

    text_add_own_ledger(&own, launch);
    text_add_plugins_state(&plugins, launch);
    if (own.failed || plugins.failed)
        fail_memory(&error);
    else if (joined)
        ledger = libbind_ledger_join(own.data, joined, task, &error);
    else
        ledger = libbind_ledger_open(own.data, &error);
    if (ledger && libbind_ledger_add(ledger, text_string(&plugins), &error) == 0) {
        ledger_pass_over_enclosing(ledger);
    } else {
        libbind_launch_set(launch, LIBBIND_LAUNCH_NO_LEDGER, libbind_error_message(error), NULL);
        libbind_ledger_close(ledger);
        ledger = NULL;
    }
    libbind_error_free(error);
    text_clear(&own);
    text_clear(&plugins);
    return ledger;
}

bool launch_wants_own_ledger(const struct libbind_launch *launch, const struct libbind_node *node,
                             const struct libbind_step *step)
{
    return libbind_launch_needs(launch, node, step) & LIBBIND_NEED_LEDGER &&
           (node->unit_count || may_claim_cores(&launch->policy, step));
}

struct libbind_ledger *libbind_launch_ledger(struct libbind_launch *launch,
                                             const struct libbind_node *node,
                                             const struct libbind_step *step)
{
    return node && step && launch_wants_own_ledger(launch, node, step)
               ? launch_own_ledger(launch, NULL, 0)
               : NULL;
}
