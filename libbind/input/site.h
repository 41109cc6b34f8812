/* A site's arguments, as plugstack.conf gives them: see bind_policy(8). */
#pragma once

#include <libbind.h>
#include <stdbool.h>

/* A string is NULL where the site gave none, and "" for a flag that it gave. */
struct site {
    char **arguments; /* NULL where there is no site */
    const char *policy;
    const char *whole_node;
    const char *reserve;
    const char *log_only;
    const char *record;
    const char *state; /* never NULL */
    const char *mux;
    const char *command;
    const char *hydra_hook;
    const char *adapters;
    const char *launchers;
    const char *mpibind;
    char *mistake; /* about the first wrong argument */
};

/* Takes in the sound arguments. It fails only for want of memory. The caller clears `site` in any
 * case. */
int site_parse(struct site *site, char *const *arguments, struct libbind_error **error);

/* Returns the default policy of a job: the most particular that the site gave. */
const char *site_policy(const struct site *site, const char *partition, bool whole_node);

void site_clear(struct site *site);
