/* Takes a slot of a shared context through the driver's own interface, as the libraries do.
 *
 *   misfit layout   sets the shared page up in a layout that the guard does not know
 *   misfit lock     dies with the context's receive queue locked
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
    RECEIVE_LOCK = 3072,
};

static char *map(int fd, uint64_t offset, size_t length)
{
    void *memory = mmap64(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off64_t)offset);

    if (memory == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    return memory;
}

int main(int argc, char **argv)
{
    struct hfi1_user_info group = {.subctxt_cnt = SLOTS};
    struct hfi1_ctxt_info context;
    struct hfi1_base_info offsets;
    int fd = open("/dev/hfi1_0", O_RDWR);

    if (argc != 2)
        errx(EXIT_FAILURE, "usage: misfit layout|lock");
    if (fd < 0 || ioctl(fd, HFI1_IOCTL_ASSIGN_CTXT, &group) < 0 ||
        ioctl(fd, HFI1_IOCTL_CTXT_INFO, &context) < 0 ||
        ioctl(fd, HFI1_IOCTL_USER_INFO, &offsets) < 0)
        err(EXIT_FAILURE, "/dev/hfi1_0");

    size_t queue_size = (size_t)context.rcvhdrq_cnt * context.rcvhdrq_entsize;
    map(fd, offsets.rcvhdr_bufbase, queue_size);
    char *page = map(fd, offsets.subctxt_uregbase, PAGE);
    map(fd, offsets.subctxt_rcvhdrbuf, SLOTS * queue_size);

    if (strcmp(argv[1], "layout") == 0)
        memset(page, 1, PAGE);
    while (pthread_spin_trylock((pthread_spinlock_t *)(page + RECEIVE_LOCK)) != 0)
        usleep(1000);
    return EXIT_SUCCESS;
}
