#include "tests/c/harness.h"

#include <string.h>

#include "rankwise/strings.h"

/* "", "a,b", a NUL, "höhe,,x" and "a", after two bytes that belong to no string. */
enum { COUNT = 5 };
static const char bytes[] = "..a,b\0h\xc3\xb6he,,xa";
static const int64_t offsets[] = {2, 2, 5, 6, 14, 15};

static rw_strings *scattered(blocks kind) {
    rw_strings *whole = NULL, *result = NULL;
    if (rw_context_rank(world) == 0)
        assert_ok(rw_strings_create(world, COUNT, offsets, bytes, &whole));
    assert_ok(rw_strings_scatter(world, whole, 0, block_counts(COUNT, kind), &result));
    rw_strings_free(whole);
    return result;
}

/* `expected` has a '|' after each string, and '0' for a NUL. Frees the column. */
static void check_and_free(rw_strings *strings, const char *expected) {
    rw_strings *whole = NULL;
    assert_ok(rw_strings_gather(strings, RW_ALL_RANKS, &whole));
    char *joined = scratch(100), *end = joined;
    for (int64_t row = 0, length = 0; row < rw_strings_size(whole); row++) {
        const char *text = rw_strings_at(whole, row, &length);
        for (int64_t i = 0; i < length; i++)
            *end++ = text[i] ? text[i] : '0';
        *end++ = '|';
    }
    ck_assert_str_eq(joined, expected);
    rw_strings_free(whole);
    rw_strings_free(strings);
}

START_TEST(a_column_survives_every_move) {
    int64_t live = rw_context_counter(world, RW_COUNT_BYTES_LIVE);
    for (blocks kind = 0; kind < BLOCK_KINDS; kind++) {
        rw_strings *x = scattered(kind), *back = NULL, *moved = NULL, *whole = NULL, *all = NULL;
        assert_ok(rw_strings_slice(x, &(rw_index){RW_INDEX_SLICE, RW_OPEN, RW_OPEN, -1}, &back));
        assert_ok(rw_strings_redistribute(back, block_counts(COUNT, UNEVEN), &moved));
        check_and_free(moved, "a|h\xc3\xb6he,,x|0|a,b||");
        rw_array *targets = NULL;
        int last = rw_context_size(world) - 1;
        assert_ok(rw_full(world, rw_int32, 1, (int64_t[]){COUNT}, 0, &last, &targets));
        assert_ok(rw_strings_route(back, targets, &moved));
        ck_assert_int_eq(rw_strings_counts(moved)[last], COUNT);
        check_and_free(moved, "a|h\xc3\xb6he,,x|0|a,b||");
        assert_ok(rw_strings_gather(x, last, &whole));
        assert_ok(rw_strings_bcast(world, whole, last, &all));
        assert_ok(rw_strings_from_local(all, &moved));
        rw_strings_free(x);
        assert_ok(rw_strings_slice(moved, &(rw_index){RW_INDEX_SLICE, -COUNT, RW_OPEN, 1}, &x));
        check_and_free(x, "|a,b|0|h\xc3\xb6he,,x|a|");
        rw_array_free(targets);
        rw_strings_free(moved);
        rw_strings_free(all);
        rw_strings_free(whole);
        rw_strings_free(back);
    }
    ck_assert_int_eq(rw_context_counter(world, RW_COUNT_BYTES_LIVE), live);
}
END_TEST

START_TEST(lengths_tests_masks_and_fields) {
    rw_strings *a = NULL, *result = NULL;
    assert_ok(rw_strings_create(world, 1, (int64_t[]){0, 1}, "a", &a));
    for (blocks kind = 0; kind < BLOCK_KINDS; kind++) {
        rw_strings *x = scattered(kind), *other = scattered(UNEVEN);
        rw_array *numbers = NULL;
        assert_ok(rw_strings_length(x, &numbers));
        assert_values(keep(numbers), rw_int64, COUNT, (int64_t[]){0, 3, 1, 7, 1});
        assert_ok(rw_strings_count_fields(x, ",", 1, &numbers));
        assert_values(keep(numbers), rw_int64, COUNT, (int64_t[]){1, 2, 1, 3, 1});
        assert_ok(rw_strings_match(x, RW_STRINGS_EQUAL, other, 0, 3, &numbers));
        assert_values(keep(numbers), rw_bool, COUNT, (bool[]){1, 1, 1, 0, 1});
        assert_ok(rw_strings_match(x, RW_STRINGS_STARTS_WITH, a, 0, INT64_MAX, &numbers));
        assert_ok(rw_strings_compress(x, keep(numbers), &result));
        check_and_free(result, "a,b|a|");
        assert_ok(rw_strings_field(x, ",", 1, -2, &result));
        rw_strings_free(x);
        check_and_free(result, "|a||||");
        rw_strings_free(other);
    }
    rw_strings_free(a);
}
END_TEST

START_TEST(bad_offsets_and_arguments_are_refused) {
    rw_strings *x = scattered(BALANCED), *result = NULL;
    assert_fails(rw_strings_create(world, 2, (int64_t[]){0, 2, 1}, "ab", &result), RW_ERR_VALUE,
                 "offset 2 is 1");
    assert_fails(rw_strings_create(world, 1, (int64_t[]){-1, 0}, "a", &result), RW_ERR_VALUE,
                 "offset 0 is -1");
    assert_fails(rw_strings_create(world, 1, offsets + 1, NULL, &result), RW_ERR_VALUE, "NULL");
    assert_fails(rw_strings_scatter(world, NULL, 0, NULL, &result), RW_ERR_VALUE, "the root must");
    assert_fails(rw_strings_bcast(world, NULL, -2, &result), RW_ERR_VALUE, "root -2");
    assert_fails(rw_strings_from_local(x, &result), RW_ERR_VALUE, "split already");
    assert_fails(rw_strings_compress(x, NULL, &result), RW_ERR_VALUE, "need a mask");
    assert_fails(rw_strings_field(x, "", 0, 0, &result), RW_ERR_VALUE, "empty separator");
    ck_assert(!result && !rw_strings_at(x, COUNT, &(int64_t){0}));
    rw_strings_free(x);
}
END_TEST

TEST_MAIN(a_column_survives_every_move, lengths_tests_masks_and_fields,
          bad_offsets_and_arguments_are_refused)
