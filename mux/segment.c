#include "segment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* An epid's top bits hold a subnet or a rank, which libpsm2 ignores between local peers. */
enum {
    GENERATION_SHIFT = 48
};

/* How a segment begins. Different releases of libpsm2 read it of each other. */
struct header {
    uint16_t version;
    uint16_t ready;
    int32_t pid;
    psm2_epid_t epid;
};

struct path {
    char text[sizeof("/dev/shm/psm2_shm.4294967295ffffffffffffffff4294967295")];
};

static struct path path_of(psm2_epid_t epid, unsigned attempt)
{
    struct path path;

    snprintf(path.text, sizeof(path.text), "/dev/shm/psm2_shm.%u%016" PRIx64 "%u", getuid(), epid,
             attempt);
    return path;
}

/* Like libpsm2, steps over names that other users hold. Returns a descriptor, or -1. */
static int open_segment(psm2_epid_t epid, struct path *path, struct stat *status)
{
    for (unsigned attempt = 0;; attempt++) {
        *path = path_of(epid, attempt);
        if (lstat(path->text, status) != 0)
            return -1;
        if (status->st_uid == getuid())
            return open(path->text, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    }
}

struct segment segment_find(psm2_epid_t epid)
{
    struct segment segment = {0};
    struct header header;
    struct stat status;
    struct path path;
    int fd = open_segment(epid, &path, &status);

    if (fd < 0)
        return segment;
    if (pread(fd, &header, sizeof(header), 0) == sizeof(header) && header.ready &&
        header.epid == epid && header.pid > 0)
        segment = (struct segment){status.st_ino, header.pid, kill(header.pid, 0) == 0};
    close(fd);
    return segment;
}

/* A process that is killed leaves its file to the next; one that closes in order does not. */
bool segment_succeeds(const struct segment *now, const struct segment *before)
{
    return now->pid != 0 && (now->pid != before->pid || now->inode != before->inode);
}

bool segment_is_dead(const struct segment *segment, psm2_epid_t epid)
{
    if (segment->watched && kill(segment->pid, 0) != 0 && errno == ESRCH)
        return true;
    struct segment now = segment_find(epid);
    return segment_succeeds(&now, segment);
}

psm2_epid_t segment_alias(psm2_epid_t epid, uint16_t generation)
{
    return epid ^ ((psm2_epid_t)generation << GENERATION_SHIFT);
}

bool segment_connect(const struct psm *psm, psm2_epid_t epid, uint16_t generation)
{
    psm2_epid_t alias = segment_alias(epid, generation);
    struct path alias_path = path_of(alias, 0);
    struct stat status;
    struct path path;

    if (generation == 0)
        return psm_connect(psm, epid, NULL);
    int fd = open_segment(epid, &path, &status);
    if (fd < 0)
        return false;
    /* Another reader of this peer may want the same alias, or have died holding it. */
    while (flock(fd, LOCK_EX) != 0 && errno == EINTR)
        continue;
    unlink(alias_path.text);
    bool connected = link(path.text, alias_path.text) == 0 && psm_connect(psm, alias, NULL);
    unlink(alias_path.text);
    /* Closing is not enough if another thread has forked meanwhile. */
    flock(fd, LOCK_UN);
    close(fd);
    return connected;
}

void segment_unmap(psm2_epid_t alias)
{
    struct path path = path_of(alias, 0);
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL;
    size_t size = 0;

    if (!maps)
        return;
    while (getline(&line, &size, maps) > 0) {
        char *start;
        char *end;

        if (strstr(line, path.text) && sscanf(line, "%p-%p", (void **)&start, (void **)&end) == 2) {
            munmap(start, end - start);
            break;
        }
    }
    free(line);
    fclose(maps);
}
