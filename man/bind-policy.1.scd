bind-policy(1)

# NAME

bind-policy - plan, apply and check the binding of a step's tasks

# SYNOPSIS

*bind-policy plan* [_OPTION_...] [_POLICY_]

*bind-policy exec* [_OPTION_...] [_POLICY_] *--* _COMMAND_ [_ARGUMENT_...]

*bind-policy show* [_OPTION_...]

*bind-policy audit* [_OPTION_...] [*--job* _ID_ | _PID_...]

*bind-policy report* [_OPTION_...] [_FILE_...]

*bind-policy doctor* [_OPTION_...]

*bind-policy* *--help* | *--version*

# DESCRIPTION

*bind-policy* uses the same planner as *srun --bind-policy*. _POLICY_ is written
in the language of *bind-policy*(7), as one argument or several, and is *auto*
if left out. It may also be written as for srun, *--bind-policy=*_POLICY_.
Options may stand before or after it. Every command takes *-h* or *--help*.

The site's defaults in plugstack.conf are not read. To see a job's plan at such
a site, give the site's words first.

# PLAN

Prints where a step's tasks would run, and why. It changes nothing.

On this machine the step has the caller's own CPUs and memory nodes, and is
planned round the contexts, cores and GPUs that Slurm steps have claimed. With
*--topology* it has the whole of that node. In both cases the caller's
environment stands for the job's.

*-n*, *--ntasks* _N_
	The tasks on the node, up to 65,536. The default is 1.

*-c*, *--cpus-per-task* _N_
	The CPUs for each task, as with srun.

*--topology* _XML_|_TEXT_
	Plan for another machine, given as a file from *lstopo*, which may be gzipped,
	or as an hwloc synthetic description. *-* is standard input. Version 3 of the
	XML needs hwloc 2.10. hwloc is slow to build a synthetic level of thousands of
	objects if its type is not named, or if *indexes=* is given and its count is prime.

*--cpus* _LIST_
	The step's CPUs, by OS number, such as 0-3,8. The step keeps every GPU.

*--gpus* _LIST_
	The step's GPUs, by number from 0, PCI address or UUID. Unlike srun's option it
	is not a count: four GPUs are 0-3.

*--adapters* _NAMES_
	Use only these fabric adapters: names or shell patterns, separated by commas.

*--contexts* _N_[,_N_...]
	Each Omni-Path unit's contexts, all free; 0 is a unit that is down. With
	*--topology*, contexts are budgeted only if this is given.

*--state* _DIR_
	The plugin's directory for this node; see *FILES*.

*--json*
	Print JSON instead of the table.

*--svg* _FILE_
	Also draw the node and its tasks in _FILE_.

The JSON is one object. Later versions may add keys.

```
{"format": 1,
 "policy": "auto",
 "tasks": [{"task": 0, "cpus": "0-3", "threads": 2,
            "memory": {"policy": "local", "nodes": "0"},
            "gpus": [], "nics": [],
            "env": {"OMP_NUM_THREADS": "2"}}],
 "notes": []}
```

A GPU is its PCI address, with /0, /1 and so on for partitions, tiles and slices;
a slice whose card is not known has "unknown" for its address. *env* holds only
the changes to the environment, and null removes a variable. A byte that is not
UTF-8 appears as U+FFFD.

# EXEC

Binds one task, sets its variables, and runs _COMMAND_ in the same process.
Start it once for each task, under any launcher. Every task makes the same plan
for the node and takes its own part. The node's first task prints the plan's
warnings, or with *verbose* the whole plan, on standard error.

The task's number and the node's count come from the innermost of these
launchers, as the process tree shows it. A launcher is recognised by its first
variable together with the one in brackets, the rank over all nodes.

*Open MPI*
	OMPI_COMM_WORLD_LOCAL_RANK and OMPI_COMM_WORLD_LOCAL_SIZE
	(OMPI_COMM_WORLD_RANK).

*Hydra* (MPICH and Intel MPI)
	MPI_LOCALRANKID and MPI_LOCALNRANKS (PMI_RANK or PMI_ID). PSM2 reads the same
	pair, so where ranks share the contexts of several units it is rewritten to
	count each unit's ranks.

*Flux*
	FLUX_TASK_LOCAL_ID, and FLUX_JOB_SIZE on one node (FLUX_TASK_RANK). On several
	nodes each task asks *flux job taskmap*, unless *-n* is given.

*PALS*
	PALS_LOCAL_RANKID and PALS_LOCAL_SIZE (PALS_RANKID).

*torchrun*
	LOCAL_RANK and LOCAL_WORLD_SIZE (RANK).

