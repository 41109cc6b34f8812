libbind(3)

# NAME

libbind - choose CPUs, memory, GPUs and fabric contexts for a step's tasks

# SYNOPSIS

*#include <libbind.h>*

Compile and link with the flags from *pkg-config --cflags --libs libbind*. The
header serves C and C++, and gives each prototype in full.

# DESCRIPTION

A launcher describes the _node_ and the _step_ that it will start there, and lets
a _launch_ decide what becomes of them. Each task then applies its part of the
_plan_ and takes its environment. A program that only wants a plan can make one
from a _policy_.

A function that takes _error_ returns NULL or -1 when it fails and, unless
_error_ is NULL, stores there an error that the caller frees. The library never
prints, exits or aborts.

Every type is opaque. Arguments are copied or only read, unless said to be
borrowed. A returned *char \** or *char \*\** is the caller's, to pass to *free*(3);
a *const char \** belongs to its object. Every freeing function accepts NULL.

A NULL string, list or policy means "not given", and the default applies. Where
there is none, as for a node or a step, a function that takes _error_ refuses it.
Any other function takes a NULL object for an empty one.

There is no global state. Any number of threads may use one object through const
pointers.

A _list_ is in the kernel's form, such as 0-3,8.

## Version and errors

*libbind_version*()
	Returns the library's version.

*libbind_free*(_memory_)
	As *free*(3), for a language that cannot call that.

*libbind_error_code*(_error_)
	Returns *LIBBIND_ERROR_UNMET* for a sound request that this node or step cannot
	meet, *LIBBIND_ERROR_INVALID* for a wrong call, policy or topology or a number
	past a limit, *LIBBIND_ERROR_SYSTEM* for a failed system call, or
	*LIBBIND_ERROR_MEMORY*.

*libbind_error_message*(_error_)
	Returns one line of printable text, fit to show the user.

*libbind_error_free*(_error_)
	Frees an error.

## The policy

*libbind_policy_parse*(_site_, _text_, _error_)
	Parses a job's _text_, in the language of *bind-policy*(7), over the _site_'s
	policy. Either may be NULL.

*libbind_policy_flags*(_policy_)
	Returns those that hold of *LIBBIND_POLICY_OFF*, *LIBBIND_POLICY_SAFE*,
	*LIBBIND_POLICY_VERBOSE* and
	*LIBBIND_POLICY_HELP*, for those words; *LIBBIND_POLICY_ASKS*, if the job gave
	any word but the last two; and *LIBBIND_POLICY_DECLARES*, if the step declares
	that it uses the fabric. Printing the plan or the help is the launcher's part.

*libbind_policy_text*(_policy_, _error_)
	Returns the words in a fixed order and spelling.

*libbind_policy_word*(_policy_, _word_, _error_)
	Returns a word as it would be typed, such as "gpu=split" for "gpu", or "".

*libbind_policy_origin*(_policy_, _word_)
	Returns who gave it: *LIBBIND_ORIGIN_SITE*, *LIBBIND_ORIGIN_JOB* or
	*LIBBIND_ORIGIN_NONE*.

*libbind_policy_help*(_error_)
	Returns the table of all the words.

*libbind_policy_free*(_policy_)
	Frees a policy.

## The node

*libbind_node_discover*(_cache_, _error_)
	Describes this whole machine, with the present state of its links and contexts.
	_cache_ is NULL, or directories, separated by colons, that save discovering the
	machine again. All are read; only the last is created and written.

*libbind_node_load*(_topology_, _error_)
	Describes any machine, from an hwloc synthetic description or the path of an
	hwloc XML file, which may be gzipped. "-" is standard input.

*libbind_node_from_hwloc*(_topology_, _error_)
	Describes the machine of an hwloc topology that the launcher has loaded, which
	is not needed afterwards. If that is this machine, links and contexts are read
	too. hwloc leaves out GPUs and adapters unless told otherwise with
	*hwloc_topology_set_io_types_filter*(), and plans then say so.

*libbind_node_set_contexts*(_node_, _contexts_, _units_, _error_)
	Gives each Omni-Path unit's contexts, all free. 0 marks a unit that is down.
	One number stands for every unit, and numbers past the node's units add units.

*libbind_node_set_adapters*(_node_, _names_, _error_)
	Makes only these adapters eligible: names or *fnmatch*(3) patterns, separated
	by commas.

