/* The site's arguments to the plugin in plugstack.conf: see bind_policy(8). */
#pragma once

#include <stdbool.h>

#define SITE_MISTAKE_FORMAT "the default policy is off until plugstack.conf is mended, where %s"

/* Borrows the arguments. A string is NULL where the site gave none. */
struct site {
    const char *policy;
    const char *whole_node;
    const char *reserve;
    const char *state; /* never NULL */
    const char *mux;
    const char *adapters;
    const char *launchers;
    bool log_only;
    bool mpibind;
    char *const *arguments;
    int argument_count;
};

/* Takes in the arguments that are well formed, with no look at the policies in them. It allocates
 * nothing, so srun can afford it. */
void site_parse(struct site *site, int count, char *const *arguments);

/* Returns false if an argument is wrong, and then says how in `*mistake`, which the caller frees
 * and which is NULL for want of memory. What is left in `site` is then safe to use. */
bool site_check(struct site *site, char **mistake);

/* Returns the default policy of a job: the most particular that the site gave. */
const char *site_policy(const struct site *site, const char *partition, bool whole_node);
