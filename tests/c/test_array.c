/* Making arrays, moving their rows, and work that is left pending on them. */
#include "tests/c/operands.h"

enum { LONG = 70000 }; /* enough for work to be left pending on each of seven ranks */

static rw_array *rows(const rw_array *x, int64_t start, int64_t stop, int64_t step) {
    rw_array *view = NULL;
    assert_ok(rw_slice(x, 1, &(rw_index){RW_INDEX_SLICE, start, stop, step}, &view));
    return keep(view);
}

START_TEST(new_blocks_differ_by_at_most_one_row) {
    rw_array *x = NULL;
    assert_ok(rw_full(world, rw_int16, 2, (int64_t[]){2, 9}, -1, &(int16_t){7}, &x));
    int ranks = rw_context_size(world);
    int64_t next = 0;
    for (int rank = 0; rank < ranks; next += rw_array_counts(x)[rank++]) {
        ck_assert_int_eq(rw_array_offsets(x)[rank], next);
        ck_assert_int_eq(rw_array_counts(x)[rank], 9 / ranks + (rank < 9 % ranks));
    }
    ck_assert_int_eq(((const int16_t *)gather_values(keep(x)))[17], 7);
    assert_ok(rw_arange(world, 10, -3, -4, &x));
    assert_values(keep(x), rw_int64, 4, (int64_t[]){10, 6, 2, -2});
}
END_TEST

static void count_release(void *releases) { ++*(int *)releases; }

START_TEST(joined_blocks_can_share_the_callers_memory) {
    int rank = rw_context_rank(world), releases = 0;
    int64_t mine[] = {rank, rank};
    rw_array *block = NULL, *x = NULL;
    assert_ok(rw_wrap(world, rw_int64, 1, (int64_t[]){rank % 3}, mine,
                      RW_OPTIONS(rw_wrap_options, .release = count_release, .owner = &releases),
                      &block));
    assert_ok(rw_from_local(block, 0, false, &x));
    rw_array_free(block);
    assert_ok(rw_assign(x, call("multiply", x, x)));
    ck_assert_int_eq(mine[0], rank % 3 ? rank * rank : rank);
    ck_assert_int_eq(releases, 0);
    rw_array_free(x);
    ck_assert_int_eq(releases, 1);
}
END_TEST

START_TEST(a_write_to_joined_blocks_reaches_a_replicated_block_at_once) {
    rw_array *block = NULL, *x = NULL;
    assert_ok(rw_full(world, rw_int64, 1, (int64_t[]){LONG}, RW_REPLICATED, &(int64_t){3}, &block));
    assert_ok(rw_from_local(keep(block), 0, false, &x));
    assert_ok(rw_assign(x, call("multiply", keep(x), x)));
    ck_assert_int_eq(((const int64_t *)gather_values(call("add", block, block)))[LONG - 1], 18);
}
END_TEST

START_TEST(operands_may_be_cut_and_split_differently) {
    const int64_t shape[] = {9, 300}, size = shape[0] * shape[1];
    for (blocks kind = 0; kind < BLOCK_KINDS; kind++) {
        rw_array *x = make_array(rw_int64, 2, shape, counting(size, 0, 1), 0, kind), *turned = NULL;
        rw_array *y = make_array(rw_int64, 2, shape, counting(size, 5, 2), 1, UNEVEN),
                 *moved = NULL;
        assert_values(call("add", x, y), rw_int64, size, counting(size, 5, 3));
        assert_ok(rw_transpose(y, NULL, &turned));
        assert_ok(rw_redistribute(keep(turned), 1, block_counts(9, kind), &moved));
        assert_ok(rw_transpose(keep(moved), NULL, &turned));
        assert_values(call("subtract", x, keep(turned)), rw_int64, size, counting(size, -5, -1));
    }
}
END_TEST

START_TEST(a_shifted_operand_sends_only_its_boundary_rows) {
    rw_array *x = make_vector(rw_int64, LONG, counting(LONG, 0, 3), BALANCED);
    int64_t before = rw_context_counter(world, RW_COUNT_BYTES_SENT);
    rw_array *steps = call("subtract", rows(x, 2, RW_OPEN, 1), rows(x, 0, -2, 1));
    ck_assert_int_le(rw_context_counter(world, RW_COUNT_BYTES_SENT) - before, 2 * sizeof(int64_t));
    assert_values(steps, rw_int64, LONG - 2, counting(LONG - 2, 6, 0));
}
END_TEST

START_TEST(an_assignment_may_overlap_its_source) {
    for (blocks kind = 0; kind < BLOCK_KINDS; kind++) {
        rw_array *x = make_vector(rw_int64, LONG, counting(LONG, 0, 1), kind);
        assert_ok(rw_assign(x, rows(x, RW_OPEN, RW_OPEN, -1)));
        assert_ok(rw_assign(rows(x, 1, RW_OPEN, 1), call("negative", rows(x, 0, -1, 1), NULL)));
        assert_values(rows(x, 1, RW_OPEN, 1), rw_int64, LONG - 1, counting(LONG - 1, 1 - LONG, 1));
    }
}
END_TEST

