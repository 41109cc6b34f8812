/* The word `mpirun`: variables for a job's script, by which the policy reaches mpirun's ranks. */
#include "base/strings.h"
#include "launch/launch.h"

char **libbind_launch_script_variables(const struct libbind_launch *launch,
                                       char *const *environment, struct libbind_error **error)
{
    (void)launch;
    (void)environment;
    return strings_pack(NULL, 0, error);
}
