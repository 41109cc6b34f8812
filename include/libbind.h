/* libbind: chooses CPUs, memory, GPUs, an adapter and fabric contexts for each task of a step.
 *
 * A launcher describes the node and the step, and lets a launch decide what becomes of them. Each
 * task then applies its part of the plan and takes its environment.
 *
 * Failure.   A function that takes `error` returns NULL or -1 when it fails and, unless `error` is
 *            NULL, stores there an error that the caller frees. Nothing prints, exits or aborts.
 * Ownership. Arguments are copied or only read, unless the prototype says that one is borrowed.
 *            Every libbind_*_free() accepts NULL.
 * NULL.      A NULL string, list or policy means "not given", and the default applies. Where there
 *            is no default, as for a node or a step, a function that takes `error` refuses it.
 *            Any other function takes a NULL object for an empty one.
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
struct libbind_binding;
struct libbind_claims;
struct libbind_error;
struct libbind_launch;
struct libbind_ledger;
struct libbind_node;
struct libbind_plan;
struct libbind_policy;
struct libbind_self;
struct libbind_step;

/* Returns the library's version, in static storage. */
const char *libbind_version(void);

/* As free(), for a language that cannot call that. */
void libbind_free(void *memory);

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
    LIBBIND_POLICY_SAFE = 1 << 5,
};

/* Parses a job's `text` over the site's policy; either may be NULL. The caller frees the result. */
struct libbind_policy *libbind_policy_parse(const struct libbind_policy *site, const char *text,
                                            struct libbind_error **error);

/* Returns the libbind_policy_flag values that hold. */
unsigned libbind_policy_flags(const struct libbind_policy *policy);

/* Returns the policy's words in a fixed order and spelling. The caller passes it to free(). */
char *libbind_policy_text(const struct libbind_policy *policy, struct libbind_error **error);

enum libbind_origin {
    LIBBIND_ORIGIN_NONE = 0, /* nobody gave the word, or there is no such word */
    LIBBIND_ORIGIN_SITE = 1,
    LIBBIND_ORIGIN_JOB = 2,
};

/* Returns who gave a word, such as "gpu" or "verbose". */
enum libbind_origin libbind_policy_origin(const struct libbind_policy *policy, const char *word);

/* Returns a word as it would be typed, such as "gpu=split" for "gpu", or "" if nobody gave it. The
 * caller passes it to free(). */
char *libbind_policy_word(const struct libbind_policy *policy, const char *word,
                          struct libbind_error **error);

/* Returns the table of policy words. The caller passes it to free(). */
char *libbind_policy_help(struct libbind_error **error);

void libbind_policy_free(struct libbind_policy *policy);

/* The node */

/* Describes this whole machine, whatever part of it the caller may use, with the present state of
 * its links and contexts. `cache` names directories, separated by colons, that save discovering it
 * again, or is NULL. All are read; only the last is created and written. The caller frees the
 * result. */
struct libbind_node *libbind_node_discover(const char *cache, struct libbind_error **error);

/* Describes any machine, from an hwloc synthetic description or the path of an hwloc XML file,
 * which may be gzipped; "-" is standard input. The caller frees the result. */
struct libbind_node *libbind_node_load(const char *topology, struct libbind_error **error);

/* Describes the machine of a loaded hwloc topology, which stays the caller's and is not needed
 * afterwards. If it is this machine, links and contexts are read too. It has GPUs and adapters only
 * if hwloc was told to keep I/O devices. The caller frees the result. */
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

enum libbind_gpu_field {
    LIBBIND_GPU_ADDRESS = 0, /* on PCI */
    LIBBIND_GPU_FILE = 1,    /* the device file that a task opens to use it */
    LIBBIND_GPU_UUID = 2,    /* as its runtime's list of visible devices takes it */
};

