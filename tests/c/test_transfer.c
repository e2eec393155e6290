#include "tests/c/operands.h"

#include <string.h>

#include "rankwise/transfer.h"

enum { ROWS = 13, COLUMNS = 10, SIZE = ROWS * COLUMNS };
static const int64_t shape[] = {ROWS, COLUMNS};

START_TEST(the_root_alone_needs_the_array_and_its_record) {
    int root = rw_context_size(world) - 1;
    const int32_t *values = counting32(SIZE);
    rw_array *whole = NULL, *result = NULL, *field = NULL;
    if (rw_context_rank(world) == root) {
        const rw_dtype *blob = NULL, *record = NULL;
        assert_ok(rw_dtype_opaque("a blob", 4, 4, &blob));
        rw_member members[] = {{"first", blob, .title = "t"},
                               {"rest", rw_int32, 4, 1, (int64_t[]){9}, NULL}};
        assert_ok(rw_dtype_record(2, members, 40, &record));
        assert_ok(rw_wrap(world, record, 1, shape, (void *)values, NULL, &whole));
    }
    assert_ok(rw_bcast(world, keep(whole), root, &result));
    ck_assert_mem_eq(gather_values(keep(result)), values, SIZE * sizeof *values);
    ck_assert_str_eq(rw_dtype_name(rw_dtype_member(rw_array_dtype(result), 0)->dtype), "a blob");
    for (blocks kind = 0; kind < BLOCK_KINDS; kind++) {
        assert_ok(rw_scatter(world, whole, root, 0, block_counts(ROWS, kind), &result));
        ck_assert_mem_eq(gather_values(keep(result)), values, SIZE * sizeof *values);
        ck_assert_int_eq(rw_array_counts(result)[root], block_counts(ROWS, kind)[root]);
    }
    assert_ok(rw_member_view(result, "rest", &field));
    ck_assert_int_eq(((const int32_t *)gather_values(keep(field)))[9], 11);
    assert_fails(rw_bcast(world, NULL, root, &result), RW_ERR_VALUE, "the root must pass");
    assert_fails(rw_scatter(world, whole, -1, 0, NULL, &result), RW_ERR_VALUE, "root -1");
    assert_fails(rw_scatter(world, whole, root, 1, NULL, &result), RW_ERR_AXIS, "axis 1");
    ck_assert_ptr_null(result);
}
END_TEST

START_TEST(routed_rows_keep_their_order_from_descending_blocks) {
    int ranks = rw_context_size(world), placed = 0;
    int32_t *values = counting32(SIZE), expected[SIZE];
    uint8_t targets[ROWS];
    for (int row = 0; row < ROWS; row++)
        targets[row] = (uint8_t)random_below(ranks);
    for (int rank = 0; rank < ranks; rank++)
        for (int row = 0; row < ROWS; row++)
            if (targets[row] == rank)
                memcpy(expected + COLUMNS * placed++, values + COLUMNS * (ROWS - 1 - row),
                       COLUMNS * sizeof *values);
    for (blocks kind = 0; kind < BLOCK_KINDS; kind++) {
        rw_array *x = reversed(make_array(rw_int32, 2, shape, values, 0, kind)), *result = NULL;
        assert_ok(rw_route(x, make_vector(rw_uint8, ROWS, targets, UNEVEN), &result));
        assert_values(keep(result), rw_int32, SIZE, expected);
    }
}
END_TEST

static int part_by_darray(const rw_blockcyclic *layout, const int32_t *whole, int32_t *part) {
    MPI_Datatype darray = MPI_DATATYPE_NULL;
    int bytes = 0, sizes[] = {(int)layout->blocks[0], (int)layout->blocks[1]};
    MPI_Type_create_darray(rw_context_size(world), rw_context_rank(world), 2,
                           (int[]){ROWS, COLUMNS},
                           (int[]){MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC}, sizes,
                           layout->grid, MPI_ORDER_C, MPI_INT32_T, &darray);
    MPI_Type_commit(&darray);
    MPI_Pack(whole, 1, darray, part, SIZE * sizeof *part, &bytes, MPI_COMM_SELF);
    MPI_Type_free(&darray);
    return bytes / (int)sizeof *part;
}

START_TEST(block_cyclic_parts_are_those_of_mpis_darray) {
    int ranks = rw_context_size(world);
    int32_t *values = counting32(SIZE), expected[SIZE];
    for (int round = 0; round < 40; round++) {
        int rows = 1 + (int)random_below(ranks), grid[] = {rows, ranks / rows};
        int64_t sizes[] = {1 + random_below(5), 1 + random_below(5)};
        if (ranks % rows)
            continue;
        rw_blockcyclic layout = {sizeof layout, grid, .blocks = sizes};
        rw_array *x = make_array(rw_int32, 2, shape, values, round % 2, round / 2 % BLOCK_KINDS);
        rw_array *part = NULL, *back = NULL;
        assert_ok(rw_to_blockcyclic(x, &layout, &part));
        assert_values(keep(part), rw_int32, part_by_darray(&layout, values, expected), expected);
        assert_ok(rw_from_blockcyclic(part, shape, &layout, (int)random_below(2), &back));
        assert_values(keep(back), rw_int32, SIZE, values);
    }
    rw_array *x = make_vector(rw_int32, SIZE, values, BALANCED), *part = NULL;
    assert_fails(rw_to_blockcyclic(x, NULL, &part), RW_ERR_VALUE, "a grid is needed");
}
END_TEST

TEST_MAIN(the_root_alone_needs_the_array_and_its_record,
          routed_rows_keep_their_order_from_descending_blocks,
          block_cyclic_parts_are_those_of_mpis_darray)
