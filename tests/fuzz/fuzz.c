#include "fuzz.h"

#include "base/set.h"
#include "input/node/cache-format.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void broken(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not so: %s\n", file, line, condition);
    abort();
}

struct lines lines_split(const uint8_t *data, size_t size)
{
    struct lines lines = {calloc(size + 1, sizeof *lines.at), 0};

    REQUIRE(lines.at);
    for (size_t start = 0; start < size;) {
        const uint8_t *end = memchr(data + start, '\n', size - start);
        size_t length = end ? (size_t)(end - data) - start : size - start;

        lines.at[lines.count] = strndup((const char *)data + start, length);
        REQUIRE(lines.at[lines.count]);
        lines.count++;
        start += length + 1;
    }
    return lines;
}

const char *line_at(struct lines lines, unsigned index)
{
    return index < lines.count ? lines.at[index] : "";
}

void lines_free(struct lines lines)
{
    for (unsigned i = 0; i < lines.count; i++)
        free(lines.at[i]);
    free(lines.at);
}

void require_refusal(struct libbind_error *error)
{
    REQUIRE(error);

    enum libbind_code code = libbind_error_code(error);
    const char *message = libbind_error_message(error);

    REQUIRE(code == LIBBIND_ERROR_INVALID || code == LIBBIND_ERROR_UNMET);
    REQUIRE(*message && !strpbrk(message, "\n\r\t\b\a\033\177"));
    libbind_error_free(error);
}

const struct libbind_node *small_node(unsigned choice)
{
    static const char *const paths[] = {
        FIXTURES_DIR "/dual-opa.xml",        FIXTURES_DIR "/small-gpu.xml",
        FIXTURES_DIR "/mixed-gpus.xml",      FIXTURES_DIR "/memory-kinds.xml",
        FIXTURES_DIR "/partitioned-amd.xml", FIXTURES_DIR "/hybrid.xml",
        FIXTURES_DIR "/odd-adapters.xml",    FIXTURES_DIR "/uneven.xml",
        FIXTURES_DIR "/small-gpu.xml",
    };
    static struct libbind_node *nodes[COUNT_OF(paths)];
    unsigned index = choice % COUNT_OF(paths);

    if (nodes[index])
        return nodes[index];

    struct libbind_node *node = nodes[index] = libbind_node_load(paths[index], NULL);
    REQUIRE(node);
    if (node->unit_count)
        REQUIRE(libbind_node_set_contexts(node, (unsigned[]){8, 6}, 2, NULL) == 0);
    /* The last one's cards become Intel's, whose lists count tiles. */
    for (unsigned i = 0; index == COUNT_OF(paths) - 1 && i < node->gpu_count; i++) {
        node->gpus[i].vendor = VENDOR_INTEL;
        node->gpus[i].tiles = 2;
    }
    return node;
}

struct libbind_step *small_step(unsigned choice)
{
    struct libbind_step *step = libbind_step_new(1 + choice % 40, NULL);

    REQUIRE(step);
    REQUIRE(libbind_step_set_text(step, LIBBIND_STEP_NAME, "7.0", NULL) == 0);
    return step;
}

static void check_cpus(const struct libbind_plan *plan, unsigned task, const struct set *allowed)
{
    char *list = libbind_plan_task(plan, task, LIBBIND_TASK_CPUS, NULL);
    struct set cpus;

    REQUIRE(list && *list && set_parse(&cpus, list, MAX_CPUS, "", NULL) == 0);
    for (unsigned cpu = set_next(&cpus, 0); cpu != NONE; cpu = set_next(&cpus, cpu + 1))
        REQUIRE(set_has(allowed, cpu));
    free(list);
}

static void check_plan(const struct libbind_plan *plan, const struct libbind_node *node)
{
    struct set allowed = {0};
    unsigned tasks = libbind_plan_tasks(plan);
    char **variables = libbind_plan_variables(plan, tasks - 1, NULL);

    REQUIRE(variables);
    free(variables);
    for (unsigned i = 0; i < node->cpu_count; i++)
        set_add(&allowed, node->cpus[i].os);
    for (unsigned task = 0; task < tasks; task++)
        check_cpus(plan, task, &allowed);
}

struct libbind_plan *checked_plan(const struct libbind_node *node, const char *policy,
                                  const struct libbind_step *step)
{
    struct libbind_error *error = NULL;
    struct libbind_policy *parsed = libbind_policy_parse(NULL, policy, &error);
    struct libbind_plan *plan = parsed ? libbind_plan_new(node, parsed, step, &error) : NULL;

    libbind_policy_free(parsed);
    if (plan) {
        REQUIRE(!error);
        check_plan(plan, node);
    } else {
        require_refusal(error);
    }
    return plan;
}

void exercise_node(const struct libbind_node *node, unsigned choice)
{
    static const char *const policies[] = {
        "auto",
        "gpu=split,nic=pin,mem=hbm,order=gpu,omp=pin",
        "compact,reserve=1:l3,bind=numa,mem=bind,fabric=psm2",
        "gpu=2,cores=efficiency,order=cyclic,mem=interleave,fabric=opx,share=2",
        "threads=2,smt=1,gpu=all,bind=l3,mem=prefer,streams=8",
    };
    struct libbind_step *step = small_step(choice / COUNT_OF(policies));

    REQUIRE(node_is_in_bounds(node));

    struct libbind_plan *plan = checked_plan(node, policies[choice % COUNT_OF(policies)], step);
    if (plan) {
        char *table = libbind_plan_table(plan, NULL);
        char *picture = libbind_plan_svg(plan, NULL);

        REQUIRE(table && picture);
        free(picture);
        free(table);
    }
    libbind_plan_free(plan);
    libbind_step_free(step);
}
