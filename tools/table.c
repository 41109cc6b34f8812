#include "table.h"

#include "allocate.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_COLUMNS = 12,
    GAP = 2,
};

void table_add(struct table *table, const char *format, ...)
{
    char *row;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&row, format, arguments);
    va_end(arguments);
    *APPEND(table->rows, table->row_count) = need(length < 0 ? NULL : row);
}

/* Goes from the last row to the heading, which counts only where a cell below it did. */
static void measure(const struct table *table, size_t widths[MAX_COLUMNS])
{
    for (size_t row = table->row_count; row-- > 0;) {
        const char *cell = table->rows[row];
        for (unsigned column = 0; column < MAX_COLUMNS && *cell; column++) {
            size_t width = strcspn(cell, "\t");
            if (width > widths[column] && (row > 0 || widths[column] > 0))
                widths[column] = width;
            cell += width + (cell[width] != '\0');
        }
    }
}

void table_print(struct table *table, const char *indent)
{
    size_t widths[MAX_COLUMNS] = {0};
    measure(table, widths);
    for (size_t row = 0; row < table->row_count; row++) {
        char *rest = table->rows[row];
        size_t padding = 0;
        fputs(indent, stdout);
        for (unsigned column = 0; column < MAX_COLUMNS && rest; column++) {
            const char *cell = strsep(&rest, "\t");
            if (widths[column] == 0)
                continue;
            if (*cell) {
                printf("%*s%s", (int)padding, "", cell);
                padding = 0;
            }
            padding += widths[column] - strlen(cell) + GAP;
        }
        putchar('\n');
        free(table->rows[row]);
    }
    free(table->rows);
    *table = (struct table){0};
}

char *escape(const char *text, const char *also)
{
    char *escaped = allocate(strlen(text) + 1, sizeof "\\xNN");
    char *end = escaped;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        bool plain = isprint(*c) && *c != '\\' && !strchr(also, *c);
        end += sprintf(end, plain ? "%c" : "\\x%02x", *c);
    }
    return escaped;
}

const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}
