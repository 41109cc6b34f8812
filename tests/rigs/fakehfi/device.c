#include "device.h"

#include "tid.h"

#include <errno.h>
#include <fcntl.h>
#include <rdma/hfi/hfi1_user.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    DRIVER_VERSION = HFI1_USER_SWMAJOR << HFI1_SWMAJOR_SHIFT | HFI1_USER_SWMINOR,
    /* The first Omni-Path chip: interface 3, architecture 2, chip 7. OPX checks it. */
    CHIP_VERSION = 0x3020710,
    NO_RECOMMENDED_CPU = 0xffff,
    TOKEN_SHIFT = 12,
};

/* The driver hands out tokens, which come back as the offsets of mappings. */
enum region {
    REGION_PRIVATE = 1,
    REGION_STATUS,
    REGION_COMPLETIONS,
    REGION_CREDITS,
    REGION_REGISTERS,
    REGION_SEND_STARTS,
    REGION_SEND_PAYLOAD,
    REGION_HEADERS,
    REGION_EAGER,
    REGION_SHARED_REGISTERS,
    REGION_SHARED_HEADERS,
    REGION_SHARED_EAGER,
};

/* Where the chip's regions lie on a wire. */
static const size_t wire_offsets[] = {
    [REGION_CREDITS] = offsetof(struct context_memory, credits),
    [REGION_REGISTERS] = offsetof(struct context_memory, registers),
    [REGION_SEND_STARTS] = offsetof(struct context_memory, send_starts),
    [REGION_SEND_PAYLOAD] = offsetof(struct context_memory, send_payload),
    [REGION_HEADERS] = offsetof(struct context_memory, headers),
    [REGION_EAGER] = offsetof(struct context_memory, eager),
};

static uint64_t token_of(enum region region)
{
    return (uint64_t)region << TOKEN_SHIFT;
}

static int setting(const char *name, int fallback)
{
    const char *text = getenv(name);

    return text ? (int)strtol(text, NULL, 10) : fallback;
}

static void log_request(const struct device *device, const struct group *group, int error)
{
    const char *path = getenv("FAKEHFI_LOG");
    const char *tag = getenv("FAKEHFI_TAG");
    char uuid[2 * sizeof group->uuid + 1];

    if (!path)
        return;
    for (size_t i = 0; i < sizeof group->uuid; i++)
        snprintf(uuid + 2 * i, 3, "%02x", group->uuid[i]);

    int fd = openat(AT_FDCWD, path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0) {
        perror(path);
        return;
    }
    dprintf(fd, "tag=%s unit=%d subctxt_cnt=%u subctxt_id=%u uuid=%s -> ctxt=%d sub=%d %s\n",
            tag ? tag : "-", device->unit_number, group->size, group->id, uuid,
            device->slot.context, device->slot.subcontext, error ? strerrorname_np(error) : "OK");
    close(fd);
}

static int join_wire(struct device *device)
{
    void *memory = wire_map_context(device->unit, device->slot.context, 0, sizeof *device->memory);

    device->directory = wire_map_directory(device->unit);
    if (memory == MAP_FAILED || device->directory == MAP_FAILED)
        return errno;
    device->memory = memory;
    return tid_attach(device);
}

void device_leave_wire(struct device *device)
{
    if (!device->memory)
        return;
    munmap(device->memory, sizeof *device->memory);
    munmap(device->directory, sizeof *device->directory);
    close(device->signature);
}

static int system_result(int error)
{
    errno = error;
    return error ? -1 : 0;
}

static int assign(struct device *device, const struct hfi1_user_info *request)
{
    struct group group = {.uid = getuid(), .id = request->subctxt_id, .size = request->subctxt_cnt};

    memcpy(group.uuid, request->uuid, sizeof group.uuid);
    int error = unit_assign(device->unit, device->table, &group, &device->slot);
    if (!error && wire_is_connected(device->unit))
        error = join_wire(device);
    log_request(device, &group, error);
    return error;
}

static struct hfi1_ctxt_info describe_context(const struct device *device)
{
    int context = setting("FAKEHFI_FIRST_CTXT", FIRST_USER_CONTEXT) + device->slot.context;

