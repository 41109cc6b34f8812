bind-policy(7)

# NAME

bind-policy - the language that says where a step's tasks run

# SYNOPSIS

*srun --bind-policy=*_WORD_[,_WORD_...] _PROGRAM_

# DESCRIPTION

One language serves *--bind-policy* on srun, sbatch and salloc, *default=* in
plugstack.conf, *bind-policy*(1) and *libbind*(3).

Words are separated by commas, and a comma before a digit continues a list, as
in *cpus=0-3,8-11,mem=bind*. Letter case, spaces round a word and empty words do
not matter. Of a repeated word the last counts, except for *avoid=*, which adds
up. Quote a policy that has a \* in it.

A job's words override the site's, word by word. A step's policy replaces its
job's, unless it begins with *+*, as in *+verbose*.

Where the site's default is *off* or *safe*, any word of the job's but *verbose*
and *help* also means *auto*. The words under FABRIC and *mpirun*, though, leave
*safe* as it is.

Below, the first value of each word is its default. A _domain_ is the step's
cores that share a package and the same local NUMA nodes. A _cache_ is the part
of a domain under one L3. A _CPU_ is a hardware thread. A _size_ is what
*threads=* or *--cpus-per-task* gives a task.

# CPUS

*auto*, *compact*, *off*
	Spread the tasks over the domains, and let them divide the step's cores. Or
	fill one domain after another, with one core a task unless a size is given.
	Or do nothing at all.

*safe*
	Keep the launcher's masks, memory policy and environment, with two exceptions.
	A step that could run out of fabric contexts gets the settings that prevent
	it. And tasks that each have their own mask and GPUs trade masks to be beside
	them. Words about CPUs, memory, GPUs or threads have no effect beside it.

*threads=*_N_
	Give each task the cores for _N_ threads, and no more. A step without that
	many is refused, except under *threads=1*, which can be overcommitted.

*threads=*_N_,_N_,...
	A size for each task in turn, starting again on each node. _N_\*_K_ is _K_
	tasks of size _N_, and the last size stands for the rest: *threads=16,16,1* is
	two large ranks and any number of small ones. A task lies inside a domain if
	all can, and tasks keep their order where that costs nothing.

*spare=*_N_
	Leave the last _N_ cores of each mask out of its thread count and *OMP_PLACES*,
	and list their CPUs in *LIBBIND_SPARE_CPUS*, for progress or data-loading
	threads. They are added to *threads=* and, if the step has the cores, to
	*--cpus-per-task* or your *OMP_NUM_THREADS*. A step that cannot be given them
	is refused. A site's *spare=* gives way instead, and *spare=0* undoes it.

*smt=all*|_N_
	The hardware threads to use on each core. With *all* a mask holds whole
	cores, and a core counts as one thread. With _N_ it counts as _N_, or as many
	as it has.

*bind=core*|*l3*|*numa*|*socket*|*node*
	Widen each mask to this level, inside the step's CPUs and short of other steps'
	claims. The thread count stays as it was. *core* widens nothing.

*order=cpu*|*gpu*|*cyclic*
	Number the tasks along the CPUs, along the GPUs, or round the domains.

*cpus=*_LIST_, *numa=*_LIST_
	Use only these CPUs, or these NUMA nodes and the CPUs beside them, by OS
	number. They narrow the step's CPUs and never widen them. A step that is left
	with none is refused.

*reserve=*_N_[*:node*|*:socket*|*:numa*|*:l3*]
	Keep the first _N_ cores of each free. They are counted on the whole machine,
	so a step that Slurm has already kept off them loses no more.

*cores=all*|*performance*|*efficiency*
	The kind of core to use on a hybrid chip. Cores go by their type or, where hwloc
	gives none, are performance cores within 10% of the top frequency. On any
	other chip every core is a performance core.

*--cpus-per-task=*_N_ is a size too, unless *threads=* is given: _N_ CPUs on as
few cores as hold them, and _N_ threads. The cores are the task's alone while
cores last. Where *--overcommit* makes that more CPUs than there are, the tasks
divide the CPUs instead.