*libbind_node_count*(_node_, _part_)
	Counts *LIBBIND_PART_CPU* (hardware threads), *LIBBIND_PART_CORE*,
	*LIBBIND_PART_PACKAGE*, *LIBBIND_PART_GPU* or *LIBBIND_PART_UNIT* (Omni-Path
	units).

*libbind_node_cpus*(_node_, _part_, _indexes_, _error_)
	Returns the list of the CPUs, by OS number, in or beside the parts that
	_indexes_ lists. Parts count from 0 in hwloc's order.

*libbind_node_gpu*(_node_, _gpu_, _field_)
	Returns *LIBBIND_GPU_ADDRESS* (on PCI), *LIBBIND_GPU_FILE* or
	*LIBBIND_GPU_UUID*; "" if it is not known, and NULL past the last GPU.

*libbind_node_unit*(_node_, _unit_, _field_)
	Returns *LIBBIND_UNIT_ACTIVE*, *LIBBIND_UNIT_CONTEXTS* or
	*LIBBIND_UNIT_FREE_CONTEXTS* of a unit; 0 where it is not known.

*libbind_node_free*(_node_)
	Frees a node.

## The step

*libbind_step_new*(_tasks_, _error_)
	Makes a step that has the whole node and an empty environment.

*libbind_step_inherit*(_step_, _error_)
	Gives the step the calling thread's CPUs, memory nodes, environment and user,
	in place of any set before.

*libbind_step_set_environment*(_step_, _environment_, _error_)
	Copies the job's environment. The plan keeps the variables that the user set.

*libbind_step_set_text*(_step_, _field_, _value_, _error_)
	Sets one of these, or with NULL restores its default:

	- *LIBBIND_STEP_CPUS*, *LIBBIND_STEP_MEMORY*: the lists of the step's CPUs and
	  NUMA nodes, by OS number.
	- *LIBBIND_STEP_GPUS*: its GPUs, by number from 0, PCI address or UUID; empty for
	  none. A variable such as *CUDA_VISIBLE_DEVICES* that lists just these is the
	  launcher's, and *gpu=* divides it.
	- *LIBBIND_STEP_NAME*: the same on all the step's nodes, and unlike any other
	  step's. The fabric key is made from it; without a name the step gets none of
	  its own.
	- *LIBBIND_STEP_PROGRAM*: what the tasks run. Another launcher gets no thread or
	  rank variables unless the policy asks.
	- *LIBBIND_STEP_LAUNCHERS*: more programs that are launchers, separated by
	  commas.
	- *LIBBIND_STEP_RESERVE*: a value of *reserve* that no policy can take back.
	- *LIBBIND_STEP_MUX*: the multiplexer's path, if not the installed one.
	- *LIBBIND_STEP_KEPT_BY*: why the masks are kept, to follow "the masks are".
	- *LIBBIND_STEP_DOUBT*: why the tasks' own CPUs or GPUs are in doubt. The masks
	  stay, and this is the warning.
	- *LIBBIND_STEP_GPU_FILES*: the device file of each GPU that the launcher counts
	  on the node, in its order, separated by commas. Slices name their card's.

*libbind_step_set_number*(_step_, _field_, _value_, _error_)
	Sets one of these:

	- *LIBBIND_STEP_CPUS_PER_TASK*: as the user gave it, or 0.
	- *LIBBIND_STEP_THREADS_PER_CORE*: the most to use, or 0 for all.
	- *LIBBIND_STEP_USER*: the tasks' uid.
	- *LIBBIND_STEP_NODES*: the nodes that the whole step spans, or 0 if not known.
	- *LIBBIND_STEP_KEEP_CPUS*, *LIBBIND_STEP_KEEP_MEMORY*,
	  *LIBBIND_STEP_KEEP_GPUS*: 1 if the user binds these, and the plan is to leave
	  them.
	- *LIBBIND_STEP_GPUS_CONFINED*: 1 if a device cgroup hides all GPUs but the
	  step's. If it is not given, it is inferred from Slurm's GPU variables.
	- *LIBBIND_STEP_JOB_CPUS*, *LIBBIND_STEP_CPUS_PER_GPU*: what the job asked for
	  each task or GPU, which is the least that a task gets.
	- *LIBBIND_STEP_UNEQUAL_TASKS*: 1 if the tasks differ, so that a default keeps
	  their masks.
	- *LIBBIND_STEP_IS_LAUNCHER*: 1 if the program starts tasks of its own.
	- *LIBBIND_STEP_MOST_TASKS*: the tasks on the step's fullest node. Give it where
	  known: Open MPI aborts if its nodes are set up differently.
	- *LIBBIND_STEP_LAUNCHER_RANKS*: 1 if *MPI_LOCALRANKID* is the launcher's.

