/* A node that a test fits out with devices, and a step planned on it. */
#pragma once

#include "../common.h"
#include "plan/plan.h"

#define CUDA "CUDA_VISIBLE_DEVICES"
#define ROCR "ROCR_VISIBLE_DEVICES"
#define HIP "HIP_VISIBLE_DEVICES"
#define OPENCL "GPU_DEVICE_ORDINAL"
#define ZE "ZE_AFFINITY_MASK"
#define HIERARCHY "ZE_FLAT_DEVICE_HIERARCHY"

struct scene {
    struct libbind_node *node;
    struct libbind_step *step;
    struct libbind_plan *plan;
    struct libbind_error *error;
    const char *site; /* its policy */
    char *text;       /* the last that a function here returned */
};

/* Each test starts on two packages of two domains of four cores, with no devices. */
int scene_setup(void **state);
int scene_teardown(void **state);
#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, scene_setup, scene_teardown)

#define DOMAIN(number) ((struct span){4 * (number), 4})
#define PACKAGE(number) ((struct span){8 * (number), 8})

void use_topology(struct scene *scene, const char *topology);

/* GPUs must be added in the node's order. Each result lasts until the next device is added. */
struct gpu *add_gpu(struct scene *scene, enum gpu_vendor vendor, struct span cores);
struct adapter *add_adapter(struct scene *scene, enum adapter_kind kind, const char *name,
                            struct span cores);

/* Adds a GPU to each domain. */
void add_four_gpus(struct scene *scene, enum gpu_vendor vendor);
void add_intel_cards(struct scene *scene); /* of two tiles each */

/* Makes a new step, whose environment is some NAME=VALUE strings. */
#define new_step(scene, tasks, ...) new_step_in(scene, tasks, (char *[]){__VA_ARGS__, NULL})
void new_step_in(struct scene *scene, unsigned tasks, char *const *environment);

/* Makes a new step in the environment of one of the plan's tasks. */
void new_inner_step(struct scene *scene, unsigned tasks, unsigned outer_task);

void give_gpus(struct scene *scene, const char *list, bool confined);

/* Returns false, with the scene's error set, if the step is refused. */
bool try_plan(struct scene *scene, const char *policy);
#define plan(scene, policy) assert_true(try_plan(scene, policy))

/* Each returns one word for each task. A variable is as the task finds it: "-" if unset, and "''"
 * if empty. A task with no adapter has "-". */
const char *variable(struct scene *scene, const char *name);
const char *adapters(struct scene *scene);
const char *gpus(struct scene *scene);
const char *domains(struct scene *scene); /* that of the first core */

bool has_note(const struct scene *scene, enum libbind_note kind, const char *words);
