#include "runtimes/alias.h"

#include <stdio.h>
#include <string.h>

#define ALIAS "libanl.so.1"

bool alias_directory(const struct libbind_step *step, const char *name, char directory[PATH_MAX])
{
    const char *mux = step->mux && *step->mux == '/' ? step->mux : LIBBIND_MUX_PATH;
    int length =
        snprintf(directory, PATH_MAX, "%.*s/%s", (int)(strrchr(mux, '/') - mux), mux, name);

    return length < PATH_MAX && !strpbrk(directory, ":;");
}

void alias_preload(struct variables *variables, const char *name)
{
    char directory[PATH_MAX];

    if (!alias_directory(variables->step, name, directory))
        return;
    variables_prepend(variables, "LD_LIBRARY_PATH", directory);
    variables_prepend(variables, "LD_PRELOAD", ALIAS);
}
