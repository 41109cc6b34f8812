#include "reader.h"

#include "allocate.h"
#include "job-id.h"
#include "report.h"
#include "table.h"
#include "values.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "bind-policy: "
#define MARKER PREFIX "record: "

enum {
    /* Three lists of 64 masks, each of every other one of 8,192 CPUs, come to under 4 MiB. */
    LONGEST_LINE = 4 << 20
};

/* Returns where a line's record starts, or NULL. The plugin's other messages can quote a user's
 * words, so only its first prefix in a line counts. */
static const char *find_record(const char *line)
{
    const char *brace = strchr(line, '{');
    if (!brace)
        return NULL;
    const char *prefix = strstr(line, PREFIX);
    if (prefix && prefix < brace)
        return strncmp(prefix, MARKER "{", strlen(MARKER "{")) == 0 ? brace : NULL;

    /* One word may come first, as the file's name from grep or the node's from pdsh. */
    const char *space = line + strcspn(line, " \t");
    return space + strspn(space, " \t") >= brace ? brace : NULL;
}

static bool has_id(const json_t *record, const char *key)
{
    const json_t *id = json_object_get(record, key);
    return json_is_integer(id) && json_integer_value(id) >= 0 &&
           json_integer_value(id) <= UINT32_MAX;
}

/* A step such as "batch" gets Slurm's number for it. */
static bool is_sound(json_t *record)
{
    uint32_t step;
    if (step_parse(text_at(record, "step"), &step))
        json_object_set_new(record, "step", json_integer(step));
    return number_at(record, "format") == JSON_FORMAT && has_id(record, "job") &&
           has_id(record, "step");
}

static void read_line(struct reader *reader, const char *line)
{
    const char *start = find_record(line);
    json_t *record = start ? json_loads(start, 0, NULL) : NULL;
    if (is_sound(record)) {
        reader->records++;
        reader->take(reader->context, record);
    } else {
        reader->skipped++;
        reader->damaged += start != NULL;
    }
    json_decref(record);
}

/* Keeps the start of a line that is too long, and drops the zeros that a crash leaves in a log. */
static bool next_line(FILE *file, char *line)
{
    size_t length = 0;
    int c;
    while ((c = getc_unlocked(file)) != EOF && c != '\n')
        if (c != '\0' && length < LONGEST_LINE)
            line[length++] = (char)c;
    line[length] = '\0';
    return c != EOF || length > 0;
}

int reader_read(struct reader *reader, const char *path)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    size_t records = reader->records;
    size_t skipped = reader->skipped;
    char *line = allocate(LONGEST_LINE + 1, 1);
    while (file && next_line(file, line))
        read_line(reader, line);

    int status = STATUS_OK;
    if (!file || ferror(file))
        status = report(STATUS_UNMET, "cannot read '%s': %s", path, strerror(errno));
    else if (reader->records == records && reader->skipped > skipped)
        report(STATUS_OK,
               "found no record in '%s'; plugstack.conf needs record=log or record=FILE, a "
               "compressed log needs 'zcat -f', and jq needs -c",
               path);
    if (file && file != stdin)
        fclose(file);
    free(line);
    return status;
}

void reader_print(const struct reader *reader, bool json)
{
    if (json) {
        printf("{\"format\": %d, \"records\": %zu, \"skipped\": %zu, \"damaged\": %zu", JSON_FORMAT,
               reader->records, reader->skipped, reader->damaged);
        return;
    }
    printf("%zu record%s read, %zu line%s skipped", reader->records, plural(reader->records),
           reader->skipped, plural(reader->skipped));
    if (reader->damaged)
        printf(" (%zu damaged, or of a later format)", reader->damaged);
    putchar('\n');
}
