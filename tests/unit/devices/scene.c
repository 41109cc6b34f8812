#include "scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int scene_setup(void **state)
{
    struct scene *scene = calloc(1, sizeof(*scene));

    assert_non_null(scene);
    use_topology(scene, "pack:2 l3:2 [numa] core:4 pu:1");
    *state = scene;
    return 0;
}

static void drop_plan(struct scene *scene)
{
    libbind_plan_free(scene->plan);
    libbind_error_free(scene->error);
    scene->plan = NULL;
    scene->error = NULL;
}

int scene_teardown(void **state)
{
    struct scene *scene = *state;

    drop_plan(scene);
    libbind_step_free(scene->step);
    libbind_node_free(scene->node);
    free(scene->text);
    free(scene);
    return 0;
}

void use_topology(struct scene *scene, const char *topology)
{
    drop_plan(scene);
    libbind_node_free(scene->node);
    scene->node = libbind_node_load(topology, NULL);
    assert_non_null(scene->node);
}

struct gpu *add_gpu(struct scene *scene, enum gpu_vendor vendor, struct span cores)
{
    struct libbind_node *node = scene->node;

    node->gpus = reallocarray(node->gpus, node->gpu_count + 1, sizeof(*node->gpus));
    assert_non_null(node->gpus);

    struct gpu *gpu = &node->gpus[node->gpu_count];
    *gpu = (struct gpu){.slot.cores = cores, .vendor = vendor, .partition = NONE, .tiles = 1};
    if (node->gpu_count && gpu[-1].vendor == vendor)
        gpu->number = gpu[-1].number + 1;
    snprintf(gpu->slot.address, sizeof(gpu->slot.address), "%04x:10:00.0", node->gpu_count++);
    return gpu;
}

struct adapter *add_adapter(struct scene *scene, enum adapter_kind kind, const char *name,
                            struct span cores)
{
    struct libbind_node *node = scene->node;

    node->adapters = reallocarray(node->adapters, node->adapter_count + 1, sizeof(*node->adapters));
    assert_non_null(node->adapters);

    struct adapter *adapter = &node->adapters[node->adapter_count++];
    *adapter = (struct adapter){
        .slot.cores = cores, .kind = kind, .port = 1, .active = true, .eligible = true};
    snprintf(adapter->name, sizeof(adapter->name), "%s", name);
    snprintf(adapter->device, sizeof(adapter->device), "%s", name);
    return adapter;
}

void add_four_gpus(struct scene *scene, enum gpu_vendor vendor)
{
    for (unsigned domain = 0; domain < 4; domain++)
        add_gpu(scene, vendor, DOMAIN(domain));
}

void add_intel_cards(struct scene *scene)
{
    for (unsigned domain = 0; domain < 4; domain++)
        add_gpu(scene, VENDOR_INTEL, DOMAIN(domain))->tiles = 2;
}

void new_step_in(struct scene *scene, unsigned tasks, char *const *environment)
{
    drop_plan(scene);
    libbind_step_free(scene->step);
    scene->step = libbind_step_new(tasks, NULL);
    assert_non_null(scene->step);
    assert_int_equal(libbind_step_set_environment(scene->step, environment, NULL), 0);
}

void new_inner_step(struct scene *scene, unsigned tasks, unsigned outer_task)
{
    char **environment = libbind_plan_environment(scene->plan, outer_task, NULL);

    assert_non_null(environment);
    new_step_in(scene, tasks, environment);
    free(environment);
}

void give_gpus(struct scene *scene, const char *list, bool confined)
{
    assert_int_equal(libbind_step_set_text(scene->step, LIBBIND_STEP_GPUS, list, NULL), 0);
    assert_int_equal(
        libbind_step_set_number(scene->step, LIBBIND_STEP_GPUS_CONFINED, confined, NULL), 0);
}

bool try_plan(struct scene *scene, const char *text)
{
    struct libbind_policy *site = libbind_policy_parse(NULL, scene->site, NULL);
    struct libbind_policy *policy = libbind_policy_parse(site, text, NULL);

    assert_non_null(policy);
    drop_plan(scene);
    scene->plan = libbind_plan_new(scene->node, policy, scene->step, &scene->error);
    libbind_policy_free(policy);
    libbind_policy_free(site);
    return scene->plan != NULL;
}

static const char *keep_text(struct scene *scene, struct text *text)
{
    free(scene->text);
    scene->text = text_finish(text, NULL);
    assert_non_null(scene->text);
    return scene->text;
}

const char *variable(struct scene *scene, const char *name)
{
    struct text words = {0};

    for (unsigned task = 0; task < libbind_plan_tasks(scene->plan); task++) {
        char **environment = libbind_plan_environment(scene->plan, task, NULL);
        const char *value = value_in(environment, name, "-");

        text_add(&words, "%s%s", task ? " " : "", *value ? value : "''");
        free(environment);
    }
    return keep_text(scene, &words);
}

static const char *task_fields(struct scene *scene, enum libbind_task_field field)
{
    struct text words = {0};

    for (unsigned task = 0; task < libbind_plan_tasks(scene->plan); task++) {
        char *names = libbind_plan_task(scene->plan, task, field, NULL);

        assert_non_null(names);
        text_add(&words, "%s%s", task ? " " : "", *names ? names : "-");
        free(names);
    }
    return keep_text(scene, &words);
}

const char *adapters(struct scene *scene)
{
    return task_fields(scene, LIBBIND_TASK_ADAPTERS);
}

const char *gpus(struct scene *scene)
{
    return task_fields(scene, LIBBIND_TASK_GPUS);
}

const char *domains(struct scene *scene)
{
    const struct placement *placement = &scene->plan->placement;
    struct text words = {0};

    for (unsigned task = 0; task < placement->task_count; task++)
        text_add(&words, "%s%u", task ? " " : "",
                 scene->node->cores[placement->tasks[task].cores.first].domain);
    return keep_text(scene, &words);
}

bool has_note(const struct scene *scene, enum libbind_note kind, const char *words)
{
    enum libbind_note found;
    const char *note;

    for (unsigned i = 0; (note = libbind_plan_note(scene->plan, i, &found)); i++) {
        if (found == kind && strstr(note, words))
            return true;
    }
    return false;
}
