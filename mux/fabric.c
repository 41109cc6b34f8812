#include "fabric.h"

#include "cq.h"
#include "domain.h"
#include "refuse.h"
#include "startup.h"

#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

/* The API version that every release of SST asks psm2 for. */
#define SST_API FI_VERSION(1, 5)
#define SST_CAPS                                                                                   \
    (FI_MSG | FI_SEND | FI_RECV | FI_RMA | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)

struct fabric {
    struct fid_fabric fid;
    struct fid_fabric *real;
    fabric_open_fn *open_real;
};

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void fabric_lock(void)
{
    pthread_mutex_lock(&lock);
}

void fabric_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

bool fabric_has_streams(const struct fi_fabric_attr *attr)
{
    return attr && attr->prov_name && strcasecmp(attr->prov_name, "psm2") == 0 &&
           (loaded_in_case ? attr->api_version == SST_API : attr->api_version >= SST_API);
}

/* What SST 2.10 to 2.12 all ask for. libfabric 2 gives this progress even unasked. */
static bool is_sst(const struct fabric *fabric, const struct fi_info *info)
{
    return fabric->fid.api_version == SST_API && (info->caps & SST_CAPS) == SST_CAPS &&
           info->domain_attr->control_progress == FI_PROGRESS_AUTO &&
           domain_has_provider_keys(info);
}

/* An endpoint gives out its address before it is used, so its request has to decide. SST asks for
 * FI_MSG and never sends. */
static bool is_stream(const struct fabric *fabric, const struct fi_info *info)
{
    if (!info || !info->tx_attr || !info->ep_attr || !info->domain_attr || !info->fabric_attr)
        return false;
    if ((loaded_in_case || (info->caps & FI_MSG)) && !is_sst(fabric, info))
        return false;
    return domain_can_multiplex(info);
}

static struct fid_fabric *real_of(struct fid_fabric *fid)
{
    return OWNER(fid, struct fabric, fid)->real;
}

static int open_domain(struct fid_fabric *fid, struct fi_info *info, struct fid_domain **domain,
                       void *context)
{
    struct fabric *fabric = OWNER(fid, struct fabric, fid);

    if (!is_stream(fabric, info))
        return fi_domain(fabric->real, info, domain, context);
    fabric_lock();
    int result = domain_open(fabric->open_real, info, domain, context);
    fabric_unlock();
    return result;
}

static int open_passive_endpoint(struct fid_fabric *fid, struct fi_info *info, struct fid_pep **pep,
                                 void *context)
{
    return fi_passive_ep(real_of(fid), info, pep, context);
}

static int open_event_queue(struct fid_fabric *fid, struct fi_eq_attr *attr, struct fid_eq **eq,
                            void *context)
{
    return fi_eq_open(real_of(fid), attr, eq, context);
}

static int open_wait_set(struct fid_fabric *fid, struct fi_wait_attr *attr, struct fid_wait **set)
{
    struct fid_fabric *real = real_of(fid);

    return real->ops->wait_open(real, attr, set);
}

static int try_wait(struct fid_fabric *fid, struct fid **fids, int count)
{
    for (int i = 0; i < count; i++)
        if (cq_of(fids[i]))
            return refuse("fi_trywait");
    return fi_trywait(real_of(fid), fids, count);
}

static int close_fabric(struct fid *fid)
{
    struct fabric *fabric = OWNER(fid, struct fabric, fid.fid);

    fabric_lock();
    int result = fi_close(&fabric->real->fid);
    fabric_unlock();
    if (result == 0)
        free(fabric);
    return result;
}

static struct fi_ops fid_ops = {
    .size = sizeof(fid_ops),
    .close = close_fabric,
    .bind = ABSENT,
    .control = ABSENT,
    .ops_open = ABSENT,
};

static struct fi_ops_fabric fabric_ops = {
    .size = sizeof(fabric_ops),
    .domain = open_domain,
    .passive_ep = open_passive_endpoint,
    .eq_open = open_event_queue,
    .wait_open = open_wait_set,
    .trywait = try_wait,
};

int fabric_wrap(struct fid_fabric **fabric, fabric_open_fn *open_real, uint32_t api_version,
                void *context)
{
    /* The real fi_fabric2 may have come back through our fi_fabric. */
    if ((*fabric)->ops == &fabric_ops)
        return 0;
    struct fabric *ours = malloc(sizeof(*ours));
    if (!ours) {
        fi_close(&(*fabric)->fid);
        return -FI_ENOMEM;
    }
    *ours = (struct fabric){
        .fid = {{FI_CLASS_FABRIC, context, &fid_ops}, &fabric_ops, api_version},
        .real = *fabric,
        .open_real = open_real,
    };
    *fabric = &ours->fid;
    return 0;
}