/* Returns a fact about a GPU, which `node` owns: "" if it is not known, and NULL past the last. */
const char *libbind_node_gpu(const struct libbind_node *node, unsigned gpu,
                             enum libbind_gpu_field field);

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
    LIBBIND_STEP_GPUS = 2,      /* its GPUs by number from 0, PCI address or UUID; "" for none */
    LIBBIND_STEP_NAME = 3,      /* the same on all the step's nodes, and unlike any other step's */
    LIBBIND_STEP_PROGRAM = 4,   /* the program that the tasks run */
    LIBBIND_STEP_LAUNCHERS = 5, /* more programs that are launchers, separated by commas */
    LIBBIND_STEP_RESERVE = 6,   /* a value of reserve= that no policy can take back */
    LIBBIND_STEP_MUX = 7,       /* the multiplexer's path, if not the installed one */
    LIBBIND_STEP_KEPT_BY = 8,   /* the launcher's option behind LIBBIND_STEP_KEEP_CPUS, for notes */
    LIBBIND_STEP_DOUBT = 9,     /* why the tasks' own CPUs or GPUs are in doubt; the masks stay */
    /* The device file of each GPU that the launcher counts on the node, in its order, separated by
     * commas. Slices of one card name the same file. */
    LIBBIND_STEP_GPU_FILES = 10,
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
    LIBBIND_STEP_JOB_CPUS = 8,         /* the CPUs that the job asked for each task; 0 if none */
    LIBBIND_STEP_CPUS_PER_GPU = 9,     /* likewise for each GPU */
    LIBBIND_STEP_UNEQUAL_TASKS = 10,   /* 1: the tasks differ, as a terminal's shell and the rest */
    LIBBIND_STEP_IS_LAUNCHER = 11,     /* 1: the program starts tasks of its own */
    LIBBIND_STEP_MOST_TASKS = 12,      /* the tasks on the step's fullest node; 0 if not known */
    LIBBIND_STEP_LAUNCHER_RANKS = 13,  /* 1: MPI_LOCALRANKID is the launcher's, not the user's */
};

int libbind_step_set_number(struct libbind_step *step, enum libbind_step_number field,
                            unsigned value, struct libbind_error **error);

/* Copies the job's environment: NAME=VALUE strings, then NULL. */
int libbind_step_set_environment(struct libbind_step *step, char *const *environment,
                                 struct libbind_error **error);

/* Gives the list of CPUs that the user bound a task to. Implies LIBBIND_STEP_KEEP_CPUS. */
int libbind_step_set_task_cpus(struct libbind_step *step, unsigned task, const char *cpus,
                               struct libbind_error **error);

/* Gives the mask that the launcher made for a task, as `size` bytes of a cpu_set_t. The rules of
 * bind-policy(7) decide whether the task keeps it. */
int libbind_step_set_task_mask(struct libbind_step *step, unsigned task, const void *mask,
                               size_t size, struct libbind_error **error);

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

/* Likewise for every thread of process `pid`, or with 0 of the caller's. The kernel lets only a
 * thread set its own memory policy, so that is set for the caller alone. This allocates. */
int libbind_plan_apply_to(const struct libbind_plan *plan, unsigned task, pid_t pid,
                          struct libbind_error **error);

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

/* Fills `size` bytes of `mask`, laid out as a cpu_set_t, with LIBBIND_TASK_CPUS or
 * LIBBIND_TASK_MEMORY_NODES. 1,024 bytes hold any. */
int libbind_plan_mask(const struct libbind_plan *plan, unsigned task, enum libbind_task_field field,
                      void *mask, size_t size, struct libbind_error **error);

enum libbind_note {
    LIBBIND_NOTE_REASON = 0,  /* why a choice fell as it did; shown on request */
    LIBBIND_NOTE_WARNING = 1, /* the user should see it in any case */
};

/* Returns note `index`, a line that the plan owns, or NULL past the last. `kind` may be NULL. */
const char *libbind_plan_note(const struct libbind_plan *plan, unsigned index,
                              enum libbind_note *kind);

