#include "unit.h"

#include "connection.h"
#include "peer.h"
#include "refuse.h"
#include "resolve.h"
#include "transfer.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* That of the provider's own progress thread, which ours replaces so as to poll under the lock. */
#define TICK MILLISECOND
enum {
    TICKS_BETWEEN_CHECKS = 100,
    MOST_BATCHES_A_TICK = 256
};

static SLIST_HEAD(, unit) units;

static bool same_bytes(const void *a, size_t a_size, const void *b, size_t b_size)
{
    if (!a || !b)
        return a == b;
    return a_size == b_size && memcmp(a, b, a_size) == 0;
}

bool unit_serves(const struct unit *unit, const struct fi_info *info)
{
    const struct fi_info *ours = unit->info;

    return unit->process == getpid() &&
           same_bytes(ours->src_addr, ours->src_addrlen, info->src_addr, info->src_addrlen) &&
           same_bytes(ours->ep_attr->auth_key, ours->ep_attr->auth_key_size,
                      info->ep_attr->auth_key, info->ep_attr->auth_key_size);
}

int unit_renew_av(struct unit *unit)
{
    struct fi_av_attr attr = {.type = FI_AV_TABLE};
    struct fid_av *av;
    int error = fi_av_open(unit->domain, &attr, &av, NULL);

    if (error)
        return error;
    /* Unlike the manual, psm2 lets an enabled endpoint change its vector. */
    error = fi_ep_bind(unit->ep, &av->fid, 0);
    if (error) {
        fi_close(&av->fid);
        return error;
    }
    if (unit->av)
        fi_close(&unit->av->fid);
    unit->av = av;
    unit->av_epoch++;
    return 0;
}

static void do_tick(struct unit *unit, bool check)
{
    int batches = MOST_BATCHES_A_TICK;

    while (unit->endpoints == 0 && !unit->remote.unsettled && !unit->remote.drain_deadline)
        pthread_cond_wait(&unit->in_use, &unit->lock);
    while (transfers_progress(unit) && --batches > 0)
        continue;
    if (check)
        connections_check(unit);
    if (connections_close_due(unit) || check)
        peers_check(unit);
}

static void *keep_moving(void *argument)
{
    const struct timespec tick = to_timespec(TICK);
    struct unit *unit = argument;

    for (unsigned ticks = 0;; ticks++) {
        bool check = ticks % TICKS_BETWEEN_CHECKS == 0;

        /* Queueing behind a reader that polls would cost it a wake-up at every unlock. */
        if ((check ? pthread_mutex_lock : pthread_mutex_trylock)(&unit->lock) == 0) {
            do_tick(unit, check);
            unit_unlock(unit);
        }
        nanosleep(&tick, NULL);
    }
    return NULL;
}

static int start_thread(struct unit *unit)
{
    sigset_t all;
    sigset_t before;
    pthread_t thread;

    /* The application's signals are for its own threads. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread, NULL, keep_moving, unit);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return -error;
    pthread_setname_np(thread, "libbind-mux");
    pthread_detach(thread);
    return 0;
}

/* Turns the first stream's request into one that suits every stream. */
static void generalise(struct fi_info *info)
{
    info->caps |= FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
    info->tx_attr->op_flags = 0;
    info->domain_attr->mr_mode = 0;
    info->domain_attr->threading = FI_THREAD_SAFE;
    info->domain_attr->data_progress = FI_PROGRESS_MANUAL;
}

static int open_endpoint(struct unit *unit)
{
    int error = fi_endpoint(unit->domain, unit->info, &unit->ep, NULL);

    /* The provider gives this for every failure. */
    if (error == -FI_EINVAL)
        say("streams need one free context, and PSM2_MULTI_EP=1 if MPI has another. "
            "bind-policy doctor shows the free ones.");
    return error;
}

static int open_real(struct unit *unit, fabric_open_fn *open_fabric)
{
    struct fi_cq_attr cq_attr = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_NONE};
    size_t name_size = sizeof(unit->name);
    int error = open_fabric(unit->info->fabric_attr, &unit->fabric, NULL);

    if (!error)
        error = fi_domain(unit->fabric, unit->info, &unit->domain, NULL);
    if (!error)
        error = fi_cq_open(unit->domain, &cq_attr, &unit->cq, NULL);
    if (!error)
        error = open_endpoint(unit);
    if (!error)
        error = unit_renew_av(unit);
    if (!error)
        error = fi_ep_bind(unit->ep, &unit->cq->fid, FI_TRANSMIT | FI_RECV);
    if (!error)
        error = fi_enable(unit->ep);
    if (!error)
        error = fi_getname(&unit->ep->fid, &unit->name, &name_size);
    if (!error)
        error = psm_attach(&unit->psm, unit->ep->ops, unit->name.epid);
    unit->name.stamp = psm_new_stamp();
    return error;
}

static void close_real(const struct unit *unit)
{
    if (unit->ep)
        fi_close(&unit->ep->fid);
    if (unit->av)
        fi_close(&unit->av->fid);
    if (unit->cq)
        fi_close(&unit->cq->fid);
    if (unit->domain)
        fi_close(&unit->domain->fid);
    if (unit->fabric)
        fi_close(&unit->fabric->fid);
}

static void say_goodbye(int status UNUSED, void *argument)
{
    struct unit *unit = argument;
    struct timespec deadline = {.tv_sec = time(NULL) + 2};

    /* This very thread may hold the lock, if it exits from a signal handler. */
    if (unit->process != getpid() || pthread_mutex_timedlock(&unit->lock, &deadline) != 0)
        return;
    connections_close_unused(unit);
    unit_unlock(unit);
}

static int open_unit(fabric_open_fn *open_fabric, const struct fi_info *info, struct unit **result)
{
    __typeof__(fi_dupinfo) *copy_info = resolve_from((void *)open_fabric, "fi_dupinfo", NULL);
    __typeof__(fi_freeinfo) *free_info = resolve_from((void *)open_fabric, "fi_freeinfo", NULL);
    struct unit *unit = malloc(sizeof(*unit));
    int error = -FI_ENOMEM;

    if (!unit)
        return error;
    *unit = (struct unit){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .in_use = PTHREAD_COND_INITIALIZER,
        .process = getpid(),
        .info = copy_info(info),
    };
    if (unit->info) {
        generalise(unit->info);
        error = open_real(unit, open_fabric);
    }
    if (!error)
        error = start_thread(unit);
    if (error) {
        say("cannot open the endpoint that streams share on %s: %s.", info->domain_attr->name,
            strerror(-error));
        close_real(unit);
        free_info(unit->info);
        free(unit);
        return error;
    }
    on_exit(say_goodbye, unit);
    SLIST_INSERT_HEAD(&units, unit, link);
    *result = unit;
    return 0;
}

int unit_get(fabric_open_fn *open_fabric, const struct fi_info *info, struct unit **result)
{
    for (*result = SLIST_FIRST(&units); *result; *result = SLIST_NEXT(*result, link))
        if (unit_serves(*result, info))
            return 0;
    return open_unit(open_fabric, info, result);
}
