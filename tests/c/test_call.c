/* rw_call, rw_outer, rw_where, weak scalars and users' ufuncs. */
#include <math.h>
#include <string.h>

#include "core/ops/map/scalar.h"
#include "tests/c/operands.h"

static rw_array *integer(const char *digits) {
    rw_array *scalar;
    assert_ok(rw_scalar_digits(world, digits, &scalar));
    return keep(scalar);
}

static rw_array *real(double value) {
    rw_array *scalar;
    assert_ok(rw_scalar_float(world, value, &scalar));
    return keep(scalar);
}

static rw_status try_call(const char *name, rw_array *a, rw_array *b) {
    rw_array *result = NULL;
    rw_status status = rw_call(rw_builtin(name), (rw_array *[]){a, b}, &result, NULL);
    keep(result);
    return status;
}

START_TEST(operands_of_other_dtypes_and_blocks_are_promoted) {
    for (blocks kind = 0; kind < BLOCK_KINDS; kind++) {
        rw_array *a = make_vector(rw_float32, 4, (float[]){0.5F, 1, 2, 3}, kind);
        rw_array *b = make_vector(rw_int32, 4, (int32_t[]){1 << 30, -1, 0, 7}, UNEVEN);
        assert_values(call("add", a, b), rw_float64, 4, (double[]){0x1p30 + 0.5, 0, 2, 10});
    }
}
END_TEST

START_TEST(weak_scalars_are_converted_after_resolution) {
    rw_array *small = make_vector(rw_int8, 3, (int8_t[]){-128, 3, 127}, UNEVEN);
    assert_fails(try_call("add", small, integer("300")), RW_ERR_OVERFLOW,
                 "add: Python integer 300 out of bounds for int8");
    assert_values(call("add", small, integer("-128")), rw_int8, 3, (int8_t[]){0, -125, -1});
    assert_values(call("divide", small, integer("256")), rw_float64, 3,
                  (double[]){-0.5, 3. / 256, 127. / 256});
    rw_array *single = make_vector(rw_float32, 1, (float[]){3}, ON_LAST_RANK);
    assert_values(call("multiply", real(0.1), single), rw_float32, 1, (float[]){0.1F * 3});
    assert_values(call("add", integer("2"), integer("3")), rw_int64, 1, (int64_t[]){5});
    assert_fails(try_call("negative", integer("99999999999999999999"), NULL), RW_ERR_OVERFLOW,
                 "1e+20");
}
END_TEST

START_TEST(comparisons_take_integers_of_any_size_at_their_value) {
    const bool all[] = {true, true}, none[] = {false, false};
    rw_array *bytes = make_vector(rw_uint8, 2, (uint8_t[]){0, 255}, UNEVEN);
    rw_array *wide = make_vector(rw_int64, 2, (int64_t[]){INT64_MIN, INT64_MAX}, BALANCED);
    assert_values(call("greater", bytes, integer("-1")), rw_bool, 2, all);
    assert_values(call("less_equal", integer("256"), bytes), rw_bool, 2, none);
    assert_values(call("equal", bytes, integer("255")), rw_bool, 2, (bool[]){false, true});
    assert_values(call("less", wide, integer("9223372036854775808")), rw_bool, 2, all);
    assert_values(call("equal", wide, integer("-9223372036854775809")), rw_bool, 2, none);

    rw_array *rising[] = {integer("-99999999999999999999"),
                          integer("-1"),
                          integer("0"),
                          integer("9223372036854775807"),
                          integer("9223372036854775808"),
                          integer("18446744073709551615"),
                          integer("18446744073709551616")};
    for (int i = 0; i < 7; i++)
        for (int j = 0; j < 7; j++)
            if (i != j || !rw_scalar_is_huge(rising[i]))
                assert_values(call("less", rising[i], rising[j]), rw_bool, 1, (bool[]){i < j});
    assert_fails(try_call("less", rising[6], integer("18446744073709551617")), RW_ERR_OVERFLOW,
                 "tell apart");
}
END_TEST

static rw_status convert(const rw_array *scalar, const rw_dtype *dtype, rw_array **result) {
    rw_status status = rw_scalar_convert(scalar, dtype, result);
    keep(*result);
    return status;
}

