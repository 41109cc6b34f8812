/* One side of a conversation through libfabric, in which every message is checked. The two sides
 * meet in files of the current directory.
 *
 *   talk answer NAME...         echoes, with a new endpoint for each NAME in turn
 *   talk call NAME:BATCHES...   sends that many batches, likewise, and prints "NAME: done"
 *
 * If the file NAME.hold exists after those batches, the caller creates NAME.busy, goes on until
 * NAME.hold is removed, and sends as many again. With TALK_VANISH set, either side exits without
 * closing its last endpoint. A side that hears nothing for a minute fails. */
#include <err.h>
#include <limits.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(call) check(#call, (call))

enum {
    BATCH = 32,
    SIZE_STEP = 100, /* a batch's messages grow by this, from 8 bytes */
    /* One batch in LONG_PERIOD ends with a message that the libraries send by SDMA and TID. */
    LONG_PERIOD = 16,
    LONG_BYTES = 300000,
    ADDRESS_SIZE = 256,
    PATIENCE_SECONDS = 60,
};

struct message {
    struct fi_context2 context;
    char bytes[LONG_BYTES];
};

static const char *name;
static struct fid_fabric *fabric;
static struct fid_domain *domain;
static struct fid_av *addresses;
static struct fid_cq *completions;
static struct fid_ep *endpoint;
static fi_addr_t peer;
static struct message sent[BATCH];
static struct message received[BATCH];
static unsigned outstanding;
static unsigned batches_done;
static time_t last_heard;

static void check(const char *call, long result)
{
    if (result < 0)
        errx(EXIT_FAILURE, "%s: %s: %s", name, call, fi_strerror((int)-result));
}

/* Valid until the next call. */
static const char *path_of(const char *suffix)
{
    static char path[PATH_MAX];

    snprintf(path, sizeof path, "%s.%s", name, suffix);
    return path;
}

static bool exists(const char *suffix)
{
    return access(path_of(suffix), F_OK) == 0;
}

static void publish(const char *suffix, const void *bytes, size_t size)
{
    char draft[PATH_MAX];

    snprintf(draft, sizeof draft, "%s.%s.draft", name, suffix);
    FILE *file = fopen(draft, "w");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0 ||
        rename(draft, path_of(suffix)) != 0)
        err(EXIT_FAILURE, "%s", draft);
}

static void open_endpoint(void)
{
    struct fi_av_attr address_options = {.type = FI_AV_TABLE, .count = 1};
    struct fi_cq_attr completion_options = {.format = FI_CQ_FORMAT_TAGGED};
    struct fi_info *hints = fi_allocinfo();
    struct fi_info *info;

    CHECK(hints ? 0 : -FI_ENOMEM);
    hints->caps = FI_TAGGED;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->av_type = FI_AV_TABLE;
    CHECK(fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &info));
    CHECK(fi_fabric(info->fabric_attr, &fabric, NULL));
    CHECK(fi_domain(fabric, info, &domain, NULL));
    CHECK(fi_endpoint(domain, info, &endpoint, NULL));
    CHECK(fi_av_open(domain, &address_options, &addresses, NULL));
    CHECK(fi_cq_open(domain, &completion_options, &completions, NULL));
    CHECK(fi_ep_bind(endpoint, &addresses->fid, 0));
    CHECK(fi_ep_bind(endpoint, &completions->fid, FI_TRANSMIT | FI_RECV));
    CHECK(fi_enable(endpoint));
    fi_freeinfo(info);
    fi_freeinfo(hints);
}

static void close_endpoint(void)
{
    CHECK(fi_close(&endpoint->fid));
    CHECK(fi_close(&completions->fid));
    CHECK(fi_close(&addresses->fid));
    CHECK(fi_close(&domain->fid));
    CHECK(fi_close(&fabric->fid));
}

