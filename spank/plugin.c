/* SPANK's entry points. Each passes on to the file for its context. Those on the node always
 * succeed, since a failure there can drain it. */
#include "controller.h"
#include "options.h"
#include "slurmstepd.h"
#include "srun.h"
#include "submit.h"

#include <slurm/slurm_version.h>
#include <stdlib.h>

#define HOOK(name)                                                                                 \
    int slurm_spank_##name(__attribute__((unused)) spank_t spank,                                  \
                           __attribute__((unused)) int argc, __attribute__((unused)) char **argv)

SPANK_PLUGIN(bind_policy, 1)

/* NULL for want of memory. */
static struct libbind_launch *launch;

static void start_launch(int argc, char **argv)
{
    char **site = calloc((size_t)argc + 1, sizeof *site);

    for (int i = 0; site && i < argc; i++)
        site[i] = argv[i];
    libbind_launch_free(launch);
    launch = site ? libbind_launch_new(site, NULL) : NULL;
    free(site);
}

static void slurmd_init(void)
{
    const char *mistake = libbind_launch_site(launch, LIBBIND_SITE_MISTAKE);

    slurm_info("bind_policy built for Slurm %s, libbind %s", SLURM_RELEASE, libbind_version());
    if (mistake)
        slurm_error("bind-policy: %s", mistake);
    controller_forget(libbind_launch_site(launch, LIBBIND_SITE_STATE));
}

HOOK(init)
{
    spank_context_t context = spank_context();

    start_launch(argc, argv);
    if (context == S_CTX_SLURMD && launch)
        slurmd_init();
    if (context == S_CTX_LOCAL) {
        srun_init();
        submit_change_variables(libbind_mpirun_variables(NULL));
    }
    if (context == S_CTX_ALLOCATOR)
        options_answer_lone_help();
    if (context == S_CTX_LOCAL || context == S_CTX_ALLOCATOR || context == S_CTX_REMOTE)
        options_register(spank, launch && libbind_launch_site(launch, LIBBIND_SITE_MPIBIND));
    return 0;
}

/* In srun, sbatch and salloc this runs once for each component of a heterogeneous job. */
HOOK(init_post_opt)
{
    spank_context_t context = spank_context();

    if (context == S_CTX_LOCAL)
        srun_describe_component();
    if (context == S_CTX_ALLOCATOR)
        submit_prepare(launch);
    if (context == S_CTX_LOCAL || context == S_CTX_ALLOCATOR)
        options_end_component();
    if (context == S_CTX_REMOTE)
        slurmstepd_prepare(spank, launch);
    return 0;
}

HOOK(user_init)
{
    slurmstepd_describe(spank);
    return 0;
}

HOOK(task_post_fork)
{
    slurmstepd_task_forked(spank);
    return 0;
}

HOOK(task_init)
{
    slurmstepd_task_init(spank);
    return 0;
}

HOOK(task_exit)
{
    slurmstepd_task_exit(spank);
    return 0;
}

HOOK(exit)
{
    if (spank_context() == S_CTX_REMOTE)
        slurmstepd_exit();
    libbind_launch_free(launch);
    launch = NULL;
    options_clear();
    return 0;
}
