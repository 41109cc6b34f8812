/* A launcher numbers the devices that it hands out, and mostly those are the node's cards in the
 * node's order. A UUID or a device file can show otherwise. Where the launcher counts more devices
 * than there are cards, or names one that is no card, they are *slices*, and the plan's node gets a
 * GPU for each. With the files nvidia0,nvidia0,nvidia1,nvidia1, device 2 is slice 0 of the second
 * card. Without files that card is unknown, and the slice counts as near to every card's cores. */
#include "base/error.h"
#include "runtimes/devices/gpu-lists.h"

#include <stdlib.h>
#include <string.h>

/* What one of the launcher's numbers stands for. */
struct device {
    unsigned card;            /* one of the machine's GPUs, or NONE */
    unsigned card_of_file;    /* likewise */
    char name[GPU_NAME_SIZE]; /* in the launcher's list, if that has UUIDs */
};

static int too_many(struct libbind_error **error)
{
    return fail(error, LIBBIND_ERROR_INVALID,
                "the node's tiles or slices are past the limit of %d GPUs", MAX_GPUS);
}

static int no_gpu_at(const char *address, struct libbind_error **error)
{
    return fail(error, LIBBIND_ERROR_INVALID,
                "the node has no GPU at %s; 'bind-policy plan gpu=split' lists the addresses",
                address);
}

static unsigned card_with_file(const struct libbind_node *node, const char *file)
{
    for (unsigned card = 0; *file && card < node->gpu_count; card++) {
        if (!strcmp(node->gpus[card].file, file) || !strcmp(node->gpus[card].display_file, file))
            return card;
    }
    return NONE;
}

/* Drivers before release 470 name a slice MIG-GPU-UUID/INSTANCE/INSTANCE. */
static unsigned card_with_name(const struct libbind_node *node, const char *name)
{
    char uuid[GPU_NAME_SIZE] = "";

    if (gpu_name_is_slice(name))
        name += strlen("MIG-");
    if (gpu_name_is_uuid(name))
        memcpy(uuid, name, strcspn(name, "/"));
    return gpu_with_uuid(node, uuid);
}

/* Returns whether two devices have the same card. */
static bool read_files(const struct libbind_node *node, const char *files, struct device *devices,
                       unsigned count)
{
    struct set met = {0};
    bool shared = false;

    for (unsigned number = 0; number < count; number++) {
        char file[GPU_NAME_SIZE];

        gpu_name_read(&files, file);
        unsigned card = devices[number].card_of_file = card_with_file(node, file);
        shared |= set_has(&met, card);
        if (card != NONE)
            set_add(&met, card);
    }
    return shared;
}

/* Adds the devices at an address, or one with a UUID, to the step's. */
static int add_named(struct step_gpus *gpus, struct device *devices, const char *name,
                     struct libbind_error **error)
{
    struct gpu_table *table = gpus->table;
    bool uuid = gpu_name_is_uuid(name);
    unsigned card = uuid ? gpu_with_uuid(gpus->node, name) : gpu_at_address(gpus->node, name, 0);

    if (!uuid && card == NONE)
        return no_gpu_at(name, error);
    if (card == NONE && table->count == MAX_GPUS)
        return too_many(error);
    if (card == NONE)
        card = table->count++;
    if (uuid)
        memcpy(devices[card].name, name, strlen(name) + 1);
    table->named |= uuid;
    for (; card != NONE; card = uuid ? NONE : gpu_at_address(gpus->node, name, card + 1))
        set_add(&table->numbers, card);
    return 0;
}

/* Returns the variable that lists the node's GPUs with UUIDs, or NULL. */
static const char *uuid_variable(const struct step_gpus *gpus)
{
    for (enum gpu_vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        const char *value = step_variable(gpus->table->step, vendors[vendor].list);

        if (value && gpu_list_has_uuids(value) && node_has_vendor(gpus->node, vendor))
            return vendors[vendor].list;
    }
    return NULL;
}

/* Finds the step's devices. A list of UUIDs with an entry for each of the launcher's numbers names
 * those. One that an outer launch of ours left is this step's part of them. */
static int find_given(struct step_gpus *gpus, struct device *devices, bool by_number,
                      struct libbind_error **error)
{
    struct gpu_table *table = gpus->table;
    const struct libbind_step *step = table->step;
    const char *variable = uuid_variable(gpus);
    const char *list = variable ? step_variable(step, variable) : "";
    char name[GPU_NAME_SIZE];
    int result = 0;

