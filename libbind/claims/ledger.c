/* A ledger is a file for each step, and a guard that puts the steps' claims in order.
 *
 * A step's file counts while the step holds a write lock on it, which the kernel drops however the
 * step ends. The lock is taken before anyone else can open the file, and only a writer can take
 * another, so readers can neither delay a claim nor keep one alive. They cannot open the guard.
 * Locks are on open file descriptions, which a clone with copied descriptors shares. */
#include "launch/planner.h"
#include "plan/fabric/fabric.h"

#include "base/clock.h"
#include "base/error.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define GUARD_NAME "ledger.lock"
#define STEP_PREFIX "ledger-"

enum {
    WAIT_MILLISECONDS = 900, /* leaves the rest of a second for a late wake-up */
    RETRY_NANOSECONDS = 1000 * 1000,
    DIRECTORY_MODE = 0755,
    GUARD_MODE = 0600,
    STEP_MODE = 0644,
};

struct libbind_ledger {
    char *path;
    DIR *directory;
    int guard;
    char *step_path;
    int step;
};

static int set_lock(int fd, short type)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET};

    return fcntl(fd, F_OFD_SETLK, &lock);
}

/* A lock that cannot be tested counts as held. */
static bool is_held(int fd)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};

    return fcntl(fd, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

/* Returns NULL with errno 0 at the end. */
static const char *next_step_file(DIR *directory)
{
    errno = 0;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (strncmp(entry->d_name, STEP_PREFIX, strlen(STEP_PREFIX)) == 0)
            return entry->d_name;
    return NULL;
}

/* Fails with ENOENT too for a file that its step has yet to lock and make readable. */
static int open_step_file(DIR *directory, const char *name)
{
    struct stat status;

    if (fstatat(dirfd(directory), name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    if (!S_ISREG(status.st_mode) || !(status.st_mode & S_IROTH)) {
        errno = ENOENT;
        return -1;
    }
    return openat(dirfd(directory), name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

/* Reading */

static int read_record(int fd, char *buffer, struct libbind_claims *claims,
                       struct libbind_error **error)
{
    struct claim claim;
    char first = 0;

    /* See write_record(). */
    if (pread(fd, &first, 1, 0) >= 0 && first == 0)
        return 0;

    ssize_t length = pread(fd, buffer, MAX_RECORD_BYTES + 1, 0);
    if (length < 0)
        return fail_system(error, "reading failed");
    if (length == 0)
        return 0;
    if (record_decode(buffer, (size_t)length, &claim, error) < 0)
        return -1;
    return claims_add(claims, &claim, error);
}

static int read_step_file(DIR *directory, const char *name, char *buffer,
                          struct libbind_claims *claims, struct libbind_error **error)
{
    int fd = open_step_file(directory, name);

    if (fd < 0)
        return errno == ENOENT ? 0 : fail_system(error, "opening failed");

    int result = is_held(fd) ? read_record(fd, buffer, claims, error) : 0;
    close(fd);
    return result;
}

/* Leaves out any claim that cannot be read, and reports the first such in `fault`. */
static struct libbind_claims *read_claims(DIR *directory, const char *path,
                                          struct libbind_error **fault,
                                          struct libbind_error **error)
{
    struct libbind_claims *claims = calloc(1, sizeof *claims);
    char *buffer = malloc(MAX_RECORD_BYTES + 1);

    rewinddir(directory);
    for (const char *name; claims && buffer && (name = next_step_file(directory));) {
        struct libbind_error *cause = NULL;

        if (read_step_file(directory, name, buffer, claims, &cause) < 0 && !*fault)
            fail(fault, libbind_error_code(cause), "the claim in %s/%s is not counted: %s", path,
                 name, libbind_error_message(cause));
        libbind_error_free(cause);
    }
    if (claims && buffer && errno && !*fault)
        fail_system(fault, "cannot list the claims in %s", path);
    if (!claims || !buffer || claims_merge(claims, NULL) < 0) {
        fail_memory(error);
        libbind_claims_free(claims);
        claims = NULL;
    }
    free(buffer);
    return claims;
}

struct libbind_claims *libbind_claims_read(const char *directory, struct libbind_error **error)
{
    struct libbind_error *fault = NULL;
    struct libbind_claims *claims = NULL;
    DIR *stream = opendir(directory);

    if (stream) {
        claims = read_claims(stream, directory, &fault, error);
        closedir(stream);
    } else if (errno != ENOENT) {
        fail_system(error, "cannot read the ledger in %s", directory);
    } else if (!(claims = calloc(1, sizeof *claims))) {
        fail_memory(error);
    }
    if (claims && fault) {
        fail(error, libbind_error_code(fault), "%s", libbind_error_message(fault));
        libbind_claims_free(claims);
        claims = NULL;
    }
    libbind_error_free(fault);
    return claims;
}

/* Opening and closing */

/* Steps read the ledger as their users, so no umask may narrow the mode. */
static int make_directory(const char *path)
{
    if (mkdir(path, DIRECTORY_MODE) == 0)
        return chmod(path, DIRECTORY_MODE);
    return errno == EEXIST ? 0 : -1;
}

static int make_directories(char *path)
{
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        int result = make_directory(path);
        *slash = '/';
        if (result < 0)
            return -1;
    }
    return make_directory(path);
}

static int check_directory(const struct libbind_ledger *ledger, struct libbind_error **error)
{
    struct stat status;

    if (fstat(dirfd(ledger->directory), &status) < 0)
        return fail_system(error, "cannot open the ledger in %s", ledger->path);
    if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
        return fail(error, LIBBIND_ERROR_SYSTEM,
                    "the ledger's directory %s must belong to uid %u, and be writable by no other",
                    ledger->path, geteuid());
    return 0;
}

static void remove_ended_steps(DIR *directory)
{
    for (const char *name; (name = next_step_file(directory));) {
        int fd = open_step_file(directory, name);

        if (fd < 0)
            continue;
        if (!is_held(fd))
            unlinkat(dirfd(directory), name, 0);
        close(fd);
    }
}

static int open_files(struct libbind_ledger *ledger, struct libbind_error **error)
{
    ledger->guard = openat(dirfd(ledger->directory), GUARD_NAME,
                           O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, GUARD_MODE);
    if (ledger->guard < 0)
        return fail_system(error, "cannot open %s/" GUARD_NAME, ledger->path);
    if (asprintf(&ledger->step_path, "%s/" STEP_PREFIX "XXXXXX", ledger->path) < 0) {
        ledger->step_path = NULL;
        return fail_memory(error);
    }
    ledger->step = mkostemp(ledger->step_path, O_CLOEXEC);
    if (ledger->step < 0 || set_lock(ledger->step, F_WRLCK) < 0 ||
        fchmod(ledger->step, STEP_MODE) < 0)
        return fail_system(error, "cannot write to the ledger in %s", ledger->path);
    return 0;
}

struct libbind_ledger *libbind_ledger_open(const char *directory, struct libbind_error **error)
{
    struct libbind_ledger *ledger = malloc(sizeof *ledger);

    if (ledger)
        *ledger = (struct libbind_ledger){.path = strdup(directory), .guard = -1, .step = -1};
    if (!ledger || !ledger->path) {
        fail_memory(error);
    } else if (make_directories(ledger->path) < 0 || !(ledger->directory = opendir(directory))) {
        fail_system(error, "cannot open the ledger in %s", directory);
    } else if (check_directory(ledger, error) == 0 && open_files(ledger, error) == 0) {
        remove_ended_steps(ledger->directory);
        return ledger;
    }
    libbind_ledger_close(ledger);
    return NULL;
}

void libbind_ledger_close(struct libbind_ledger *ledger)
{
    if (!ledger)
        return;
    if (ledger->step_path && ledger->step >= 0) {
        /* Closing would leave the lock to any child that still has the descriptor. */
        set_lock(ledger->step, F_UNLCK);
        unlinkat(dirfd(ledger->directory), strrchr(ledger->step_path, '/') + 1, 0);
        close(ledger->step);
    }
    if (ledger->guard >= 0)
        close(ledger->guard);
    if (ledger->directory)
        closedir(ledger->directory);
    free(ledger->step_path);
    free(ledger->path);
    free(ledger);
}

/* Claiming */

/* By polling, since only a signal ends a blocking lock and the signals are the launcher's. */
static int take_guard(const struct libbind_ledger *ledger, struct libbind_error **error)
{
    int64_t deadline = milliseconds_now() + WAIT_MILLISECONDS;

    while (set_lock(ledger->guard, F_WRLCK) < 0) {
        if (errno != EAGAIN && errno != EACCES)
            return fail_system(error, "cannot lock %s/" GUARD_NAME, ledger->path);
        if (milliseconds_now() >= deadline)
            return fail(error, LIBBIND_ERROR_SYSTEM,
                        "another launch keeps %s/" GUARD_NAME " locked", ledger->path);
        nanosleep(&(struct timespec){.tv_nsec = RETRY_NANOSECONDS}, NULL);
    }
    return 0;
}

/* The first byte goes last, so that a reader without the guard finds the whole record or none. */
static int write_record(const struct libbind_ledger *ledger, const struct claim *claim,
                        struct libbind_error **error)
{
    struct text record = {0};
    int result = 0;

    record_encode(claim, &record);
    /* A short write sets no errno. */
    errno = ENOSPC;
    if (record.failed)
        result = fail_memory(error);
    else if (pwrite(ledger->step, record.data + 1, record.length - 1, 1) !=
                 (ssize_t)record.length - 1 ||
             pwrite(ledger->step, record.data, 1, 0) != 1)
        result = fail_system(error, "cannot write the claim to %s", ledger->step_path);
    text_clear(&record);
    return result;
}

/* Only the first fault is kept. */
static struct libbind_error **first(struct libbind_error **fault)
{
    return *fault ? NULL : fault;
}

struct libbind_plan *libbind_ledger_plan(struct libbind_ledger *ledger, struct libbind_node *node,
                                         const struct libbind_policy *policy,
                                         const struct libbind_step *step,
                                         struct libbind_error **error)
{
    struct libbind_error *fault = NULL;
    struct libbind_plan *plan = NULL;

    if (policy_declares(policy)) {
        take_guard(ledger, &fault);
        if (ftruncate(ledger->step, 0) < 0)
            fail_system(first(&fault), "cannot write to %s", ledger->step_path);
    }
    /* Claims first: the contexts of a step that ended in between would pass for an outsider's. */
    struct libbind_claims *claims = read_claims(ledger->directory, ledger->path, &fault, error);
    if (claims && node_refresh(node, error) == 0) {
        claims->others_only = true;
        plan = plan_make(node, policy, step, claims, error);
    }
    if (plan && plan->fabric && plan->fabric->claim.place_count)
        write_record(ledger, &plan->fabric->claim, first(&fault));
    set_lock(ledger->guard, F_UNLCK);

    if (plan && fault)
        note_warning(&plan->notes, "ledger", "%s; a fabric context may be promised twice",
                     libbind_error_message(fault));
    libbind_error_free(fault);
    libbind_claims_free(claims);
    return plan;
}
