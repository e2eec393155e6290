/* Random numbers: known answers, independence of the split, and refusals. */
#include "core/kernels/random.h"
#include "rankwise/random.h"
#include "tests/c/operands.h"

static rw_array *blank(const rw_dtype *dtype, int ndim, const int64_t *shape, int split,
                       blocks kind) {
    int64_t bytes = rw_dtype_itemsize(dtype);
    for (int axis = 0; axis < ndim; axis++)
        bytes *= shape[axis];
    return make_array(dtype, ndim, shape, scratch((size_t)bytes), split, kind);
}

/* From `numpy.random.Philox(key=[1, 2]).random_raw(4)`. */
static const uint64_t known_words[] = {0x4F2F4313B5536B09U, 0x5B617BE3219FF32AU,
                                       0x097293476F9275CBU, 0xF63F3BF4962C3942U};

START_TEST(the_words_are_those_of_philox) {
    rw_random stream;
    assert_ok(rw_random_start(world, (uint64_t[]){1, 2}, &stream));
    rw_array *out = blank(rw_uint64, 1, (int64_t[]){4}, 0, BALANCED), *most = NULL;
    assert_ok(rw_scalar_digits(world, "18446744073709551615", &most));
    assert_ok(rw_random_integers(&stream, number(0), keep(most), out));
    assert_values(out, rw_uint64, 4, known_words);
    ck_assert_uint_eq(stream.position, 4);
}
END_TEST

START_TEST(vector_and_scalar_blocks_agree) {
    enum { BLOCKS = 101 };
    const rw_random_kernels *kernels = RW_PICK_ISA(rw_random_table);
    uint64_t key[] = {random_bits(), random_bits()}, first = UINT32_MAX - 40;
    uint64_t all[BLOCKS][RW_PHILOX_WORDS], one[RW_PHILOX_WORDS];
    kernels->philox(key, 3, first, BLOCKS, (uint64_t *)all);
    for (uint64_t i = 0; i < BLOCKS; i++) {
        kernels->philox(key, 3, first + i, 1, one);
        ck_assert_mem_eq(one, all[i], sizeof one);
    }
}
END_TEST

START_TEST(extreme_words_stay_in_range) {
    const rw_random_kernels *kernels = RW_PICK_ISA(rw_random_table);
    uint64_t words[] = {0, UINT64_C(1) << 61, UINT64_MAX, UINT64_C(1) << 61};
    double out[4];
    kernels->uniform(words, 4, UINT64_MAX << 11, 0, 1, out);
    ck_assert(out[0] == 0 && out[2] == 1 - 0x1p-53);
    kernels->normal(words, 2, 0, 1, out);
    ck_assert_double_eq_tol(out[0], 8.571674348652905, 1e-14);
    ck_assert_double_eq_tol(out[2], 0x1p-26, 1e-22);
    ck_assert(out[1] == 0 && out[3] == 0);
}
END_TEST

static void draw(int which, rw_array *out) {
    rw_random stream = {{5, 6}, 3};
    if (which < 2)
        assert_ok(rw_random_uniform(&stream, -1, 4, out));
    else if (which < 4)
        assert_ok(rw_random_normal(&stream, 2, 3, out));
    else
        assert_ok(rw_random_integers(&stream, number(-100), number(100), out));
}

START_TEST(the_split_does_not_change_the_numbers) {
    const rw_dtype *dtypes[] = {rw_float64, rw_float32, rw_float64, rw_float32, rw_int8, rw_int64};
    const int64_t shape[] = {5, 1301, 3};
    for (int which = 0; which < 6; which++) {
        rw_array *whole = blank(dtypes[which], 3, shape, RW_REPLICATED, BALANCED);
        draw(which, whole);
        for (int split = 0; split < 3; split++) {
            rw_array *out = blank(dtypes[which], 3, shape, split, (which + split) % BLOCK_KINDS);
            draw(which, out);
            assert_values(out, dtypes[which], rw_array_size(out), gather_values(whole));
        }
    }
}
END_TEST

