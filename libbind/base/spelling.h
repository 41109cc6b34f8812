/* Measures how far a mistyped word is from a valid one. The command compiles this too. */
#pragma once

/* Counts the insertions, deletions, changes and swaps between two words. A word that opens with
 * the other, as "memory" does with "mem", is one slip away. */
unsigned count_slips(const char *typed, const char *valid);
