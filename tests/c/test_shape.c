/* Reshaping, joining and diagonals. */
#include "tests/c/operands.h"

enum { SIZE = 60 };

static rw_array *reshaped(const rw_array *array, int ndim, const int64_t *shape) {
    rw_array *result = NULL;
    assert_ok(rw_reshape(array, ndim, shape, RW_COPY_IF_NEEDED, &result));
    return keep(result);
}

START_TEST(every_reshape_keeps_the_c_order) {
    const int64_t shapes[][3] = {{3, 4, 5}, {1, 60, 1}, {12, 1, 5}, {2, 3, 10}, {5, 4, 3}};
    const int64_t *values = counting(SIZE, 0, 1);
    for (int from = 0; from < 5; from++)
        for (int split = 0; split < 3; split++) {
            blocks kind = (blocks)((from + split) % BLOCK_KINDS);
            rw_array *x = make_array(rw_int64, 3, shapes[from], values, split, kind);
            for (int to = 0; to < 5; to++)
                assert_values(reshaped(x, 3, shapes[to]), rw_int64, SIZE, values);
        }
}
END_TEST

START_TEST(flattening_is_a_view_with_the_same_blocks) {
    rw_array *x = make_array(rw_int64, 2, (int64_t[]){3, 2}, counting(SIZE, 0, 1), 0, UNEVEN);
    int64_t agreements = rw_context_counter(world, RW_COUNT_AGREEMENTS);
    rw_array *flat = reshaped(x, 1, (int64_t[]){-1});
    ck_assert_int_eq(rw_context_counter(world, RW_COUNT_AGREEMENTS), agreements);
    for (int rank = 0; rank < rw_context_size(world); rank++)
        ck_assert_int_eq(rw_array_counts(flat)[rank], 2 * rw_array_counts(x)[rank]);
    uint64_t version = rw_array_version(x);
    assert_ok(rw_assign(flat, number(7)));
    ck_assert(rw_array_version(x) != version);
    assert_values(x, rw_int64, 6, (int64_t[]){7, 7, 7, 7, 7, 7});
}
END_TEST

START_TEST(a_reshape_that_moves_rows_acts_as_a_view) {
    rw_array *x = NULL, *refused = NULL;
    assert_ok(rw_arange(world, 0, 4, 1, &x));
    const int64_t square[] = {2, 2};
    assert_fails(rw_reshape(x, 2, square, RW_COPY_NEVER, &refused), RW_ERR_VALUE, "would move");
    rw_array *early = reshaped(x, 2, square);
    rw_array *late = reshaped(x, 2, square);
    assert_ok(rw_assign(early, number(1)));
    assert_values(x, rw_int64, 4, (int64_t[]){1, 1, 1, 1});
    assert_ok(rw_set_element(x, (int64_t[]){2}, &(int64_t){2}));
    assert_values(early, rw_int64, 4, (int64_t[]){1, 1, 2, 1});
    ck_assert(rw_array_note(late) == rw_array_note(x));
    ck_assert(rw_array_writable(late) == (rw_context_size(world) == 1));
    assert_fails(rw_mirror(late, x), RW_ERR_VALUE, "must be a new array");
    rw_array_free(x);
    assert_ok(rw_assign(late, number(3)));
    assert_values(early, rw_int64, 4, (int64_t[]){3, 3, 3, 3});
}
END_TEST

START_TEST(windows_follow_their_source_and_a_watch_guards_its_copy) {
    rw_array *x = NULL, *windows = NULL, *refused = NULL;
    assert_ok(rw_arange(world, 0, 4, 1, &x));
    const int64_t start[] = {0}, steps[] = {1, 1};
    assert_fails(rw_affine_view(x, 2, (int64_t[]){4, 2}, 0, start, steps, true, &refused),
                 RW_ERR_VALUE, "reaches outside");
    assert_ok(rw_affine_view(x, 2, (int64_t[]){3, 2}, 0, start, steps, true, &windows));
    assert_ok(rw_set_element(windows, (int64_t[]){1, 1}, &(int64_t){9}));
    assert_values(windows, rw_int64, 6, (int64_t[]){0, 1, 1, 9, 9, 3});
    assert_fails(rw_assign(windows, number(1)), RW_ERR_VALUE, "overlap");
    rw_array_free(windows);

    rw_watch *watch = NULL;
    void *block = NULL;
    assert_ok(rw_watch_create(x, start, &watch));
    assert_ok(rw_array_acquire(x, RW_WRITE, &block));
    if (rw_context_rank(world) == 0)
        *(int64_t *)block = 7;
    rw_array_release(x);
    assert_fails(rw_context_sync(world), RW_ERR_VALUE, "has missed that write");
    rw_watch_free(watch);
    assert_values(keep(x), rw_int64, 4, (int64_t[]){7, 1, 9, 3});
}
END_TEST

