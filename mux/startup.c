#include "startup.h"

#include "refuse.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool loaded_in_case;

/* In SST's push mode a writer tells the reader of new data with a remote completion, which carries
 * no key and, from psm2, no address past one packet: nothing says which stream it is for. ADIOS2
 * reads the switch before it first opens a fabric, so it has to be turned off at load time. */
static void turn_off_push_mode(void)
{
    const char *value = getenv("SST_DP_PRELOAD");

    if (!value || (strcmp(value, "1") != 0 && strcasecmp(value, "yes") != 0))
        return;
    setenv("SST_DP_PRELOAD", "0", 1);
    /* A writer whose reader posts no selection follows a pointer that it never set. */
    say("SST_DP_PRELOAD is turned off, since pushed data names no stream. "
        "Unset it for the writers too, or they may crash.");
}

/* A script may put libfabric ahead of us after the plan is made. A tool that only wraps fi_fabric()
 * passes the call on, and has no fi_dupinfo(). */
static void warn_if_bypassed(void)
{
    Dl_info first;
    Dl_info libfabric;

    if (dladdr(dlsym(RTLD_DEFAULT, "fi_fabric"), &first) &&
        dladdr(dlsym(RTLD_DEFAULT, "fi_dupinfo"), &libfabric) &&
        first.dli_fbase == libfabric.dli_fbase)
        say("%s is loaded ahead of the multiplexer, so each stream takes a context. "
            "Put it last in LD_PRELOAD.",
            libfabric.dli_fname);
    /* The program must not find our failed search there. */
    dlerror();
}

__attribute__((constructor)) static void start_up(void)
{
    const char *streams = getenv("LIBBIND_STREAMS");

    loaded_in_case = streams && strcmp(streams, "auto") == 0;
    turn_off_push_mode();
    if (!loaded_in_case)
        warn_if_bypassed();
}
