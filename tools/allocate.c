#include "allocate.h"

#include "report.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void *need(void *allocated)
{
    if (!allocated)
        exit(report_no_memory());
    return allocated;
}

void *allocate(size_t count, size_t size)
{
    return need(calloc(count ? count : 1, size));
}

char *format_text(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return need(length < 0 ? NULL : text);
}

/* The array doubles whenever its count reaches a power of two. */
void *grow(void *array, size_t count, size_t size)
{
    if ((count & (count - 1)) == 0)
        array = need(reallocarray(array, count ? 2 * count : 1, size));
    memset((char *)array + count * size, 0, size);
    return array;
}
