/* A step's handle on a ledger: its own entries, and the guard, which readers cannot open.
 *
 * Opening makes every file that a first plan writes, so a process that has since been forked, or
 * has given up its rights, can still plan and claim. */
#include "claims/ledger.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "claims/entries.h"
#include "claims/holders.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define GUARD_NAME "ledger.lock"
#define RANDOM_ID "XXXXXX"

enum {
    RETRY_NANOSECONDS = 1000 * 1000,
    DIRECTORY_MODE = 0755,
    GUARD_MODE = 0600,
    ID_SIZE = 48,
    MAX_SNAPSHOT_BYTES = 64 << 20,
};

struct entry {
    char id[ID_SIZE];
    int contexts;
    int lists;
    struct entry *earlier;
};

struct libbind_ledger {
    char *path;
    int directory;
    int guard;
    pid_t opener;
    struct entry *entry; /* the newest; a joined launch's is open only in its first task */
    struct text others;  /* the paths of more ledgers to read, each followed by a NUL */
    bool nested;

    /* Of a joined launch */
    char id[ID_SIZE];
    int holders;
    unsigned task;
    struct holder holder;
};

static bool is_joined(const struct libbind_ledger *ledger)
{
    return *ledger->id;
}

/* Whether a task has already planned for the launch that this one joined. */
static bool has_snapshot(const struct libbind_ledger *ledger)
{
    return is_joined(ledger) &&
           faccessat(ledger->directory, entry_file(SNAPSHOT_FILE, ledger->id).text, F_OK, 0) == 0;
}

static int set_lock(int fd, int command, short type)
{
    return fcntl(fd, command, &(struct flock){.l_type = type, .l_whence = SEEK_SET});
}

/* A lock on the open file keeps threads apart, but if a forked child took one and was killed, its
 * parent would hold it on. A child therefore takes the kind that belongs to a process. */
static int lock_guard(const struct libbind_ledger *ledger, short type)
{
    return set_lock(ledger->guard, getpid() == ledger->opener ? F_OFD_SETLK : F_SETLK, type);
}

/* By polling, since only a signal ends a blocking lock and the signals are the launcher's. */
static int wait_for_guard(struct libbind_ledger *ledger, int milliseconds, bool or_snapshot,
                          struct libbind_error **error)
{
    int64_t deadline = milliseconds_now() + milliseconds;

    while (!(or_snapshot && has_snapshot(ledger)) && lock_guard(ledger, F_WRLCK) < 0) {
        if (errno != EAGAIN && errno != EACCES)
            return fail_system(error, "cannot lock %s/" GUARD_NAME, ledger->path);
        if (milliseconds_now() >= deadline)
            return fail(error, LIBBIND_ERROR_SYSTEM,
                        "another launch keeps %s/" GUARD_NAME " locked", ledger->path);
        nanosleep(&(struct timespec){.tv_nsec = RETRY_NANOSECONDS}, NULL);
    }
    return 0;
}

int ledger_take_guard(struct libbind_ledger *ledger, int milliseconds, struct libbind_error **error)
{
    return wait_for_guard(ledger, milliseconds, true, error);
}

