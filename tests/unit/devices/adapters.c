/* Which adapters each task gets, and how they are named to the runtimes. */
#include "scene.h"

#include <stdio.h>

static struct adapter *add_port(struct scene *scene, const char *name, struct span cores)
{
    return add_adapter(scene, ADAPTER_INFINIBAND, name, cores);
}

static void put_under(struct slot *slot, unsigned host_bridge, unsigned pci_switch)
{
    slot->bridges[0] = host_bridge;
    slot->bridges[1] = pci_switch;
    slot->bridge_count = 2;
}

static const char *adapters_of(struct scene *scene, unsigned tasks, const char *policy)
{
    new_step(scene, tasks, NULL);
    plan(scene, policy);
    return adapters(scene);
}

static void each_task_gets_the_nearest(void **state)
{
    struct scene *scene = *state;

    assert_string_equal(adapters_of(scene, 2, "nic=pin"), "- -");
    add_port(scene, "b", DOMAIN(3));
    add_port(scene, "a", DOMAIN(1));
    assert_string_equal(adapters_of(scene, 4, ""), "a a b b");
    assert_true(has_note(scene, LIBBIND_NOTE_REASON, "2 tasks have no adapter beside their cores"));
    assert_string_equal(adapters_of(scene, 4, "nic=off"), "- - - -");
}

static void tasks_with_a_choice_even_out_the_loads(void **state)
{
    struct scene *scene = *state;

    add_port(scene, "a", DOMAIN(0));
    add_port(scene, "b", DOMAIN(1));
    assert_string_equal(adapters_of(scene, 8, ""), "a a b b a b a b");

    /* Three tasks are beside `b`, and the others are equally far from both. */
    new_step(scene, 6, NULL);
    assert_int_equal(libbind_step_set_text(scene->step, LIBBIND_STEP_CPUS, "5-10", NULL), 0);
    plan(scene, "");
    assert_string_equal(adapters(scene), "b b b a a a");
}

static void the_adapters_of_one_domain_are_equals(void **state)
{
    struct scene *scene = *state;

    use_topology(scene, "pack:1 [numa] l3:4 core:4 pu:1");
    add_port(scene, "a", (struct span){0, 4});
    add_port(scene, "b", (struct span){4, 4});
    assert_string_equal(adapters_of(scene, 4, ""), "a b a b");
    assert_false(has_note(scene, LIBBIND_NOTE_REASON, "no adapter beside"));
}

static void a_task_that_spans_several_keeps_them_all(void **state)
{
    struct scene *scene = *state;

    add_port(scene, "a", DOMAIN(0));
    add_port(scene, "c", DOMAIN(2));
    add_port(scene, "b", DOMAIN(1));
    assert_string_equal(adapters_of(scene, 1, ""), "a,c,b");
    assert_string_equal(adapters_of(scene, 2, ""), "a,b c");
}

static void a_domain_between_two_parts_of_another_is_not_missed(void **state)
{
    struct scene *scene = *state;

    use_topology(scene, "pack:1 l3:3 [numa] core:4 pu:1");
    for (unsigned core = 8; core < 12; core++)
        scene->node->cores[core].domain = 0;
    scene->node->domain_count = 2;
    add_port(scene, "a", DOMAIN(0));
    add_port(scene, "b", DOMAIN(1));
    assert_string_equal(adapters_of(scene, 1, ""), "a,b");
}

static void few_tasks_leave_no_equal_adapter_idle(void **state)
{
    struct scene *scene = *state;

    use_topology(scene, "core:8 pu:1");
    for (const char **name = (const char *[]){"a", "b", "c", "d", NULL}; *name; name++)
        add_port(scene, *name, PACKAGE(0));
    assert_string_equal(adapters_of(scene, 1, ""), "a,b,c,d");
    assert_string_equal(adapters_of(scene, 2, ""), "a,b c,d");
    assert_string_equal(adapters_of(scene, 5, ""), "a b c d a");
}

