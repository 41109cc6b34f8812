/* Allocations for the commands that only look and print. Without memory they end with a message. */
#pragma once

#include <stddef.h>

/* Returns `allocated`, unless it is NULL. */
void *need(void *allocated) __attribute__((returns_nonnull));

/* Returns zeroed room for `count` items. The caller frees it. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* Returns what printf() would print. The caller frees it. */
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Adds a zeroed item to an array that starts as NULL, and gives its address. */
#define APPEND(array, count)                                                                       \
    ((array) = grow((array), (count), sizeof(__typeof__(*(array)))), &(array)[(count)++])

void *grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
