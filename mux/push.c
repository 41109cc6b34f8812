/* In SST's push mode a writer tells the reader of new data with a remote completion, which carries
 * no key and, from psm2, no address past one packet: nothing says which stream it is for. ADIOS2
 * reads the switch before it first opens a fabric, so it has to be turned off at load time. */
#include "refuse.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

__attribute__((constructor)) static void turn_off_push_mode(void)
{
    const char *value = getenv("SST_DP_PRELOAD");

    if (!value || (strcmp(value, "1") != 0 && strcasecmp(value, "yes") != 0))
        return;
    setenv("SST_DP_PRELOAD", "0", 1);
    /* A writer whose reader posts no selection follows a pointer that it never set. */
    say("SST_DP_PRELOAD is turned off, since pushed data names no stream. "
        "Unset it for the writers too, or they may crash.");
}