*Slurm*
	SLURM_LOCALID and SLURM_GTIDS (SLURM_PROCID). A batch script is one task.
	SLURM_CPUS_PER_TASK gives the size, if the step's CPUs hold it.

A script that only repeats its launcher's numbers in another's variables, as
LOCAL_RANK=$SLURM_LOCALID does, is not a launcher. With no launcher the step is
one task. The options override what is found:

*-n*, *--ntasks* _N_
	The tasks on this node.

*-r*, *--local-rank* _N_|*any*
	This task's number among them, from 0. No launcher is then looked for, so
	give *-n* too. The step's CPUs are this task's own, unless *--cpus* is given.
	With *any*, as for the workers of *xargs -P*, the task takes the first number
	that no running task with the same options and policy has.

*-c*, *--cpus-per-task* _N_
	The CPUs for each task.

*--cpus* _LIST_
	The step's CPUs on this node.

*--name* _TEXT_
	The step's name, from which its fabric key is made. It should be the same for
	all the step's tasks and differ from any other step's.

*--state* _DIR_
	The plugin's directory for this node; see *FILES*.

*--agent* _TEXT_
	The site's arguments and the job's policy, as the word *mpirun* passes them to
	each rank. The options with which the user has mpirun bind are then obeyed.

A launcher may have bound the task already. Under Open MPI, Hydra, Flux and
torchrun, the step's CPUs are those of the launcher's own process, so its binding
is replaced. Under Slurm they are the masks that Slurm gave the node's tasks,
taken together. Where the step's CPUs cannot be told from other jobs', *exec*
refuses, and names the option that turns the launcher's binding off. In a
container that hides the launcher's process, turn its binding off or give
*--cpus*. Give it with a CPU set or rank file of Open MPI's too: version 5 does
not tell the tasks on other nodes of those.

Slurm's *--mem-bind* is kept.

The step's GPUs are those that Flux put in CUDA_VISIBLE_DEVICES, or else those
that Slurm gave the step or, in its script, the job. Outside both, a list of
visible GPUs is the user's, and is kept. Where Slurm has divided the GPUs among
the tasks, they keep Slurm's masks too.

*exec* plans round the claims of Slurm steps and of the same user's other
launches, but for the one that it runs in. Its own claims go in the user's
ledger (see *FILES*), where Slurm steps and other users do not look, and end
with its last task. All its tasks plan round what the first of them found.
Several that are numbered by hand, and have no *--name*, do not count contexts
that are in use without a claim.

# SHOW

Prints one line of what the kernel and the environment hold for the calling
process. It consults no plan, so it checks any launcher's binding.

```
host=n1 rank=3 cpus=6-7 mem=bind nodes=0 OMP_NUM_THREADS=2
```

*rank* is the launcher's, over all nodes. *mem* is the kernel's policy:
*default* and *local* both place a page on the node that first touches it.
*nodes* lists the policy's nodes or, if it has none, all that are allowed.
Whichever thread, GPU, adapter and fabric variables are set come last. A space,
a backslash or a byte that is not printable ASCII appears as \\xNN.

*--threads*
	Also start OpenMP's threads as a program would, and print a line for each,
	with its mask and the CPU that it is on. This needs GCC's runtime, libgomp.

*--json*
	Print one line of JSON instead, with the keys *format*, *host*, *rank*,
	*cpus*, *mem*, *nodes*, *env* and, with *--threads*, *threads*.

# AUDIT

Looks at running tasks from outside, however they were launched, and changes
nothing. Run it as their user or as root. It takes the given processes with
their descendants or, with no _PID_ or job, all of the caller's on this node;
root sees every user's. A thread's ID stands for its process.

For each task it prints the busy threads, the mask, the CPUs that they last ran
on, the private memory on each NUMA node, and the GPUs and adapters that it has
open. It ends with the *FINDINGS*, each with the policy that cures it. A thread
is busy if it ran for longer than it slept, so helper threads do not count.

*-j*, *--job* _ID_
	A Slurm job as squeue prints it, such as 12, 12_3 or 12+1, or one step as in
	12.0 or 12.batch. A heterogeneous job's first number takes in all its components.
	It starts one more step with *srun --overlap*, which only the job's
	owner may do, and shows nodes that are alike once. Each node needs
	*bind-policy* at the same path.

*--here*
	With *--job*, look at this node alone, and start no step.

*--sample* _SECONDS_
	How long to watch the threads. The default is 0.5.

*--threads*
	Also list each thread.

*--json*
	Print one line of JSON for each look, with every node.

*--svg* _FILE_
	Also draw the masks of the first step that has findings, or else is busy. With
	*--json*, a _FILE_ of - puts each node's picture under its key *svg*.

*--watch*
	Look again until the tasks end: every 2 seconds, or every 10 through srun.

