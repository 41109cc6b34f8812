/* The policy of a step: the site's, then MPIBIND_RESTRICT, then --mpibind, then --bind-policy. */
#include "binding.h"
#include "launch.h"
#include "mpibind.h"
#include "options.h"

#include <stdlib.h>
#include <string.h>

static int add_words(struct launch *launch, const char *text)
{
    struct libbind_error *error = NULL;
    struct libbind_policy *policy = libbind_policy_parse(launch->request.policy, text, &error);
    if (!policy)
        return launch_fail_with(launch, error);
    libbind_policy_free(launch->request.policy);
    launch->request.policy = policy;
    return 0;
}

static int add_job_words(struct launch *launch, const char *text)
{
    struct request *request = &launch->request;
    if (add_words(launch, text) < 0) {
        request->wrong = true;
        return -1;
    }
    request->asks |= libbind_policy_flags(request->policy) & LIBBIND_POLICY_ASKS;

    struct libbind_policy *own = libbind_policy_parse(NULL, text, NULL);
    char *words = own ? libbind_policy_text(own, NULL) : NULL;
    request->asks_gpus |= words && strstr(words, ",gpu=");
    free(words);
    libbind_policy_free(own);
    return 0;
}

static int add_mpibind_option(struct launch *launch, const char *option)
{
    char *words;
    if (!mpibind_option_policy(option, &words)) {
        launch->request.wrong = true;
        return launch_fail(launch, "--mpibind takes " MPIBIND_WORDS);
    }
    int result = words ? add_job_words(launch, words) : launch_fail_with(launch, NULL);
    free(words);
    return result;
}

/* Sites set MPIBIND_RESTRICT for everyone, so it turns nothing on and is not the job's own word. */
static int add_mpibind_restriction(spank_t spank, struct launch *launch)
{
    const char *list = job_variable(spank, "MPIBIND_RESTRICT");
    char *words;
    if (!list)
        return 0;
    if (!mpibind_restrict_policy(list, job_variable(spank, "MPIBIND_RESTRICT_TYPE"), &words))
        return launch_fail(launch, "MPIBIND_RESTRICT must be a list such as 0-3,8, not a file, and "
                                   "MPIBIND_RESTRICT_TYPE must be cpu or mem");
    int result = words ? add_words(launch, words) : launch_fail_with(launch, NULL);
    free(words);
    return result;
}

static const char *default_policy(spank_t spank, const struct launch *launch)
{
    /* The argument at fault may have been the one that was to keep the plugin from some jobs. */
    if (launch->site_is_wrong)
        return "off";
    return site_policy(&launch->site, job_variable(spank, "SLURM_JOB_PARTITION"),
                       is_whole_node(launch->job.job_cores, &launch->declaration));
}

static int add_job_options(struct launch *launch)
{
    const struct options *options = options_given();
    if (options->lost)
        return launch_fail_with(launch, NULL);
    if (options->mpibind && add_mpibind_option(launch, options->mpibind) < 0)
        return -1;
    return options->policy ? add_job_words(launch, options->policy) : 0;
}

static bool has_flag(const struct request *request, enum libbind_policy_flag flag)
{
    return libbind_policy_flags(request->policy) & flag;
}

int request_resolve(spank_t spank, struct launch *launch)
{
    struct request *request = &launch->request;
    const char *site = default_policy(spank, launch);
    if (add_words(launch, site) < 0 || add_job_options(launch) < 0)
        return -1;
    if (!request->asks && binding_is_none(spank) && add_words(launch, "off") < 0)
        return -1;
    request->off = has_flag(request, LIBBIND_POLICY_OFF);
    request->verbose = has_flag(request, LIBBIND_POLICY_VERBOSE);

    /* The job's options go on again, so that their cpus= or numa= wins. */
    if (!request->off && launch->site.mpibind &&
        (add_mpibind_restriction(spank, launch) < 0 || add_job_options(launch) < 0))
        return -1;
    /* The library takes the last words parsed for the job's own. */
    return request->asks ? 0 : add_words(launch, NULL);
}