*libbind_step_set_task_mask*(_step_, _task_, _mask_, _size_, _error_)
	Gives the mask that the launcher made for a task, as a *cpu_set_t*. The rules of
	*bind-policy*(7) decide whether the task keeps it.

*libbind_step_set_task_cpus*(_step_, _task_, _cpus_, _error_)
	Gives the list of CPUs that the user bound a task to. The rest of the plan fits
	round it. Implies *LIBBIND_STEP_KEEP_CPUS*.

*libbind_step_set_task_gpus*(_step_, _task_, _gpus_, _error_)
	Does the same for its GPUs, and implies *LIBBIND_STEP_KEEP_GPUS*.

*libbind_step_set_claims*(_step_, _claims_)
	Plans the step round what other steps were promised. _claims_ is borrowed.

*libbind_step_free*(_step_)
	Frees a step.

## The plan

*libbind_plan_new*(_node_, _policy_, _step_, _error_)
	Plans a step, with no I/O and always with the same result. _node_ and _step_
	are borrowed, and must stay unchanged while the plan lives.

*libbind_plan_apply*(_plan_, _task_)
	Binds the calling thread's CPUs and memory. It allocates nothing, and is safe
	between *fork*(2) and *execve*(2) in a parent that has threads. Returns 0, or an
	errno value with the binding left as it was.

*libbind_plan_apply_to*(_plan_, _task_, _pid_, _error_)
	Binds every thread of a process, or with 0 of the caller's. Only the calling
	thread's memory policy can be set.

*libbind_plan_environment*(_plan_, _task_, _error_)
	Returns a task's whole environment, for *execve*(2). This allocates, so a
	parent with threads calls it before *fork*(2). One *free*(3) frees the strings
	too.

*libbind_plan_variables*(_plan_, _task_, _error_)
	Returns only the changes, likewise: NAME=VALUE sets a variable, and a bare NAME
	removes one. Under *avoid=* and *fabric=tcp* both functions read the job's
	Open MPI parameter files, so a privileged launcher calls them as the user.

*libbind_plan_tasks*(_plan_)
	Returns the number of tasks.

*libbind_plan_threads*(_plan_, _task_)
	Returns a task's thread count, or 0 if the plan has none for it.

*libbind_plan_task*(_plan_, _task_, _field_, _error_)
	Returns as text *LIBBIND_TASK_CPUS*, *LIBBIND_TASK_MEMORY_POLICY*,
	*LIBBIND_TASK_MEMORY_NODES*, *LIBBIND_TASK_GPUS* (PCI addresses) or
	*LIBBIND_TASK_ADAPTERS* (names).

*libbind_plan_mask*(_plan_, _task_, _field_, _mask_, _size_, _error_)
	Gives the CPUs or memory nodes as a *cpu_set_t*. 1,024 bytes hold any.

*libbind_plan_note*(_plan_, _index_, _kind_)
	Returns a note, or NULL past the last. Show the user every
	*LIBBIND_NOTE_WARNING*, and a *LIBBIND_NOTE_REASON* on request. _kind_ may be
	NULL.

*libbind_plan_note_id*(_plan_, _index_, _scope_)
	Returns the note's name, which outlasts its wording. _scope_, unless NULL, gets
	*LIBBIND_SCOPE_STEP* if like nodes say the same, or else *LIBBIND_SCOPE_NODE*.

*libbind_plan_json*(_plan_, _error_)
	Returns the JSON of *bind-policy plan*.

*libbind_plan_json_pieces*(_plan_, _take_, _context_, _error_)
	Calls _take_ with each piece of that JSON in turn, so that a plan of many
	tasks is never held whole.

*libbind_plan_table*(_plan_, _error_)
	Returns the plan as a table, with its notes.

*libbind_plan_svg*(_plan_, _error_)
	Returns a picture of the node and its tasks.

*libbind_plan_free*(_plan_)
	Frees a plan.

## A binding

One task's part of a plan, for a task that is not forked from the planner.

*libbind_plan_bindings*(_plan_, _take_, _context_, _error_)
	Calls _take_(_context_, _task_, _binding_, _size_) for each task, until it
	returns -1 with _errno_ set. The bytes last for that call. They hold no
	pointer, so an aligned copy serves in any process that has this build of the
	library.

