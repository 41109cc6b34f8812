#include "flows.h"

#include "peer.h"
#include "transfer.h"

static bool can_use_flows(const struct transfer *transfer)
{
    return (transfer->flags & FI_READ) && !transfer->peer->local &&
           transfer->remote.len > transfer->peer->unit->psm.packet_size;
}

/* libpsm2 looks at this threshold when a writer's answer meets its receive. */
static void suspend(struct unit *unit, psm2_mq_t queue)
{
    static const uint32_t never = UINT32_MAX;
    struct flows *flows = &unit->flows;

    if (flows->suspended || !queue)
        return;
    unit->psm.psm2_mq_getopt(queue, PSM2_MQ_RNDV_HFI_SZ, &flows->usual_threshold);
    unit->psm.psm2_mq_setopt(queue, PSM2_MQ_RNDV_HFI_SZ, &never);
    flows->queue = queue;
    flows->suspended = true;
}

void flows_admit(struct transfer *transfer)
{
    struct unit *unit = transfer->peer->unit;
    const struct transfer *other = LIST_FIRST(&unit->flows.reads);

    if (!can_use_flows(transfer))
        return;
    if (other && other->endpoint != transfer->endpoint)
        suspend(unit, other->receive.mq);
    LIST_INSERT_HEAD(&unit->flows.reads, transfer, flows_link);
    transfer->may_hold_flows = true;
}

void flows_release(struct transfer *transfer)
{
    if (!transfer->may_hold_flows)
        return;

    struct unit *unit = transfer->peer->unit;
    struct flows *flows = &unit->flows;

    transfer->may_hold_flows = false;
    LIST_REMOVE(transfer, flows_link);
    if (flows->suspended && !flows->lost && LIST_EMPTY(&flows->reads)) {
        unit->psm.psm2_mq_setopt(flows->queue, PSM2_MQ_RNDV_HFI_SZ, &flows->usual_threshold);
        flows->suspended = false;
    }
}

void flows_write_off(struct transfer *transfer)
{
    if (!transfer->may_hold_flows)
        return;
    suspend(transfer->peer->unit, transfer->receive.mq);
    transfer->peer->unit->flows.lost = true;
}
