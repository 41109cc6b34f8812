#include "summary.h"

#include "allocate.h"
#include "arguments.h"
#include "findings.h"
#include "job-id.h"
#include "table.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>

/* What the steps of one program, user or partition came to. Each number counts steps. */
struct tally {
    const char *name;
    unsigned steps;
    unsigned faulty; /* have a finding */
    unsigned findings[FINDING_COUNT];
    unsigned gain;      /* auto would cure a finding */
    unsigned risk;      /* auto would bring a finding */
    unsigned only_risk; /* and cure none */
    uint16_t cured;     /* the set of those findings */
    uint16_t added;
};

static const struct {
    const char *key;
    const char *heading;
} facets[FACET_COUNT] = {{"programs", "PROGRAM"}, {"users", "USER"}, {"partitions", "PARTITION"}};

static const struct {
    enum step_flag flag;
    const char *key;
    const char *label;
} lists[] = {
    {STEP_CHANGED, "changed", "changed"},
    {STEP_WOULD_CHANGE, "would_change", "would change"},
    {STEP_REFUSED, "refused", "refused"},
    {STEP_UNMET, "unmet", "ran with a policy that could not be met"},
};

static void count_step(struct tally *tally, const struct step *step)
{
    tally->steps++;
    tally->faulty += step->findings != 0;
    for (enum finding finding = 0; finding < FINDING_COUNT; finding++)
        tally->findings[finding] += step->findings >> finding & 1;
    tally->gain += step->cured != 0;
    tally->risk += step->added != 0;
    tally->only_risk += step->added && !step->cured;
    tally->cured |= step->cured;
    tally->added |= step->added;
}

static struct tally tally_all(const struct steps *steps)
{
    struct tally all = {0};
    for (size_t i = 0; i < steps->count; i++)
        count_step(&all, &steps->steps[i]);
    return all;
}

static int most_first(unsigned left, unsigned right)
{
    return (left < right) - (left > right);
}

static int by_faults(const void *a, const void *b)
{
    const struct tally *left = a;
    const struct tally *right = b;
    int order = most_first(left->faulty, right->faulty);
    for (enum finding finding = 0; !order && finding < FINDING_COUNT; finding++)
        order = most_first(left->findings[finding], right->findings[finding]);
    return order ? order : strcmp(left->name, right->name);
}

static int by_gain(const void *a, const void *b)
{
    int order = most_first(((const struct tally *)a)->gain, ((const struct tally *)b)->gain);
    return order ? order : by_faults(a, b);
}

/* Programs with nothing to gain come first. */
static int by_risk(const void *a, const void *b)
{
    const struct tally *left = a;
    const struct tally *right = b;
    int order = most_first(left->only_risk, right->only_risk);
    order = order ? order : most_first(left->risk, right->risk);
    return order ? order : by_faults(a, b);
}

/* Returns a tally for each of the facet's names, sorted. The caller frees them. */
static struct tally *tally_facet(const struct steps *steps, enum facet facet,
                                 int (*order)(const void *, const void *))
{
    const struct names *names = &steps->facets[facet];
    struct tally *tallies = allocate(names->count, sizeof *tallies);
    for (size_t i = 0; i < names->count; i++)
        tallies[i].name = names->names[i];
    for (size_t i = 0; i < steps->count; i++)
        count_step(&tallies[steps->steps[i].names[facet]], &steps->steps[i]);
    qsort(tallies, names->count, sizeof *tallies, order);
    return tallies;
}

/* The steps that have each finding, the most first. */
static json_t *counts_value(const struct tally *tally)
{
    json_t *counts = json_object();
    for (unsigned done = 0;;) {
        enum finding worst = FINDING_COUNT;
        for (enum finding finding = 0; finding < FINDING_COUNT; finding++)
            if (tally->findings[finding] && !(done >> finding & 1) &&
                (worst == FINDING_COUNT || tally->findings[finding] > tally->findings[worst]))
                worst = finding;
        if (worst == FINDING_COUNT)
            return counts;
        done |= 1U << worst;
        json_object_set_new(counts, finding_name(worst), json_integer(tally->findings[worst]));
    }
}

static json_t *names_value(unsigned set)
{
    json_t *names = json_array();
    for (enum finding finding = 0; finding < FINDING_COUNT; finding++)
        if (set >> finding & 1)
            json_array_append_new(names, json_string(finding_name(finding)));
    return names;
}

/* Returns a program's row in the table of gains or of risks, or NULL if it has none. */
static json_t *forecast_value(const struct tally *tally, bool risks)
{
    if (risks ? !tally->risk : !tally->gain)
        return NULL;
    json_t *row =
        json_pack("{ss si si so}", "name", tally->name, "steps", risks ? tally->risk : tally->gain,
                  "of", tally->steps, "findings", names_value(risks ? tally->added : tally->cured));
    if (risks)
        json_object_set_new(row, "without_gain", json_integer(tally->only_risk));
    return row;
}

/* Prints the names of the first `most` steps that have `flag`, and returns how many have it. */
static size_t print_steps(const struct steps *steps, enum step_flag flag, size_t most, bool json)
{
    size_t count = 0;
    for (const struct step *step = steps->steps; step != steps->steps + steps->count; step++) {
        if (!(step->flags & flag) || count++ >= most)
            continue;
        char *name = step_name(step->job, step->step);
        printf(json ? "%s\"%s\"" : "%s%s", count == 1 ? "" : json ? ", " : " ", name);
        free(name);
    }
    return count;
}

