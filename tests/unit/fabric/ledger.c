/* The ledger's files and locks. */
#include "support.h"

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

    if (glob("ledger*", 0, NULL, &files) == 0)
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
    assert_non_null(claim(first, 3)->plan);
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
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