    for (unsigned number = 0; number < table->count; number++) {
        if (!step->has_gpus || set_has(&step->gpus, number))
            set_add(&table->numbers, number);
    }
    if (by_number && gpu_list_length(list) == set_count(&table->numbers)) {
        for (unsigned number = set_next(&table->numbers, 0); number != NONE;
             number = set_next(&table->numbers, number + 1))
            gpu_name_read(&list, devices[number].name);
        table->named = true;
    } else if (variable && variable_is_ours(step, variable) && set_count(&table->numbers)) {
        table->numbers = (struct set){0};
        while (result == 0 && gpu_name_read(&list, name))
            result = gpu_name_is_uuid(name) ? add_named(gpus, devices, name, error) : 0;
    }
    for (unsigned id = set_next(&step->gpus, MAX_GPUS); result == 0 && step->has_gpus && id != NONE;
         id = set_next(&step->gpus, id + 1))
        result = add_named(gpus, devices, step_gpu_name(step, id), error);
    return result;
}

/* Without a device cgroup a task opens whichever card its runtime gives the launcher's number, so
 * there the file does not tell. Nor do files tell of slices if they are just one for each card, as
 * where a launcher finds its devices by itself. */
static unsigned card_of(const struct step_gpus *gpus, const struct device *device, unsigned number)
{
    const struct gpu_table *table = gpus->table;
    unsigned card = card_with_name(gpus->node, device->name);
    bool slice = table->sliced || gpu_name_is_slice(device->name);

    if (card == NONE && (slice ? table->files_of_slices : table->confined || table->named))
        card = device->card_of_file;
    if (card == NONE && !slice && number < gpus->node->gpu_count)
        card = number;
    return card;
}

static void replace_gpus(struct step_gpus *gpus, struct gpu *list, unsigned count)
{
    struct libbind_node *copy = &gpus->table->copy;

    free(copy->gpus);
    if (gpus->node != copy)
        *copy = *gpus->node;
    copy->gpus = list;
    copy->gpu_count = count;
    gpus->node = copy;
}

/* Returns a GPU that stands for any card: the only one, or else one beside all their cores. */
static struct gpu any_card(const struct libbind_node *node)
{
    struct gpu gpu = {.slot.address = "unknown", .vendor = node->gpus[0].vendor};
    unsigned first = NONE;
    unsigned end = 0;

    for (unsigned card = 0; card < node->gpu_count; card++) {
        first = least_of(first, node->gpus[card].slot.cores.first);
        end = most_of(end, span_end(node->gpus[card].slot.cores));
    }
    gpu.slot.cores = (struct span){first, end - first};
    return node->gpu_count == 1 ? node->gpus[0] : gpu;
}

static void fill_slices(const struct step_gpus *gpus, const struct device *devices,
                        struct gpu *list)
{
    struct gpu unknown = any_card(gpus->node);

    for (unsigned number = 0; number < gpus->table->count; number++) {
        unsigned card = devices[number].card;
        struct gpu *gpu = &list[number];

        *gpu = card == NONE ? unknown : gpus->node->gpus[card];
        gpu->number = number;
        gpu->tiles = 1;
        gpu->partition = 0;
        for (unsigned earlier = 0; earlier < number; earlier++)
            gpu->partition += devices[earlier].card == card;
        memcpy(gpu->uuid, devices[number].name, sizeof gpu->uuid);
    }
}

static int make_node(struct step_gpus *gpus, const struct device *devices,
                     struct libbind_error **error)
{
    const struct gpu_table *table = gpus->table;
    unsigned count = table->sliced ? table->count : gpus->node->gpu_count;
    // NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): a table is made only for GPUs
    struct gpu *list = calloc(count, sizeof *list);

    if (!list)
        return fail_memory(error);
    if (table->sliced)
        fill_slices(gpus, devices, list);
    else
        memcpy(list, gpus->node->gpus, count * sizeof *list);
    for (unsigned number = 0; !table->sliced && number < count; number++) {
        if (*devices[number].name)
            memcpy(list[devices[number].card].uuid, devices[number].name, sizeof list->uuid);
    }
    replace_gpus(gpus, list, count);
    return 0;
}

static int match_devices(struct step_gpus *gpus, struct device *devices, bool by_number,
                         struct notes *notes, struct libbind_error **error)
{
    struct gpu_table *table = gpus->table;
    const struct libbind_step *step = table->step;
    const char *files = by_number && step->gpu_files ? step->gpu_files : "";
    unsigned listed = table->count;
    unsigned unknown = 0;
    bool slices = false;

    table->files_of_slices = read_files(gpus->node, files, devices, listed) ||
                             gpu_list_length(files) > gpus->node->gpu_count;
    table->sliced = table->files_of_slices || listed > gpus->node->gpu_count;
    if (find_given(gpus, devices, by_number, error) < 0)
        return -1;
    table->entries = calloc(table->count, sizeof *table->entries);
    if (!table->entries)
        return fail_memory(error);
    table->confined = step->has_gpus_confined ? step->gpus_confined : gpu_lists_show_cgroup(gpus);
    for (unsigned number = 0; number < table->count; number++) {
        struct device *device = &devices[number];

        device->card_of_file = number < listed ? device->card_of_file : NONE;
        device->card = card_of(gpus, device, number);
        slices |= device->card == NONE || gpu_name_is_slice(device->name);
        unknown += device->card == NONE && set_has(&table->numbers, number);
    }
    table->sliced |= slices;
    for (unsigned number = 0; number < table->count; number++) {
        table->entries[number] = (struct span){table->sliced ? number : devices[number].card, 1};
        if (set_has(&table->numbers, number))
            set_add(&gpus->given, table->entries[number].first);
    }
    gpus->cards_unknown = unknown && gpus->node->gpu_count > 1;
    if (gpus->cards_unknown)
        note_reason(notes, "gpu-card-unknown",
                    "the card of %u GPU slice%s is not known, so a task may be far from its own; "
                    "the site can name each one's files in gres.conf",
                    unknown, plural(unknown));
    return table->sliced || table->named ? make_node(gpus, devices, error) : 0;
}