void ledger_release_guard(struct libbind_ledger *ledger)
{
    lock_guard(ledger, F_UNLCK);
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

static int open_directory(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int open_guard(struct libbind_ledger *ledger, struct libbind_error **error)
{
    struct stat status;

    if (make_directories(ledger->path) < 0 ||
        (ledger->directory = open_directory(ledger->path)) < 0 ||
        fstat(ledger->directory, &status) < 0)
        return fail_system(error, "cannot open the ledger in %s", ledger->path);
    if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
        return fail(error, LIBBIND_ERROR_SYSTEM,
                    "the ledger's directory %s must belong to uid %u, and be writable by no other",
                    ledger->path, geteuid());
    ledger->guard = openat(ledger->directory, GUARD_NAME, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                           GUARD_MODE);
    return ledger->guard < 0 ? fail_system(error, "cannot open %s/" GUARD_NAME, ledger->path) : 0;
}

static struct libbind_ledger *new_ledger(const char *directory, struct libbind_error **error)
{
    struct libbind_ledger *ledger = malloc(sizeof *ledger);

    if (ledger)
        *ledger = (struct libbind_ledger){.path = strdup(directory),
                                          .directory = -1,
                                          .guard = -1,
                                          .opener = getpid(),
                                          .holders = -1};
    if (!ledger || !ledger->path)
        fail_memory(error);
    else if (open_guard(ledger, error) == 0)
        return ledger;
    libbind_ledger_close(ledger);
    return NULL;
}

/* The lock is on the open file, so it lasts while any process has the descriptor. */
static int create_locked_file(const struct libbind_ledger *ledger, struct entry *entry)
{
    char *path;

    if (asprintf(&path, "%s/" CONTEXTS_FILE RANDOM_ID, ledger->path) < 0)
        return -1;
    entry->contexts = mkostemp(path, O_CLOEXEC);
    memcpy(entry->id, path + strlen(path) - strlen(RANDOM_ID), sizeof RANDOM_ID);
    free(path);
    if (entry->contexts < 0 || set_lock(entry->contexts, F_OFD_SETLK, F_WRLCK) < 0)
        return -1;
    return fchmod(entry->contexts, ENTRY_MODE);
}

static int add_entry(struct libbind_ledger *ledger, struct libbind_error **error)
{
    struct entry *entry = malloc(sizeof *entry);
    int result;

    if (!entry)
        return fail_memory(error);
    *entry = (struct entry){.contexts = -1, .lists = -1, .earlier = ledger->entry};
    ledger->entry = entry;
    if (is_joined(ledger)) {
        memcpy(entry->id, ledger->id, sizeof entry->id);
        result = entry->contexts = entry_create_file(ledger->directory, CONTEXTS_FILE, entry->id);
    } else {
        result = create_locked_file(ledger, entry);
    }
    if (result >= 0)
        entry->lists = entry_create_file(ledger->directory, LISTS_FILE, entry->id);
    if (entry->lists < 0)
        return fail_system(error, "cannot write to the ledger in %s", ledger->path);
    return 0;
}

struct libbind_ledger *libbind_ledger_open(const char *directory, struct libbind_error **error)
{
    if (!directory) {
        fail_null(error, __func__, "a directory");
        return NULL;
    }

    struct libbind_ledger *ledger = new_ledger(directory, error);
    if (ledger && add_entry(ledger, error) == 0) {
        entries_sweep(ledger->directory);
        return ledger;
    }
    libbind_ledger_close(ledger);
    return NULL;
}

static void close_file(int fd)
{
    if (fd >= 0)
        close(fd);
}

/* Opens the holders afresh, and returns whether they are those of an earlier launch of this name:
 * this task has been there before, and nobody is left. */
static bool finds_earlier_launch(struct libbind_ledger *ledger)
{
    close_file(ledger->holders);
    ledger->holders = entry_create_file(ledger->directory, HOLDERS_FILE, ledger->id);
    return ledger->holders >= 0 && holders_have(ledger->holders, ledger->task) &&
           holders_state(ledger->holders) != RUNNING;
}

static int enter_launch(struct libbind_ledger *ledger, struct libbind_error **error)
{
    if (finds_earlier_launch(ledger)) {
        wait_for_guard(ledger, LONGEST_WAIT_MILLISECONDS, false, NULL);
        if (finds_earlier_launch(ledger)) {
            entry_remove(ledger->directory, ledger->id);
            finds_earlier_launch(ledger);
        }
        ledger_release_guard(ledger);
    }
    if (ledger->holders < 0 || holder_identify(&ledger->holder, ledger) < 0 ||
        holders_enter(ledger->holders, ledger->task, &ledger->holder) < 0)
        return fail_system(error, "cannot join the launch in %s", ledger->path);
    return 0;
}

struct libbind_ledger *libbind_ledger_join(const char *directory, const char *name, unsigned task,
                                           struct libbind_error **error)
{
    if (!directory || !name) {
        fail_null(error, __func__, "a directory and a name");
        return NULL;
    }
    if (task >= MAX_TASKS) {
        fail(error, LIBBIND_ERROR_INVALID, "task %u is past the limit of %d a node", task,
             MAX_TASKS);
        return NULL;
    }

    struct libbind_ledger *ledger = new_ledger(directory, error);
    if (!ledger)
        return NULL;
    snprintf(ledger->id, sizeof ledger->id, JOINED_ID "%016" PRIx64,
             hash_string(HASH_64, name).value);
    ledger->task = task;
    if (enter_launch(ledger, error) == 0)
        return ledger;
    libbind_ledger_close(ledger);
    return NULL;
}

int libbind_ledger_add(struct libbind_ledger *ledger, const char *directory,
                       struct libbind_error **error)
{
    struct stat own;
    struct stat other;

    if (!ledger || !directory)
        return fail_null(error, __func__, "a ledger and a directory");
    if (fstat(ledger->directory, &own) == 0 && stat(directory, &other) == 0 &&
        own.st_dev == other.st_dev && own.st_ino == other.st_ino)
        return 0;
    text_add(&ledger->others, "%s%c", directory, '\0');
    return ledger->others.failed ? fail_memory(error) : 0;
}

void ledger_pass_over_enclosing(struct libbind_ledger *ledger)
{
    ledger->nested = true;
}

void libbind_ledger_close(struct libbind_ledger *ledger)
{
    if (!ledger)
        return;
    for (struct entry *entry; (entry = ledger->entry); free(entry)) {
        if (!is_joined(ledger) && entry->contexts >= 0) {
            /* Closing would leave the lock to any child that still has the descriptor. */
            set_lock(entry->contexts, F_OFD_SETLK, F_UNLCK);
            entry_remove(ledger->directory, entry->id);
        }
        close_file(entry->contexts);
        close_file(entry->lists);
        ledger->entry = entry->earlier;
    }
    if (ledger->holders >= 0)
        holders_leave(ledger->holders, ledger->task, &ledger->holder);
    close_file(ledger->holders);
    close_file(ledger->guard);
    close_file(ledger->directory);
    text_clear(&ledger->others);
    free(ledger->path);
    free(ledger);
}

/* Writing */

/* The first byte goes last, so that a reader without the guard finds the whole text or none. */
static int write_text(int fd, const struct text *text)
{
    /* A short write sets no errno. */
    errno = text->failed ? ENOMEM : ENOSPC;
    if (text->failed || text->length == 0)
        return text->failed ? -1 : 0;
    if (pwrite(fd, text->data + 1, text->length - 1, 1) != (ssize_t)text->length - 1)
        return -1;
    return pwrite(fd, text->data, 1, 0) == 1 ? 0 : -1;
}

static bool is_unused(const struct entry *entry)
{
    return lseek(entry->contexts, 0, SEEK_END) == 0 && lseek(entry->lists, 0, SEEK_END) == 0;
}

void ledger_write_claim(struct libbind_ledger *ledger, const struct claim *claim,
                        struct libbind_error **fault)
{
    struct text contexts = {0};
    struct text lists = {0};

    if (!ledger->entry || (!is_unused(ledger->entry) &&
                           (is_joined(ledger) || add_entry(ledger, first_fault(fault)) < 0)))
        return;
    claim_encode_contexts(claim, &contexts);
    claim_encode_lists(claim, &lists);
    /* Readers look for the lists only once they have found the contexts. */
    if (write_text(ledger->entry->lists, &lists) < 0 ||
        write_text(ledger->entry->contexts, &contexts) < 0)
        fail_system(first_fault(fault), "cannot write the claim to %s/" CONTEXTS_FILE "%s",
                    ledger->path, ledger->entry->id);
    text_clear(&contexts);
    text_clear(&lists);
}

/* Makes what this task found the launch's snapshot. Of several tasks that try at once, link() lets
 * one succeed, and that one makes the launch's entry. */
static void offer_snapshot(struct libbind_ledger *ledger, const struct libbind_node *node,
                           const struct libbind_claims *claims, unsigned tasks,
                           struct libbind_error **fault)
{
    char draft[sizeof ledger->id + sizeof ".4294967295"];
    struct text snapshot = {0};

    snprintf(draft, sizeof draft, "%s.%u", ledger->id, ledger->task);
    ledger_snapshot_encode(node, claims, &snapshot);
    int fd = entry_create_file(ledger->directory, SNAPSHOT_FILE, draft);
    if (fd >= 0 && write_text(fd, &snapshot) == 0 && holders_expect(ledger->holders, tasks) == 0 &&
        linkat(ledger->directory, entry_file(SNAPSHOT_FILE, draft).text, ledger->directory,
               entry_file(SNAPSHOT_FILE, ledger->id).text, 0) == 0)
        add_entry(ledger, first_fault(fault));
    else if (errno != EEXIST)
        fail_system(first_fault(fault), "cannot write to the ledger in %s", ledger->path);
    close_file(fd);
    entry_remove(ledger->directory, draft);
    text_clear(&snapshot);
}

/* Reading */

/* A ledger that does not exist has no claims. */
static void read_path(const char *path, const struct libbind_step *step,
                      struct libbind_claims *claims, struct libbind_error **fault)
{
    int directory = open_directory(path);

    if (directory >= 0)
        entries_read(directory, path, "", step, claims, fault);
    else if (errno != ENOENT)
        fail_system(first_fault(fault), "cannot read the ledger in %s", path);
    close_file(directory);
}

struct libbind_claims *libbind_claims_read(const char *directory, struct libbind_error **error)
{
    struct libbind_claims *claims = calloc(1, sizeof *claims);
    struct libbind_error *fault = NULL;

    if (!directory)
        fail_null(&fault, __func__, "a directory");
    else if (!claims)
        fail_memory(&fault);
    else
        read_path(directory, NULL, claims, &fault);
    if (!fault && claims_merge(claims, &fault) == 0)
        return claims;
    if (error)
        *error = fault;
    else
        libbind_error_free(fault);
    libbind_claims_free(claims);
    return NULL;
}

static void read_snapshot(const struct libbind_ledger *ledger, struct libbind_node *node,
                          struct libbind_claims *claims, struct libbind_error **fault)
{
    struct text text = {0};

    if (entry_read_file(ledger->directory, SNAPSHOT_FILE, ledger->id, MAX_SNAPSHOT_BYTES, &text) <
        0)
        fail_system(first_fault(fault), "cannot read the ledger in %s", ledger->path);
    else
        ledger_snapshot_decode(text_string(&text), node, claims, first_fault(fault));
    text_clear(&text);
}

static void read_ledgers(const struct libbind_ledger *ledger, const struct libbind_step *step,
                         struct libbind_claims *claims, struct libbind_error **fault)
{
    const struct text *others = &ledger->others;
    /* An entry that waits for this very plan is not some undeclared step's. */
    const char *own_id = ledger->entry && is_unused(ledger->entry) ? ledger->entry->id : "";

    entries_read(ledger->directory, ledger->path, own_id, NULL, claims, fault);
    for (size_t at = 0; !others->failed && at < others->length; at += strlen(others->data + at) + 1)
        read_path(others->data + at, step, claims, fault);
}

static struct libbind_claims *read_state(const struct libbind_ledger *ledger,
                                         struct libbind_node *node, const struct libbind_step *step,
                                         bool from_snapshot, struct libbind_error **fault,
                                         struct libbind_error **error)
{
    struct libbind_claims *claims = calloc(1, sizeof *claims);

    if (!claims) {
        fail_memory(error);
        return NULL;
    }
    claims->others_only = true;
    claims->nested = ledger->nested;
    /* Claims first: the contexts of a step that ended in between would pass for an outsider's. */
    if (!from_snapshot)
        read_ledgers(ledger, step, claims, fault);

    int result = node->unit_count ? node_refresh(node, error) : 0;
    if (from_snapshot)
        read_snapshot(ledger, node, claims, fault);
    if (result == 0 && claims_merge(claims, error) == 0)
        return claims;
    libbind_claims_free(claims);
    return NULL;
}

struct libbind_claims *ledger_read(struct libbind_ledger *ledger, struct libbind_node *node,
                                   const struct libbind_step *step, struct libbind_error **fault,
                                   struct libbind_error **error)
{
    bool follows = has_snapshot(ledger);
    struct libbind_claims *claims = read_state(ledger, node, step, follows, fault, error);

    if (!claims || follows || !is_joined(ledger))
        return claims;
    entries_sweep(ledger->directory);
    offer_snapshot(ledger, node, claims, step->tasks, fault);
    if (ledger->entry || !has_snapshot(ledger))
        return claims;
    libbind_claims_free(claims);
    return read_state(ledger, node, step, true, fault, error);
}
