/* Lines: three bytes that choose the node, the tasks and their GPUs; a policy; then the job's
 * environment, with its GPU lists, its fabric settings and the LIBBIND_SET of an outer launch. */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

/* Returns the last task's environment, or NULL if the step is refused. */
static char **launch(const uint8_t choices[3], const char *policy, char *const *environment)
{
    struct libbind_step *step = small_step(choices[1] % 20);

    REQUIRE(libbind_step_set_environment(step, environment, NULL) == 0);
    REQUIRE(libbind_step_set_number(step, LIBBIND_STEP_GPUS_CONFINED, choices[2] & 1, NULL) == 0);
    if (choices[2] & 2)
        REQUIRE(libbind_step_set_text(step, LIBBIND_STEP_GPUS, "1,3", NULL) == 0);

    struct libbind_plan *plan = checked_plan(small_node(choices[0]), policy, step);
    char **result = NULL;
    if (plan) {
        result = libbind_plan_environment(plan, libbind_plan_tasks(plan) - 1, NULL);
        REQUIRE(result);
    }
    libbind_plan_free(plan);
    libbind_step_free(step);
    return result;
}

static bool holds(char *const *environment, const char *entry)
{
    while (*environment && strcmp(*environment, entry) != 0)
        environment++;
    return *environment;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct lines lines = lines_split(data, size);
    char **outer = size >= 3 && lines.count >= 2 ? launch(data, lines.at[1], lines.at + 2) : NULL;

    if (outer) {
        /* A fuzzer seldom hits on a record's hashes, so the inner launches get real ones. */
        char **undone = launch(data, "off", outer);

        free(launch(data, lines.at[1], outer));
        if (undone && holds(lines.at + 2, "USER=me"))
            REQUIRE(holds(undone, "USER=me") || memmem(data, size, "LIBBIND_SET=", 12));
        free(undone);
    }
    free(outer);
    lines_free(lines);
    return 0;
}
