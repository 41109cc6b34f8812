/* What a launcher is to print, and for whom. */
#include "launch/launch.h"

#include <stdlib.h>
#include <string.h>

void launch_say(struct libbind_launch *launch, enum libbind_audience audience, const char *format,
                ...)
{
    struct text text = {0};
    va_list arguments;

    va_start(arguments, format);
    text_vadd(&text, format, arguments);
    va_end(arguments);
    struct message message = {audience, text_finish(&text, NULL)};
    struct message *grown =
        message.text ? reallocarray(launch->messages, launch->message_count + 1, sizeof message)
                     : NULL;
    if (!grown) {
        free(message.text);
        return;
    }
    make_printable(message.text);
    launch->messages = grown;
    launch->messages[launch->message_count++] = message;
}

const char *libbind_launch_message(const struct libbind_launch *launch, unsigned index,
                                   enum libbind_audience *audience)
{
    if (!launch || index >= launch->message_count)
        return NULL;
    if (audience)
        *audience = launch->messages[index].audience;
    return launch->messages[index].text;
}

/* A line at a time, as the lines of several nodes can mingle. */
static void say_table(struct libbind_launch *launch, enum libbind_audience audience,
                      const char *prefix)
{
    char *table = libbind_plan_table(launch->plan, NULL);
    char *rest;

    if (!table) {
        launch_say(launch, audience, "%sout of memory for the plan's table", prefix);
        return;
    }
    for (char *line = strtok_r(table, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        launch_say(launch, audience, "%s%s", prefix, line);
    free(table);
}

static void say_warnings(struct libbind_launch *launch)
{
    const struct notes *notes = &launch->plan->notes;

    for (const struct note *note = notes->list; note && note < notes->list + notes->count; note++) {
        if (note->kind == LIBBIND_NOTE_WARNING)
            launch_say(launch,
                       note->scope == LIBBIND_SCOPE_NODE ? LIBBIND_TO_NODE : LIBBIND_TO_STEP,
                       "warning: %s", note->text);
    }
}

/* Says where the words that are in force are not those that the user would expect. */
static void explain_words(struct libbind_launch *launch)
{
    const struct libbind_policy *policy = &launch->policy;
    const char *step = launch->texts[LIBBIND_LAUNCH_STEP_POLICY];

    if (launch->site.mistake)
        launch_say(launch, LIBBIND_TO_STEP, "warning: %s", launch->site.mistake);
    if (policy_asks(policy, WORD_VERBOSE) && launch_drops_job_words(launch))
        launch_say(launch, LIBBIND_TO_STEP,
                   "warning: '%s' replaces the job's policy, '%s'; write '+%s' to add to it", step,
                   launch->texts[LIBBIND_LAUNCH_JOB_POLICY], step);
    if (policy->layout == LAYOUT_SAFE && policy->asked & ~(SAFE_WORDS | 1U << WORD_LAYOUT))
        launch_say(launch, LIBBIND_TO_STEP,
                   "warning: under safe only the words about the fabric have an effect; leave safe "
                   "out for the others to");
}

static void explain_log_only(struct libbind_launch *launch, bool verbose)
{
    if (launch->plan && launch->policy.layout != LAYOUT_OFF)
        say_table(launch, LIBBIND_TO_LOG, "log-only: ");
    else if (launch->error)
        launch_say(launch, LIBBIND_TO_LOG, "log-only: no plan: %s",
                   libbind_error_message(launch->error));
    if (launch->plan && verbose)
        say_table(launch, LIBBIND_TO_NODE, "");
    if (policy_asks_any(&launch->policy) || verbose)
        launch_say(launch, LIBBIND_TO_STEP,
                   "the site has set log-only, so the policy is not applied");
}

void launch_explain(struct libbind_launch *launch)
{
    const struct libbind_policy *policy = &launch->policy;
    const char *no_ledger = launch->texts[LIBBIND_LAUNCH_NO_LEDGER];
    bool verbose = policy_gives(policy, WORD_VERBOSE);

    if (launch->verdict == LIBBIND_VERDICT_REFUSE) {
        launch_say(launch, LIBBIND_TO_NODE, "%s", libbind_error_message(launch->error));
        return;
    }
    explain_words(launch);
    if (launch->site.log_only)
        explain_log_only(launch, verbose);
    else if (launch->error)
        launch_say(launch, LIBBIND_TO_NODE, "warning: the step runs as %s placed it: %s",
                   launch->texts[LIBBIND_LAUNCH_LAUNCHER] ? launch->texts[LIBBIND_LAUNCH_LAUNCHER]
                                                          : "its launcher",
                   libbind_error_message(launch->error));
    else if (launch->plan && verbose)
        say_table(launch, LIBBIND_TO_NODE, "");
    else if (launch->plan)
        say_warnings(launch);
    else if (verbose)
        launch_say(launch, LIBBIND_TO_STEP,
                   "the policy is off, so the step runs as it was launched");
    if (no_ledger && launch->plan && (verbose || policy_declares(policy)))
        launch_say(launch, LIBBIND_TO_NODE, "warning: planned without other steps' claims: %s",
                   no_ledger);
}
