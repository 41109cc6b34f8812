/* The calls of fi_rma(3), each reduced to one transfer. */
#include "av.h"
#include "endpoint.h"
#include "refuse.h"
#include "transfer.h"

#include <stdlib.h>

/* fi_inject_write() reports no success, whichever way the queue was bound. libfabric leaves this
 * bit to providers. */
#define SILENT (UINT64_C(1) << 60)

static bool measure(const struct fi_msg_rma *message, size_t limit, size_t *length)
{
    *length = 0;
    for (size_t i = 0; i < message->iov_count; i++) {
        if (message->msg_iov[i].iov_len > limit - *length)
            return false;
        *length += message->msg_iov[i].iov_len;
    }
    return true;
}

static int admit(struct endpoint *endpoint, fi_addr_t address, struct transfer *transfer)
{
    if (!endpoint->enabled)
        return -FI_EOPBADSTATE;
    if (!endpoint->cq)
        return -FI_ENOCQ;
    if (!endpoint->av)
        return -FI_ENOAV;
    struct peer *peer = av_peer(endpoint->av, address);
    if (!peer)
        return -FI_EINVAL;
    if (!endpoint->selective)
        transfer->flags |= FI_COMPLETION;
    if (transfer->flags & SILENT)
        transfer->flags &= ~FI_COMPLETION;
    transfer_post(transfer, endpoint, peer);
    return 0;
}

static ssize_t post(struct fid_ep *fid, const struct fi_msg_rma *message, uint64_t flags)
{
    struct endpoint *endpoint = OWNER(fid, struct endpoint, fid);
    struct unit *unit = endpoint->unit;
    size_t length;

    if (flags & FI_TRIGGER)
        return refuse("triggered operations");
    if (message->rma_iov_count != 1)
        return -FI_EINVAL;
    if (!measure(message, unit->info->ep_attr->max_msg_size, &length))
        return -FI_EMSGSIZE;
    struct transfer *transfer = transfer_new(unit, message, length, flags);
    if (!transfer)
        return -FI_ENOMEM;
    unit_lock(unit);
    int error = admit(endpoint, message->addr, transfer);
    unit_unlock(unit);
    if (error)
        free(transfer);
    return error;
}

static ssize_t post_vector(struct fid_ep *fid, const struct iovec *iov, size_t count,
                           fi_addr_t peer, struct fi_rma_iov remote, uint64_t data, void *context,
                           uint64_t flags)
{
    struct fi_msg_rma message = {iov, NULL, count, peer, &remote, 1, context, data};

    return post(fid, &message, flags | OWNER(fid, struct endpoint, fid)->op_flags);
}

static ssize_t post_buffer(struct fid_ep *fid, const void *buffer, size_t length, fi_addr_t peer,
                           struct fi_rma_iov remote, uint64_t data, void *context, uint64_t flags)
{
    struct iovec iov = {(void *)buffer, length};

    return post_vector(fid, &iov, 1, peer, remote, data, context, flags);
}

static struct fi_rma_iov at(uint64_t address, uint64_t key)
{
    return (struct fi_rma_iov){.addr = address, .key = key};
}

static ssize_t read_buffer(struct fid_ep *fid, void *buffer, size_t length, void *desc UNUSED,
                           fi_addr_t peer, uint64_t address, uint64_t key, void *context)
{
    return post_buffer(fid, buffer, length, peer, at(address, key), 0, context, FI_READ);
}

static ssize_t read_vector(struct fid_ep *fid, const struct iovec *iov, void **desc UNUSED,
                           size_t count, fi_addr_t peer, uint64_t address, uint64_t key,
                           void *context)
{
    return post_vector(fid, iov, count, peer, at(address, key), 0, context, FI_READ);
}

static ssize_t read_message(struct fid_ep *fid, const struct fi_msg_rma *message, uint64_t flags)
{
    return post(fid, message, (flags & ~FI_WRITE) | FI_READ);
}

static ssize_t write_buffer(struct fid_ep *fid, const void *buffer, size_t length,
                            void *desc UNUSED, fi_addr_t peer, uint64_t address, uint64_t key,
                            void *context)
{
    return post_buffer(fid, buffer, length, peer, at(address, key), 0, context, FI_WRITE);
}

static ssize_t write_vector(struct fid_ep *fid, const struct iovec *iov, void **desc UNUSED,
                            size_t count, fi_addr_t peer, uint64_t address, uint64_t key,
                            void *context)
{
    return post_vector(fid, iov, count, peer, at(address, key), 0, context, FI_WRITE);
}

static ssize_t write_message(struct fid_ep *fid, const struct fi_msg_rma *message, uint64_t flags)
{
    return post(fid, message, (flags & ~FI_READ) | FI_WRITE);
}

static ssize_t write_with_data(struct fid_ep *fid, const void *buffer, size_t length,
                               void *desc UNUSED, uint64_t data, fi_addr_t peer, uint64_t address,
                               uint64_t key, void *context)
{
    return post_buffer(fid, buffer, length, peer, at(address, key), data, context,
                       FI_WRITE | FI_REMOTE_CQ_DATA);
}

static ssize_t inject(struct fid_ep *fid, const void *buffer, size_t length, fi_addr_t peer,
                      uint64_t address, uint64_t key)
{
    return post_buffer(fid, buffer, length, peer, at(address, key), 0, NULL, FI_WRITE | SILENT);
}

static ssize_t inject_with_data(struct fid_ep *fid, const void *buffer, size_t length,
                                uint64_t data, fi_addr_t peer, uint64_t address, uint64_t key)
{
    return post_buffer(fid, buffer, length, peer, at(address, key), data, NULL,
                       FI_WRITE | FI_REMOTE_CQ_DATA | SILENT);
}

struct fi_ops_rma rma_ops = {
    .size = sizeof(rma_ops),
    .read = read_buffer,
    .readv = read_vector,
    .readmsg = read_message,
    .write = write_buffer,
    .writev = write_vector,
    .writemsg = write_message,
    .inject = inject,
    .writedata = write_with_data,
    .injectdata = inject_with_data,
};
