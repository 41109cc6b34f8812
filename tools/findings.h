/* The names of what can be wrong with a step, as the plugin's records have them too. */
#pragma once

/* Roughly the costliest first. */
enum finding {
    FINDING_CONTEXTS_SHORT,
    FINDING_THREADS_EXCEED_CPUS,
    FINDING_CPUS_SHARED,
    FINDING_CORES_IDLE,
    FINDING_UNBOUND,
    FINDING_MEMORY_REMOTE,
    FINDING_GPU_FAR,
    FINDING_ADAPTER_FAR,
    FINDING_MASK_SHRANK,
    FINDING_OTHER, /* a name that a later release writes */
    FINDING_COUNT,
};

const char *finding_name(enum finding finding);

const char *finding_meaning(enum finding finding);

/* `name` may be NULL. */
enum finding finding_named(const char *name);