enum libbind_scope {
    LIBBIND_SCOPE_STEP = 0, /* the step's other nodes, if like this one, say the same */
    LIBBIND_SCOPE_NODE = 1, /* it comes of this node's own state */
};

/* Returns the name of what note `index` is about, such as "contexts-short", in static storage, or
 * NULL past the last. Names outlast the notes' wording. `scope` may be NULL. */
const char *libbind_plan_note_id(const struct libbind_plan *plan, unsigned index,
                                 enum libbind_scope *scope);

/* Returns the plan as JSON: see bind-policy(1). The caller passes it to free(). */
char *libbind_plan_json(const struct libbind_plan *plan, struct libbind_error **error);

/* Hands the same JSON to `take` about a task at a time. A piece lasts until `take` returns. */
int libbind_plan_json_pieces(const struct libbind_plan *plan,
                             void (*take)(void *context, const char *piece), void *context,
                             struct libbind_error **error);

/* Returns the plan as a table with its notes. The caller passes it to free(). */
char *libbind_plan_table(const struct libbind_plan *plan, struct libbind_error **error);

/* Returns a picture of the node and its tasks. The caller passes it to free(). */
char *libbind_plan_svg(const struct libbind_plan *plan, struct libbind_error **error);

void libbind_plan_free(struct libbind_plan *plan);

/* A binding: one task's part of a plan, for a task that is not forked from the planner */

/* Gives each task's binding to `take` in turn, until that returns -1 with errno set. The `size`
 * bytes last for the call. They hold no pointer, so an aligned copy serves in any process that has
 * this build of the library. */
int libbind_plan_bindings(const struct libbind_plan *plan,
                          int (*take)(void *context, unsigned task,
                                      const struct libbind_binding *binding, size_t size),
                          void *context, struct libbind_error **error);

/* As libbind_plan_apply(). */
int libbind_binding_apply(const struct libbind_binding *binding);

/* Returns whether the mask is the policy's own choice, and not one that the launcher made. */
int libbind_binding_chooses_cpus(const struct libbind_binding *binding);

/* Returns change `index` of libbind_plan_variables(), or NULL past the last. */
const char *libbind_binding_variable(const struct libbind_binding *binding, unsigned index);

/* The ledger: the contexts, cores and GPUs that each step on a node has claimed */

/* Opens a node's ledger for one step, creating it if need be. This alone needs the right to write
 * in `directory`. The caller closes it. */
struct libbind_ledger *libbind_ledger_open(const char *directory, struct libbind_error **error);

/* Opens it for one task of a launch whose tasks each plan for themselves. All that give one `name`
 * plan round what the first of them found. They hold one claim, which lasts through exec() and
 * until the last of them ends. */
struct libbind_ledger *libbind_ledger_join(const char *directory, const char *name, unsigned task,
                                           struct libbind_error **error);

/* Has plans keep clear of the claims in another ledger too, such as root's, which is only read. */
int libbind_ledger_add(struct libbind_ledger *ledger, const char *directory,
                       struct libbind_error **error);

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

/* Returns the contexts of a unit that claim `index` holds, whole or in part. */
unsigned libbind_claims_contexts(const struct libbind_claims *claims, unsigned index,
                                 unsigned unit);

/* Returns the contexts of a unit that are promised to any step. */
unsigned libbind_claims_promised(const struct libbind_claims *claims, unsigned unit);

/* Returns the list of LIBBIND_TASK_CPUS or LIBBIND_TASK_GPUS that claim `index` holds, with GPUs
 * counted from 0. The caller passes it to free(). */
char *libbind_claims_list(const struct libbind_claims *claims, unsigned index,
                          enum libbind_task_field field, struct libbind_error **error);

void libbind_claims_free(struct libbind_claims *claims);

/* A launch: what every launcher decides in the same way */

/* Starts a launch under a site's arguments, which end with NULL: see bind_policy(8). A wrong one is
 * no failure, but becomes a message. With no list at all there is no site, and the user is taken to
 * have asked for `auto`. The caller frees the result. */
