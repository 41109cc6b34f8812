/* Calls past the provider into libpsm2's public interface. The provider aborts the process when a
 * peer does not answer, and cannot take back a read; with one endpoint for all streams, either
 * would let one writer harm the others. */
#pragma once

#include "mux.h"

#include <psm2.h>
#include <psm2_am.h>
#include <psm2_mq.h>

/* An FI_ADDR_PSMX2 address, as it travels between processes. */
struct psm_name {
    psm2_epid_t epid;
    uint8_t type; /* 0, or else a scalable endpoint or a source address */
    uint8_t unused[3];
    /* When the endpoint was opened, which tells it from others that have had its epid. The provider
     * leaves these bytes 0 and ignores them, so only a peer with the multiplexer has a stamp. */
    uint32_t stamp;
};

uint32_t psm_new_stamp(void);
bool psm_stamp_is_earlier(uint32_t stamp, uint32_t other);

/* Gives out a name as libfabric does. Returns whether all of it fitted. */
bool psm_copy_name(const struct psm_name *name, void *buffer, size_t *size);

/* The tagged receive into which the provider takes a read longer than one packet. */
struct psm_receive {
    psm2_mq_req_t request; /* NULL if there is none */
    psm2_mq_t mq;
    psm2_epaddr_t source;
    psm2_mq_tag_t tag;
    psm2_mq_tag_t selector;
    uint32_t flags;
    void *context;
};

/* While set, where this thread's receives are recorded. */
extern _Thread_local struct psm_receive *psm_next_receive
    __attribute__((tls_model("initial-exec")));

#define PSM_CALLS(X)                                                                               \
    X(psm2_am_get_parameters)                                                                      \
    X(psm2_am_request_short)                                                                       \
    X(psm2_ep_connect)                                                                             \
    X(psm2_ep_disconnect2)                                                                         \
    X(psm2_ep_epid_lookup2)                                                                        \
    X(psm2_ep_epid_share_memory)                                                                   \
    X(psm2_ep_query)                                                                               \
    X(psm2_epaddr_getctxt)                                                                         \
    X(psm2_epaddr_setctxt)                                                                         \
    X(psm2_mq_cancel)                                                                              \
    X(psm2_mq_getopt)                                                                              \
    X(psm2_mq_irecv2)                                                                              \
    X(psm2_mq_setopt)                                                                              \
    X(psm2_mq_test2)

struct psm {
    psm2_ep_t ep;
    size_t packet_size;          /* the longest read that needs no receive */
    size_t flow_threshold;       /* the longest that needs no TID flow */
    size_t flow_bytes;           /* what one flow carries */
    unsigned request_pool;       /* for all peers on other nodes */
    psm2_handler_t idle_handler; /* one that no program registers */
    bool has_rails;
    int64_t connect_timeout;
#define PSM_MEMBER(name) __typeof__(name) *(name);
    PSM_CALLS(PSM_MEMBER)
};

/* Finds the libpsm2 endpoint under a provider's. `provider` is any address in the provider. */
int psm_attach(struct psm *psm, const void *provider, psm2_epid_t epid);

bool psm_is_on_this_node(const struct psm *psm, psm2_epid_t epid);

/* Returns whether the peer answered in time. `record` is NULL or from psm_disconnect(). */
bool psm_connect(const struct psm *psm, psm2_epid_t epid, void *record);

/* The next three are for a connected peer on another node.
 *
 * Sends a request that the peer only acknowledges. */
void psm_ping(const struct psm *psm, psm2_epid_t epid, psm2_am_completion_fn_t acknowledged,
              void *context);

/* Waits for the peer to agree. If it does not in time, the epid can never be used again. */
bool psm_disconnect_in_order(const struct psm *psm, psm2_epid_t epid);

/* Does not wait. Gives the provider's record of the peer, which the provider would otherwise
 * allocate anew for each connection. Returns whether libpsm2 has forgotten the peer, as it has
 * unless the peer has also connected to us. */
bool psm_disconnect(const struct psm *psm, psm2_epid_t epid, void **record);

/* Removes a receive unless its data has begun to arrive. Its read will then never complete. */
bool psm_cancel(const struct psm *psm, struct psm_receive *receive);

/* As psm_cancel(), but the read completes as usual when the peer answers, and stores nothing. */
bool psm_divert(const struct psm *psm, struct psm_receive *receive);
