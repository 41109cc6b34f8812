#include "controller.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define DECLARATION_FILE "declaration"

static bool ask_declaration(struct declaration *declaration)
{
    node_info_msg_t *reply = NULL;
    if (slurm_load_node_single(&reply, (char *)node_name(), SHOW_ALL) != SLURM_SUCCESS)
        return false;
    bool found = reply->record_count == 1;
    if (found) {
        const node_info_t *node = reply->node_array;
        *declaration = (struct declaration){
            .cores = (unsigned)node->sockets * node->cores,
            .threads_per_core = node->threads,
            .cpus = node->cpus,
            .job_cpus = node->cpus_efctv,
        };
    }
    slurm_free_node_info_msg(reply);
    return found;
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
    /* Steps that start together write the same bytes, and a short file is asked for again. */
    if (read(file, declaration, sizeof *declaration) != sizeof *declaration) {
        *declaration = (struct declaration){0};
        if (ask_declaration(declaration) && pwrite(file, declaration, sizeof *declaration, 0) < 0)
            slurm_info("bind-policy: cannot write in %s, so each step asks slurmctld", directory);
    }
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

/* It fails where another node has ended the step already, which is as good. */
static void kill_step(uint32_t job, uint32_t step)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    slurm_step_id_t id = {.job_id = job, .step_id = step, .step_het_comp = NO_VAL};
    slurm_kill_job_step(&id, SIGKILL, 0);
#elif SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
    slurm_kill_job_step(job, step, SIGKILL, 0);
#else
    slurm_kill_job_step(job, step, SIGKILL);
#endif
}

static job_info_msg_t *load_job(uint32_t job)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    slurm_step_id_t id = {.job_id = job, .step_id = NO_VAL, .step_het_comp = NO_VAL};
#else
    uint32_t id = job;
#endif
    job_info_msg_t *reply = NULL;
    return slurm_load_job(&reply, id, SHOW_ALL) == SLURM_SUCCESS ? reply : NULL;
}

/* Returns the job of every component, or NULL if the job has none. As this runs as root, the ids
 * come from slurmctld and not from the job's environment. */
static job_info_msg_t *load_components(uint32_t job)
{
    job_info_msg_t *own = load_job(job);
    if (!own)
        return NULL;
    uint32_t leader = own->record_count > 0 ? own->job_array[0].het_job_id : 0;
    slurm_free_job_info_msg(own);
    return leader ? load_job(leader) : NULL;
}

void controller_end_step(const struct job *job)
{
    job_info_msg_t *components = job->heterogeneous ? load_components(job->id) : NULL;
    if (components) {
        for (uint32_t i = 0; i < components->record_count; i++) {
            const slurm_job_info_t *component = &components->job_array[i];
            kill_step(component->het_job_id + component->het_job_offset, job->step);
        }
        slurm_free_job_info_msg(components);
    } else {
        kill_step(job->id, job->step);
    }
}