START_TEST(samples_and_permutations_do_not_depend_on_the_split) {
    const int64_t shape[] = {3, 433};
    for (int which = 0; which <= RW_BINOMIAL + 1; which++) {
        const rw_dtype *dtype = which < RW_POISSON ? rw_float64 : rw_int64;
        const rw_array *second = which == RW_EXPONENTIAL || which == RW_POISSON ? NULL : number(1);
        rw_array *outs[2];
        for (int k = 0; k < 2; k++) {
            rw_random stream = {{5, 6}, 3};
            outs[k] = blank(dtype, 2, shape, k ? 1 : RW_REPLICATED, k ? UNEVEN : BALANCED);
            assert_ok(which > RW_BINOMIAL ? rw_random_permutation(&stream, INT64_MAX, outs[k])
                                          : rw_random_sample(&stream, (rw_distribution)which,
                                                             number(12), second, outs[k]));
            ck_assert_uint_eq(stream.position, 3 + 3 * 433);
        }
        assert_values(outs[1], dtype, rw_array_size(outs[0]), gather_values(outs[0]));
    }
}
END_TEST

START_TEST(a_refused_draw_changes_nothing) {
    rw_random stream = {{1, 2}, 7}, spent = {{1, 2}, UINT64_MAX - 1};
    rw_array *bytes = blank(rw_int8, 1, (int64_t[]){3}, 0, BALANCED);
    rw_array *reals = blank(rw_float64, 1, (int64_t[]){3}, 0, BALANCED);
    rw_array *lows = make_vector(rw_int8, 3, (int8_t[]){-5, 0, 9}, UNEVEN);
    uint64_t version = rw_array_version(bytes);
    assert_fails(rw_random_integers(&stream, lows, number(8), bytes), RW_ERR_VALUE, "low > high");
    ck_assert_uint_eq(rw_array_version(bytes), version);
    assert_fails(rw_random_integers(&stream, lows, number(128), bytes), RW_ERR_OVERFLOW, "128");
    assert_fails(rw_random_integers(&stream, reals, number(8), bytes), RW_ERR_TYPE, "float64");
    assert_fails(rw_random_integers(&stream, lows, lows, reals), RW_ERR_TYPE, "float64");
    assert_fails(rw_random_uniform(&stream, 0, 1, bytes), RW_ERR_TYPE, "int8");
    assert_fails(rw_random_uniform(&stream, -1e308, 1e308, reals), RW_ERR_OVERFLOW, "range");
    assert_fails(rw_random_normal(&stream, 0, -1, reals), RW_ERR_VALUE, "scale");
    assert_fails(rw_random_normal(NULL, 0, 1, reals), RW_ERR_VALUE, "NULL");
    assert_fails(rw_random_normal(&spent, 0, 1, reals), RW_ERR_VALUE, "run out");
    assert_fails(rw_random_sample(&stream, RW_GAMMA, lows, lows, reals), RW_ERR_VALUE, "shape < 0");
    assert_fails(rw_random_sample(&stream, RW_BETA, reals, NULL, reals), RW_ERR_VALUE, "two");
    assert_fails(rw_random_sample(&stream, RW_POISSON, reals, NULL, reals), RW_ERR_TYPE, "int64");
    assert_fails(rw_random_sample(&stream, (rw_distribution)7, reals, NULL, reals), RW_ERR_VALUE,
                 "rw_distribution");
    rw_array *longs = blank(rw_int64, 1, (int64_t[]){3}, 0, BALANCED);
    assert_fails(rw_random_permutation(&stream, 2, longs), RW_ERR_VALUE, "distinct");
    ck_assert_uint_eq(stream.position, 7);
    assert_values(bytes, rw_int8, 3, (int8_t[3]){0});
    assert_values(reals, rw_float64, 3, (double[3]){0});
}
END_TEST

TEST_MAIN(the_words_are_those_of_philox, vector_and_scalar_blocks_agree,
          extreme_words_stay_in_range, the_split_does_not_change_the_numbers,
          samples_and_permutations_do_not_depend_on_the_split, a_refused_draw_changes_nothing)
