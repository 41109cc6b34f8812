/* Open MPI 4 and 5: avoid=, their part of fabric=tcp, and the second context that they take. Each
 * ignores the other's parameters.
 *
 * A framework's parameter lists the components to use or, after a ^, those to leave out. A variable
 * replaces the value in the parameter files whole, so that is merged in too. */
#include "base/strings.h"
#include "plan/fabric/fabric.h"
#include "runtimes/mca-files.h"
#include "runtimes/runtimes.h"

#include <string.h>

#define PREFIX "OMPI_MCA_"
#define SINGLE_COPY PREFIX "btl_vader_single_copy_mechanism"
#define SEPARATORS ", "

struct exclusion {
    const char *word;
    unsigned avoid; /* the value of avoid= that asks for it; 0 for fabric=tcp */
    const char *variable;
    const char *components;
};

static const struct exclusion exclusions[] = {
    {"avoid=xpmem", AVOID_XPMEM, PREFIX "smsc", "xpmem"},
    {"avoid=ucx-osc", AVOID_UCX_OSC, PREFIX "osc", "ucx"},
    {"fabric=tcp", 0, PREFIX "mtl", "psm2,ofi"},
};

static bool is_asked(const struct libbind_policy *policy, const struct exclusion *exclusion)
{
    return exclusion->avoid ? policy->avoid & exclusion->avoid : policy->fabric == FABRIC_TCP;
}

/* Adds the items of `list` that `others` lacks. */
static void add_difference(struct text *text, const char *list, const char *others)
{
    while (*(list += strspn(list, SEPARATORS))) {
        size_t length = strcspn(list, SEPARATORS);

        if (!list_has(others, SEPARATORS, list, length))
            text_add_item(text, "%.*s", (int)length, list);
        list += length;
    }
}

/* Whether a value chooses some components, and none but these. */
static bool insists_on(const char *value, const char *components)
{
    struct text rest = {0};

    add_difference(&rest, value, components);
    bool insists = *value && *value != '^' && rest.length == 0 && !rest.failed;
    text_clear(&rest);
    return insists;
}

static void note_conflict(const struct libbind_plan *plan, struct notes *notes, const char *word,
                          const char *variable, const char *components)
{
    const char *value = user_setting(plan->step, variable);

    if (value && insists_on(value, components))
        note_warning(notes, "open-mpi", "%s asks for what %s avoids, and stands; unset it",
                     variable, word);
}

static int review(const struct libbind_plan *plan, struct notes *notes,
                  struct libbind_error **error)
{
    (void)error;
    for (size_t i = 0; i < COUNT_OF(exclusions); i++)
        if (is_asked(&plan->policy, &exclusions[i]))
            note_conflict(plan, notes, exclusions[i].word, exclusions[i].variable,
                          exclusions[i].components);
    if (plan->policy.avoid & AVOID_XPMEM)
        note_conflict(plan, notes, "avoid=xpmem", SINGLE_COPY, "xpmem");
    return 0;
}

/* The user's value, or else the files'. This machine's files say nothing about another machine. */
static const char *value_in_force(const struct libbind_plan *plan, const char *variable,
                                  struct variables *variables)
{
    struct variables *known = variables->from_files;
    struct text text = {0};

    if (!variables_value(known, variable) && plan->node->live) {
        mca_file_value(plan->step, variable + strlen(PREFIX), &text);
        variables_impose(known, variable, text_string(&text));
        text_drop(&text, &known->failed);
    }
    variables->failed |= known->failed;

    const char *value = variables_value(known, variable);
    return value ? value : "";
}

/* Leaves out `components` besides those that the value in force does, but lets `restored` back in.
 */
static void exclude(const struct libbind_plan *plan, const char *variable, const char *components,
                    const char *restored, struct variables *variables)
{
    const char *own = user_setting(plan->step, variable);
    struct text merged = {0};

    if (own && insists_on(own, components))
        return;

    const char *list = value_in_force(plan, variable, variables);
    if (*list != '^')
        add_difference(&merged, list, components);

    bool chooses = merged.length > 0;
    if (!chooses) {
        list = *list == '^' ? list + 1 : "";
        add_difference(&merged, list, restored);
        add_difference(&merged, components, list);
    }
    variables_replace(variables, variable, "%s%s", chooses || !merged.length ? "" : "^",
                      text_string(&merged));
    text_drop(&merged, &variables->failed);
}

/* What the value in force says of a component. */
enum standing {
    EXCLUDED, /* by name */
    OMITTED,  /* from a list of others */
    ALLOWED,
    CHOSEN,
};

static enum standing standing_of(const struct libbind_plan *plan, const char *variable,
                                 const char *component, struct variables *variables)
{
    const char *list = value_in_force(plan, variable, variables);
    bool excludes = *list == '^' || !*list;
    bool listed = list_has(list + (*list == '^'), SEPARATORS, component, strlen(component));

    if (excludes)
        return listed ? EXCLUDED : ALLOWED;
    return listed ? CHOSEN : OMITTED;
}

/* From 4.1 a rank opens an endpoint for its MTL, which carries messages, and another for the ofi
 * BTL, which only one-sided windows use. */
static void keep_to_one_context(const struct libbind_plan *plan, struct variables *variables)
{
    enum standing btl = standing_of(plan, PREFIX "btl", "ofi", variables);
    bool has_mtl = standing_of(plan, PREFIX "pml", "cm", variables) >= ALLOWED &&
                   (standing_of(plan, PREFIX "mtl", "psm2", variables) >= ALLOWED ||
                    standing_of(plan, PREFIX "mtl", "ofi", variables) >= ALLOWED);

    /* What a file excludes is said again, as the program may have an Open MPI with other files. */
    if (has_mtl &&
        (btl == ALLOWED || (btl == EXCLUDED && !user_variable(plan->step, PREFIX "btl"))))
        exclude(plan, PREFIX "btl", "ofi", "", variables);
    /* Open MPI 4 then has only pt2pt for windows between nodes, and Debian's file excludes that. */
    if (has_mtl && btl == ALLOWED && !user_variable(plan->step, PREFIX "osc") &&
        standing_of(plan, PREFIX "osc", "pt2pt", variables) == EXCLUDED)
        exclude(plan, PREFIX "osc", plan->policy.avoid & AVOID_UCX_OSC ? "ucx" : "", "pt2pt",
                variables);
}

/* A site that chose another mechanism may have had to, as where ptrace is restricted. */
static void avoid_single_copy_by_xpmem(const struct libbind_plan *plan, struct variables *variables)
{
    const char *value = value_in_force(plan, SINGLE_COPY, variables);

    if (!*value || strcmp(value, "xpmem") == 0)
        variables_offer(variables, SINGLE_COPY, "cma");
}

static void write_variables(const struct libbind_plan *plan, struct variables *variables)
{
    for (size_t i = 0; i < COUNT_OF(exclusions); i++)
        if (is_asked(&plan->policy, &exclusions[i]))
            exclude(plan, exclusions[i].variable, exclusions[i].components, "", variables);
    if (plan->policy.avoid & AVOID_XPMEM)
        avoid_single_copy_by_xpmem(plan, variables);
    if (fabric_forbids_second_context(plan->fabric))
        keep_to_one_context(plan, variables);
}

const struct runtime openmpi_runtime = {.review = review, .variables = write_variables};
