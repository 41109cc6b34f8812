/* Draws a step as it runs, by handing its masks to the planner as the user's own binding. */
#include "audit.h"

#include "allocate.h"
#include "report.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>

/* Without these the picture would show devices that the planner chose, not the tasks. */
#define MASKS_ALONE "auto,gpu=off,nic=off,fabric=off"

static unsigned interest(const struct step *step)
{
    bool faulty = false;
    for (enum finding finding = 0; finding < FINDING_COUNT; finding++)
        faulty |= step->details[finding] != NULL;
    return faulty ? 2 : step->busy > 0;
}

static bool copy_masks(struct libbind_step *copy, const struct step *step,
                       struct libbind_error **error)
{
    char *list = list_text(step->cpus);
    bool copied = libbind_step_set_text(copy, LIBBIND_STEP_CPUS, list, error) == 0;
    free(list);
    for (unsigned i = 0; copied && i < step->task_count; i++) {
        list = list_text(step->tasks[i]->cpus);
        copied = libbind_step_set_task_cpus(copy, i, list, error) == 0;
        free(list);
    }
    return copied;
}

/* The heading names the policy, which the tasks never had. */
static json_t *with_true_heading(const char *svg)
{
    const char *policy = strstr(svg, MASKS_ALONE);
    char *changed = format_text("%.*sthe masks seen by audit%s", (int)(policy - svg), svg,
                                policy + strlen(MASKS_ALONE));
    json_t *picture = text_value(changed);
    free(changed);
    return picture;
}

json_t *draw_node(struct audit *audit)
{
    const struct step *step = audit->steps[0];
    for (size_t i = 1; i < audit->step_count; i++)
        if (interest(audit->steps[i]) > interest(step))
            step = audit->steps[i];

    struct libbind_error *error = NULL;
    struct libbind_policy *policy = libbind_policy_parse(NULL, MASKS_ALONE, &error);
    struct libbind_step *copy =
        policy ? libbind_step_new((unsigned)step->task_count, &error) : NULL;
    struct libbind_plan *plan = NULL;
    if (copy && copy_masks(copy, step, &error))
        plan = libbind_plan_new(machine_node(audit->machine), policy, copy, &error);
    char *svg = plan ? libbind_plan_svg(plan, &error) : NULL;
    if (!svg)
        report_error(error);

    json_t *picture = svg ? with_true_heading(svg) : NULL;
    free(svg);
    libbind_plan_free(plan);
    libbind_step_free(copy);
    libbind_policy_free(policy);
    return picture;
}
