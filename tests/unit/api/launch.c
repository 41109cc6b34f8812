/* What a launch decides, as any launcher sees it. */
#include "../common.h"

#include <errno.h>
#include <libbind.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define SITE(...) ((char *[]){__VA_ARGS__, NULL})

struct scene {
    struct libbind_launch *launch;
    struct libbind_node *node;
    struct libbind_step *step;
    enum libbind_verdict verdict;
};

/* Decides a step of two tasks on two packages of four cores. */
static struct scene decide(char *const *site, const char *job, const char *step)
{
    struct scene scene = {libbind_launch_new(site, NULL),
                          libbind_node_load("pack:2 [numa] core:4 pu:1", NULL),
                          libbind_step_new(2, NULL), LIBBIND_VERDICT_BIND};

    libbind_launch_set(scene.launch, LIBBIND_LAUNCH_STEP_POLICY, step, NULL);
    libbind_launch_set(scene.launch, LIBBIND_LAUNCH_JOB_POLICY, job, NULL);
    scene.verdict = libbind_launch_decide(scene.launch, scene.node, scene.step, NULL);
    return scene;
}

static void finish(struct scene scene)
{
    libbind_launch_free(scene.launch);
    libbind_step_free(scene.step);
    libbind_node_free(scene.node);
}

static void assert_policy(const struct libbind_launch *launch, const char *expected)
{
    char *text = libbind_policy_text(libbind_launch_policy(launch), NULL);

    assert_string_equal(text, expected);
    libbind_free(text);
}

static bool says(const struct libbind_launch *launch, const char *part)
{
    const char *line;

    for (unsigned i = 0; (line = libbind_launch_message(launch, i, NULL)); i++) {
        if (strstr(line, part))
            return true;
    }
    return false;
}

TEST(words_are_layered_and_failures_refuse_only_a_job_that_asked)
{
    const struct {
        char *const *site;
        const char *job;
        const char *step;
        const char *policy;
        enum libbind_verdict verdict;
    } rows[] = {
        {(char *[]){NULL}, NULL, NULL, "auto", LIBBIND_VERDICT_BIND},
        {SITE("default=safe"), NULL, "verbose", "safe,verbose", LIBBIND_VERDICT_BIND},
        {SITE("default=safe"), "fabric=tcp", NULL, "safe,fabric=tcp", LIBBIND_VERDICT_BIND},
        {SITE("default=safe"), "threads=2", NULL, "auto,threads=2", LIBBIND_VERDICT_BIND},
        {SITE("default=smt=1"), "threads=2", "mem=bind", "auto,smt=1,mem=bind",
         LIBBIND_VERDICT_BIND},
        {SITE("default=off"), "threads=2", " +mem=bind", "auto,threads=2,mem=bind",
         LIBBIND_VERDICT_BIND},
        {SITE("default=auto"), "thraeds=2", "threads=2", "auto,threads=2", LIBBIND_VERDICT_BIND},
        {SITE("default=threads=9"), NULL, NULL, "auto,threads=9", LIBBIND_VERDICT_LEAVE},
        {SITE("default=auto"), "threads=9", NULL, "auto,threads=9", LIBBIND_VERDICT_REFUSE},
        {SITE("log-only"), "threads=9", NULL, "auto,threads=9", LIBBIND_VERDICT_LEAVE},
        {SITE("default=off"), NULL, "thraeds=2", "off", LIBBIND_VERDICT_REFUSE},
    };

    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        struct scene scene = decide(rows[i].site, rows[i].job, rows[i].step);
        assert_policy(scene.launch, rows[i].policy);
        assert_int_equal(scene.verdict, rows[i].verdict);
        finish(scene);
    }
}

TEST(the_most_particular_default_wins)
{
    struct libbind_launch *launch = libbind_launch_new(
        SITE("default.gpu=gpu=split", "whole-node=compact", "default=off"), NULL);

    libbind_launch_set(launch, LIBBIND_LAUNCH_PARTITION, "gpus", NULL);
    assert_policy(launch, "off");
    libbind_launch_set(launch, LIBBIND_LAUNCH_WHOLE_NODE, "", NULL);
    assert_policy(launch, "compact");
    libbind_launch_set(launch, LIBBIND_LAUNCH_PARTITION, "gpu", NULL);
    assert_policy(launch, "auto,gpu=split");
    libbind_launch_free(launch);
}

TEST(a_sites_mistake_is_quoted_and_turns_its_default_off)
{
    char *const arguments[] = {
        "defualt=off", "default=of",    "default=",     "default.=off", "default.a",
        "default.a=x", "whole-node=no", "reserve=many", "state=run",    "state=/a:b",
        "log-only=no", "adapters=",     "record=yes"};

    for (size_t i = 0; i < sizeof arguments / sizeof *arguments; i++) {
        struct scene scene = decide(SITE("default=auto", arguments[i]), NULL, NULL);
        assert_true(says(scene.launch, arguments[i]));
        assert_policy(scene.launch, "off");
        assert_string_equal(libbind_launch_site(scene.launch, LIBBIND_SITE_STATE),
                            "/run/bind-policy");
        finish(scene);
    }
}

