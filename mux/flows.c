#include "flows.h"

#include "endpoint.h"
#include "peer.h"
#include "transfer.h"

#include <sys/param.h>

enum {
    CONTEXT_FLOWS = 32,
    PAGE_BYTES = 4096
};

static size_t count_wanted(const struct transfer *transfer)
{
    const struct psm *psm = &transfer->peer->unit->psm;
    size_t length = transfer->remote.len;

    if (!(transfer->flags & FI_READ) || transfer->peer->local || length <= psm->flow_threshold)
        return 0;
    /* The first flow starts at the buffer's page. */
    return howmany(length + PAGE_BYTES - 1, psm->flow_bytes);
}

static bool could_starve_a_stream(const struct flows *flows)
{
    const struct flow_user *user;

    LIST_FOREACH(user, &flows->users, link)
    if (flows->wanted - user->wanted >= CONTEXT_FLOWS)
        return true;
    return false;
}

/* libpsm2 looks at this threshold when a writer's answer meets its receive. */
static void set_threshold(struct unit *unit)
{
    static const uint32_t never = UINT32_MAX;
    struct flows *flows = &unit->flows;
    bool suspend = could_starve_a_stream(flows);

    if (suspend == flows->suspended || !flows->queue)
        return;
    if (suspend)
        unit->psm.psm2_mq_getopt(flows->queue, PSM2_MQ_RNDV_HFI_SZ, &flows->usual_threshold);
    unit->psm.psm2_mq_setopt(flows->queue, PSM2_MQ_RNDV_HFI_SZ,
                             suspend ? &never : &flows->usual_threshold);
    flows->suspended = suspend;
}

void flows_admit(struct transfer *transfer)
{
    struct unit *unit = transfer->peer->unit;
    struct flow_user *user = &transfer->endpoint->flows;

    transfer->flows = count_wanted(transfer);
    if (transfer->flows == 0)
        return;
    if (user->wanted == 0)
        LIST_INSERT_HEAD(&unit->flows.users, user, link);
    user->wanted += transfer->flows;
    unit->flows.wanted += transfer->flows;
    set_threshold(unit);
}

void flows_disown(struct transfer *transfer)
{
    if (transfer->flows == 0 || !transfer->endpoint)
        return;

    struct flow_user *user = &transfer->endpoint->flows;

    user->wanted -= transfer->flows;
    if (user->wanted == 0)
        LIST_REMOVE(user, link);
}

void flows_release(struct transfer *transfer)
{
    struct unit *unit = transfer->peer->unit;

    if (transfer->flows == 0)
        return;
    flows_disown(transfer);
    unit->flows.wanted -= transfer->flows;
    transfer->flows = 0;
    set_threshold(unit);
}

void flows_write_off(struct transfer *transfer)
{
    transfer->peer->unit->flows.wanted += transfer->flows;
    flows_release(transfer);
}
