/* Counts steps by program, user and partition, and prints the counts, worst first. */
#pragma once

#include "steps.h"

/* Prints at most `most` rows of each table, and steps of each list. */
void summary_print(const struct steps *steps, size_t most);

/* Prints the rest of the object that reader_print() began. */
void summary_print_json(const struct steps *steps);