int gpu_table_make(struct step_gpus *gpus, const struct libbind_step *step, struct notes *notes,
                   struct libbind_error **error)
{
    struct gpu_table *table = gpus->table = calloc(1, sizeof *table);
    bool by_number = step->has_gpus && set_next(&step->gpus, 0) < MAX_GPUS &&
                     set_next(&step->gpus, MAX_GPUS) == NONE;

    if (!table)
        return fail_memory(error);
    table->step = step;
    table->count = gpus->node->gpu_count;
    if (by_number && step->gpu_files)
        table->count = most_of(table->count, gpu_list_length(step->gpu_files));
    for (unsigned number;
         step->has_gpus && (number = set_next(&step->gpus, table->count)) < MAX_GPUS;)
        table->count = number + 1;
    if (table->count > MAX_GPUS)
        return too_many(error);

    /* Each UUID that is no card's adds a device. */
    bool grows = step->gpu_name_count || uuid_variable(gpus);
    struct device *devices = calloc(grows ? MAX_GPUS : table->count, sizeof *devices);
    int result =
        devices ? match_devices(gpus, devices, by_number, notes, error) : fail_memory(error);
    free(devices);
    return result;
}

int gpu_table_split_tiles(struct step_gpus *gpus, struct libbind_error **error)
{
    struct gpu_table *table = gpus->table;
    const struct libbind_node *node = gpus->node;
    unsigned first[MAX_GPUS + 1] = {0}; /* of each card's tiles */
    struct set given = {0};

    for (unsigned card = 0; card < node->gpu_count; card++)
        first[card + 1] = first[card] + node->gpus[card].tiles;

    unsigned count = first[node->gpu_count];
    if (count <= node->gpu_count)
        return 0;
    if (count > MAX_GPUS)
        return too_many(error);

    struct gpu *list = calloc(count, sizeof *list);
    if (!list)
        return fail_memory(error);
    for (unsigned i = 0, card = 0; i < count; i++) {
        card += i == first[card + 1];
        list[i] = node->gpus[card];
        list[i].partition = list[i].tiles > 1 ? i - first[card] : list[i].partition;
        list[i].tiles = 1;
        if (set_has(&gpus->given, card))
            set_add(&given, i);
    }
    for (struct span *span = table->entries; span < table->entries + table->count; span++)
        *span = (struct span){first[span->first], node->gpus[span->first].tiles};
    gpus->given = given;
    table->tiled = true;
    replace_gpus(gpus, list, count);
    return 0;
}

/* Adds the GPUs that one entry of a task's list stands for. */
static int add_bound(const struct step_gpus *gpus, unsigned id, struct set *bound,
                     struct libbind_error **error)
{
    const struct gpu_table *table = gpus->table;
    const char *name = step_gpu_name(table->step, id);
    struct span span = id < table->count ? table->entries[id] : (struct span){0};

    if (name && gpu_name_is_uuid(name)) {
        span.first = gpu_with_uuid(gpus->node, name);
        span.count = span.first != NONE;
    } else if (name) {
        unsigned gpu = gpu_at_address(gpus->node, name, 0);

        if (gpu == NONE && !table->sliced)
            return no_gpu_at(name, error);
        for (; gpu != NONE; gpu = gpu_at_address(gpus->node, name, gpu + 1)) {
            if (!table->sliced || set_has(&gpus->given, gpu))
                set_add(bound, gpu);
        }
    }
    for (unsigned i = 0; i < span.count; i++)
        set_add(bound, span.first + i);
    return 0;
}

int gpu_table_bind_tasks(struct step_gpus *gpus, struct libbind_error **error)
{
    const struct libbind_step *step = gpus->table->step;
    const struct task_lists *lists = &step->listed_gpus;

    for (unsigned task = 0; lists->spans && task < step->tasks; task++) {
        struct set bound = {0};

        for (unsigned i = lists->spans[task].first; i < span_end(lists->spans[task]); i++) {
            if (add_bound(gpus, lists->numbers[i], &bound, error) < 0)
                return -1;
        }
        if (task_lists_store(&gpus->task_gpus, step->tasks, task, &bound, error) < 0)
            return -1;
    }
    return 0;
}