static void the_adapter_follows_the_gpus_pci_switch(void **state)
{
    struct scene *scene = *state;

    use_topology(scene, "core:8 pu:1");
    put_under(&add_gpu(scene, VENDOR_NVIDIA, PACKAGE(0))->slot, 1, 11);
    put_under(&add_gpu(scene, VENDOR_NVIDIA, PACKAGE(0))->slot, 1, 12);
    put_under(&add_port(scene, "other", PACKAGE(0))->slot, 2, 21);
    put_under(&add_port(scene, "second", PACKAGE(0))->slot, 1, 12);
    put_under(&add_port(scene, "first", PACKAGE(0))->slot, 1, 11);
    assert_string_equal(adapters_of(scene, 2, "gpu=split,order=gpu"), "first second");
    assert_string_equal(adapters_of(scene, 1, "gpu=split"), "second,first");
}

static void the_adapter_follows_a_remote_gpu(void **state)
{
    struct scene *scene = *state;

    add_gpu(scene, VENDOR_NVIDIA, DOMAIN(3));
    add_port(scene, "a", DOMAIN(0));
    add_port(scene, "b", DOMAIN(3));
    assert_string_equal(adapters_of(scene, 1, "cpus=0-3,gpu=split"), "b");
}

static void a_lone_task_that_sees_every_gpu_keeps_every_adapter(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    add_port(scene, "a", PACKAGE(0));
    add_port(scene, "b", PACKAGE(1));
    assert_string_equal(adapters_of(scene, 1, "gpu=all"), "a,b");
    assert_string_equal(adapters_of(scene, 1, "gpu=1"), "a");
}

static void pinned_tasks_with_equal_gpus_get_equally_many(void **state)
{
    struct scene *scene = *state;

    for (unsigned i = 0; i < 6; i++)
        add_gpu(scene, VENDOR_NVIDIA, PACKAGE(i / 3));
    for (unsigned i = 0; i < 8; i++)
        add_port(scene, (char[]){(char)('a' + i), '\0'}, PACKAGE(i / 4));
    assert_string_equal(adapters_of(scene, 3, "gpu=1,order=gpu"), "a,b c,d e,f,g,h");
    assert_string_equal(adapters_of(scene, 3, "gpu=1,order=gpu,nic=pin"), "a,b c,d e,f");
    assert_string_equal(adapters_of(scene, 5, "gpu=1,order=gpu,nic=pin"), "a b c e f");

    /* The task with a GPU on each package keeps adapters on both. */
    assert_string_equal(adapters_of(scene, 3, "gpu=split,order=gpu,nic=pin"),
                        "a,b,c,d a,b,e,f e,f,g,h");
}

static void a_task_that_is_cut_keeps_the_adapter_beside_its_cores(void **state)
{
    struct scene *scene = *state;

    for (unsigned i = 0; i < 6; i++)
        add_gpu(scene, VENDOR_NVIDIA, PACKAGE(i / 3));
    add_port(scene, "a", PACKAGE(0));
    add_port(scene, "b", PACKAGE(1));
    new_step(scene, 2, NULL);
    assert_false(libbind_step_set_task_cpus(scene->step, 0, "0", NULL) ||
                 libbind_step_set_task_cpus(scene->step, 1, "8", NULL) ||
                 libbind_step_set_task_gpus(scene->step, 0, "0,1", NULL) ||
                 libbind_step_set_task_gpus(scene->step, 1, "2,3", NULL));
    plan(scene, "nic=pin");
    assert_string_equal(adapters(scene), "a b");
}

static void slices_of_unknown_cards_leave_it_to_the_cores(void **state)
{
    struct scene *scene = *state;

    add_four_gpus(scene, VENDOR_NVIDIA);
    add_port(scene, "a", PACKAGE(0));
    add_port(scene, "b", PACKAGE(1));
    new_step(scene, 8, NULL);
    give_gpus(scene, "0-7", false);
    plan(scene, "gpu=split");
    assert_string_equal(adapters(scene), "a a a a b b b b");
    assert_false(has_note(scene, LIBBIND_NOTE_REASON, "beside its GPU"));
}

