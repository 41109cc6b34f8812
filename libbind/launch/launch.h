/* A launch: the site's arguments, the job's words, and what is decided from them. */
#pragma once

#include "input/site.h"
#include "plan/plan.h"

enum {
    LAUNCH_TEXTS = LIBBIND_LAUNCH_USER + 1
};

struct message {
    enum libbind_audience audience;
    char *text;
};

struct libbind_launch {
    struct site site;
    char *texts[LAUNCH_TEXTS];    /* by enum libbind_launch_text; NULL where not given */
    struct libbind_policy policy; /* all the layers */
    bool wrong;                   /* the job's words do not parse */

    bool decided; /* and then the rest is filled in */
    const struct libbind_node *node;
    const struct libbind_step *step;
    enum libbind_verdict verdict;
    struct libbind_plan *plan;
    struct libbind_error *error; /* why there is none */
    struct message *messages;
    unsigned message_count;
};

/* layers.c */

/* Makes launch.policy from the site's default and the launch's texts. */
int launch_layer(struct libbind_launch *launch, struct libbind_error **error);

/* Whether the step's own words take the place of other words of the job's. */
bool launch_drops_job_words(const struct libbind_launch *launch);

/* Whether a failure ends the step. A job that says `off` has asked for nothing. */
bool launch_insists(const struct libbind_launch *launch);

/* messages.c */

/* Adds a line. One that cannot be allocated is lost. */
void launch_say(struct libbind_launch *launch, enum libbind_audience audience, const char *format,
                ...) __attribute__((format(printf, 3, 4)));

/* Adds the lines that explain the verdict. */
void launch_explain(struct libbind_launch *launch);