Colour is used only on a terminal, and not if *NO_COLOR* is set.

# REPORT

Sums up the records that the plugin writes under *record=* or *log-only*; see
*bind_policy*(8). They may be bare or inside slurmd's log. With no _FILE_, or
with -, it reads standard input. Other lines are skipped and counted.

It prints the steps that changed, would change, were refused, or ran with a
policy that could not be met; the *FINDINGS* by program, user and partition,
worst first; and the programs that would gain from *auto* or be at risk under
it. A step counts once, whatever its nodes.

*-j*, *--job* _ID_
	Explain one job, or one step as in 12.0: each task's mask as Slurm gave it, as
	it ran, and as *auto* or, under *log-only*, its policy would give it.

*-a*, *--all*
	List every step and row, not the first ten.

*--json*
	Print JSON instead, with every row.

# FINDINGS

*threads-exceed-cpus*
	A task has more busy threads, or asks for more, than its mask has CPUs.

*cpus-shared*
	Tasks share CPUs while others of the job's are idle.

*cores-idle*
	Cores that the step holds are in no mask.

*unbound*
	Several tasks each span the same several memory domains.

*memory-remote*
	Most of a task's pages are on other domains than its CPUs (*audit* only).

*gpu-far*, *adapter-far*
	A task uses a device that is not beside its CPUs.

*contexts-short*
	The step could open more endpoints than the node has fabric contexts.

*mask-shrank*
	A task has fewer CPUs than Slurm gave it (*report* only).

docs/findings.md has the exact rules, and the keys of the JSON.

# DOCTOR

Checks this node and changes nothing. A line that starts with *FAULT* says what
to do, and makes the exit status 1. It prints:

- the plugin's line in plugstack.conf, or in a file that it includes. A wrong
  argument is a fault, and so is a path that cannot work;
- the state of the ledger, with the CPUs and GPUs that steps have claimed;
- each Omni-Path unit's link, its total, free and promised contexts, and the
  steps that hold them;
- the versions of libpsm2 and libfabric, with the providers that work;
- whether the plugin was built for the installed Slurm.

*--plugstack* _FILE_
	Slurm's plugstack.conf. By default it is beside *SLURM_CONF*, or in /etc/slurm.
	Give it where slurm.conf sets *PlugStackConfig*, and on a configless node, which
	has it in /run/slurm/conf.

*--plugin* _FILE_
	The plugin. By default it is the one that plugstack.conf names, or else where
	the build would install it.

*--state* _DIR_
	The plugin's directory for this node, in place of plugstack.conf's; see *FILES*.

# EXIT STATUS

*0*
	Success.

*1*
	The request cannot be met, the output cannot be written, *doctor* found a
	fault, or *audit* has a finding.

*2*
	A wrong call or policy, or a number past a limit. Also any failure of *audit*
	to look, so that its 1 always means a finding.

*exec* exits as _COMMAND_ does; with 127 if that is not found, and 126 if it
cannot be run.

# ENVIRONMENT

*HFI_SYSFS_PATH*
	The sysfs directory of Omni-Path unit 0, as for libpsm2.

*SLURM_CONF*
	The path of slurm.conf, beside which *doctor* looks for plugstack.conf.

*SLURMD_NODENAME*
	The node's name in Slurm. The default is the short host name.

*TMPDIR*
	Where *exec* keeps its own cache. The default is /tmp.

# FILES

/run/bind-policy/_NODENAME_
	The plugin's description of the node and its ledger of claims. Give *--state*
	if the site has moved it.

$TMPDIR/bind-policy-_UID_-_HOST_
	The description of the node that *exec* shares among a user's tasks where the
	plugin has none that fits. It can be deleted at any time.

/dev/shm/bind-policy-_UID_-_NODENAME_
	The ledger of a user's own launches: *exec*, mpirun, Flux and Python.

# EXAMPLES

Plan eight tasks on a two-socket machine, keeping a core of each socket free:

```
$ bind-policy plan -n 8 --topology 'pack:2 [numa] core:17 pu:2' reserve=1:socket
```

Draw a plan for a node from its topology file:

```
$ bind-policy plan -n 4 --topology node.xml --svg plan.svg gpu=split
```

See what a step really gets:

```
$ srun -n 4 bind-policy show
```

See where OpenMP puts each thread:

```
$ OMP_PLACES=cores srun -n 2 -c 4 bind-policy show --threads
```

Bind the ranks of an MPI launcher:

```
$ mpirun -n 2 bind-policy exec mem=bind -- ./app
```

# SEE ALSO

*srun*(1), *lstopo*(1), *libbind*(3), *bind-policy*(7), *bind_policy*(8)
