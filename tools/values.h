/* JSON values, as show, audit and report make and read them. */
#pragma once

#include <hwloc.h>
#include <jansson.h>
#include <stdbool.h>

enum {
    JSON_FORMAT = 1
};

/* Makes a string of any bytes. Text that is not UTF-8 is escaped as by escape(). */
json_t *text_value(const char *text);

/* Makes a string in the kernel's form: "0-3,8". */
json_t *list_value(hwloc_const_bitmap_t set);

/* Returns such a list as text. The caller frees it. */
char *list_text(hwloc_const_bitmap_t set);

/* These return "" and 0 for a key that is missing or of another type. */
const char *text_at(const json_t *object, const char *key);
json_int_t number_at(const json_t *object, const char *key);

/* Returns text_at() escaped for a terminal. The caller frees it. */
char *escaped_at(const json_t *object, const char *key);

/* Prints that between `lead` and `end`, unless it is empty. */
void print_text_at(const char *lead, const json_t *object, const char *key, const char *end);

/* Returns the first `most` strings of an array, escaped and separated by commas, and how many more
 * there are. The caller frees it. */
char *join_texts(const json_t *array, size_t most);

/* Prints `before`, then `value` on one line, and frees `value`. */
void print_value(const char *before, json_t *value);

/* Keeps one value for each set of nodes that are alike. Adds `node` to the "nodes" of the value
 * that `folded` has for `likeness`, which is `value` if it is the first. Frees `likeness`. */
void fold_node(json_t *folded, json_t *likeness, json_t *value, const char *node);
