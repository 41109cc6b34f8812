#include "domain.h"

#include "av.h"
#include "cq.h"
#include "endpoint.h"
#include "refuse.h"

#include <stdlib.h>

/* FI_MR_BASIC, which SST uses, psm2 honours and libfabric 2's headers warn of. */
enum {
    MR_BASIC = 1 << 0
};

bool domain_can_multiplex(const struct fi_info *info)
{
    const struct fi_ep_attr *ep = info->ep_attr;

    return (info->caps & FI_RMA) && !(info->caps & (FI_TAGGED | FI_ATOMIC | FI_TRIGGER)) &&
           info->addr_format == FI_ADDR_PSMX2 && ep->type == FI_EP_RDM && ep->tx_ctx_cnt <= 1 &&
           ep->rx_ctx_cnt <= 1;
}

bool domain_has_provider_keys(const struct fi_info *info)
{
    return info->domain_attr->mr_mode & (MR_BASIC | FI_MR_PROV_KEY);
}

static int close_domain(struct fid *fid)
{
    free(OWNER(fid, struct domain, fid.fid));
    return 0;
}

static int control_domain(struct fid *fid, int command, void *argument)
{
    struct unit *unit = OWNER(fid, struct domain, fid.fid)->unit;

    if (command == FI_SET_VAL)
        return refuse("a domain with settings of its own");
    return fi_control(&unit->domain->fid, command, argument);
}

static struct fi_ops fid_ops = {
    .size = sizeof(fid_ops),
    .close = close_domain,
    .bind = ABSENT,
    .control = control_domain,
    .ops_open = ABSENT,
};

static struct fi_ops_domain domain_ops = {
    .size = sizeof(domain_ops),
    .av_open = av_open,
    .cq_open = cq_open,
    .endpoint = endpoint_open,
    .scalable_ep = REFUSED,
    .cntr_open = REFUSED,
    .poll_open = REFUSED,
    .stx_ctx = REFUSED,
    .srx_ctx = ABSENT,
};

int domain_open(fabric_open_fn *open_fabric, const struct fi_info *info, struct fid_domain **result,
                void *context)
{
    struct unit *unit;
    int error = unit_get(open_fabric, info, &unit);

    if (error)
        return error;
    struct domain *domain = malloc(sizeof(*domain));
    if (!domain)
        return -FI_ENOMEM;
    *domain = (struct domain){
        .fid = {{FI_CLASS_DOMAIN, context, &fid_ops}, &domain_ops, &mr_ops},
        .unit = unit,
        .provider_keys = domain_has_provider_keys(info),
        .virtual_addresses = info->domain_attr->mr_mode & (MR_BASIC | FI_MR_VIRT_ADDR),
    };
    *result = &domain->fid;
    return 0;
}
