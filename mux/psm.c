#include "psm.h"

#include "refuse.h"
#include "resolve.h"

#include <limits.h>
#include <stdlib.h>

/* The provider's own default. */
enum {
    CONNECT_SECONDS = 5
};

_Thread_local struct psm_receive *psm_next_receive;

static int64_t connect_timeout(void)
{
    const char *text = getenv("FI_PSM2_CONN_TIMEOUT");
    long seconds = text ? strtol(text, NULL, 10) : 0;

    return (seconds > 0 && seconds <= INT_MAX ? seconds : CONNECT_SECONDS) * SECOND;
}

static bool resolve_calls(struct psm *psm, const void *provider)
{
    bool found = true;

#define RESOLVE(name)                                                                              \
    psm->name = resolve_from(provider, #name, NULL);                                               \
    found &= psm->name != NULL;
    PSM_CALLS(RESOLVE)
    return found;
}

/* Returns how many endpoints have the epid. libpsm2 lists only as many as there is room for. */
static int find_endpoint(struct psm *psm, psm2_epid_t epid)
{
    for (int room = 2;; room *= 2) {
        psm2_epinfo_t *list = calloc(room, sizeof(*list));
        int count = room;
        int matches = 0;

        if (!list || psm->psm2_ep_query(&count, list) != PSM2_OK)
            count = 0;
        for (int i = 0; i < count; i++) {
            if (list[i].epid == epid) {
                psm->ep = list[i].ep;
                matches++;
            }
        }
        free(list);
        if (count < room)
            return matches;
    }
}

int psm_attach(struct psm *psm, const void *provider, psm2_epid_t epid)
{
    struct psm2_am_parameters limits;
    size_t size;

    if (!resolve_calls(psm, provider)) {
        say("libfabric's psm2 provider is hooked, or does not use a shared libpsm2. "
            "Unset FI_HOOK, or use fabric=tcp on the writers.");
        return -FI_ENOSYS;
    }
    int matches = find_endpoint(psm, epid);
    if (matches > 1) {
        /* Without a unit, an epid is made from the pid. Open MPI leaves units out on one node. */
        say("two endpoints of this process have one address. Set PSM2_DEVICES=self,shm,hfi.");
        return -FI_EADDRINUSE;
    }
    if (!matches || psm->psm2_am_get_parameters(psm->ep, &limits, sizeof(limits), &size) != PSM2_OK)
        return -FI_ENODEV;
    psm->packet_size = limits.max_reply_short;
    psm->connect_timeout = connect_timeout();
    return 0;
}

bool psm_is_on_this_node(const struct psm *psm, psm2_epid_t epid)
{
    int shared = 0;

    return psm->psm2_ep_epid_share_memory(psm->ep, epid, &shared) == PSM2_OK && shared;
}

bool psm_connect(const struct psm *psm, psm2_epid_t epid, void *record)
{
    psm2_epaddr_t address;
    psm2_error_t detail;
    psm2_error_t error =
        psm->psm2_ep_connect(psm->ep, 1, &epid, NULL, &detail, &address, psm->connect_timeout);

    if (error != PSM2_OK && error != PSM2_EPID_ALREADY_CONNECTED)
        return false;
    if (record)
        psm->psm2_epaddr_setctxt(address, record);
    return true;
}

bool psm_disconnect(const struct psm *psm, psm2_epid_t epid, void **record)
{
    psm2_epconn_t connection;
    psm2_error_t detail;

    if (psm->psm2_ep_epid_lookup2(psm->ep, epid, &connection) != PSM2_OK)
        return true;
    *record = psm->psm2_epaddr_getctxt(connection.addr);
    /* As fi_av_remove() does. A graceful one that timed out would leave the address unusable. */
    psm->psm2_ep_disconnect2(psm->ep, 1, &connection.addr, NULL, &detail, PSM2_EP_DISCONNECT_FORCE,
                             0);
    return psm->psm2_ep_epid_lookup2(psm->ep, epid, &connection) != PSM2_OK;
}

bool psm_cancel(const struct psm *psm, struct psm_receive *receive)
{
    if (!receive->request || psm->psm2_mq_cancel(&receive->request) != PSM2_OK)
        return false;
    /* Collect it, or the provider would take it for a finished read. */
    psm->psm2_mq_test2(&receive->request, NULL);
    receive->request = NULL;
    return true;
}

bool psm_divert(const struct psm *psm, struct psm_receive *receive)
{
    static char nowhere;

    if (!psm_cancel(psm, receive))
        return false;
    psm->psm2_mq_irecv2(receive->mq, receive->source, &receive->tag, &receive->selector,
                        receive->flags, &nowhere, 0, receive->context, &receive->request);
    return true;
}
