/* What is not a stream gets the real thing. */
#include "harness.h"

#include <dlfcn.h>
#include <rdma/fi_tagged.h>
#include <stdlib.h>
#include <string.h>

/* What fi_fabric@FABRIC_1.0 takes. */
struct attr_1_0 {
    struct fid_fabric *fabric;
    char *name;
    char *prov_name;
    uint32_t prov_version;
};

static bool is_multiplexed(const void *ops)
{
    Dl_info object;

    assert_true(dladdr(ops, &object));
    return strstr(object.dli_fname, "libbind-mux") != NULL;
}

static struct fi_info *find(uint32_t api_version, const char *provider, uint64_t caps)
{
    struct fi_info *hints = stream_hints();

    hints->caps = caps;
    if (strcmp(provider, "shm") == 0)
        hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->fabric_attr->prov_name = strdup(provider);
    return stream_find(api_version, hints);
}

static void exchange_a_message(struct fi_info *info)
{
    struct stream from = stream_open(info);
    struct stream to = stream_open(info);
    struct fi_context2 contexts[2];
    uint64_t name[2];
    size_t size = sizeof(name);
    char text[6] = "";
    fi_addr_t address;

    assert_false(is_multiplexed(from.endpoint->ops));
    assert_int_equal(fi_getname(&to.endpoint->fid, name, &size), 0);
    assert_int_equal(fi_av_insert(from.addresses, name, 1, &address, 0, NULL), 1);
    if (info->caps & FI_TAGGED) {
        assert_int_equal(fi_trecv(to.endpoint, text, 6, NULL, FI_ADDR_UNSPEC, 3, 0, contexts), 0);
        assert_int_equal(fi_tsend(from.endpoint, "hello", 6, NULL, address, 3, contexts + 1), 0);
    } else {
        assert_int_equal(fi_recv(to.endpoint, text, 6, NULL, FI_ADDR_UNSPEC, contexts), 0);
        assert_int_equal(fi_send(from.endpoint, "hello", 6, NULL, address, contexts + 1), 0);
    }
    assert_ptr_equal(stream_wait(&from).context, contexts + 1);
    assert_ptr_equal(stream_wait(&to).context, contexts);
    assert_string_equal(text, "hello");
    stream_close(&from);
    stream_close(&to);
    fi_freeinfo(info);
}

static void message_endpoints_work_beside_a_stream(void **state)
{
    struct writer writer = writer_start();
    struct reader reader = reader_open(&writer.contact);

    (void)state;
    assert_true(is_multiplexed(reader.stream.endpoint->ops));
    exchange_a_message(find(SST_API, "psm2", FI_MSG));
    exchange_a_message(find(SST_API, "psm2", FI_TAGGED | FI_RMA));
    exchange_a_message(find(FI_VERSION(1, 9), "psm2", FI_MSG | FI_RMA));
    assert_int_equal(reader_fetch(&reader, LONG, 0), 0);
    stream_close(&reader.stream);
    writer_stop(&writer);
}

/* Each differs from SST's request in one thing. */
static void messages_and_rma_at_ssts_version_work(void **state)
{
    struct fi_info *hints = stream_hints();

    (void)state;
    hints->domain_attr->mr_mode = 0;
    exchange_a_message(stream_find(SST_API, hints));

    hints = stream_hints();
    hints->caps &= ~FI_REMOTE_WRITE;
    exchange_a_message(stream_find(SST_API, hints));

    if (fi_version() < FI_VERSION(2, 0)) {
        hints = stream_hints();
        hints->domain_attr->control_progress = FI_PROGRESS_UNSPEC;
        exchange_a_message(stream_find(SST_API, hints));
    }
}

static bool opens_multiplexed(struct fi_info *info)
{
    struct stream stream = stream_open(info);
    bool multiplexed = is_multiplexed(stream.endpoint->ops);

    stream_close(&stream);
    fi_freeinfo(info);
    return multiplexed;
}

