/* The driver's end of the wire. */
#include "wire.h"

#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

bool wire_is_connected(const char *unit)
{
    char path[PATH_MAX];

    return unit_path(path, unit, WIRE_LINK) && access(path, F_OK) == 0;
}

uint16_t wire_job_key(void)
{
    return (uint16_t)getuid();
}

static void *map(const char *unit, size_t offset, size_t length)
{
    int fd = unit_open_file(unit, WIRE_LINK, O_RDWR);

    if (fd < 0)
        return MAP_FAILED;
    void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    close(fd);
    return memory;
}

struct wire_directory *wire_map_directory(const char *unit)
{
    return map(unit, 0, sizeof(struct wire_directory));
}

void *wire_map_context(const char *unit, int context, size_t offset, size_t length)
{
    size_t index = (size_t)unit_lid(unit) * USER_CONTEXTS + (size_t)context;

    offset += offsetof(struct wire, contexts) + index * sizeof(struct context_memory);
    return map(unit, offset, length);
}

void wire_wake_switch(struct wire_directory *directory)
{
    directory->doorbell++;
    syscall(SYS_futex, &directory->doorbell, FUTEX_WAKE, 1);
}

int wire_open_context(const char *unit, int context)
{
    if (!wire_is_connected(unit))
        return 0;

    struct wire_directory *directory = wire_map_directory(unit);
    if (directory == MAP_FAILED)
        return errno;

    struct opening *opening = &directory->openings[unit_lid(unit)][context];
    opening->job_key = wire_job_key();
    opening->is_asked = true;
    wire_wake_switch(directory);
    while (opening->is_asked && directory->is_running)
        usleep(200);

    int error = opening->is_asked ? ENETDOWN : 0;
    munmap(directory, sizeof *directory);
    return error;
}
