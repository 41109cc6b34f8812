/* libbind: chooses CPUs, memory, GPUs, an adapter and fabric contexts for each task of a step.
 *
 * A launcher parses a policy, describes the node and the step, and plans once a node. Each task
 * then applies its part of the plan and takes its environment.
 *
 * Failure.   A function that takes `error` returns NULL or -1 when it fails and, unless `error` is
 *            NULL, stores there an error that the caller frees. Nothing prints, exits or aborts.
 * Ownership. Arguments are copied or only read, unless the prototype says that one is borrowed.
 *            Every libbind_*_free() accepts NULL.
 * Threads.   There is no global state. Any number of threads may use one object through const
 *            pointers.
 * Lists.     A list is in the kernel's form, by OS number: "0-3,8". */
#ifndef LIBBIND_H
#define LIBBIND_H

#include <stddef.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct hwloc_topology;
struct libbind_claims;
struct libbind_error;
struct libbind_ledger;
struct libbind_node;
struct libbind_plan;
struct libbind_policy;
struct libbind_step;

/* Returns the library's version, in static storage. */
const char *libbind_version(void);

/* Errors */

enum libbind_code {
    LIBBIND_ERROR_UNMET = 1,   /* a sound request that this node or step cannot meet */
    LIBBIND_ERROR_INVALID = 2, /* a wrong call, policy or topology, or a number past a limit */
    LIBBIND_ERROR_SYSTEM = 3,  /* a system call failed */
    LIBBIND_ERROR_MEMORY = 4,
};

enum libbind_code libbind_error_code(const struct libbind_error *error);

/* Returns one line of printable text, which `error` owns. */
const char *libbind_error_message(const struct libbind_error *error);

void libbind_error_free(struct libbind_error *error);

/* The policy: see bind-policy(7) */

enum libbind_policy_flag {
    LIBBIND_POLICY_OFF = 1 << 0,
    LIBBIND_POLICY_VERBOSE = 1 << 1,
    LIBBIND_POLICY_HELP = 1 << 2,
    LIBBIND_POLICY_ASKS = 1 << 3,     /* the job itself gave a word other than verbose and help */
    LIBBIND_POLICY_DECLARES = 1 << 4, /* the step declares that it uses the fabric */
};

/* Parses a job's `text` over the site's policy; either may be NULL. The caller frees the result. */
struct libbind_policy *libbind_policy_parse(const struct libbind_policy *site, const char *text,
                                            struct libbind_error **error);

/* Returns the libbind_policy_flag values that hold. */
unsigned libbind_policy_flags(const struct libbind_policy *policy);

/* Returns the policy's words in a fixed order and spelling. The caller passes it to free(). */
char *libbind_policy_text(const struct libbind_policy *policy, struct libbind_error **error);

/* Returns the table of policy words. The caller passes it to free(). */
char *libbind_policy_help(struct libbind_error **error);

void libbind_policy_free(struct libbind_policy *policy);

/* The node */

/* Describes this whole machine, whatever part of it the caller may use, with the present state of
 * its links and contexts. `cache` names directories, separated by colons, that save discovering it
 * again, or is NULL. All are read; only the last is created and written. The caller frees the
 * result. */
struct libbind_node *libbind_node_discover(const char *cache, struct libbind_error **error);

/* Describes any machine, from the path of an hwloc XML file or an hwloc synthetic description.
 * The caller frees the result. */
struct libbind_node *libbind_node_load(const char *topology, struct libbind_error **error);

/* Describes the machine of a loaded hwloc topology, which stays the caller's and is not needed
 * afterwards. The caller frees the result. */
struct libbind_node *libbind_node_from_hwloc(struct hwloc_topology *topology,
                                             struct libbind_error **error);

/* Gives each Omni-Path unit's contexts, all free; 0 marks a unit that is down. One number
 * stands for every unit, and numbers past the node's units add units. */
int libbind_node_set_contexts(struct libbind_node *node, const unsigned *contexts, unsigned units,
                              struct libbind_error **error);

/* Makes only these adapters eligible: names or fnmatch() patterns, separated by commas. */
int libbind_node_set_adapters(struct libbind_node *node, const char *names,
                              struct libbind_error **error);

enum libbind_part {
    LIBBIND_PART_CPU = 0, /* a hardware thread */
    LIBBIND_PART_CORE = 1,
    LIBBIND_PART_PACKAGE = 2,
    LIBBIND_PART_GPU = 3,
    LIBBIND_PART_UNIT = 4, /* an Omni-Path unit */
};

