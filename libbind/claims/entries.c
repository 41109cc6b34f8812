/* An entry counts while its step holds a write lock on its contexts file, which the kernel drops
 * however the step ends. The lock is taken before anyone else can open the file, and only a writer
 * can take another, so readers can neither delay a claim nor keep one alive. A joined launch has
 * holders in place of a lock.
 *
 * scandirat() lists through a descriptor of its own, which matters because a forked process shares
 * the position in an inherited one. */
#include "claims/entries.h"

#include "base/error.h"
#include "base/strings.h"
#include "claims/holders.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* In the order of removal. Tasks join a launch through its holders, so those go last. */
static const char *const kinds[] = {LISTS_FILE, CONTEXTS_FILE, SNAPSHOT_FILE, HOLDERS_FILE};

struct file_name entry_file(const char *kind, const char *id)
{
    struct file_name name;

    snprintf(name.text, sizeof name.text, "%s%s", kind, id);
    return name;
}

int entry_create_file(int directory, const char *kind, const char *id)
{
    int fd = openat(directory, entry_file(kind, id).text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                    ENTRY_MODE);

    /* Whatever the umask. */
    if (fd < 0 || fchmod(fd, ENTRY_MODE) == 0)
        return fd;
    close(fd);
    return -1;
}

static int open_to_read(int directory, const char *kind, const char *id)
{
    return openat(directory, entry_file(kind, id).text,
                  O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

/* A file whose first byte is 0 is still being written, and counts as empty. */
int entry_read_file(int directory, const char *kind, const char *id, size_t limit,
                    struct text *text)
{
    int fd = open_to_read(directory, kind, id);
    char part[BUFSIZ];
    ssize_t length = 0;

    if (fd < 0)
        return -1;
    for (size_t total = 0; total <= limit && (length = read(fd, part, sizeof part)) > 0 && *part;
         total += (size_t)length)
        text_add(text, "%.*s", (int)length, part);
    close(fd);
    if (text->failed)
        errno = ENOMEM;
    return length < 0 || text->failed ? -1 : 0;
}

void entry_remove(int directory, const char *id)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        unlinkat(directory, entry_file(kinds[i], id).text, 0);
}

/* A lock that cannot be tested counts as held. */
static enum state state_of_lock(int fd)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};

    return fcntl(fd, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK ? RUNNING : ENDED;
}

static enum state state_of(int directory, const char *id)
{
    bool joined = after_start(id, JOINED_ID);
    const char *kind = joined ? HOLDERS_FILE : CONTEXTS_FILE;
    struct stat status;

    if (fstatat(directory, entry_file(kind, id).text, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? ENDED : UNKNOWN;
    /* A step makes its file readable once it has locked it. */
    if (!S_ISREG(status.st_mode) || !(status.st_mode & S_IROTH))
        return STARTING;

    int fd = open_to_read(directory, kind, id);
    if (fd < 0)
        return errno == ENOENT ? ENDED : UNKNOWN;

    enum state state = joined ? holders_state(fd) : state_of_lock(fd);
    close(fd);
    return state;
}

/* What follows a dot marks one task's draft, which is kept while its launch lasts. */
static bool has_ended(int directory, const char *id)
{
    struct file_name launch = entry_file("", id);

    if (after_start(id, JOINED_ID))
        launch.text[strcspn(launch.text, ".")] = '\0';
    return state_of(directory, launch.text) == ENDED;
}

/* Release 0.1 removes only a contexts file, so the others can be left without one. */
void entries_sweep(int directory)
{
    struct dirent **files = NULL;
    int count = scandirat(directory, ".", &files, NULL, NULL);

    for (int file = 0; file < count; file++) {
        const char *name = files[file]->d_name;

        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            const char *id = after_start(name, kinds[i]);

            if (!id || (!after_start(name, CONTEXTS_FILE) &&
                        faccessat(directory, entry_file(CONTEXTS_FILE, id).text, F_OK, 0) == 0))
                continue;
            if (has_ended(directory, id))
                entry_remove(directory, id);
        }
        free(files[file]);
    }
    free(files);
}

/* Leaves `claim` empty where the step has none. */
static int read_claim(int directory, const char *id, struct claim *claim,
                      struct libbind_error **error)
{
    struct text stored = {0};
    int result = entry_read_file(directory, CONTEXTS_FILE, id, MAX_CLAIM_BYTES, &stored);

    if (result == 0 && stored.length)
        result = entry_read_file(directory, LISTS_FILE, id, MAX_CLAIM_BYTES, &stored);
    if (result < 0 && errno != ENOENT)
        fail_system(error, "reading failed");
    else
        result = stored.length ? claim_decode(stored.data, stored.length, claim, error) : 0;
    text_clear(&stored);
    return result;
}

static bool encloses_caller(int directory, const char *id)
{
    int fd = after_start(id, JOINED_ID) ? open_to_read(directory, HOLDERS_FILE, id) : -1;
    bool encloses = fd >= 0 && holders_enclose_caller(fd);

    if (fd >= 0)
        close(fd);
    return encloses;
}

static int read_entry(int directory, const char *id, const struct libbind_step *step,
                      struct libbind_claims *claims, struct libbind_error **error)
{
    enum state state = state_of(directory, id);
    struct claim claim = {0};

    if (state != RUNNING)
        return state == UNKNOWN ? fail_system(error, "opening failed") : 0;
    text_add_item(&claims->running, "%s", id);
    if (read_claim(directory, id, &claim, error) < 0)
        return -1;
    if (claim.holding_count == 0)
        text_add_item(&claims->undeclared, "%s", id);
    if (claim.name && !(step && claim_encloses(&claim, step)) &&
        !(claims->nested && encloses_caller(directory, id)))
        return claims_add(claims, &claim, error);
    claim_clear(&claim);
    return 0;
}

void entries_read(int directory, const char *path, const char *own_id,
                  const struct libbind_step *step, struct libbind_claims *claims,
                  struct libbind_error **fault)
{
    struct dirent **files = NULL;
    int count = scandirat(directory, ".", &files, NULL, NULL);

    if (count < 0)
        fail_system(first_fault(fault), "cannot list the claims in %s", path);
    for (int file = 0; file < count; file++) {
        const char *name = files[file]->d_name;
        const char *id = after_start(name, CONTEXTS_FILE);
        struct libbind_error *cause = NULL;

        if (id && strcmp(id, own_id) != 0 && read_entry(directory, id, step, claims, &cause) < 0)
            fail(first_fault(fault), libbind_error_code(cause),
                 "the claim in %s/%s is not counted: %s", path, name, libbind_error_message(cause));
        libbind_error_free(cause);
        free(files[file]);
    }
    free(files);
}
