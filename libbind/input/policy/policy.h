/* A parsed policy. The first value of each enum is the default. */
#pragma once

#include "base/set.h"

enum word {
    WORD_LAYOUT,
    WORD_THREADS,
    WORD_SPARE,
    WORD_SMT,
    WORD_BIND,
    WORD_ORDER,
    WORD_CPUS,
    WORD_NUMA,
    WORD_RESERVE,
    WORD_CORES,
    WORD_MEM,
    WORD_GPU,
    WORD_TILES,
    WORD_NIC,
    WORD_FABRIC,
    WORD_ENDPOINTS,
    WORD_SHARE,
    WORD_STREAMS,
    WORD_MPIRUN,
    WORD_OMP,
    WORD_AVOID,
    WORD_VERBOSE,
    WORD_HELP,
    WORD_COUNT,
};

/* clang-format off */
enum layout { LAYOUT_AUTO, LAYOUT_COMPACT, LAYOUT_OFF, LAYOUT_SAFE };
enum level { LEVEL_CORE, LEVEL_L3, LEVEL_NUMA, LEVEL_SOCKET, LEVEL_NODE };
enum order { ORDER_CPU, ORDER_GPU, ORDER_CYCLIC };
enum cores { CORES_ALL, CORES_PERFORMANCE, CORES_EFFICIENCY };
enum mem { MEM_LOCAL, MEM_PREFER, MEM_BIND, MEM_INTERLEAVE, MEM_HBM, MEM_OFF };
enum gpu_mode { GPU_KEEP, GPU_SPLIT, GPU_ALL, GPU_OFF, GPU_COUNT };
enum nic { NIC_AUTO, NIC_PIN, NIC_OFF };
enum fabric_mode { FABRIC_AUTO, FABRIC_PSM2, FABRIC_OPX, FABRIC_TCP, FABRIC_OFF };
enum omp { OMP_AUTO, OMP_PIN, OMP_OFF };
enum avoid { AVOID_XPMEM = 1 << 0, AVOID_UCX_OSC = 1 << 1 };
/* clang-format on */

struct reserve {
    unsigned cores;
    enum level level;
};

/* A number for each of a node's tasks in turn, as in 16,16,1*4. The last stands for the rest. */
struct task_numbers {
    unsigned count; /* of runs; 0 where the word was not given, and 1 where all tasks are alike */
    struct {
        unsigned short value;
        unsigned short last; /* the last task that has it */
    } runs[MAX_RUNS];
};

/* A number is 0 where its word was not given. */
struct libbind_policy {
    unsigned given; /* a bit for each word of the site's or the job's */
    unsigned asked; /* a bit for each word of the job's */

    bool by_default; /* a site binds a job that gave no words, so more care is due */
    enum layout layout;
    unsigned threads; /* the most of any task */
    struct task_numbers task_threads;
    unsigned spare;
    unsigned smt; /* 0 for all */
    enum level bind;
    enum order order;
    struct set cpus;
    struct set numa;
    struct reserve reserve;
    enum cores cores;
    enum mem mem;
    enum gpu_mode gpu;
    unsigned gpus_per_task;        /* under GPU_COUNT */
    struct task_numbers task_gpus; /* under GPU_COUNT: gpus_per_task or 0 */
    enum nic nic;
    enum fabric_mode fabric;
    unsigned endpoints;
    unsigned share;
    unsigned streams;
    bool streams_auto; /* and then `streams` is 0 */
    enum omp omp;
    unsigned avoid; /* enum avoid */
};

/* What NULL stands for. */
extern const struct libbind_policy default_policy;

static inline bool policy_gives(const struct libbind_policy *policy, enum word word)
{
    return policy->given >> word & 1;
}

static inline bool policy_asks(const struct libbind_policy *policy, enum word word)
{
    return policy->asked >> word & 1;
}

/* Whether the job gave a word that changes what is done. */
static inline bool policy_asks_any(const struct libbind_policy *policy)
{
    return policy->asked & ~(1U << WORD_VERBOSE | 1U << WORD_HELP);
}

/* The words that leave a policy `safe`. */
enum {
    SAFE_WORDS = 1U << WORD_FABRIC | 1U << WORD_ENDPOINTS | 1U << WORD_SHARE | 1U << WORD_STREAMS |
                 1U << WORD_AVOID | 1U << WORD_MPIRUN | 1U << WORD_VERBOSE | 1U << WORD_HELP,
};

/* Returns a task's number from a list, or 0 if there is no list. */
unsigned task_number(const struct task_numbers *numbers, unsigned task);

/* Lays the words of `text` over those that `policy` has, and marks them alone as asked. A failure
 * leaves the policy half changed. */
int policy_overlay(struct libbind_policy *policy, const char *text, struct libbind_error **error);

/* Makes a `safe` policy say what it means to the planner: no memory policy, no thread count, and
 * none of the words that wait in a site's default for a job to turn binding on. */
void policy_reduce_to_safe(struct libbind_policy *policy);

/* Parses what follows "reserve=". */
int reserve_parse(struct reserve *reserve, const char *value, struct libbind_error **error);

/* Whether the step declares that it uses the fabric. */
bool policy_declares(const struct libbind_policy *policy);

/* Adds a word as it would be typed, after a comma unless the text is empty. */
void text_add_word(struct text *text, const struct libbind_policy *policy, enum word word);

/* Returns the name of one of a word's values, such as "interleave". */
const char *policy_value_name(enum word word, unsigned value);