unsigned libbind_node_count(const struct libbind_node *node, enum libbind_part part);

/* Returns the list of the CPUs in or beside the parts that `indexes` lists. CPUs, cores and
 * packages count from 0 in hwloc's order. The caller passes the result to free(). */
char *libbind_node_cpus(const struct libbind_node *node, enum libbind_part part,
                        const char *indexes, struct libbind_error **error);

enum libbind_unit_field {
    LIBBIND_UNIT_ACTIVE = 0,
    LIBBIND_UNIT_CONTEXTS = 1,
    LIBBIND_UNIT_FREE_CONTEXTS = 2,
};

/* Returns a figure of unit hfi1_`unit`, or 0 where it is not known. */
unsigned libbind_node_unit(const struct libbind_node *node, unsigned unit,
                           enum libbind_unit_field field);

void libbind_node_free(struct libbind_node *node);

/* The step: what a launcher starts on one node */

/* Makes a step that has the whole node and an empty environment. The caller frees it. */
struct libbind_step *libbind_step_new(unsigned tasks, struct libbind_error **error);

/* Gives the step the calling thread's CPUs, memory nodes, environment and user, in place of any
 * that it had. */
int libbind_step_inherit(struct libbind_step *step, struct libbind_error **error);

enum libbind_step_text {
    LIBBIND_STEP_CPUS = 0,      /* the list of the step's CPUs */
    LIBBIND_STEP_MEMORY = 1,    /* the list of the NUMA nodes that it may use */
    LIBBIND_STEP_GPUS = 2,      /* the list of its GPUs, counting the node's from 0; "" for none */
    LIBBIND_STEP_NAME = 3,      /* the same on all the step's nodes, and unlike any other step's */
    LIBBIND_STEP_PROGRAM = 4,   /* the program that the tasks run */
    LIBBIND_STEP_LAUNCHERS = 5, /* more programs that are launchers, separated by commas */
    LIBBIND_STEP_RESERVE = 6,   /* a value of reserve= that no policy can take back */
    LIBBIND_STEP_MUX = 7,       /* the multiplexer's path, if not the installed one */
};

/* A NULL `value` restores the default. */
int libbind_step_set_text(struct libbind_step *step, enum libbind_step_text field,
                          const char *value, struct libbind_error **error);

enum libbind_step_number {
    LIBBIND_STEP_CPUS_PER_TASK = 0,    /* as the user gave it; 0 if not given */
    LIBBIND_STEP_THREADS_PER_CORE = 1, /* the most to use on each core; 0 for all */
    LIBBIND_STEP_USER = 2,             /* the tasks' uid */
    LIBBIND_STEP_NODES = 3,            /* the nodes that the whole step spans; 0 if not known */
    LIBBIND_STEP_KEEP_CPUS = 4,        /* 1: the user binds the CPUs, so the masks stay */
    LIBBIND_STEP_KEEP_MEMORY = 5,      /* 1: the user binds the memory */
    LIBBIND_STEP_KEEP_GPUS = 6,        /* 1: the user or the launcher binds the GPUs */
    LIBBIND_STEP_GPUS_CONFINED = 7,    /* 1: a cgroup hides other GPUs; inferred if not given */
};

int libbind_step_set_number(struct libbind_step *step, enum libbind_step_number field,
                            unsigned value, struct libbind_error **error);

/* Copies the job's environment: NAME=VALUE strings, then NULL. */
int libbind_step_set_environment(struct libbind_step *step, char *const *environment,
                                 struct libbind_error **error);

/* Gives the list of CPUs that the user bound a task to. Implies LIBBIND_STEP_KEEP_CPUS. */
int libbind_step_set_task_cpus(struct libbind_step *step, unsigned task, const char *cpus,
                               struct libbind_error **error);

/* Gives the list of GPUs that a task is bound to, counted as in LIBBIND_STEP_GPUS. Implies
 * LIBBIND_STEP_KEEP_GPUS. */
int libbind_step_set_task_gpus(struct libbind_step *step, unsigned task, const char *gpus,
                               struct libbind_error **error);

/* Plans the step round what other steps were promised. The step borrows `claims`. */
void libbind_step_set_claims(struct libbind_step *step, const struct libbind_claims *claims);

void libbind_step_free(struct libbind_step *step);

/* The plan */

/* Plans a step, with no I/O and always with the same result. The plan borrows `node` and `step`,
 * which must stay unchanged while it lives. The caller frees it. */
