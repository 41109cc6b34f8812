#include "tid.h"

#include <errno.h>
#include <sys/prctl.h>

/* A piece's word. */
enum {
    WORD_PAGES = 0x7ff,
    WORD_FIRST = 1 << 20,
    WORD_SECOND = 1 << 21,
    WORD_PAIR_SHIFT = 22,
};

/* The driver's pieces are runs of adjacent physical pages, a power of two long. */
enum {
    LONGEST_PIECE = 8 * PAGE_BYTES
};

size_t tid_bytes(uint32_t word)
{
    return (size_t)(word & WORD_PAGES) * PAGE_BYTES;
}

uint32_t tid_aim(uint32_t target, uint32_t word, size_t offset)
{
    target &= ~(TARGET_OFFSET | TARGET_IS_COARSE | TARGET_PAIR | TARGET_FIRST | TARGET_SECOND);
    return target | (uint32_t)(offset / 4) | word >> WORD_PAIR_SHIFT << TARGET_PAIR_SHIFT |
           (word & WORD_FIRST ? TARGET_FIRST : 0) | (word & WORD_SECOND ? TARGET_SECOND : 0);
}

static int owner_of(const struct device *device)
{
    return device->slot.subcontext + 1;
}

int tid_attach(struct device *device)
{
    /* Those of the last process in this slot. */
    for (int index = 0; index < TIDS; index++)
        if (device->memory->tids[index].owner == owner_of(device))
            device->memory->tids[index].owner = 0;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    device->signature = unit_sign_slot(device->unit, device->slot);
    return device->signature < 0 ? errno : 0;
}

int tid_register(const struct device *device, struct hfi1_tid_info *request)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel's interface
    uint32_t *words = (uint32_t *)request->tidlist;
    uint32_t done = 0;

    request->tidcnt = 0;
    for (uint32_t index = 0; index < TIDS && request->length - done >= PAGE_BYTES; index++) {
        struct tid *tid = &device->memory->tids[index];
        int nobody = 0;

        if (!atomic_compare_exchange_strong(&tid->owner, &nobody, owner_of(device)))
            continue;
        tid->address = request->vaddr + done;
        tid->bytes = LONGEST_PIECE;
        while (tid->bytes > request->length - done)
            tid->bytes /= 2;
        done += tid->bytes;
        words[request->tidcnt++] = tid->bytes / PAGE_BYTES | index / 2 << WORD_PAIR_SHIFT |
                                   (index % 2 ? WORD_SECOND : WORD_FIRST);
    }
    request->length = done;
    return done > 0 ? 0 : ENOSPC;
}

int tid_free(const struct device *device, const struct hfi1_tid_info *request)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel's interface
    const uint32_t *words = (const uint32_t *)request->tidlist;

    for (uint32_t i = 0; i < request->tidcnt; i++) {
        uint32_t index = (words[i] >> WORD_PAIR_SHIFT) * 2 + !(words[i] & WORD_FIRST);

        if (index >= TIDS || device->memory->tids[index].owner != owner_of(device))
            return EINVAL;
        device->memory->tids[index].owner = 0;
    }
    return 0;
}