static void print_lists(const struct steps *steps, size_t most)
{
    for (size_t i = 0; i < COUNT(lists); i++) {
        size_t count = print_steps(steps, lists[i].flag, 0, false);
        if (count == 0 && lists[i].flag == STEP_UNMET)
            continue;
        printf("  %zu %s%s", count, lists[i].label, count ? ": " : "");
        print_steps(steps, lists[i].flag, most, false);
        puts(count > most ? " ..." : "");
    }
}

/* Prints a table that has `rows` in all below its heading, of which it holds the first few. */
static void print_section(struct table *table, size_t rows)
{
    size_t shown = table->row_count - 1;
    putchar('\n');
    table_print(table, "");
    if (rows > shown)
        printf("and %zu more, which --all lists\n", rows - shown);
}

static void print_findings(const struct tally *all)
{
    struct table table = {0};
    json_t *counts = counts_value(all);
    const char *name;
    json_t *count;
    table_add(&table, "FINDING\tSTEPS\tMEANS");
    json_object_foreach (counts, name, count)
        table_add(&table, "%s\t%lld\t%s", name, json_integer_value(count),
                  finding_meaning(finding_named(name)));
    print_section(&table, 0);
    json_decref(counts);
}

static void add_faults_row(struct table *table, const struct tally *tally)
{
    char *text;
    size_t length;
    FILE *stream = need(open_memstream(&text, &length));
    json_t *counts = counts_value(tally);
    const char *finding;
    json_t *count;
    json_object_foreach (counts, finding, count)
        fprintf(stream, "%s%s %lld", ftell(stream) ? ", " : "", finding, json_integer_value(count));
    fclose(stream);

    char *name = escape(tally->name, "");
    table_add(table, "%s\t%u of %u\t%s", name, tally->faulty, tally->steps, text);
    free(name);
    free(text);
    json_decref(counts);
}

static void print_facet(const struct steps *steps, enum facet facet, size_t most)
{
    struct tally *tallies = tally_facet(steps, facet, by_faults);
    struct table table = {0};
    size_t rows = 0;
    table_add(&table, "%s\tSTEPS\tFINDINGS", facets[facet].heading);
    for (; rows < steps->facets[facet].count && tallies[rows].faulty; rows++)
        if (rows < most)
            add_faults_row(&table, &tallies[rows]);
    print_section(&table, rows);
    free(tallies);
}

static void print_forecast(const struct steps *steps, bool risks, size_t most)
{
    struct tally *tallies = tally_facet(steps, FACET_PROGRAM, risks ? by_risk : by_gain);
    struct table table = {0};
    size_t rows = 0;
    table_add(&table, risks ? "AT RISK UNDER AUTO\tSTEPS\tWITH NO GAIN\tIT BRINGS"
                            : "GAINS FROM AUTO\tSTEPS\t\tIT CURES");
    for (size_t i = 0; i < steps->facets[FACET_PROGRAM].count; i++) {
        json_t *row = forecast_value(&tallies[i], risks);
        if (row && rows++ < most) {
            char *name = escaped_at(row, "name");
            char *findings = join_texts(json_object_get(row, "findings"), SIZE_MAX);
            char *without_gain = risks ? format_text("%u", tallies[i].only_risk) : NULL;
            table_add(&table, "%s\t%lld of %u\t%s\t%s", name, number_at(row, "steps"),
                      tallies[i].steps, risks ? without_gain : "", findings);
            free(without_gain);
            free(findings);
            free(name);
        }
        json_decref(row);
    }
    print_section(&table, rows);
    free(tallies);
}

void summary_print(const struct steps *steps, size_t most)
{
    struct tally all = tally_all(steps);
    printf("%u step%s, %u with findings\n", all.steps, plural(all.steps), all.faulty);
    print_lists(steps, most);
    if (all.faulty)
        print_findings(&all);
    for (enum facet facet = 0; all.faulty && facet < FACET_COUNT; facet++)
        print_facet(steps, facet, most);
    if (all.gain)
        print_forecast(steps, false, most);
    if (all.risk)
        print_forecast(steps, true, most);
}

/* Prints an item at a time, since the whole array could take more memory than all else. */
static void print_json_facet(const struct steps *steps, enum facet facet)
{
    struct tally *tallies = tally_facet(steps, facet, by_faults);
    printf(",\n \"%s\": [", facets[facet].key);
    for (size_t i = 0; i < steps->facets[facet].count; i++)
        print_value(i ? ",\n  " : "\n  ",
                    json_pack("{ss si si so}", "name", tallies[i].name, "steps", tallies[i].steps,
                              "with_findings", tallies[i].faulty, "findings",
                              counts_value(&tallies[i])));
    putchar(']');
    free(tallies);
}

static void print_json_forecast(const struct steps *steps, bool risks)
{
    struct tally *tallies = tally_facet(steps, FACET_PROGRAM, risks ? by_risk : by_gain);
    printf(",\n \"%s\": [", risks ? "at_risk" : "would_gain");
    for (size_t i = 0; i < steps->facets[FACET_PROGRAM].count; i++) {
        json_t *row = forecast_value(&tallies[i], risks);
        if (row)
            print_value(i ? ",\n  " : "\n  ", row);
    }
    putchar(']');
    free(tallies);
}

void summary_print_json(const struct steps *steps)
{
    struct tally all = tally_all(steps);
    printf(",\n \"steps\": %u, \"with_findings\": %u", all.steps, all.faulty);
    print_value(",\n \"findings\": ", counts_value(&all));
    for (size_t i = 0; i < COUNT(lists); i++) {
        printf(",\n \"%s\": [", lists[i].key);
        print_steps(steps, lists[i].flag, SIZE_MAX, true);
        putchar(']');
    }
    for (enum facet facet = 0; facet < FACET_COUNT; facet++)
        print_json_facet(steps, facet);
    print_json_forecast(steps, false);
    print_json_forecast(steps, true);
    puts("}");
}
