#include "controller.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define DECLARATION_FILE "declaration"

/* In milliseconds */
enum {
    ANSWER_WAIT = 2 * 1000,
    ANSWER_LIFE = 60 * 1000, /* slurmctld may learn of a new declaration later than slurmd */
    SILENCE_LIFE = 10 * 1000,
    LONGEST_PERSISTENCE = 10 * 60 * 1000,
};

struct kept {
    struct declaration declaration;
    int64_t expires;
};

/* Runs in a child that then exits, and so frees nothing. */
static bool ask_and_write_declaration(int file)
{
    node_info_msg_t *reply = NULL;
    if (slurm_load_node_single(&reply, (char *)node_name(), SHOW_ALL) != SLURM_SUCCESS ||
        reply->record_count != 1)
        return false;

    const node_info_t *node = reply->node_array;
    struct declaration declaration = {
        .cores = (unsigned)node->sockets * node->cores,
        .threads_per_core = node->threads,
        .cpus = node->cpus,
        .job_cpus = node->cpus_efctv,
    };
    return write(file, &declaration, sizeof declaration) >= 0;
}

/* Slurm's calls wait for MessageTimeout or longer, so a child that can be killed makes this one. */
bool controller_ask_declaration(struct declaration *declaration)
{
    struct declaration answer;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;

    pid_t child = fork();
    if (child == 0)
        _exit(!ask_and_write_declaration(ends[1]));
    close(ends[1]);

    bool answered = poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, ANSWER_WAIT) > 0 &&
                    read(ends[0], &answer, sizeof answer) == sizeof answer;
    close(ends[0]);
    if (child > 0 && kill(child, SIGKILL) == 0)
        waitpid(child, NULL, 0);
    if (answered)
        *declaration = answer;
    return answered;
}

/* Like the cache and the ledger, it is kept only where nobody else can write. */
static int open_declaration(const char *path)
{
    int directory = open(path, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (directory < 0)
        return -1;
    struct stat status;
    int file = -1;
    if (fstat(directory, &status) == 0 && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)))
        file = openat(directory, DECLARATION_FILE,
                      O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
    close(directory);
    return file;
}

void controller_declaration(const char *directory, struct declaration *declaration)
{
    int file = open_declaration(directory);
    struct kept kept;

    if (read(file, &kept, sizeof kept) != sizeof kept)
        kept = (struct kept){0};
    /* While slurmctld is silent it declares nothing new, so the last answer stands. */
    if (milliseconds_now() >= kept.expires) {
        kept.expires = controller_ask_declaration(&kept.declaration) ? ANSWER_LIFE : SILENCE_LIFE;
        kept.expires += milliseconds_now();
        if (pwrite(file, &kept, sizeof kept, 0) < 0)
            slurm_info("bind-policy: cannot write in %s, so each step asks slurmctld", directory);
    }
    *declaration = kept.declaration;
    if (file >= 0)
        close(file);
}

void controller_forget(const char *state)
{
    char *pattern;
    if (asprintf(&pattern, "%s/*/" DECLARATION_FILE, state) < 0)
        return;
    glob_t found = {0};
    if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            unlink(found.gl_pathv[i]);
    }
    globfree(&found);
    free(pattern);
}

/* Whether slurmctld answered a call. A refusal will do: another node has ended the step already. */
static bool was_answered(int result)
{
    int code = result == SLURM_ERROR ? errno : result;

    return result == SLURM_SUCCESS ||
           (code >= ESLURM_INVALID_PARTITION_NAME && code < ESLURM_INVALID_PARTITION_NAME + 1000 &&
            code != ESLURM_IN_STANDBY_MODE);
}

static bool kill_step(uint32_t job, uint32_t step)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    slurm_step_id_t id = {.job_id = job, .step_id = step, .step_het_comp = NO_VAL};
    return was_answered(slurm_kill_job_step(&id, SIGKILL, 0));
#elif SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
    return was_answered(slurm_kill_job_step(job, step, SIGKILL, 0));
#else
    return was_answered(slurm_kill_job_step(job, step, SIGKILL));
#endif
}

/* `*reply` may be left NULL even by an answer. */
static bool load_job(uint32_t job, job_info_msg_t **reply)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    slurm_step_id_t id = {.job_id = job, .step_id = NO_VAL, .step_het_comp = NO_VAL};
#else
    uint32_t id = job;
#endif
    return was_answered(slurm_load_job(reply, id, SHOW_ALL));
}

/* As this runs as root, the components' ids come from slurmctld and not from the job. */
static bool end_components(const struct job *job)
{
    job_info_msg_t *own = NULL;
    job_info_msg_t *all = NULL;
    bool answered = !job->heterogeneous || load_job(job->id, &own);
    uint32_t leader = own && own->record_count ? own->job_array[0].het_job_id : 0;

    answered = answered && (leader ? load_job(leader, &all) : kill_step(job->id, job->step));
    for (uint32_t i = 0; answered && all && i < all->record_count; i++)
        answered = kill_step(leader + all->job_array[i].het_job_offset, job->step);
    slurm_free_job_info_msg(all);
    slurm_free_job_info_msg(own);
    return answered;
}

bool controller_end_step(const struct job *job, bool persist)
{
    int64_t deadline = milliseconds_now() + (persist ? LONGEST_PERSISTENCE : 0);

    for (unsigned tries = 0; !end_components(job); tries++) {
        if (tries == 0)
            slurm_info("bind-policy: slurmctld does not answer, so the step cannot be ended yet");
        if (milliseconds_now() >= deadline)
            return false;
        sleep(1);
    }
    return true;
}
