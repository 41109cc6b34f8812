/* The picture of a plan: a tree of boxes, in whose leaves the tasks are seated. */
#pragma once

#include "output/output.h"

/* Lengths are in pixels. */
enum {
    PAGE_WIDTH = 1180, /* at most, unless one box is wider */
    PADDING = 6,
    LABEL_HEIGHT = 14,
    LETTER_WIDTH = 7, /* of a label's font, which is monospaced */
    CAPTION_HEIGHT = 11,
    SEAT_HEIGHT = 15,
    DEVICE_SEATS = 4,
    MAX_SEATS = 16,
};

/* The tasks on one CPU or device. */
struct seats {
    unsigned count;
    unsigned filled;
    unsigned tasks[MAX_SEATS]; /* the lowest-numbered */
};

enum box_kind {
    BOX_NODE,
    BOX_PACKAGE,
    BOX_DOMAIN,
    BOX_CACHE,
    BOX_CORE,
    BOX_GPU,
    BOX_ADAPTER,
};

/* Boxes in a list. */
struct boxes {
    struct box *first;
    struct box *last;
};

struct box {
    enum box_kind kind;
    unsigned index; /* of a core, GPU or adapter */
    struct span cores;
    struct text label;
    struct text caption; /* this and the next two are a device's */
    const struct seats *seats;
    bool ours; /* the step may use it */
    struct boxes parts;
    struct boxes devices;
    struct box *next;
    unsigned x; /* from the corner of the box that holds it */
    unsigned y;
    unsigned width;
    unsigned height;
};

struct picture {
    const struct libbind_plan *plan;
    struct seats *cpus; /* for each of the node's; likewise below */
    struct seats *gpus;
    struct seats *adapters;
    unsigned cpu_seats; /* drawn on each CPU */
    unsigned seat_width;
    struct box *boxes; /* the node first, and each before those that it holds */
    unsigned box_count;
};

/* Each returns false when out of memory, leaving what it made in the picture. A box's texts
 * remember their own failures. */

/* Fills in the seats. */
bool svg_seat_tasks(struct picture *picture);

/* Makes the boxes and places them. */
bool svg_lay_out(struct picture *picture);

static inline unsigned svg_cpu_height(const struct picture *picture)
{
    return CAPTION_HEIGHT + picture->cpu_seats * SEAT_HEIGHT;
}
