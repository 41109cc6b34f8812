/* What a node says of its contexts: the ledger's records and the values in sysfs. After two bytes
 * that choose a step and its policy come records, separated by form feeds. */
#include "fuzz.h"

#include "claims/claims.h"
#include "input/node/sysfs.h"

#include <stdlib.h>
#include <string.h>

static void try_sysfs(const char *bytes, size_t size)
{
    char *text = strndup(bytes, size);
    unsigned number = sysfs_parse_number(text);
    unsigned unit = sysfs_parse_name(text, "hfi1_");

    REQUIRE(number == NONE || number == strtoul(text, NULL, strncmp(text, "0x", 2) ? 10 : 16));
    REQUIRE(unit == NONE || unit == strtoul(text + strlen("hfi1_"), NULL, 10));
    REQUIRE(sysfs_parse_property(text, "domain") == NONE || strstr(text, "domain "));
    free(text);
}

static void require_round_trip(const struct claim *claim)
{
    struct text record = {0};
    struct claim again;

    claim_encode_contexts(claim, &record);
    claim_encode_lists(claim, &record);
    REQUIRE(claim_decode(record.data, record.length, &again, NULL) == 0);
    REQUIRE(strcmp(again.name, claim->name) == 0 && again.user == claim->user &&
            again.key == claim->key && again.pooled == claim->pooled &&
            again.holding_count == claim->holding_count &&
            memcmp(again.holdings, claim->holdings,
                   claim->holding_count * sizeof *claim->holdings) == 0);
    claim_clear(&again);
    text_clear(&record);
}

static void try_record(struct libbind_claims *claims, const char *bytes, size_t size)
{
    struct libbind_error *error = NULL;
    struct claim claim;

    if (claim_decode(bytes, size, &claim, &error) < 0) {
        require_refusal(error);
        return;
    }
    require_round_trip(&claim);
    REQUIRE(claims_add(claims, &claim, NULL) == 0);
}

static void plan_round(const struct libbind_claims *claims, const uint8_t choices[2])
{
    static const char *const policies[] = {
        "auto", "fabric=psm2", "fabric=opx", "share=2", "endpoints=2", "streams=16", "share=8",
    };
    struct libbind_step *step = small_step(choices[0]);

    libbind_step_set_claims(step, claims);
    REQUIRE(libbind_step_set_number(step, LIBBIND_STEP_NODES, choices[1] >> 6, NULL) == 0);
    if (choices[0] & 128)
        REQUIRE(libbind_step_set_text(step, LIBBIND_STEP_CPUS, "0-2,8-10", NULL) == 0);
    libbind_plan_free(checked_plan(small_node(0), policies[choices[1] % COUNT_OF(policies)], step));
    libbind_step_free(step);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct libbind_claims *claims = calloc(1, sizeof *claims);

    REQUIRE(claims);
    for (size_t start = 2; start < size;) {
        const uint8_t *end = memchr(data + start, '\f', size - start);
        size_t length = end ? (size_t)(end - data) - start : size - start;

        try_sysfs((const char *)data + start, length);
        try_record(claims, (const char *)data + start, length);
        start += length + 1;
    }
    REQUIRE(claims_merge(claims, NULL) == 0);
    if (claims->count)
        plan_round(claims, data);
    libbind_claims_free(claims);
    return 0;
}
