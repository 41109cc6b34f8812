/* bind-policy doctor: a node's units and claims, and the checks of the other files here. */
#include "doctor.h"

#include "allocate.h"
#include "arguments.h"
#include "commands.h"
#include "report.h"
#include "state.h"
#include "table.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define GUARD_NAME "ledger.lock"

enum {
    PLUGSTACK,
    STATE,
    PLUGIN,
};

static const struct command_option options[] = {
    [PLUGSTACK] = {"plugstack", 0, "FILE", "plugstack.conf, if it is not beside slurm.conf"},
    [STATE] = {"state", 0, "DIR", "this node's state directory, in place of plugstack.conf's"},
    [PLUGIN] = {"plugin", 0, "FILE", "the plugin, in place of plugstack.conf's"},
};

bool fault(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("  FAULT: ", stdout);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
    return false;
}

void advise(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("  note: ", stdout);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

static void print_holder(const struct libbind_claims *claims, unsigned index)
{
    uid_t user;
    char *name = escape(libbind_claims_holder(claims, index, &user), "");
    const struct passwd *entry = getpwuid(user);
    printf("  step %s of %s (uid %u)", name, entry ? entry->pw_name : "an unknown user", user);
    free(name);
}

static void print_holders(const struct libbind_claims *claims, unsigned unit)
{
    for (unsigned i = 0; libbind_claims_holder(claims, i, NULL); i++) {
        unsigned contexts = libbind_claims_contexts(claims, i, unit);
        if (contexts == 0)
            continue;
        print_holder(claims, i);
        printf(" has a place in %u context%s\n", contexts, plural(contexts));
    }
}

static bool check_unit(const struct libbind_node *node, const struct libbind_claims *claims,
                       unsigned unit)
{
    bool active = libbind_node_unit(node, unit, LIBBIND_UNIT_ACTIVE);
    unsigned contexts = libbind_node_unit(node, unit, LIBBIND_UNIT_CONTEXTS);
    unsigned unused = libbind_node_unit(node, unit, LIBBIND_UNIT_FREE_CONTEXTS);
    unsigned promised = libbind_claims_promised(claims, unit);

    printf("hfi1_%u: %s, %u contexts, %u free, %u promised\n", unit, active ? "active" : "down",
           contexts, unused, promised);
    print_holders(claims, unit);
    if (contexts - unused > promised)
        advise("processes with no claim hold at least %u; 'fuser -v /dev/hfi1_%u' lists them",
               contexts - unused - promised, unit);
    if (contexts == 0)
        return fault("the driver gives it no user contexts; check hfi1's num_user_contexts");
    if (!active)
        return fault("it has no link or no LID; 'opainfo' tells which, so check the cable or "
                     "the fabric manager");
    if (promised > contexts)
        return fault("more is promised than it has; end one of these steps");
    return true;
}

/* Every step on a node with units opens the guard, so its absence marks a wrong directory. */
static bool check_guard(const char *directory, bool has_units)
{
    struct stat status;
    int parent = open(directory, O_PATH | O_CLOEXEC);
    bool exists = fstatat(parent, GUARD_NAME, &status, AT_SYMLINK_NOFOLLOW) == 0;

    close(parent);
    if (exists && !S_ISREG(status.st_mode))
        return fault(GUARD_NAME " in it is not a plain file; remove that");
    if (!exists && has_units)
        advise("no step has used it; the plugin's ledger is in DIR/NODENAME, for its state=DIR");
    return true;
}

static bool check_directory(const char *directory, bool has_units)
{
    struct stat status;
    struct statvfs filesystem;

    if (stat(directory, &status) < 0) {
        advise("it does not exist, as before a node's first step; --state names another");
        return true;
    }
    if (!S_ISDIR(status.st_mode))
        return fault("it is not a directory; --state names the node's");
    if (status.st_uid != 0 && status.st_uid != geteuid())
        return fault("it belongs to uid %u, so the plugin will not use it; chown it to root",
                     status.st_uid);
    if (status.st_mode & (S_IWGRP | S_IWOTH) || !(status.st_mode & S_IXOTH))
        return fault("all must be able to read it, and only its owner to write; chmod it to 755");
    if (statvfs(directory, &filesystem) == 0 &&
        (filesystem.f_flag & ST_RDONLY || (filesystem.f_blocks && filesystem.f_bfree == 0)))
        return fault("its file system is full or read-only; make room, or move it with state= in "
                     "plugstack.conf");
    return check_guard(directory, has_units);
}

static bool check_ledger(const char *directory, bool has_units, struct libbind_claims **claims)
{
    struct libbind_error *error = NULL;

    printf("ledger: %s\n", directory);
    bool well = check_directory(directory, has_units);
    *claims = libbind_claims_read(directory, &error);
    if (well && !*claims)
        well = fault("%s; remove that file", libbind_error_message(error));
    libbind_error_free(error);
    return well;
}

static void print_list(const struct libbind_claims *claims, unsigned index,
                       enum libbind_task_field field, const char *kind)
{
    char *list = need(libbind_claims_list(claims, index, field, NULL));
    if (*list) {
        print_holder(claims, index);
        printf(" holds %s %s\n", kind, list);
    }
    free(list);
}

static bool check_fabric(const struct libbind_node *node, const char *directory)
{
    struct libbind_claims *claims;
    unsigned units = libbind_node_count(node, LIBBIND_PART_UNIT);
    bool has_active_unit = false;
    bool well = check_ledger(directory, units > 0, &claims);

    for (unsigned i = 0; libbind_claims_holder(claims, i, NULL); i++) {
        print_list(claims, i, LIBBIND_TASK_CPUS, "CPUs");
        print_list(claims, i, LIBBIND_TASK_GPUS, "GPUs");
    }
    if (units == 0)
        puts("units: none; without Omni-Path there are no contexts to budget");
    for (unsigned unit = 0; unit < units; unit++) {
        well = check_unit(node, claims, unit) && well;
        has_active_unit = has_active_unit || libbind_node_unit(node, unit, LIBBIND_UNIT_ACTIVE);
    }
    libbind_claims_free(claims);
    return check_libraries(has_active_unit) && well;
}

static int run(const struct arguments *arguments)
{
    struct libbind_error *error = NULL;
    struct libbind_node *node = libbind_node_discover(NULL, &error);
    if (!node)
        return report_error(error);

    const char *const *values = arguments->values;
    struct plugstack site = {0};
    bool well = check_plugstack(values[PLUGSTACK], &site);
    char *directory = state_directory(values[STATE] ? values[STATE] : site.state);
    well = check_fabric(node, directory) && well;
    well = check_plugin(values[PLUGIN] ? values[PLUGIN] : site.plugin) && well;
    free(directory);
    free(site.state);
    free(site.plugin);
    libbind_node_free(node);
    return well ? STATUS_OK : STATUS_UNMET;
}

const struct subcommand doctor_subcommand = {
    .synopsis = "doctor [OPTION...]",
    .summary =
        "Check this node's settings, fabric contexts, libraries and plugin. Exit 1 on a fault.",
    .options = options,
    .count = COUNT(options),
    .run = run,
};
