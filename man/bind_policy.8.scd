bind_policy(8)

# NAME

bind_policy - Slurm plugin that binds tasks to CPUs, memory, GPUs and the fabric

# SYNOPSIS

In _plugstack.conf_:

*optional* _LIBDIR_*/slurm/bind_policy.so* [_ARGUMENT_...]

# DESCRIPTION

*bind_policy.so* is a SPANK plugin. It adds *--bind-policy=*_POLICY_ to *srun*,
*sbatch* and *salloc*, plans each step once on each of its nodes, and binds
every task just before it starts. _POLICY_ is written in the language of
*bind-policy*(7). A job's words override the site's default, word by word.

A policy given to *sbatch* or *salloc* applies to the job's *srun* steps. A
step's own replaces it whole, even if it is only *verbose*, unless it begins
with *+*, as in *+verbose*. Of a repeated option the last holds. The batch
script, the extern step and the interactive step are never bound; the word
*mpirun* reaches the ranks that a script starts without *srun*.

A heterogeneous job or step has one policy: its first component's under *sbatch*,
and otherwise the last one given. A job that is submitted from another inherits
its policy with its environment, and Slurm ranks that above an *#SBATCH* line.
If it cannot meet that policy, it drops it. A warning names each one that is lost.

The plugin must be on the nodes and wherever jobs are submitted, built for the
same Slurm release, such as 24.11. It works alike as *required* and as
*optional*, but a *required* plugin that does not load stops every job.

# ARGUMENTS

Arguments are separated by spaces and hold none. Each step reads them anew.

*default=*_POLICY_
	The default policy, *auto* if not given. Under *default=safe* a job that
	gives no policy keeps Slurm's masks: see *safe* in *bind-policy*(7). Under
	*default=off* the plugin acts only on jobs that give a policy.

*whole-node=*_POLICY_
	Replaces *default=* on a node of which the job holds every core, apart from
	the node's specialised cores.

*default.*_PARTITION_*=*_POLICY_
	Replaces both of those for the jobs of one partition. It can be given for
	any number of partitions.

*reserve=*_N_[*:node*|*:socket*|*:numa*|*:l3*]
	Keeps tasks off the first _N_ cores of each. It holds under every policy,
	*off* included, and narrows a *--cpu-bind*. Slurm still allocates these
	cores, and a program can still change its own mask; to take cores from jobs
	altogether, use *CoreSpecCount* in *slurm.conf*(5).

*record=log*, *record=*_FILE_
	Leaves one line of JSON for each step on each node, for *bind-policy report*.
	*log* puts it in slurmd's log at level *info*, and needs *SlurmdLogFile*, as
	Slurm cuts a line for syslog at 500 bytes. _FILE_ is a regular file on the
	node's own disk. It is created with mode 0600, opened anew by each step, and
	gets each line whole or not at all. A failure is only logged. A batch script
	itself leaves no record.

*log-only*
	Plans every step and puts the plan in slurmd's log, at level *info*, with a
	record unless *record=* sends that elsewhere. Nothing is bound, set, claimed
	or refused on the node. A job that gives a policy is told so.

*state=*_DIRECTORY_
	Where the plugin keeps its files, in a subdirectory named after the node.
	The default is _/run/bind-policy_. It must be local to the node, and
	writable by root alone.

*adapters=*_LIST_
	The adapters that tasks may be given: names or shell patterns, separated by
	commas, such as *mlx5_0,mlx5_[23]*. Leave out those that serve storage or
	management.

*launchers=*_LIST_
	More programs that start tasks of their own, separated by commas. A step
	that runs one gets no thread or rank variables unless its policy asks.

*mux=*_PATH_
	The endpoint multiplexer that *streams=* loads, if not the installed one. The
	guard of shared contexts is looked for in _share/_ beside it, and
	*streams=auto* loads it through the links in _auto/_ there.

*command=*_PATH_, *hydra-hook=*_PATH_
	The *bind-policy* and the _libbind-hydra.so_ that the word *mpirun* uses, if
	not the installed ones.

*mpibind*
	Adds *--mpibind*, and honours *MPIBIND_RESTRICT* and
	*MPIBIND_RESTRICT_TYPE*, so that scripts written for mpibind keep running.
	mpibind's own plugin must not be loaded too.

A wrong argument stops no job. It is ignored, and every default becomes *off*
until it is mended, since it may be the one that was to keep the plugin from
some jobs. slurmd logs it at start, and each step prints one warning.

# SLURM'S OWN OPTIONS

*-c*, *--cpus-per-task*
	Sizes each task, where Slurm applies it to the step. On a node declared with
	one CPU for each core it counts cores. A job's *-c* that Slurm does not
	apply, and *--cpus-per-gpu*, are the least that a task gets.

*--threads-per-core*, *--hint=nomultithread*
	Limit the hardware threads used on each core.

