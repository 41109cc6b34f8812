/* In each task, as the user, between fork() and exec(). Only here does a binding outlast Slurm's
 * own, and only from here can a step fail without harm to the node. */
#include "stepd.h"

#include <alloca.h>
#include <errno.h>
#include <numa.h>
#include <numaif.h>
#include <stdlib.h>

/* The seconds for which tasks wait while nothing happens. A job that asked for a binding would
 * rather be late than lose it. */
enum {
    PATIENCE = 10,
    PATIENCE_IF_ASKED = 120,
};

static unsigned patience(const struct stepd *stepd)
{
    return exchange_insists(stepd->exchange) ? PATIENCE_IF_ASKED : PATIENCE;
}

static int hand_out(void *exchange, unsigned task, const struct libbind_binding *binding,
                    size_t size)
{
    return exchange_put(exchange, task, binding, size) ? 0 : -1;
}

static enum outcome plan_for_all(spank_t spank, struct stepd *stepd, bool gpus_divided)
{
    struct libbind_error *error = NULL;

    /* A task that never comes leaves its GPUs unknown, and so all in doubt. */
    if (gpus_divided)
        exchange_gather(stepd->exchange, patience(stepd));
    if (cpus_describe(spank, stepd, &error) < 0 ||
        gpus_describe_tasks(spank, stepd, gpus_divided, &error) < 0)
        decide_fault(stepd, error);
    /* Slurm has by now set this over any value of the user's. */
    libbind_launch_set(stepd->launch, LIBBIND_LAUNCH_USER, job_variable(spank, "SLURM_JOB_USER"),
                       NULL);

    enum libbind_verdict verdict = decide(stepd, stepd->step);
    exchange_set_insists(stepd->exchange, launch_needs(stepd, LIBBIND_NEED_SUCCESS));
    if (verdict != LIBBIND_VERDICT_BIND)
        return verdict == LIBBIND_VERDICT_LEAVE ? OUTCOME_LEAVE : OUTCOME_REFUSE;

    const struct libbind_plan *plan = libbind_launch_plan(stepd->launch);
    return libbind_plan_bindings(plan, hand_out, stepd->exchange, NULL) == 0 ? OUTCOME_BIND
                                                                             : OUTCOME_LOST;
}

/* --mem-bind=local has bound the task to the memory beside its former CPUs. Without task/affinity,
 * or on a kernel without NUMA, it has bound nothing. */
static int move_local_memory(spank_t spank)
{
    const char *type = job_variable(spank, "SLURM_MEM_BIND_TYPE");
    int mode;

    if (!type || strcmp(type, "local") != 0 || get_mempolicy(&mode, NULL, 0, NULL, 0) < 0 ||
        (mode != MPOL_BIND && mode != MPOL_PREFERRED))
        return 0;

    struct bitmask *nodes = numa_get_run_node_mask();
    int fault = set_mempolicy(mode, nodes->maskp, nodes->size + 1) < 0 ? errno : 0;
    numa_bitmask_free(nodes);
    return fault;
}

/* Follows the line that --cpu-bind=verbose has had Slurm print, with a mask in the same form. */
static void print_mask(uint32_t rank, const struct set *mask)
{
    struct text text = {0};

    for (size_t i = COUNT_OF(mask->words); i-- > 0;) {
        if (text.length || mask->words[i])
            text_add(&text, "%0*lx", text.length ? SET_WORD_BITS / 4 : 1, mask->words[i]);
    }
    text_add(&text, " (CPUs ");
    text_add_set(&text, mask);
    report("task %u has mask 0x%s) in place of Slurm's", rank, text_string(&text));
    text_clear(&text);
}

/* Returns 0 or an errno value. */
static int apply(spank_t spank, const struct libbind_binding *binding, uint32_t rank)
{
    static const char *const stale[] = {"SLURM_CPU_BIND", "SLURM_CPU_BIND_LIST",
                                        "SLURM_CPU_BIND_TYPE", "SLURM_CPU_BIND_VERBOSE"};
    const char *verbosity = job_variable(spank, "SLURM_CPU_BIND_VERBOSE");
    struct set before;
    struct set after;

    int fault = cpus_read_mask(0, &before) ? libbind_binding_apply(binding) : errno;
    if (fault)
        return fault;

    bool moved = cpus_read_mask(0, &after) && !set_equal(&before, &after);
    if (moved && verbosity && strcmp(verbosity, "verbose") == 0)
        print_mask(rank, &after);
    for (size_t i = 0; libbind_binding_chooses_cpus(binding) && i < COUNT_OF(stale); i++)
        spank_unsetenv(spank, stale[i]);
    return moved ? move_local_memory(spank) : 0;
}

/* Says what a task lacks, once for the node. Returns whether it may run all the same. */
static bool go_without(struct stepd *stepd, uint32_t rank, const char *what, const char *why)
{
    bool fatal = exchange_insists(stepd->exchange);

    if (exchange_is_first_failure(stepd->exchange)) {
        report("%stask %u cannot be given %s: %s", fatal ? "" : "warning: ", rank, what, why);
        if (fatal)
            exchange_ask_end(stepd->exchange);
    }
    return !fatal;
}

/* This keeps off the heap. spank_setenv() clears 256 KiB, and Slurm has just left such a block
 * free: to split it would cost every task 64 page faults for another. The stack is still under
 * slurmd's limit, not the user's, and a binding holds only a few variables. */
static bool take_binding(spank_t spank, struct stepd *stepd, unsigned task, uint32_t rank)
{
    size_t size = exchange_size(stepd->exchange, task);
    struct libbind_binding *binding = alloca(size);
    const char *change;
    bool changed = true;

    if (!exchange_get(stepd->exchange, task, binding, size))
        return go_without(stepd, rank, "its plan", strerror(errno));
    /* A task that cannot be bound still needs its share of the fabric. */
    for (unsigned i = 0; changed && (change = libbind_binding_variable(binding, i)); i++)
        changed = job_change_variable(spank, change);

    int fault = changed && !stepd->simulated ? apply(spank, binding, rank) : 0;
    if (!changed)
        return go_without(stepd, rank, "its variables", "Slurm would not set one");
    return !fault || go_without(stepd, rank, "its CPUs and memory", strerror(fault));
}

bool task_bind(spank_t spank, struct stepd *stepd)
{
    struct exchange *exchange = stepd->exchange;
    unsigned task = job_task(spank, &stepd->job);
    uint32_t rank;

    if (task == NONE || spank_get_item(spank, S_TASK_GLOBAL_ID, &rank))
        return true;

    bool gpus_divided = gpus_find_own(spank, stepd, &exchange_row(exchange, task)->gpus);
    enum outcome outcome = exchange_wait(exchange, task, patience(stepd));
    if (outcome == OUTCOME_PENDING)
        outcome = exchange_settle(exchange, task, plan_for_all(spank, stepd, gpus_divided));
    if (outcome == OUTCOME_BIND)
        return take_binding(spank, stepd, task, rank);
    if (outcome == OUTCOME_LOST)
        return go_without(stepd, rank, "its plan", "the task that was making it has stopped");
    return outcome == OUTCOME_LEAVE;
}
