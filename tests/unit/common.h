/* cmocka, and what tests of every part use. */
#pragma once

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

/* Returns the value that a list of NAME=VALUE strings gives `name`, or else `unset`. */
static inline const char *value_in(char *const *environment, const char *name, const char *unset)
{
    size_t length = strlen(name);
    const char *value = unset;

    assert_non_null(environment);
    for (char *const *entry = environment; *entry; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            value = *entry + length + 1;
    }
    return value;
}
