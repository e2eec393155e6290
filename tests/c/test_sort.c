/* Sorting against qsort, searching against a linear scan, and interpolation. */
#include <math.h>
#include <stdlib.h>

#include "core/ops/sort/threaded.h"
#include "harness.h"
#include "rankwise/sort.h"

typedef struct entry {
    int64_t key, index;
} entry;

static int compare_entries(const void *a, const void *b) {
    const entry *x = a, *y = b;
    return x->key != y->key ? (x->key > y->key) - (x->key < y->key)
                            : (x->index > y->index) - (x->index < y->index);
}

enum { PATTERNS = 6 };

static int64_t key_for(int pattern, int64_t index) {
    int64_t bits = (int64_t)random_bits();
    const int64_t keys[PATTERNS] = {
        bits, bits % 3, -index, 7, bits >> random_below(64), index ? bits % 5000 : INT64_MIN};
    return keys[pattern];
}

static entry *make_entries(int pattern, int64_t count) {
    entry *entries = scratch((size_t)count * sizeof *entries);
    for (int64_t i = 0; i < count; i++)
        entries[i] = (entry){key_for(pattern, i), i};
    return entries;
}

static const int64_t *column(const entry *entries, int64_t count, bool keys) {
    int64_t *values = scratch((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = keys ? entries[i].key : entries[i].index;
    return values;
}

static void check_sort(int pattern, int64_t count, blocks kind) {
    entry *entries = make_entries(pattern, count);
    rw_array *x = make_vector(rw_int64, count, column(entries, count, true), kind);
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    rw_array *values = NULL, *indices = NULL;
    assert_ok(rw_sort(x, 0, &values, &indices));
    assert_values(keep(values), rw_int64, count, column(entries, count, true));
    assert_values(keep(indices), rw_int64, count, column(entries, count, false));
    ck_assert_mem_eq(rw_array_counts(values), block_counts(count, BALANCED),
                     (size_t)rw_context_size(world) * sizeof(int64_t));
    assert_ok(rw_sort(x, -1, &values, NULL));
    assert_values(keep(values), rw_int64, count, column(entries, count, true));
}

START_TEST(every_pattern_sorts_stably_into_balanced_blocks) {
    const int64_t counts[] = {0, 1, 5, 33, 65, 128, 129, 3000};
    for (int pattern = 0; pattern < PATTERNS; pattern++)
        for (int k = 0; k < 8; k++)
            check_sort(pattern, counts[k], (pattern + k) % BLOCK_KINDS);
}
END_TEST

/* The ranks share the patterns out, since each of these is local. */
START_TEST(records_beyond_the_cache_sort_and_merge) {
    enum { COUNT = 2 * RW_SORTED_IN_CACHE + 77 };
    rw_format format;
    assert_ok(rw_format_of("sort", rw_uint64, &format));
    rw_format_set_fields(&format, RW_WITH_INDEX);
    for (int pattern = rw_context_rank(world); pattern < PATTERNS;
         pattern += rw_context_size(world)) {
        /* One run is sorted; the others merge, or past eight are sorted afresh. */
        int runs = 2 * pattern + 1;
        entry *entries = make_entries(pattern, COUNT);
        int64_t starts[2 * PATTERNS] = {0}, sum = 0;
        rw_sorter sorter;
        assert_ok(rw_sorter_open(world, &format, COUNT, NULL, &sorter));
        entry *records = (entry *)sorter.data;
        for (int64_t i = 0; i < COUNT; i++)
            records[i] = (entry){entries[i].key & INT64_MAX, i};
        for (int k = 0; k < runs && runs > 1; k++) {
            starts[k + 1] = (int64_t)COUNT * (k + 1) * (k + 1) / runs / runs;
            format.radix->sort(format.record, (char *)(records + starts[k]), sorter.spare,
                               starts[k + 1] - starts[k], 0);
        }
        if (runs > 1)
            rw_sorter_merge(&sorter, runs, starts);
        else
            rw_sorter_sort(&sorter, COUNT);
        records = (entry *)sorter.data;
        bool right = true;
        for (int64_t i = 0; i < COUNT; sum += records[i++].index)
            right &= (!i || compare_entries(&records[i - 1], &records[i]) < 0) &&
                     records[i].key == (entries[records[i].index].key & INT64_MAX);
        ck_assert_msg(right && sum == (int64_t)COUNT * (COUNT - 1) / 2, "pattern %d", pattern);
        rw_sorter_close(&sorter);
    }
}
END_TEST

START_TEST(zeros_and_nans_keep_their_order_and_bits) {
    const double given[] = {NAN, 0.0, -INFINITY, -0.0, -NAN, 1, 0.0};
    for (blocks kind = 0; kind < BLOCK_KINDS; kind++) {
        rw_array *values = NULL;
        assert_ok(rw_sort(make_vector(rw_float64, 7, given, kind), 0, &values, NULL));
        assert_values(keep(values), rw_float64, 7,
                      (double[]){-INFINITY, 0.0, -0.0, 0.0, 1, NAN, -NAN});
    }
}
END_TEST

START_TEST(a_matrix_sorts_along_either_axis) {
    const int16_t given[] = {3, -1, 2, 9, 0, 5, 2, -9};
    const int16_t expected[][8] = {{0, -1, 2, -9, 3, 5, 2, 9}, {-1, 2, 3, 9, -9, 0, 2, 5}};
    const int splits[] = {0, 1, RW_REPLICATED};
    for (int k = 0; k < 6; k++) {
        rw_array *x = make_array(rw_int16, 2, (int64_t[]){2, 4}, given, splits[k / 2], UNEVEN);
        rw_array *values = NULL;
        assert_ok(rw_sort(x, k % 2, &values, NULL));
        assert_values(keep(values), rw_int16, 8, expected[k % 2]);
        ck_assert_int_eq(rw_array_split(values), splits[k / 2]);
    }
}
END_TEST

START_TEST(keys_find_their_places_in_any_table) {
    enum { ROWS = 1500, KEYS = 1400 };
    int32_t *table = scratch(ROWS * sizeof *table);
    double *keys = scratch(KEYS * sizeof *keys);
    int64_t(*expected)[KEYS] = scratch(2 * sizeof *expected);
    for (int i = 1; i < ROWS; i++)
        table[i] = table[i - 1] + (random_below(4) == 0);
    for (int i = 0; i < KEYS; i++) {
        keys[i] = (double)random_below(i % 4 ? 20 : 900) / 2 - 1;
        for (int row = 0; row < ROWS; row++) {
            expected[RW_SIDE_LEFT][i] += table[row] < keys[i];
            expected[RW_SIDE_RIGHT][i] += table[row] <= keys[i];
        }
    }
    for (int k = 0; k < 4 * BLOCK_KINDS; k++) {
        rw_side side = random_below(2) ? RW_SIDE_LEFT : RW_SIDE_RIGHT;
        rw_array *a =
            make_array(rw_int32, 1, (int64_t[]){ROWS}, table, k & 1 ? RW_REPLICATED : 0, k / 4);
        rw_array *v = make_array(rw_float64, 1, (int64_t[]){KEYS}, keys, k & 2 ? RW_REPLICATED : 0,
                                 (k / 4 + 1) % BLOCK_KINDS);
        rw_array *places = NULL;
        assert_ok(rw_searchsorted(a, v, side, &places));
        assert_values(keep(places), rw_int64, KEYS, expected[side]);
    }
}
END_TEST

START_TEST(interpolation_takes_split_or_replicated_samples) {
    rw_array *left = NULL;
    assert_ok(rw_scalar_int(world, -1, &left));
    keep(left);
    for (int k = 0; k < 8; k++) {
        rw_array *x = make_array(rw_float32, 1, (int64_t[]){5}, (float[]){9, 0, 1.5F, 2, 3},
                                 k & 1 ? RW_REPLICATED : 0, UNEVEN);
        rw_array *xp = make_array(rw_int8, 1, (int64_t[]){3}, (int8_t[]){1, 2, 6},
                                  k & 2 ? RW_REPLICATED : 0, BALANCED);
        rw_array *fp = make_array(rw_float64, 1, (int64_t[]){3}, (double[]){10, 20, 0},
                                  k & 4 ? RW_REPLICATED : 0, ON_LAST_RANK);
        rw_array *y = NULL;
        assert_ok(rw_interp(x, xp, fp, RW_OPTIONS(rw_interp_options, .left = left), &y));
        assert_values(keep(y), rw_float64, 5, (double[]){0, -1, 15, 20, 15});
    }
}
END_TEST

START_TEST(bad_arguments_fail_and_give_no_result) {
    const rw_dtype *blob = NULL;
    assert_ok(rw_dtype_opaque("blob", 2, 1, &blob));
    rw_array *x = make_vector(rw_int8, 2, (int8_t[]){1, 2}, BALANCED), *result = x;
    rw_array *blobs = make_vector(blob, 1, "ab", BALANCED);
    rw_array *matrix = make_array(rw_int8, 2, (int64_t[]){1, 1}, "a", 0, BALANCED);
    assert_fails(rw_sort(x, 1, NULL, &result), RW_ERR_AXIS, "axis 1");
    ck_assert_ptr_null(result);
    assert_fails(rw_sort(x, 0, NULL, NULL), RW_ERR_VALUE, "NULL");
    assert_fails(rw_sort(blobs, 0, &result, NULL), RW_ERR_TYPE, "blob");
    assert_fails(rw_searchsorted(x, blobs, RW_SIDE_LEFT, &result), RW_ERR_TYPE, "blob");
    assert_fails(rw_searchsorted(matrix, x, RW_SIDE_LEFT, &result), RW_ERR_VALUE, "(1, 1)");
    assert_fails(rw_searchsorted(x, x, (rw_side)2, &result), RW_ERR_VALUE, "side");
    assert_fails(rw_interp(x, x, matrix, NULL, &result), RW_ERR_VALUE, "same length");
    assert_fails(rw_interp(x, x, x, RW_OPTIONS(rw_interp_options, .right = x), &result),
                 RW_ERR_VALUE, "right");
}
END_TEST

TEST_MAIN(every_pattern_sorts_stably_into_balanced_blocks, records_beyond_the_cache_sort_and_merge,
          zeros_and_nans_keep_their_order_and_bits, a_matrix_sorts_along_either_axis,
          keys_find_their_places_in_any_table, interpolation_takes_split_or_replicated_samples,
          bad_arguments_fail_and_give_no_result)
