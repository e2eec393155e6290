/* Masks and index arrays, against plain loops. */
#include "rankwise/select.h"

#include "tests/c/operands.h"

static const rw_selector all = {.basic = {RW_INDEX_SLICE, RW_OPEN, RW_OPEN, 1}};

static rw_array *integers(int64_t count, const int64_t *values, int split) {
    return make_array(rw_int64, 1, &count, values, split, BALANCED);
}

static rw_array *selected(const rw_array *array, int count, const rw_selector *key) {
    rw_array *result = NULL;
    assert_ok(rw_select(array, count, key, &result));
    return keep(result);
}

/* Stretches that are empty, sparse, even, dense and full; true is any byte but zero. */
static uint8_t *random_mask(int64_t count) {
    const double densities[] = {0, 0.02, 0.5, 0.98, 1};
    uint8_t *mask = scratch((size_t)count);
    for (int64_t i = 0; i < count; i++)
        mask[i] = random_uniform() < densities[i * 5 / count] ? 1 + random_below(255) : 0;
    return mask;
}

START_TEST(a_mask_reads_and_writes_in_c_order) {
    enum { ROWS = 4001, COLUMNS = 7, SIZE = ROWS * COLUMNS };
    const int64_t shape[] = {ROWS, COLUMNS};
    const uint8_t *mask = random_mask(SIZE);
    int64_t *found = counting(SIZE, 0, 0), *written = counting(SIZE, 0, 1), count = 0;
    for (int64_t i = 0; i < SIZE; i++)
        if (mask[i]) {
            written[i] = -count;
            found[count++] = i;
        }
    for (blocks b = 0; b < BLOCK_KINDS; b++) {
        rw_array *x = make_array(rw_int64, 2, shape, counting(SIZE, 0, 1), (int)b % 2, b), *places;
        rw_selector key = {.array = make_array(rw_bool, 2, shape, mask, (int)b / 2, UNEVEN)};
        assert_values(selected(x, 1, &key), rw_int64, count, found);
        assert_ok(rw_flatnonzero(key.array, &places));
        assert_values(keep(places), rw_int64, count, found);
        assert_ok(rw_assign_selected(x, 1, &key, integers(count, counting(count, 0, -1), 0)));
        assert_values(x, rw_int64, SIZE, written);
    }
}
END_TEST

START_TEST(the_last_write_wins_from_any_rank_and_thread) {
    enum { SIZE = 300000, PICKS = 40000, CROWDED = 50 };
    int64_t *places = counting(PICKS, 0, 0), *found = counting(PICKS, 0, 0),
            *written = counting(SIZE, 0, 1);
    for (int64_t i = 0; i < PICKS; i++) {
        found[i] = random_below(i % 4 ? CROWDED : SIZE);
        places[i] = found[i] - (i % 3 ? 0 : SIZE);
        written[found[i]] = -i;
    }
    const int64_t *start = counting(SIZE, 0, 1);
    rw_array *values = integers(PICKS, counting(PICKS, 0, -1), 0);
    for (blocks b = BALANCED; b <= UNEVEN; b++) {
        rw_array *x = make_vector(rw_int64, SIZE, start, b);
        rw_selector key = {.array = make_vector(rw_int64, PICKS, places, b)};
        assert_values(selected(x, 1, &key), rw_int64, PICKS, found);
        assert_ok(rw_assign_selected(x, 1, &key, values));
        assert_values(x, rw_int64, SIZE, written);
    }
}
END_TEST

START_TEST(routing_needs_memory_only_for_a_ranks_own_share) {
    enum { SHARE = 20000 };
    int64_t size = SHARE * (int64_t)rw_context_size(world);
    rw_context *ctx = NULL;
    rw_array *x = NULL, *zeros = NULL;
    assert_ok(rw_context_create(MPI_COMM_WORLD, NULL, &ctx));
    assert_ok(rw_arange(ctx, 0, size, 1, &x));
    assert_ok(rw_full(ctx, rw_int64, 1, &size, 0, NULL, &zeros));
    assert_ok(rw_assign_selected(keep(x), 1, &(rw_selector){.array = keep(zeros)}, x));
    /* Two operands and a copy, three lists going out, and two coming in. */
    ck_assert_int_le(rw_context_counter(ctx, RW_COUNT_BYTES_PEAK), (int64_t)9 * SHARE * 8);
    rw_selector first = {.basic = {.kind = RW_INDEX_INTEGER}};
    assert_values(selected(x, 1, &first), rw_int64, 1, (int64_t[]){size - 1});
    assert_ok(rw_context_free(ctx));
}
END_TEST

