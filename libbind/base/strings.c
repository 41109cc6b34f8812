#include "base/strings.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

char **strings_pack(char *const *strings, size_t count, struct libbind_error **error)
{
    size_t size = (count + 1) * sizeof(char *);

    for (size_t i = 0; i < count; i++)
        size += strlen(strings[i]) + 1;

    char **packed = malloc(size);
    if (!packed) {
        fail_memory(error);
        return NULL;
    }

    char *next = (char *)&packed[count + 1];
    for (size_t i = 0; i < count; i++) {
        packed[i] = next;
        next = stpcpy(next, strings[i]) + 1;
    }
    packed[count] = NULL;
    return packed;
}

size_t strings_count(char *const *strings)
{
    size_t count = 0;

    while (strings && strings[count])
        count++;
    return count;
}

const char *after_start(const char *text, const char *start)
{
    return text && start && strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

bool list_has(const char *list, const char *separators, const char *item, size_t length)
{
    while (*list) {
        size_t span = strcspn(list, separators);

        if (span == length && strncmp(list, item, length) == 0)
            return true;
        list += span + (list[span] != '\0');
    }
    return false;
}
