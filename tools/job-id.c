#include "job-id.h"

#include "allocate.h"
#include "arguments.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    uint32_t step;
} named_steps[] = {
    {"interactive", STEP_INTERACTIVE}, {"batch", STEP_BATCH}, {"extern", STEP_EXTERN}};

bool step_parse(const char *text, uint32_t *step)
{
    for (size_t i = 0; i < COUNT(named_steps); i++) {
        if (strcasecmp(text, named_steps[i].name) == 0) {
            *step = named_steps[i].step;
            return true;
        }
    }
    return parse_number(text, step);
}

int job_id_read(const char *text, struct job_id *id)
{
    char *job = need(strdup(text));
    char *step = job;
    strsep(&step, ".");
    *id = (struct job_id){.has_step = step != NULL};
    bool valid = parse_number(job, &id->job) && (!step || step_parse(step, &id->step));
    free(job);
    if (valid)
        return STATUS_OK;
    if (strpbrk(text, "_+"))
        return report(STATUS_INVALID,
                      "--job: '%s' is a part of a job; give its own number, which "
                      "'sacct -X -o JobIDRaw -j %s' prints",
                      text, text);
    return report(STATUS_INVALID, "--job needs a job's number or a step's, as 12 or 12.0, not '%s'",
                  text);
}

bool job_id_covers(const struct job_id *id, uint32_t job, uint32_t step)
{
    return id->job == job && (!id->has_step || id->step == step);
}

char *step_name(uint32_t job, uint32_t step)
{
    for (size_t i = 0; i < COUNT(named_steps); i++)
        if (step == named_steps[i].step)
            return format_text("%u.%s", job, named_steps[i].name);
    return format_text("%u.%u", job, step);
}
