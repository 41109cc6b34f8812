/* A launch that the calling process makes for itself, as one task of any launcher's step. */
#include "base/error.h"
#include "base/hash.h"
#include "input/caller/caller.h"
#include "launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct libbind_self {
    struct caller caller;
    int number_lock; /* holds a number that the task took for being free, or is -1 */
    const struct libbind_launch *launch;
    struct libbind_node *node;
    struct libbind_ledger *ledger;
    struct libbind_claims *claims; /* the plugin's, where there is no ledger of our own */
};

struct libbind_self *libbind_self_new(struct libbind_error **error)
{
    struct libbind_self *self = calloc(1, sizeof *self);

    if (self)
        self->number_lock = -1;
    else
        fail_memory(error);
    return self;
}

static int copy_text(char **field, const char *value, struct libbind_error **error)
{
    free(*field);
    *field = value ? strdup(value) : NULL;
    return value && !*field ? fail_memory(error) : 0;
}

int libbind_self_set(struct libbind_self *self, enum libbind_self_text field, const char *option,
                     const char *value, struct libbind_error **error)
{
    if (!self)
        return fail_null(error, __func__, "a task");
    if ((size_t)field >= CALLER_TEXTS)
        return fail(error, LIBBIND_ERROR_INVALID, "a task has no text %d", (int)field);
    if (copy_text(&self->caller.options[field], option, error) < 0)
        return -1;
    return copy_text(&self->caller.texts[field], value, error);
}

/* Tasks are of one launch if they agree in all this. Lone tasks, as in a task farm, never are. */
static char *name_launch(const struct libbind_self *self, struct libbind_error **error)
{
    const struct libbind_step *step = self->caller.step;
    const char *cpus = self->caller.texts[LIBBIND_SELF_CPUS];
    struct text name = {0};

    text_add(&name, "%s %d %u %u ", step->name ? step->name : "",
             step->tasks == 1 ? getpid() : self->caller.launcher_pid, step->tasks,
             step->cpus_per_task);
    text_add(&name, "%s ", cpus ? cpus : "");
    for (enum word word = 0; word < WORD_COUNT; word++) {
        if (policy_gives(&self->launch->policy, word) && word != WORD_VERBOSE)
            text_add_word(&name, &self->launch->policy, word);
    }
    return text_finish(&name, error);
}

/* A number is a locked byte of one empty file. The lock outlasts exec(), and ends with the process.
 * Workers past the count, such as one that replaces another still ending, go round again. */
static int take_free_number(struct libbind_self *self, const char *launch_name,
                            struct libbind_error **error)
{
    off_t first = (off_t)(uint32_t)hash_string(HASH_32, launch_name).value * MAX_TASKS;
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = first, .l_len = 1};
    struct text path = {0};
    struct stat status;
    int result = -1;

    text_add_own_ledger(&path, self->launch);
    text_add(&path, ".numbers");
    self->number_lock = open(text_string(&path), O_RDWR | O_CREAT | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (self->number_lock >= 0 && fstat(self->number_lock, &status) == 0) {
        errno = EPERM;
        while (status.st_uid == geteuid() && lock.l_start < first + MAX_TASKS &&
               (result = fcntl(self->number_lock, F_SETLK, &lock)) < 0 &&
               (errno == EAGAIN || errno == EACCES))
            lock.l_start++;
    }
    if (result < 0)
        fail_system(error, "cannot take a free task number from %s", text_string(&path));
    self->caller.task = (unsigned)(lock.l_start - first) % self->caller.step->tasks;
    text_clear(&path);
    return result;
}

/* Earlier tasks are already taking contexts, so the free counts would give each task another plan.
 * Only the totals are kept. */
static void forget_free_contexts(struct libbind_node *node)
{
    for (unsigned i = 0; i < node->unit_count; i++)
        node->units[i].free_contexts = node->units[i].contexts;
    node->live = false;
}

static void find_claims(struct libbind_self *self, struct libbind_launch *launch, const char *name)
{
    struct libbind_step *step = self->caller.step;
    struct text plugins = {0};

    if (!launch_wants_own_ledger(launch, self->node, step))
        return;
    self->ledger = launch_own_ledger(launch, name, self->caller.task);
    /* With no name, a task cannot know for certain that it is its launch's first. */
    if (!self->ledger || (!step->name && step->tasks > 1))
        forget_free_contexts(self->node);
    if (self->ledger)
        return;
    text_add_plugins_state(&plugins, launch);
    step->claims = self->claims = libbind_claims_read(text_string(&plugins), NULL);
    text_clear(&plugins);
}

static int prepare(struct libbind_self *self, struct libbind_launch *launch,
                   struct libbind_error **error)
{
    struct caller *caller = &self->caller;

    if (caller_identify(caller, error) < 0 ||
        libbind_launch_set(launch, LIBBIND_LAUNCH_NODE,
                           caller_job_variable(caller, "SLURMD_NODENAME"), error) < 0 ||
        copy_text(&launch->node_state, caller->texts[LIBBIND_SELF_STATE], error) < 0 ||
        !(self->node = libbind_launch_discover(launch, error)))
        return -1;
    /* `off` only takes back an outer launch's variables, which it can do on any CPUs. */
    if (launch->policy.layout == LAYOUT_OFF && !launch->site.reserve) {
        caller->task = caller->task == NONE ? 0 : caller->task;
        return 0;
    }

    char *name = caller_describe(caller, self->node, error) == 0 ? name_launch(self, error) : NULL;
    int result =
        name && (caller->task != NONE || take_free_number(self, name, error) == 0) ? 0 : -1;
    if (result == 0)
        find_claims(self, launch, name);
    free(name);
    return result;
}

enum libbind_verdict libbind_self_decide(struct libbind_self *self, struct libbind_launch *launch)
{
    const struct libbind_step bare = {.environment = environ};
    struct libbind_error *fault = NULL;

    if (!self || !launch || self->launch || launch->decided)
        return libbind_launch_decide(launch, NULL, NULL, NULL);
    self->launch = launch;
    self->caller.agent = launch->agent;
    if (libbind_launch_needs(launch, NULL, &bare) & LIBBIND_NEED_PLAN &&
        prepare(self, launch, &fault) < 0 && !launch->error)
        launch->error = fault;
    else
        libbind_error_free(fault);
    return libbind_launch_decide(launch, self->node, self->caller.step, self->ledger);
}

unsigned libbind_self_task(const struct libbind_self *self)
{
    return self ? self->caller.task : 0;
}

/* Any task may be the first to fail, and its launcher then ends the rest. */
static bool speaks_to(const struct libbind_self *self, enum libbind_audience audience)
{
    unsigned rank = 0;

    if (self->launch->verdict == LIBBIND_VERDICT_REFUSE)
        return true;
    if (self->caller.launcher && audience == LIBBIND_TO_STEP)
        read_decimal(launcher_rank(self->caller.launcher), &rank);
    return audience != LIBBIND_TO_LOG && self->caller.task == 0 && rank == 0;
}

const char *libbind_self_message(const struct libbind_self *self, unsigned index)
{
    for (unsigned i = 0; self && self->launch && i < self->launch->message_count; i++) {
        if (speaks_to(self, self->launch->messages[i].audience) && index-- == 0)
            return self->launch->messages[i].text;
    }
    return NULL;
}

void libbind_self_free(struct libbind_self *self)
{
    if (!self)
        return;
    if (self->number_lock >= 0)
        close(self->number_lock);
    libbind_ledger_close(self->ledger);
    libbind_claims_free(self->claims);
    libbind_node_free(self->node);
    caller_clear(&self->caller);
    free(self);
}
