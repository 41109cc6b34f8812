/* The plugin's part in slurmstepd, hook by hook. None fails, since that can drain the node. */
#pragma once

#include "site.h"

#include <slurm/spank.h>

/* As root, and unheard by the user. */
void remote_prepare(spank_t spank, const struct site *site);

/* With the user's rights, in the step's cpuset, before the tasks are forked. */
void remote_plan(spank_t spank);

/* In each task, which it ends if the step is refused. */
void remote_task_init(spank_t spank);
void remote_task_exit(void);
void remote_exit(void);
