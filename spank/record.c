/* Writes the step's record where record= says. Nothing that goes wrong here reaches the job. */
#include "stepd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static const char *destination(const struct stepd *stepd)
{
    return libbind_launch_site(stepd->launch, LIBBIND_SITE_RECORD);
}

/* Each step opens the file anew, so it can be rotated at any time. A pipe could block a task, or
 * end it with SIGPIPE. */
void record_open(struct stepd *stepd)
{
    const char *path = destination(stepd);
    struct stat status;

    if (!path || *path != '/')
        return;

    int file =
        open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode)) {
        stepd->record_file = file;
        return;
    }
    slurm_info("bind-policy: cannot write records to %s: %s", path,
               file < 0 ? strerror(errno) : "it is not a regular file");
    if (file >= 0)
        close(file);
}

/* The kernel keeps one append whole among others. What a full disk cuts short is taken back. */
static bool append_line(int file, char *line)
{
    struct iovec parts[] = {{line, strlen(line)}, {(char[]){'\n'}, 1}};
    ssize_t written = writev(file, parts, COUNT_OF(parts));
    struct stat status;

    if (written <= 0 || (size_t)written > parts[0].iov_len)
        return written > 0;

    off_t end = lseek(file, 0, SEEK_CUR);
    if (fstat(file, &status) == 0 && status.st_size == end && ftruncate(file, end - written) == 0)
        errno = ENOSPC;
    return false;
}

void record_write(const struct stepd *stepd)
{
    const char *path = destination(stepd);
    bool to_file = stepd->record_file >= 0;
    char *line =
        to_file || (path && *path != '/') ? libbind_launch_record(stepd->launch, NULL) : NULL;

    if (line && !to_file)
        slurm_info("bind-policy: record: %s", line);
    else if (line && !append_line(stepd->record_file, line))
        slurm_info("bind-policy: cannot write a record to %s: %s", path, strerror(errno));
    free(line);
}
