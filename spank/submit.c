#include "submit.h"

#include "options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void submit_change_variables(char **variables)
{
    for (char **variable = variables; variable && *variable; variable++) {
        char *value = *variable;
        const char *name = strsep(&value, "=");
        if (value)
            setenv(name, value, 1);
        else
            unsetenv(name);
    }
    free(variables);
}

/* salloc runs its command here. A batch script gets these variables on its node. */
static void set_script_variables(struct libbind_launch *launch)
{
    struct libbind_error *error = NULL;

    libbind_launch_set(launch, LIBBIND_LAUNCH_JOB_POLICY, options_given()->policy, NULL);
    submit_change_variables(libbind_launch_script_variables(launch, environ, &error));
    if (error)
        slurm_spank_log("bind-policy: warning: %s", libbind_error_message(error));
    libbind_error_free(error);
}

void submit_prepare(struct libbind_launch *launch)
{
    const char *submitter = getenv("SLURM_JOB_ID");

    if (submitter && options_given()->inherited)
        setenv(INHERITED_VARIABLE, submitter, 1);
    else
        unsetenv(INHERITED_VARIABLE);
    if (launch && strcmp(program_invocation_short_name, "salloc") == 0)
        set_script_variables(launch);
}
