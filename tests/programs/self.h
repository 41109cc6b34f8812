#pragma once

/* Returns the list of this process's CPUs as /proc has it, in static storage, or exits. */
const char *allowed_cpus(void);

/* Returns a variable's value, or "-" if it is unset. */
const char *variable(const char *name);
