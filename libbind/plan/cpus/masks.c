/* Finds what each task needs, and gives it a mask by the first way that fits: cores of its own,
 * CPUs of its own, or a CPU that it shares. */
#include "base/error.h"
#include "plan/cpus/placer.h"

unsigned with_spares(const struct placer *placer, unsigned size)
{
    unsigned width = placer->need.in_cpus ? placer->widest_core : 1;

    return placer->need.has_spares ? ((size + width - 1) / width + placer->spare) * width : size;
}

bool tasks_fit(const struct placer *placer)
{
    if (tasks_differ(placer))
        return total_need(placer, false) <= placer->core_count;
    return count_fitting(placer, whole_pool(placer), placer->need) >= placer->placement->task_count;
}

static void advise_on_one_size(const struct placer *placer, unsigned supply, struct text *text)
{
    unsigned tasks = placer->placement->task_count;
    unsigned cpus = placer->placement->usable_cpus;
    unsigned need = placer->need.count;

    text_add(text, "Use threads=%u", supply > tasks ? supply / tasks : 1);
    if (!placer->need.in_cpus && need * tasks <= cpus)
        text_add(text, ", add smt=%u to count hardware threads",
                 (cpus + placer->core_count - 1) / placer->core_count);
    if (supply >= need)
        text_add(text, ", or run at most %u task%s a node", supply / need, plural(supply / need));
}

static int refuse_threads(const struct placer *placer, struct libbind_error **error)
{
    unsigned tasks = placer->placement->task_count;
    bool in_cpus = placer->need.in_cpus && !placer->need.has_spares;
    unsigned supply = in_cpus ? placer->placement->usable_cpus : placer->core_count;
    struct text text = {0};

    text_add_word(&text, placer->policy, WORD_THREADS);
    if (placer->need.has_spares)
        text_add_word(&text, placer->policy, WORD_SPARE);
    text_add(&text, " for %u task%s needs %llu %s; the step has %u. ", tasks, plural(tasks),
             (unsigned long long)total_need(placer, in_cpus), in_cpus ? "CPUs" : "cores", supply);
    if (placer->sizes_differ || placer->need.has_spares)
        text_add(&text, "Ask for less, or run fewer tasks a node");
    else
        advise_on_one_size(placer, supply, &text);
    return fail_text(error, LIBBIND_ERROR_UNMET, &text);
}

int find_need(struct placer *placer, struct libbind_error **error)
{
    struct need bare = {.count = placer->compact};

    if (placer->threads)
        bare = (struct need){.count = placer->threads, .in_cpus = placer->policy->smt != 0};
    else if (placer->step->cpus_per_task)
        bare = (struct need){.count = placer->step->cpus_per_task, .in_cpus = true, .exact = true};
    placer->need = bare;
    if (!bare.count || !placer->spare)
        return 0;
    placer->need.has_spares = true;
    placer->need.count = with_spares(placer, bare.count);
    if (tasks_fit(placer))
        return 0;
    if (placer->threads && policy_asks(placer->policy, WORD_SPARE))
        return refuse_threads(placer, error);
    /* A site's spare cores give way to threads=. Slurm gives a step no more CPUs than its -c comes
     * to, so there the spare cores are among those. */
    placer->spare = placer->threads ? 0 : placer->spare;
    placer->need = bare;
    return 0;
}

int place_on_cpus(struct placer *placer, struct libbind_error **error)
{
    const struct placement *placement = placer->placement;

    placer->placed = 0;
    placer->one_by_one =
        tasks_differ(placer) &&
        (tasks_fit(placer) || (placer->sizes_differ && placer->need.in_cpus &&
                               total_need(placer, true) <= placement->usable_cpus));
    if (placer->one_by_one)
        return place_one_by_one(placer, NULL, error);
    if (placer->sizes_differ)
        return refuse_threads(placer, error);
    if (place_on_own_cores(placer, whole_pool(placer), placement->task_count) ||
        (placer->need.in_cpus && place_on_own_cpus(placer)))
        return 0;
    if (placer->threads > 1)
        return refuse_threads(placer, error);

    /* --overcommit lets -c ask for more CPUs than there are, and such a step has to run. */
    placer->need = (struct need){0};
    if (!place_on_own_cores(placer, whole_pool(placer), placement->task_count))
        place_in_layers(placer);
    return 0;
}