static void lesser_ports_are_passed_over(void **state)
{
    struct scene *scene = *state;

    add_port(scene, "roce", DOMAIN(0))->ethernet = true;
    add_port(scene, "down", DOMAIN(0))->active = false;
    assert_string_equal(adapters_of(scene, 2, ""), "roce roce");
    add_port(scene, "down2", DOMAIN(0))->active = false;
    adapters_of(scene, 2, "");
    assert_true(has_note(scene, LIBBIND_NOTE_REASON, "not used (down): down,down2"));
    add_port(scene, "slow", DOMAIN(1))->rate = 100;
    assert_string_equal(adapters_of(scene, 2, ""), "slow slow");
    add_port(scene, "fast", DOMAIN(2))->rate = 400;
    assert_string_equal(adapters_of(scene, 2, ""), "fast fast");
    add_adapter(scene, ADAPTER_SLINGSHOT, "hsn0", DOMAIN(3));
    assert_string_equal(adapters_of(scene, 2, ""), "hsn0 hsn0");
}

static void the_sites_list_replaces_those_guesses(void **state)
{
    struct scene *scene = *state;

    add_port(scene, "roce", DOMAIN(0))->ethernet = true;
    add_port(scene, "down", DOMAIN(0))->active = false;
    add_port(scene, "storage", DOMAIN(2));
    assert_int_equal(libbind_node_set_adapters(scene->node, "roce,down", NULL), 0);
    assert_string_equal(adapters_of(scene, 2, "nic=pin"), "roce roce");
    assert_string_equal(variable(scene, "UCX_NET_DEVICES"), "roce:1 roce:1");

    assert_int_equal(libbind_node_set_adapters(scene->node, "down", NULL), 0);
    assert_string_equal(adapters_of(scene, 2, "nic=pin"), "- -");
    assert_string_equal(variable(scene, "UCX_NET_DEVICES"), "- -");
}

static void adapters_are_named_only_on_request_and_where_there_is_a_choice(void **state)
{
    struct scene *scene = *state;

    add_port(scene, "mlx5_0", PACKAGE(0));
    add_port(scene, "mlx5_1", PACKAGE(1))->active = false;
    adapters_of(scene, 2, "nic=pin");
    assert_string_equal(variable(scene, "UCX_NET_DEVICES"), "- -");
    assert_true(has_note(scene, LIBBIND_NOTE_REASON, "nic=pin names no adapter: only one"));

    scene->node->adapters[1].active = true;
    adapters_of(scene, 2, "");
    assert_string_equal(variable(scene, "UCX_NET_DEVICES"), "- -");
}

static void verbs_runtimes_get_their_own_forms(void **state)
{
    struct scene *scene = *state;

    add_port(scene, "mlx5_1", PACKAGE(0));
    add_port(scene, "mlx5_10", PACKAGE(1))->port = 2;
    adapters_of(scene, 2, "nic=pin");
    assert_string_equal(variable(scene, "UCX_NET_DEVICES"), "mlx5_1:1 mlx5_10:2");
    assert_string_equal(variable(scene, "NCCL_IB_HCA"), "=mlx5_1:1 =mlx5_10:2");
    assert_string_equal(variable(scene, "PSM3_NIC"), "mlx5_1 mlx5_10");
    assert_string_equal(variable(scene, "FI_VERBS_DEVICE_NAME"), "- mlx5_10");
    assert_string_equal(variable(scene, "FI_CXI_DEVICE_NAME"), "- -");

    adapters_of(scene, 1, "nic=pin");
    assert_string_equal(variable(scene, "UCX_NET_DEVICES"), "mlx5_1:1,mlx5_10:2");
    assert_string_equal(variable(scene, "NCCL_IB_HCA"), "=mlx5_1:1,mlx5_10:2");
    assert_string_equal(variable(scene, "PSM3_NIC"), "-");
    assert_string_equal(variable(scene, "FI_VERBS_DEVICE_NAME"), "-");

    new_step(scene, 2, "UCX_NET_DEVICES=all");
    plan(scene, "nic=pin");
    assert_string_equal(variable(scene, "UCX_NET_DEVICES"), "all all");
}