START_TEST(a_weak_scalar_converts_as_a_python_number_does) {
    rw_array *x, *imaginary;
    assert_ok(convert(real(-1.9), rw_int16, &x));
    assert_values(x, rw_int16, 1, (int16_t[]){-1});
    assert_ok(convert(real(-0.9), rw_uint8, &x));
    assert_values(x, rw_uint8, 1, (uint8_t[]){0});
    assert_ok(convert(integer("18446744073709551615"), rw_uint64, &x));
    assert_values(x, rw_uint64, 1, (uint64_t[]){UINT64_MAX});
    assert_fails(convert(integer("-1"), rw_uint64, &x), RW_ERR_OVERFLOW, "-1 out of bounds");
    assert_fails(convert(integer("-9223372036854775809"), rw_int64, &x), RW_ERR_OVERFLOW, "int64");
    assert_fails(convert(real(INFINITY), rw_int8, &x), RW_ERR_OVERFLOW, "inf");
    assert_fails(convert(real(NAN), rw_int8, &x), RW_ERR_VALUE, "NaN");
    assert_fails(convert(integer(memset(scratch(400), '9', 399)), rw_float64, &x), RW_ERR_OVERFLOW,
                 "too large");
    assert_ok(rw_scalar_complex(world, 0, 2, &imaginary));
    assert_fails(convert(keep(imaginary), rw_float64, &x), RW_ERR_TYPE, "complex");
    assert_ok(convert(imaginary, rw_bool, &x));
    assert_values(x, rw_bool, 1, (bool[]){true});
    assert_fails(rw_scalar_digits(world, "12a", &x), RW_ERR_VALUE, "'12a'");
    assert_fails(rw_scalar_digits(world, "-", &x), RW_ERR_VALUE, "'-'");
    assert_fails(rw_scalar_int(NULL, 1, &x), RW_ERR_VALUE, "NULL");
}
END_TEST

START_TEST(a_scalar_that_rounds_to_infinity_is_reported) {
    rw_array *x;
    const char *operation;
    rw_context_watch_fp(world, RW_FP_OVERFLOW | RW_FP_UNDERFLOW, 0);
    assert_ok(convert(real(65519), rw_float16, &x));
    assert_ok(convert(real(1e-300), rw_float32, &x));
    ck_assert_int_eq(rw_context_next_fp(world, &operation), 0);
    assert_ok(convert(real(1e300), rw_float32, &x));
    ck_assert_int_eq(rw_context_next_fp(world, &operation), RW_FP_OVERFLOW);
    ck_assert_str_eq(operation, "cast");
    rw_context_watch_fp(world, 0, 0);
    assert_values(x, rw_float32, 1, (float[]){INFINITY});
}
END_TEST

START_TEST(out_and_where_apply_to_each_of_several_outputs) {
    rw_array *inputs[] = {make_vector(rw_int32, 3, (int32_t[]){7, -7, 9}, BALANCED), integer("4")};
    rw_array *rest = make_vector(rw_float64, 3, (double[]){0.5, 0.5, 0.5}, ON_LAST_RANK),
             *results[2];
    rw_array *mask = make_vector(rw_bool, 3, (bool[]){true, true, false}, UNEVEN);
    assert_ok(
        rw_call(rw_builtin("divmod"), inputs, results,
                RW_OPTIONS(rw_call_options, .out = (rw_array *[]){NULL, rest}, .where = mask)));
    assert_values(keep(results[0]), rw_int32, 3, (int32_t[]){1, -2, 0});
    assert_values(keep(results[1]), rw_float64, 3, (double[]){3, 1, 0.5});
    assert_values(rest, rw_float64, 3, (double[]){3, 1, 0.5});
}
END_TEST

START_TEST(outer_pairs_every_element_and_takes_scalars_as_arrays) {
    rw_array *a = make_vector(rw_int8, 2, (int8_t[]){10, 20}, UNEVEN), *result;
    rw_array *b = make_vector(rw_int8, 3, (int8_t[]){1, 2, 3}, BALANCED);
    assert_ok(rw_outer(rw_builtin("subtract"), (rw_array *[]){a, b}, &result, NULL));
    assert_values(keep(result), rw_int8, 6, (int8_t[]){9, 8, 7, 19, 18, 17});
    ck_assert(rw_array_ndim(result) == 2 && rw_array_shape(result)[0] == 2);
    assert_ok(rw_outer(rw_builtin("add"), (rw_array *[]){integer("300"), a}, &result, NULL));
    assert_values(keep(result), rw_int64, 2, (int64_t[]){310, 320});
    assert_fails(rw_outer(rw_builtin("negative"), &a, &result, NULL), RW_ERR_VALUE, "binary");
}
END_TEST

