/* `at`, `reduceat` and counting, against plain loops. */
#include <math.h>
#include <string.h>

#include "rankwise/indexed.h"
#include "tests/c/harness.h"

enum { MANY = 40000, BINS = 11 };

static rw_array *integers(int64_t count, const int64_t *values, blocks kind) {
    return make_vector(rw_int64, count, values, kind);
}

static rw_array *replicated(const rw_dtype *dtype, int64_t count, const void *values) {
    return make_array(dtype, 1, &count, values, RW_REPLICATED, BALANCED);
}

static int64_t *random_integers(int64_t count, int64_t limit) {
    int64_t *values = scratch((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = random_below(limit);
    return values;
}

/* Composes two maps `x -> a x + b` of 32-bit numbers: associative, but not commutative. */
static int64_t compose(int64_t first, int64_t then) {
    uint32_t a = (uint32_t)((uint64_t)first >> 32) | 1, c = (uint32_t)((uint64_t)then >> 32) | 1;
    return (int64_t)((uint64_t)(a * c) << 32 | (c * (uint32_t)first + (uint32_t)then));
}

/* Refuses a second input of -1. */
static void compose_loop(char **args, const intptr_t *dimensions, const intptr_t *steps,
                         void *data) {
    (void)data;
    for (intptr_t i = 0; i < dimensions[0]; i++) {
        int64_t then = *(int64_t *)(args[1] + i * steps[1]);
        if (then == -1)
            rw_loop_fail(RW_ERR_KERNEL, "no minus one");
        *(int64_t *)(args[2] + i * steps[2]) = compose(*(int64_t *)(args[0] + i * steps[0]), then);
    }
}

static rw_ufunc *composition(rw_algebra algebra, unsigned flags) {
    rw_ufunc *ufunc = NULL;
    assert_ok(
        rw_ufunc_create("compose", 2, 1, RW_OPTIONS(rw_ufunc_options, .algebra = algebra), &ufunc));
    assert_ok(rw_ufunc_add_loop(ufunc, (const rw_dtype *[]){rw_int64, rw_int64, rw_int64},
                                compose_loop, NULL, flags));
    return ufunc;
}

START_TEST(negative_and_repeated_indices_all_count) {
    for (blocks b = 0; b < BLOCK_KINDS; b++) {
        rw_array *target = integers(3, (int64_t[]){0, 0, 0}, b);
        const rw_array *index = integers(3, (int64_t[]){-1, 2, -3}, UNEVEN);
        assert_ok(
            rw_at(rw_builtin("add"), target, 1, &index, integers(3, (int64_t[]){5, 6, 7}, b)));
        assert_values(target, rw_int64, 3, (int64_t[]){7, 0, 11});
    }
}
END_TEST

START_TEST(a_null_index_takes_the_whole_axis) {
    for (int split = 0; split < 2; split++) {
        rw_array *target = make_array(rw_int64, 2, (int64_t[]){2, 3}, (int64_t[]){1, 2, 3, 4, 5, 6},
                                      split, UNEVEN);
        const rw_array *indices[] = {NULL, integers(3, (int64_t[]){0, 2, 0}, BALANCED)};
        assert_ok(rw_at(rw_builtin("square"), target, 2, indices, NULL));
        assert_values(target, rw_int64, 6, (int64_t[]){1, 2, 9, 256, 5, 36});
    }
}
END_TEST

START_TEST(at_keeps_the_order_of_operators_that_do_not_commute) {
    int64_t *index = random_integers(MANY, BINS - 1), *values = random_integers(MANY, INT64_MAX);
    int64_t *start = random_integers(BINS, INT64_MAX), expected[BINS];
    memcpy(expected, start, sizeof expected);
    for (int i = 0; i < MANY; i++)
        expected[index[i]] = compose(expected[index[i]], values[i]);
    for (rw_algebra algebra = RW_SEQUENTIAL; algebra <= RW_ASSOCIATIVE; algebra++)
        for (blocks b = 0; b < BLOCK_KINDS; b++) {
            rw_ufunc *ufunc = composition(algebra, b == ON_LAST_RANK ? RW_LOOP_SERIAL : 0);
            /* Split on its second axis, the ranks' updates interleave. */
            const int64_t shape[] = {4, MANY / 4};
            int split = (int)b % 2;
            const rw_array *bins = make_array(rw_int64, 2, shape, index, split, b);
            rw_array *target =
                b ? integers(BINS, start, UNEVEN) : replicated(rw_int64, BINS, start);
            assert_ok(rw_at(ufunc, target, 1, &bins,
                            make_array(rw_int64, 2, shape, values, split, UNEVEN)));
            assert_values(target, rw_int64, BINS, expected);
            rw_ufunc_free(ufunc);
        }
}
END_TEST

START_TEST(a_failure_leaves_the_target_unchanged) {
    const int64_t *start = random_integers(BINS, 100);
    for (rw_algebra algebra = RW_SEQUENTIAL; algebra <= RW_ASSOCIATIVE; algebra++) {
        rw_ufunc *ufunc = composition(algebra, RW_LOOP_CAN_FAIL);
        int64_t *index = random_integers(MANY, BINS), *values = random_integers(MANY, 100);
        rw_array *target = integers(BINS, start, BALANCED);
        uint64_t version = rw_array_version(target);
        values[MANY / 2 + 300] = -1;
        const rw_array *bins = integers(MANY, index, BALANCED);
        assert_fails(rw_at(ufunc, target, 1, &bins, integers(MANY, values, BALANCED)),
                     RW_ERR_KERNEL, "no minus one");
        index[MANY / 2 + 300] = BINS;
        bins = integers(MANY, index, BALANCED);
        assert_fails(rw_at(ufunc, target, 1, &bins, bins), RW_ERR_INDEX,
                     "compose.at: index 11 is out of bounds for axis 0 with size 11");
        ck_assert_uint_eq(rw_array_version(target), version);
        assert_values(target, rw_int64, BINS, start);
        rw_ufunc_free(ufunc);
    }
}
END_TEST

START_TEST(updates_for_one_rank_do_not_pile_up_in_its_memory) {
    enum { UPDATES = 1 << 19 };
    rw_context *ctx = NULL;
    rw_array *target = NULL, *index = NULL;
    assert_ok(rw_context_create(MPI_COMM_WORLD, NULL, &ctx));
    assert_ok(rw_full(ctx, rw_int64, 1, (int64_t[]){UPDATES}, 0, NULL, &target));
    assert_ok(rw_full(ctx, rw_int64, 1, (int64_t[]){UPDATES}, 0, &(int64_t){1}, &index));
    assert_ok(rw_at(rw_builtin("add"), target, 1, (const rw_array *[]){index}, index));
    /* The two arrays, and a bin and a value for each place in the outbox and in the inbox. */
    int64_t block = UPDATES / rw_context_size(ctx) * (int64_t)sizeof(int64_t);
    ck_assert_int_lt(rw_context_counter(ctx, RW_COUNT_BYTES_PEAK), 8 * block);
    ck_assert_int_eq(((const int64_t *)gather_values(target))[1], UPDATES);
    rw_array_free(target);
    rw_array_free(index);
    assert_ok(rw_context_free(ctx));
}
END_TEST

START_TEST(reduceat_keeps_the_order_of_operators_that_do_not_commute) {
    const int64_t starts[] = {0, 1, 5, 5, 40, 170, 30000, 7, 39999, 39990};
    enum { COUNT = sizeof starts / sizeof *starts };
    int64_t *values = random_integers(MANY, INT64_MAX), expected[COUNT];
    for (int k = 0; k < COUNT; k++) {
        expected[k] = values[starts[k]];
        for (int64_t i = starts[k] + 1; i < (k + 1 < COUNT ? starts[k + 1] : MANY); i++)
            expected[k] = compose(expected[k], values[i]);
    }
    for (rw_algebra algebra = RW_SEQUENTIAL; algebra <= RW_ASSOCIATIVE; algebra++)
        for (blocks b = 0; b < BLOCK_KINDS; b++) {
            rw_ufunc *ufunc = composition(algebra, b == ON_LAST_RANK ? RW_LOOP_SERIAL : 0);
            rw_array *indices =
                b ? integers(COUNT, starts, b) : replicated(rw_int64, COUNT, starts);
            rw_array *result = NULL;
            assert_ok(rw_reduceat(ufunc, integers(MANY, values, b), indices, NULL, &result));
            assert_values(keep(result), rw_int64, COUNT, expected);
            ck_assert_int_eq(rw_array_split(result), 0);
            rw_ufunc_free(ufunc);
        }
}
END_TEST

START_TEST(reduceat_takes_an_axis_a_dtype_and_an_output) {
    for (int split = 0; split < 2; split++) {
        rw_array *x = make_array(rw_int64, 2, (int64_t[]){2, 3}, (int64_t[]){1, 2, 3, 100, 100, 6},
                                 split, UNEVEN);
        rw_array *out = make_array(rw_float64, 2, (int64_t[]){2, 2}, (double[4]){0}, 0, BALANCED);
        assert_ok(rw_reduceat(
            rw_builtin("add"), x, integers(2, (int64_t[]){0, 2}, BALANCED),
            RW_OPTIONS(rw_reduceat_options, .axis = -1, .dtype = rw_int8, .out = out), NULL));
        assert_values(out, rw_float64, 4, (double[]){3, 3, -56, 6});
    }
}
END_TEST

START_TEST(counts_are_replicated) {
    rw_array *values = integers(4, (int64_t[]){3, 0, 3, 1}, UNEVEN), *result = NULL;
    const rw_array *samples = make_vector(rw_float64, 4, (double[]){0, 2, NAN, 0.5}, BALANCED);
    assert_ok(rw_bincount(values, NULL, 5, &result));
    ck_assert_int_eq(rw_array_split(result), RW_REPLICATED);
    assert_values(keep(result), rw_int64, 5, (int64_t[]){1, 1, 0, 2, 0});
    const rw_array *edges = replicated(rw_int64, 3, (int64_t[]){0, 1, 2});
    assert_ok(rw_histogram(1, &samples, &edges, values, &result));
    assert_values(keep(result), rw_int64, 2, (int64_t[]){4, 0});
    assert_ok(rw_histogram(2, (const rw_array *[]){samples, values},
                           (const rw_array *[]){edges, edges}, NULL, &result));
    assert_values(keep(result), rw_int64, 4, (int64_t[]){0, 1, 1, 0});
}
END_TEST

START_TEST(bad_arguments_are_refused) {
    const rw_ufunc *add = rw_builtin("add");
    rw_array *x = integers(2, (int64_t[]){2, -1}, BALANCED), *result = NULL;
    const rw_array *in = x, *real = make_vector(rw_float64, 2, (double[]){0, 1}, BALANCED);
    const rw_array *falling = replicated(rw_int64, 2, (int64_t[]){1, 0});
    assert_fails(rw_at(NULL, x, 1, &in, x), RW_ERR_VALUE, "NULL");
    assert_fails(rw_at(add, NULL, 1, &in, x), RW_ERR_VALUE, "NULL");
    assert_fails(rw_at(add, x, 1, NULL, x), RW_ERR_VALUE, "NULL");
    assert_fails(rw_at(add, x, 1, &real, x), RW_ERR_INDEX, "must be integers");
    assert_fails(rw_at(add, x, 2, (const rw_array *[]){x, x}, x), RW_ERR_INDEX, "too many");
    assert_fails(rw_reduceat(NULL, x, x, NULL, &result), RW_ERR_VALUE, "NULL");
    assert_fails(rw_reduceat(add, x, NULL, NULL, &result), RW_ERR_VALUE, "vector");
    assert_fails(rw_reduceat(add, x, x, NULL, &result), RW_ERR_INDEX, "index 2 out-of-bounds");
    assert_fails(rw_bincount(NULL, NULL, 0, &result), RW_ERR_VALUE, "NULL");
    assert_fails(rw_bincount(x, NULL, 0, &result), RW_ERR_VALUE, "from 0");
    assert_fails(rw_histogram(0, &in, &falling, NULL, &result), RW_ERR_VALUE, "histogram");
    assert_fails(rw_histogram(1, &in, &real, NULL, &result), RW_ERR_VALUE, "replicated");
    assert_fails(rw_histogram(1, &in, &falling, NULL, &result), RW_ERR_VALUE, "increase");
    ck_assert_ptr_null(result);
}
END_TEST

TEST_MAIN(negative_and_repeated_indices_all_count, a_null_index_takes_the_whole_axis,
          at_keeps_the_order_of_operators_that_do_not_commute,
          a_failure_leaves_the_target_unchanged, updates_for_one_rank_do_not_pile_up_in_its_memory,
          reduceat_keeps_the_order_of_operators_that_do_not_commute,
          reduceat_takes_an_axis_a_dtype_and_an_output, counts_are_replicated,
          bad_arguments_are_refused)
