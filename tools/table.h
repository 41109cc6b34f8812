/* Text for people: columns that line up, and names that cannot steer a terminal. */
#pragma once

#include <stddef.h>
#include <stdio.h>

/* Starts as {0}. */
struct table {
    char **rows;
    size_t row_count;
};

/* Adds a row, whose cells are separated by tabs. Text from outside must be escaped already. */
void table_add(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints the rows and empties the table. A column that is empty below its heading is left out. */
void table_print(struct table *table, const char *indent);

/* Returns `text` with a backslash, a byte of `also` and any that is not printable ASCII written as
 * \xNN. The caller frees it. */
char *escape(const char *text, const char *also);

/* Returns the ending of a noun for that many. */
const char *plural(size_t count);