struct libbind_plan *libbind_plan_new(const struct libbind_node *node,
                                      const struct libbind_policy *policy,
                                      const struct libbind_step *step,
                                      struct libbind_error **error);

/* Binds the calling thread's CPUs and memory as planned for `task`. It allocates nothing and is
 * safe between fork() and exec(). Returns 0, or an errno value with the binding left as it was. */
int libbind_plan_apply(const struct libbind_plan *plan, unsigned task);

/* Returns the changes to a task's environment, then NULL: NAME=VALUE sets a variable and a bare
 * NAME removes one. The caller passes the array to free(), which frees the strings too. Under
 * avoid= and fabric=tcp this reads the job's Open MPI parameter files, so call it as the user. It
 * allocates: in a threaded launcher, call it before fork(). */
char **libbind_plan_variables(const struct libbind_plan *plan, unsigned task,
                              struct libbind_error **error);

/* Returns the step's environment with those changes made, for execve(). It is freed likewise. */
char **libbind_plan_environment(const struct libbind_plan *plan, unsigned task,
                                struct libbind_error **error);

unsigned libbind_plan_tasks(const struct libbind_plan *plan);

/* Returns a task's thread count; 0 where the plan has none for it. */
unsigned libbind_plan_threads(const struct libbind_plan *plan, unsigned task);

enum libbind_task_field {
    LIBBIND_TASK_CPUS = 0,
    LIBBIND_TASK_MEMORY_POLICY = 1, /* a value of mem= */
    LIBBIND_TASK_MEMORY_NODES = 2,
    LIBBIND_TASK_GPUS = 3,     /* PCI addresses, with /N for a partition, separated by commas */
    LIBBIND_TASK_ADAPTERS = 4, /* names, separated by commas */
};

/* Returns what a task was given, as text. The caller passes it to free(). */
char *libbind_plan_task(const struct libbind_plan *plan, unsigned task,
                        enum libbind_task_field field, struct libbind_error **error);

enum libbind_note {
    LIBBIND_NOTE_REASON = 0,  /* why a choice fell as it did; shown on request */
    LIBBIND_NOTE_WARNING = 1, /* the user should see it in any case */
};

/* Returns note `index`, a line that the plan owns, or NULL past the last. `kind` may be NULL. */
const char *libbind_plan_note(const struct libbind_plan *plan, unsigned index,
                              enum libbind_note *kind);

/* Returns the plan as a table with its notes. The caller passes it to free(). */
char *libbind_plan_table(const struct libbind_plan *plan, struct libbind_error **error);

/* Returns a picture of the node and its tasks. The caller passes it to free(). */
char *libbind_plan_svg(const struct libbind_plan *plan, struct libbind_error **error);

void libbind_plan_free(struct libbind_plan *plan);

/* The ledger: the fabric contexts promised to each step on a node */

/* Opens a node's ledger for one step, creating it if need be. This alone needs the right to write
 * in `directory`. The caller closes it. */
struct libbind_ledger *libbind_ledger_open(const char *directory, struct libbind_error **error);

/* Plans as libbind_plan_new() does, round the ledger's claims and the contexts now in use, which it
 * reads into `node`, and records the claim of a declared step. It waits at most a second. A fault
 * of the ledger becomes a warning in the plan. The caller frees the result. */
struct libbind_plan *libbind_ledger_plan(struct libbind_ledger *ledger, struct libbind_node *node,
                                         const struct libbind_policy *policy,
                                         const struct libbind_step *step,
                                         struct libbind_error **error);

/* Ends the step's claim, as the end of the process would, and frees `ledger`. Accepts NULL. */
void libbind_ledger_close(struct libbind_ledger *ledger);

/* Reads the live claims of a ledger, as any user may. A ledger that does not exist has none. The
 * caller frees the result. */
struct libbind_claims *libbind_claims_read(const char *directory, struct libbind_error **error);

/* Returns the name of the step that holds claim `index`, which `claims` owns, or NULL past the
 * last. `user` may be NULL. */
const char *libbind_claims_holder(const struct libbind_claims *claims, unsigned index, uid_t *user);

/* Returns the contexts of a unit in which claim `index` has a place. */
unsigned libbind_claims_contexts(const struct libbind_claims *claims, unsigned index,
                                 unsigned unit);

/* Returns the contexts of a unit that are promised to any step. */
unsigned libbind_claims_promised(const struct libbind_claims *claims, unsigned unit);

void libbind_claims_free(struct libbind_claims *claims);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
