/* Ufuncs that users make: their tables, their lifetime, and every method on their loops. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "rankwise/scalar_loop.h"
#include "tests/c/harness.h"

#define OPTIONS(...) RW_OPTIONS(rw_ufunc_options, __VA_ARGS__)

enum { LONG_BLOCK = 5000 }; /* on each rank, so that calls are left pending */

static double smooth(double state, double value) { return 0.75 * state + value; }
RW_BINARY_LOOP(smooth_loop, smooth, double, double, double)

static float smooth_float(float state, float value) { return 0.75F * state + value; }
RW_BINARY_LOOP(smooth_float_loop, smooth_float, float, float, float)

static double choose(bool flag, double a, int32_t b) { return flag ? a : b; }
RW_TERNARY_LOOP(choose_loop, choose, bool, double, int32_t, double)

static double checked_root(double value) {
    if (value < 0)
        rw_loop_fail(RW_ERR_VALUE, "root of a negative number");
    return sqrt(fabs(value));
}
RW_UNARY_LOOP(checked_root_loop, checked_root, double, double)

typedef struct matrix {
    uint64_t a, b, c, d;
} matrix;

static matrix times(matrix p, matrix q) {
    return (matrix){p.a * q.a + p.b * q.c, p.a * q.b + p.b * q.d, p.c * q.a + p.d * q.c,
                    p.c * q.b + p.d * q.d};
}
RW_BINARY_LOOP(times_loop, times, matrix, matrix, matrix)

typedef struct affine {
    double scale, shift;
} affine;

static affine compose(affine first, affine then) {
    return (affine){first.scale * then.scale, first.shift * then.scale + then.shift};
}
RW_BINARY_LOOP(compose_loop, compose, affine, affine, affine)

static rw_ufunc *binary(const rw_dtype *dtype, rw_loop_fn loop, const rw_ufunc_options *options) {
    rw_ufunc *ufunc;
    assert_ok(rw_ufunc_create("user", 2, 1, options, &ufunc));
    assert_ok(rw_ufunc_add_loop(ufunc, (const rw_dtype *[]){dtype, dtype, dtype}, loop, NULL, 0));
    return ufunc;
}

