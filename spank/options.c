#include "options.h"

#include "mpibind.h"

#include <errno.h>
#include <libbind.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* One more than the longest policy, so that the parser still refuses what is cut here. */
    KEPT_LENGTH = 4097
};

static struct options given;
static char *written_policy; /* this component's, from the command line or a script's directive */
static char *earlier_policy; /* what holds after the components before it */
static unsigned component;

static void keep(char **kept, const char *value)
{
    free(*kept);
    *kept = strndup(value ? value : "", KEPT_LENGTH);
    given.lost |= !*kept;
}

static bool differ(const char *one, const char *other)
{
    return one && other && strcmp(one, other) != 0;
}

/* Checks a policy in srun, sbatch or salloc, before any job exists. */
static int check_policy(const char *text)
{
    struct libbind_error *error = NULL;
    struct libbind_policy *policy = libbind_policy_parse(NULL, text, &error);
    bool wants_help = policy && libbind_policy_flags(policy) & LIBBIND_POLICY_HELP;
    char *help = wants_help ? libbind_policy_help(&error) : NULL;
    libbind_policy_free(policy);
    if (help) {
        fputs(help, stdout);
        free(help);
        exit(EXIT_SUCCESS);
    }
    if (!error)
        return 0;
    slurm_error("bind-policy: %s", libbind_error_message(error));
    libbind_error_free(error);
    return -1;
}

static int take_policy(int id, const char *value, int remote)
{
    /* Slurm hands us a script's directive, then the variable's own string, then what was typed.
     * After the first component, the variable is one that this command has set. */
    bool from_variable = value == getenv(JOB_POLICY_VARIABLE);

    (void)id;
    keep(&given.policy, value);
    if (!from_variable)
        keep(&written_policy, value);
    given.inherited = from_variable && (component == 0 || given.inherited) &&
                      (!written_policy || differ(written_policy, value));
    return remote ? 0 : check_policy(value);
}

static int take_mpibind(int id, const char *value, int remote)
{
    (void)id;
    keep(&given.mpibind, value);
    if (remote)
        return 0;
    char *policy;
    if (!mpibind_option_policy(value ? value : "", &policy)) {
        slurm_error("bind-policy: --mpibind takes " MPIBIND_WORDS "; see also --bind-policy=help");
        return -1;
    }
    int result = check_policy(policy);
    free(policy);
    return result;
}

void options_register(spank_t spank, bool with_mpibind)
{
    static struct spank_option policy = {
        .name = "bind-policy",
        .arginfo = "POLICY",
        .usage = "Bind tasks to CPUs, memory, GPUs and the fabric; 'help' lists the words.",
        .has_arg = 1,
        .cb = take_policy,
    };
    static struct spank_option mpibind = {
        .name = "mpibind",
        .arginfo = "WORDS",
        .usage = "As --bind-policy, in mpibind's words.",
        .has_arg = 2, /* optional */
        .cb = take_mpibind,
    };
    /* Slurm itself reports an option that another plugin has taken. */
    spank_option_register(spank, &policy);
    if (with_mpibind)
        spank_option_register(spank, &mpibind);
}

/* The script's environment is the first component's. */
static void end_batch_component(void)
{
    if (component == 0 && differ(written_policy, given.policy))
        slurm_spank_log("bind-policy: warning: the inherited policy '%s' takes the place of the "
                        "script's '%s'; give that on sbatch's command line",
                        given.policy, written_policy);
    if (component == 0 && given.policy)
        keep(&earlier_policy, given.policy);
    if (component > 0 && written_policy &&
        (!earlier_policy || differ(written_policy, earlier_policy)))
        slurm_spank_log("bind-policy: warning: a batch job has only its first component's policy, "
                        "so '%s' is ignored; give it to srun",
                        written_policy);
}

static void end_other_component(void)
{
    if (differ(earlier_policy, given.policy))
        slurm_spank_log("bind-policy: warning: Slurm gives every component the last policy, so "
                        "'%s' takes the place of '%s'; give each the same policy, and its own -c",
                        given.policy, earlier_policy);
    if (given.policy)
        keep(&earlier_policy, given.policy);
}

void options_end_component(void)
{
    if (strcmp(program_invocation_short_name, "sbatch") == 0)
        end_batch_component();
    else
        end_other_component();
    free(written_policy);
    written_policy = NULL;
    component++;
}

void options_answer_lone_help(void)
{
    static const char joined[] = "--bind-policy=help";
    static const char apart[] = "--bind-policy\0help";
    FILE *file = fopen("/proc/self/cmdline", "re");
    if (!file)
        return;
    char arguments[sizeof joined + 1];
    while (getc(file) > 0)
        continue;
    size_t size = fread(arguments, 1, sizeof arguments, file);
    fclose(file);
    if (size == sizeof joined &&
        (memcmp(arguments, joined, size) == 0 || memcmp(arguments, apart, size) == 0))
        check_policy("help");
}

const struct options *options_given(void)
{
    return &given;
}

void options_clear(void)
{
    free(given.policy);
    free(given.mpibind);
    free(written_policy);
    free(earlier_policy);
    given = (struct options){0};
    written_policy = earlier_policy = NULL;
    component = 0;
}
