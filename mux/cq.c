#include "cq.h"

#include "domain.h"
#include "refuse.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* PSM2 moves only when polled, and has nothing to sleep on. A reader that expects a completion
 * polls for about as long as a 1 MiB read takes, then between naps, and then leaves it to the
 * unit's thread. */
#define POLL_TIME (250 * MICROSECOND)
#define NAP (50 * MICROSECOND)
#define NAP_TIME (2 * MILLISECOND)

/* With a timeout, a futex is interrupted by a signal as epoll is, whatever SA_RESTART says. */
#define LONGEST_SLEEP (3600 * SECOND)

static void wake(struct cq *cq)
{
    if (cq->sleepers == 0)
        return;
    cq->changes++;
    syscall(SYS_futex, &cq->changes, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

/* Drops the lock meanwhile. Returns false if a signal handler ran. */
static bool sleep_on(struct cq *cq, int64_t duration)
{
    struct timespec timeout = to_timespec(duration);
    uint32_t seen = cq->changes;

    cq->sleepers++;
    unit_unlock(cq->unit);
    long result = syscall(SYS_futex, &cq->changes, FUTEX_WAIT_PRIVATE, seen, &timeout, NULL, 0);
    bool interrupted = result != 0 && errno == EINTR;
    unit_lock(cq->unit);
    cq->sleepers--;
    return !interrupted;
}

static bool pause_reader(struct cq *cq, int64_t waited, int64_t left)
{
    if (cq->awaited > 0 && waited < POLL_TIME) {
        unit_unlock(cq->unit);
        sched_yield();
        unit_lock(cq->unit);
        return true;
    }
    int64_t duration = cq->awaited > 0 && waited < NAP_TIME ? NAP : LONGEST_SLEEP;
    return sleep_on(cq, duration < left ? duration : left);
}

static void await(struct cq *cq, int milliseconds)
{
    int64_t limit = milliseconds < 0 ? INT64_MAX : milliseconds * MILLISECOND;
    int64_t start = monotonic_now();
    unsigned signals = cq->signals;

    if (cq->signal_kept) {
        cq->signal_kept = false;
        return;
    }
    cq->readers++;
    for (int64_t waited = 0; waited < limit; waited = monotonic_now() - start) {
        if (!pause_reader(cq, waited, limit - waited))
            break;
        transfers_progress(cq->unit);
        if (!TAILQ_EMPTY(&cq->done) || cq->signals != signals)
            break;
    }
    cq->readers--;
}

void cq_deliver(struct cq *cq, struct transfer *transfer)
{
    TAILQ_INSERT_TAIL(&cq->done, transfer, link);
    wake(cq);
}

static uint64_t completion_flags(const struct transfer *transfer)
{
    return FI_RMA | (transfer->flags & (FI_READ | FI_WRITE));
}

static ssize_t take(struct cq *cq, char *entries, size_t count, fi_addr_t *sources)
{
    struct transfer *transfer = TAILQ_FIRST(&cq->done);
    size_t taken = 0;

    if (!transfer)
        return -FI_EAGAIN;
    if (transfer->error)
        return -FI_EAVAIL;
    for (; taken < count && transfer && !transfer->error; taken++) {
        struct transfer *next = TAILQ_NEXT(transfer, link);
        /* Every format is a prefix of this one. */
        struct fi_cq_tagged_entry entry = {
            .op_context = transfer->context,
            .flags = completion_flags(transfer),
            .len = transfer->remote.len,
        };

        memcpy(entries + taken * cq->entry_size, &entry, cq->entry_size);
        if (sources)
            sources[taken] = FI_ADDR_NOTAVAIL;
        TAILQ_REMOVE(&cq->done, transfer, link);
        transfer_free(transfer);
        transfer = next;
    }
    return (ssize_t)taken;
}

/* `condition` is a hint, by fi_cq(3). */
static ssize_t wait_from(struct fid_cq *fid, void *entries, size_t count, fi_addr_t *sources,
                         const void *condition UNUSED, int milliseconds)
{
    struct cq *cq = OWNER(fid, struct cq, fid);

    unit_lock(cq->unit);
    if (TAILQ_EMPTY(&cq->done))
        transfers_progress(cq->unit);
    if (TAILQ_EMPTY(&cq->done) && milliseconds != 0)
        await(cq, milliseconds);
    ssize_t result = take(cq, entries, count, sources);
    unit_unlock(cq->unit);
    return result;
}

static ssize_t wait_for(struct fid_cq *fid, void *entries, size_t count, const void *condition,
                        int milliseconds)
{
    return wait_from(fid, entries, count, NULL, condition, milliseconds);
}

static ssize_t poll_from(struct fid_cq *fid, void *entries, size_t count, fi_addr_t *sources)
{
    return wait_from(fid, entries, count, sources, NULL, 0);
}

static ssize_t poll_for(struct fid_cq *fid, void *entries, size_t count)
{
    return wait_from(fid, entries, count, NULL, NULL, 0);
}

/* Field by field: the caller's entry may be shorter than our headers'. */
static void describe_error(const struct transfer *transfer, struct fi_cq_err_entry *entry)
{
    entry->op_context = transfer->context;
    entry->flags = completion_flags(transfer);
    entry->len = 0;
    entry->buf = NULL;
    entry->data = 0;
    entry->tag = 0;
    entry->olen = 0;
    entry->err = transfer->error;
    entry->prov_errno = transfer->provider_error;
    if (entry->err_data_size == 0)
        entry->err_data = NULL;
    entry->err_data_size = 0;
}

static ssize_t read_error(struct fid_cq *fid, struct fi_cq_err_entry *entry, uint64_t flags UNUSED)
{
    struct cq *cq = OWNER(fid, struct cq, fid);
    ssize_t result = -FI_EAGAIN;

    unit_lock(cq->unit);
    struct transfer *transfer = TAILQ_FIRST(&cq->done);
    if (transfer && transfer->error) {
        describe_error(transfer, entry);
        TAILQ_REMOVE(&cq->done, transfer, link);
        transfer_free(transfer);
        result = 1;
    }
    unit_unlock(cq->unit);
    return result;
}

static int signal_readers(struct fid_cq *fid)
{
    struct cq *cq = OWNER(fid, struct cq, fid);

    unit_lock(cq->unit);
    cq->signals++;
    cq->signal_kept = cq->readers == 0;
    wake(cq);
    unit_unlock(cq->unit);
    return 0;
}

static const char *explain(struct fid_cq *fid, int error, const void *data, char *buffer,
                           size_t size)
{
    return fi_cq_strerror(OWNER(fid, struct cq, fid)->unit->cq, error, data, buffer, size);
}

void cq_release(struct cq *cq)
{
    struct transfer *next;

    if (--cq->holders > 0)
        return;
    for (struct transfer *transfer = TAILQ_FIRST(&cq->done); transfer; transfer = next) {
        next = TAILQ_NEXT(transfer, link);
        transfer_free(transfer);
    }
    free(cq);
}

static int close_cq(struct fid *fid)
{
    struct cq *cq = OWNER(fid, struct cq, fid.fid);
    struct unit *unit = cq->unit;

    unit_lock(unit);
    bool busy = cq->readers > 0;
    if (!busy)
        cq_release(cq);
    unit_unlock(unit);
    return busy ? -FI_EBUSY : 0;
}

static int control_cq(struct fid *fid UNUSED, int command UNUSED, void *argument UNUSED)
{
    return refuse("a completion queue that gives out its wait object");
}

static struct fi_ops fid_ops = {
    .size = sizeof(fid_ops),
    .close = close_cq,
    .bind = ABSENT,
    .control = control_cq,
    .ops_open = ABSENT,
};

static struct fi_ops_cq cq_ops = {
    .size = sizeof(cq_ops),
    .read = poll_for,
    .readfrom = poll_from,
    .readerr = read_error,
    .sread = wait_for,
    .sreadfrom = wait_from,
    .signal = signal_readers,
    .strerror = explain,
};

struct cq *cq_of(struct fid *fid)
{
    return fid->ops == &fid_ops ? OWNER(fid, struct cq, fid.fid) : NULL;
}

int cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **result,
            void *context)
{
    static const size_t entry_sizes[] = {
        [FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
        [FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry),
        [FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
        [FI_CQ_FORMAT_TAGGED] = sizeof(struct fi_cq_tagged_entry),
    };

    if (!attr || attr->format > FI_CQ_FORMAT_TAGGED)
        return -FI_EINVAL;
    if (attr->wait_obj != FI_WAIT_NONE && attr->wait_obj != FI_WAIT_UNSPEC)
        return refuse("a completion queue with a chosen wait object");
    if (attr->format == FI_CQ_FORMAT_UNSPEC)
        attr->format = FI_CQ_FORMAT_TAGGED;
    struct cq *cq = malloc(sizeof(*cq));
    if (!cq)
        return -FI_ENOMEM;
    *cq = (struct cq){
        .fid = {{FI_CLASS_CQ, context, &fid_ops}, &cq_ops},
        .unit = OWNER(domain, struct domain, fid)->unit,
        .holders = 1,
        .entry_size = entry_sizes[attr->format],
    };
    TAILQ_INIT(&cq->done);
    *result = &cq->fid;
    return 0;
}
