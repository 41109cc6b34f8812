/* The libpsm2 and libfabric that a program would load. They are tried in a child process, since
 * they talk to drivers, and a health check has to come back. */
#include "doctor.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TIME_LIMIT_SECONDS = 30,
    API_VERSION = 1 << 16 | 5,
    MINOR_BITS = 16,
};

/* FI_PROV_ATTR_ONLY: every provider in the build, whether or not it has a device. */
static const uint64_t ALL_PROVIDERS = 1ULL << 54;

/* The start of fi_fabric_attr and of fi_info, to which libfabric's ABI only appends. */
struct fabric_attributes {
    void *fabric;
    char *name;
    char *provider;
};

struct fabric_info {
    struct fabric_info *next;
    uint64_t capabilities_and_mode[2];
    uint32_t address_format;
    size_t address_lengths[2];
    void *addresses_handle_and_attributes[7];
    struct fabric_attributes *fabric;
};

struct libfabric {
    uint32_t (*version)(void);
    int (*getinfo)(uint32_t version, const char *node, const char *service, uint64_t flags,
                   const struct fabric_info *hints, struct fabric_info **info);
    void (*freeinfo)(struct fabric_info *info);
};

/* It tells only its interface's version, and only after opening the driver; its file's name ends
 * in the same numbers. */
static void print_libpsm2(bool has_active_unit)
{
    void *library = dlopen("libpsm2.so.2", RTLD_LAZY);
    Dl_info info;
    char *path = library && dladdr(dlsym(library, "psm2_init"), &info)
                     ? realpath(info.dli_fname, NULL)
                     : NULL;
    const char *version = path ? strstr(strrchr(path, '/'), ".so.") : NULL;

    if (version)
        printf("libpsm2: version %s, %s\n", version + strlen(".so."), path);
    else
        printf("libpsm2: %s\n", path ? path : "not found");
    if (!path && has_active_unit)
        advise("only OPX can use the units; for PSM2 install libpsm2, or load its module");
    free(path);
}

static bool lists(const struct fabric_info *info, const struct fabric_info *end, const char *name)
{
    for (; info != end; info = info->next)
        if (strcmp(info->fabric->provider, name) == 0)
            return true;
    return false;
}

/* Returns whether one of them is for Omni-Path. Layered ones, as "tcp;ofi_rxm", are left out. */
static bool print_providers(const struct libfabric *libfabric, uint64_t flags, const char *heading)
{
    struct fabric_info *list = NULL;

    libfabric->getinfo(API_VERSION, NULL, NULL, flags, NULL, &list);
    printf("  %s:", heading);
    for (const struct fabric_info *info = list; info; info = info->next) {
        const char *name = info->fabric->provider;
        if (!strchr(name, ';') && strncmp(name, "ofi_", strlen("ofi_")) != 0 &&
            !lists(list, info, name))
            printf(" %s", name);
    }
    puts(list ? "" : " none");

    bool omni_path = lists(list, NULL, "psm2") || lists(list, NULL, "opx");
    libfabric->freeinfo(list);
    return omni_path;
}

static void print_libfabric(bool has_active_unit)
{
    struct libfabric libfabric = {0};
    void *library = dlopen("libfabric.so.1", RTLD_LAZY);

    if (library) {
        *(void **)&libfabric.version = dlsym(library, "fi_version");
        *(void **)&libfabric.getinfo = dlsym(library, "fi_getinfo");
        *(void **)&libfabric.freeinfo = dlsym(library, "fi_freeinfo");
    }
    if (!libfabric.version || !libfabric.getinfo || !libfabric.freeinfo) {
        puts("libfabric: not found");
        return;
    }

    uint32_t version = libfabric.version();
    printf("libfabric: version %u.%u\n", version >> MINOR_BITS, version & UINT16_MAX);
    bool built = print_providers(&libfabric, ALL_PROVIDERS, "providers built");
    bool usable = print_providers(&libfabric, 0, "providers usable");
    if (has_active_unit && !usable)
        advise(built ? "neither psm2 nor opx is usable; check FI_PROVIDER, and that /dev/hfi1_* "
                       "exist and are open to all"
                     : "this build has neither psm2 nor opx; jobs need another for Omni-Path");
}

bool check_libraries(bool has_active_unit)
{
    int status;

    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        alarm(TIME_LIMIT_SECONDS);
        /* The older PSM, which libfabric may link, turns signals into a plain exit. */
        setenv("IPATH_NO_BACKTRACE", "1", 1);
        print_libpsm2(has_active_unit);
        fflush(stdout);
        print_libfabric(has_active_unit);
        fflush(stdout);
        _exit(EXIT_SUCCESS);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return fault("cannot try the libraries: %s", strerror(errno));
    if (status == 0)
        return true;
    return fault("libpsm2 or libfabric %s; 'FI_LOG_LEVEL=info fi_info' shows where",
                 WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM ? "hangs" : "crashes");
}