START_TEST(where_promotes_its_choices_and_reads_any_number_as_a_condition) {
    rw_array *condition = make_vector(rw_float64, 3, (double[]){NAN, -0.0, 1e-300}, UNEVEN);
    rw_array *x = make_vector(rw_uint8, 3, (uint8_t[]){1, 2, 3}, BALANCED), *result;
    assert_ok(rw_where(condition, x, integer("9"), &result));
    assert_values(keep(result), rw_uint8, 3, (uint8_t[]){1, 9, 3});
    assert_ok(rw_where(condition, integer("1"), real(0.5), &result));
    assert_values(keep(result), rw_float64, 3, (double[]){1, 0.5, 1});
    assert_fails(rw_where(condition, x, integer("-1"), &result), RW_ERR_OVERFLOW, "where: ");
}
END_TEST

START_TEST(bad_arguments_give_errors) {
    const rw_ufunc *add = rw_builtin("add");
    rw_array *x = make_vector(rw_int8, 3, (int8_t[]){1, 2, 3}, BALANCED), *both[] = {x, x}, *y;
    assert_fails(try_call("no such name", x, x), RW_ERR_VALUE, "the ufunc is NULL");
    assert_fails(try_call("add", x, NULL), RW_ERR_VALUE, "add: input 1 of 2 is NULL");
    assert_fails(rw_call(add, NULL, &y, NULL), RW_ERR_VALUE, "input 0");
    assert_fails(rw_call(add, both, NULL, NULL), RW_ERR_VALUE, "nowhere to go");
    assert_fails(rw_call(add, both, &y, RW_OPTIONS(rw_call_options, .where = x)), RW_ERR_TYPE,
                 "bool");
    assert_fails(rw_call(add, both, &y, RW_OPTIONS(rw_call_options, .casting = 9)), RW_ERR_VALUE,
                 "9");
    assert_fails(rw_outer(NULL, both, &y, NULL), RW_ERR_VALUE, "NULL");
    assert_fails(rw_where(x, NULL, x, &y), RW_ERR_VALUE, "NULL");
    assert_values(call("add", x, x), rw_int8, 3, (int8_t[]){2, 4, 6});
}
END_TEST

static void scaled_sum(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    for (intptr_t i = 0; i < dimensions[0]; i++)
        *(double *)(args[2] + i * steps[2]) =
            *(double *)data * *(double *)(args[0] + i * steps[0]) +
            *(double *)(args[1] + i * steps[1]);
}

START_TEST(a_refused_call_leaves_its_results_null) {
    rw_array *x = make_vector(rw_float64, 2, (double[]){1, 2}, BALANCED), *results[] = {x, x};
    assert_fails(rw_call(rw_builtin("divmod"), (rw_array *[]){x, NULL}, results, NULL),
                 RW_ERR_VALUE, "NULL");
    ck_assert(!results[0] && !results[1]);
    results[0] = results[1] = x;
    assert_fails(rw_outer(rw_builtin("sin"), &x, results, NULL), RW_ERR_VALUE, "binary");
    assert_fails(rw_where(x, NULL, x, results + 1), RW_ERR_VALUE, "NULL");
    ck_assert(!results[0] && !results[1]);
}
END_TEST

