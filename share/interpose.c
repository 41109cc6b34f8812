/* The calls into libc by which the guard follows libpsm2 and OPX, however those were linked or
 * loaded. In a process with no shared context each one only passes the call on. */

/* Large-file headers would rename the functions that this file defines. */
#undef _FILE_OFFSET_BITS

#include "next.h"
#include "opening.h"
#include "psm2.h"
#include "receiver.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
    __typeof__(_exit) *_exit;
    __typeof__(ioctl) *ioctl;
    __typeof__(mmap64) *mmap64;
    __typeof__(munmap) *munmap;
    __typeof__(poll) *poll;
    __typeof__(pthread_spin_lock) *pthread_spin_lock;
    __typeof__(pthread_spin_trylock) *pthread_spin_trylock;
} next;

#define FIND(name) (next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name))
/* Other libraries' constructors run before ours. */
#define NEXT(name) (next.name ? next.name : (find_next(), next.name))

__attribute__((constructor)) static void find_next(void)
{
    FIND(_exit);
    FIND(ioctl);
    FIND(mmap64);
    FIND(munmap);
    FIND(poll);
    FIND(pthread_spin_lock);
    FIND(pthread_spin_trylock);
}

/* An allocator calls these two while it starts, and dlsym() may allocate. */
void *next_mmap(void *address, size_t length, int protection, int flags, int fd, off64_t offset)
{
    if (next.mmap64)
        return next.mmap64(address, length, protection, flags, fd, offset);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the system call returns an address
    return (void *)syscall(SYS_mmap, address, length, protection, flags, fd, offset);
}

int next_munmap(void *address, size_t length)
{
    return next.munmap ? next.munmap(address, length) : (int)syscall(SYS_munmap, address, length);
}

int next_poll(struct pollfd *fds, nfds_t count, int timeout)
{
    return NEXT(poll)(fds, count, timeout);
}

int next_spin_trylock(pthread_spinlock_t *lock)
{
    return NEXT(pthread_spin_trylock)(lock);
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;

    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);

    psm2_keep_group((unsigned)request, argument);
    int result = NEXT(ioctl)(fd, request, argument);
    if (result == 0)
        opening_follow(fd, (unsigned)request, argument);
    if (result == 0 && psm2_has_shared())
        receiver_follow((unsigned)request, argument);
    return result;
}

EXPORT void *mmap64(void *address, size_t length, int protection, int flags, int fd, off64_t offset)
{
    void *memory = next_mmap(address, length, protection, flags, fd, offset);

    if (memory != MAP_FAILED && !(flags & MAP_ANONYMOUS))
        opening_map(&(struct file_mapping){memory, length, protection, flags, fd, offset});
    return memory;
}

EXPORT int munmap(void *address, size_t length)
{
    opening_unmap(address);
    return next_munmap(address, length);
}

EXPORT int pthread_spin_lock(pthread_spinlock_t *lock)
{
    opening_use(lock);
    return NEXT(pthread_spin_lock)(lock);
}

EXPORT int pthread_spin_trylock(pthread_spinlock_t *lock)
{
    opening_use(lock);
    return next_spin_trylock(lock);
}

EXPORT int poll(struct pollfd *fds, nfds_t count, int timeout)
{
    return receiver_poll(fds, count, timeout);
}

/* These two skip the handlers by which exit() and quick_exit() do the same. */
EXPORT void _exit(int status)
{
    receiver_stop();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status)
{
    _exit(status);
}

/* AddressSanitizer would end a program in which any library is loaded before its own. */
EXPORT const char *sanitizer_options(void) __asm__("__asan_default_options");

const char *sanitizer_options(void)
{
    return "verify_asan_link_order=0";
}
