/* The ledger's files and locks. */
#include "support.h"

#include "claims/ledger.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char *directory;

/* Each test runs in its ledger's directory. */
static int enter_directory(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");

    if (asprintf(&directory, "%s/ledger.XXXXXX", parent ? parent : P_tmpdir) < 0)
        return -1;
    return mkdtemp(directory) ? chdir(directory) : -1;
}

static int remove_directory(void **state)
{
    glob_t files;

    if (glob("*", 0, NULL, &files) == 0)
        for (size_t i = 0; i < files.gl_pathc; i++)
            unlink(files.gl_pathv[i]);
    globfree(&files);
    int result = rmdir(directory);
    free(directory);
    return result || forget_results(state);
}

static struct libbind_ledger *open_ledger(void)
{
    struct libbind_ledger *ledger = libbind_ledger_open(".", NULL);

    assert_non_null(ledger);
    return ledger;
}

static struct result *claim(struct libbind_ledger *ledger, unsigned contexts)
{
    return TRY(.contexts = {4}, .tasks = contexts, .policy = "share=1", .ledger = ledger);
}

static unsigned count_promised(void)
{
    struct libbind_claims *claims = libbind_claims_read(".", NULL);

    assert_non_null(claims);
    unsigned promised = libbind_claims_promised(claims, 0);
    libbind_claims_free(claims);
    return promised;
}

static int open_only_step_file(int flags)
{
    glob_t files;

    assert_int_equal(glob("ledger-*", 0, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, 1);
    int fd = open(files.gl_pathv[0], flags);
    globfree(&files);
    return fd;
}

static int lock(int fd, short type)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type});
}

/* The child exits with 0 if it got its claim, after `release` ends. It first closes `done`. */
static pid_t claim_in_child(const int done[2], const int release[2])
{
    pid_t child = fork();
    char byte;

    if (child != 0)
        return child;
    close(release[1]);
    struct result *result = claim(open_ledger(), 1);
    close(done[1]);
    _exit(read(release[0], &byte, 1) != 0 || !result->plan);
}

static void wait_for_end(const int pipe_ends[2])
{
    char byte;

    close(pipe_ends[1]);
    assert_int_equal(read(pipe_ends[0], &byte, 1), 0);
    close(pipe_ends[0]);
}

static void a_claim_lasts_until_it_is_closed(void **state)
{
    (void)state;
    struct libbind_ledger *first = open_ledger();
    struct libbind_ledger *second = open_ledger();

    assert_non_null(claim(first, 2)->plan);
    assert_complains(claim(first, 3), "2 promised to other steps");
    assert_non_null(claim(first, 1)->plan);
    assert_complains(claim(second, 2), "3 promised to other steps");
    libbind_ledger_close(first);
    assert_non_null(claim(second, 2)->plan);
    assert_int_equal(count_promised(), 2);
    libbind_ledger_close(second);
    assert_int_equal(count_promised(), 0);
}

static void a_killed_holders_claim_ends_whatever_a_reader_locks(void **state)
{
    (void)state;
    int done[2] = {0};
    int release[2] = {0};

    assert_false(pipe(done) || pipe(release));
    pid_t child = claim_in_child(done, release);
    wait_for_end(done);
    assert_int_equal(count_promised(), 1);
    int reader = open_only_step_file(O_RDONLY);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    wait_for_end(release);

    assert_int_equal(lock(reader, F_RDLCK), 0);
    assert_int_equal(count_promised(), 0);
    struct libbind_ledger *ledger = open_ledger();
    assert_string_equal(complaints(claim(ledger, 4)), "");
    close(open_only_step_file(O_RDONLY));
    libbind_ledger_close(ledger);
    close(reader);
}

static void simultaneous_launches_promise_each_context_once(void **state)
{
    (void)state;
    int done[2] = {0};
    int release[2] = {0};
    unsigned granted = 0;

    assert_false(pipe(done) || pipe(release));
    for (unsigned i = 0; i < 12; i++)
        claim_in_child(done, release);
    wait_for_end(done);
    assert_int_equal(count_promised(), 4);
    wait_for_end(release);
    for (int status; wait(&status) > 0;)
        granted += status == 0;
    assert_int_equal(granted, 4);
}

