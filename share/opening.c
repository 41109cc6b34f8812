/* libpsm2 and OPX set up a shared context as though nobody had used it yet. They rewind the state
 * of its receive queue, and in slot 0 its locks, send credits and TID flows as well. The sharers
 * that are already there then wait for ever for a packet that has gone by.
 *
 * So the library is given blank memory to set up, in place of the driver's. When it has finished,
 * page.c takes over the part that belongs to this sharer alone, and the driver's memory is moved to
 * the same addresses. The library has finished when psm2_ep_open() returns. OPX has no such call,
 * but both libraries take a lock in the shared page before they first send or receive. */
#include "opening.h"

#include "next.h"
#include "page.h"

#include <errno.h>
#include <rdma/hfi/hfi1_user.h>
#include <rdma/rdma_user_ioctl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* In the order in which the libraries map them. */
enum part {
    REGISTERS,
    SHARED_PAGE,
    SHARERS_QUEUES,
    PART_COUNT,
};

struct hidden {
    void *blank; /* what the library has; NULL if it was given the driver's */
    void *real;
    size_t length;
};

struct opening {
    int fd;
    unsigned slots; /* 0 unless the context is shared */
    struct hfi1_ctxt_info context;
    struct hfi1_base_info offsets;
    bool had_packets;
    struct hidden parts[PART_COUNT];
};

/* An opening whose shared page is blank. The list is read on every spin lock, with no lock of its
 * own, so its entries are used again and never freed. */
struct pending {
    _Atomic uintptr_t page; /* 0 in a free entry */
    pthread_t thread;
    struct opening opening;
    struct pending *next;
};

static _Thread_local struct opening current;
static _Thread_local bool is_in_call;
static _Atomic(struct pending *) pending_list;
static pthread_mutex_t pending_lock = PTHREAD_MUTEX_INITIALIZER;

/* A lock cannot report a failure, and libpsm2 aborts on a failed mapping. */
static _Noreturn void give_up(const struct opening *opening, const char *cause)
{
    dprintf(STDERR_FILENO, "bind-policy: %s cannot join shared context %u of hfi1_%u: %s\n",
            program_invocation_short_name, opening->context.ctxt, opening->context.unit, cause);
    _exit(EXIT_FAILURE);
}

/* The library keeps the address, since OPX may have asked for that one. */
static void hide(enum part part, const struct file_mapping *mapping)
{
    void *real = next_mmap(NULL, mapping->length, mapping->protection, mapping->flags & ~MAP_FIXED,
                           mapping->fd, mapping->offset);

    if (real == MAP_FAILED ||
        next_mmap(mapping->address, mapping->length, mapping->protection,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        give_up(&current, strerror(errno));
    current.parts[part] = (struct hidden){mapping->address, real, mapping->length};
}

static void reveal(const struct opening *opening, enum part part)
{
    const struct hidden *hidden = &opening->parts[part];

    if (hidden->blank && mremap(hidden->real, hidden->length, hidden->length,
                                MREMAP_MAYMOVE | MREMAP_FIXED, hidden->blank) == MAP_FAILED)
        give_up(opening, strerror(errno));
}

static void add_pending(void)
{
    pthread_mutex_lock(&pending_lock);
    struct pending *entry = pending_list;
    while (entry && entry->page)
        entry = entry->next;
    if (!entry) {
        entry = calloc(1, sizeof *entry);
        if (!entry)
            give_up(&current, strerror(errno));
        entry->next = pending_list;
        pending_list = entry;
    }
    entry->thread = pthread_self();
    entry->opening = current;
    entry->page = (uintptr_t)current.parts[SHARED_PAGE].blank;
    pthread_mutex_unlock(&pending_lock);
}

static void join(const struct opening *opening)
{
    const struct hidden *page = &opening->parts[SHARED_PAGE];
    const struct hidden *queues = &opening->parts[SHARERS_QUEUES];
    size_t queue_size = queues->length / opening->slots;
    const char *obstacle = page_join(&(struct sharer){
        .slot = opening->context.subctxt,
        .is_late = opening->had_packets,
        .prepared = page->blank,
        .shared = page->real,
        .queue = (char *)queues->real + opening->context.subctxt * queue_size,
        .queue_size = queue_size,
    });

    if (obstacle)
        give_up(opening, obstacle);
    reveal(opening, REGISTERS);
    reveal(opening, SHARED_PAGE);
    reveal(opening, SHARERS_QUEUES);
}

/* The driver frees the slot only when nothing of it is mapped. */
static void abandon(const struct opening *opening)
{
    for (int part = 0; part < PART_COUNT; part++)
        if (opening->parts[part].blank)
            next_munmap(opening->parts[part].real, opening->parts[part].length);
}

/* Ends the opening whose blank page this is, if there is one. */
static void settle(uintptr_t page, void (*end)(const struct opening *))
{
    for (struct pending *entry = pending_list; entry && page; entry = entry->next) {
        if (entry->page != page)
            continue;
        pthread_mutex_lock(&pending_lock);
        if (entry->page == page) {
            end(&entry->opening);
            entry->page = 0;
        }
        pthread_mutex_unlock(&pending_lock);
    }
}

void opening_follow(int fd, unsigned request, const void *argument)
{
    if (request == HFI1_IOCTL_ASSIGN_CTXT) {
        const struct hfi1_user_info *group = argument;

        current = (struct opening){.fd = fd, .slots = group->subctxt_cnt};
    } else if (request == HFI1_IOCTL_CTXT_INFO && fd == current.fd) {
        current.context = *(const struct hfi1_ctxt_info *)argument;
    } else if (request == HFI1_IOCTL_USER_INFO && fd == current.fd) {
        current.offsets = *(const struct hfi1_base_info *)argument;
    }
}

/* Where the first lock must end the opening, that may be long after other sharers need this one's
 * part of the page. So the page is then hidden only from a library that would harm it. */
static bool must_hide(const void *shared_page)
{
    if (is_in_call)
        return true;
    if (current.context.subctxt == 0)
        return page_is_set_up(shared_page);
    return current.had_packets && !is_blank(shared_page, SHARED_PAGE_SIZE);
}

void opening_map(const struct file_mapping *mapping)
{
    const struct hfi1_base_info *offsets = &current.offsets;
    uint64_t offset = (uint64_t)mapping->offset;

    if (!current.slots || mapping->fd != current.fd)
        return;
    if (offset == offsets->rcvhdr_bufbase) {
        current.had_packets = !is_blank(mapping->address, current.context.rcvhdrq_entsize);
    } else if (offset == offsets->user_regbase && current.had_packets) {
        hide(REGISTERS, mapping);
    } else if (offset == offsets->subctxt_uregbase && must_hide(mapping->address)) {
        hide(SHARED_PAGE, mapping);
    } else if (offset == offsets->subctxt_uregbase) {
        reveal(&current, REGISTERS);
        current.slots = 0;
    } else if (offset == offsets->subctxt_rcvhdrbuf && current.parts[SHARED_PAGE].blank) {
        hide(SHARERS_QUEUES, mapping);
        add_pending();
        current.slots = 0;
    }
}

void opening_unmap(const void *address)
{
    settle((uintptr_t)address, abandon);
}

void opening_use(const volatile void *address)
{
    settle((uintptr_t)address & -(uintptr_t)SHARED_PAGE_SIZE, join);
}

void opening_begin_call(void)
{
    is_in_call = true;
}

void opening_end_call(void)
{
    is_in_call = false;
    for (struct pending *entry = pending_list; entry; entry = entry->next)
        if (pthread_equal(entry->thread, pthread_self()))
            settle(entry->page, join);
}
