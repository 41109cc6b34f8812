/* A stand-in for the hfi1 driver, for LD_PRELOAD, so that the real libpsm2 and libfabric open
 * contexts, and run out of them, with no hardware. Nothing is created under /dev or /sys.
 * Packets move only between units that are on a wire (see switch/main.c); elsewhere peers reach
 * each other through PSM2's shared-memory device.
 *
 *   HFI_SYSFS_PATH      what make-sysfs printed; libpsm2 reads it too
 *   FAKEHFI_LOG         a file that gains a line for each request for a context
 *   FAKEHFI_TAG         a word for this process's lines there
 *   FAKEHFI_FIRST_CTXT  the first context's number, off a wire; each pretend node needs its own
 *   FAKEHFI_REC_CPU     the CPU that the driver recommends; none by default
 *
 * Any process can read nfreectxts, which is rewritten when a context is taken or closed and when
 * its holder exits. When a holder is killed, the switch rewrites it. Off a wire the file then lags
 * until the next of these events, or until a preloaded process opens it. */

/* Fortified and large-file headers would define or rename the functions that this file defines. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include "device.h"
#include "sdma.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define DEVICE_PREFIX "/dev/hfi1_"

enum {
    MAX_DESCRIPTORS = 65536
};

static struct device devices[MAX_DESCRIPTORS];
static int highest_descriptor = -1;

static struct device *device_of(int fd)
{
    return fd >= 0 && fd < MAX_DESCRIPTORS && devices[fd].unit ? &devices[fd] : NULL;
}

/* Returns -1 for any path but a unit's device. */
static int unit_of_device(const char *path)
{
    if (strncmp(path, DEVICE_PREFIX, strlen(DEVICE_PREFIX)) != 0)
        return -1;
    return (int)strtol(path + strlen(DEVICE_PREFIX), NULL, 10);
}

static int open_device(int number)
{
    char unit[PATH_MAX];
    int table = unit_directory(unit, number) ? unit_open_table(unit) : -1;

    if (table < 0)
        return -1;
    /* Never readable, so that PSM2's receive thread sleeps in poll(). */
    int fd = eventfd(0, 0);
    if (fd < 0 || fd >= MAX_DESCRIPTORS) {
        close(fd);
        close(table);
        errno = EMFILE;
        return -1;
    }
    devices[fd] = (struct device){
        .unit = strdup(unit), .unit_number = number, .table = table, .slot = {-1, -1}};
    if (fd > highest_descriptor)
        highest_descriptor = fd;
    return fd;
}

static int open_path(const char *path, int flags, mode_t mode)
{
    char unit[PATH_MAX];
    int number = unit_of_device(path);

    if (number >= 0)
        return open_device(number);

    const char *suffix = strrchr(path, '_');
    if (suffix && strcmp(basename(path), "nfreectxts") == 0 &&
        unit_directory(unit, (int)strtol(suffix + 1, NULL, 10)))
        unit_count_free(unit, true);
    return openat(AT_FDCWD, path, flags, mode);
}

EXPORT int open(const char *path, int flags, ...)
{
    va_list arguments;

    va_start(arguments, flags);
    mode_t mode = va_arg(arguments, mode_t);
    va_end(arguments);
    return open_path(path, flags, mode);
}

/* What open() becomes in Debian's fortified libpsm2. */
EXPORT int fortified_open(const char *path, int flags) __asm__("__open_2");

int fortified_open(const char *path, int flags)
{
    return open_path(path, flags, 0);
}

static void release(struct device *device)
{
    char *unit = device->unit;

    device->unit = NULL;
    device_leave_wire(device);
    syscall(SYS_close, device->table);
    unit_count_free(unit, true);
    free(unit);
}

EXPORT int close(int fd)
{
    struct device *device = device_of(fd);

    if (device)
        release(device);
    return (int)syscall(SYS_close, fd);
}

__attribute__((destructor)) static void release_all(void)
{
    for (int fd = 0; fd <= highest_descriptor; fd++) {
        if (devices[fd].unit)
            release(&devices[fd]);
    }
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
    struct device *device = device_of(fd);
    va_list arguments;

    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (device)
        return device_ioctl(device, (unsigned)request, argument);
    return (int)syscall(SYS_ioctl, fd, request, argument);
}

EXPORT ssize_t writev(int fd, const struct iovec *vectors, int count)
{
    struct device *device = device_of(fd);

    return device ? sdma_send(device, vectors, count) : syscall(SYS_writev, fd, vectors, count);
}

EXPORT void *mmap64(void *address, size_t length, int protection, int flags, int fd, off64_t offset)
{
    struct device *device = flags & MAP_ANONYMOUS ? NULL : device_of(fd);

    if (device)
        return device_map(device, length, offset);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the system call returns an address
    return (void *)syscall(SYS_mmap, address, length, protection, flags, fd, offset);
}

EXPORT void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
    return mmap64(address, length, protection, flags, fd, offset);
}

static bool path_in_unit(char path[PATH_MAX], int number, const char *name)
{
    char unit[PATH_MAX];

    return unit_directory(unit, number) && unit_path(path, unit, name);
}

/* libpsm2 counts units by their devices. */
EXPORT int stat(const char *path, struct stat *status)
{
    char substitute[PATH_MAX];
    int unit = unit_of_device(path);

    if (unit >= 0 && path_in_unit(substitute, unit, "nctxts"))
        path = substitute;
    return fstatat(AT_FDCWD, path, status, 0);
}

/* libfabric looks for a device, and Open MPI's psm2 MTL for an active port under the real /sys. */
static const char *substitute_pattern(const char *pattern, char substitute[PATH_MAX])
{
    if (strncmp(pattern, "/dev/hfi", strlen("/dev/hfi")) == 0 && unit_directory(substitute, 0) &&
        unit_contexts(substitute) >= 0)
        return "/dev/null";
    if (strcmp(pattern, "/sys/class/infiniband/hfi1_*/ports/*/state") == 0 &&
        path_in_unit(substitute, 0, "ports/*/state"))
        return substitute;
    return pattern;
}

EXPORT int glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
    char substitute[PATH_MAX];
    __typeof__(glob) *next = (__typeof__(glob) *)dlsym(RTLD_NEXT, "glob");

    return next(substitute_pattern(pattern, substitute), flags, on_error, found);
}

/* SDMA and TID are modelled only as libpsm2 uses them. */
__attribute__((constructor)) static void turn_off_opx_dma(void)
{
    char unit[PATH_MAX];

    if (!unit_directory(unit, 0) || !wire_is_connected(unit))
        return;
    setenv("FI_OPX_SDMA_DISABLE", "1", 0);
    setenv("FI_OPX_TID_DISABLE", "1", 0);
}
