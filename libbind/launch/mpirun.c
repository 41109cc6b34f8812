/* The word `mpirun`: how a job's policy reaches the ranks of a plain mpirun.
 *
 * Open MPI and Intel MPI each have a variable that names an agent, a command to put before every
 * rank's own. The job's script is given those variables. The agent is `bind-policy exec`, with all
 * that the launch knows as one argument, since mpirun need not pass other variables on:
 *
 *     /usr/bin/bind-policy exec --agent default%3Dsafe+job%3Dcompact,mpirun --
 *
 * MPICH has no such variable. It starts a proxy on each node with srun, so the plugin has that one
 * process preload tools/exec/hydra-hook.c, which puts the agent in. */
#include "base/error.h"
#include "base/strings.h"
#include "input/caller/caller.h"
#include "input/environment.h"
#include "launch/launch.h"
#include "runtimes/mca-files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define AGENT_OPTION " exec --agent "
#define MPICH_AGENT "LIBBIND_HYDRA_AGENT"

static const struct hook {
    const char *variable;
    const char *ending;    /* of its value */
    const char *parameter; /* its name in a parameter file, where the user may have set it */
    const char *file;      /* in the home directory; NULL for Open MPI's own files */
} hooks[] = {
    {"OMPI_MCA_orte_fork_agent", "", "orte_fork_agent", NULL},
    {"PRTE_MCA_odls_base_exec_agent", "", "odls_base_exec_agent", ".prte/mca-params.conf"},
    {"I_MPI_GTOOL", ":all", NULL, NULL},
    {MPICH_AGENT, "", NULL, NULL},
};

/* The launch's texts that the agent is given. Every other item is one of the site's arguments. */
static const char *const keys[LAUNCH_TEXTS] = {
    [LIBBIND_LAUNCH_JOB_POLICY] = "job=",
    [LIBBIND_LAUNCH_STEP_POLICY] = "step=",
    [LIBBIND_LAUNCH_LIMITS] = "limits=",
    [LIBBIND_LAUNCH_INHERITED] = "inherited=",
};

/* The launchers cut an agent at spaces, colons, semicolons and equals signs, and may pass it to a
 * shell. */
static void add_escaped(struct text *text, const char *value)
{
    for (; *value; value++) {
        unsigned char c = (unsigned char)*value;
        text_add(text, (isascii(c) && isalnum(c)) || strchr(",./_-", c) ? "%c" : "%%%02X", c);
    }
}

static void add_item(struct text *text, const char *separator, const char *key, const char *value)
{
    text_add(text, "%s", separator);
    add_escaped(text, key);
    add_escaped(text, value);
}

static void unescape(char *text)
{
    char *end = text;

    for (; *text; text++) {
        bool escape =
            *text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);
        *end++ = (char)(escape ? strtol((char[]){text[1], text[2], '\0'}, NULL, 16) : *text);
        text += escape ? 2 : 0;
    }
    *end = '\0';
}

static char *write_agent(const struct libbind_launch *launch, struct libbind_error **error)
{
    const struct site *site = &launch->site;
    const char *command = site->command ? site->command : LIBBIND_COMMAND_PATH;
    struct text text = {0};

    if (strpbrk(command, " \t:;") || access(command, X_OK) < 0) {
        fail(error, LIBBIND_ERROR_UNMET,
             "the word mpirun needs the command '%s', at a path with no space, colon or semicolon; "
             "have it installed, or named with command= in plugstack.conf",
             command);
        return NULL;
    }
    text_add(&text, "%s" AGENT_OPTION, command);
    add_item(&text, "", "default=",
             site_policy(site, launch->texts[LIBBIND_LAUNCH_PARTITION],
                         launch->texts[LIBBIND_LAUNCH_WHOLE_NODE]));
    for (char **argument = site->arguments; !site->mistake && argument && *argument; argument++) {
        if (!after_start(*argument, "default") && !after_start(*argument, "whole-node=") &&
            !after_start(*argument, "record="))
            add_item(&text, "+", "", *argument);
    }
    for (size_t i = 0; i < LAUNCH_TEXTS; i++) {
        if (keys[i] && launch->texts[i])
            add_item(&text, "+", keys[i], launch->texts[i]);
    }
    text_add(&text, " --");
    return text_finish(&text, error);
}

/* Sorts the items of `settings`, which it changes, into the site's arguments and the texts. */
static void read_agent(char *settings, char **site, const char **texts)
{
    for (char *item; (item = strsep(&settings, "+"));) {
        size_t i = 0;

        unescape(item);
        while (i < LAUNCH_TEXTS && !(keys[i] && after_start(item, keys[i])))
            i++;
        if (i < LAUNCH_TEXTS)
            texts[i] = item + strlen(keys[i]);
        else
            *site++ = item;
    }
}

struct libbind_launch *libbind_launch_resume(const char *settings, struct libbind_error **error)
{
    const char *texts[LAUNCH_TEXTS] = {[LIBBIND_LAUNCH_LAUNCHER] = "mpirun"};
    struct libbind_launch *launch = NULL;

