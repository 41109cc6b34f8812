/* Memory regions. The real domain takes any key and offset, so it can serve streams of every
 * registration mode at once. */
#include "domain.h"
#include "endpoint.h"
#include "refuse.h"

#include <inttypes.h>
#include <stdlib.h>

struct mr {
    struct fid_mr fid;
    struct fid_mr *real;
    struct unit *unit;
};

static int close_mr(struct fid *fid)
{
    struct mr *mr = OWNER(fid, struct mr, fid.fid);

    unit_lock(mr->unit);
    int result = fi_close(&mr->real->fid);
    unit_unlock(mr->unit);
    if (result == 0)
        free(mr);
    return result;
}

static int bind_mr(struct fid *fid, struct fid *other, uint64_t flags UNUSED)
{
    const struct endpoint *endpoint = other ? endpoint_of(other) : NULL;

    return endpoint && endpoint->unit == OWNER(fid, struct mr, fid.fid)->unit ? 0 : -FI_EINVAL;
}

static int control_mr(struct fid *fid, int command, void *argument)
{
    return fi_control(&OWNER(fid, struct mr, fid.fid)->real->fid, command, argument);
}

static struct fi_ops fid_ops = {
    .size = sizeof(fid_ops),
    .close = close_mr,
    .bind = bind_mr,
    .control = control_mr,
    .ops_open = ABSENT,
};

/* psm2 counts offsets from here. */
static uintptr_t lowest_address(const struct iovec *iov, size_t count)
{
    uintptr_t lowest = UINTPTR_MAX;

    for (size_t i = 0; i < count; i++)
        if (iov[i].iov_len > 0 && (uintptr_t)iov[i].iov_base < lowest)
            lowest = (uintptr_t)iov[i].iov_base;
    return lowest == UINTPTR_MAX ? (uintptr_t)iov[0].iov_base : lowest;
}

/* Far from the small numbers that applications choose for themselves. It holds the stamp, so a
 * process refuses a read that was meant for an earlier one on its context. */
static uint64_t new_key(struct unit *unit)
{
    return (UINT64_C(1) << 62) + ((uint64_t)unit->name.stamp << 30) + unit->keys_given++;
}

static int register_vector(struct fid *fid, const struct iovec *iov, size_t count, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
                           void *context)
{
    const struct domain *domain = OWNER(fid, struct domain, fid.fid);
    struct unit *unit = domain->unit;

    if (!iov || count == 0)
        return -FI_EINVAL;
    struct mr *mr = malloc(sizeof(*mr));
    if (!mr)
        return -FI_ENOMEM;
    if (domain->virtual_addresses)
        offset = lowest_address(iov, count);

    unit_lock(unit);
    if (domain->provider_keys || !(access & (FI_REMOTE_READ | FI_REMOTE_WRITE)))
        key = new_key(unit);
    int error = fi_mr_regv(unit->domain, iov, count, access, offset, key, flags, &mr->real, NULL);
    unit_unlock(unit);
    if (error) {
        if (error == -FI_ENOKEY)
            SAY_ONCE("memory key %" PRIu64 " is taken: a task's streams share their keys.", key);
        free(mr);
        return error;
    }
    mr->fid = (struct fid_mr){{FI_CLASS_MR, context, &fid_ops}, fi_mr_desc(mr->real), key};
    mr->unit = unit;
    *result = &mr->fid;
    return 0;
}

static int register_buffer(struct fid *fid, const void *buffer, size_t length, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
                           void *context)
{
    struct iovec iov = {(void *)buffer, length};

    return register_vector(fid, &iov, 1, access, offset, key, flags, result, context);
}

static int register_attributes(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
                               struct fid_mr **result)
{
    return register_vector(fid, attr->mr_iov, attr->iov_count, attr->access, attr->offset,
                           attr->requested_key, flags, result, attr->context);
}

struct fi_ops_mr mr_ops = {
    .size = sizeof(mr_ops),
    .reg = register_buffer,
    .regv = register_vector,
    .regattr = register_attributes,
};
