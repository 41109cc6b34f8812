#include "input/node/gpu-names.h"

#include "input/node/sysfs.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool gpu_name_read(const char **at, char name[GPU_NAME_SIZE])
{
    const char *start = *at + strspn(*at, " \t\r\n");
    size_t length = strcspn(start, ",");

    *at = start + length + (start[length] == ',');
    while (length && isspace((unsigned char)start[length - 1]))
        length--;
    snprintf(name, GPU_NAME_SIZE, "%.*s", length < GPU_NAME_SIZE ? (int)length : 0, start);
    return *name;
}

unsigned gpu_list_length(const char *list)
{
    char name[GPU_NAME_SIZE];
    unsigned length = 0;

    while (gpu_name_read(&list, name))
        length++;
    return length;
}

bool gpu_list_has_uuids(const char *list)
{
    return strstr(list, "GPU-") || strstr(list, "MIG-");
}

bool gpu_name_is_slice(const char *name)
{
    return strncmp(name, "MIG-", 4) == 0;
}

bool gpu_name_is_uuid(const char *name)
{
    return gpu_name_is_slice(name) || strncmp(name, "GPU-", 4) == 0;
}

/* Reads a hexadecimal number of at most `most`, which one of `ends` or the text's end follows. */
static bool read_field(const char **at, unsigned long most, const char *ends, unsigned long *field)
{
    char *end;

    if (!isxdigit((unsigned char)**at))
        return false;
    *field = strtoul(*at, &end, 16);
    *at = end + (*end != '\0');
    return *field <= most && strchr(ends, *end);
}

bool gpu_name_tidy_address(char name[GPU_NAME_SIZE])
{
    const char *at = name;
    const char *slash = strchr(name, '/');
    unsigned partition = sysfs_parse_name(slash, "/");
    unsigned long domain = 0;
    unsigned long bus;
    unsigned long device;
    unsigned long function;

    if ((strchr(name, ':') != strrchr(name, ':') && !read_field(&at, NONE, ":", &domain)) ||
        !read_field(&at, 0xff, ":", &bus) || !read_field(&at, 0x1f, ".", &device) ||
        !read_field(&at, 7, "/", &function) || (slash && partition == NONE))
        return false;

    int length = sprintf(name, "%04lx:%02lx:%02lx.%lx", domain, bus, device, function);
    if (slash)
        sprintf(name + length, "/%u", partition);
    return true;
}

unsigned gpu_at_address(const struct libbind_node *node, const char *address, unsigned from)
{
    size_t length = strcspn(address, "/");
    unsigned partition = sysfs_parse_name(address + length, "/");

    for (unsigned i = from; i < node->gpu_count; i++) {
        const struct gpu *gpu = &node->gpus[i];

        if (strncmp(gpu->slot.address, address, length) == 0 &&
            (partition == NONE || partition == gpu->partition))
            return i;
    }
    return NONE;
}

unsigned gpu_with_uuid(const struct libbind_node *node, const char *start)
{
    unsigned found = NONE;

    for (unsigned i = 0; *start && i < node->gpu_count; i++) {
        if (strncasecmp(node->gpus[i].uuid, start, strlen(start)) != 0)
            continue;
        if (found != NONE)
            return NONE;
        found = i;
    }
    return found;
}
