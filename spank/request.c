/* The policy of a step: the site's, then MPIBIND_RESTRICT, then --mpibind, then --bind-policy. */
#include "binding.h"
#include "launch.h"
#include "mpibind.h"
#include "options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Joins the job's options into one text, since the library takes only the last for the job's. */
static int join_job_words(struct launch *launch, char **words)
{
    const struct options *options = options_given();
    const char *own = options->policy ? options->policy : "";
    char *translated = NULL;
    if (options->mpibind && !mpibind_option_policy(options->mpibind, &translated)) {
        launch->request.wrong = true;
        return launch_fail(launch, "--mpibind takes " MPIBIND_WORDS);
    }
    bool lost =
        options->lost || (options->mpibind && !translated) ||
        asprintf(words, "%s%s%s", translated ? translated : "", translated ? "," : "", own) < 0;
    free(translated);
    return lost ? launch_fail_with(launch, NULL) : 0;
}

static bool chooses_cpus(const char *spelled)
{
    static const char *const words[] = {
        "compact", ",smt=", ",bind=", ",order=", ",cpus=", ",numa=", ",reserve=", ",cores="};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strstr(spelled, words[i]))
            return true;
    }
    return false;
}

/* Checks the job's words by themselves, and notes what they ask. */
static int read_job_words(struct launch *launch, const char *words)
{
    struct request *request = &launch->request;
    struct libbind_error *error = NULL;
    struct libbind_policy *own = libbind_policy_parse(NULL, words, &error);
    char *spelled = own ? libbind_policy_text(own, &error) : NULL;
    if (spelled) {
        request->given = libbind_policy_flags(own) & (LIBBIND_POLICY_ASKS | LIBBIND_POLICY_VERBOSE);
        request->asks = libbind_policy_flags(own) & LIBBIND_POLICY_ASKS;
        request->asks_cpus = chooses_cpus(spelled);
        request->asks_gpus = strstr(spelled, ",gpu=");
    }
    free(spelled);
    libbind_policy_free(own);
    request->wrong = error && libbind_error_code(error) == LIBBIND_ERROR_INVALID;
    return error ? launch_fail_with(launch, error) : 0;
}

/* Sets the policy to three texts, each over the one before. `middle` may be NULL. */
static int layer(struct launch *launch, const char *site, const char *middle, const char *job)
{
    struct request *request = &launch->request;
    const char *const texts[] = {site, middle, job};
    libbind_policy_free(request->policy);
    request->policy = NULL;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        struct libbind_error *error = NULL;
        struct libbind_policy *below = request->policy;
        request->policy = libbind_policy_parse(below, texts[i], &error);
        libbind_policy_free(below);
        if (!request->policy)
            return launch_fail_with(launch, error);
    }
    request->off = libbind_policy_flags(request->policy) & LIBBIND_POLICY_OFF;
    request->verbose = libbind_policy_flags(request->policy) & LIBBIND_POLICY_VERBOSE;
    return 0;
}

static int restrict_as_mpibind(spank_t spank, struct launch *launch, const char *site,
                               const char *job)
{
    const char *list = job_variable(spank, "MPIBIND_RESTRICT");
    char *words;
    if (!list)
        return 0;
    if (!mpibind_restrict_policy(list, job_variable(spank, "MPIBIND_RESTRICT_TYPE"), &words))
        return launch_fail(launch, "MPIBIND_RESTRICT must be a list such as 0-3,8, not a file, and "
                                   "MPIBIND_RESTRICT_TYPE must be cpu or mem");
    int result = words ? layer(launch, site, words, job) : launch_fail_with(launch, NULL);
    free(words);
    return result;
}

static const char *default_policy(spank_t spank, const struct launch *launch)
{
    /* The argument at fault may be the one that was to keep the plugin from some jobs. */
    if (launch->site_is_wrong)
        return "off";
    return site_policy(&launch->site, job_variable(spank, "SLURM_JOB_PARTITION"),
                       is_whole_node(launch->job.job_cores, &launch->declaration));
}

static int resolve(spank_t spank, struct launch *launch, const char *job)
{
    const char *site = default_policy(spank, launch);
    if (read_job_words(launch, job) < 0 ||
        layer(launch, site, !launch->request.asks && binding_is_none(spank) ? "off" : NULL, job) <
            0)
        return -1;
    /* A site may set MPIBIND_RESTRICT for everyone, so it turns nothing on. */
    if (launch->request.off || !launch->site.mpibind)
        return 0;
    return restrict_as_mpibind(spank, launch, site, job);
}

int request_resolve(spank_t spank, struct launch *launch)
{
    char *job = NULL;
    if (join_job_words(launch, &job) < 0)
        return -1;
    int result = resolve(spank, launch, job);
    free(job);
    return result;
}

bool request_insists(const struct request *request)
{
    return request->wrong || (request->asks && !request->off);
}
