/* Nests the node's parts in boxes, and wraps each box's contents into even rows. */
#include "output/svg.h"
#include "runtimes/devices/vendors.h"

#include <stdlib.h>

static struct box *add_box(struct picture *picture, struct boxes *list, enum box_kind kind,
                           unsigned index)
{
    struct box *box = &picture->boxes[picture->box_count++];

    box->kind = kind;
    box->index = index;
    *(list->last ? &list->last->next : &list->first) = box;
    list->last = box;
    return box;
}

static void label_memory(const struct libbind_node *node, struct box *box, enum memory_kind kind,
                         const char *name)
{
    struct set local = {0};

    for (unsigned i = 0; i < node->memory_count; i++) {
        if (node->memories[i].kind == kind && span_holds(node->memories[i].cores, box->cores.first))
            set_add(&local, node->memories[i].os);
    }
    if (!set_count(&local))
        return;
    text_add(&box->label, "%s%s ", box->label.length ? ", " : "", name);
    text_add_set(&box->label, &local);
}

static void label_part(const struct libbind_node *node, struct box *box)
{
    if (box->kind == BOX_PACKAGE) {
        text_add(&box->label, "Package %u", box->index);
    } else if (box->kind == BOX_CACHE) {
        text_add(&box->label, "L3");
    } else {
        label_memory(node, box, MEMORY_ORDINARY, "NUMA");
        label_memory(node, box, MEMORY_HBM, "HBM");
        if (!box->label.length)
            text_add(&box->label, "No memory");
    }
}

/* Returns the box for a core's package, domain or cache: the last in `outer`, or a new one. */
static struct box *enter(struct picture *picture, struct box *outer, enum box_kind kind,
                         unsigned index, unsigned core)
{
    struct box *box = outer->parts.last;

    if (!box || box->kind != kind || box->index != index) {
        box = add_box(picture, &outer->parts, kind, index);
        box->cores.first = core;
        label_part(picture->plan->node, box);
    }
    box->cores.count++;
    return box;
}

static void add_cores(struct picture *picture)
{
    const struct libbind_node *node = picture->plan->node;

    for (unsigned i = 0; i < node->core_count; i++) {
        const struct core *core = &node->cores[i];
        struct box *box = enter(picture, picture->boxes, BOX_PACKAGE, core->package, i);

        box = enter(picture, box, BOX_DOMAIN, core->domain, i);
        if (core->l3 != NONE)
            box = enter(picture, box, BOX_CACHE, core->l3, i);
        box = add_box(picture, &box->parts, BOX_CORE, i);
        box->width = picture->seat_width;
        box->height = core->cpus.count * svg_cpu_height(picture);
    }
}

/* Adds a device to the smallest of the node, a package and a domain that holds all its cores. */
static struct box *add_device(struct picture *picture, const struct slot *slot, enum box_kind kind,
                              unsigned index)
{
    struct box *home = picture->boxes;

    for (struct box *box = home->parts.first; box && home->kind != BOX_DOMAIN;) {
        if (span_within(slot->cores, box->cores)) {
            home = box;
            box = box->parts.first;
        } else {
            box = box->next;
        }
    }
    struct box *box = add_box(picture, &home->devices, kind, index);
    box->width = DEVICE_SEATS * picture->seat_width + 2 * PADDING;
    box->height = LABEL_HEIGHT + CAPTION_HEIGHT + SEAT_HEIGHT + 2;
    return box;
}

static void add_gpus(struct picture *picture)
{
    const struct libbind_plan *plan = picture->plan;

    for (unsigned i = 0; i < plan->node->gpu_count; i++) {
        const struct gpu *gpu = &plan->node->gpus[i];
        struct box *box = add_device(picture, &gpu->slot, BOX_GPU, i);

        box->seats = &picture->gpus[i];
        box->ours = !plan->gpus.table || set_has(&plan->gpus.given, i);
        text_add(&box->label, "%s GPU %u", vendors[gpu->vendor].name, gpu->number);
        text_add(&box->caption, "%s", gpu->slot.address);
        if (gpu->partition != NONE)
            text_add(&box->caption, "/%u", gpu->partition);
    }
}

