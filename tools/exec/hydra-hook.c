/* Gives MPICH's launcher the agent that it lacks: a command to put before each rank's own.
 *
 * The plugin preloads this into Hydra's proxy alone, whose every execvp() starts a rank. */
#include <argz.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *agent; /* words that each end with a NUL */
static size_t agent_length;

/* Otherwise the ranks would inherit the hook, and put the agent before every program they run. */
static void leave_preload(void)
{
    const char *list = getenv("LD_PRELOAD");
    char *libraries;
    size_t length;
    Dl_info own;

    if (!list || !dladdr(&agent, &own) || argz_create_sep(list, ':', &libraries, &length) != 0)
        return;
    for (char *each = NULL; (each = argz_next(libraries, length, each));) {
        if (strcmp(each, own.dli_fname) == 0) {
            argz_delete(&libraries, &length, each);
            break;
        }
    }
    argz_stringify(libraries, length, ':');
    if (length)
        setenv("LD_PRELOAD", libraries, 1);
    else
        unsetenv("LD_PRELOAD");
    free(libraries);
}

__attribute__((constructor)) static void start(void)
{
    const char *command = getenv("LIBBIND_HYDRA_AGENT");

    /* A site's task prolog runs first, with the same environment. */
    if (strcmp(program_invocation_short_name, "hydra_pmi_proxy") != 0)
        return;
    if (command)
        argz_create_sep(command, ' ', &agent, &agent_length);
    leave_preload();
}

int execvp(const char *file, char *const argv[])
{
    size_t before = argz_count(agent, agent_length);
    size_t count = 0;

    if (!before)
        return execvpe(file, argv, environ);
    while (argv[count])
        count++;
    char **command = calloc(before + count + 1, sizeof *command);
    if (!command)
        return -1;
    argz_extract(agent, agent_length, command);
    memcpy(command + before, argv, count * sizeof *command);
    execv(command[0], command);
    free(command);
    return -1;
}
