/* Transfers, regions, addresses and teardown. */
#include "harness.h"

#include <rdma/fi_atomic.h>
#include <rdma/fi_collective.h>
#include <rdma/fi_tagged.h>
#include <stdlib.h>
#include <string.h>

/* Tests write only above this, so that the pattern below stays. */
enum {
    SCRATCH = REGION_SIZE - LONG
};

static struct writer writers[2];
static unsigned char sent[LONG];
static unsigned char got[LONG];

static void assert_completes(const struct stream *stream, void *context, uint64_t flags)
{
    struct completion done = stream_wait(stream);

    assert_int_equal(done.error, 0);
    assert_ptr_equal(done.context, context);
    assert_int_equal(done.flags, FI_RMA | flags);
}

static void assert_scratch_holds(const struct reader *reader, size_t length)
{
    reader_post(reader, got, length, SCRATCH);
    assert_completes(&reader->stream, got, FI_READ);
    assert_memory_equal(got, sent, length);
}

static void reads_every_size(void **state)
{
    struct reader reader = reader_open(&writers[0].contact);

    (void)state;
    for (size_t length = 1; length <= 1 << 20; length *= 2)
        for (size_t near = length - 1; near <= length + 1; near++)
            assert_int_equal(reader_fetch(&reader, near, near % 77), 0);
    stream_close(&reader.stream);
}

static void completions_go_to_their_own_streams(void **state)
{
    enum {
        STREAMS = 100
    };
    static unsigned char buffers[STREAMS][MEDIUM];
    struct reader readers[STREAMS];

    (void)state;
    for (int i = 0; i < STREAMS; i++) {
        readers[i] = reader_open(&writers[i % 2].contact);
        readers[i].contact.key += i % 5 == 0;
        reader_post(&readers[i], buffers[i], i % 5 < 3 ? SHORT : MEDIUM, i);
    }
    for (int i = STREAMS - 1; i >= 0; i--) {
        struct completion done = stream_wait(&readers[i].stream);

        assert_ptr_equal(done.context, buffers[i]);
        assert_int_equal(done.error, i % 5 == 0 ? FI_EINVAL : 0);
        if (!done.error)
            assert_true(holds_pattern(buffers[i], done.length, readers[i].contact.seed, i));
        assert_true(stream_is_quiet(&readers[i].stream));
        stream_close(&readers[i].stream);
    }
}

/* psm2 never completes such a read, with us or without. */
static void a_refused_long_read_holds_up_nothing(void **state)
{
    struct reader wrong = reader_open(&writers[0].contact);
    struct reader right = reader_open(&writers[0].contact);

    (void)state;
    reader_post(&wrong, got, LONG, REGION_SIZE - 1);
    assert_int_equal(reader_fetch(&right, LONG, 0), 0);
    stream_close(&wrong.stream);
    assert_int_equal(reader_fetch(&right, LONG, 1), 0);
    stream_close(&right.stream);
}

static void writes_arrive(void **state)
{
    const size_t lengths[] = {SHORT, MEDIUM, LONG};
    struct reader reader = reader_open(&writers[0].contact);
    struct fid_ep *ep = reader.stream.endpoint;
    uint64_t target = reader.contact.address + SCRATCH;
    uint64_t key = reader.contact.key;

    (void)state;
    for (int i = 0; i < 3; i++) {
        memset(sent, 'a' + i, LONG);
        assert_int_equal(fi_write(ep, sent, lengths[i], NULL, reader.address, target, key, ep), 0);
        assert_completes(&reader.stream, ep, FI_WRITE);
        assert_scratch_holds(&reader, lengths[i]);

        assert_int_equal(
            fi_writedata(ep, sent, lengths[i], NULL, 40 + i, reader.address, target, key, NULL), 0);
        assert_completes(&reader.stream, NULL, FI_WRITE);
        assert_int_equal(writer_command(&writers[0], 'd'), 40 + i);
    }
    memset(sent, 'z', 8);
    assert_int_equal(fi_inject_write(ep, sent, 8, reader.address, target, key), 0);
    assert_scratch_holds(&reader, 8);
    assert_int_equal(fi_inject_writedata(ep, sent, 8, 50, reader.address, target, key), 0);
    assert_int_equal(writer_command(&writers[0], 'd'), 50);

    assert_int_equal(fi_inject_write(ep, sent, 8, reader.address, target, key + 1), 0);
    assert_int_equal(stream_wait(&reader.stream).error, FI_EINVAL);
    assert_true(stream_is_quiet(&reader.stream));
    stream_close(&reader.stream);
}

