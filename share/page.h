/* The page in which the sharers of a context keep their common state. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    SHARED_PAGE_SIZE = 4096
};

struct sharer {
    unsigned slot;
    bool is_late;         /* the context had received packets when it opened */
    const char *prepared; /* a blank page, as its library has set it up */
    char *shared;
    char *queue; /* to which the others forward its packets' headers */
    size_t queue_size;
};

bool is_blank(const void *memory, size_t size);

/* Whether a sharer in slot 0 has ever set up the common state. */
bool page_is_set_up(const void *page);

/* Gives a sharer its place in the shared page. Returns NULL, or else what stands in the way. */
const char *page_join(const struct sharer *sharer);
