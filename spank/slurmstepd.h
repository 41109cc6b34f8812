/* The plugin's part in slurmstepd, hook by hook. */
#pragma once

#include <libbind.h>
#include <slurm/spank.h>

/* As root, and unheard by the user. It borrows `launch`, which is NULL for want of memory. */
void slurmstepd_prepare(spank_t spank, struct libbind_launch *launch);

/* With the user's rights, before the tasks are forked. */
void slurmstepd_describe(spank_t spank);

/* As root, once Slurm has bound a task, and before any task goes on. */
void slurmstepd_task_forked(spank_t spank);

/* In each task, which it ends if the step is refused. */
void slurmstepd_task_init(spank_t spank);

void slurmstepd_task_exit(spank_t spank);
void slurmstepd_exit(void);
