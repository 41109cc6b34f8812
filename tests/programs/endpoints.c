/* endpoints N [churn | hold FILE]
 *
 * Opens N libfabric endpoints as an ADIOS2 SST reader does for N streams, each with its own fabric,
 * domain, address vector and completion queue, and prints one line that starts with OK or FAIL.
 *
 *   churn       close each endpoint before opening the next
 *   hold FILE   after printing, wait for a shared lock on FILE
 *
 * Built WITH_MPI, it starts MPI first. */
#include <err.h>
#include <fcntl.h>
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#ifdef WITH_MPI
#include <mpi.h>
#endif

struct stream {
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_ep *endpoint;
    struct fid_av *addresses;
    struct fid_cq *completions;
};

static void check(long number, const char *call, int result)
{
    if (result == 0)
        return;
    printf("FAIL endpoint #%ld: %s -> %d (%s)\n", number, call, result, fi_strerror(-result));
    exit(EXIT_FAILURE);
}

static struct fi_info *find_provider(long number)
{
    struct fi_info *hints = fi_allocinfo();
    struct fi_info *info = NULL;

    if (!hints)
        errx(EXIT_FAILURE, "out of memory");
    hints->caps =
        FI_MSG | FI_RMA | FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
    hints->mode =
        FI_CONTEXT | FI_CONTEXT2 | FI_LOCAL_MR | FI_MSG_PREFIX | FI_ASYNC_IOV | FI_RX_CQ_DATA;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->mr_mode = FI_MR_BASIC;
    hints->domain_attr->control_progress = FI_PROGRESS_AUTO;
    hints->domain_attr->data_progress = FI_PROGRESS_AUTO;
    check(number, "fi_getinfo", fi_getinfo(FI_VERSION(1, 5), NULL, NULL, 0, hints, &info));
    fi_freeinfo(hints);
    return info;
}

static struct stream open_stream(long number, struct fi_info *info)
{
    struct fi_av_attr av_attr = {.type = FI_AV_MAP, .count = 512};
    struct fi_cq_attr cq_attr = {.format = FI_CQ_FORMAT_DATA, .wait_obj = FI_WAIT_UNSPEC};
    struct stream stream;

    check(number, "fi_fabric", fi_fabric(info->fabric_attr, &stream.fabric, NULL));
    check(number, "fi_domain", fi_domain(stream.fabric, info, &stream.domain, NULL));
    check(number, "fi_endpoint", fi_endpoint(stream.domain, info, &stream.endpoint, NULL));
    check(number, "fi_av_open", fi_av_open(stream.domain, &av_attr, &stream.addresses, NULL));
    check(number, "fi_cq_open", fi_cq_open(stream.domain, &cq_attr, &stream.completions, NULL));
    check(number, "fi_ep_bind", fi_ep_bind(stream.endpoint, &stream.addresses->fid, 0));
    check(number, "fi_ep_bind",
          fi_ep_bind(stream.endpoint, &stream.completions->fid, FI_TRANSMIT | FI_RECV));
    check(number, "fi_enable", fi_enable(stream.endpoint));
    return stream;
}

static void close_stream(long number, const struct stream *stream)
{
    check(number, "fi_close", fi_close(&stream->endpoint->fid));
    check(number, "fi_close", fi_close(&stream->completions->fid));
    check(number, "fi_close", fi_close(&stream->addresses->fid));
    check(number, "fi_close", fi_close(&stream->domain->fid));
    check(number, "fi_close", fi_close(&stream->fabric->fid));
}

static void open_streams(long count, bool churn)
{
    for (long number = 1; number <= count; number++) {
        struct fi_info *info = find_provider(number);
        struct stream stream = open_stream(number, info);

        if (churn)
            close_stream(number, &stream);
        if (number == count)
            printf("OK %ld endpoints provider=%s domain=%s\n", count, info->fabric_attr->prov_name,
                   info->domain_attr->name);
        fi_freeinfo(info);
    }
    fflush(stdout);
}

static void wait_for_lock(const char *path)
{
    int fd = open(path, O_RDONLY);

    if (fd < 0 || flock(fd, LOCK_SH) != 0)
        err(EXIT_FAILURE, "%s", path);
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    bool churn = argc == 3 && strcmp(argv[2], "churn") == 0;
    bool hold = argc == 4 && strcmp(argv[2], "hold") == 0;

    if (count < 1 || !(argc == 2 || churn || hold))
        errx(2, "usage: endpoints N [churn | hold FILE]");
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
#endif
    open_streams(count, churn);
    if (hold)
        wait_for_lock(argv[3]);
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return EXIT_SUCCESS;
}