START_TEST(a_users_ufunc_keeps_its_own_copies_and_takes_the_same_path) {
    char name[] = "axpy";
    double identity = 2, scale = 10;
    const rw_dtype *doubles[] = {rw_float64, rw_float64, rw_float64}, *dtype;
    rw_ufunc *axpy;
    assert_ok(rw_ufunc_create(
        name, 2, 1,
        RW_OPTIONS(rw_ufunc_options, .identity = &identity, .identity_dtype = rw_float64), &axpy));
    assert_ok(rw_ufunc_add_loop(axpy, doubles, scaled_sum, &scale, 0));
    name[0] = 0;
    identity = 0;
    ck_assert_str_eq(rw_ufunc_name(axpy), "axpy");
    ck_assert(*(const double *)rw_ufunc_identity(axpy, &dtype) == 2 && dtype == rw_float64);
    ck_assert(rw_ufunc_nin(axpy) == 2 && rw_ufunc_nout(axpy) == 1 && rw_ufunc_ntypes(axpy) == 1);
    ck_assert(rw_ufunc_types(axpy, 0)[2] == rw_float64 && !rw_ufunc_types(axpy, 1));
    ck_assert(!rw_ufunc_types(axpy, -1) && !rw_ufunc_signature(axpy));

    rw_array *inputs[] = {make_vector(rw_int16, 2, (int16_t[]){1, 2}, UNEVEN), integer("3")},
             *result;
    assert_ok(rw_call(axpy, inputs, &result, NULL));
    assert_fails(rw_ufunc_add_loop(axpy, doubles, scaled_sum, NULL, 256), RW_ERR_VALUE, "flags");
    assert_fails(rw_ufunc_add_loop(axpy, doubles, NULL, NULL, 0), RW_ERR_VALUE, "NULL");
    rw_ufunc_free(axpy);
    assert_values(keep(result), rw_float64, 2, (double[]){13, 23});
    assert_fails(rw_ufunc_create("wide", RW_MAX_ARGS, 1, NULL, &axpy), RW_ERR_VALUE, "at most 12");
    assert_fails(
        rw_ufunc_create("f", 2, 1, RW_OPTIONS(rw_ufunc_options, .identity = &identity), &axpy),
        RW_ERR_VALUE, "identity_dtype");
}
END_TEST

START_TEST(a_brief_call_is_made_whole_or_left_alone) {
    enum { ROWS = 1 << 16 };
    rw_array *x = NULL, *flipped = NULL, *made[4] = {NULL};
    assert_ok(rw_full(world, rw_float64, 1, (int64_t[]){ROWS}, 0, &(double){2}, &x));
    assert_ok(rw_slice(keep(x), 1, &(rw_index){RW_INDEX_SLICE, RW_OPEN, RW_OPEN, -2}, &flipped));
    const rw_argument array = {.array = x}, three = {.kind = RW_ARGUMENT_INT, .integer = 3};
    const rw_ufunc *add = rw_builtin("add");
    bool done[5] = {false}, refused = true;
    assert_ok(rw_try_call(add, (rw_argument[]){array, three}, NULL, &made[0], &done[0]));
    assert_ok(rw_try_where((rw_argument[]){array, three, array}, &made[1], &done[1]));
    assert_ok(rw_try_astype(x, rw_int32, &made[2], &done[2]));
    assert_ok(rw_try_assign(x, &three, &done[3]));
    assert_ok(rw_try_call(add, (rw_argument[]){array, array}, x, NULL, &done[4]));
    assert_ok(rw_try_call(add, (rw_argument[]){array, {.array = keep(flipped)}}, NULL, &made[3],
                          &refused));
    bool fuses = world->fusion != RW_FUSE_NONE;
    for (int k = 0; k < 5; k++)
        ck_assert(done[k] == fuses && (k > 2 || (keep(made[k]) != NULL) == fuses));
    ck_assert(!refused && !made[3]);
    ck_assert(((const double *)gather_values(x))[ROWS - 1] == (fuses ? 6 : 2));
    if (fuses) {
        ck_assert(((const double *)gather_values(made[0]))[ROWS - 1] == 5);
        ck_assert(((const double *)gather_values(made[1]))[ROWS - 1] == 3);
        ck_assert(((const int32_t *)gather_values(made[2]))[ROWS - 1] == 2);
    }
    assert_fails(rw_try_assign(NULL, &three, &refused), RW_ERR_VALUE, "lacks an argument");
}
END_TEST

TEST_MAIN(a_brief_call_is_made_whole_or_left_alone,
          operands_of_other_dtypes_and_blocks_are_promoted,
          weak_scalars_are_converted_after_resolution,
          comparisons_take_integers_of_any_size_at_their_value,
          a_weak_scalar_converts_as_a_python_number_does,
          a_scalar_that_rounds_to_infinity_is_reported,
          out_and_where_apply_to_each_of_several_outputs,
          outer_pairs_every_element_and_takes_scalars_as_arrays,
          where_promotes_its_choices_and_reads_any_number_as_a_condition, bad_arguments_give_errors,
          a_refused_call_leaves_its_results_null,
          a_users_ufunc_keeps_its_own_copies_and_takes_the_same_path)
