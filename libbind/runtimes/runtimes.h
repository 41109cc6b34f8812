/* A runtime is a program or library that we tell something. Each is one file here, and one row of
 * the table in runtimes.c. */
#pragma once

#include "plan/fabric/provider.h"
#include "plan/plan.h"
#include "runtimes/variables.h"

/* Any member may be NULL. No function is called under `off`. */
struct runtime {
    const struct provider *provider; /* if it opens contexts */
    /* Once the plan is made, and with no I/O: notes what undoes part of it, or refuses it. */
    int (*review)(const struct libbind_plan *plan, struct notes *notes,
                  struct libbind_error **error);
    /* Likewise, but for a step that is about to start on this machine, whose files it may read. */
    int (*check)(const struct libbind_plan *plan, struct notes *notes,
                 struct libbind_error **error);
    void (*variables)(const struct libbind_plan *plan, struct variables *variables);
};

extern const struct runtime openmp_runtime, gpu_runtime, adapter_runtime, libfabric_runtime,
    openmpi_runtime, mpich_runtime, sos_runtime, mux_runtime, psm2_runtime, opx_runtime,
    sharers_runtime;

struct providers runtimes_providers(const struct inputs *inputs);

/* For providers: reads the variable with which the user may have chosen a unit. */
void runtimes_read_unit(const struct libbind_step *step, const char *name, struct demand *demand);

/* Each calls that function of every runtime. */
int runtimes_review(struct libbind_plan *plan, struct libbind_error **error);
int runtimes_check(struct libbind_plan *plan, struct libbind_error **error);

/* Returns what every runtime tells a task, as variables_pack() does. Calls for one plan may share
 * `from_files`, which the caller starts and clears. */
char **runtimes_variables(const struct libbind_plan *plan, unsigned task, bool whole,
                          struct variables *from_files, struct libbind_error **error);

/* openmp.c: returns the thread count that the user set, or 0. */
unsigned openmp_user_threads(const struct libbind_step *step);

/* openmp.c: returns the thread count that we set for a task, or 0. */
unsigned openmp_our_threads(const struct libbind_plan *plan, unsigned task);

/* mux.c: returns whether streams=auto preloads the multiplexer, under the name in alias.h. */
bool mux_has_alias(const struct libbind_plan *plan);

enum likelihood {
    RULED_OUT,
    POSSIBLE,
    NAMED, /* by the policy or the user's variables */
};

/* libfabric.c: returns whether a step uses a provider. */
enum likelihood libfabric_likelihood(const struct inputs *inputs, const struct provider *provider);

/* libfabric.c: returns the user's variable that keeps libfabric off TCP, or NULL. */
const char *libfabric_chosen_by(const struct libbind_step *step);
