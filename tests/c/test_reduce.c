/* Reductions and scans through the C API. */

#include "tests/c/operands.h"

static rw_array *reduced(const rw_ufunc *ufunc, const rw_array *x, const rw_reduce_options *how) {
    rw_array *result = NULL;
    assert_ok(rw_reduce(ufunc, x, how, &result));
    return keep(result);
}

static rw_array *scanned(const rw_ufunc *ufunc, const rw_array *x, int axis) {
    rw_array *result = NULL;
    assert_ok(rw_accumulate(ufunc, x, RW_OPTIONS(rw_accumulate_options, .axis = axis), &result));
    return keep(result);
}

static double *random_doubles(int64_t count) {
    double *values = scratch((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = random_uniform() - 0.5;
    return values;
}

START_TEST(empty_ranks_do_not_change_a_fold) {
    for (blocks kind = 0; kind < BLOCK_KINDS; kind++) {
        rw_array *x = make_vector(rw_int8, 3, (int8_t[]){-7, 100, 100}, kind), *where = NULL;
        assert_values(reduced(rw_builtin("add"), x, NULL), rw_int64, 1, (int64_t[]){193});
        assert_values(reduced(rw_builtin("minimum"), x, NULL), rw_int8, 1, (int8_t[]){-7});
        assert_values(reduced(rw_builtin("subtract"), x, NULL), rw_int8, 1, (int8_t[]){49});
        assert_values(scanned(rw_builtin("add"), x, 0), rw_int64, 3, (int64_t[]){-7, 93, 193});
        assert_ok(rw_argmax(x, NULL, &where));
        assert_values(keep(where), rw_int64, 1, (int64_t[]){1});
    }
}
END_TEST

START_TEST(a_split_array_folds_to_the_bits_of_a_replicated_one) {
    static const int64_t shapes[][2] = {{40001, 1}, {9000, 3}, {130, 260}, {3, 9000}};
    const rw_ufunc *add = rw_builtin("add");
    for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++) {
        int64_t size = shapes[s][0] * shapes[s][1];
        const double *values = random_doubles(size);
        rw_array *whole = make_array(rw_float64, 2, shapes[s], values, RW_REPLICATED, BALANCED);
        for (int way = 0; way < 4; way++) {
            int axis = way % 2;
            rw_array *x = make_array(rw_float64, 2, shapes[s], values, way / 2, UNEVEN), *y = NULL;
            const rw_reduce_options *along =
                RW_OPTIONS(rw_reduce_options, .axes = &axis, .naxes = 1);
            const void *totals = gather_values(reduced(add, whole, along));
            assert_values(reduced(add, x, along), rw_float64, shapes[s][!axis], totals);
            assert_ok(rw_call(rw_builtin("positive"), &x, &y, NULL)); /* left pending */
            assert_values(reduced(add, keep(y), along), rw_float64, shapes[s][!axis], totals);
            assert_values(scanned(add, x, axis), rw_float64, size,
                          gather_values(scanned(add, whole, axis)));
        }
    }
}
END_TEST

/* `x -> scale * x + shift`. Composing these is associative and exact, but not commutative. */
typedef struct affine {
    uint64_t scale, shift;
} affine;

static affine then(affine first, affine second) {
    return (affine){first.scale * second.scale, first.shift * second.scale + second.shift};
}

static void compose(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    (void)data;
    for (intptr_t i = 0; i < dimensions[0]; i++)
        *(affine *)(args[2] + i * steps[2]) =
            then(*(affine *)(args[0] + i * steps[0]), *(affine *)(args[1] + i * steps[1]));
}

START_TEST(an_associative_fold_keeps_its_operands_in_order_when_blocks_descend) {
    enum { COUNT = 35000 };
    const rw_dtype *dtype = NULL;
    rw_ufunc *ufunc = NULL;
    assert_ok(rw_dtype_opaque("affine", sizeof(affine), _Alignof(affine), &dtype));
    assert_ok(rw_ufunc_create("compose", 2, 1,
                              RW_OPTIONS(rw_ufunc_options, .algebra = RW_ASSOCIATIVE), &ufunc));
    assert_ok(
        rw_ufunc_add_loop(ufunc, (const rw_dtype *[]){dtype, dtype, dtype}, compose, NULL, 0));
    affine *backwards = scratch(COUNT * sizeof(affine)), *running = scratch(COUNT * sizeof(affine));
    for (int i = 0; i < COUNT; i++) {
        affine next = backwards[COUNT - 1 - i] = (affine){random_bits() | 1, random_bits()};
        running[i] = i ? then(running[i - 1], next) : next;
    }
    for (blocks kind = 0; kind < BLOCK_KINDS; kind++) {
        rw_array *x = reversed(make_vector(dtype, COUNT, backwards, kind));
        assert_values(scanned(ufunc, x, 0), dtype, COUNT, running);
        assert_values(reduced(ufunc, x, NULL), dtype, 1, &running[COUNT - 1]);
    }
    rw_ufunc_free(ufunc);
}
END_TEST

START_TEST(options_choose_axes_start_mask_and_destination) {
    const int64_t shape[] = {2, 3};
    rw_array *x = make_array(rw_int32, 2, shape, (int32_t[]){1, 2, 3, 4, 5, 6}, 1, UNEVEN);
    rw_array *mask = make_vector(rw_bool, 3, (bool[]){true, false, true}, ON_LAST_RANK),
             *ten = NULL;
    rw_array *out = make_vector(rw_float32, 2, (float[]){0, 0}, BALANCED);
    assert_ok(rw_scalar_int(world, 10, &ten));
    const rw_ufunc *add = rw_builtin("add");
    rw_array *kept = reduced(
        add, x, RW_OPTIONS(rw_reduce_options, .axes = (int[]){0}, .naxes = 1, .keepdims = true));
    ck_assert(rw_array_ndim(kept) == 2 && rw_array_split(kept) == 1);
    assert_values(kept, rw_int64, 3, (int64_t[]){5, 7, 9});
    assert_values(reduced(add, x, RW_OPTIONS(rw_reduce_options, .where = mask)), rw_int64, 1,
                  (int64_t[]){14});
    assert_ok(rw_reduce(add, x,
                        RW_OPTIONS(rw_reduce_options, .axes = (int[]){-1}, .naxes = 1,
                                   .where = mask, .initial = keep(ten), .out = out),
                        NULL));
    assert_values(out, rw_float32, 2, (float[]){14, 20});
}
END_TEST

START_TEST(bad_arguments_fail_on_every_rank_and_the_context_goes_on) {
    const rw_ufunc *add = rw_builtin("add");
    rw_array *x = make_array(rw_int64, 2, (int64_t[]){2, 2}, (int64_t[]){1, 2, 3, 4}, 0, BALANCED);
    rw_array *none = make_vector(rw_int64, 0, (int64_t[]){0}, BALANCED), *result = x;
    assert_fails(
        rw_reduce(add, x, RW_OPTIONS(rw_reduce_options, .axes = (int[]){2}, .naxes = 1), &result),
        RW_ERR_AXIS, "axis 2");
    ck_assert_ptr_null(result);
    assert_fails(rw_reduce(add, x,
                           RW_OPTIONS(rw_reduce_options, .axes = (int[]){0, -2}, .naxes = 2),
                           &result),
                 RW_ERR_VALUE, "duplicate");
    assert_fails(rw_reduce(add, x, RW_OPTIONS(rw_reduce_options, .out = x), &result), RW_ERR_VALUE,
                 "shape (2, 2)");
    assert_fails(rw_reduce(rw_builtin("subtract"), x, NULL, &result), RW_ERR_VALUE, "reorderable");
    assert_fails(rw_reduce(rw_builtin("maximum"), none, NULL, &result), RW_ERR_EMPTY, "identity");
    assert_fails(rw_reduce(rw_builtin("sine"), x, NULL, &result), RW_ERR_VALUE, "NULL");
    assert_fails(rw_reduce(add, NULL, NULL, &result), RW_ERR_VALUE, "NULL");
    assert_fails(rw_accumulate(rw_builtin("sin"), x, NULL, &result), RW_ERR_VALUE, "binary");
    assert_fails(rw_argmin(none, NULL, &result), RW_ERR_EMPTY, "empty sequence");
    assert_values(reduced(add, x, NULL), rw_int64, 1, (int64_t[]){10});
}
END_TEST

TEST_MAIN(empty_ranks_do_not_change_a_fold, a_split_array_folds_to_the_bits_of_a_replicated_one,
          an_associative_fold_keeps_its_operands_in_order_when_blocks_descend,
          options_choose_axes_start_mask_and_destination,
          bad_arguments_fail_on_every_rank_and_the_context_goes_on)
