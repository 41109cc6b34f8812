#include "findings.h"

#include <string.h>

static const struct {
    const char *name;
    const char *meaning;
} findings[FINDING_COUNT] = {
    [FINDING_CONTEXTS_SHORT] = {"contexts-short",
                                "the step could open more endpoints than there are contexts"},
    [FINDING_THREADS_EXCEED_CPUS] = {"threads-exceed-cpus", "a task has more threads than CPUs"},
    [FINDING_CPUS_SHARED] = {"cpus-shared", "tasks share CPUs while others are idle"},
    [FINDING_CORES_IDLE] = {"cores-idle", "cores that the step holds are in no mask"},
    [FINDING_UNBOUND] = {"unbound", "several tasks each span the same memory domains"},
    [FINDING_MEMORY_REMOTE] = {"memory-remote", "most of a task's pages are far from its CPUs"},
    [FINDING_GPU_FAR] = {"gpu-far", "a task's GPU is not beside its CPUs"},
    [FINDING_ADAPTER_FAR] = {"adapter-far", "a task's adapter is not beside its CPUs"},
    [FINDING_MASK_SHRANK] = {"mask-shrank", "a task has fewer CPUs than Slurm gave it"},
    [FINDING_OTHER] = {"other", "a finding that this release does not know"},
};

const char *finding_name(enum finding finding)
{
    return findings[finding].name;
}

const char *finding_meaning(enum finding finding)
{
    return findings[finding].meaning;
}

enum finding finding_named(const char *name)
{
    for (enum finding finding = 0; name && finding < FINDING_OTHER; finding++)
        if (strcmp(name, findings[finding].name) == 0)
            return finding;
    return FINDING_OTHER;
}
