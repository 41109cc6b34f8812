#include "endpoint.h"

#include "av.h"
#include "cq.h"
#include "domain.h"
#include "refuse.h"

#include <stdlib.h>

/* As long as the provider waits for its peers when it closes an endpoint. */
#define CLOSE_TIMEOUT (5 * SECOND)

/* Drops the lock while it waits. */
static bool let_go_of_buffers(struct endpoint *endpoint)
{
    const struct timespec pause = to_timespec(100 * MICROSECOND);
    int64_t deadline = monotonic_now() + CLOSE_TIMEOUT;

    while (!transfers_discard(endpoint)) {
        if (monotonic_now() > deadline) {
            SAY_ONCE("a stream cannot close yet: its writer stopped halfway through a read.");
            return false;
        }
        unit_unlock(endpoint->unit);
        nanosleep(&pause, NULL);
        unit_lock(endpoint->unit);
    }
    return true;
}

static int close_endpoint(struct fid *fid)
{
    struct endpoint *endpoint = OWNER(fid, struct endpoint, fid.fid);
    struct unit *unit = endpoint->unit;

    unit_lock(unit);
    bool closed = let_go_of_buffers(endpoint);
    if (closed) {
        if (endpoint->av)
            av_release(endpoint->av);
        if (endpoint->cq)
            cq_release(endpoint->cq);
        unit->endpoints--;
        free(endpoint);
    }
    unit_unlock(unit);
    return closed ? 0 : -FI_EBUSY;
}

static int bind_av(struct endpoint *endpoint, struct av *av)
{
    if (av->unit != endpoint->unit || endpoint->av)
        return -FI_EINVAL;
    endpoint->av = av;
    av->holders++;
    return 0;
}

static int bind_cq(struct endpoint *endpoint, struct cq *cq, uint64_t flags)
{
    if (cq->unit != endpoint->unit)
        return -FI_EINVAL;
    /* A stream receives nothing. */
    if (!(flags & FI_TRANSMIT))
        return 0;
    if (endpoint->cq)
        return -FI_EINVAL;
    endpoint->cq = cq;
    endpoint->selective = flags & FI_SELECTIVE_COMPLETION;
    cq->holders++;
    return 0;
}

static int bind_endpoint(struct fid *fid, struct fid *other, uint64_t flags)
{
    struct endpoint *endpoint = OWNER(fid, struct endpoint, fid.fid);

    if (!other)
        return -FI_EINVAL;
    struct av *av = av_of(other);
    struct cq *cq = cq_of(other);
    if (!av && !cq)
        return refuse("an endpoint bound to more than its own vector and queue");
    unit_lock(endpoint->unit);
    int result = av ? bind_av(endpoint, av) : bind_cq(endpoint, cq, flags);
    unit_unlock(endpoint->unit);
    return result;
}

static int enable(struct endpoint *endpoint)
{
    unit_lock(endpoint->unit);
    endpoint->enabled = true;
    unit_unlock(endpoint->unit);
    return 0;
}

static int control_endpoint(struct fid *fid, int command, void *argument)
{
    struct endpoint *endpoint = OWNER(fid, struct endpoint, fid.fid);
    uint64_t *flags = argument;

    if (command == FI_ENABLE)
        return enable(endpoint);
    if (command != FI_GETOPSFLAG && command != FI_SETOPSFLAG)
        return refuse("an endpoint with aliases or other controls");
    if (!flags || (*flags & (FI_TRANSMIT | FI_RECV)) != FI_TRANSMIT)
        return -FI_EINVAL;
    if (command == FI_GETOPSFLAG)
        *flags = endpoint->op_flags;
    else
        endpoint->op_flags = *flags & ~FI_TRANSMIT;
    return 0;
}

static int get_name(struct fid *fid, void *name, size_t *size)
{
    const struct unit *unit = OWNER(fid, struct endpoint, fid.fid)->unit;

    return psm_copy_name(&unit->name, name, size) ? 0 : -FI_ETOOSMALL;
}

/* psm2's only option is for receives. */
static int get_option(struct fid *fid UNUSED, int level UNUSED, int name UNUSED, void *value UNUSED,
                      size_t *size UNUSED)
{
    return -FI_ENOPROTOOPT;
}

static int set_option(struct fid *fid UNUSED, int level UNUSED, int name UNUSED,
                      const void *value UNUSED, size_t size UNUSED)
{
    return -FI_ENOPROTOOPT;
}

static struct fi_ops fid_ops = {
    .size = sizeof(fid_ops),
    .close = close_endpoint,
    .bind = bind_endpoint,
    .control = control_endpoint,
    .ops_open = ABSENT,
};

static struct fi_ops_ep ep_ops = {
    .size = sizeof(ep_ops),
    .cancel = ABSENT,
    .getopt = get_option,
    .setopt = set_option,
    .tx_ctx = ABSENT,
    .rx_ctx = ABSENT,
    .rx_size_left = ABSENT,
    .tx_size_left = ABSENT,
};

static struct fi_ops_cm cm_ops = {
    .size = sizeof(cm_ops),
    .setname = ABSENT,
    .getname = get_name,
    .getpeer = ABSENT,
    .connect = ABSENT,
    .listen = ABSENT,
    .accept = ABSENT,
    .reject = ABSENT,
    .shutdown = ABSENT,
    .join = ABSENT,
};

struct endpoint *endpoint_of(struct fid *fid)
{
    return fid->ops == &fid_ops ? OWNER(fid, struct endpoint, fid.fid) : NULL;
}

int endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **result,
                  void *context)
{
    struct unit *unit = OWNER(domain, struct domain, fid)->unit;

    if (!info || !info->ep_attr)
        return -FI_EINVAL;
    if (!domain_can_multiplex(info) || !unit_serves(unit, info))
        return refuse("an endpoint that asks for more than its domain did");
    struct endpoint *endpoint = malloc(sizeof(*endpoint));
    if (!endpoint)
        return -FI_ENOMEM;
    *endpoint = (struct endpoint){
        .fid.fid = {FI_CLASS_EP, context, &fid_ops},
        .fid.ops = &ep_ops,
        .fid.cm = &cm_ops,
        .fid.rma = &rma_ops,
        .fid.msg = refused_messages,
        .fid.tagged = refused_messages,
        .fid.atomic = refused_messages,
        .fid.collective = refused_messages,
        .unit = unit,
        .op_flags = info->tx_attr ? info->tx_attr->op_flags : 0,
    };
    unit_lock(unit);
    unit->endpoints++;
    pthread_cond_signal(&unit->in_use);
    unit_unlock(unit);
    *result = &endpoint->fid;
    return 0;
}