static void a_damaged_claim_costs_a_warning(void **state)
{
    (void)state;
    struct libbind_ledger *first = open_ledger();

    claim(first, 4);
    int fd = open_only_step_file(O_WRONLY);
    assert_int_equal(write(fd, "junk", 4), 4);
    close(fd);

    struct libbind_ledger *second = open_ledger();
    struct result *step = claim(second, 1);
    assert_non_null(step->plan);
    assert_complains(step, "is not counted: it is damaged");
    assert_null(libbind_claims_read(".", NULL));
    libbind_ledger_close(first);
    libbind_ledger_close(second);
}

static void a_stuck_launch_costs_a_warning(void **state)
{
    (void)state;
    struct libbind_ledger *ledger = open_ledger();
    int guard = open("ledger.lock", O_RDWR);

    assert_int_equal(lock(guard, F_WRLCK), 0);
    assert_string_equal(complaints(PLAN(.contexts = {4}, .tasks = 1, .ledger = ledger)), "");
    assert_complains(claim(ledger, 1), "another launch keeps");
    assert_int_equal(count_promised(), 1);
    close(guard);
    libbind_ledger_close(ledger);
}

static void only_the_owner_can_write_or_open_the_guard(void **state)
{
    (void)state;
    struct stat status;
    mode_t mask = umask(0);
    struct libbind_ledger *ledger = open_ledger();
    int fd = open_only_step_file(O_RDONLY);

    umask(mask);
    assert_int_equal(fstat(fd, &status), 0);
    assert_int_equal(status.st_mode & ALLPERMS, 0644);
    assert_int_equal(stat("ledger.lock", &status), 0);
    assert_int_equal(status.st_mode & ALLPERMS, 0600);
    close(fd);
    libbind_ledger_close(ledger);

    assert_int_equal(chmod(".", 0777), 0);
    assert_null(libbind_ledger_open(".", NULL));
    assert_null(libbind_ledger_open("ledger.lock/below", NULL));
}

static size_t count_files(const char *pattern)
{
    glob_t files;
    size_t count = glob(pattern, 0, NULL, &files) == 0 ? files.gl_pathc : 0;

    globfree(&files);
    return count;
}

static void write_file(const char *name, const char *text)
{
    FILE *file = fopen(name, "w");

    assert_non_null(file);
    assert_false(fputs(text, file) < 0 || fclose(file) || chmod(name, 0644));
}

/* Returns the descriptor that keeps the claim alive. */
static int store_claim(const char *name, const char *text)
{
    write_file(name, text);
    int fd = open(name, O_RDWR);
    assert_int_equal(lock(fd, F_WRLCK), 0);
    return fd;
}

static void assert_list(unsigned index, enum libbind_task_field field, const char *expected)
{
    struct libbind_claims *claims = libbind_claims_read(".", NULL);
    char *list = libbind_claims_list(claims, index, field, NULL);

    assert_string_equal(list, expected);
    free(list);
    libbind_claims_free(claims);
}

static void contexts_are_read_and_written_in_format_1(void **state)
{
    (void)state;
    struct libbind_ledger *ledger = open_ledger();
    int own = open_only_step_file(O_RDONLY);
    int old = store_claim("ledger-old", "claim 1 0 7 0 1 12.3\nplace 0 0 0 2 0\n");
    char text[128] = "";

    PLAN(.contexts = {4}, .tasks = 3, .policy = "share=3,threads=1", .name = "5.0", .user = 9,
         .ledger = ledger);
    assert_true(read(own, text, sizeof text - 1) > 0);
    assert_string_equal(text, "claim 1 9 7691473835967455318 1 1 5.0\nplace 0 0 3 3 0\n");
    assert_int_equal(count_promised(), 3);
    libbind_ledger_close(ledger);
    close(own);
    close(old);
}

static void lines_of_unknown_types_are_skipped(void **state)
{
    (void)state;
    int held = store_claim("ledger-new", "claim 1 0 0 0 0 12.3\n");

    write_file("claim-new", "licences 4 of ours\ncpus 0-2,8\nquiet\ngpus 1\n");
    assert_list(0, LIBBIND_TASK_CPUS, "0-2,8");
    assert_list(0, LIBBIND_TASK_GPUS, "1");

    /* As release 0.1 removes a step that has ended. */
    close(held);
    unlink("ledger-new");
    libbind_ledger_close(open_ledger());
    assert_int_equal(count_files("*-*"), 0);
}

