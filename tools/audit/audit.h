/* One look at a node's running tasks. The stages below fill it in, in their order.
 *
 * A task is a process that a launcher gave a rank, with all its descendants, or else a lone
 * process. A step is the tasks of one launcher, or all of a user's that have no launcher. */
#pragma once

#include "findings.h"
#include "job-id.h"

#include <hwloc.h>
#include <jansson.h>
#include <libbind.h>
#include <stdbool.h>
#include <sys/types.h>

enum {
    NO_RANK = -1
};

/* A reading of a thread's counters. Times are in nanoseconds. */
struct reading {
    double time;
    double ran;
    double waited; /* for a CPU */
    double sleeps;
    bool runnable;
};

struct thread {
    pid_t id;
    struct reading first;
    hwloc_bitmap_t cpus; /* NULL if it has ended */
    unsigned last_cpu;
    unsigned percent; /* of the time that it ran */
    bool busy;
};

struct process {
    pid_t pid;
    pid_t parent_pid;
    uid_t user;
    char *name;
    char *environment; /* as it started, read on first use */
    size_t environment_length;
    struct process *parent;
    struct process *leader;           /* its task's first process, found on first use */
    const struct launcher_kind *kind; /* of the launcher that gave it its rank, or NULL */
    struct task *task;                /* that it leads */
    bool named;                       /* on the command line */
    bool chosen;
    bool has_chosen_child;
    bool starts_tasks;
    struct thread *threads;
    size_t thread_count;
    unsigned live; /* threads that outlasted the sample */
    unsigned busy;
};

struct launcher_kind {
    const char *rank;   /* the variable that holds it */
    const char *launch; /* one that a task has too, and that tells nested launches apart; or NULL */
};

enum device_kind {
    DEVICE_GPU,
    DEVICE_ADAPTER,
};

struct device {
    enum device_kind kind;
    char *file;
    char *name;
    hwloc_bitmap_t beside;      /* the CPUs beside it */
    hwloc_bitmap_t alternative; /* those beside any working adapter of its class */
};

struct task {
    struct step *step;
    struct process *leader;
    struct process *main;     /* the busiest */
    struct process **members; /* those that are busy or, if none is, that have no children */
    size_t member_count;
    long rank;
    unsigned threads;
    unsigned busy;
    hwloc_bitmap_t cpus;      /* all its threads' masks together */
    hwloc_bitmap_t work_cpus; /* its busy threads' masks, or `cpus` if there are none */
    hwloc_bitmap_t ran_on;
    double *kibibytes; /* of private memory, for each of the machine's NUMA nodes */
    double remote_kibibytes;
    bool has_fabric_library;
    size_t *devices; /* indexes in the audit's */
    size_t device_count;
    unsigned findings; /* bit N for finding N */
};

struct step {
    char *name;
    const char *job;     /* Slurm's number, or "" */
    struct task **tasks; /* by rank */
    size_t task_count;
    unsigned busy;
    hwloc_bitmap_t cpus;          /* that its tasks could have */
    bool holds_cpus;              /* they are the step's own, and all its tasks are in sight */
    char *details[FINDING_COUNT]; /* of each finding's first case; NULL if there is none */
};

struct machine {
    hwloc_topology_t topology;
    hwloc_bitmap_t *domains;
    size_t domain_count;
    unsigned memory_count;     /* NUMA nodes */
    struct libbind_node *node; /* see machine_node() */
};

/* Which processes to look at: a job's, those listed and their descendants, or else the caller's. */
struct choice {
    const struct job_id *job;
    const pid_t *pids;
    size_t pid_count;
};

struct audit {
    struct machine *machine;
    struct process *processes; /* all of the node's, by PID */
    size_t process_count;
    struct step **steps;
    size_t step_count;
    struct device *devices; /* that any task has open */
    size_t device_count;
};

/* machine.c */

/* Returns an exit status. */
int machine_load(struct machine *machine);

/* Returns the planner's description, which takes longer to make and is often not needed. All its
 * contexts are free, and a unit that is down has none. */
const struct libbind_node *machine_node(struct machine *machine);

/* Returns the next core that has any of `cpus`, from NULL on. */
hwloc_obj_t machine_next_core(const struct machine *machine, hwloc_const_bitmap_t cpus,
                              hwloc_obj_t core);

unsigned machine_count_cores(const struct machine *machine, hwloc_const_bitmap_t cpus);

void machine_clear(struct machine *machine);

/* Returns an empty set. The caller frees it. */
hwloc_bitmap_t new_set(void);

/* processes.c */

/* Lists the node's processes, and marks the chosen. Returns an exit status. */
int processes_choose(struct audit *audit, const struct choice *choice);

/* Returns a variable that the process started with, or NULL. */
const char *process_variable(struct process *process, const char *name);

/* Returns its value as a number, or `otherwise`. Of a list, as "4,2", it takes the first. */
long process_number(struct process *process, const char *name, long otherwise);

/* Returns the first process of its task. */
struct process *process_leader(struct process *process);

/* Whether srun or sbatch started this leader. */
bool process_is_slurm_task(const struct process *leader);

void processes_clear(struct audit *audit);

/* threads.c: watches the threads of the chosen processes for that long. */
void threads_sample(struct audit *audit, double seconds);

/* steps.c */

/* Sorts the processes that outlasted the sample into tasks and steps. */
void steps_gather(struct audit *audit);

/* Returns the number that a task goes by: its rank, or else its PID. */
unsigned task_number(const struct task *task);

void steps_free(struct audit *audit);

/* pages.c */
void pages_count(const struct machine *machine, struct task *task);

/* devices.c */
void devices_find(struct audit *audit, struct task *task);
void devices_free(struct audit *audit);

/* judge.c */
void judge(struct audit *audit);

/* Gives a task a finding. The text goes on from "task N", and the step keeps the first. */
void blame(struct task *task, enum finding finding, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Returns the threads that the task's OMP_NUM_THREADS asks for, or 0. */
unsigned task_asked_threads(const struct task *task);

/* Whether the steps are of one job or, outside any job, of one user. */
bool steps_share_job(const struct step *one, const struct step *other);

/* crowding.c: finds the busy threads that have too few CPUs, in the job of `step`. */
void judge_crowding(const struct audit *audit, const struct step *step);

/* cures.c: adds to the description of a finding its "policy", the variables to "unset" for that to
 * work, and "advice" if no policy is enough. */
void add_cure(struct audit *audit, const struct step *step, enum finding finding,
              json_t *description);

/* describe.c: returns the node as --json prints it, or with `threads` as --threads does. */
json_t *describe_node(struct audit *audit, bool threads);

/* picture.c: returns a picture of the first step that has findings, or else is busy. The audit
 * must have a step. Returns NULL after a message. */
json_t *draw_node(struct audit *audit);