static void slingshot_is_named_as_libfabric_names_it(void **state)
{
    struct scene *scene = *state;

    for (unsigned i = 0; i < 2; i++) {
        struct adapter *adapter = add_adapter(scene, ADAPTER_SLINGSHOT, "hsn", PACKAGE(i));

        snprintf(adapter->device, sizeof(adapter->device), "cxi%u", i);
    }
    adapters_of(scene, 2, "nic=pin");
    assert_string_equal(variable(scene, "FI_CXI_DEVICE_NAME"), "cxi0 cxi1");
    assert_string_equal(variable(scene, "UCX_NET_DEVICES"), "- -");

    new_step(scene, 2, "MPICH_OFI_NIC_POLICY=GPU");
    plan(scene, "nic=pin");
    assert_string_equal(variable(scene, "FI_CXI_DEVICE_NAME"), "- -");
}

static void efa_is_named_only_to_libfabric(void **state)
{
    struct scene *scene = *state;

    add_adapter(scene, ADAPTER_EFA, "rdmap1s0", DOMAIN(0));
    add_adapter(scene, ADAPTER_EFA, "rdmap2s0", DOMAIN(1));
    add_adapter(scene, ADAPTER_EFA, "rdmap3s0", DOMAIN(2));
    adapters_of(scene, 2, "nic=pin");
    assert_string_equal(variable(scene, "FI_EFA_IFACE"), "rdmap1s0,rdmap2s0 rdmap3s0");
    assert_string_equal(variable(scene, "NCCL_IB_HCA"), "- -");
}

static void the_most_tasks_load_equal_adapters_equally(void **state)
{
    struct scene *scene = *state;
    unsigned loads[8] = {0};

    for (unsigned i = 0; i < COUNT_OF(loads); i++)
        add_port(scene, "a", PACKAGE(i % 2));
    new_step(scene, MAX_TASKS, NULL);
    plan(scene, "");
    for (const struct task *task = scene->plan->placement.tasks;
         task < scene->plan->placement.tasks + MAX_TASKS; task++) {
        unsigned adapter =
            scene->plan->adapters
                .list[scene->plan->adapters.of_task[task - scene->plan->placement.tasks].first];

        assert_int_equal(scene->plan->adapters.of_task[task - scene->plan->placement.tasks].count,
                         1);
        assert_true(span_within(task->cores, scene->node->adapters[adapter].slot.cores));
        loads[adapter]++;
    }
    for (unsigned i = 0; i < COUNT_OF(loads); i++)
        assert_int_equal(loads[i], MAX_TASKS / COUNT_OF(loads));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(each_task_gets_the_nearest),
        SCENE_TEST(tasks_with_a_choice_even_out_the_loads),
        SCENE_TEST(the_adapters_of_one_domain_are_equals),
        SCENE_TEST(a_task_that_spans_several_keeps_them_all),
        SCENE_TEST(a_domain_between_two_parts_of_another_is_not_missed),
        SCENE_TEST(few_tasks_leave_no_equal_adapter_idle),
        SCENE_TEST(the_adapter_follows_the_gpus_pci_switch),
        SCENE_TEST(the_adapter_follows_a_remote_gpu),
        SCENE_TEST(a_lone_task_that_sees_every_gpu_keeps_every_adapter),
        SCENE_TEST(pinned_tasks_with_equal_gpus_get_equally_many),
        SCENE_TEST(a_task_that_is_cut_keeps_the_adapter_beside_its_cores),
        SCENE_TEST(slices_of_unknown_cards_leave_it_to_the_cores),
        SCENE_TEST(lesser_ports_are_passed_over),
        SCENE_TEST(the_sites_list_replaces_those_guesses),
        SCENE_TEST(adapters_are_named_only_on_request_and_where_there_is_a_choice),
        SCENE_TEST(verbs_runtimes_get_their_own_forms),
        SCENE_TEST(slingshot_is_named_as_libfabric_names_it),
        SCENE_TEST(efa_is_named_only_to_libfabric),
        SCENE_TEST(the_most_tasks_load_equal_adapters_equally),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
