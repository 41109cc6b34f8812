/* A SPANK plugin that tells each task what Slurm knows of its step, for the judge. It changes
 * nothing else. srun passes on variables that begin with SLURM_ even under --export=NONE. */
#include <slurm/spank.h>
#include <stdio.h>
#include <stdlib.h>

SPANK_PLUGIN(witness, 1)

/* Sets SLURM_WITNESS_COMMAND to srun's arguments, one on each line. */
static int tell_command(void)
{
    char command[4096];
    FILE *file = fopen("/proc/self/cmdline", "re");
    if (!file)
        return -1;
    size_t length = fread(command, 1, sizeof command, file);
    fclose(file);
    if (length == 0 || length == sizeof command)
        return -1;
    for (size_t i = 0; i < length - 1; i++) {
        if (command[i] == '\0')
            command[i] = '\n';
    }
    return setenv("SLURM_WITNESS_COMMAND", command, 1);
}

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    (void)spank, (void)argc, (void)argv;
    return spank_context() == S_CTX_LOCAL ? tell_command() : 0;
}

/* Sets SLURM_WITNESS_CORES to the step's cores, in Slurm's numbering. */
int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
    (void)argc, (void)argv;
    char *cores;
    if (spank_get_item(spank, S_STEP_ALLOC_CORES, &cores) != ESPANK_SUCCESS)
        return -1;
    return spank_setenv(spank, "SLURM_WITNESS_CORES", cores, 1) == ESPANK_SUCCESS ? 0 : -1;
}
