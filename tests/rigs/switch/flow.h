/* The chip's handling of packets that name a TID (see fakehfi/tid.h). */
#pragma once

#include "chip.h"

/* What the receiver is to be told. */
enum flow_result {
    FLOW_IN_ORDER,
    FLOW_OUT_OF_ORDER,
    FLOW_STALE,    /* of a generation that the receiver has given up */
    FLOW_SILENT,   /* nothing, though the payload is stored */
    FLOW_UNWANTED, /* nothing, and it is dropped */
};

/* Checks the packet against its flow, and writes its payload into the receiver's memory. */
enum flow_result flow_receive(const struct chip *chip, const struct packet *packet);