START_TEST(arrays_mix_with_slices_and_integers) {
    const int splits[] = {0, 1, 2, RW_REPLICATED};
    for (int k = 0; k < 4; k++) {
        rw_array *x =
            make_array(rw_int64, 3, (int64_t[]){3, 2, 4}, counting(24, 0, 1), splits[k], UNEVEN);
        rw_selector rows = {.array = integers(2, (int64_t[]){2, 0}, k % 2 ? 0 : RW_REPLICATED)};
        rw_selector columns = {.array = make_vector(rw_int8, 2, (int8_t[]){-1, 1}, ON_LAST_RANK)};
        rw_selector one = {.basic = {.kind = RW_INDEX_INTEGER, .start = 1}};
        assert_values(selected(x, 3, (rw_selector[]){rows, all, columns}), rw_int64, 4,
                      (int64_t[]){19, 23, 1, 5});
        assert_values(selected(x, 3, (rw_selector[]){all, one, columns}), rw_int64, 6,
                      (int64_t[]){7, 5, 15, 13, 23, 21});
    }
}
END_TEST

START_TEST(take_wraps_and_clips_items_of_any_dtype) {
    const rw_dtype *word = NULL;
    assert_ok(rw_dtype_opaque("|S3", 3, 1, &word));
    rw_array *places = integers(4, (int64_t[]){-4, 1, 3, INT64_MIN}, 0), *result = NULL;
    for (int k = 0; k < 2; k++) {
        rw_array *table =
            make_array(word, 1, (int64_t[]){3}, "antbeecow", k ? 0 : RW_REPLICATED, 0);
        assert_ok(rw_take(table, places, 0, RW_TAKE_WRAP, &result));
        assert_values(keep(result), word, 4, "cowbeeantbee");
        assert_ok(rw_take(table, places, -1, RW_TAKE_CLIP, &result));
        assert_values(keep(result), word, 4, "antbeecowant");
        assert_fails(rw_take(table, places, 0, RW_TAKE_RAISE, &result), RW_ERR_INDEX, "index -4");
    }
}
END_TEST

START_TEST(nonzero_lists_each_axis) {
    for (int split = 0; split < 2; split++) {
        rw_array *x = make_array(rw_float64, 2, (int64_t[]){2, 3},
                                 (double[]){0, 0.5, -0.0, 2, 0, -1}, split, BALANCED);
        rw_array *lists[2];
        assert_ok(rw_nonzero(x, lists));
        assert_values(keep(lists[0]), rw_int64, 3, (int64_t[]){0, 1, 1});
        assert_values(keep(lists[1]), rw_int64, 3, (int64_t[]){1, 0, 2});
    }
}
END_TEST

START_TEST(a_failure_reaches_every_rank_and_writes_nothing) {
    const int64_t *start = counting(4, 0, 1);
    rw_array *x = make_vector(rw_int8, 4, (int8_t[]){0, 1, 2, 3}, BALANCED), *large, *result;
    assert_ok(rw_scalar_int(world, 300, &large));
    rw_selector good = {.array = integers(4, start, 0)};
    rw_selector bad = {.array = integers(4, (int64_t[]){3, 2, 1, 4}, 0)};
    rw_selector real = {.array = make_vector(rw_float64, 1, (double[]){0}, BALANCED)};
    assert_fails(rw_assign_selected(x, 1, &bad, x), RW_ERR_INDEX, "index 4 is out of bounds");
    assert_fails(rw_assign_selected(x, 1, &good, keep(large)), RW_ERR_OVERFLOW, "300");
    assert_fails(rw_assign_selected(x, 1, &good, integers(2, start, 0)), RW_ERR_VALUE, "(2,)");
    assert_fails(rw_assign_selected(integers(4, start, RW_REPLICATED), 1, &good, x),
                 RW_ERR_UNSUPPORTED, "split index");
    assert_fails(rw_select(x, 1, &real, &result), RW_ERR_INDEX, "integer");
    assert_fails(rw_select(x, 2, (rw_selector[]){good, all}, &result), RW_ERR_INDEX, "too many");
    assert_fails(rw_select(x, 1, NULL, &result), RW_ERR_VALUE, "NULL");
    assert_values(x, rw_int8, 4, (int8_t[]){0, 1, 2, 3});
}
END_TEST

TEST_MAIN(a_mask_reads_and_writes_in_c_order, the_last_write_wins_from_any_rank_and_thread,
          routing_needs_memory_only_for_a_ranks_own_share, arrays_mix_with_slices_and_integers,
          take_wraps_and_clips_items_of_any_dtype, nonzero_lists_each_axis,
          a_failure_reaches_every_rank_and_writes_nothing)