struct libbind_launch *libbind_launch_new(char *const *site, struct libbind_error **error);

enum libbind_site_text {
    LIBBIND_SITE_STATE = 0,
    LIBBIND_SITE_RECORD = 1,
    LIBBIND_SITE_MPIBIND = 2,    /* "" if given */
    LIBBIND_SITE_WHOLE_NODE = 3, /* if given, the launcher should say LIBBIND_LAUNCH_WHOLE_NODE */
    LIBBIND_SITE_MISTAKE = 4,    /* what is wrong with the arguments */
    LIBBIND_SITE_LOG_ONLY = 5,   /* "" if given */
};

/* Returns one of the site's settings, which `launch` owns, or NULL. */
const char *libbind_launch_site(const struct libbind_launch *launch, enum libbind_site_text field);

/* For those marked "if", any text stands for yes. */
enum libbind_launch_text {
    LIBBIND_LAUNCH_JOB_POLICY = 0,
    LIBBIND_LAUNCH_STEP_POLICY = 1, /* replaces the job's, unless it begins with "+" */
    LIBBIND_LAUNCH_LIMITS = 2,      /* words that narrow a policy that binds, and turn nothing on */
    LIBBIND_LAUNCH_PARTITION = 3,
    LIBBIND_LAUNCH_WHOLE_NODE = 4, /* if the job holds the whole node */
    LIBBIND_LAUNCH_UNBOUND = 5,    /* if the user told the launcher to bind nothing */
    LIBBIND_LAUNCH_INHERITED = 6,  /* the job from which this one took its policy, unasked */
    LIBBIND_LAUNCH_FAULT = 7,      /* why the launcher cannot describe the node or the step */
    LIBBIND_LAUNCH_NO_LEDGER = 8,  /* why it could not open the ledger */
    LIBBIND_LAUNCH_LAUNCHER = 9,   /* its name, for messages */
    /* For the record */
    LIBBIND_LAUNCH_JOB = 10,
    LIBBIND_LAUNCH_STEP = 11,
    LIBBIND_LAUNCH_NODE = 12,
    LIBBIND_LAUNCH_USER = 13,
};

/* A wrong policy fails here, and also makes the launch refuse its step. */
int libbind_launch_set(struct libbind_launch *launch, enum libbind_launch_text field,
                       const char *value, struct libbind_error **error);

/* Returns the site's, the job's and the step's words together. `launch` owns the policy, and
 * changes it with its texts. */
const struct libbind_policy *libbind_launch_policy(const struct libbind_launch *launch);

enum libbind_need {
    LIBBIND_NEED_PLAN = 1 << 0,    /* without it, the launcher can leave the step alone */
    LIBBIND_NEED_LEDGER = 1 << 1,  /* the step may claim something, or has to know who does */
    LIBBIND_NEED_SUCCESS = 1 << 2, /* a task that cannot be bound must end the step */
};

/* Returns the libbind_need values that hold. `step` and `node` may be NULL until they are known. */
unsigned libbind_launch_needs(const struct libbind_launch *launch, const struct libbind_node *node,
                              const struct libbind_step *step);

enum libbind_verdict {
    LIBBIND_VERDICT_BIND = 0,   /* give each task its part of the plan */
    LIBBIND_VERDICT_LEAVE = 1,  /* run the tasks as the launcher made them */
    LIBBIND_VERDICT_REFUSE = 2, /* run none */
};

/* Plans the step, once, and decides between warning and refusing where that fails. It adds the
 * site's settings to `node` and `step`, and borrows them. `ledger` may be NULL, and so may the
 * others where no plan is needed or LIBBIND_LAUNCH_FAULT was given. */
enum libbind_verdict libbind_launch_decide(struct libbind_launch *launch, struct libbind_node *node,
                                           struct libbind_step *step,
                                           struct libbind_ledger *ledger);

/* Returns the plan, which `launch` owns, or NULL if there is none. */
const struct libbind_plan *libbind_launch_plan(const struct libbind_launch *launch);

