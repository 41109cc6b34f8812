#include "psm.h"

#include "refuse.h"
#include "resolve.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The libraries' own defaults. */
enum {
    CONNECT_SECONDS = 5,
    SEND_BUFFERS = 1024,
    SEND_DESCRIPTORS = 4096,
    FLOW_THRESHOLD = 64000,
    FLOW_BYTES = 131072,
};

/* Left in the pool for the requests with which the provider answers long writes. */
enum {
    SPARE_REQUESTS = 4
};

/* Less than it takes to open an endpoint. Stamps wrap after 497 days. */
#define STAMP_UNIT (10 * MILLISECOND)

_Thread_local struct psm_receive *psm_next_receive;

uint32_t psm_new_stamp(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    uint32_t stamp = (uint32_t)(to_nanoseconds(now) / STAMP_UNIT);
    return stamp ? stamp : 1;
}

bool psm_stamp_is_earlier(uint32_t stamp, uint32_t other)
{
    return stamp && other && (int32_t)(stamp - other) < 0;
}

bool psm_copy_name(const struct psm_name *name, void *buffer, size_t *size)
{
    bool fits = *size >= sizeof(*name);

    if (*size > 0)
        memcpy(buffer, name, fits ? sizeof(*name) : *size);
    *size = sizeof(*name);
    return fits;
}

static long setting(const char *name, long fallback)
{
    const char *text = getenv(name);
    long value = text ? strtol(text, NULL, 0) : 0;

    return value > 0 && value <= INT_MAX ? value : fallback;
}

/* libpsm2 keeps two thirds of its slots, and one more, for replies. */
static unsigned count_request_pool(void)
{
    long buffers = setting("PSM2_NUM_SEND_BUFFERS", SEND_BUFFERS);
    long descriptors = setting("PSM2_NUM_SEND_DESCRIPTORS", SEND_DESCRIPTORS);
    long slots = buffers < descriptors ? buffers : descriptors;
    long requests = slots - (slots * 2 / 3 + 1);

    return requests > SPARE_REQUESTS ? requests - SPARE_REQUESTS : 1;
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
    psm->flow_threshold = setting("PSM2_MQ_RNDV_HFI_THRESH", FLOW_THRESHOLD);
    /* Larger flows would run out of TIDs first. */
    psm->flow_bytes = MIN(setting("PSM2_MQ_RNDV_HFI_WINDOW", FLOW_BYTES), FLOW_BYTES);
    psm->request_pool = count_request_pool();
    psm->idle_handler = limits.max_handlers - 1;
    psm->has_rails = setting("PSM2_MULTIRAIL", 0) > 0;
    psm->connect_timeout = setting("FI_PSM2_CONN_TIMEOUT", CONNECT_SECONDS) * SECOND;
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

static psm2_epaddr_t look_up(const struct psm *psm, psm2_epid_t epid)
{
    psm2_epconn_t found;

    return psm->psm2_ep_epid_lookup2(psm->ep, epid, &found) == PSM2_OK ? found.addr : NULL;
}

void psm_ping(const struct psm *psm, psm2_epid_t epid, psm2_am_completion_fn_t acknowledged,
              void *context)
{
    psm2_amarg_t nothing = {0};

    psm->psm2_am_request_short(look_up(psm, epid), psm->idle_handler, &nothing, 1, NULL, 0,
                               PSM2_AM_FLAG_NOREPLY, acknowledged, context);
}

bool psm_disconnect_in_order(const struct psm *psm, psm2_epid_t epid)
{
    psm2_epaddr_t address = look_up(psm, epid);
    psm2_error_t detail;

    return psm->psm2_ep_disconnect2(psm->ep, 1, &address, NULL, &detail,
                                    PSM2_EP_DISCONNECT_GRACEFUL, psm->connect_timeout) == PSM2_OK;
}

bool psm_disconnect(const struct psm *psm, psm2_epid_t epid, void **record)
{
    psm2_epaddr_t address = look_up(psm, epid);
    psm2_error_t detail;

    if (!address)
        return true;
    *record = psm->psm2_epaddr_getctxt(address);
    psm->psm2_ep_disconnect2(psm->ep, 1, &address, NULL, &detail, PSM2_EP_DISCONNECT_FORCE, 0);
    return !look_up(psm, epid);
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
