#pragma once

#include <stdbool.h>

/* Whether libpsm2 has ever asked for a shared context in this process. */
bool psm2_has_shared(void);

/* Takes an ioctl() before it is made, and changes it if libpsm2 asks for the wrong group. */
void psm2_keep_group(unsigned request, void *argument);