# MEMORY

*mem=local*|*prefer*|*bind*|*interleave*|*hbm*|*off*
	Use the kernel's first touch, which binding makes local. Prefer the task's
	NUMA nodes. Insist on them, so that the task is killed when they are full.
	Interleave over the step's. Prefer the nearest high-bandwidth memory, or where
	there is none warn and use *local*. Leave even an inherited policy.

GPU memory, CXL memory and nodes without CPUs are used only where *numa=* names
them, or the step may use nothing else. Where first touch would not keep to
*numa=*, *local* becomes *prefer*. Before Linux 5.15, a task can prefer only the
first of its nodes.

# GPUS AND ADAPTERS

*gpu=keep*|*split*|*all*|*off*|_N_
	Change nothing that a task sees, and place it beside its GPUs if Slurm gave it
	its own. Divide the step's GPUs among the tasks. Keep all visible, with task
	_i_ beside GPU _i_. Ignore GPUs. Give each task _N_, shared between tasks if
	they are too few for all.

*gpu=*_N_,0,...
	A list as for *threads=*, in which tasks with 0 take no GPU and see none:
	*gpu=1,1,1,1,0* is four GPU ranks and then I/O ranks. All but the zeros must be
	equal. Without a size or a floor (below), the tasks with 0 get one core each,
	and the others divide the rest.

*tiles*
	Count each tile of an Intel card as a GPU, as in *gpu=split,tiles*.

*nic=auto*|*pin*|*off*
	Find each task's nearest fabric adapter, and select Omni-Path units. Also name
	the adapter to UCX, NCCL and the like. Ignore adapters.

# FABRIC

*fabric=auto*|*psm2*|*opx*|*tcp*|*off*
	Share Omni-Path contexts where the step would run out. Declare the use of
	PSM2, or of OPX. Keep the step off both. Leave the fabric alone.

*endpoints=*_N_
	The fabric endpoints that each task opens, MPI's included. The default is 1.

*share=*_N_
	Put _N_ tasks, up to 8, on each context even where there is room, leaving the
	rest for other steps.

*streams=*_N_
	Each task reads up to _N_ streams, an endpoint each: load the multiplexer.

*streams=auto*
	On a node with Omni-Path, load the multiplexer in case. This declares nothing,
	and suits a site's default.

*avoid=xpmem*, *avoid=ucx-osc*
	Steer Open MPI round a crash in *MPI_Finalize* after a large collective write,
	or one in one-sided windows. Each adds to any list already set.

A step _declares_ fabric use with *fabric=psm2*, *fabric=opx*, *endpoints=*,
*share=* or *streams=*_N_. It then holds a claim on its contexts, and is refused
if they cannot be had. Any other step claims none and is never refused.

# OTHER WORDS

*omp=auto*|*pin*|*off*
	Set *OMP_NUM_THREADS* where a size was given or the node has several tasks.
	Set it in any case, with *OMP_PLACES* and *OMP_PROC_BIND*. Set nothing.

*mpirun*
	Also bind the ranks that mpirun or mpiexec starts in this job, under Open MPI,
	MPICH or Intel MPI. Give it to sbatch or salloc. mpirun's own *--bind-to*,
	*--map-by* or agent wins. A step that starts a launcher is then left alone.

*verbose*
	Print each node's plan with its reasons.

*help*
	Print the table of words.

# STEPS THAT SHARE CPUS

If the job gives a policy, a step with a size or under *compact* takes the cores
that other steps have claimed least, and claims them. Under *gpu=*_N_ it does
the same with GPUs. So steps under *srun --overlap*, or one user's launches
under *bind-policy exec*, keep apart while there is room. A claim never makes a
step wait or fail, and ends when its tasks do, in whatever way.

A step chooses only among the CPUs that Slurm gave it, and with
*--cpus-per-task* Slurm gives it no more than it needs. So size steps that
overlap with *threads=*.

# WHAT IS LEFT ALONE