*libbind_binding_apply*(_binding_)
	As *libbind_plan_apply*().

*libbind_binding_variable*(_binding_, _index_)
	Returns one of *libbind_plan_variables*(), or NULL past the last.

*libbind_binding_chooses_cpus*(_binding_)
	Returns whether the mask is the policy's choice, and not the launcher's.

## The ledger

The ledger records the contexts, cores and GPUs that each step on a node has
claimed.

*libbind_ledger_open*(_directory_, _error_)
	Opens the ledger for one step, creating it if need be. This alone needs the
	right to write in _directory_.

*libbind_ledger_join*(_directory_, _name_, _task_, _error_)
	Opens it for one task of a launch whose tasks each plan for themselves. All that
	give one _name_ plan round what the first found. They hold one claim, which
	lasts through *execve*(2) and until the last of them ends.

*libbind_ledger_add*(_ledger_, _directory_, _error_)
	Has plans keep clear of another ledger's claims too, which is only read.

*libbind_ledger_plan*(_ledger_, _node_, _policy_, _step_, _error_)
	Plans round the ledger's claims and the contexts now in use, which it reads
	into _node_, and adds the step's claim, if it makes one. It waits at most a
	second. A fault of the ledger becomes a warning in the plan.

*libbind_ledger_close*(_ledger_)
	Ends the step's claim, as the end of the process would, and frees _ledger_.

*libbind_claims_read*(_directory_, _error_)
	Reads the live claims, as any user may. A ledger that does not exist has none.

*libbind_claims_holder*(_claims_, _index_, _user_)
	Returns the name of the step that holds a claim, or NULL past the last. _user_
	may be NULL.

*libbind_claims_contexts*(_claims_, _index_, _unit_)
	Returns the contexts of a unit that a claim holds, whole or in part.

*libbind_claims_promised*(_claims_, _unit_)
	Returns the contexts of a unit that are promised to any step.

*libbind_claims_list*(_claims_, _index_, _field_, _error_)
	Returns the list of a claim's CPUs, or of its GPUs counted from 0, in which each
	tile of an Intel card counts.

*libbind_claims_free*(_claims_)
	Frees the claims.

## A launch

*libbind_launch_new*(_site_, _error_)
	Starts a launch under the arguments of *bind_policy*(8), which end with NULL. A
	wrong one becomes a message. With no list at all, the user is taken to have
	asked for *auto*.

*libbind_launch_site*(_launch_, _field_)
	Returns the argument *LIBBIND_SITE_STATE*, *LIBBIND_SITE_RECORD*,
	*LIBBIND_SITE_WHOLE_NODE*, *LIBBIND_SITE_MPIBIND* or *LIBBIND_SITE_LOG_ONLY*, or
	with *LIBBIND_SITE_MISTAKE* what is wrong with them. NULL means none.

*libbind_launch_set*(_launch_, _field_, _value_, _error_)
	Gives one of these. A wrong policy fails here, and also refuses the step.

	- *LIBBIND_LAUNCH_JOB_POLICY*, and *LIBBIND_LAUNCH_STEP_POLICY*, which replaces
	  it unless it begins with "+".
	- *LIBBIND_LAUNCH_LIMITS*: words that narrow a policy that binds, and turn
	  nothing on.
	- *LIBBIND_LAUNCH_PARTITION*, and *LIBBIND_LAUNCH_WHOLE_NODE* (any text) if the
	  job holds the node. They choose the site's default.
	- *LIBBIND_LAUNCH_UNBOUND* (any text): the user told the launcher to bind
	  nothing.
	- *LIBBIND_LAUNCH_INHERITED*: the job from which this one took its policy.
	- *LIBBIND_LAUNCH_FAULT*, *LIBBIND_LAUNCH_NO_LEDGER*: why the launcher cannot
	  describe the step, or open the ledger.
	- *LIBBIND_LAUNCH_LAUNCHER*: its name, for messages.
	- *LIBBIND_LAUNCH_JOB*, *LIBBIND_LAUNCH_STEP*, *LIBBIND_LAUNCH_NODE*,
	  *LIBBIND_LAUNCH_USER*: for the record.

*libbind_launch_policy*(_launch_)
	Returns the site's, the job's and the step's words together.

*libbind_launch_needs*(_launch_, _node_, _step_)
	Returns those that hold of *LIBBIND_NEED_PLAN*, without which the step can be
	left alone; *LIBBIND_NEED_LEDGER*; and *LIBBIND_NEED_SUCCESS*, if a task that
	cannot be bound must end the step. _node_ and _step_ may be NULL.

