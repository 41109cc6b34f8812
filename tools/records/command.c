/* bind-policy report: what the plugin's records say of many steps, or of one job. */
#include "arguments.h"
#include "commands.h"
#include "history.h"
#include "reader.h"
#include "report.h"
#include "summary.h"

#include <unistd.h>

enum {
    JOB,
    ALL,
    JSON,
};

enum {
    ROWS = 10
};

static const struct command_option options[] = {
    [JOB] = {"job", 'j', "ID", "explain one job, or one step as in 12.0"},
    [ALL] = {"all", 'a', NULL, "list every step and row, not the first ten"},
    [JSON] = {"json", 0, NULL, "print JSON instead of tables"},
};

static int read_all(struct reader *reader, const struct arguments *arguments)
{
    if (arguments->operand_count == 0 && isatty(STDIN_FILENO))
        return report(STATUS_INVALID,
                      "name slurmd's log or a file of records; usage: bind-policy %s",
                      report_subcommand.synopsis);
    int status = arguments->operand_count ? STATUS_OK : reader_read(reader, "-");
    for (unsigned i = 0; status == STATUS_OK && i < arguments->operand_count; i++)
        status = reader_read(reader, arguments->operands[i]);
    return status;
}

static int explain_job(const struct arguments *arguments)
{
    bool json = arguments->values[JSON];
    struct history history = {.folded = json_object()};
    struct reader reader = {.take = history_take, .context = &history};
    int status = job_id_read(arguments->values[JOB], &history.id);
    if (status == STATUS_OK)
        status = read_all(&reader, arguments);
    if (status == STATUS_OK && json_object_size(history.folded) == 0)
        status = report(STATUS_UNMET,
                        "no record is of job %s, among %zu; each node keeps its own, and a batch "
                        "script leaves none",
                        arguments->values[JOB], reader.records);
    if (status == STATUS_OK) {
        reader_print(&reader, json);
        history_print(&history, json);
    }
    json_decref(history.folded);
    return status;
}

static int sum_up(const struct arguments *arguments)
{
    bool json = arguments->values[JSON];
    struct steps steps = {0};
    struct reader reader = {.take = steps_take, .context = &steps};
    int status = read_all(&reader, arguments);
    if (status == STATUS_OK) {
        reader_print(&reader, json);
        if (json)
            summary_print_json(&steps);
        else
            summary_print(&steps, arguments->values[ALL] ? SIZE_MAX : ROWS);
    }
    steps_clear(&steps);
    return status;
}

static int run(const struct arguments *arguments)
{
    return arguments->values[JOB] ? explain_job(arguments) : sum_up(arguments);
}

const struct subcommand report_subcommand = {
    .synopsis = "report [OPTION...] [FILE...]",
    .summary = "Sum up the plugin's records, from record=FILE, slurmd's log or standard input.",
    .options = options,
    .count = COUNT(options),
    .takes_operands = true,
    .run = run,
};