static void add_adapters(struct picture *picture)
{
    static const char *const fabrics[] = {
        [ADAPTER_OMNI_PATH] = "Omni-Path",
        [ADAPTER_INFINIBAND] = "InfiniBand",
        [ADAPTER_SLINGSHOT] = "Slingshot",
        [ADAPTER_EFA] = "EFA",
    };

    for (unsigned i = 0; i < picture->plan->node->adapter_count; i++) {
        const struct adapter *adapter = &picture->plan->node->adapters[i];
        struct box *box = add_device(picture, &adapter->slot, BOX_ADAPTER, i);
        bool roce = adapter->kind == ADAPTER_INFINIBAND && adapter->ethernet;

        box->seats = &picture->adapters[i];
        box->ours = adapter->active && adapter->eligible;
        text_add(&box->label, "%s", adapter->name);
        text_add(&box->caption, "%s%s", roce ? "Ethernet" : fabrics[adapter->kind],
                 adapter->active ? "" : ", down");
    }
}

/* Sets a list out at the bottom of `box`, which grows to hold it. Returns the number of rows. */
static unsigned flow(struct box *box, struct boxes list, unsigned room, unsigned most_in_row)
{
    unsigned gap = list.first->kind == BOX_CORE ? 2 : PADDING;
    unsigned top = box->height;
    unsigned used = 0;
    unsigned in_row = 0;
    unsigned rows = 1;

    for (struct box *item = list.first; item; item = item->next) {
        if (in_row && (used + item->width > room || in_row == most_in_row)) {
            top = box->height - PADDING + most_of(gap, 4);
            used = in_row = 0;
            rows++;
        }
        item->x = PADDING + used;
        item->y = top;
        used += item->width + gap;
        in_row++;
        box->width = most_of(box->width, item->x + item->width + PADDING);
        box->height = most_of(box->height, item->y + item->height + PADDING);
    }
    return rows;
}

/* Takes as few rows as the room allows, and fills them evenly. */
static void flow_evenly(struct box *box, struct boxes list, unsigned room)
{
    struct box trial = *box;
    unsigned count = 0;

    for (const struct box *item = list.first; item; item = item->next)
        count++;
    if (count) {
        unsigned rows = flow(&trial, list, room, NONE);
        flow(box, list, room, (count + rows - 1) / rows);
    }
}

static void match_widths(struct boxes list)
{
    unsigned width = 0;

    for (const struct box *box = list.first; box; box = box->next)
        width = most_of(width, box->width);
    for (struct box *box = list.first; box; box = box->next)
        box->width = width;
}

/* Makes the boxes of each row equally tall. */
static void match_heights(struct boxes list)
{
    for (struct box *row = list.first, *next; row; row = next) {
        unsigned height = 0;

        for (next = row; next && next->y == row->y; next = next->next)
            height = most_of(height, next->height);
        for (struct box *box = row; box != next; box = box->next)
            box->height = height;
    }
}

static void size_box(struct box *box)
{
    unsigned room = PAGE_WIDTH - 2 * PADDING * (box->kind + 1);

    if (box->label.length)
        box->width = most_of(box->width, LETTER_WIDTH * (unsigned)box->label.length + 2 * PADDING);
    if (!box->parts.first)
        return;
    box->height = box->label.length ? LABEL_HEIGHT + 3 : 0;
    /* Packages and domains form a grid. */
    if (box->kind < BOX_DOMAIN)
        match_widths(box->parts);
    flow_evenly(box, box->parts, room);
    if (box->kind < BOX_DOMAIN)
        match_heights(box->parts);
    /* Devices go under the cores, and widen a narrow box only so far. */
    flow_evenly(box, box->devices, most_of(box->width - 2 * PADDING, room / 2 - 2 * PADDING));
}

bool svg_lay_out(struct picture *picture)
{
    const struct libbind_node *node = picture->plan->node;

    /* At the most, each core has a package, a domain and a cache to itself. */
    picture->boxes =
        calloc(1 + 4 * (size_t)node->core_count + node->gpu_count + node->adapter_count,
               sizeof(struct box));
    if (!picture->boxes)
        return false;
    picture->box_count = 1;
    add_cores(picture);
    add_gpus(picture);
    add_adapters(picture);
    for (unsigned i = picture->box_count; i--;)
        size_box(&picture->boxes[i]);
    return true;
}
