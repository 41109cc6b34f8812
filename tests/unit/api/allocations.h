#pragma once

/* Returns how often this thread has asked for memory, through any library. */
unsigned long allocations(void);
