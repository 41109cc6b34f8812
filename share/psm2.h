#pragma once

/* Takes an ioctl() before it is made, and changes it if libpsm2 asks for the wrong group. */
void psm2_keep_group(unsigned request, void *argument);
