/* The cast, copy and select loops, called directly. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/exec/fp.h"
#include "core/exec/loop.h"
#include "core/kernels/half.h"
#include "tests/c/harness.h"

/* Longer than the pieces of a strided cast, and no multiple of a vector. */
enum { COUNT = 301 };

/* Runs a loop, and gives the exceptions that it raised. */
static unsigned run(const rw_loop *loop, char **args, const intptr_t *steps, intptr_t count) {
    rw_take_fp();
    loop->function(args, &count, steps, loop->data);
    return rw_take_fp();
}

static unsigned cast_one(const rw_dtype *from, const void *in, const rw_dtype *to, void *out) {
    rw_loop loop;
    assert_ok(rw_cast_loop(from, to, &loop));
    return run(&loop, (char *[]){(char *)in, out}, (intptr_t[]){from->itemsize, to->itemsize}, 1);
}

static char *random_bytes(int64_t count) {
    char *bytes = scratch((size_t)count);
    for (int64_t i = 0; i < count; i++)
        bytes[i] = (char)(random_below(4) ? random_bits() : 0);
    return bytes;
}

/* The first element of a walk of COUNT steps through `memory`. */
static char *walk_start(char *memory, intptr_t step) {
    return step < 0 ? memory - (COUNT - 1) * step : memory;
}

static void check_steps(const rw_loop *loop, char *values, char *memory, const int *strides) {
    const rw_dtype *from = loop->dtypes[0], *to = loop->dtypes[1];
    intptr_t steps[] = {strides[0] * from->itemsize, strides[1] * to->itemsize};
    char *in = walk_start(values, steps[0]), *out = walk_start(memory, steps[1]);
    unsigned flags = run(loop, (char *[]){in, out}, steps, COUNT), expected_flags = 0;
    int wrong = 0;
    for (intptr_t i = 0; i < COUNT; i++) {
        _Alignas(RW_LARGEST_NUMBER) char expected[RW_LARGEST_NUMBER];
        expected_flags |= cast_one(from, in + i * steps[0], to, expected);
        wrong += memcmp(out + i * steps[1], expected, (size_t)to->itemsize) != 0;
    }
    ck_assert_msg(!wrong && flags == expected_flags, "%s to %s by %d and %d: %d wrong, flags %u",
                  from->name, to->name, strides[0], strides[1], wrong, flags);
    ck_assert(!flags || !(loop->flags & RW_LOOP_QUIET));
}

START_TEST(a_cast_gives_the_same_bits_and_flags_at_any_step_and_position) {
    static const int strides[][2] = {{1, 1}, {0, 1}, {-1, 1}, {2, 1}, {3, 1}, {1, -2}, {0, 3}};
    char *values = random_bytes(3 * COUNT * RW_LARGEST_NUMBER);
    char *memory = scratch(3 * COUNT * RW_LARGEST_NUMBER);
    for (const char *from = RW_TYPE_LETTERS; *from; from++)
        for (const char *to = RW_TYPE_LETTERS; *to; to++) {
            rw_loop loop;
            assert_ok(rw_cast_loop(rw_dtype_from_letter(*from), rw_dtype_from_letter(*to), &loop));
            for (size_t k = 0; k < sizeof strides / sizeof *strides; k++)
                check_steps(&loop, values, memory, strides[k]);
        }
}
END_TEST

START_TEST(a_cast_may_write_over_its_input) {
    int64_t *values = scratch(COUNT * sizeof *values);
    for (int i = 0; i < COUNT; i++)
        values[i] = i - 7;
    rw_loop loop;
    assert_ok(rw_cast_loop(rw_int64, rw_float64, &loop));
    run(&loop, (char *[]){(char *)values, (char *)values}, (intptr_t[]){8, 8}, COUNT);
    for (int i = 0; i < COUNT; i++)
        ck_assert_mem_eq(&values[i], &(double){i - 7}, sizeof(double));
}
END_TEST

START_TEST(one_float_beyond_int32_among_small_ones_keeps_its_value_as_int64) {
    static const double large[] = {0x1p31, -0x1p31 - 1.5, 0x1p62};
    double values[COUNT];
    int64_t whole[COUNT];
    rw_loop loop;
    assert_ok(rw_cast_loop(rw_float64, rw_int64, &loop));
    for (int place = 0; place < COUNT; place++) {
        for (int i = 0; i < COUNT; i++)
            values[i] = i == place ? large[i % 3] : 1.75 * (100 - i);
        ck_assert(
            !run(&loop, (char *[]){(char *)values, (char *)whole}, (intptr_t[]){8, 8}, COUNT));
        for (int i = 0; i < COUNT; i++)
            ck_assert_int_eq(whole[i], (int64_t)values[i]);
    }
}
END_TEST

