/* A SPANK plugin that holds up or kills one task before bind_policy.so sees it. Its arguments are
 * "RANK die", or "RANK await FILE". */
#include <signal.h>
#include <slurm/spank.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

SPANK_PLUGIN(mishaps, 1)

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
    uint32_t rank;

    if (argc < 2 || spank_get_item(spank, S_TASK_GLOBAL_ID, &rank) != ESPANK_SUCCESS)
        return -1;
    if (strtoul(argv[0], NULL, 10) != rank)
        return 0;
    if (strcmp(argv[1], "die") == 0)
        raise(SIGKILL);
    while (argc > 2 && access(argv[2], F_OK) < 0)
        usleep(20 * 1000);
    return 0;
}