static double *random_values(int64_t count) {
    double *values = scratch((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = random_uniform();
    return values;
}

START_TEST(a_sequential_operator_is_a_left_fold) {
    enum { COUNT = 300 };
    double *values = random_values(COUNT), expected[COUNT] = {values[0]};
    for (int i = 1; i < COUNT; i++)
        expected[i] = smooth(expected[i - 1], values[i]);
    const rw_dtype *doubles[] = {rw_float64, rw_float64, rw_float64};
    for (int run = 0; run < 2 * BLOCK_KINDS; run++) {
        rw_ufunc *ufunc;
        blocks kind = (blocks)(run / 2);
        assert_ok(rw_ufunc_create("smooth", 2, 1, NULL, &ufunc));
        assert_ok(rw_ufunc_add_loop(ufunc, doubles, smooth_loop, NULL, run % 2 * RW_LOOP_IN_ORDER));
        rw_array *x = make_vector(rw_float64, COUNT, values, kind), *running, *total;
        assert_ok(rw_accumulate(ufunc, x, NULL, &running));
        assert_ok(rw_reduce(ufunc, x, NULL, &total));
        assert_values(keep(running), rw_float64, COUNT, expected);
        assert_values(keep(total), rw_float64, 1, &expected[COUNT - 1]);
        rw_ufunc_free(ufunc);
    }
}
END_TEST

START_TEST(matrices_are_multiplied_in_order) {
    enum { COUNT = 3000 };
    const rw_dtype *dtype;
    assert_ok(rw_dtype_opaque("matrix", sizeof(matrix), _Alignof(matrix), &dtype));
    const matrix unit = {1, 0, 0, 1};
    matrix *values = scratch(COUNT * sizeof *values), *expected = scratch(COUNT * sizeof *values);
    for (int i = 0; i < COUNT; i++) {
        values[i] = (matrix){random_bits(), 1, 1, 0}; /* invertible, so products never vanish */
        expected[i] = times(i ? expected[i - 1] : unit, values[i]);
    }
    rw_ufunc *ufunc =
        binary(dtype, times_loop,
               OPTIONS(.algebra = RW_ASSOCIATIVE, .identity = &unit, .identity_dtype = dtype));
    rw_array *running, *total;
    for (blocks kind = 0; kind < BLOCK_KINDS; kind++) {
        rw_array *x = make_vector(dtype, COUNT, values, kind);
        assert_ok(rw_accumulate(ufunc, x, NULL, &running));
        assert_ok(rw_reduce(ufunc, x, NULL, &total));
        assert_values(keep(running), dtype, COUNT, expected);
        assert_values(keep(total), dtype, 1, &expected[COUNT - 1]);
    }
    assert_ok(rw_reduce(ufunc, make_vector(dtype, 0, values, BALANCED), NULL, &total));
    assert_values(keep(total), dtype, 1, &unit);
    rw_ufunc_free(ufunc);
}
END_TEST

START_TEST(a_linear_recurrence_has_the_bits_that_one_rank_gives) {
    const int64_t count = 40000;
    const rw_dtype *dtype;
    assert_ok(rw_dtype_opaque("affine", sizeof(affine), _Alignof(affine), &dtype));
    affine *steps = scratch((size_t)count * sizeof *steps);
    for (int64_t i = 0; i < count; i++)
        steps[i] = (affine){0.9 + 0.15 * random_uniform(), random_uniform()};
    rw_ufunc *ufunc = binary(dtype, compose_loop, OPTIONS(.algebra = RW_ASSOCIATIVE));
    rw_array *running, *whole = make_array(dtype, 1, &count, steps, RW_REPLICATED, BALANCED);
    assert_ok(rw_accumulate(ufunc, whole, NULL, &running));
    const affine *alone = gather_values(keep(running));
    double state = 0, worst = 0;
    for (int64_t i = 0; i < count; i++) {
        state = state * steps[i].scale + steps[i].shift;
        worst = fmax(worst, fabs(alone[i].shift / state - 1));
    }
    ck_assert(worst < 1e-13);
    for (blocks kind = 0; kind < BLOCK_KINDS; kind++) {
        assert_ok(rw_accumulate(ufunc, make_vector(dtype, count, steps, kind), NULL, &running));
        assert_values(keep(running), dtype, count, alone);
    }
    rw_ufunc_free(ufunc);
}
END_TEST

START_TEST(a_frozen_table_coerces_or_lists_its_loops) {
    rw_ufunc *empty, *ufunc = binary(rw_float32, smooth_float_loop, NULL);
    const rw_dtype *doubles[] = {rw_float64, rw_float64, rw_float64};
    const rw_dtype *const *first = rw_ufunc_types(ufunc, 0);
    assert_ok(rw_ufunc_add_loop(ufunc, doubles, smooth_loop, NULL, 0));
    ck_assert_msg(first[2] == rw_float32, "a longer table leaves the old entries valid");
    assert_fails(rw_ufunc_add_loop(ufunc, doubles, smooth_loop, NULL, 0), RW_ERR_VALUE, "already");
    assert_ok(rw_ufunc_freeze(ufunc));
    assert_fails(rw_ufunc_add_loop(ufunc, doubles, smooth_loop, NULL, 0), RW_ERR_VALUE, "frozen");
    assert_ok(rw_ufunc_create("empty", 1, 1, NULL, &empty));
    assert_fails(rw_ufunc_freeze(empty), RW_ERR_VALUE, "no loops");

    const rw_dtype *mixed[] = {rw_float32, rw_int64};
    ck_assert_int_eq(rw_ufunc_find_loop(ufunc, mixed, NULL), 1);
    ck_assert_int_eq(rw_ufunc_find_loop(ufunc, mixed, (bool[]){false, true}), 0);
    ck_assert_int_eq(rw_ufunc_find_loop(empty, mixed, NULL), -1);
    rw_array *x = make_vector(rw_int16, 2, (int16_t[]){4, 8}, UNEVEN), *result;
    assert_ok(rw_call(ufunc, (rw_array *[]){x, x}, &result, NULL));
    assert_values(keep(result), rw_float32, 2, (float[]){7, 14});
    rw_array *z = make_vector(rw_complex64, 1, (float[]){1, 2}, BALANCED);
    assert_fails(rw_call(ufunc, (rw_array *[]){x, z}, &result, NULL), RW_ERR_TYPE,
                 "(float32, float32 -> float32), (float64, float64 -> float64)");
    rw_ufunc_free(empty);
    rw_ufunc_free(ufunc);
}
END_TEST

START_TEST(a_ternary_loop_takes_contiguous_and_broadcast_operands) {
    rw_ufunc *ufunc;
    const rw_dtype *dtypes[] = {rw_bool, rw_float64, rw_int32, rw_float64};
    assert_ok(rw_ufunc_create("choose", 3, 1, NULL, &ufunc));
    assert_ok(rw_ufunc_add_loop(ufunc, dtypes, choose_loop, NULL, 0));
    rw_array *inputs[] = {make_vector(rw_bool, 3, (bool[]){true, false, false}, ON_LAST_RANK),
                          make_vector(rw_float64, 3, (double[]){0.5, 1.5, 2.5}, BALANCED),
                          make_vector(rw_int32, 3, (int32_t[]){7, 8, 9}, UNEVEN)};
    rw_array *result;
    assert_ok(rw_call(ufunc, inputs, &result, NULL));
    assert_values(keep(result), rw_float64, 3, (double[]){0.5, 8, 9});
    inputs[2] = make_vector(rw_int32, 1, (int32_t[]){-1}, BALANCED);
    assert_ok(rw_call(ufunc, inputs, &result, NULL));
    assert_values(keep(result), rw_float64, 3, (double[]){0.5, -1, -1});
    rw_ufunc_free(ufunc);
}
END_TEST

START_TEST(a_failure_in_one_element_reaches_every_rank_and_loses_nothing) {
    const int64_t count = 20000;
    double *values = random_values(count);
    values[count - 2] = -1;
    rw_ufunc *ufunc;
    assert_ok(rw_ufunc_create("root", 1, 1, NULL, &ufunc));
    assert_ok(rw_ufunc_add_loop(ufunc, (const rw_dtype *[]){rw_float64, rw_float64},
                                checked_root_loop, NULL, RW_LOOP_CAN_FAIL));
    rw_array *x = make_vector(rw_float64, count, values, BALANCED);
    assert_fails(rw_call(ufunc, &x, NULL, RW_OPTIONS(rw_call_options, .out = &x)), RW_ERR_VALUE,
                 "root of a negative number");
    assert_values(x, rw_float64, count, values);

    unsigned flags = 0;
    double value = 9;
    rw_loop_fn loop = rw_ufunc_loop(ufunc, 0, NULL, &flags);
    char *args[] = {(char *)&value, (char *)&value};
    const intptr_t one = 1, steps[] = {0, 0};
    assert_ok(rw_loop_run(loop, args, &one, steps, NULL));
    ck_assert(value == 3 && flags == RW_LOOP_CAN_FAIL && !rw_ufunc_loop(ufunc, 1, NULL, NULL));
    value = -9;
    assert_fails(rw_loop_run(loop, args, &one, steps, NULL), RW_ERR_VALUE, "negative");
    rw_ufunc_free(ufunc);
}
END_TEST

enum { TERMS = RW_MAX_ARGS - 1 };

static void scaled_sum(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    for (intptr_t i = 0; i < dimensions[0]; i++) {
        double total = 0;
        for (int k = 0; k < TERMS; k++)
            total += *(const double *)(args[k] + i * steps[k]);
        *(double *)(args[TERMS] + i * steps[TERMS]) = total * *(const double *)data;
    }
}

static void spoil(void *scale) { *(double *)scale = NAN; }

/* Adds TERMS copies of `x`, then TERMS of that, and so on, with a ufunc that is gone on return. */
static rw_array *nested_sums(rw_array *x, int depth, double *scale, void (*release)(void *)) {
    rw_ufunc *ufunc;
    const rw_dtype *dtypes[RW_MAX_ARGS];
    for (int k = 0; k < RW_MAX_ARGS; k++)
        dtypes[k] = rw_float64;
    assert_ok(
        rw_ufunc_create("sum", TERMS, 1, OPTIONS(.release = release, .owner = scale), &ufunc));
    assert_ok(rw_ufunc_add_loop(ufunc, dtypes, scaled_sum, scale, 0));
    for (int level = 0; level < depth; level++) {
        rw_array *inputs[TERMS], *sum;
        for (int k = 0; k < TERMS; k++)
            inputs[k] = x;
        assert_ok(rw_call(ufunc, inputs, &sum, NULL));
        if (level)
            rw_array_free(x);
        x = sum;
    }
    rw_ufunc_free(ufunc);
    return keep(x);
}

START_TEST(a_pending_result_keeps_its_ufunc_alive) {
    const char *setting = getenv("RW_FUSE");
    bool fuses = !setting || strcmp(setting, "0") != 0;
    int64_t count = LONG_BLOCK * (int64_t)rw_context_size(world);
    rw_array *x;
    assert_ok(rw_full(world, rw_int8, 1, &count, 0, &(int8_t){1}, &x));
    keep(x);
    for (int released = 0; released < 2; released++) {
        double scale = 2;
        int64_t before = rw_context_counter(world, RW_COUNT_PASSES);
        rw_array *sums = nested_sums(x, 3, &scale, released ? spoil : NULL);
        bool pending = fuses && released;
        ck_assert_int_eq(isnan(scale) != 0, released && !pending);
        if (!released)
            scale = 0; /* without `release`, nothing reads the data after the call */
        double *local;
        assert_ok(rw_array_acquire(sums, RW_READ, (void **)&local));
        ck_assert(local[0] == 22 * 22 * 22 && local[LONG_BLOCK - 1] == local[0]);
        rw_array_release(sums);
        ck_assert_int_eq(rw_context_counter(world, RW_COUNT_PASSES) - before, pending ? 1 : 3);
        ck_assert_int_eq(isnan(scale) != 0, released);
    }
}
END_TEST

/* (n)->(): the last element less the first. */
static void span_loop(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    (void)data;
    for (intptr_t i = 0; i < dimensions[0]; i++) {
        const char *row = args[0] + i * steps[0];
        *(double *)(args[1] + i * steps[1]) =
            *(const double *)(row + (dimensions[1] - 1) * steps[2]) - *(const double *)row;
    }
}

START_TEST(a_generalised_loop_gets_whole_rows_at_any_split) {
    rw_ufunc *ufunc;
    assert_fails(rw_ufunc_create("span", 1, 1, OPTIONS(.signature = "(n),(n)->()"), &ufunc),
                 RW_ERR_VALUE, "span");
    assert_ok(rw_ufunc_create("span", 1, 1, OPTIONS(.signature = "(n)->()"), &ufunc));
    assert_ok(
        rw_ufunc_add_loop(ufunc, (const rw_dtype *[]){rw_float64, rw_float64}, span_loop, NULL, 0));
    for (int split = 0; split < 2; split++) {
        rw_array *result, *x = make_array(rw_float64, 2, (int64_t[]){2, 3},
                                          (double[]){1, 2, 4, 8, 16, 32}, split, UNEVEN);
        assert_ok(rw_call(ufunc, &x, &result, NULL));
        assert_values(keep(result), rw_float64, 2, (double[]){3, 24});
    }
    rw_ufunc_free(ufunc);
}
END_TEST

static int allocations_left;

static bool runs_out(void) { return allocations_left-- == 0; }

/* Fails each allocation in turn, and gives how many there are. */
static int allocations_to_create(const rw_ufunc_options *options) {
    for (int count = 0;; count++) {
        rw_ufunc *ufunc;
        allocations_left = count;
        rw_allocation_fault = runs_out;
        rw_status status = rw_ufunc_create("user", 2, 1, options, &ufunc);
        rw_allocation_fault = NULL;
        ck_assert(status ? status == RW_ERR_MEMORY && !ufunc : allocations_left >= 0);
        rw_ufunc_free(ufunc);
        if (!status)
            return count;
    }
}

START_TEST(running_out_of_memory_for_any_part_of_a_ufunc_is_an_error) {
    int bare = allocations_to_create(NULL);
    ck_assert_int_gt(allocations_to_create(OPTIONS(.signature = "(n),(n)->()")), bare);
    ck_assert_int_gt(
        allocations_to_create(OPTIONS(.identity = &(double){1}, .identity_dtype = rw_float64)),
        bare);
}
END_TEST

TEST_MAIN(a_sequential_operator_is_a_left_fold, matrices_are_multiplied_in_order,
          a_linear_recurrence_has_the_bits_that_one_rank_gives,
          a_frozen_table_coerces_or_lists_its_loops,
          a_ternary_loop_takes_contiguous_and_broadcast_operands,
          a_failure_in_one_element_reaches_every_rank_and_loses_nothing,
          a_pending_result_keeps_its_ufunc_alive, a_generalised_loop_gets_whole_rows_at_any_split,
          running_out_of_memory_for_any_part_of_a_ufunc_is_an_error)
