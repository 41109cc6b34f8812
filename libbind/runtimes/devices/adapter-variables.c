/* Names a task's adapters to the communication libraries, under nic=pin. */
#include "plan/devices/adapter-merits.h"
#include "runtimes/runtimes.h"

#include <string.h>
#include <strings.h>

enum {
    VERBS = 1 << ADAPTER_INFINIBAND | 1 << ADAPTER_OMNI_PATH,
    SLINGSHOT = 1 << ADAPTER_SLINGSHOT,
    EFA = 1 << ADAPTER_EFA,
};

enum form {
    FORM_PORTS,   /* "mlx5_0:1,mlx5_1:1" */
    FORM_DEVICES, /* "cxi0,cxi1" */
    FORM_DEVICE,  /* one name */
    FORM_PREFIX,  /* one name, which also selects every name that starts with it */
};

static const struct library {
    const char *variable;
    unsigned kinds; /* a bit for each adapter_kind */
    enum form form;
    const char *opening; /* of the value */
    const char *rival;   /* another variable with which the user may have chosen */
} libraries[] = {
    {"UCX_NET_DEVICES", VERBS, FORM_PORTS, "", NULL},
    /* Without the "=", NCCL takes each name for a prefix. */
    {"NCCL_IB_HCA", VERBS, FORM_PORTS, "=", NULL},
    {"FI_VERBS_DEVICE_NAME", VERBS, FORM_PREFIX, "", "FI_VERBS_IFACE"},
    {"PSM3_NIC", VERBS, FORM_DEVICE, "", "PSM3_MULTIRAIL"},
    /* Cray MPICH chooses among the devices that libfabric shows it, by their indexes. */
    {"FI_CXI_DEVICE_NAME", SLINGSHOT, FORM_DEVICES, "", "MPICH_OFI_NIC_POLICY"},
    {"FI_EFA_IFACE", EFA, FORM_DEVICES, "", NULL},
};

static bool starts_another_name(const struct libbind_node *node, const struct adapter *adapter)
{
    for (unsigned i = 0; i < node->adapter_count; i++) {
        const struct adapter *other = &node->adapters[i];

        if (other != adapter &&
            !strncasecmp(other->device, adapter->device, strlen(adapter->device)))
            return true;
    }
    return false;
}

/* Returns false where the library's variable cannot say exactly these adapters. */
static bool write_value(const struct libbind_plan *plan, struct span adapters,
                        const struct library *library, struct text *value)
{
    unsigned named = 0;

    for (unsigned i = adapters.first; i < span_end(adapters); i++) {
        const struct adapter *adapter = &plan->node->adapters[plan->adapters.list[i]];

        if (!(library->kinds >> adapter->kind & 1))
            continue;
        if (!*adapter->device ||
            (library->form == FORM_PREFIX && starts_another_name(plan->node, adapter)))
            return false;
        text_add_item(value, "%s", adapter->device);
        if (library->form == FORM_PORTS)
            text_add(value, ":%u", adapter->port);
        named++;
    }
    return library->form == FORM_PORTS || library->form == FORM_DEVICES ? named > 0 : named == 1;
}

static void write_variables(const struct libbind_plan *plan, struct variables *variables)
{
    if (plan->policy.nic != NIC_PIN || adapters_active(plan->node) < 2)
        return;
    for (const struct library *library = libraries; library < libraries + COUNT_OF(libraries);
         library++) {
        struct text value = {0};

        if (library->rival && user_variable(plan->step, library->rival))
            continue;
        if (write_value(plan, plan->adapters.of_task[variables->task], library, &value))
            variables_offer(variables, library->variable, "%s%s", library->opening,
                            text_string(&value));
        text_drop(&value, &variables->failed);
    }
}

const struct runtime adapter_runtime = {.variables = write_variables};
