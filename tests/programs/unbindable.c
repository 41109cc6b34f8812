/* A SPANK plugin that makes the kernel refuse set_mempolicy() to the ranks that are its arguments.
 * It goes before bind_policy.so in plugstack.conf. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <slurm/spank.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

SPANK_PLUGIN(unbindable, 1)

static int refuse_memory_policies(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_set_mempolicy, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) < 0)
        return -1;
    return prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program);
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
    uint32_t rank;
    if (spank_get_item(spank, S_TASK_GLOBAL_ID, &rank) != ESPANK_SUCCESS)
        return -1;
    for (int i = 0; i < argc; i++) {
        if (strtoul(argv[i], NULL, 10) == rank)
            return refuse_memory_policies();
    }
    return 0;
}