static void a_child_claims_through_its_parents_handle(void **state)
{
    (void)state;
    struct libbind_ledger *ledger = open_ledger();
    int status;

    assert_int_equal(chmod(".", 0755), 0);
    if (fork() == 0) {
        PLAN(.tasks = 1);
        _exit((geteuid() == 0 && setuid(65534) < 0) || *complaints(claim(ledger, 3)));
    }
    wait(&status);
    assert_int_equal(status, 0);
    assert_int_equal(count_promised(), 3);

    if (fork() == 0)
        _exit(ledger_take_guard(ledger, 0, NULL));
    wait(&status);
    assert_int_equal(status, 0);
    struct libbind_ledger *next = open_ledger();
    assert_string_equal(complaints(claim(next, 1)), "");
    libbind_ledger_close(next);
    libbind_ledger_close(ledger);
    assert_int_equal(count_files("*-*"), 0);
}

/* Of 16 contexts, an undeclared step holds 7 when another claims 7. */
static void outsiders_are_forgotten_when_a_step_that_may_be_one_ends(void **state)
{
    (void)state;
    struct libbind_ledger *undeclared = open_ledger();
    struct libbind_ledger *bystander = open_ledger();
    struct libbind_ledger *declared = open_ledger();
    struct request request = {
        .contexts = {16}, .outside = {7}, .tasks = 7, .policy = "share=1", .ledger = declared};

    must_plan(request);
    request.tasks = 9;
    request.ledger = open_ledger();
    assert_complains(try_plan(request), "7 promised to other steps, 7 held by other processes");
    libbind_ledger_close(undeclared);
    must_plan(request);
    libbind_ledger_close(request.ledger);
    libbind_ledger_close(declared);
    libbind_ledger_close(bystander);
}

static void a_step_does_not_take_itself_for_an_outsider(void **state)
{
    (void)state;
    struct libbind_ledger *first = open_ledger();
    struct request request = {
        .contexts = {16}, .outside = {7}, .tasks = 7, .policy = "share=1", .ledger = first};

    must_plan(request);
    request.tasks = 9;
    request.ledger = open_ledger();
    must_plan(request);
    libbind_ledger_close(request.ledger);
    libbind_ledger_close(first);
}

static struct libbind_ledger *join(const char *name, unsigned task)
{
    struct libbind_ledger *ledger = libbind_ledger_join(".", name, task, NULL);

    assert_non_null(ledger);
    return ledger;
}

/* Returns the contexts that 4 tasks are told to share, or "-". */
static const char *plan_as_task(struct libbind_ledger *ledger, unsigned outside)
{
    return value_for(PLAN(.contexts = {8}, .outside = {outside}, .tasks = 4,
                          .policy = "fabric=psm2", .name = "launch", .ledger = ledger),
                     0, "PSM2_MAX_CONTEXTS_PER_JOB");
}

static void joined_tasks_plan_round_what_the_first_found(void **state)
{
    (void)state;
    int other = store_claim("ledger-old", "claim 1 0 7 0 1 12.3\nplace 0 0 0 5 0\n");
    struct libbind_ledger *first = join("a", 0);
    struct libbind_ledger *second = join("a", 1);

    assert_string_equal(plan_as_task(second, 0), "3");
    close(other);
    assert_string_equal(plan_as_task(first, 8), "3");
    assert_int_equal(count_promised(), 3);
    libbind_ledger_close(second);
    assert_int_equal(count_promised(), 3);
    libbind_ledger_close(first);
    assert_int_equal(count_promised(), 0);

    /* The others start late, after another launch has cleared up. */
    libbind_ledger_close(open_ledger());
    for (unsigned task = 2; task < 4; task++) {
        struct libbind_ledger *late = join("a", task);

        assert_string_equal(plan_as_task(late, 0), "3");
        assert_int_equal(count_promised(), 3);
        libbind_ledger_close(late);
    }
    libbind_ledger_close(open_ledger());
    assert_int_equal(count_files("*-*"), 0);
}

static void a_name_that_is_used_again_starts_afresh(void **state)
{
    (void)state;
    struct libbind_ledger *ledger = join("a", 0);

    assert_string_equal(plan_as_task(ledger, 6), "2");
    libbind_ledger_close(ledger);
    ledger = join("a", 0);
    assert_string_equal(plan_as_task(ledger, 0), "-");
    assert_int_equal(count_promised(), 4);
    libbind_ledger_close(ledger);
}

