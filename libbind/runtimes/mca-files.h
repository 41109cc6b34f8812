#pragma once

#include "input/environment.h"

/* Adds the value that Open MPI's parameter files give `name`, if any, to `value`. */
void mca_file_value(const struct libbind_step *step, const char *name, struct text *value);
