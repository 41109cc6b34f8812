/* psm2_ep_open(). libpsm2 takes every opening after a process's first for another rail, and asks
 * the driver for a group with a higher number. A sharer that has closed must return to its own. */
#include "psm2.h"

#include "next.h"
#include "opening.h"

#include <dlfcn.h>
#include <rdma/hfi/hfi1_user.h>
#include <rdma/rdma_user_ioctl.h>

enum {
    UNKNOWN = -1,
    PSM2_INIT_NOT_INIT = 5,
};

static _Atomic int first_group = UNKNOWN;
static _Thread_local bool is_opening;
static _Thread_local int group_excess; /* of this call's groups over the first call's */

bool psm2_has_shared(void)
{
    return first_group != UNKNOWN;
}

void psm2_keep_group(unsigned request, void *argument)
{
    struct hfi1_user_info *group = argument;

    if (request != HFI1_IOCTL_ASSIGN_CTXT || !is_opening || !group->subctxt_cnt)
        return;
    if (first_group == UNKNOWN)
        first_group = group->subctxt_id;
    if (group_excess == UNKNOWN)
        group_excess = (__u16)(group->subctxt_id - first_group);
    group->subctxt_id -= group_excess;
}

/* Declared here so that the guard builds without libpsm2. */
EXPORT int psm2_ep_open(const void *key, const void *options, void *endpoint, void *id);

/* RTLD_NEXT does not reach a library that came by dlopen(), as under Open MPI or Python. */
static __typeof__(psm2_ep_open) *find_real_open(void)
{
    void *function = dlsym(RTLD_NEXT, "psm2_ep_open");
    void *library = function ? NULL : dlopen("libpsm2.so.2", RTLD_LAZY | RTLD_NOLOAD);

    if (library) {
        function = dlsym(library, "psm2_ep_open");
        dlclose(library);
    }
    return (__typeof__(psm2_ep_open) *)function;
}

int psm2_ep_open(const void *key, const void *options, void *endpoint, void *id)
{
    __typeof__(psm2_ep_open) *real_open = find_real_open();

    if (!real_open)
        return PSM2_INIT_NOT_INIT;
    is_opening = true;
    group_excess = UNKNOWN;
    opening_begin_call();
    int result = real_open(key, options, endpoint, id);
    opening_end_call();
    is_opening = false;
    return result;
}
