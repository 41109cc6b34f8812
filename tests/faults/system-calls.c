/* The kernel stops each system call of the tested thread and asks a second thread what to do, so a
 * call that the library gains is covered without being listed. */
#include "inject.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SPARE(call)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static struct sock_filter filter[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    /* These cannot fail; close() releases its descriptor whatever it returns. */
    SPARE(clock_gettime),
    SPARE(close),
    SPARE(exit_group),
    SPARE(futex),
    SPARE(geteuid),
    SPARE(getpid),
    SPARE(getuid),
    /* These are the allocator's, which is made to fail by itself. */
    SPARE(brk),
    SPARE(madvise),
    SPARE(mmap),
    SPARE(mremap),
    SPARE(munmap),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
};

static sem_t installed;
static int listener = -1;
static _Atomic int last_failed;

int failed_system_call(void)
{
    return last_failed;
}

static void answer_one(void)
{
    struct seccomp_notif call = {0};

    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;

    struct seccomp_notif_resp answer = {.id = call.id};
    if (inject_fails(SYSTEM_CALL)) {
        answer.error = -inject_cause();
        last_failed = call.data.nr;
    } else {
        answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    }
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer) < 0 && errno != ENOENT)
        abort();
}

static void *answer_calls(void *unused)
{
    sem_wait(&installed);
    while (listener >= 0)
        answer_one();
    return unused;
}

bool intercept_system_calls(void)
{
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    pthread_t thread;

    if (listener >= 0)
        return true;
    /* A thread made after the filter would inherit it. */
    if (sem_init(&installed, 0, 0) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        pthread_create(&thread, NULL, answer_calls, NULL) != 0)
        return false;
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &program);
    sem_post(&installed);
    return listener >= 0;
}
