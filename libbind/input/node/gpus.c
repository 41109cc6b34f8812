/* GPUs are found on PCI. What a vendor's backend or driver adds is their order and partitions. */
#include "input/node/convert.h"

#include "base/error.h"
#include "input/node/kfd.h"

#include <stdlib.h>

enum {
    CLASS_VGA = 0x0300,
    CLASS_3D = 0x0302,
    CLASS_DISPLAY = 0x0380,
    CLASS_ACCELERATOR = 0x1200,
    FUNCTION_BITS = 3, /* of a PCI address */
};

static const struct {
    unsigned id;
    unsigned pci_class;
    enum gpu_vendor vendor;
} gpu_classes[] = {
    {0x10de, CLASS_VGA, VENDOR_NVIDIA},      {0x10de, CLASS_3D, VENDOR_NVIDIA},
    {0x1002, CLASS_VGA, VENDOR_AMD},         {0x1002, CLASS_DISPLAY, VENDOR_AMD},
    {0x1002, CLASS_ACCELERATOR, VENDOR_AMD}, {0x8086, CLASS_DISPLAY, VENDOR_INTEL},
};

struct found_gpu {
    hwloc_obj_t device;
    enum gpu_vendor vendor;
    unsigned partition;
    unsigned rank; /* in the vendor's own list, or NONE */
};

struct search {
    struct found_gpu found[MAX_GPUS];
    unsigned count; /* may pass MAX_GPUS, and those past it are not kept */
    struct kfd kfd;
    unsigned amd_devices;
};

/* Returns VENDOR_COUNT for a device that is no GPU. */
static enum gpu_vendor vendor_of(hwloc_obj_t device)
{
    const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;

    /* The ES1000 and Rage XL are management display chips with AMD's id. */
    if (pci->vendor_id == 0x1002 && (pci->device_id == 0x515e || pci->device_id == 0x4752))
        return VENDOR_COUNT;
    for (size_t i = 0; i < COUNT_OF(gpu_classes); i++)
        if (gpu_classes[i].id == pci->vendor_id && gpu_classes[i].pci_class == pci->class_id)
            return gpu_classes[i].vendor;
    return VENDOR_COUNT;
}

static unsigned tiles_of(hwloc_obj_t device)
{
    /* The Data Center GPU Max cards that have two stacks. */
    static const unsigned short two_tiles[] = {0x0b69, 0x0bd4, 0x0bd5, 0x0bd6, 0x0bd7, 0x0bd8};

    for (size_t i = 0; i < COUNT_OF(two_tiles); i++)
        if (vendor_of(device) == VENDOR_INTEL && device->attr->pcidev.device_id == two_tiles[i])
            return 2;
    return 1;
}

static void add(struct search *search, hwloc_obj_t device, unsigned partition, unsigned rank)
{
    if (search->count < MAX_GPUS)
        search->found[search->count] =
            (struct found_gpu){device, vendor_of(device), partition, rank};
    search->count++;
}

/* Each add_from_ function returns how many partitions it found on an AMD device. */
static unsigned add_from_rsmi(struct search *search, hwloc_obj_t device)
{
    unsigned partitions = 0;

    for (hwloc_obj_t entry = device->io_first_child; entry; entry = entry->next_sibling) {
        unsigned rank = sysfs_parse_name(entry->name, "rsmi");

        if (rank != NONE)
            add(search, device, partitions++, rank);
    }
    return partitions;
}

static unsigned add_from_kfd(struct search *search, hwloc_obj_t device)
{
    const struct kfd *kfd = &search->kfd;
    unsigned partitions = 0;

    /* Only the total is known. Sites partition all of a node's GPUs alike. */
    if (kfd->hidden) {
        unsigned total = kfd->count + kfd->hidden;

        while (total % search->amd_devices == 0 && partitions < total / search->amd_devices)
            add(search, device, partitions++, NONE);
        return partitions;
    }
    /* The driver puts a partition's number in place of the PCI function. */
    for (unsigned rank = 0; rank < kfd->count; rank++)
        if (kfd->addresses[rank] >> FUNCTION_BITS == pci_order(device) >> FUNCTION_BITS)
            add(search, device, partitions++, rank);
    return partitions;
}

static void add_device(struct search *search, hwloc_obj_t device)
{
    unsigned partitions = 0;

    if (vendor_of(device) == VENDOR_AMD) {
        partitions = add_from_rsmi(search, device);
        if (!partitions)
            partitions = add_from_kfd(search, device);
    }
    if (!partitions)
        add(search, device, NONE, NONE);
    else if (partitions == 1 && search->count <= MAX_GPUS)
        search->found[search->count - 1].partition = NONE;
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_runtime_order(const void *a, const void *b)
{
    const struct found_gpu *left = a;
    const struct found_gpu *right = b;

    if (left->vendor != right->vendor)
        return compare(left->vendor, right->vendor);
    if (left->rank != right->rank)
        return compare(left->rank, right->rank);
    if (left->device != right->device)
        return compare(pci_order(left->device), pci_order(right->device));
    return compare(left->partition, right->partition);
}

static void search_pci(struct conversion *conversion, struct search *search)
{
    hwloc_obj_t first = hwloc_get_next_pcidev(conversion->topology, NULL);

    for (hwloc_obj_t device = first; device; device = device->next_cousin)
        search->amd_devices += vendor_of(device) == VENDOR_AMD;
    if (search->amd_devices && conversion->sysfs)
        kfd_read(&search->kfd, conversion->sysfs);
    conversion->guessed = search->kfd.hidden > 0;
    for (hwloc_obj_t device = first; device; device = device->next_cousin)
        if (vendor_of(device) != VENDOR_COUNT)
            add_device(search, device);
}

static int fill_table(struct conversion *conversion, struct search *search)
{
    struct libbind_node *node = conversion->node;
    unsigned numbers[VENDOR_COUNT] = {0};

    if (search->count > MAX_GPUS)
        return fail(conversion->error, LIBBIND_ERROR_INVALID,
                    "the topology has %u GPUs; the limit is %d", search->count, MAX_GPUS);
    if (!search->count)
        return 0;
    node->gpus = calloc(search->count, sizeof *node->gpus);
    if (!node->gpus)
        return fail_memory(conversion->error);
    qsort(search->found, search->count, sizeof *search->found, by_runtime_order);
    for (unsigned i = 0; i < search->count; i++) {
        const struct found_gpu *found = &search->found[i];

        node->gpus[node->gpu_count++] = (struct gpu){
            .slot = slot_of(node, found->device),
            .vendor = found->vendor,
            .partition = found->partition,
            .number = numbers[found->vendor]++,
            .tiles = tiles_of(found->device),
        };
        identify_gpu(&node->gpus[i], found->device, conversion->sysfs,
                     found->rank < search->kfd.count ? search->kfd.render_minors[found->rank]
                                                     : NONE);
    }
    return 0;
}

int convert_gpus(struct conversion *conversion)
{
    struct search *search = calloc(1, sizeof *search);

    if (!search)
        return fail_memory(conversion->error);
    search_pci(conversion, search);

    int result = fill_table(conversion, search);
    free(search);
    return result;
}
