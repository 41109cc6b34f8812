#include "input/site.h"

#include "base/error.h"
#include "base/strings.h"
#include "input/policy/policy.h"

#include <stdlib.h>
#include <string.h>

#define PARTITION_PREFIX "default."

enum kind {
    FLAG,
    POLICY,
    RESERVE,
    PATH,
    PATH_OR_LOG,
    NAMES,
};

static const struct argument {
    const char *name; /* with its "=" if it takes a value */
    const char *value;
    enum kind kind;
    size_t field;
} known_arguments[] = {
    {"default=", "POLICY", POLICY, offsetof(struct site, policy)},
    {"whole-node=", "POLICY", POLICY, offsetof(struct site, whole_node)},
    {"reserve=", "N", RESERVE, offsetof(struct site, reserve)},
    {"log-only", "", FLAG, offsetof(struct site, log_only)},
    {"record=", "FILE|log", PATH_OR_LOG, offsetof(struct site, record)},
    {"state=", "DIR", PATH, offsetof(struct site, state)},
    {"mux=", "PATH", PATH, offsetof(struct site, mux)},
    {"command=", "PATH", PATH, offsetof(struct site, command)},
    {"hydra-hook=", "PATH", PATH, offsetof(struct site, hydra_hook)},
    {"adapters=", "LIST", NAMES, offsetof(struct site, adapters)},
    {"launchers=", "LIST", NAMES, offsetof(struct site, launchers)},
    {"mpibind", "", FLAG, offsetof(struct site, mpibind)},
};

static int check_value(enum kind kind, const char *value, struct libbind_error **error)
{
    bool is_path = kind == PATH || (kind == PATH_OR_LOG && strcmp(value, "log") != 0);

    /* The node's cache and LD_PRELOAD would each take a colon for the start of another path. */
    if (is_path && (*value != '/' || strchr(value, ':')))
        return fail(error, LIBBIND_ERROR_INVALID, "it needs %san absolute path with no colon",
                    kind == PATH ? "" : "'log', or ");
    if (kind != FLAG && !*value)
        return fail(error, LIBBIND_ERROR_INVALID, "it needs a value, with no space after the =");
    if (kind == RESERVE)
        return reserve_parse(&(struct reserve){0}, value, error);
    return kind == POLICY ? policy_overlay(&(struct libbind_policy){0}, value, error) : 0;
}

static int take_argument(struct site *site, const char *text, struct libbind_error **error)
{
    const char *partition = after_start(text, PARTITION_PREFIX);
    const char *equals = partition ? strchr(partition, '=') : NULL;
    struct text usage = {0};

    if (equals && equals > partition)
        return check_value(POLICY, equals + 1, error);
    for (size_t i = 0; i < COUNT_OF(known_arguments); i++) {
        const struct argument *known = &known_arguments[i];
        const char *value = after_start(text, known->name);
        if (!value || (known->kind == FLAG && *value))
            continue;
        if (check_value(known->kind, value, error) < 0)
            return -1;
        *(const char **)((char *)site + known->field) = value;
        return 0;
    }
    text_add(&usage, "the arguments are " PARTITION_PREFIX "PARTITION=POLICY");
    for (size_t i = 0; i < COUNT_OF(known_arguments); i++)
        text_add(&usage, ", %s%s", known_arguments[i].name, known_arguments[i].value);
    return fail_text(error, LIBBIND_ERROR_INVALID, &usage);
}

int site_parse(struct site *site, char *const *arguments, struct libbind_error **error)
{
    struct text mistake = {0};

    *site = (struct site){.state = "/run/bind-policy"};
    if (arguments && !(site->arguments = strings_pack(arguments, strings_count(arguments), error)))
        return -1;
    for (char **argument = site->arguments; argument && *argument; argument++) {
        struct libbind_error *fault = NULL;
        if (take_argument(site, *argument, &fault) < 0 && !mistake.length)
            text_add(&mistake,
                     "the default policy is off until plugstack.conf is mended, where '%s' is "
                     "wrong: %s",
                     *argument, libbind_error_message(fault));
        mistake.failed |= fault && libbind_error_code(fault) == LIBBIND_ERROR_MEMORY;
        libbind_error_free(fault);
    }
    if ((mistake.length || mistake.failed) && !(site->mistake = text_finish(&mistake, error)))
        return -1;
    return 0;
}

const char *site_policy(const struct site *site, const char *partition, bool whole_node)
{
    const char *policy = whole_node && site->whole_node ? site->whole_node : site->policy;

    /* The argument at fault may be the one that was to keep the plugin from some jobs. */
    if (site->mistake)
        return "off";
    for (char **argument = site->arguments; partition && argument && *argument; argument++) {
        const char *own =
            after_start(after_start(after_start(*argument, PARTITION_PREFIX), partition), "=");
        policy = own ? own : policy;
    }
    return policy ? policy : "auto";
}

void site_clear(struct site *site)
{
    free(site->arguments);
    free(site->mistake);
}