    if (!settings) {
        fail_null(error, __func__, "an agent's settings");
        return NULL;
    }

    char *copy = strdup(settings);
    char **site = calloc(strlen(settings) + 2, sizeof *site);
    if (copy && site) {
        read_agent(copy, site, texts);
        launch = libbind_launch_new(site, error);
    } else {
        fail_memory(error);
    }
    /* A launch remembers a failure, and gives it with its verdict. */
    for (size_t i = 0; launch && i < LAUNCH_TEXTS; i++)
        libbind_launch_set(launch, (enum libbind_launch_text)i, texts[i], NULL);
    if (launch)
        launch->agent = true;
    free(site);
    free(copy);
    return launch;
}

/* A variable would override what the user wrote in a file. */
static bool file_names_agent(const struct libbind_step *script, const struct hook *hook)
{
    const char *home = step_variable(script, "HOME");
    struct text files = {0};
    struct text value = {0};

    if (!hook->parameter || (hook->file && !home))
        return false;
    if (hook->file)
        text_add(&files, "OMPI_MCA_mca_base_param_files=%s/%s", home, hook->file);
    const struct libbind_step other = {.environment = (char *[]){files.data, NULL}};
    mca_file_value(hook->file ? &other : script, hook->parameter, &value);

    bool named = value.length > 0;
    text_clear(&files);
    text_clear(&value);
    return named;
}

static bool is_wanted(const struct libbind_launch *launch)
{
    return policy_gives(&launch->policy, WORD_MPIRUN) && launch->policy.layout != LAYOUT_OFF &&
           !launch->site.log_only && !launch->error;
}

char **libbind_launch_script_variables(const struct libbind_launch *launch,
                                       char *const *environment, struct libbind_error **error)
{
    const struct libbind_step script = {.environment = (char **)environment};
    char *entries[COUNT_OF(hooks)];
    char *agent = NULL;
    size_t count = 0;
    bool failed = false;

    if (!launch) {
        fail_null(error, __func__, "a launch");
        return NULL;
    }
    if (is_wanted(launch) && !(agent = write_agent(launch, error)))
        return NULL;
    for (const struct hook *hook = hooks; !failed && hook < hooks + COUNT_OF(hooks); hook++) {
        const char *present = step_variable(&script, hook->variable);
        struct text entry = {0};

        /* An agent of ours is that of the job which submitted this one. */
        if (present && !strstr(present, AGENT_OPTION))
            continue;
        if (agent && !file_names_agent(&script, hook))
            text_add(&entry, "%s=%s%s", hook->variable, agent, hook->ending);
        else if (present)
            text_add(&entry, "%s", hook->variable);
        else
            continue;
        failed = !(entries[count++] = text_finish(&entry, error));
    }

    char **changes = failed ? NULL : strings_pack(entries, count, error);
    while (count)
        free(entries[--count]);
    free(agent);
    return changes;
}

/* Neither Open MPI 5 nor MPICH tells a rank on another node all that the user typed. */
char **libbind_mpirun_variables(struct libbind_error **error)
{
    struct text entry = {0};
    pid_t parent = getppid();

    text_add(&entry, MPIRUN_BINDING "=");
    bool binds = getenv(MPICH_AGENT) && process_is_named(parent, launchers[OPEN_MPI].process) &&
                 text_add_mpirun_binding(&entry, parent);
    char *text = text_finish(&entry, error);
    char **changes = text ? strings_pack(&text, binds, error) : NULL;
    free(text);
    return changes;
}

static int hook_proxy(const struct libbind_launch *launch, struct libbind_step *step,
                      struct libbind_error **error)
{
    const char *hook = launch->site.hydra_hook ? launch->site.hydra_hook : LIBBIND_HYDRA_HOOK_PATH;

    if (!step->program || strcmp(basename(step->program), "hydra_pmi_proxy") != 0 ||
        !step_variable(step, MPICH_AGENT))
        return 0;
    if (strpbrk(hook, " :") || access(hook, R_OK) < 0)
        return fail(error, LIBBIND_ERROR_UNMET,
                    "the word mpirun needs '%s' for MPICH, at a path with no space or colon; have "
                    "it installed, or named with hydra-hook= in plugstack.conf",
                    hook);
    step->preload = hook;
    return 0;
}

int mpirun_leave_launcher(struct libbind_launch *launch, struct libbind_step *step,
                          struct libbind_error **error)
{
    struct libbind_policy *policy = &launch->policy;

    if (!policy_gives(policy, WORD_MPIRUN) || policy->layout == LAYOUT_OFF ||
        !step_starts_launcher(step))
        return 0;
    if (hook_proxy(launch, step, error) < 0)
        return -1;
    if (policy_gives(policy, WORD_VERBOSE))
        launch_say(launch, LIBBIND_TO_STEP,
                   "the step starts a launcher, so the word mpirun leaves the policy to its ranks");
    policy->layout = LAYOUT_OFF;
    policy->given &= ~(1U << WORD_VERBOSE);
    return 0;
}