*libbind_launch_decide*(_launch_, _node_, _step_, _ledger_)
	Plans the step once, and returns *LIBBIND_VERDICT_BIND*,
	*LIBBIND_VERDICT_LEAVE* (run the tasks as they are) or
	*LIBBIND_VERDICT_REFUSE*. It borrows _node_ and _step_. _ledger_ may be NULL.

*libbind_launch_plan*(_launch_), *libbind_launch_error*(_launch_)
	Return the plan, or why there is none.

*libbind_launch_message*(_launch_, _index_, _audience_)
	Returns a line to print, or NULL past the last. It is for the user from one node
	(*LIBBIND_TO_STEP*) or from each (*LIBBIND_TO_NODE*), or for the site
	(*LIBBIND_TO_LOG*).

*libbind_launch_record*(_launch_, _error_)
	Returns the step's record, as one line of JSON.

*libbind_launch_script_variables*(_launch_, _environment_, _error_)
	Returns the changes to a job script's environment that the word *mpirun* needs.

*libbind_launch_free*(_launch_)
	Frees a launch and its plan.

## Launchers that run as the user

*libbind_launch_discover*(_launch_, _error_)
	As *libbind_node_discover*(), with the plugin's cache and one of the user's.

*libbind_launch_ledger*(_launch_, _node_, _step_)
	Opens the user's own ledger, which also reads the plugin's. Returns NULL if
	the step needs none, or if there is none to be had, which becomes a message.

*libbind_launch_resume*(_settings_, _error_)
	In a rank of mpirun's, starts the launch that the word *mpirun* wrote into the
	script's variables.

*libbind_mpirun_variables*(_error_)
	For srun: if mpirun has called it to start daemons, returns the variables that
	tell the ranks with which option the user binds them.

## A task that binds itself

This is all that *bind-policy exec* does, and *bind-policy*(1) has the rules. It
reads the environment and /proc, and under Flux may run *flux job taskmap*.

*libbind_self_new*(_error_)
	Stands for the caller, as one task of a step that any launcher has started.

*libbind_self_set*(_self_, _field_, _option_, _value_, _error_)
	Gives what is not to be found from the launcher: *LIBBIND_SELF_TASK* (a number,
	or "any"), *LIBBIND_SELF_TASKS*, *LIBBIND_SELF_CPUS_PER_TASK*,
	*LIBBIND_SELF_CPUS*, *LIBBIND_SELF_NAME*, *LIBBIND_SELF_STATE* or
	*LIBBIND_SELF_PROGRAM*. Messages tell the user to give it with _option_, such
	as "-n" or "tasks=".

*libbind_self_decide*(_self_, _launch_)
	Describes the node and the step, joins the other tasks in the user's ledger,
	and decides _launch_, whose plan borrows from _self_.

*libbind_self_task*(_self_)
	Returns the caller's task in that plan.

*libbind_self_message*(_self_, _index_)
	Returns a message that this task is to print, or NULL past the last.

*libbind_self_free*(_self_)
	Frees it and leaves the claim, which otherwise lasts through *execve*(2).

*libbind_self_rank*()
	Returns the caller's rank over all nodes, or NULL if it has no launcher.

# EXAMPLES

This program binds itself as the first of two tasks, and shows the result.
examples/launch.c in the sources is a complete launcher.

```
#include <libbind.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    struct libbind_error *error = NULL;
    struct libbind_policy *policy;
    struct libbind_node *node;
    struct libbind_step *step;
    struct libbind_plan *plan;
    char **environment;

    if (!(policy = libbind_policy_parse(NULL, "threads=1", &error)) ||
        !(node = libbind_node_discover(NULL, &error)) ||
        !(step = libbind_step_new(2, &error)) ||
        libbind_step_inherit(step, &error) != 0 ||
        !(plan = libbind_plan_new(node, policy, step, &error)) ||
        !(environment = libbind_plan_environment(plan, 0, &error))) {
        puts(libbind_error_message(error));
        return 1;
    }
    if (libbind_plan_apply(plan, 0) == 0)
        execle("/bin/sh", "sh", "-c", "bind-policy show", NULL, environment);
    return 1;
}
```

# SEE ALSO

*bind-policy*(1), *sched_setaffinity*(2), *set_mempolicy*(2), *bind-policy*(7),
*hwloc*(7)