/* Returns why there is no plan, which `launch` owns, or NULL. */
const struct libbind_error *libbind_launch_error(const struct libbind_launch *launch);

enum libbind_audience {
    LIBBIND_TO_STEP = 0, /* the user, from one of the step's nodes */
    LIBBIND_TO_NODE = 1, /* the user, from every node that has it */
    LIBBIND_TO_LOG = 2,  /* the site's log */
};

/* Returns line `index` of what the launcher should print, which `launch` owns, or NULL past the
 * last. `audience` may be NULL. */
const char *libbind_launch_message(const struct libbind_launch *launch, unsigned index,
                                   enum libbind_audience *audience);

/* Returns the record of a decided launch: one line of JSON, with no newline. The caller passes it
 * to free(). */
char *libbind_launch_record(const struct libbind_launch *launch, struct libbind_error **error);

/* Returns the changes to `environment`, that of a job's script, by which the word `mpirun` reaches
 * the ranks of a plain mpirun. They are as libbind_plan_variables() gives them. */
char **libbind_launch_script_variables(const struct libbind_launch *launch,
                                       char *const *environment, struct libbind_error **error);

/* For srun: if mpirun has called it to start daemons, returns the variables that tell the ranks
 * what the user typed. They are as libbind_plan_variables() gives them. */
char **libbind_mpirun_variables(struct libbind_error **error);

/* Starts the launch whose `settings` those script variables hold. The caller frees it. */
struct libbind_launch *libbind_launch_resume(const char *settings, struct libbind_error **error);

/* For a launcher that runs as the user: as libbind_node_discover(), with the plugin's cache and one
 * of the user's own. */
struct libbind_node *libbind_launch_discover(const struct libbind_launch *launch,
                                             struct libbind_error **error);

/* Likewise opens the user's own ledger, which also reads the plugin's. Returns NULL if the step
 * needs none, or if there is none to be had, which becomes a message. The caller closes it. */
struct libbind_ledger *libbind_launch_ledger(struct libbind_launch *launch,
                                             const struct libbind_node *node,
                                             const struct libbind_step *step);

void libbind_launch_free(struct libbind_launch *launch);

/* The caller itself, as one task of a step that any launcher has started */

/* The caller frees the result. */
struct libbind_self *libbind_self_new(struct libbind_error **error);

/* What is not given is found from the innermost launcher: see bind-policy(1), under EXEC. */
enum libbind_self_text {
    LIBBIND_SELF_TASK = 0,  /* its number on the node; "any" takes one that no other task has */
    LIBBIND_SELF_TASKS = 1, /* on the node */
    LIBBIND_SELF_CPUS_PER_TASK = 2,
    LIBBIND_SELF_CPUS = 3,  /* the step's */
    LIBBIND_SELF_NAME = 4,  /* the step's */
    LIBBIND_SELF_STATE = 5, /* the plugin's directory for this node */
    LIBBIND_SELF_PROGRAM = 6,
};

/* `option` is how the caller's user gives the value, such as "-n" or "tasks=", for messages. */
int libbind_self_set(struct libbind_self *self, enum libbind_self_text field, const char *option,
                     const char *value, struct libbind_error **error);

/* Describes the node and the step, joins the step's other tasks in the user's own ledger, and
 * decides `launch`. The launch's plan borrows from `self`, and `self` borrows the launch. */
enum libbind_verdict libbind_self_decide(struct libbind_self *self, struct libbind_launch *launch);

/* Returns the caller's task in the plan. */
unsigned libbind_self_task(const struct libbind_self *self);

/* Returns line `index` of the launch's messages that this task is to print, or NULL past the last.
 */
const char *libbind_self_message(const struct libbind_self *self, unsigned index);

/* Also ends the task's part in its claim, which otherwise lasts through exec(). */
void libbind_self_free(struct libbind_self *self);

/* Returns the caller's rank over all nodes, from its environment, or NULL if it has no launcher. */
const char *libbind_self_rank(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
