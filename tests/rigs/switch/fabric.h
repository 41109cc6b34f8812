/* The units on a wire, and the packets between them. */
#pragma once

#include "../fakehfi/wire.h"

/* Exits with a message if the directory is not a unit's, or its LID cannot be used. */
void fabric_add_unit(const char *directory);

/* Carries packets until the directory's is_running is cleared. */
void fabric_run(struct wire *wire);
