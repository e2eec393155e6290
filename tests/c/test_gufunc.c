/* Generalised ufuncs: users' loops, and the built-in products. */
#include <stdatomic.h>
#include <string.h>

#include "tests/c/harness.h"
#include "ufunc/dispatch/signature.h"

#define AT(k, offset) (*(double *)(args[k] + i * steps[k] + (offset)))

/* (m,n),(n)->(m) */
static void apply_matrix(char **args, const intptr_t *sizes, const intptr_t *steps, void *data) {
    (void)data;
    for (intptr_t i = 0; i < sizes[0]; i++)
        for (intptr_t m = 0; m < sizes[1]; m++) {
            AT(2, m * steps[6]) = 0;
            for (intptr_t n = 0; n < sizes[2]; n++)
                AT(2, m * steps[6]) += AT(0, m * steps[3] + n * steps[4]) * AT(1, n * steps[5]);
        }
}

/* (n)->(m): the input backwards, for as long as both last. A negative value is a failure. */
static void reverse(char **args, const intptr_t *sizes, const intptr_t *steps, void *data) {
    intptr_t n = sizes[1], m = data ? sizes[2] : n;
    for (intptr_t i = 0; i < sizes[0]; i++)
        for (intptr_t k = 0; k < n && k < m; k++)
            if ((AT(1, k * steps[3]) = AT(0, (n - 1 - k) * steps[2])) < 0)
                rw_loop_fail(RW_ERR_VALUE, "a negative value");
}

/* (n)->(),() or (3)->(),(): the sum, and the sum of the reciprocals. */
static void two_sums(char **args, const intptr_t *sizes, const intptr_t *steps, void *data) {
    (void)data;
    for (intptr_t i = 0; i < sizes[0]; i++) {
        AT(1, 0) = AT(2, 0) = 0;
        for (intptr_t n = 0; n < sizes[1]; n++) {
            AT(1, 0) += AT(0, n * steps[3]);
            AT(2, 0) += 1 / AT(0, n * steps[3]);
        }
    }
}

/* (n,k),(k,m)->(n,m), with or without `?`. Counts its calls in `data`. */
static void multiply(char **args, const intptr_t *sizes, const intptr_t *steps, void *data) {
    atomic_fetch_add((atomic_int *)data, 1);
    for (intptr_t i = 0; i < sizes[0]; i++)
        for (intptr_t n = 0; n < sizes[1]; n++)
            for (intptr_t m = 0; m < sizes[3]; m++) {
                double total = 0;
                for (intptr_t k = 0; k < sizes[2]; k++)
                    total +=
                        AT(0, n * steps[3] + k * steps[4]) * AT(1, k * steps[5] + m * steps[6]);
                AT(2, n * steps[7] + m * steps[8]) = total;
            }
}

static rw_ufunc *define(const char *signature, int nin, int nout, rw_loop_fn loop, void *data,
                        unsigned flags) {
    rw_ufunc *ufunc = NULL;
    const rw_dtype *doubles[] = {rw_float64, rw_float64, rw_float64};
    assert_ok(rw_ufunc_create("mine", nin, nout,
                              RW_OPTIONS(rw_ufunc_options, .signature = signature), &ufunc));
    assert_ok(rw_ufunc_add_loop(ufunc, doubles, loop, data, flags));
    return ufunc;
}