START_TEST(split_and_replicated_arrays_join) {
    const int64_t shape[] = {2, 2};
    for (int split = 0; split < 2; split++) {
        const rw_array *parts[] = {
            make_array(rw_int8, 2, shape, (int8_t[]){1, 2, 3, 4}, split, ON_LAST_RANK),
            make_array(rw_float32, 2, shape, (float[]){5, 6, 7, 8}, RW_REPLICATED, BALANCED),
            make_array(rw_int8, 2, shape, (int8_t[]){9, 0, 1, 2}, 1 - split, BALANCED)};
        rw_array *joined = NULL;
        assert_ok(rw_concatenate(3, parts, -1, NULL, &joined));
        ck_assert_int_eq(rw_array_split(joined), split);
        assert_values(keep(joined), rw_float32, 12, (float[]){1, 2, 5, 6, 9, 0, 3, 4, 7, 8, 1, 2});
        assert_ok(rw_concatenate(2, parts, 0, rw_int16, &joined));
        assert_values(keep(joined), rw_int16, 8, (int16_t[]){1, 2, 3, 4, 5, 6, 7, 8});
    }
}
END_TEST

START_TEST(a_roll_wraps_each_axis_by_its_own_shift) {
    for (int split = RW_REPLICATED; split < 2; split = split == RW_REPLICATED ? 0 : split + 1)
        for (blocks b = 0; b < BLOCK_KINDS; b++) {
            rw_array *x =
                         make_array(rw_int64, 2, (int64_t[]){4, 3}, counting(SIZE, 0, 1), split, b),
                     *rolled = NULL;
            assert_ok(rw_roll(x, (int64_t[]){-5, INT64_MAX}, &rolled));
            assert_values(keep(rolled), rw_int64, 12,
                          (int64_t[]){5, 3, 4, 8, 6, 7, 11, 9, 10, 2, 0, 1});
            assert_fails(rw_roll(x, NULL, &rolled), RW_ERR_VALUE, "NULL");
        }
}
END_TEST

START_TEST(a_diagonal_is_read_where_it_lies) {
    for (int split = 0; split < 2; split++)
        for (blocks b = 0; b < BLOCK_KINDS; b++) {
            rw_array *x =
                         make_array(rw_int64, 2, (int64_t[]){5, 4}, counting(SIZE, 0, 1), split, b),
                     *d;
            assert_ok(rw_diagonal(x, 1, 0, 1, &d));
            assert_values(keep(d), rw_int64, 3, (int64_t[]){1, 6, 11});
            assert_ok(rw_diagonal(x, 2, -1, 0, &d));
            assert_values(keep(d), rw_int64, 3, (int64_t[]){8, 13, 18});
            assert_ok(rw_diagonal(x, INT64_MIN, 0, 1, &d));
            ck_assert_int_eq(rw_array_size(keep(d)), 0);
        }
}
END_TEST

START_TEST(bad_arguments_fail) {
    rw_array *x = make_vector(rw_int64, 6, counting(SIZE, 0, 1), BALANCED), *result = NULL;
    const rw_array *parts[] = {x, reshaped(x, 2, (int64_t[]){6, 1}), NULL};
    assert_fails(rw_reshape(x, 1, (int64_t[]){4}, 0, &result), RW_ERR_VALUE, "size 6");
    assert_fails(rw_reshape(x, 2, (int64_t[]){-1, -1}, 0, &result), RW_ERR_VALUE, "one unknown");
    assert_fails(rw_reshape(x, 1, NULL, 0, &result), RW_ERR_VALUE, "NULL");
    assert_fails(rw_concatenate(2, parts, 0, NULL, &result), RW_ERR_VALUE, "(6, 1)");
    assert_fails(rw_concatenate(3, parts, 0, NULL, &result), RW_ERR_VALUE, "NULL");
    assert_fails(rw_concatenate(0, NULL, 0, NULL, &result), RW_ERR_VALUE, "at least one");
    assert_fails(rw_concatenate(1, parts, 1, NULL, &result), RW_ERR_AXIS, "axis 1");
    assert_fails(rw_diagonal(x, 0, 0, 1, &result), RW_ERR_VALUE, "two dimensions");
    ck_assert_ptr_null(result);
}
END_TEST

TEST_MAIN(every_reshape_keeps_the_c_order, flattening_is_a_view_with_the_same_blocks,
          a_reshape_that_moves_rows_acts_as_a_view,
          windows_follow_their_source_and_a_watch_guards_its_copy, split_and_replicated_arrays_join,
          a_roll_wraps_each_axis_by_its_own_shift, a_diagonal_is_read_where_it_lies,
          bad_arguments_fail)