static void vectors_gather_and_scatter(void **state)
{
    struct reader reader = reader_open(&writers[1].contact);
    struct fid_ep *ep = reader.stream.endpoint;
    struct iovec out[] = {{sent, SHORT}, {NULL, 0}, {sent + SHORT, MEDIUM}};
    struct iovec in[] = {{got + SHORT, MEDIUM}, {got, SHORT}};
    struct fi_rma_iov remote = {reader.contact.address + SCRATCH, SHORT + MEDIUM,
                                reader.contact.key};
    struct fi_msg_rma message = {out, NULL, 3, reader.address, &remote, 1, out, 0};

    (void)state;
    memset(sent, 1, remote.len);
    assert_int_equal(fi_writev(ep, out, NULL, 3, reader.address, remote.addr, remote.key, out), 0);
    assert_completes(&reader.stream, out, FI_WRITE);
    assert_scratch_holds(&reader, remote.len);

    for (size_t i = 0; i < remote.len; i++)
        sent[i] = pattern_byte(7, i);
    assert_int_equal(fi_writemsg(ep, &message, 0), 0);
    assert_completes(&reader.stream, out, FI_WRITE);
    assert_int_equal(fi_readv(ep, in, NULL, 2, reader.address, remote.addr, remote.key, in), 0);
    assert_completes(&reader.stream, in, FI_READ);
    assert_memory_equal(got + SHORT, sent, MEDIUM);
    assert_memory_equal(got, sent + MEDIUM, SHORT);
    stream_close(&reader.stream);
}

static void selective_completion_reports_what_is_asked(void **state)
{
    struct reader reader = reader_open(&writers[0].contact);
    struct fi_rma_iov remote = {reader.contact.address, SHORT, reader.contact.key};
    struct iovec local = {got, SHORT};
    struct fi_msg_rma message = {&local, NULL, 1, reader.address, &remote, 1, NULL, 0};
    struct fid_ep *ep;

    (void)state;
    assert_int_equal(fi_endpoint(reader.stream.domain, sst_info(), &ep, NULL), 0);
    assert_int_equal(fi_readmsg(ep, &message, 0), -FI_EOPBADSTATE);
    assert_int_equal(fi_ep_bind(ep, &reader.stream.addresses->fid, 0), 0);
    assert_int_equal(
        fi_ep_bind(ep, &reader.stream.completions->fid, FI_TRANSMIT | FI_SELECTIVE_COMPLETION), 0);
    assert_int_equal(fi_enable(ep), 0);
    assert_int_equal(fi_readmsg(ep, &message, 0), 0);
    message.context = ep;
    assert_int_equal(fi_readmsg(ep, &message, FI_COMPLETION), 0);
    assert_completes(&reader.stream, ep, FI_READ);
    assert_true(stream_is_quiet(&reader.stream));
    assert_int_equal(fi_close(&ep->fid), 0);
    stream_close(&reader.stream);
}