    return (struct hfi1_ctxt_info){
        .runtime_flags = HFI1_CAP_SDMA | HFI1_CAP_HDRSUPP | HFI1_CAP_MULTI_PKT_EGR |
                         HFI1_CAP_TID_UNMAP | HFI1_CAP_EXTENDED_PSN,
        .rcvegr_size = EAGER_BYTES,
        .num_active = 1,
        .unit = device->unit_number,
        .ctxt = context,
        .subctxt = device->slot.subcontext,
        .rcvtids = TIDS,
        .credits = SEND_BLOCKS,
        .rec_cpu = setting("FAKEHFI_REC_CPU", NO_RECOMMENDED_CPU),
        .send_ctxt = context,
        .egrtids = EAGER_BUFFERS,
        .rcvhdrq_cnt = HEADER_ENTRIES,
        .rcvhdrq_entsize = sizeof(struct header_entry),
        .sdma_ring_size = 128,
    };
}

static struct hfi1_base_info describe_regions(void)
{
    return (struct hfi1_base_info){
        .hw_version = CHIP_VERSION,
        .sw_version = DRIVER_VERSION,
        .jkey = wire_job_key(),
        .bthqp = 0x80,
        .sc_credits_addr = token_of(REGION_CREDITS),
        .pio_bufbase_sop = token_of(REGION_SEND_STARTS),
        .pio_bufbase = token_of(REGION_SEND_PAYLOAD),
        .rcvhdr_bufbase = token_of(REGION_HEADERS),
        .rcvegr_bufbase = token_of(REGION_EAGER),
        .sdma_comp_bufbase = token_of(REGION_COMPLETIONS),
        .user_regbase = token_of(REGION_REGISTERS),
        .events_bufbase = token_of(REGION_PRIVATE),
        .rcvhdrtail_base = token_of(REGION_PRIVATE),
        .status_bufbase = token_of(REGION_STATUS),
        .subctxt_uregbase = token_of(REGION_SHARED_REGISTERS),
        .subctxt_rcvhdrbuf = token_of(REGION_SHARED_HEADERS),
        .subctxt_rcvegrbuf = token_of(REGION_SHARED_EAGER),
    };
}

int device_ioctl(struct device *device, unsigned request, void *argument)
{
    switch (request) {
    case HFI1_IOCTL_GET_VERS:
        *(int *)argument = DRIVER_VERSION;
        return 0;
    case HFI1_IOCTL_ASSIGN_CTXT:
        return system_result(assign(device, argument));
    case HFI1_IOCTL_TID_UPDATE:
        return system_result(device->memory ? tid_register(device, argument) : ENETDOWN);
    case HFI1_IOCTL_TID_FREE:
        return system_result(device->memory ? tid_free(device, argument) : ENETDOWN);
    case HFI1_IOCTL_CTXT_INFO:
        *(struct hfi1_ctxt_info *)argument = describe_context(device);
        return 0;
    case HFI1_IOCTL_USER_INFO:
        *(struct hfi1_base_info *)argument = describe_regions();
        return 0;
    default: /* The others only tune hardware. */
        return 0;
    }
}

static void *map_shared(const struct device *device, size_t length, int region)
{
    void *memory = MAP_FAILED;
    int fd = unit_open_shared(device->unit, device->slot.context, region);

    if (fd < 0)
        return MAP_FAILED;
    if (ftruncate(fd, (off_t)length) == 0)
        memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return memory;
}

void *device_map(struct device *device, size_t length, off_t token)
{
    int region = (int)(token >> TOKEN_SHIFT);

    if (region >= REGION_SHARED_REGISTERS)
        return map_shared(device, length, region);
    if (region >= REGION_CREDITS && device->memory)
        return wire_map_context(device->unit, device->slot.context, wire_offsets[region], length);

    void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region == REGION_COMPLETIONS)
        device->completions = memory;
    if (memory != MAP_FAILED && region == REGION_STATUS) {
        struct hfi1_status *status = memory;

        status->dev = HFI1_STATUS_INITTED | HFI1_STATUS_CHIP_PRESENT;
        status->port = HFI1_STATUS_IB_READY | HFI1_STATUS_IB_CONF;
    }
    return memory;
}
