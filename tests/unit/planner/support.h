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
    struct libbind_plan *plan; /* NULL if it was refused */
    struct libbind_error *error;
};

struct planned plan_request(struct request request);
void planned_free(struct planned *planned);

/* Asserts every task's field, given with spaces between the tasks. */
void assert_tasks(const struct planned *planned, enum libbind_task_field field,
                  const char *expected);

/* Plans, asserts as above, and frees. */
void assert_plans(struct request request, enum libbind_task_field field, const char *expected);
#define ASSERT_CPUS(expected, ...) assert_plans(REQUEST(__VA_ARGS__), LIBBIND_TASK_CPUS, expected)

void assert_refused(struct request request, enum libbind_code code, const char *says);
void assert_says(const char *text, const char *part);

/* Asserts the value that a task's whole environment gives a variable; NULL for none. */
void assert_variable(const struct planned *planned, unsigned task, const char *name,
                     const char *expected);
