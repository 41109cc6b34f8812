#include "values.h"

#include "allocate.h"
#include "table.h"

#include <stdlib.h>

json_t *text_value(const char *text)
{
    json_t *value = json_string(text);
    if (value)
        return value;
    char *escaped = escape(text, "");
    value = json_string(escaped);
    free(escaped);
    return value;
}

char *list_text(hwloc_const_bitmap_t set)
{
    char *list;
    return need(hwloc_bitmap_list_asprintf(&list, set) < 0 ? NULL : list);
}

json_t *list_value(hwloc_const_bitmap_t set)
{
    char *list = list_text(set);
    json_t *value = json_string(list);
    free(list);
    return value;
}

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

json_int_t number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

char *escaped_at(const json_t *object, const char *key)
{
    return escape(text_at(object, key), "");
}

void print_text_at(const char *lead, const json_t *object, const char *key, const char *end)
{
    char *text = escaped_at(object, key);
    if (*text)
        printf("%s%s%s", lead, text, end);
    free(text);
}

char *join_texts(const json_t *array, size_t most)
{
    char *joined;
    size_t length;
    FILE *stream = need(open_memstream(&joined, &length));
    size_t count = json_array_size(array);
    for (size_t i = 0; i < count && i < most; i++) {
        const char *text = json_string_value(json_array_get(array, i));
        char *escaped = escape(text ? text : "", "");
        fprintf(stream, "%s%s", i ? "," : "", escaped);
        free(escaped);
    }
    if (count > most)
        fprintf(stream, " and %zu more", count - most);
    fclose(stream);
    return need(joined);
}

void print_value(const char *before, json_t *value)
{
    fputs(before, stdout);
    json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(value);
}

void fold_node(json_t *folded, json_t *likeness, json_t *value, const char *node)
{
    char *key = need(json_dumps(likeness, JSON_COMPACT));
    json_t *first = json_object_get(folded, key);
    if (!first) {
        first = json_copy(value);
        json_object_del(first, "node");
        json_object_set_new(first, "nodes", json_array());
        json_object_set_new(folded, key, first);
    }
    json_array_append_new(json_object_get(first, "nodes"), json_string(node));
    json_decref(likeness);
    free(key);
}
