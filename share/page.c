/* The driver leaves the page to the libraries, and libpsm2 and OPX divide it alike. By offset:
 *
 * - 0: a block for each of 8 slots. It has the heads and tails of the sharer's own queues, which
 *   start at 0, and then the number of the next packet, which does not.
 * - 3072: the lock on the context's receive queue and on the blocks, then that queue's state.
 * - 3136: the state of sending, which slot 0 sets up.
 *
 * No version number is trusted for this. The blank page that a library has set up shows its layout.
 */
#include "page.h"

#include "next.h"

#include <rdma/hfi/hfi1_user.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 384,
    PACKET_NUMBER = 320, /* within a block */
    RECEIVING = HFI1_MAX_SHARED_CTXTS * BLOCK_SIZE,
    SENDING = RECEIVING + 64,
    STATE_SIZE = 64,

    /* A lock is held for microseconds, but slot 0 may still be opening, on a crowded CPU. */
    LOCK_PAUSE_MICROSECONDS = 1000,
    LOCK_TRIES = 20000,
};

bool is_blank(const void *memory, size_t size)
{
    const char *bytes = memory;

    for (size_t i = 0; i < size; i++)
        if (bytes[i])
            return false;
    return true;
}

/* Whoever waits for a lock makes it negative, even before it is set up. */
static bool is_set(int32_t word)
{
    return word > 0;
}

bool page_is_set_up(const void *page)
{
    const volatile int32_t *words = page;

    for (size_t i = SENDING / sizeof *words; i < SHARED_PAGE_SIZE / sizeof *words; i++)
        if (is_set(words[i]))
            return true;
    return false;
}

static bool has_known_layout(const struct sharer *sharer)
{
    const char *page = sharer->prepared;

    for (unsigned slot = 0; slot < HFI1_MAX_SHARED_CTXTS; slot++) {
        const char *block = page + slot * BLOCK_SIZE;
        bool is_numbered = !is_blank(block + PACKET_NUMBER, 3 * sizeof(uint32_t));

        if (!is_blank(block, PACKET_NUMBER) || (slot == sharer->slot && !is_numbered))
            return false;
    }
    /* Only slot 0 sets up the locks, and the state of sending. */
    return is_blank(page + RECEIVING, sizeof(pthread_spinlock_t)) == (sharer->slot > 0) &&
           is_blank(page + SENDING, STATE_SIZE) == (sharer->slot > 0);
}

/* Does what the library would have done, but for undoing what others have. It goes backwards
 * because a lock comes before its state, and lets the others in as soon as it is set up. */
static void fill_blanks(const struct sharer *sharer)
{
    const int32_t *from = (const int32_t *)sharer->prepared;
    _Atomic int32_t *to = (_Atomic int32_t *)sharer->shared;

    for (size_t i = SHARED_PAGE_SIZE / sizeof *from; i-- > 0;)
        if (from[i] && !is_set(to[i]))
            to[i] = from[i];
}

/* The library will read its queue from the start, where a former sharer's packets may still be. */
static const char *take_slot(const struct sharer *sharer)
{
    pthread_spinlock_t *lock = (pthread_spinlock_t *)(sharer->shared + RECEIVING);
    size_t block = sharer->slot * BLOCK_SIZE;

    /* Until slot 0 has set it up, the lock is 0, which on x86 means held. */
    for (unsigned tries = 1; next_spin_trylock(lock) != 0; tries++) {
        if (tries == LOCK_TRIES)
            return "another task was killed or stopped while it had the context locked; end the "
                   "tasks that share it, or give each a context of its own with share=1";
        usleep(LOCK_PAUSE_MICROSECONDS);
    }
    memcpy(sharer->shared + block, sharer->prepared + block, BLOCK_SIZE);
    memset(sharer->queue, 0, sharer->queue_size);
    pthread_spin_unlock(lock);
    return NULL;
}

const char *page_join(const struct sharer *sharer)
{
    bool is_known = has_known_layout(sharer);
    bool is_first = sharer->slot == 0 && !page_is_set_up(sharer->shared);

    if (is_known && !is_first)
        return take_slot(sharer);
    if (!is_known && sharer->is_late)
        return "it is already in use, and this release of libpsm2 or OPX cannot be kept from "
               "resetting it under the other tasks; open every endpoint before any task sends, or "
               "give each task a context of its own with share=1";
    fill_blanks(sharer);
    return NULL;
}
