/* Finding the real libfabric and libpsm2, which we neither link nor load. */
#pragma once

/* The symbol as the loaded object that holds `address` defines it or gets it from a dependency, or
 * NULL. That object then stays loaded. A NULL version is the default one. */
void *resolve_from(const void *address, const char *name, const char *version);

/* What `caller` would have reached without us, or NULL. `soname` is where the symbol lives. */
void *resolve_next(const void *caller, const char *soname, const char *name, const char *version);
