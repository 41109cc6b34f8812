#include "site.h"

#include <libbind.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define PARTITION_PREFIX "default."

enum kind {
    FLAG,
    POLICY,
    RESERVE,
    PATH,
    NAMES,
};

static const struct argument {
    const char *name; /* with its "=" if it takes a value */
    enum kind kind;
    size_t field;
} known_arguments[] = {
    {"default=", POLICY, offsetof(struct site, policy)},
    {"whole-node=", POLICY, offsetof(struct site, whole_node)},
    {"reserve=", RESERVE, offsetof(struct site, reserve)},
    {"log-only", FLAG, offsetof(struct site, log_only)},
    {"state=", PATH, offsetof(struct site, state)},
    {"mux=", PATH, offsetof(struct site, mux)},
    {"adapters=", NAMES, offsetof(struct site, adapters)},
    {"launchers=", NAMES, offsetof(struct site, launchers)},
    {"mpibind", FLAG, offsetof(struct site, mpibind)},
};

/* Returns what follows `prefix` in `text`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static const struct argument *find_argument(const char *text, const char **value)
{
    for (size_t i = 0; i < sizeof known_arguments / sizeof *known_arguments; i++) {
        *value = after(text, known_arguments[i].name);
        if (*value && (known_arguments[i].kind != FLAG || !**value))
            return &known_arguments[i];
    }
    return NULL;
}

/* Returns what is wrong with the form of a value, or NULL. */
static const char *malformed(enum kind kind, const char *value)
{
    /* The node's cache and LD_PRELOAD would each take a colon for the start of another path. */
    if (kind == PATH && (*value != '/' || strchr(value, ':')))
        return "it needs an absolute path with no colon";
    if (kind != FLAG && !*value)
        return "it needs a value, with no space after the =";
    return NULL;
}

void site_parse(struct site *site, int count, char *const *arguments)
{
    *site = (struct site){
        .state = "/run/bind-policy",
        .arguments = arguments,
        .argument_count = count,
    };
    for (int i = 0; i < count; i++) {
        const char *value;
        const struct argument *argument = find_argument(arguments[i], &value);
        if (!argument || malformed(argument->kind, value))
            continue;
        void *field = (char *)site + argument->field;
        if (argument->kind == FLAG)
            *(bool *)field = true;
        else
            *(const char **)field = value;
    }
}

/* Returns what is wrong with a value, which `*error` may own, or NULL. */
static const char *check_value(enum kind kind, const char *value, struct libbind_error **error)
{
    const char *fault = malformed(kind, value);
    if (fault)
        return fault;
    if (kind == POLICY) {
        libbind_policy_free(libbind_policy_parse(NULL, value, error));
    } else if (kind == RESERVE) {
        struct libbind_step *step = libbind_step_new(1, error);
        if (step)
            libbind_step_set_text(step, LIBBIND_STEP_RESERVE, value, error);
        libbind_step_free(step);
    }
    return *error ? libbind_error_message(*error) : NULL;
}

static const char *check_argument(const char *text, struct libbind_error **error)
{
    const char *value;
    const struct argument *argument = find_argument(text, &value);
    if (argument)
        return check_value(argument->kind, value, error);

    const char *partition = after(text, PARTITION_PREFIX);
    value = partition ? strchr(partition, '=') : NULL;
    if (value && value > partition)
        return check_value(POLICY, value + 1, error);
    return "the arguments are default=POLICY, default.PARTITION=POLICY, whole-node=POLICY, "
           "reserve=N, log-only, state=DIR, mux=PATH, adapters=LIST, launchers=LIST and mpibind";
}

/* Drops a reserve= that does not parse, which would otherwise fail every plan. */
static void drop_wrong_reserve(struct site *site)
{
    struct libbind_error *error = NULL;
    if (site->reserve && check_value(RESERVE, site->reserve, &error))
        site->reserve = NULL;
    libbind_error_free(error);
}

bool site_check(struct site *site, char **mistake)
{
    bool sound = true;
    *mistake = NULL;
    for (int i = 0; sound && i < site->argument_count; i++) {
        struct libbind_error *error = NULL;
        const char *fault = check_argument(site->arguments[i], &error);
        sound = !fault;
        if (fault && asprintf(mistake, "'%s' is wrong: %s", site->arguments[i], fault) < 0)
            *mistake = NULL;
        libbind_error_free(error);
    }
    if (!sound)
        drop_wrong_reserve(site);
    return sound;
}

const char *site_policy(const struct site *site, const char *partition, bool whole_node)
{
    for (int i = site->argument_count - 1; partition && i >= 0; i--) {
        const char *rest = after(site->arguments[i], PARTITION_PREFIX);
        rest = rest ? after(rest, partition) : NULL;
        if (rest && *rest == '=')
            return rest + 1;
    }
    if (whole_node && site->whole_node)
        return site->whole_node;
    return site->policy ? site->policy : "auto";
}
