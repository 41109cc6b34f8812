#pragma once

#include "../common.h"

#include <stdlib.h>
#include <string.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* Checks a string and frees it. */
#define assert_text(call, expected)                                                                \
    do {                                                                                           \
        char *got = (call);                                                                        \
        assert_string_equal(got, expected);                                                        \
        free(got);                                                                                 \
    } while (0)
