/* The shared-memory segment through which libpsm2 reaches a peer on this node.
 *
 * An epid names a hardware context, so the next process on that context inherits it. libpsm2 never
 * forgets the segment and the slot that it has for an epid, and would send a successor's requests
 * to the dead process, or crash the successor. So a successor is connected under an alias: an epid
 * that libpsm2 has not seen, with the segment hard-linked to the matching name for that moment. */
#pragma once

#include "psm.h"

#include <sys/types.h>

/* Tells a process from its successors. All zero where there is no segment. */
struct segment {
    ino_t inode;
    pid_t pid;
    bool watched; /* the pid was alive, and so is of our pid namespace */
};

struct segment segment_find(psm2_epid_t epid);

/* Whether `now` belongs to a later process than `before`. */
bool segment_succeeds(const struct segment *now, const struct segment *before);

/* True only when it is certain that nothing more will come from the segment's process. */
bool segment_is_dead(const struct segment *segment, psm2_epid_t epid);

/* Generation 0 is the epid itself. */
psm2_epid_t segment_alias(psm2_epid_t epid, uint16_t generation);

/* psm_connect() to the epid's segment, under a generation's alias. */
bool segment_connect(const struct psm *psm, psm2_epid_t epid, uint16_t generation);

/* Gives back the megabytes that libpsm2 mapped for an alias whose process is dead. */
void segment_unmap(psm2_epid_t alias);