/* Registers `sent` on a stream of the given mode, and reads it through another. */
static void check_region(int mr_mode, uint64_t base, int second_registration)
{
    struct fi_info *info = fi_dupinfo(sst_info());
    struct contact contact = {.address = base, .seed = 9};
    size_t size = NAME_SIZE;
    struct fid_mr *mr;
    struct fid_mr *second;

    info->caps &= ~FI_MSG;
    info->domain_attr->mr_mode = mr_mode;
    struct stream owner = stream_open(info);
    for (size_t i = 0; i < LONG; i++)
        sent[i] = pattern_byte(contact.seed, i);
    assert_int_equal(fi_mr_reg(owner.domain, sent, LONG, FI_REMOTE_READ, 0, 0, 0, &mr, NULL), 0);
    assert_int_equal(fi_mr_bind(mr, NULL, 0), -FI_EINVAL);
    assert_int_equal(fi_mr_bind(mr, &owner.endpoint->fid, 0), 0);
    assert_int_equal(fi_mr_enable(mr), 0);
    assert_int_equal(fi_mr_reg(owner.domain, got, LONG, FI_REMOTE_READ, 0, 0, 0, &second, NULL),
                     second_registration);
    if (second_registration == 0)
        assert_int_equal(fi_close(&second->fid), 0);
    assert_int_equal(fi_getname(&owner.endpoint->fid, contact.name, &size), 0);
    contact.key = fi_mr_key(mr);

    struct reader reader = reader_open(&contact);
    assert_int_equal(reader_fetch(&reader, MEDIUM, 5), 0);
    assert_int_equal(fi_close(&mr->fid), 0);
    assert_int_equal(reader_fetch(&reader, MEDIUM, 5), FI_EINVAL);
    stream_close(&reader.stream);
    stream_close(&owner);
    fi_freeinfo(info);
}

static void regions_follow_their_streams_mode(void **state)
{
    (void)state;
    check_region(sst_info()->domain_attr->mr_mode, (uintptr_t)sent, 0);
    /* SST 2.11 and 2.12. */
    check_region(FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_LOCAL, 0, 0);
    check_region(0, 0, -FI_ENOKEY);
}

static void addresses_come_and_go(void **state)
{
    struct reader reader = reader_open(&writers[0].contact);
    struct reader other = reader_open(&writers[0].contact);
    struct fid_av *av = reader.stream.addresses;
    uint64_t names[2][2] = {{0}, {writers[1].contact.name[0]}};
    size_t size = NAME_SIZE;
    fi_addr_t addresses[2];
    int errors[2];
    char text[64];

    (void)state;
    assert_int_equal(fi_av_remove(av, &reader.address, 1, 0), 0);
    assert_int_equal(fi_av_remove(av, &reader.address, 1, 0), -FI_EINVAL);
    assert_int_equal(fi_read(reader.stream.endpoint, got, 1, NULL, reader.address, 0, 0, NULL),
                     -FI_EINVAL);
    assert_int_equal(reader_fetch(&other, SHORT, 0), 0);

    assert_int_equal(fi_av_insert(av, names, 2, addresses, FI_SYNC_ERR, errors), 1);
    assert_int_equal(errors[0], -FI_EINVAL);
    assert_int_equal(addresses[0], FI_ADDR_NOTAVAIL);
    assert_int_equal(addresses[1], reader.address);
    assert_int_equal(fi_av_lookup(av, addresses[1], names[0], &size), 0);
    assert_memory_equal(names[0], writers[1].contact.name, NAME_SIZE);
    size = sizeof(text);
    assert_non_null(strstr(fi_av_straddr(av, names[0], text, &size), "fi_addr_psmx2://"));
    reader.contact = writers[1].contact;
    assert_int_equal(reader_fetch(&reader, SHORT, 0), 0);
    stream_close(&reader.stream);
    stream_close(&other.stream);
}

static void closes_in_all_720_orders(void **state)
{
    (void)state;
    for (int order = 0; order < 720; order++) {
        struct reader reader = reader_open(&writers[0].contact);
        const struct stream *s = &reader.stream;
        struct fid_mr *mr;

        assert_int_equal(fi_mr_reg(s->domain, got, LONG, FI_READ, 0, 0, 0, &mr, NULL), 0);
        struct fid *fids[] = {&s->fabric->fid,    &s->domain->fid,      &s->endpoint->fid,
                              &s->addresses->fid, &s->completions->fid, &mr->fid};
        reader_post(&reader, got, order % 2 ? SHORT : MEDIUM, 0);
        for (int left = 6, rest = order; left > 0; rest /= left--) {
            assert_int_equal(fi_close(fids[rest % left]), 0);
            fids[rest % left] = fids[left - 1];
        }
    }
    struct reader reader = reader_open(&writers[0].contact);
    assert_int_equal(reader_fetch(&reader, LONG, 0), 0);
    stream_close(&reader.stream);
}