TEST(a_policy_tells_who_gave_a_word)
{
    struct scene scene = decide(SITE("default=gpu=split"), "threads=2", NULL);
    const struct libbind_policy *policy = libbind_launch_policy(scene.launch);
    char *word = libbind_policy_word(policy, "gpu", NULL);

    assert_string_equal(word, "gpu=split");
    assert_int_equal(libbind_policy_origin(policy, "gpu"), LIBBIND_ORIGIN_SITE);
    assert_int_equal(libbind_policy_origin(policy, "threads"), LIBBIND_ORIGIN_JOB);
    assert_int_equal(libbind_policy_origin(policy, "mem"), LIBBIND_ORIGIN_NONE);
    assert_int_equal(libbind_policy_origin(policy, "nonsense"), LIBBIND_ORIGIN_NONE);
    libbind_free(word);
    finish(scene);
}

static int keep_last(void *copy, unsigned task, const struct libbind_binding *binding, size_t size)
{
    (void)task;
    free(*(void **)copy);
    *(void **)copy = memcpy(malloc(size), binding, size);
    return 0;
}

TEST(a_copy_of_a_binding_has_the_plans_variables_and_a_mask_is_numeric)
{
    struct scene scene = decide(NULL, "threads=2", NULL);
    const struct libbind_plan *plan = libbind_launch_plan(scene.launch);
    struct libbind_binding *copy = NULL;
    unsigned long mask;

    assert_int_equal(libbind_plan_bindings(plan, keep_last, &copy, NULL), 0);
    assert_string_equal(libbind_binding_variable(copy, 0), "OMP_NUM_THREADS=2");
    assert_true(libbind_binding_chooses_cpus(copy));
    assert_int_equal(libbind_plan_mask(plan, 1, LIBBIND_TASK_CPUS, &mask, sizeof mask, NULL), 0);
    assert_int_equal(mask, 0x30);
    free(copy);
    finish(scene);
}

static int count_and_fail(void *calls, unsigned task, const struct libbind_binding *binding,
                          size_t size)
{
    (void)task, (void)binding, (void)size;
    ++*(int *)calls;
    errno = ENOSPC;
    return -1;
}

TEST(bindings_stop_at_the_first_that_is_not_taken)
{
    struct scene scene = decide(NULL, "threads=2", NULL);
    const struct libbind_plan *plan = libbind_launch_plan(scene.launch);
    struct libbind_error *error = NULL;
    int calls = 0;

    assert_int_equal(libbind_plan_bindings(plan, count_and_fail, &calls, &error), -1);
    assert_int_equal(calls, 1);
    assert_non_null(strstr(libbind_error_message(error), strerror(ENOSPC)));
    assert_int_equal(libbind_plan_bindings(plan, NULL, NULL, NULL), -1);
    libbind_error_free(error);
    finish(scene);
}

/* Fails unless the task was told what the file said, and then empties the file. */
static int empty_file(void *path, unsigned task, const struct libbind_binding *binding, size_t size)
{
    const char *variable;

    (void)task, (void)size;
    for (unsigned i = 0; (variable = libbind_binding_variable(binding, i)); i++) {
        if (strcmp(variable, "OMPI_MCA_osc=^rdma,ucx") == 0)
            return truncate(path, 0);
    }
    return -1;
}

TEST(open_mpis_files_are_read_once_for_all_bindings)
{
    static const char line[] = "osc = ^rdma\n";
    char variable[] = "OMPI_MCA_mca_base_param_files=/tmp/mca-XXXXXX";
    char *path = strchr(variable, '/');
    int file = mkstemp(path);
    struct libbind_policy *policy = libbind_policy_parse(NULL, "avoid=ucx-osc", NULL);
    struct libbind_node *node = libbind_node_discover(NULL, NULL);
    struct libbind_step *step = libbind_step_new(3, NULL);

    assert_int_equal(write(file, line, strlen(line)), strlen(line));
    close(file);
    libbind_step_set_environment(step, (char *[]){variable, NULL}, NULL);

    struct libbind_plan *plan = libbind_plan_new(node, policy, step, NULL);
    int result = libbind_plan_bindings(plan, empty_file, path, NULL);
    unlink(path);
    assert_int_equal(result, 0);
    libbind_plan_free(plan);
    libbind_step_free(step);
    libbind_node_free(node);
    libbind_policy_free(policy);
}

