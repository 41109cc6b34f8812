/* The stored form of a claim. */
#include "support.h"

#include <stdlib.h>
#include <string.h>

static const char stored[] = "claim 1 1000 18446744073709551615 1 2 12.0+1\n"
                             "place 0 3 4 2 1\n"
                             "place 1 0 0 40 0\n";

static void a_record_reads_back_as_written(void **state)
{
    (void)state;
    struct claim claim;
    struct text again = {0};

    assert_int_equal(claim_decode(stored, strlen(stored), &claim, NULL), 0);
    assert_string_equal(claim.name, "12.0+1");
    assert_int_equal(claim.user, 1000);
    assert_int_equal(holding_contexts(&claim.holdings[0]), 1);
    assert_int_equal(holding_contexts(&claim.holdings[1]), 40);
    claim_encode_contexts(&claim, &again);
    assert_string_equal(again.data, stored);
    text_clear(&again);
    claim_clear(&claim);
}

static void every_truncation_is_refused(void **state)
{
    (void)state;
    for (size_t length = 1; length < strlen(stored); length++) {
        /* With no terminator, so that a sanitizer sees a read past the end. */
        char *start = malloc(length);
        struct claim claim;

        for (size_t i = 0; i < length; i++)
            start[i] = stored[i];
        assert_int_equal(claim_decode(start, length, &claim, NULL), -1);
        assert_null(claim.holdings);
        free(start);
    }
}

static void wrong_records_are_refused(void **state)
{
    (void)state;
    static const char *const records[][2] = {
        {"claim 2 anything", "format 2"},
        {"claim 1 0 18446744073709551616 0 0 a\n", "damaged"},
        {"claim 1 0 0 0 4000000000 a\n", "damaged"},
        {"claim 1 0 0 0 1 a\nplace 0 0 9 1 0\n", "damaged"},
        {"claim 1 0 0 0 1 a\nplace 0 0 2 3 0\n", "damaged"},
        {"claim 1 0 0 0 1 a\nplace 0 0 0 -1 0\n", "damaged"},
        {"claim 1 0 0 0 0 a\nplace 0 0 0 1 0\n", "damaged"},
    };

    for (size_t i = 0; i < COUNT_OF(records); i++) {
        struct libbind_error *error = NULL;
        struct claim claim;

        assert_int_equal(claim_decode(records[i][0], strlen(records[i][0]), &claim, &error), -1);
        assert_non_null(strstr(libbind_error_message(error), records[i][1]));
        libbind_error_free(error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_reads_back_as_written),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(wrong_records_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