static void refuses_what_it_cannot_route(void **state)
{
    struct stream s = stream_open(sst_info());
    struct fi_cq_attr with_fd = {.wait_obj = FI_WAIT_FD};
    struct fi_av_attr named = {.name = "shared"};
    struct fid *queue = &s.completions->fid;
    struct fid_cntr *counter;
    struct fid_cq *cq;
    struct fid_av *av;
    struct fid_ep *ep;

    (void)state;
    assert_int_equal(fi_send(s.endpoint, sent, 1, NULL, 0, NULL), -FI_ENOSYS);
    assert_int_equal(fi_recv(s.endpoint, got, 1, NULL, 0, NULL), -FI_ENOSYS);
    assert_int_equal(fi_tinjectdata(s.endpoint, sent, 1, 0, 0, 0), -FI_ENOSYS);
    assert_int_equal(fi_inject_atomic(s.endpoint, sent, 1, 0, 0, 0, FI_INT8, FI_SUM), -FI_ENOSYS);
    assert_int_equal(fi_barrier(s.endpoint, 0, NULL), -FI_ENOSYS);
    assert_int_equal(fi_cancel(&s.endpoint->fid, got), -FI_ENOSYS);
    assert_int_equal(fi_ep_alias(s.endpoint, &ep, 0), -FI_ENOSYS);
    assert_int_equal(fi_cntr_open(s.domain, NULL, &counter, NULL), -FI_ENOSYS);
    assert_int_equal(fi_scalable_ep(s.domain, sst_info(), &ep, NULL), -FI_ENOSYS);
    assert_int_equal(fi_cq_open(s.domain, &with_fd, &cq, NULL), -FI_ENOSYS);
    assert_int_equal(fi_av_open(s.domain, &named, &av, NULL), -FI_ENOSYS);
    assert_int_equal(fi_trywait(s.fabric, &queue, 1), -FI_ENOSYS);
    assert_int_equal(fi_read(s.endpoint, got, SIZE_MAX, NULL, 0, 0, 0, NULL), -FI_EMSGSIZE);
    stream_close(&s);
}

static void a_remote_completion_reaches_no_stream(void **state)
{
    struct stream owner = stream_open(sst_info());
    struct contact contact = {.address = (uintptr_t)got};
    size_t size = NAME_SIZE;
    struct fid_mr *mr;

    (void)state;
    assert_int_equal(fi_mr_reg(owner.domain, got, 1, FI_REMOTE_WRITE, 0, 0, 0, &mr, NULL), 0);
    assert_int_equal(fi_getname(&owner.endpoint->fid, contact.name, &size), 0);
    struct reader pusher = reader_open(&contact);
    assert_int_equal(fi_writedata(pusher.stream.endpoint, "p", 1, NULL, 1, pusher.address,
                                  contact.address, fi_mr_key(mr), mr),
                     0);
    assert_completes(&pusher.stream, mr, FI_WRITE);
    assert_int_equal(got[0], 'p');
    assert_true(stream_is_quiet(&owner));
    assert_true(stream_is_quiet(&pusher.stream));
    assert_int_equal(fi_close(&mr->fid), 0);
    stream_close(&pusher.stream);
    stream_close(&owner);
}

int run_calls(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_size),
        cmocka_unit_test(completions_go_to_their_own_streams),
        cmocka_unit_test(a_refused_long_read_holds_up_nothing),
        cmocka_unit_test(writes_arrive),
        cmocka_unit_test(vectors_gather_and_scatter),
        cmocka_unit_test(selective_completion_reports_what_is_asked),
        cmocka_unit_test(regions_follow_their_streams_mode),
        cmocka_unit_test(addresses_come_and_go),
        cmocka_unit_test(closes_in_all_720_orders),
        cmocka_unit_test(refuses_what_it_cannot_route),
        cmocka_unit_test(a_remote_completion_reaches_no_stream),
    };

    writers[0] = writer_start();
    writers[1] = writer_start();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    writer_stop(&writers[0]);
    writer_stop(&writers[1]);
    return failures;
}