TEST(a_plan_binds_another_process)
{
    struct libbind_policy *policy = libbind_policy_parse(NULL, "threads=1,smt=1", NULL);
    struct libbind_node *node = libbind_node_discover(NULL, NULL);
    struct libbind_step *step = libbind_step_new(1, NULL);
    cpu_set_t planned;
    cpu_set_t found;

    assert_int_equal(libbind_step_inherit(step, NULL), 0);
    struct libbind_plan *plan = libbind_plan_new(node, policy, step, NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        _exit(pause());
    int applied = libbind_plan_apply_to(plan, 0, child, NULL);
    sched_getaffinity(child, sizeof found, &found);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_int_equal(applied, 0);
    libbind_plan_mask(plan, 0, LIBBIND_TASK_CPUS, &planned, sizeof planned, NULL);
    assert_true(CPU_COUNT(&found) == 1 && CPU_EQUAL(&found, &planned));
    assert_int_equal(libbind_plan_apply_to(plan, 0, child, NULL), -1);
    libbind_plan_free(plan);
    libbind_step_free(step);
    libbind_node_free(node);
    libbind_policy_free(policy);
}

TEST(null_is_refused_where_it_has_no_default)
{
    size_t size;

    assert_null(libbind_plan_new(NULL, NULL, NULL, NULL));
    assert_null(libbind_ledger_plan(NULL, NULL, NULL, NULL, NULL));
    assert_null(libbind_ledger_open(NULL, NULL));
    assert_null(libbind_ledger_join(NULL, NULL, 0, NULL));
    assert_null(libbind_claims_read(NULL, NULL));
    assert_null(libbind_claims_list(NULL, 0, LIBBIND_TASK_CPUS, NULL));
    assert_null(libbind_plan_variables(NULL, 0, NULL));
    assert_null(libbind_plan_environment(NULL, 0, NULL));
    assert_int_equal(libbind_plan_bindings(NULL, keep_last, NULL, NULL), -1);
    assert_null(libbind_plan_task(NULL, 0, LIBBIND_TASK_CPUS, NULL));
    assert_null(libbind_plan_json(NULL, NULL));
    assert_int_equal(libbind_plan_json_pieces(NULL, NULL, NULL, NULL), -1);
    assert_null(libbind_plan_table(NULL, NULL));
    assert_null(libbind_plan_svg(NULL, NULL));
    assert_null(libbind_launch_record(NULL, NULL));
    assert_null(libbind_launch_script_variables(NULL, NULL, NULL));
    assert_int_equal(libbind_ledger_add(NULL, NULL, NULL), -1);
    assert_int_equal(libbind_launch_set(NULL, LIBBIND_LAUNCH_JOB, "1", NULL), -1);
    assert_int_equal(libbind_plan_mask(NULL, 0, LIBBIND_TASK_CPUS, &size, sizeof size, NULL), -1);
    assert_int_equal(libbind_plan_apply_to(NULL, 0, 0, NULL), -1);
    assert_int_equal(libbind_plan_apply(NULL, 0), EINVAL);
    assert_int_equal(libbind_binding_apply(NULL), EINVAL);
}

/* As where a launch has no plan, or no error. */
TEST(a_null_object_is_empty)
{
    assert_int_equal(libbind_error_code(NULL), 0);
    assert_string_equal(libbind_error_message(NULL), "");
    assert_int_equal(libbind_node_count(NULL, LIBBIND_PART_CPU), 0);
    assert_int_equal(libbind_plan_tasks(NULL), 0);
    assert_int_equal(libbind_plan_threads(NULL, 0), 0);
    assert_null(libbind_plan_note(NULL, 0, NULL));
    assert_null(libbind_plan_note_id(NULL, 0, NULL));
    assert_false(libbind_binding_chooses_cpus(NULL));
    assert_null(libbind_binding_variable(NULL, 0));
    assert_null(libbind_claims_holder(NULL, 0, NULL));
    assert_null(libbind_launch_site(NULL, LIBBIND_SITE_STATE));
    assert_null(libbind_launch_policy(NULL));
    assert_int_equal(libbind_launch_needs(NULL, NULL, NULL), 0);
    assert_int_equal(libbind_launch_decide(NULL, NULL, NULL, NULL), LIBBIND_VERDICT_LEAVE);
    assert_null(libbind_launch_plan(NULL));
    assert_null(libbind_launch_error(NULL));
    assert_null(libbind_launch_message(NULL, 0, NULL));
    assert_null(libbind_launch_ledger(NULL, NULL, NULL));
    assert_int_equal(libbind_self_decide(NULL, NULL), LIBBIND_VERDICT_LEAVE);
    assert_int_equal(libbind_self_task(NULL), 0);
    assert_null(libbind_self_message(NULL, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_are_layered_and_failures_refuse_only_a_job_that_asked),
        cmocka_unit_test(the_most_particular_default_wins),
        cmocka_unit_test(a_sites_mistake_is_quoted_and_turns_its_default_off),
        cmocka_unit_test(a_policy_tells_who_gave_a_word),
        cmocka_unit_test(a_copy_of_a_binding_has_the_plans_variables_and_a_mask_is_numeric),
        cmocka_unit_test(bindings_stop_at_the_first_that_is_not_taken),
        cmocka_unit_test(open_mpis_files_are_read_once_for_all_bindings),
        cmocka_unit_test(a_plan_binds_another_process),
        cmocka_unit_test(null_is_refused_where_it_has_no_default),
        cmocka_unit_test(a_null_object_is_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
