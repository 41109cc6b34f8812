#include "stream.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* FI_MR_BASIC and FI_LOCAL_MR, which libfabric 2's headers warn of. */
#define MR_BASIC (1 << 0)
#define LOCAL_MR (1ULL << 55)

static atomic_long opened;

void stream_check(const char *call, long result)
{
    if (result == 0)
        return;
    printf("FAIL endpoint #%ld: %s -> %ld (%s)\n", opened + 1, call, result,
           fi_strerror((int)-result));
    exit(EXIT_FAILURE);
}

struct fi_info *stream_hints(void)
{
    struct fi_info *hints = fi_allocinfo();

    stream_check("fi_allocinfo", hints ? 0 : -FI_ENOMEM);
    hints->caps =
        FI_MSG | FI_RMA | FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
    hints->mode =
        FI_CONTEXT | FI_CONTEXT2 | LOCAL_MR | FI_MSG_PREFIX | FI_ASYNC_IOV | FI_RX_CQ_DATA;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->mr_mode = MR_BASIC;
    hints->domain_attr->control_progress = FI_PROGRESS_AUTO;
    hints->domain_attr->data_progress = FI_PROGRESS_AUTO;
    return hints;
}

struct fi_info *stream_find(uint32_t api_version, struct fi_info *hints)
{
    struct fi_info *info = NULL;

    stream_check("fi_getinfo", fi_getinfo(api_version, NULL, NULL, 0, hints, &info));
    fi_freeinfo(hints);
    return info;
}

struct stream stream_open(struct fi_info *info)
{
    struct fi_av_attr av_attr = {.type = FI_AV_MAP, .count = 256};
    struct fi_cq_attr cq_attr = {.format = FI_CQ_FORMAT_DATA, .wait_obj = FI_WAIT_UNSPEC};
    struct stream stream;

    stream_check("fi_fabric", fi_fabric(info->fabric_attr, &stream.fabric, NULL));
    stream_check("fi_domain", fi_domain(stream.fabric, info, &stream.domain, NULL));
    stream_check("fi_endpoint", fi_endpoint(stream.domain, info, &stream.endpoint, NULL));
    stream_check("fi_av_open", fi_av_open(stream.domain, &av_attr, &stream.addresses, NULL));
    stream_check("fi_cq_open", fi_cq_open(stream.domain, &cq_attr, &stream.completions, NULL));
    stream_check("fi_ep_bind", fi_ep_bind(stream.endpoint, &stream.addresses->fid, 0));
    stream_check("fi_ep_bind",
                 fi_ep_bind(stream.endpoint, &stream.completions->fid, FI_TRANSMIT | FI_RECV));
    stream_check("fi_enable", fi_enable(stream.endpoint));
    opened++;
    return stream;
}

void stream_close(const struct stream *stream)
{
    stream_check("fi_close", fi_close(&stream->endpoint->fid));
    stream_check("fi_close", fi_close(&stream->completions->fid));
    stream_check("fi_close", fi_close(&stream->addresses->fid));
    stream_check("fi_close", fi_close(&stream->domain->fid));
    stream_check("fi_close", fi_close(&stream->fabric->fid));
}