START_TEST(pending_work_sees_its_inputs_as_they_were_at_the_call) {
    rw_array *x = make_vector(rw_int64, LONG, counting(LONG, 0, 1), BALANCED);
    rw_array *before = call("add", call("add", x, x), x);
    int64_t *data = NULL;
    assert_ok(rw_array_acquire(x, RW_WRITE, (void **)&data));
    rw_array *during = call("negative", x, NULL);
    for (int64_t i = 0; i < rw_array_counts(x)[rw_context_rank(world)]; i++)
        data[i] = 0;
    rw_array_release(x);
    assert_values(before, rw_int64, LONG, counting(LONG, 0, 3));
    assert_values(during, rw_int64, LONG, counting(LONG, 0, -1));
}
END_TEST

START_TEST(a_long_expression_is_right) {
    rw_array *y = make_vector(rw_int64, LONG, counting(LONG, 0, 1), BALANCED), *x = y;
    for (int step = 1; step < 200; step++) {
        rw_array *next = NULL;
        assert_ok(rw_call(rw_builtin("add"), (rw_array *[]){x, y}, &next, NULL));
        if (x != y)
            rw_array_free(x);
        x = next;
    }
    assert_values(keep(x), rw_int64, LONG, counting(LONG, 0, 200));
}
END_TEST

START_TEST(bad_shapes_fail_on_every_rank) {
    rw_array *x = NULL;
    assert_fails(rw_empty(world, rw_int8, 1, (int64_t[]){-1}, 0, &x), RW_ERR_VALUE, "negative");
    assert_fails(rw_empty(world, rw_int8, 1, (int64_t[]){1}, 1, &x), RW_ERR_AXIS, "split axis 1");
    assert_fails(rw_empty(world, rw_int64, 2, (int64_t[]){INT64_MAX / 4, 3}, 0, &x), RW_ERR_VALUE,
                 "too big");
    assert_fails(rw_empty(world, rw_int8, 2, (int64_t[]){1, INT64_MAX / 4}, 0, &x), RW_ERR_MEMORY,
                 "cannot allocate");
    ck_assert_ptr_null(x);
}
END_TEST

START_TEST(a_byte_swap_makes_swapped_numbers_native) {
    const rw_dtype *swapped = NULL;
    assert_ok(rw_dtype_opaque(">u2", 2, 2, &swapped));
    for (blocks b = 0; b < BLOCK_KINDS; b++) {
        rw_array *x = make_vector(swapped, 3, (uint16_t[]){0x0100, 0x0201, 0xFF00}, b), *y = NULL;
        assert_ok(rw_byteswap(x, rw_uint16, &y));
        assert_values(keep(y), rw_uint16, 3, (uint16_t[]){0x0001, 0x0102, 0x00FF});
        assert_fails(rw_byteswap(x, rw_uint32, &y), RW_ERR_TYPE, "differ in size");
    }
}
END_TEST

START_TEST(an_element_is_set_after_the_pending_work_that_reads_it) {
    for (blocks kind = 0; kind < BLOCK_KINDS; kind++) {
        rw_array *x = make_vector(rw_int64, LONG, counting(LONG, 0, 1), kind);
        rw_array *before = call("negative", x, NULL);
        assert_ok(rw_set_element(x, &(int64_t){-1}, &(int64_t){7}));
        assert_values(rows(x, -2, RW_OPEN, 1), rw_int64, 2, (int64_t[]){LONG - 2, 7});
        assert_values(before, rw_int64, LONG, counting(LONG, 0, -1));
        assert_fails(rw_set_element(x, &(int64_t){LONG}, &(int64_t){7}), RW_ERR_INDEX, "bounds");
        assert_fails(rw_set_element(x, NULL, &(int64_t){7}), RW_ERR_VALUE, "NULL");
    }
}
END_TEST

START_TEST(only_a_lone_rank_can_peek) {
    rw_array *x = make_vector(rw_int64, 3, counting(3, 5, 1), BALANCED);
    assert_values(x, rw_int64, 3, counting(3, 5, 1));
    const int64_t *data = rw_array_peek(x, RW_READ);
    ck_assert(rw_context_size(world) > 1 ? !data : data && data[2] == 7);
    ck_assert_ptr_null(rw_array_peek(NULL, RW_READ));
}
END_TEST

TEST_MAIN(an_element_is_set_after_the_pending_work_that_reads_it, only_a_lone_rank_can_peek,
          a_byte_swap_makes_swapped_numbers_native, new_blocks_differ_by_at_most_one_row,
          joined_blocks_can_share_the_callers_memory,
          a_write_to_joined_blocks_reaches_a_replicated_block_at_once,
          operands_may_be_cut_and_split_differently, a_shifted_operand_sends_only_its_boundary_rows,
          an_assignment_may_overlap_its_source,
          pending_work_sees_its_inputs_as_they_were_at_the_call, a_long_expression_is_right,
          bad_shapes_fail_on_every_rank)
