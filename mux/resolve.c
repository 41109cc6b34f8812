#include "resolve.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

static bool is_ours(const void *symbol)
{
    Dl_info theirs;
    Dl_info ours;

    return dladdr(symbol, &theirs) && dladdr((void *)is_ours, &ours) &&
           theirs.dli_fbase == ours.dli_fbase;
}

static void *resolve_in(const char *path, const char *name, const char *version)
{
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);

    if (!handle)
        return NULL;
    void *symbol = version ? dlvsym(handle, name, version) : dlsym(handle, name);
    if (symbol && !is_ours(symbol))
        return symbol;
    dlclose(handle);
    return NULL;
}

void *resolve_from(const void *address, const char *name, const char *version)
{
    Dl_info object;

    return dladdr(address, &object) ? resolve_in(object.dli_fname, name, version) : NULL;
}

void *resolve_next(const void *caller, const char *soname, const char *name, const char *version)
{
    void *symbol = dlvsym(RTLD_NEXT, name, version);

    /* RTLD_NEXT misses a library that came with a dlopen()ed module. Going by the caller finds it
     * even when renamed, as in a Python wheel; going by name, even after a tail call. */
    if (!symbol)
        symbol = resolve_from(caller, name, version);
    if (!symbol)
        symbol = resolve_in(soname, name, version);
    return symbol;
}
