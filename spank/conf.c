/* slurmstepd has slurm.conf's general settings, but not its nodes and partitions, and shows a
 * plugin nothing of gres.conf. So those lines are read here. */
#include "conf.h"

#include "job.h"

#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

enum {
    DEEPEST_INCLUDE = 8
};

/* Not in Slurm's installed headers. They are weak because only slurmstepd need have them. */
extern slurm_conf_t slurm_conf __attribute__((weak));
char *slurm_get_extra_conf_path(const char *name) __attribute__((weak));
void slurm_xfree(void **memory) __attribute__((weak));

/* A pointer to a structure from Slurm 23.11 on, and before that a type of its own. */
typedef __typeof__(slurm_hostlist_create("")) hostlist;

typedef void take_line(const char *line, void *data);

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

/* Returns where the value of a line's `key` begins, or NULL. */
static const char *find_value(const char *line, const char *key)
{
    for (const char *at = line; (at = strcasestr(at, key)); at++) {
        const char *value = skip_blanks(at + strlen(key));
        if ((at == line || strchr(BLANKS, at[-1])) && *value == '=') {
            value = skip_blanks(value + 1);
            return value + (*value == '"');
        }
    }
    return NULL;
}

/* The caller frees it. */
static char *value_of(const char *line, const char *key)
{
    const char *value = find_value(line, key);

    return value ? strndup(value, strcspn(value, BLANKS "\"")) : NULL;
}

static bool has_value(const char *line, const char *key, const char *expected)
{
    char *value = value_of(line, key);
    bool equal = value && expected && strcasecmp(value, expected) == 0;

    free(value);
    return equal;
}

/* Whether a line has no NodeName=, or one that lists this node. */
static bool holds_here(const char *line)
{
    char *names = value_of(line, "NodeName");
    hostlist list = names ? slurm_hostlist_create(names) : NULL;
    bool holds = !names || (list && slurm_hostlist_find(list, node_name()) >= 0);

    if (list)
        slurm_hostlist_destroy(list);
    free(names);
    return holds;
}

/* Reads a line without its comment, and the lines that continue it. */
static bool next_line(FILE *file, struct text *line)
{
    char *part = NULL;
    size_t size = 0;
    bool found = false;

    text_clear(line);
    for (bool more = true; more && getline(&part, &size, file) > 0; found = true) {
        size_t length = strcspn(part, "#");
        while (length && strchr(BLANKS, part[length - 1]))
            length--;
        more = length && part[length - 1] == '\\';
        text_add(line, "%.*s", (int)(length - more), part);
    }
    free(part);
    return found;
}

static void read_file(const char *name, unsigned depth, take_line *take, void *data);

/* In the name, %c stands for the cluster's. */
static void read_included(const char *name, unsigned depth, take_line *take, void *data)
{
    const char *cluster = &slurm_conf ? slurm_conf.cluster_name : NULL;
    struct text path = {0};

    for (const char *mark; cluster && (mark = strstr(name, "%c")); name = mark + strlen("%c"))
        text_add(&path, "%.*s%s", (int)(mark - name), name, cluster);
    text_add(&path, "%s", name);
    if (!path.failed)
        read_file(text_string(&path), depth, take, data);
    text_clear(&path);
}

static void read_file(const char *name, unsigned depth, take_line *take, void *data)
{
    char *path =
        *name == '/' || !slurm_get_extra_conf_path ? NULL : slurm_get_extra_conf_path(name);
    FILE *file = path || *name == '/' ? fopen(path ? path : name, "re") : NULL;
    struct text text = {0};

    while (file && next_line(file, &text)) {
        const char *line = skip_blanks(text_string(&text));
        size_t word = strcspn(line, BLANKS);
        if (word != strlen("include") || strncasecmp(line, "include", word) != 0)
            take(line, data);
        else if (depth < DEEPEST_INCLUDE)
            read_included(skip_blanks(line + word), depth + 1, take, data);
    }
    if (file)
        fclose(file);
    if (path && slurm_xfree)
        slurm_xfree((void **)&path);
}

bool conf_has_affinity(void)
{
    return &slurm_conf && slurm_conf.task_plugin && strstr(slurm_conf.task_plugin, "affinity");
}

struct binding_search {
    const char *partition;
    bool found;
};