Your own choice wins. An explicit *--cpu-bind*, *--mem-bind* or *--gpu-bind*, or
a variable that you set, is kept, and the rest of the plan fits round it.
*--cpu-bind=none* with no policy of the job's own means *off*.

A step with no size of its own has a _floor_: no task gets fewer CPUs than the
job asked for each, by *--cpus-per-task* or *--cpus-per-gpu*, or than your
*OMP_NUM_THREADS*. Where the step's CPUs cannot hold that for all, there is no
floor, and a job that gave no policy keeps the launcher's masks, as under *safe*.
Any step keeps them, with a warning, when it is in doubt which CPUs or GPUs are a task's own.

A site's default that binds takes more care with a job that gave no policy:

- A node's lone task, and a step under *--pty*, *--multi-prog* or
  *--external-launcher*, keep their masks and get no thread count.
- In a step that holds GPUs, a task stays on the socket that Slurm bound it to,
  unless its own GPU is elsewhere.

A variable that an outer launch set is not yours in an inner one, which replaces
or removes it. *LIBBIND_SET* and *LIBBIND_WAS_*\* carry that record; leave them
as they are. Nor is a GPU list yours that merely repeats the step's allocation.

A step that starts another launcher gets no thread variables unless the job
gives *threads=* or *omp=*, and none that number its ranks, such as
*MPI_LOCALRANKID*, unless it declares fabric use. The launchers known are flux,
orted, prted, orterun, prterun, mpirun, mpiexec, Hydra's proxies and torchrun. A
site can add more.

The defaults hide no GPU, pin no thread and name no adapter to UCX or NCCL,
since each of those breaks common programs.

# PROMISES

These hold under *auto* and *gpu=split* for every topology, CPU set and task
count. Earlier ones outrank later ones, and a given size outranks *threads*,
*local*, *fair* and *aligned*. The floor outranks *local*, *fair*, *aligned* and
*gpu-near*.

*valid*
	Every task has CPUs, all of them the step's.

*exclusive*
	While cores last, none is shared. After that no CPU is, and cores fill evenly.

*balanced*
	With more tasks than CPUs each task has one, and loads differ by at most one.

*threads*
	Every task's thread count is the number of cores in the smallest mask.

*local*
	With at least as many tasks as domains, no task spans two.

*together*
	While cores last, a mask is an unbroken run of whole cores in hwloc's order.

*memory*
	A task's NUMA nodes are the ordinary host memory that is local to it or, where
	it has none, the nearest.

*gpu-even*
	Every GPU is used, and tasks for each GPU, or GPUs for each task, differ by at
	most one.

*fair*
	The smallest share of cores is the largest that fits inside domains. With few
	tasks it is at least domains/tasks whole ones, rounded down. Nearness to GPUs
	may cost half of it, never more.

*gpu-near*
	Within that cost, a task runs on its GPU's cores.

*gpu-match*
	No trade of GPUs between two tasks would put more beside their tasks.

*spread*
	Without GPUs, the fullest domain, in tasks for each core, is as empty as can
	be.

*aligned*
	Without GPUs, no task spans two caches unless that makes the smallest share
	larger.

*even*
	Where domains tie for a task, it goes to the package that has fewer.

Keeping them can leave cores idle. *verbose* says which, and why.

# LIMITS

A node may have 65,536 tasks, 8,192 CPUs, 64 Omni-Path units, and 1,024 each of
NUMA nodes, GPUs and adapters. A task may have 4,096 streams. A policy may be
4 KiB long, with 1,024 changes of number in a list, and a topology file 16 MiB.
Anything past these is refused.

# EXAMPLES

See what four tasks would get on a two-socket node:

```
$ bind-policy plan -n 4 --topology 'pack:2 [numa] core:8 pu:2' threads=2,mem=bind
```

Run one task for each GPU, away from the first core of each L3:

```
$ salloc --gpus 4 --exclusive srun -n 4 --bind-policy=gpu=split,reserve=1:l3 ./app
```

# SEE ALSO

*bind-policy*(1), *libbind*(3), *bind_policy*(8), *srun*(1)
