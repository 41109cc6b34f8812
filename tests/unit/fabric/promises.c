/* Seeded runs of steps on one node, held to what must be true of any budget. */
#include "support.h"

enum {
    SEEDS = 3000,
    STEPS = 6,
    UNITS = 3,
};

static const char *const policies[] = {
    "fabric=psm2", "fabric=psm2", "fabric=psm2", "share=2",
    "share=3",     "endpoints=2", "fabric=opx",  "fabric=opx,endpoints=3,share=2",
};

static char *const settings[] = {
    NULL,
    NULL,
    NULL,
    "HFI_UNIT=0",
    "PSM2_MULTIRAIL=1",
    "PSM2_RANKS_PER_CONTEXT=3",
    "PSM2_MAX_CONTEXTS_PER_JOB=2",
    "FI_PSM2_UUID=00000000-0000-0000-0000-000000000001",
};

static const char *const cpu_lists[] = {NULL, NULL, "0-3", "2-5", "7"};

static void check_claims(const struct request *request)
{
    const struct libbind_claims *claims = request->claims;

    for (unsigned unit = 0; unit < UNITS; unit++)
        assert_true(libbind_claims_promised(claims, unit) <= request->contexts[unit]);
    for (unsigned i = 0; i < claims->promise_count; i++)
        if (claims->promises[i].holding.ways)
            assert_in_range(claims->promises[i].holding.slots, 1, claims->promises[i].holding.ways);
}

static void check_every_endpoint_has_a_slot(const struct libbind_plan *plan)
{
    unsigned slots = 0;

    for (unsigned i = 0; i < plan->fabric->holding_count; i++)
        slots += plan->fabric->holdings[i].slots;
    assert_int_equal(slots, plan->placement.task_count * plan->fabric->demand.endpoints);
}

/* By libpsm2's own arithmetic, for the sizes and settings that the tests with the real library
 * leave out. */
static void check_ranks_lead_to_holdings(const struct libbind_plan *plan)
{
    const struct fabric_plan *fabric = plan->fabric;
    const struct demand *demand = &fabric->demand;

    for (unsigned i = 0; i < fabric->holding_count; i++) {
        const struct holding *holding = &fabric->holdings[i];
        unsigned members = 0;

        for (unsigned task = 0; task < plan->placement.task_count; task++) {
            const struct fabric_task *own = &fabric->tasks[task];
            const struct supply *supply = &fabric->supplies[own->supply];
            unsigned most = least_of(supply->contexts, demand->most_contexts ? demand->most_contexts
                                                                             : supply->numbers);
            unsigned contexts = demand->ways ? (unsigned)divide_up(own->ranks, demand->ways) : most;

            assert_in_range(contexts, 1, most);
            assert_in_range(own->rank, 0, own->ranks - 1);
            if (supply->unit != holding->unit || own->rank % contexts != holding->number)
                continue;
            assert_int_equal(own->ranks / contexts + (holding->number < own->ranks % contexts),
                             holding->ways);
            members++;
        }
        assert_int_equal(members, holding->slots);
    }
}

/* For a plain step that has the whole node. */
static void check_least_sharing(const struct result *result, unsigned tasks, unsigned room)
{
    assert_int_equal(result->plan != NULL, tasks <= room * MAX_WAYS);
    if (!result->plan)
        return;

    const struct fabric_plan *fabric = result->plan->fabric;
    unsigned contexts = 0;
    for (unsigned i = 0; i < fabric->holding_count; i++) {
        contexts += holding_contexts(&fabric->holdings[i]);
        if (tasks > room)
            assert_in_range(fabric->holdings[i].ways, tasks / room, divide_up(tasks, room));
    }
    assert_int_equal(contexts, least_of(tasks, room));
}

static void check_allowance(const struct fabric_plan *fabric)
{
    unsigned contexts = 0;

    for (unsigned i = 0; i < fabric->holding_count; i++)
        contexts += holding_contexts(&fabric->holdings[i]);
    assert_in_range(contexts, 1, fabric->allowance);
}

static void run_step(struct request *request, uint64_t *seed)
{
    unsigned policy = draw(seed, COUNT_OF(policies));
    unsigned room = 0;

    for (unsigned unit = 0; unit < UNITS; unit++)
        room += request->contexts[unit] - libbind_claims_promised(request->claims, unit);
    request->policy = policies[policy];
    request->tasks = 1 + draw(seed, draw(seed, 4) ? 6 : 60);
    request->user = draw(seed, 4) == 0;
    request->cpus = cpu_lists[draw(seed, COUNT_OF(cpu_lists))];
    request->environment[0] = settings[draw(seed, COUNT_OF(settings))];
    request->environment[1] = settings[draw(seed, COUNT_OF(settings))];

    struct result *result = try_plan(*request);
    check_claims(request);
    if (result->plan)
        check_every_endpoint_has_a_slot(result->plan);
    else
        assert_int_equal(libbind_error_code(result->error), LIBBIND_ERROR_UNMET);
    if (result->plan && fabric_ways(result->plan->fabric, FABRIC_PSM2) > 1)
        check_ranks_lead_to_holdings(result->plan);
    if (result->plan && result->plan->fabric->allowance && policy < 3 &&
        !result->plan->fabric->demand.most_contexts)
        check_allowance(result->plan->fabric);
    if (policy < 3 && !request->cpus && !request->environment[0])
        check_least_sharing(result, request->tasks, room);
}

static void no_context_is_promised_twice(void **state)
{
    for (uint64_t run = 0; run < SEEDS; run++) {
        uint64_t seed = run;
        struct request request = {.claims = new_claims()};

        for (unsigned unit = 0; unit < UNITS; unit++)
            request.contexts[unit] = draw(&seed, 12) + (unit == 0);
        for (unsigned step = 0; step < STEPS; step++)
            run_step(&request, &seed);
        forget_results(state);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {FABRIC_TEST(no_context_is_promised_twice)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
