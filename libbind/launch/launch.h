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
    bool agent;                   /* the word `mpirun` made it, in one of mpirun's ranks */
    char *node_state;             /* the plugin's directory for this node, if the user named it */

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

/* Whether the job's words, or the step's, ask for more than `verbose`. */
bool launch_layer_asks(const struct libbind_launch *launch, enum libbind_launch_text layer);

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

/* ledger-plan.c: says yes for every step that placement could have claim cores or GPUs, and for few
 * others. */
bool may_claim_cores(const struct libbind_policy *policy, const struct libbind_step *step);

/* mpirun.c: under the word `mpirun`, turns the policy off for a step that starts a launcher. It is
 * meant for that launcher's ranks, each of which applies it. */
int mpirun_leave_launcher(struct libbind_launch *launch, struct libbind_step *step,
                          struct libbind_error **error);

/* own-state.c */

/* Each adds a directory of this node's. */
void text_add_plugins_state(struct text *text, const struct libbind_launch *launch);
void text_add_own_ledger(struct text *text, const struct libbind_launch *launch);

bool launch_wants_own_ledger(const struct libbind_launch *launch, const struct libbind_node *node,
                             const struct libbind_step *step);

/* Opens the user's ledger or, with a name, joins a launch in it. A failure becomes a message. */
struct libbind_ledger *launch_own_ledger(struct libbind_launch *launch, const char *joined,
                                         unsigned task);