*--cpu-bind*, whether typed, exported or set by a *cli_filter*
	The masks stay Slurm's, and memory, GPUs and the fabric fit round them.
	*none* means *off*, unless the job gives a policy. *verbose* and *quiet*
	alone are not a binding. *verbose* prints Slurm's mask, and a task that the
	plugin moves then prints its true one.

*CpuBind=* on the node or partition, or a binding in *TaskPluginParam*
	The masks stay Slurm's, unless the job gives a policy. A *CpuBind=* that was
	set only with *scontrol* is not seen, unless it is *none* on a whole node.

*--pty*, *--multi-prog*, *--external-launcher*
	The masks stay Slurm's and no thread count is set, unless the job gives a
	policy. So too for a node's lone task.

*--ntasks-per-socket*, *--distribution* with a second level or *plane*
	The masks stay Slurm's. A distribution over nodes alone changes nothing.

*--mem-bind*
	The memory policy stays Slurm's, and *local* means beside the CPUs that the
	task ends up on. With *map_mem*, *mask_mem* or *rank* the masks stay Slurm's
	too, unless the job gives a policy.

*--gpus-per-task*, *--gpu-bind*, *--ntasks-per-gpu*
	Each task keeps the GPUs that Slurm gave it, and is placed beside them.
	*--gpu-bind=none* gives way only to a *gpu=* of the job's own.

A job is warned where one of these overrides words of its own that choose CPUs.
Where the plugin replaces Slurm's masks it removes *SLURM_CPU_BIND* and its
three companions from the task's environment. The masks that a nested *srun*
inherits from an outer step do not count as the user's.

# THE STEP'S CPUS AND GPUS

A step is planned on exactly its own CPUs. With task/cgroup they are its cpuset.
Otherwise they follow from Slurm's list of the step's cores, whose numbers can go
stale or mean hardware threads. With task/affinity the list is believed only
where Slurm's masks bear it out and no CPU is offline; else the step is planned
on the CPUs of those masks. If they are only part of the step, as under
*--hint=nomultithread*, a job that gives a policy asks slurmctld for the node's
declaration, which may bear out the rest.

With neither plugin, and for *whole-node=*, slurmctld may be asked how the node
is declared. Its answer is kept for a minute, and a launch waits two seconds for
it at most. The CPUs of part of a node then cannot be told if the node is not as
declared, if its cores differ in threads, or if the list is too ragged for
Slurm's 1,023 bytes. The masks stay Slurm's, with a warning.

A step's GPUs are those of *SLURM_STEP_GPUS*; one for which Slurm lists none is
given none. Under *ConstrainDevices=yes* a task's own are those whose device
files it can open. The files come from _gres.conf_, or under *AutoDetect* from
the driver. Without a device cgroup, _gres.conf_ must list all the node's GPUs in
the order of the vendor's runtime. Where a task can open other GPUs than Slurm
tells it of, as under *--gres-flags=allow-task-sharing*, the masks stay Slurm's,
with a warning.

If *HWLOC_XMLFILE*, *HWLOC_SYNTHETIC* or *HWLOC_FSROOT* in slurmd's environment
describes a machine with more CPUs than the real one, steps are planned for it and
get their variables, but no mask or memory policy.

# DIAGNOSTICS

Messages begin with *bind-policy:* and the node's name. They go to the standard
error of the node's first task, and to slurmd's log.

A wrong policy is refused by *srun*, *sbatch* or *salloc* before a job exists,
and is checked again on the node. A request that a node cannot meet starts no
task there, prints one line for the node, and cancels the step on its other
nodes. A task that the kernel refuses to bind cancels the step likewise. If the
job gave no policy, the step or the task instead runs as Slurm placed it, after
one warning for the node. No failure drains a node. If slurmctld does not answer,
the node goes on trying to cancel the step for ten minutes.

One task plans for the others. Where Slurm divides the GPUs it first waits for
every task that is alive. Either wait ends after 10 seconds in which no task has
arrived, or 120 if the job gave a policy.

A plan's warnings are printed by the node with the most tasks. Other nodes log
theirs, and print only those that come of their own ledger. Under *verbose*
every node prints its plan.

# FILES

_/run/bind-policy/NODE/_
	The cached description of the node, its declaration, and the ledger of
	claims. All are rebuilt when missing; remove the ledger only while
	no step runs.

# EXAMPLES

Bind the jobs of one partition and those that hold whole nodes, and leave the
rest as Slurm made them:

```
optional /usr/lib64/slurm/bind_policy.so default=safe whole-node=auto default.gpu=gpu=split
```

See what a step gets:

```
$ srun -n 4 --bind-policy=verbose bind-policy show
```

# SEE ALSO

*bind-policy*(1), *bind-policy*(7), *spank*(8), *srun*(1)
