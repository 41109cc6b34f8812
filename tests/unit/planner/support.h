/* Plans from text, for tests that state a request and the masks that it should give. */
#pragma once

#include "../common.h"

#include <libbind.h>
#include <stdbool.h>

struct request {
    const char *topology; /* synthetic, or the name of a fixture with ".xml" */
    unsigned tasks;
    const char *policy;
    const char *site;
    bool by_default; /* the site binds, and the job gave no words */
    const char *cpus;
    const char *masks;   /* the launcher's list for each task, with spaces between */
    const char *gpus;    /* likewise */
    const char *kept_by; /* the user binds the CPUs; "" where no option is named */
    const char *doubt;
    const char *claimed_cpus; /* a list for each other step, with spaces between */
    const char *claimed_gpus;
    unsigned job_cpus;
    unsigned cpus_per_gpu;
    unsigned cpus_per_task;
    unsigned threads_per_core;
    const char *reserve;
    const char *program;
    char *const *environment;
    void (*adjust)(struct libbind_step *step);
};

#define REQUEST(...) ((struct request){.topology = __VA_ARGS__})

struct planned {
    struct libbind_node *node;
    struct libbind_step *step;
    struct libbind_claims *claims;
    struct libbind_plan *plan; /* NULL if it was refused */
    struct libbind_error *error;
};

struct planned plan_request(struct request request);

/* Returns the claims of other steps, from lists as a request has them. The caller frees them. */
struct libbind_claims *make_claims(const char *cpus, const char *gpus);

void planned_free(struct planned *planned);

/* Asserts every task's field, given with spaces between the tasks. */
void assert_tasks(const struct planned *planned, enum libbind_task_field field,
                  const char *expected);

/* Plans, asserts as above, and frees. */
void assert_plans(struct request request, enum libbind_task_field field, const char *expected);
#define ASSERT_CPUS(expected, ...) assert_plans(REQUEST(__VA_ARGS__), LIBBIND_TASK_CPUS, expected)

/* Asserts every task's thread count, likewise. */
void assert_thread_counts(struct request request, const char *expected);
#define ASSERT_THREADS(expected, ...) assert_thread_counts(REQUEST(__VA_ARGS__), expected)

void assert_table_says(const char *part, struct request request);
#define ASSERT_SAYS(part, ...) assert_table_says(part, REQUEST(__VA_ARGS__))

/* Asserts the value that each task gets for a variable, with "-" for none. */
void assert_values(struct request request, const char *name, const char *expected);
#define ASSERT_VALUES(name, expected, ...) assert_values(REQUEST(__VA_ARGS__), name, expected)

void assert_refused(struct request request, enum libbind_code code, const char *says);
void assert_says(const char *text, const char *part);

/* Asserts the value that a task's whole environment gives a variable; NULL for none. */
void assert_variable(const struct planned *planned, unsigned task, const char *name,
                     const char *expected);
