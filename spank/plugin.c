/* SPANK's entry points. Each passes on to the file for its context. */
#include "controller.h"
#include "local.h"
#include "options.h"
#include "remote.h"

#include <slurm/slurm_version.h>
#include <stdlib.h>

SPANK_PLUGIN(bind_policy, 1)

/* `bind-policy doctor` looks for this in the file, and so need not load it. */
static const char built_for[] = "bind_policy built for Slurm " SLURM_RELEASE;

static void slurmd_init(struct site *site)
{
    char *mistake;
    slurm_info("%s, libbind %s", built_for, libbind_version());
    if (!site_check(site, &mistake) && mistake)
        slurm_error("bind-policy: " SITE_MISTAKE_FORMAT, mistake);
    free(mistake);
    controller_forget(site->state);
}

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    struct site site;
    site_parse(&site, argc, argv);
    spank_context_t context = spank_context();
    if (context == S_CTX_SLURMD)
        slurmd_init(&site);
    if (context == S_CTX_LOCAL)
        local_init();
    if (context == S_CTX_ALLOCATOR)
        options_answer_lone_help();
    if (context == S_CTX_LOCAL || context == S_CTX_ALLOCATOR || context == S_CTX_REMOTE)
        options_register(spank, &site);
    return 0;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
    if (spank_context() == S_CTX_REMOTE) {
        struct site site;
        site_parse(&site, argc, argv);
        remote_prepare(spank, &site);
    }
    return 0;
}

int slurm_spank_user_init(spank_t spank, int argc, char **argv)
{
    (void)argc;
    (void)argv;
    remote_plan(spank);
    return 0;
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
    (void)argc;
    (void)argv;
    remote_task_init(spank);
    return 0;
}

int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
    (void)spank;
    (void)argc;
    (void)argv;
    remote_task_exit();
    return 0;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
    (void)spank;
    (void)argc;
    (void)argv;
    if (spank_context() == S_CTX_REMOTE)
        remote_exit();
    return 0;
}