static void a_joined_claim_outlasts_exec_and_ends_before_its_daemons(void **state)
{
    (void)state;
    int done[2] = {0};
    int release[2] = {0};

    assert_false(pipe2(done, O_CLOEXEC) || pipe2(release, O_CLOEXEC));
    pid_t task = fork();
    if (task == 0) {
        plan_as_task(join("a", 0), 0);
        count_promised();
        dup2(release[0], STDIN_FILENO);
        fork();
        _exit(execlp("cat", "cat", NULL));
    }
    wait_for_end(done);
    assert_int_equal(count_promised(), 4);
    kill(task, SIGKILL);
    assert_int_equal(waitid(P_PID, task, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
    assert_int_equal(count_promised(), 0);
    waitpid(task, NULL, 0);
    wait_for_end(release);
}

static void simultaneous_tasks_agree_even_without_the_guard(void **state)
{
    (void)state;
    int guard = open("ledger.lock", O_RDWR | O_CREAT, 0600);
    int first = 0;

    assert_int_equal(lock(guard, F_WRLCK), 0);
    for (unsigned task = 0; task < 4; task++)
        if (fork() == 0)
            _exit(*plan_as_task(join("a", task), 4 + task));
    assert_true(wait(&first) > 0);
    for (int status; wait(&status) > 0;)
        assert_int_equal(status, first);
    close(guard);
}

static void an_added_ledger_counts_but_for_the_enclosing_step(void **state)
{
    (void)state;
    int other = store_claim("ledger-a", "claim 1 0 7 0 1 12.30\nplace 0 0 0 1 0\n");
    int enclosing = store_claim("ledger-b", "claim 1 0 7 0 1 12.3\nplace 0 0 0 3 0\n");
    struct request request = {.contexts = {4},
                              .tasks = 4,
                              .policy = "share=1",
                              .environment = {"SLURM_JOB_ID=12", "SLURM_STEP_ID=3"},
                              .ledger = libbind_ledger_open("own", NULL)};

    assert_false(libbind_ledger_add(request.ledger, ".", NULL) ||
                 libbind_ledger_add(request.ledger, "missing", NULL));
    assert_complains(try_plan(request), "1 promised to other steps");
    request.tasks = 3;
    assert_string_equal(complaints(must_plan(request)), "");
    libbind_ledger_close(request.ledger);
    assert_false(unlink("own/ledger.lock") || rmdir("own") || close(other) || close(enclosing));
}

static void null_is_refused(void **state)
{
    (void)state;
    assert_null(libbind_ledger_open(NULL, NULL));
    assert_null(libbind_ledger_join(".", NULL, 0, NULL));
    assert_null(libbind_ledger_plan(NULL, NULL, NULL, NULL, NULL));
    assert_int_equal(libbind_ledger_add(NULL, ".", NULL), -1);
    assert_null(libbind_claims_read(NULL, NULL));
    assert_null(libbind_claims_list(NULL, 0, LIBBIND_TASK_CPUS, NULL));
    assert_null(libbind_claims_holder(NULL, 0, NULL));
}

#define LEDGER_TEST(name) cmocka_unit_test_setup_teardown(name, enter_directory, remove_directory)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LEDGER_TEST(a_claim_lasts_until_it_is_closed),
        LEDGER_TEST(a_killed_holders_claim_ends_whatever_a_reader_locks),
        LEDGER_TEST(simultaneous_launches_promise_each_context_once),
        LEDGER_TEST(a_damaged_claim_costs_a_warning),
        LEDGER_TEST(a_stuck_launch_costs_a_warning),
        LEDGER_TEST(only_the_owner_can_write_or_open_the_guard),
        LEDGER_TEST(contexts_are_read_and_written_in_format_1),
        LEDGER_TEST(lines_of_unknown_types_are_skipped),
        LEDGER_TEST(a_child_claims_through_its_parents_handle),
        LEDGER_TEST(outsiders_are_forgotten_when_a_step_that_may_be_one_ends),
        LEDGER_TEST(a_step_does_not_take_itself_for_an_outsider),
        LEDGER_TEST(joined_tasks_plan_round_what_the_first_found),
        LEDGER_TEST(a_name_that_is_used_again_starts_afresh),
        LEDGER_TEST(a_joined_claim_outlasts_exec_and_ends_before_its_daemons),
        LEDGER_TEST(simultaneous_tasks_agree_even_without_the_guard),
        LEDGER_TEST(an_added_ledger_counts_but_for_the_enclosing_step),
        LEDGER_TEST(null_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