static void meet(const char *own_side, const char *other_side)
{
    char address[ADDRESS_SIZE] = "";
    size_t size = sizeof address;

    CHECK(fi_getname(&endpoint->fid, address, &size));
    publish(own_side, address, sizeof address);
    while (!exists(other_side))
        usleep(10000);

    FILE *file = fopen(path_of(other_side), "r");
    if (!file || fread(address, sizeof address, 1, file) != 1)
        err(EXIT_FAILURE, "%s", path_of(other_side));
    fclose(file);
    CHECK(fi_av_insert(addresses, address, 1, &peer, 0, NULL) - 1);
    outstanding = batches_done = 0;
    last_heard = time(NULL);
}

static void make_progress(void)
{
    struct fi_cq_tagged_entry entries[BATCH];
    ssize_t count = fi_cq_read(completions, entries, BATCH);

    if (count != -FI_EAGAIN) {
        check("fi_cq_read", count);
        outstanding -= (unsigned)count;
        last_heard = time(NULL);
    } else if (time(NULL) - last_heard > PATIENCE_SECONDS) {
        errx(EXIT_FAILURE, "%s: silence", name);
    } else {
        usleep(1000);
    }
}

static size_t size_of(unsigned message)
{
    bool is_long = message == BATCH - 1 && batches_done % LONG_PERIOD == 0;

    return is_long ? LONG_BYTES : 8 + message * SIZE_STEP;
}

static void start_batch(bool is_sending)
{
    for (unsigned i = 0; i < BATCH;) {
        struct message *message = is_sending ? &sent[i] : &received[i];
        ssize_t result = is_sending ? fi_tsend(endpoint, message->bytes, size_of(i), NULL, peer, i,
                                               &message->context)
                                    : fi_trecv(endpoint, message->bytes, LONG_BYTES, NULL,
                                               FI_ADDR_UNSPEC, i, 0, &message->context);

        if (result == -FI_EAGAIN) {
            make_progress();
            continue;
        }
        check(is_sending ? "fi_tsend" : "fi_trecv", result);
        outstanding++;
        i++;
    }
}

/* Returns false if the conversation has ended instead. */
static bool finish_batch(void)
{
    while (outstanding && !exists("done"))
        make_progress();
    return !outstanding;
}

static void exchange_batch(void)
{
    static unsigned char filler;

    for (unsigned i = 0; i < BATCH; i++)
        memset(sent[i].bytes, ++filler, size_of(i));
    start_batch(false);
    start_batch(true);
    finish_batch();
    for (unsigned i = 0; i < BATCH; i++)
        if (memcmp(sent[i].bytes, received[i].bytes, size_of(i)) != 0)
            errx(EXIT_FAILURE, "%s: wrong data", name);
    batches_done++;
}

static void call(long batches)
{
    meet("caller", "answerer");
    for (long i = 0; i < batches; i++)
        exchange_batch();
    if (exists("hold")) {
        publish("busy", "", 0);
        for (; exists("hold"); usleep(10000))
            exchange_batch();
        for (long i = 0; i < batches; i++)
            exchange_batch();
    }
    printf("%s: done\n", name);
    publish("done", "", 0);
}

static void answer(void)
{
    meet("answerer", "caller");
    for (start_batch(false); finish_batch(); batches_done++) {
        for (unsigned i = 0; i < BATCH; i++)
            memcpy(sent[i].bytes, received[i].bytes, size_of(i));
        start_batch(false);
        start_batch(true);
    }
}

int main(int argc, char **argv)
{
    if (argc < 3 || (strcmp(argv[1], "call") != 0 && strcmp(argv[1], "answer") != 0))
        errx(EXIT_FAILURE, "usage: talk answer NAME... | talk call NAME:BATCHES...");
    setlinebuf(stdout);
    for (int i = 2; i < argc; i++) {
        char *batches = argv[i];

        name = strsep(&batches, ":");
        open_endpoint();
        if (strcmp(argv[1], "call") == 0)
            call(batches ? strtol(batches, NULL, 10) : 1);
        else
            answer();
        if (i == argc - 1 && getenv("TALK_VANISH"))
            _exit(EXIT_SUCCESS);
        close_endpoint();
    }
    return EXIT_SUCCESS;
}
