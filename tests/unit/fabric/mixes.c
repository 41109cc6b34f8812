/* mixes COUNT PROGRAM: plans seeded mixes of steps, runs PROGRAM (open-context) as every task, and
 * holds what the real libpsm2 asked of the stand-in driver to the plans. The steps of a mix all
 * hold their contexts at once. It needs the driver preloaded, three units and FAKEHFI_LOG. */
#include "support.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    UNITS = 3,
    MAX_UNIT_CONTEXTS = 4,
    MAX_STEPS = 3,
};

static const char *const policies[] = {"auto", "fabric=psm2", "fabric=psm2", "share=2", "share=3"};
static const char *const cpu_lists[] = {NULL, NULL, "0-3", "3-4"};
static char *const settings[] = {
    NULL,
    NULL,
    NULL,
    NULL,
    "HFI_UNIT=0",
    "PSM2_MAX_CONTEXTS_PER_JOB=2",
    "PSM2_RANKS_PER_CONTEXT=3",
    "FI_PSM2_UUID=00000000-0000-0000-0000-000000000001",
};

static unsigned long mix_count;
static char *program;
static char *preload;
static const char *first_unit;
static const char *log_path;
static unsigned tasks_run;
static unsigned tasks_sharing;

struct mix {
    struct request request;
    struct result *steps[MAX_STEPS];
    unsigned step_count;
    int opened[2]; /* ends when every task has its endpoint */
    int release[2];
};

/* A unit with no contexts stands for one that is down, since its tasks would be refused. */
static void write_contexts(unsigned unit, unsigned contexts)
{
    struct text path = {0};

    text_add(&path, "%.*s%u/nctxts", (int)strlen(first_unit) - 1, first_unit, unit);
    FILE *file = fopen(text_string(&path), "w");
    assert_non_null(file);
    fprintf(file, "%u\n", contexts);
    fclose(file);
    text_clear(&path);
}

/* Such a task goes by this machine's CPUs, which are not those of the planned node. */
static bool a_task_chooses(const struct fabric_plan *fabric)
{
    for (unsigned task = 0; task < fabric->task_count; task++)
        if (fabric->tasks[task].chooses)
            return true;
    return false;
}

/* An undeclared step has no claim for a later one to respect, so it ends the mix. A step that would
 * crash Debian's libpsm2 is not run. */
static void plan_steps(struct mix *mix, uint64_t *seed)
{
    struct request *request = &mix->request;
    unsigned wanted = 1 + draw(seed, MAX_STEPS);

    while (mix->step_count == 0 || wanted > 0) {
        if (mix->step_count == 0)
            request->claims = new_claims();
        request->policy = policies[draw(seed, COUNT_OF(policies))];
        request->tasks = 1 + draw(seed, 9);
        request->cpus = cpu_lists[draw(seed, COUNT_OF(cpu_lists))];
        /* A plan adds to the step's own list, which must have the driver. */
        request->environment[0] = preload;
        request->environment[1] = settings[draw(seed, COUNT_OF(settings))];
        wanted -= wanted > 0;

        struct result *step = try_plan(*request);
        if (!step->plan || !step->plan->fabric->tasks || a_task_chooses(step->plan->fabric) ||
            step->plan->fabric->ways > step->plan->fabric->provider->safe_ways)
            continue;
        mix->steps[mix->step_count++] = step;
        if (!step->plan->fabric->declared)
            return;
    }
}

static void start_task(const struct mix *mix, const struct result *step, unsigned task)
{
    if (fork() != 0)
        return;
    for (char **variable = libbind_plan_environment(step->plan, task, NULL); *variable; variable++)
        putenv(*variable);
    setenv("FAKEHFI_TAG", step->step->name, 1);
    dup2(mix->release[0], STDIN_FILENO);
    dup2(mix->opened[1], STDOUT_FILENO);
    execl(program, program, NULL);
    _exit(EXIT_FAILURE);
}

static void run_tasks(struct mix *mix)
{
    char byte;

    assert_false(pipe2(mix->opened, O_CLOEXEC) || pipe2(mix->release, O_CLOEXEC));
    for (unsigned i = 0; i < mix->step_count; i++)
        for (unsigned task = 0; task < mix->steps[i]->plan->placement.task_count; task++)
            start_task(mix, mix->steps[i], task);
    close(mix->opened[1]);
    assert_int_equal(read(mix->opened[0], &byte, 1), 0);
    close(mix->opened[0]);
    close(mix->release[0]);
    close(mix->release[1]);
    for (int status; wait(&status) > 0; tasks_run++)
        assert_int_equal(status, 0);
}

static unsigned count_in(const char *log, const char *words)
{
    unsigned count = 0;

    for (; (log = strstr(log, words)); log++)
        count++;
    return count;
}

static void check_step(const struct result *step, const char *log)
{
    const struct fabric_plan *fabric = step->plan->fabric;

    for (unsigned i = 0; i < fabric->holding_count; i++) {
        const struct holding *holding = &fabric->holdings[i];
        struct text request = {0};

        text_add(&request, "tag=%s unit=%u subctxt_cnt=%u subctxt_id=%u ", step->step->name,
                 holding->unit, holding->ways > 1 ? holding->ways : 0, holding->number);
        if (count_in(log, request.data) != holding->slots)
            fail_msg("expected %u of '%s' in\n%s", holding->slots, request.data, log);
        tasks_sharing += holding->ways > 1 ? holding->slots : 0;
        text_clear(&request);
    }
}

static void check_log(const struct mix *mix)
{
    FILE *file = fopen(log_path, "r");
    char *log = NULL;
    size_t capacity = 0;
    unsigned tasks = 0;

    assert_non_null(file);
    assert_true(getdelim(&log, &capacity, '\0', file) > 0);
    for (unsigned i = 0; i < mix->step_count; i++) {
        check_step(mix->steps[i], log);
        tasks += mix->steps[i]->plan->placement.task_count;
    }
    assert_int_equal(count_in(log, "\n"), tasks);
    assert_int_equal(count_in(log, " OK\n"), tasks);
    free(log);
    fclose(file);
    unlink(log_path);
}

static void libpsm2_asks_for_the_planned_contexts(void **state)
{
    for (uint64_t run = 0; run < mix_count; run++) {
        uint64_t seed = run;
        struct mix mix = {0};

        for (unsigned unit = 0; unit < UNITS; unit++) {
            bool up = unit == 0 || draw(&seed, 2);

            mix.request.contexts[unit] = up ? 1 + draw(&seed, MAX_UNIT_CONTEXTS) : 0;
            write_contexts(unit, mix.request.contexts[unit]);
        }
        plan_steps(&mix, &seed);
        run_tasks(&mix);
        check_log(&mix);
        forget_results(state);
    }
    printf("%lu mixes, %u tasks, %u in shared contexts\n", mix_count, tasks_run, tasks_sharing);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {FABRIC_TEST(libpsm2_asks_for_the_planned_contexts)};
    const char *driver = getenv("LD_PRELOAD");

    first_unit = getenv("HFI_SYSFS_PATH");
    log_path = getenv("FAKEHFI_LOG");
    if (argc != 3 || !first_unit || !log_path || !driver ||
        asprintf(&preload, "LD_PRELOAD=%s", driver) < 0) {
        fputs("usage: LD_PRELOAD=DRIVER HFI_SYSFS_PATH=UNIT FAKEHFI_LOG=FILE mixes COUNT PROGRAM\n",
              stderr);
        return 2;
    }
    mix_count = strtoul(argv[1], NULL, 10);
    program = argv[2];
    return cmocka_run_group_tests(tests, NULL, NULL);
}
