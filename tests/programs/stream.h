/* Opens libfabric endpoints as ADIOS2's SST does: a fabric, domain, address vector and completion
 * queue for each. On failure these print a line that starts with FAIL, and exit. */
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#define SST_API FI_VERSION(1, 5)

struct stream {
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_ep *endpoint;
    struct fid_av *addresses;
    struct fid_cq *completions;
};

void stream_check(const char *call, long result);

/* What SST 2.10 asks for. The caller may change it before stream_find(), which frees it. */
struct fi_info *stream_hints(void);

/* The caller frees the result. */
struct fi_info *stream_find(uint32_t api_version, struct fi_info *hints);

struct stream stream_open(struct fi_info *info);
void stream_close(const struct stream *stream);
