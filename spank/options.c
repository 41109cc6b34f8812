#include "options.h"

#include "mpibind.h"

#include <libbind.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* One more than the longest policy, so that the parser still refuses what is cut here. */
    KEPT_LENGTH = 4097
};

static struct options given;
static char *earlier_policy; /* that of the component before */

static void keep(char **kept, const char *value)
{
    free(*kept);
    *kept = strndup(value ? value : "", KEPT_LENGTH);
    given.lost |= !*kept;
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
    (void)id;
    keep(&given.policy, value);
    given.policies++;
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

void options_end_component(void)
{
    if (earlier_policy && given.policy && strcmp(earlier_policy, given.policy) != 0)
        slurm_spank_log("bind-policy: warning: Slurm gives every component the last policy, so "
                        "'%s' takes the place of '%s'; give one policy, and each component its -c",
                        given.policy, earlier_policy);
    if (given.policy)
        keep(&earlier_policy, given.policy);
    given.policies = 0;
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
    free(earlier_policy);
    given = (struct options){0};
    earlier_policy = NULL;
}