START_TEST(floats_out_of_range_give_the_documented_integers) {
    const int64_t top32 = INT64_C(1) << 31;
    const struct {
        double value;
        int64_t expected;
        char type;
        bool invalid;
    } cases[] = {
        {300.9, 44, 'b', false},
        {-1, 255, 'B', false},
        {3e9, 0, 'h', true},
        {NAN, 0, 'B', true},
        {0x1p31, INT32_MIN, 'i', true},
        {-0x1p31 - 0.5, INT32_MIN, 'i', false},
        {-0x1p31 - 1, INT32_MIN, 'i', true},
        {0x1p31 - 0.5, INT32_MAX, 'i', false},
        {NAN, INT32_MIN, 'i', true},
        {0x1p32 - 1, UINT32_MAX, 'I', false},
        {0x1p32, 0, 'I', true},
        {-1, UINT32_MAX, 'I', false},
        {-3e9, top32, 'I', true},
        {NAN, top32, 'I', true},
        {0x1p63, INT64_MIN, 'l', true},
        {-0x1p63, INT64_MIN, 'l', false},
        {0x1p63, INT64_MIN, 'L', false},
        {INFINITY, 0, 'L', true},
        {-1, -1, 'L', false},
        {NAN, INT64_MIN, 'L', true},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        const rw_dtype *dtype = rw_dtype_from_letter(cases[k].type);
        int64_t narrow, wide;
        unsigned flags = cast_one(rw_float64, &cases[k].value, dtype, &narrow);
        cast_one(dtype, &narrow, rw_int64, &wide);
        ck_assert_msg(wide == cases[k].expected && flags == (cases[k].invalid ? RW_FP_INVALID : 0),
                      "%g to %s gives %jd and flags %u", cases[k].value, dtype->name,
                      (intmax_t)wide, flags);
    }
}
END_TEST

/* This file is compiled without F16C, and the loop with it where the processor has it. */
static bool rounds_to(double value, unsigned expected) {
    volatile double unseen = value;
    rw_take_fp();
    volatile uint16_t plain = rw_float_to_half(rw_double_to_odd_float(unseen));
    unsigned flags = rw_take_fp();
    uint16_t looped;
    return cast_one(rw_float64, &value, rw_float16, &looped) == flags && looped == expected &&
           plain == expected;
}

START_TEST(halves_round_to_nearest_even_once_with_and_without_f16c) {
    int wrong = 0;
    for (unsigned half = 0; half < 0x7C00; half++) {
        double low = rw_half_to_float((uint16_t)half);
        double high = half == 0x7BFF ? 65536 : rw_half_to_float((uint16_t)(half + 1));
        double middle = (low + high) / 2, widened;
        cast_one(rw_float16, &(uint16_t){(uint16_t)half}, rw_float64, &widened);
        wrong += widened != low || !rounds_to(-low, half | 0x8000) ||
                 !rounds_to(middle, half + half % 2) || !rounds_to(nextafter(middle, 0), half) ||
                 !rounds_to(nextafter(middle, high), half + 1);
    }
    ck_assert_int_eq(wrong, 0);
    ck_assert(rounds_to(INFINITY, 0x7C00) && rounds_to(NAN, 0x7E00) && rounds_to(1e-300, 0));
    uint16_t half;
    ck_assert_int_eq(cast_one(rw_float64, &(double){65520}, rw_float16, &half), RW_FP_OVERFLOW);
    ck_assert_int_eq(cast_one(rw_float64, &(double){1e-7}, rw_float16, &half), RW_FP_UNDERFLOW);
    ck_assert_int_eq(cast_one(rw_float64, &(double){0x1p-24}, rw_float16, &half), 0);
}
END_TEST

/* Unaligned, as an opaque dtype may be. Each bit of `scalars` gives one input a step of 0. */
static void check_select(const rw_dtype *dtype, unsigned scalars) {
    intptr_t size = dtype->itemsize;
    intptr_t steps[] = {scalars & 1 ? 0 : 1, scalars & 2 ? 0 : size, scalars & 4 ? 0 : size, size};
    char *args[4];
    for (int k = 0; k < 4; k++)
        args[k] = random_bytes(COUNT * size + 1) + 1;
    rw_loop loop;
    rw_select_loop(dtype, &loop);
    run(&loop, args, steps, COUNT);
    int wrong = 0;
    for (intptr_t i = 0; i < COUNT; i++) {
        int source = args[0][i * steps[0]] ? 1 : 2;
        wrong += memcmp(args[3] + i * size, args[source] + i * steps[source], (size_t)size) != 0;
    }
    assert_ok(rw_cast_loop(dtype, dtype, &loop));
    run(&loop, args + 2, steps + 2, COUNT);
    for (intptr_t i = 0; i < COUNT; i++)
        wrong += memcmp(args[3] + i * size, args[2] + i * steps[2], (size_t)size) != 0;
    ck_assert_msg(!wrong, "%s with scalars %u: %d wrong", dtype->name, scalars, wrong);
}

START_TEST(select_and_copy_move_elements_of_any_size) {
    static const int sizes[] = {1, 2, 3, 4, 8, 12, 16, 40};
    const rw_dtype *dtype = NULL;
    for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++) {
        char name[16];
        snprintf(name, sizeof name, "|V%d", sizes[k]);
        assert_ok(rw_dtype_opaque(name, sizes[k], 1, &dtype));
        for (unsigned scalars = 0; scalars < 8; scalars++)
            check_select(dtype, scalars);
    }
    rw_loop loop;
    assert_fails(rw_cast_loop(dtype, rw_int8, &loop), RW_ERR_TYPE, "cannot cast |V40 to int8");
}
END_TEST

TEST_MAIN(a_cast_gives_the_same_bits_and_flags_at_any_step_and_position,
          a_cast_may_write_over_its_input,
          one_float_beyond_int32_among_small_ones_keeps_its_value_as_int64,
          floats_out_of_range_give_the_documented_integers,
          halves_round_to_nearest_even_once_with_and_without_f16c,
          select_and_copy_move_elements_of_any_size)
