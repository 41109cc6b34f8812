/* Takes a slot of a shared context through the driver's own interface, as the libraries do.
 *
 *   misfit layout   sets the shared page up in a layout that the guard does not know
 *   misfit lock     dies with the context's receive queue locked
 *   misfit race     takes both slots as OPX does, and slot 1 tries to send before slot 0 is ready
 *
 * It asks for group 0, of two, on unit 0, under a key of zeros. */

/* The stand-in driver has no open64(). */
#undef _FILE_OFFSET_BITS

#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <rdma/hfi/hfi1_user.h>
#include <rdma/rdma_user_ioctl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SLOTS = 2,
    PAGE = 4096,
    BLOCK = 384,
    PACKET_NUMBER = 320,
    RECEIVE_LOCK = 3072,
    SEND_LOCK = 3144,
};

struct slot {
    int fd;
    struct hfi1_ctxt_info context;
    struct hfi1_base_info offsets;
};

static char *_Atomic second_page;

static struct slot take_slot(void)
{
    struct hfi1_user_info group = {.subctxt_cnt = SLOTS};
    struct slot slot = {.fd = open("/dev/hfi1_0", O_RDWR)};

    if (slot.fd < 0 || ioctl(slot.fd, HFI1_IOCTL_ASSIGN_CTXT, &group) < 0 ||
        ioctl(slot.fd, HFI1_IOCTL_CTXT_INFO, &slot.context) < 0 ||
        ioctl(slot.fd, HFI1_IOCTL_USER_INFO, &slot.offsets) < 0)
        err(EXIT_FAILURE, "/dev/hfi1_0");
    return slot;
}

static char *map(int fd, uint64_t offset, size_t length)
{
    void *memory = mmap64(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off64_t)offset);

    if (memory == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    return memory;
}

/* Returns the shared page. */
static char *map_slot(struct slot slot)
{
    size_t queue_size = (size_t)slot.context.rcvhdrq_cnt * slot.context.rcvhdrq_entsize;

    map(slot.fd, slot.offsets.rcvhdr_bufbase, queue_size);
    char *page = map(slot.fd, slot.offsets.subctxt_uregbase, PAGE);
    map(slot.fd, slot.offsets.subctxt_rcvhdrbuf, SLOTS * queue_size);
    return page;
}

static pthread_spinlock_t *lock_at(char *page, size_t offset)
{
    return (pthread_spinlock_t *)(page + offset);
}

static void *send_from_second_slot(void *unused)
{
    char *page = map_slot(take_slot());

    page[BLOCK + PACKET_NUMBER] = 1;
    second_page = page;
    pthread_spin_lock(lock_at(page, SEND_LOCK));
    return unused;
}

/* Slot 0 sets the page up and then does nothing more, which must be enough for slot 1. */
static void race(void)
{
    struct slot first = take_slot();
    pthread_t second;

    if (pthread_create(&second, NULL, send_from_second_slot, NULL) != 0)
        errx(EXIT_FAILURE, "no thread");
    /* Waiting for a lock changes it. */
    while (!second_page || *lock_at(second_page, SEND_LOCK) == 0)
        usleep(1000);

    char *page = map_slot(first);
    page[PACKET_NUMBER] = 1;
    pthread_spin_init(lock_at(page, RECEIVE_LOCK), PTHREAD_PROCESS_SHARED);
    pthread_spin_init(lock_at(page, SEND_LOCK), PTHREAD_PROCESS_SHARED);
    pthread_join(second, NULL);
}

static void lock_receiving(char *page)
{
    while (pthread_spin_trylock(lock_at(page, RECEIVE_LOCK)) != 0)
        usleep(1000);
}

int main(int argc, char **argv)
{
    const char *scene = argc == 2 ? argv[1] : "";

    if (strcmp(scene, "layout") == 0)
        lock_receiving(memset(map_slot(take_slot()), 1, PAGE));
    else if (strcmp(scene, "lock") == 0)
        lock_receiving(map_slot(take_slot()));
    else if (strcmp(scene, "race") == 0)
        race();
    else
        errx(EXIT_FAILURE, "usage: misfit layout|lock|race");
    return EXIT_SUCCESS;
}