static void only_psm2_rma_is_multiplexed(void **state)
{
    bool is_declared = !getenv("LIBBIND_STREAMS");

    (void)state;
    assert_int_equal(opens_multiplexed(find(FI_VERSION(1, 9), "psm2", FI_RMA)), is_declared);
    assert_int_equal(opens_multiplexed(find(SST_API, "psm2", FI_RMA)), is_declared);
    assert_false(opens_multiplexed(find(FI_VERSION(1, 9), "psm2", FI_RMA | FI_ATOMIC)));
    assert_false(opens_multiplexed(find(SST_API, "shm", FI_RMA)));
}

/* At SST's API version, which Open MPI 4 also asks for. */
static void mpi_libraries_get_real_endpoints(void **state)
{
    static const uint64_t requests[] = {
        FI_TAGGED | FI_DIRECTED_RECV,            /* Open MPI's mtl/ofi */
        FI_RMA | FI_ATOMIC,                      /* its btl/ofi, one-sided */
        FI_MSG,                                  /* two-sided */
        FI_MSG | FI_RMA | FI_ATOMIC,             /* both */
        FI_MSG | FI_RMA | FI_TAGGED | FI_ATOMIC, /* MPICH's ch4:ofi */
    };

    (void)state;
    for (size_t i = 0; i < sizeof(requests) / sizeof(*requests); i++)
        assert_false(opens_multiplexed(find(SST_API, "psm2", requests[i])));
}

static void sst_2_11_is_multiplexed(void **state)
{
    struct fi_info *hints = stream_hints();

    (void)state;
    hints->domain_attr->threading = FI_THREAD_SAFE;
    hints->domain_attr->data_progress = FI_PROGRESS_UNSPEC;
    hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_LOCAL;
    struct fi_info *info = stream_find(SST_API, hints);
    /* It and 2.12 put these back after the provider has cleared them. */
    info->domain_attr->mr_mode |= FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_LOCAL;
    assert_true(opens_multiplexed(info));
}

static void the_first_abi_reaches_the_first_abi(void **state)
{
    const struct fi_fabric_attr *real = sst_info()->fabric_attr;
    int (*open_1_0)(struct attr_1_0 *, struct fid_fabric **, void *) =
        dlvsym(RTLD_DEFAULT, "fi_fabric", "FABRIC_1.0");
    struct attr_1_0 attr = {NULL, real->name, real->prov_name, real->prov_version};
    struct fid_fabric *fabric;

    (void)state;
    assert_true(is_multiplexed((void *)open_1_0));
    assert_int_equal(open_1_0(&attr, &fabric, NULL), 0);
    /* Only libfabric's own 1.0 entry sets this. */
    assert_int_equal(fabric->api_version, FI_VERSION(1, 0));
    assert_int_equal(fi_close(&fabric->fid), 0);
}

static void fi_fabric2_exists_only_where_libfabric_has_it(void **state)
{
    int (*open2)(struct fi_info *, struct fid_fabric **, uint64_t, void *) =
        dlvsym(RTLD_DEFAULT, "fi_fabric2", "FABRIC_1.8");
    struct fid_fabric *fabric;
    struct fid_domain *domain;

    (void)state;
    if (fi_version() < FI_VERSION(2, 0)) {
        assert_int_equal(open2(sst_info(), &fabric, 0, NULL), -FI_ENOSYS);
        return;
    }
    assert_int_equal(open2(sst_info(), &fabric, 0, NULL), 0);
    assert_int_equal(fi_domain(fabric, sst_info(), &domain, NULL), 0);
    assert_true(is_multiplexed(domain->ops));
    assert_int_equal(fi_close(&domain->fid), 0);
    assert_int_equal(fi_close(&fabric->fid), 0);
}

int run_others(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(message_endpoints_work_beside_a_stream),
        cmocka_unit_test(messages_and_rma_at_ssts_version_work),
        cmocka_unit_test(only_psm2_rma_is_multiplexed),
        cmocka_unit_test(mpi_libraries_get_real_endpoints),
        cmocka_unit_test(sst_2_11_is_multiplexed),
        cmocka_unit_test(the_first_abi_reaches_the_first_abi),
        cmocka_unit_test(fi_fabric2_exists_only_where_libfabric_has_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