static void take_binding(const char *line, void *data)
{
    struct binding_search *search = data;

    if (!find_value(line, "CpuBind") || has_value(line, "CpuBind", "off"))
        return;
    if (find_value(line, "PartitionName"))
        search->found |= has_value(line, "PartitionName", search->partition) ||
                         has_value(line, "PartitionName", "DEFAULT");
    else
        search->found |= has_value(line, "NodeName", "DEFAULT") || holds_here(line);
}

const char *conf_site_binding(const char *partition)
{
    struct binding_search search = {partition, false};
    const char *path = getenv("SLURM_CONF");

    if (!conf_has_affinity())
        return NULL;
    if (slurm_conf.task_plugin_param &
        (CPU_BIND_NONE | CPU_BIND_TO_THREADS | CPU_BIND_TO_CORES | CPU_BIND_TO_SOCKETS))
        return "the site's TaskPluginParam";
    read_file(path ? path : "slurm.conf", 0, take_binding, &search);
    return search.found ? "the site's CpuBind" : NULL;
}

struct gpu_search {
    struct gpu_files *gpus; /* room for MAX_GPUS and the end */
    unsigned count;
    bool by_name;    /* AutoDetect=nvidia */
    bool by_library; /* a vendor's library numbers them, as its runtime does */
    bool failed;
};

static void add_gpu(struct gpu_search *search, const char *first, const char *last)
{
    search->failed |= search->count == MAX_GPUS || !first || !*first;
    if (search->failed)
        return;

    struct gpu_files *gpu = &search->gpus[search->count++];
    *gpu = (struct gpu_files){strdup(first), strdup(last ? last : first)};
    search->failed = !gpu->first || !gpu->last;
}

/* File= lists a GPU for each file, and MultipleFiles= the files of one. */
static void add_files(struct gpu_search *search, const char *line, const char *key, bool one_gpu)
{
    char *files = value_of(line, key);
    hostlist list = files ? slurm_hostlist_create(files) : NULL;

    for (char *first; list && !search->failed && (first = slurm_hostlist_shift(list));) {
        char *last = NULL;
        for (char *next; one_gpu && (next = slurm_hostlist_shift(list)); last = next)
            free(last);
        add_gpu(search, first, last);
        free(first);
        free(last);
    }
    if (list)
        slurm_hostlist_destroy(list);
    free(files);
}

static void take_gpus(const char *line, void *data)
{
    struct gpu_search *search = data;

    if (!holds_here(line))
        return;
    if (find_value(line, "AutoDetect")) {
        search->by_name = has_value(line, "AutoDetect", "nvidia");
        search->by_library = !search->by_name && !has_value(line, "AutoDetect", "off");
    }
    if (has_value(line, "Name", "gpu")) {
        add_files(search, line, "File", false);
        add_files(search, line, "Files", false);
        add_files(search, line, "MultipleFiles", true);
    }
}

static int compare_files(const void *a, const void *b)
{
    const struct gpu_files *one = a;
    const struct gpu_files *other = b;
    int order = strverscmp(one->first, other->first);

    return order ? order : strverscmp(one->last, other->last);
}

static void clear_gpus(struct gpu_files *gpus)
{
    for (; gpus && (gpus->first || gpus->last); gpus++) {
        free(gpus->first);
        free(gpus->last);
        *gpus = (struct gpu_files){0};
    }
}

struct gpu_files *conf_gpus(const struct libbind_node *node)
{
    struct gpu_search search = {.gpus = calloc(MAX_GPUS + 1, sizeof *search.gpus)};
    unsigned cards = libbind_node_count(node, LIBBIND_PART_GPU);

    if (!search.gpus)
        return NULL;
    read_file("gres.conf", 0, take_gpus, &search);

    bool detected = !search.count || (search.by_library && search.count == cards);
    if (detected) {
        clear_gpus(search.gpus);
        search.count = 0;
        for (unsigned card = 0; card < cards; card++)
            add_gpu(&search, libbind_node_gpu(node, card, LIBBIND_GPU_FILE), NULL);
    }
    if (search.failed) {
        conf_free_gpus(search.gpus);
        return NULL;
    }
    if (!detected || search.by_name)
        qsort(search.gpus, search.count, sizeof *search.gpus, compare_files);
    return search.gpus;
}

void conf_free_gpus(struct gpu_files *gpus)
{
    clear_gpus(gpus);
    free(gpus);
}