static double *small_numbers(int64_t count) {
    double *values = scratch((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (double)(1 + random_below(9));
    return values;
}

/* Split on any axis or none, in any blocks, which may descend. */
static rw_array *anywhere(const rw_dtype *dtype, int ndim, const int64_t *shape,
                          const double *values) {
    int split = (int)random_below(ndim + 1);
    rw_array *array = NULL;
    assert_ok(
        rw_astype(make_array(rw_float64, ndim, shape, values, split == ndim ? RW_REPLICATED : split,
                             (blocks)random_below(BLOCK_KINDS)),
                  dtype, &array));
    if (random_below(4))
        return keep(array);
    rw_index backwards[RW_MAX_DIMS];
    for (int axis = 0; axis < ndim; axis++)
        backwards[axis] = (rw_index){RW_INDEX_SLICE, RW_OPEN, RW_OPEN, -1};
    rw_array *view = NULL;
    assert_ok(rw_slice(keep(array), ndim, backwards, &view));
    assert_ok(rw_assign(keep(view), array));
    return view;
}

static void assert_doubles(const rw_array *array, int64_t count, const double *expected) {
    rw_array *doubles = NULL;
    assert_ok(rw_astype(array, rw_float64, &doubles));
    assert_values(keep(doubles), rw_float64, count, expected);
}

static const rw_dtype *any_dtype(void) { return random_below(3) ? rw_float64 : rw_float32; }

static void check_stack_of_matrices(const rw_ufunc *ufunc) {
    static const int64_t extents[] = {0, 1, 1, 2, 3, 5, 9, 40};
    int64_t p = extents[random_below(8)], q = extents[random_below(6)];
    int64_t m = extents[random_below(7)], n = extents[random_below(8)];
    double *a = small_numbers(p * m * n), *x = small_numbers(q * n);
    double *expected = scratch((size_t)(p * q * m) * sizeof *expected);
    for (int64_t i = 0; i < p * q * m; i++)
        for (int64_t k = 0; k < n; k++)
            expected[i] += a[(i / (q * m) * m + i % m) * n + k] * x[i / m % q * n + k];
    rw_array *inputs[2], *out = NULL, *result = NULL;
    inputs[0] = anywhere(any_dtype(), 4, (int64_t[]){p, 1, m, n}, a);
    inputs[1] = anywhere(any_dtype(), 2, (int64_t[]){q, n}, x);
    if (random_below(2))
        out = anywhere(any_dtype(), 3, (int64_t[]){p, q, m}, small_numbers(p * q * m));
    assert_ok(rw_call(ufunc, inputs, &result, RW_OPTIONS(rw_call_options, .out = &out)));
    ck_assert_int_eq(rw_array_ndim(keep(result)), 3);
    assert_doubles(out ? out : result, p * q * m, expected);
}

START_TEST(any_split_of_any_operand_gives_the_same_values) {
    rw_ufunc *ufuncs[] = {
        define("(m,n),(n)->(m)", 2, 1, apply_matrix, NULL, 0),
        define(" (m, n) , (n) -> (m)", 2, 1, apply_matrix, NULL, RW_LOOP_SERIAL | RW_LOOP_CAN_FAIL),
    };
    for (int round = 0; round < 240; round++)
        check_stack_of_matrices(round % 3 == 2 ? rw_builtin("matvec") : ufuncs[round % 3]);
    rw_ufunc_free(ufuncs[0]);
    rw_ufunc_free(ufuncs[1]);
}
END_TEST

START_TEST(results_are_split_on_a_loop_dimension_and_aligned_calls_send_no_data) {
    rw_ufunc *ufunc = define("(3)->(),()", 1, 2, two_sums, NULL, 0);
    const double values[] = {1, 2, 4, 4, 4, 2}, sums[] = {7, 10}, others[] = {1.75, 1};
    for (int split = 0; split < 2; split++) {
        rw_array *x = make_array(rw_float64, 2, (int64_t[]){2, 3}, values, split, UNEVEN), *got[2];
        int64_t messages = rw_context_counter(world, RW_COUNT_MESSAGES);
        assert_ok(rw_call(ufunc, &x, got, NULL));
        ck_assert(split || rw_context_counter(world, RW_COUNT_MESSAGES) == messages);
        ck_assert(rw_array_split(keep(got[0])) == 0 && rw_array_split(keep(got[1])) == 0);
        assert_doubles(got[0], 2, sums);
        assert_doubles(got[1], 2, others);
    }
    rw_array *vector = make_vector(rw_float64, 3, values, BALANCED), *got[2];
    assert_ok(rw_call(ufunc, &vector, got, NULL));
    ck_assert(rw_array_split(keep(got[0])) == RW_REPLICATED && !rw_array_ndim(keep(got[1])));
    assert_doubles(got[0], 1, sums);
    vector = make_vector(rw_float64, 4, values, BALANCED);
    assert_fails(rw_call(ufunc, &vector, got, NULL), RW_ERR_VALUE, "size 4 is different from 3");
    rw_ufunc_free(ufunc);
}
END_TEST

START_TEST(axis_axes_and_keepdims_move_the_core) {
    rw_ufunc *sums = define("(n)->(),()", 1, 2, two_sums, NULL, 0);
    rw_ufunc *backwards = define("(n)->(n)", 1, 1, reverse, NULL, 0);
    for (int round = 0; round < 12; round++) {
        rw_array *x = anywhere(rw_int16, 2, (int64_t[]){2, 3}, (double[]){1, 2, 3, 4, 5, 6});
        rw_array *got[2];
        assert_ok(rw_call(sums, &x, got,
                          RW_OPTIONS(rw_call_options, .axis = &(int){-2}, .keepdims = true)));
        const int64_t *shape = rw_array_shape(keep(got[1]));
        ck_assert(rw_array_ndim(got[1]) == 2 && shape[0] == 1 && shape[1] == 3);
        assert_doubles(keep(got[0]), 3, (double[]){5, 7, 9});
        const rw_core_axes axes[] = {{1, (int[]){1}}, {1, (int[]){0}}};
        assert_ok(
            rw_call(backwards, &x, got, RW_OPTIONS(rw_call_options, .axes = axes, .naxes = 2)));
        assert_doubles(keep(got[0]), 6, (double[]){3, 6, 2, 5, 1, 4});
    }
    rw_ufunc_free(sums);
    rw_ufunc_free(backwards);
}
END_TEST

START_TEST(an_optional_dimension_may_be_absent) {
    atomic_int calls = 0;
    rw_ufunc *ufunc = define("(n?,k),(k,m?)->(n?,m?)", 2, 1, multiply, &calls, 0);
    rw_array *matrix =
        make_array(rw_float64, 2, (int64_t[]){2, 2}, (double[]){1, 2, 3, 4}, 0, UNEVEN);
    rw_array *vector = make_vector(rw_float64, 2, (double[]){1, 10}, BALANCED), *got = NULL;
    assert_ok(rw_call(ufunc, (rw_array *[]){matrix, vector}, &got, NULL));
    ck_assert_int_eq(rw_array_ndim(keep(got)), 1);
    assert_doubles(got, 2, (double[]){21, 43});
    assert_ok(rw_call(ufunc, (rw_array *[]){vector, matrix}, &got, NULL));
    assert_doubles(keep(got), 2, (double[]){31, 42});
    assert_ok(rw_call(ufunc, (rw_array *[]){vector, vector}, &got, NULL));
    ck_assert_int_eq(rw_array_ndim(keep(got)), 0);
    assert_doubles(got, 1, (double[]){101});
    rw_ufunc_free(ufunc);
}
END_TEST

START_TEST(out_gives_an_output_only_dimension_and_keeps_what_the_loop_leaves) {
    rw_ufunc *ufunc = define("(n)->(m)", 1, 1, reverse, "two sizes", 0);
    for (int round = 0; round < 20; round++) {
        rw_array *x = anywhere(rw_float64, 2, (int64_t[]){2, 2}, (double[]){1, 2, 3, 4}), *got;
        rw_array *out = anywhere(rw_float64, 2, (int64_t[]){2, 3}, (double[]){0, 0, 7, 0, 0, 8});
        assert_fails(rw_call(ufunc, &x, &got, NULL), RW_ERR_VALUE, "pass `out`");
        assert_ok(rw_call(ufunc, &x, NULL, RW_OPTIONS(rw_call_options, .out = &out)));
        assert_doubles(out, 6, (double[]){2, 1, 7, 4, 3, 8});
    }
    rw_ufunc_free(ufunc);
}
END_TEST

START_TEST(out_may_overlap_and_a_failure_leaves_it_alone_on_every_rank) {
    rw_ufunc *plain = define("(n)->(n)", 1, 1, reverse, NULL, 0);
    rw_ufunc *failing = define("(n)->(n)", 1, 1, reverse, NULL, RW_LOOP_CAN_FAIL);
    for (int round = 0; round < 20; round++) {
        rw_array *x = anywhere(rw_float64, 2, (int64_t[]){2, 2}, (double[]){1, 2, 3, 4}), *pending;
        assert_ok(rw_call(rw_builtin("negative"), &x, &pending, NULL));
        assert_ok(rw_call(plain, &x, NULL, RW_OPTIONS(rw_call_options, .out = &x)));
        assert_doubles(x, 4, (double[]){2, 1, 4, 3});
        assert_doubles(keep(pending), 4, (double[]){-1, -2, -3, -4});
        rw_array *bad = anywhere(rw_float64, 2, (int64_t[]){2, 2}, (double[]){5, 6, -7, 8});
        assert_fails(rw_call(failing, &bad, NULL, RW_OPTIONS(rw_call_options, .out = &x)),
                     RW_ERR_VALUE, "a negative value");
        assert_doubles(x, 4, (double[]){2, 1, 4, 3});
    }
    rw_ufunc_free(plain);
    rw_ufunc_free(failing);
}
END_TEST

START_TEST(shared_exceptions_reach_every_rank) {
    rw_ufunc *ufunc = define("(n)->(),()", 1, 2, two_sums, NULL, 0);
    rw_array *x = make_array(rw_float64, 2, (int64_t[]){3, 1}, (double[]){1, 1, 0}, 0, BALANCED);
    rw_array *got[2];
    rw_context_watch_fp(world, 0, RW_FP_DIVIDE);
    assert_ok(rw_call(ufunc, &x, got, NULL));
    rw_context_watch_fp(world, 0, 0);
    keep(got[0]);
    keep(got[1]);
    ck_assert_uint_eq(rw_context_next_fp(world, NULL), RW_FP_DIVIDE);
    rw_ufunc_free(ufunc);
}
END_TEST

START_TEST(a_large_operand_is_never_gathered) {
    rw_ufunc *ufunc = define("(n)->(n)", 1, 1, reverse, NULL, 0);
    rw_array *x = NULL, *got = NULL;
    assert_ok(rw_full(world, rw_float64, 1, (int64_t[]){1100000}, 0, &(double){2}, &x));
    int64_t sent = rw_context_counter(world, RW_COUNT_BYTES_SENT);
    assert_fails(rw_call(ufunc, &x, &got, NULL), RW_ERR_UNSUPPORTED, "gather it yourself");
    assert_ok(rw_call(rw_builtin("vecdot"), (rw_array *[]){keep(x), x}, &got, NULL));
    ck_assert_int_lt(rw_context_counter(world, RW_COUNT_BYTES_SENT) - sent, 1000);
    assert_doubles(keep(got), 1, (double[]){4400000});
    rw_ufunc_free(ufunc);
}
END_TEST

static void check_matrix_product(const rw_ufunc *loops, int64_t m, int64_t k, int64_t n) {
    double *a = small_numbers(m * k), *b = small_numbers(k * n);
    double *expected = scratch((size_t)(m * n) * sizeof *expected);
    for (int64_t i = 0; i < m * n; i++)
        for (int64_t term = 0; term < k; term++)
            expected[i] += a[i / n * k + term] * b[term * n + i % n];
    for (int round = 0; round < 6; round++) {
        rw_array *inputs[2], *got = NULL;
        inputs[0] = anywhere(any_dtype(), 2, (int64_t[]){m, k}, a);
        inputs[1] = anywhere(rw_float64, 2, (int64_t[]){k, n}, b);
        assert_ok(round % 2 ? rw_matmul(loops, inputs, &got, NULL)
                            : rw_call(rw_builtin("matmul"), inputs, &got, NULL));
        assert_values(keep(got), rw_float64, m * n, expected);
    }
}

START_TEST(matrices_multiply_with_the_librarys_loops_or_the_callers) {
    static const int64_t shapes[][3] = {{9, 9, 9},  {3, 100, 2},   {50, 3, 1},   {1, 4, 70},
                                        {5, 0, 40}, {2, 20000, 2}, {3, 190, 190}};
    atomic_int calls = 0;
    rw_ufunc *loops = define("(n,k),(k,m)->(n,m)", 2, 1, multiply, &calls, 0);
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        check_matrix_product(loops, shapes[i][0], shapes[i][1], shapes[i][2]);
    ck_assert(calls > 0 || rw_context_rank(world) > 0);
    rw_ufunc_free(loops);
    assert_fails(rw_matmul(rw_builtin("add"), NULL, NULL, NULL), RW_ERR_VALUE, "(n,k),(k,m)");
}
END_TEST

START_TEST(keywords_that_do_not_fit_the_signature_are_refused) {
    rw_array *x = make_array(rw_float64, 2, (int64_t[]){2, 2}, (double[4]){0}, 0, BALANCED), *got;
    rw_array *inputs[] = {x, x}, *mask = make_vector(rw_bool, 2, (bool[]){true, true}, BALANCED);
    const rw_core_axes repeated[] = {{2, (int[]){0, 0}}, {2, NULL}, {0, NULL}};
    const struct {
        const char *ufunc;
        rw_call_options options;
        rw_status status;
        const char *text;
    } cases[] = {
        {"add", {.keepdims = true}, RW_ERR_TYPE, "core dimensions"},
        {"vecdot", {.where = mask}, RW_ERR_TYPE, "`where`"},
        {"vecdot", {.axis = &(int){2}}, RW_ERR_AXIS, "out of bounds"},
        {"vecdot", {.axes = repeated, .naxes = 2}, RW_ERR_AXIS, "gives it 2"},
        {"matmul", {.axis = &(int){0}}, RW_ERR_TYPE, "single shared"},
        {"matmul", {.keepdims = true}, RW_ERR_TYPE, "`keepdims`"},
        {"matmul", {.axes = repeated, .naxes = 2}, RW_ERR_VALUE, "2 entries"},
        {"matmul", {.axes = repeated, .naxes = 3}, RW_ERR_VALUE, "repeats axis 0"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        rw_call_options options = cases[i].options;
        options.size = sizeof options;
        assert_fails(rw_call(rw_builtin(cases[i].ufunc), inputs, &got, &options), cases[i].status,
                     cases[i].text);
    }
}
END_TEST

START_TEST(malformed_signatures_are_refused) {
    static const char *const bad[] = {"",
                                      "(n)",
                                      "(n),(n)->()",
                                      "(n)->(),()",
                                      "(n->()",
                                      "(n,)->()",
                                      "(0)->()",
                                      "(3x)->()",
                                      "(n?)->(n)",
                                      "(n)->() x",
                                      "(-1)->()",
                                      "n->()",
                                      "(99999999999999999999)->()",
                                      "(a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a)->()"};
    rw_signature signature;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_fails(rw_parse_signature("f", bad[i], 1, 1, &signature), RW_ERR_VALUE, "expected");
    assert_ok(rw_parse_signature("f", "(rows?,3,_k1)->(03,rows?)", 1, 1, &signature));
    ck_assert(signature.ndims == 3 && signature.dims[0].optional && signature.dims[1].size == 3);
    ck_assert(signature.cores[1][0] == 1 && signature.cores[1][1] == 0);
}
END_TEST

TEST_MAIN(any_split_of_any_operand_gives_the_same_values,
          results_are_split_on_a_loop_dimension_and_aligned_calls_send_no_data,
          axis_axes_and_keepdims_move_the_core, an_optional_dimension_may_be_absent,
          out_gives_an_output_only_dimension_and_keeps_what_the_loop_leaves,
          out_may_overlap_and_a_failure_leaves_it_alone_on_every_rank,
          shared_exceptions_reach_every_rank, a_large_operand_is_never_gathered,
          matrices_multiply_with_the_librarys_loops_or_the_callers,
          keywords_that_do_not_fit_the_signature_are_refused, malformed_signatures_are_refused)
