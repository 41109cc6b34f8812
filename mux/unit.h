/* The real endpoint on one unit, and the thread that keeps it moving. It lasts as long as the
 * process, because the provider counts every endpoint ever opened against the unit's contexts. */
#pragma once

#include "fabric.h"
#include "flows.h"
#include "psm.h"

#include <pthread.h>
#include <sys/queue.h>

/* What a unit's connections to other nodes have in common. */
struct remote_peers {
    SLIST_HEAD(, connection) connections;
    _Atomic unsigned requests; /* taken from libpsm2's pool */
    int64_t empty_since;       /* 0 unless that pool is empty */
    int64_t drain_deadline;    /* 0 unless a connection is due; nothing is issued meanwhile */
    bool unsettled;            /* a connection has a deadline */
};

struct unit {
    SLIST_ENTRY(unit) link;
    pthread_mutex_t lock;
    pthread_cond_t in_use;

    pid_t process; /* a forked child inherits the unit, but must not use it */
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_ep *ep;
    struct fid_av *av;
    struct fid_cq *cq;
    struct psm psm;
    struct psm_name name;

    size_t endpoints;
    uint64_t keys_given;
    uint64_t av_epoch; /* addresses from an earlier one are void */

    void *peers;            /* a tsearch(3) tree, by epid */
    LIST_HEAD(, peer) busy; /* peers with transfers */
    SLIST_HEAD(, transfer) written_off;
    struct remote_peers remote;
    struct flows flows;
    _Atomic bool backlog_can_move;
};

/* Finds or opens the unit that `info` asks for. Call with the fabric lock. */
int unit_get(fabric_open_fn *open_fabric, const struct fi_info *info, struct unit **result);

/* Whether `info` asks for this unit, port and job key, in the process that opened it. */
bool unit_serves(const struct unit *unit, const struct fi_info *info);

/* Empties the real address vector, whose slots the provider never reuses. Connections remain. */
int unit_renew_av(struct unit *unit);

static inline void unit_lock(struct unit *unit)
{
    pthread_mutex_lock(&unit->lock);
}

static inline void unit_unlock(struct unit *unit)
{
    pthread_mutex_unlock(&unit->lock);
}
