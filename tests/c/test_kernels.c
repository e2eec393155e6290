/* The built-in ufuncs' tables, and that no loop's result depends on how it is called. */
#include "tests/c/loops.h"

enum { COUNT = 300, OPERANDS = 4, ROUNDS = 48, UNTOUCHED = 0x5A };
enum { ROOM = (3 * COUNT + 2) * RW_LARGEST_NUMBER };

/* Inputs, with the outputs and exceptions that they give in calls of one element. */
typedef struct sample {
    const rw_loop *loop;
    int scalars; /* a bit for each input whose elements are all the same */
    _Alignas(16) char values[OPERANDS][COUNT * RW_LARGEST_NUMBER];
    int exceptions[COUNT];
} sample;

typedef struct call {
    intptr_t first, count;
    intptr_t stride; /* in elements */
    int overwritten; /* the input that the first output lies on, or -1 */
} call;

static int64_t item(const rw_loop *loop, int k) { return loop->dtypes[k]->itemsize; }

static void draw_input(sample *s, int k) {
    const int64_t size = item(s->loop, k);
    fill_awkward(s->loop->dtypes[k], s->values[k], COUNT);
    for (int i = 0; i < COUNT; i++) {
        char *value = s->values[k] + i * size;
        if (k == 1 && s->loop->flags & RW_LOOP_FAILS_IF_NEGATIVE)
            value[size - 1] &= 0x7F;
        if (i > 0 && s->scalars >> k & 1)
            memcpy(value, s->values[k], (size_t)size);
    }
}

static void draw(sample *s, const rw_loop *loop, int scalars) {
    s->loop = loop;
    s->scalars = scalars;
    for (int k = 0; k < loop->nin; k++)
        draw_input(s, k);
    take_exceptions();
    for (int i = 0; i < COUNT; i++) {
        char *args[OPERANDS];
        for (int k = 0; k < loop->nin + loop->nout; k++)
            args[k] = s->values[k] + i * item(loop, k);
        loop->function(args, &(intptr_t){1}, (intptr_t[OPERANDS]){0}, loop->data);
        s->exceptions[i] = take_exceptions();
    }
}

static void expect(bool holds, const sample *s, call c, const char *what) {
    if (!holds)
        ck_abort_msg("%s(%s): %s with count %d, stride %d, scalars %d, output on input %d",
                     s->loop->name, s->loop->dtypes[0]->name, what, (int)c.count, (int)c.stride,
                     s->scalars, c.overwritten);
}

static void check_call(const sample *s, call c) {
    static _Alignas(16) char room[OPERANDS][ROOM];
    const rw_loop *loop = s->loop;
    char *args[OPERANDS];
    intptr_t steps[OPERANDS];
    for (int k = 0; k < loop->nin + loop->nout; k++) {
        const int64_t size = item(loop, k);
        steps[k] = s->scalars >> k & 1 ? 0 : c.stride * size;
        args[k] = room[k] + size - (steps[k] < 0 ? c.count * steps[k] : 0);
        memset(args[k] + c.count * steps[k], UNTOUCHED, (size_t)size);
        for (intptr_t i = 0; k < loop->nin && i < c.count; i++)
            memcpy(args[k] + i * steps[k], s->values[k] + (c.first + i) * size, (size_t)size);
    }
    if (c.overwritten >= 0)
        args[loop->nin] = args[c.overwritten];
    loop->function(args, &c.count, steps, loop->data);
    int exceptions = 0;
    for (intptr_t i = 0; i < c.count; i++)
        exceptions |= s->exceptions[c.first + i];
    expect(take_exceptions() == exceptions, s, c, "other exceptions");
    for (int k = loop->nin; k < loop->nin + loop->nout; k++) {
        const int64_t size = item(loop, k);
        for (intptr_t i = 0; i < c.count; i++)
            expect(!memcmp(args[k] + i * steps[k], s->values[k] + (c.first + i) * size, size), s, c,
                   "other bits");
        expect(args[k][c.count * steps[k]] == UNTOUCHED, s, c, "a write past the end");
    }
}

/* Short calls, since in a long one some element raises every exception that there is. */
static void check_sample(const sample *s) {
    const rw_loop *loop = s->loop;
    check_call(s, (call){0, COUNT, 1, -1});
    check_call(s, (call){0, COUNT, 3, -1});
    check_call(s, (call){0, COUNT, -1, -1});
    for (intptr_t count = 1; count < 70; count += 1 + count / 8)
        check_call(s, (call){random_below(COUNT - count), count, 1, -1});
    for (int k = 0; k < loop->nin; k++)
        if (!(s->scalars >> k & 1) && loop->dtypes[k] == loop->dtypes[loop->nin])
            check_call(s, (call){0, COUNT, 1, k});
}

static void for_each_loop(void (*check)(const rw_loop *)) {
    const rw_ufunc *ufunc;
    for (int number = 0; (ufunc = my_ufunc(number)); number++)
        for (int i = 0; !ufunc->signature && i < ufunc->nloops; i++)
            check(&ufunc->loops[i]);
}

/* Repeats elements that raise nothing in place of the others, so that a stray exception shows. */
static void calm(sample *s) {
    int source = 0;
    while (source < COUNT && s->exceptions[source])
        source++;
    for (int i = 0; source < COUNT && i < COUNT; i++) {
        if (!s->exceptions[i])
            source = i;
        for (int k = 0; k < s->loop->nin + s->loop->nout; k++) {
            const int64_t size = item(s->loop, k);
            memmove(s->values[k] + i * size, s->values[k] + source * size, (size_t)size);
        }
        s->exceptions[i] = 0;
    }
}

static void check_any_call(const rw_loop *loop) {
    static sample s;
    /* A round tries one scalar, and it takes a special one to raise a stray exception. */
    const int rounds = loop->nin == 1 ? 2 : loop->flags & RW_LOOP_QUIET ? 8 : ROUNDS;
    for (int round = 0; round < rounds; round++) {
        draw(&s, loop, round % (1 << loop->nin));
        check_sample(&s);
        if (!(loop->flags & RW_LOOP_QUIET)) {
            calm(&s);
            check_sample(&s);
        }
    }
}

START_TEST(bits_and_exceptions_do_not_depend_on_steps_count_or_place) {
    for_each_loop(check_any_call);
}
END_TEST

static void check_flags(const rw_loop *loop) {
    static sample s;
    draw(&s, loop, 0);
    for (int i = 0; loop->flags & RW_LOOP_QUIET && i < COUNT; i++)
        expect(s.exceptions[i] == 0, &s, (call){i, 1, 0, -1}, "an exception from a quiet loop");
    char *args[OPERANDS];
    intptr_t steps[OPERANDS];
    for (int k = 0; k < loop->nin + loop->nout; k++) {
        args[k] = s.values[k];
        steps[k] = item(loop, k);
    }
    volatile double zero = 0, large = DBL_MAX;
    volatile double raising[] = {1 / zero, zero * INFINITY, large * large, DBL_MIN / large};
    (void)raising;
    loop->function(args, &(intptr_t){COUNT}, steps, loop->data);
    expect(take_exceptions() == REPORTED, &s, (call){0, COUNT, 1, -1}, "a cleared exception");
}

START_TEST(quiet_loops_raise_nothing_and_no_loop_clears_an_exception) {
    for_each_loop(check_flags);
}
END_TEST

static const char *types_of(const char *name) {
    const rw_ufunc *ufunc = rw_builtin(name);
    char *text = scratch(256), *end = text;
    for (int i = 0; i < ufunc->nloops; i++) {
        if (i > 0)
            *end++ = ' ';
        for (int k = 0; k < ufunc->nin; k++)
            *end++ = RW_TYPE_LETTERS[ufunc->loops[i].dtypes[k]->type];
    }
    return text;
}

START_TEST(loops_come_in_the_order_of_numpy) {
    ck_assert_str_eq(types_of("add"), "?? bb BB hh HH ii II ll LL ee ff dd FF DD");
    ck_assert_str_eq(types_of("less"), "?? bb BB hh HH ii II ll LL lL Ll ee ff dd FF DD");
    ck_assert_str_eq(types_of("equal"), types_of("less"));
    ck_assert_str_eq(types_of("remainder"), "bb BB hh HH ii II ll LL ee ff dd");
    ck_assert_str_eq(types_of("ldexp"), "ei fi el fl di dl");
}
END_TEST

START_TEST(every_name_and_alias_finds_its_ufunc) {
    int elementwise = 0;
    const rw_ufunc *ufunc;
    for (int i = 0; (ufunc = rw_builtin_at(i)); i++) {
        ck_assert_ptr_eq(rw_builtin(ufunc->name), ufunc);
        elementwise += !ufunc->signature;
    }
    ck_assert_int_eq(elementwise, 86 + 1); /* and clip */
    ck_assert_ptr_eq(rw_builtin("true_divide"), rw_builtin("divide"));
    ck_assert_str_eq(rw_builtin("mod")->name, "remainder");
    ck_assert_ptr_null(rw_builtin("plus"));
    ck_assert_ptr_null(rw_builtin(""));
    ck_assert_ptr_null(rw_builtin(NULL));
    ck_assert_ptr_null(rw_builtin_at(-1));
}
END_TEST

/* Runs the loop of `dtype` on one pair, and gives its exceptions. */
static int apply(const char *name, const rw_dtype *dtype, void *a, void *b, void *result) {
    const rw_loop *loop = rw_builtin(name)->loops;
    while (loop->dtypes[0] != dtype)
        loop++;
    take_exceptions();
    loop->function((char *[]){a, b, result}, &(intptr_t){1}, (intptr_t[3]){0}, loop->data);
    return take_exceptions();
}

START_TEST(integer_edges_give_the_values_and_exceptions_of_numpy) {
    static const struct {
        const char *name;
        int64_t a, b, result;
        int exceptions;
    } cases[] = {
        {"floor_divide", -7, 2, -4, 0},
        {"floor_divide", 7, 0, 0, FE_DIVBYZERO},
        {"floor_divide", INT64_MIN, -1, INT64_MIN, FE_OVERFLOW},
        {"remainder", 7, -2, -1, 0},
        {"remainder", INT64_MIN, -1, 0, 0},
        {"fmod", -7, 2, -1, 0},
        {"left_shift", 1, 64, 0, 0},
        {"left_shift", 1, -1, 0, 0},
        {"right_shift", -8, 64, -1, 0},
        {"gcd", INT64_MIN, 6, 2, 0},
        {"lcm", -4, 6, 12, 0},
        {"power", 3, 41, -420491770248316829, 0},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        int64_t a = cases[i].a, b = cases[i].b, result;
        ck_assert_int_eq(apply(cases[i].name, rw_int64, &a, &b, &result), cases[i].exceptions);
        ck_assert_int_eq(result, cases[i].result);
    }
}
END_TEST

START_TEST(zeros_and_nans_have_one_answer) {
    double first = nan("1"), second = -nan("2"), zero = 0, minus_zero = -0.0, result;
    const struct {
        const char *name;
        double *a, *b, *result;
    } cases[] = {
        {"add", &first, &second, &first},       {"add", &second, &first, &second},
        {"multiply", &second, &first, &second}, {"maximum", &zero, &minus_zero, &zero},
        {"maximum", &minus_zero, &zero, &zero}, {"minimum", &zero, &minus_zero, &minus_zero},
        {"maximum", &zero, &second, &second},   {"minimum", &first, &zero, &first},
        {"fmax", &first, &zero, &zero},         {"fmin", &zero, &second, &zero},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ck_assert_int_eq(apply(cases[i].name, rw_float64, cases[i].a, cases[i].b, &result), 0);
        ck_assert_mem_eq(&result, cases[i].result, sizeof result);
    }
}
END_TEST

START_TEST(complex_products_are_not_fused) {
    /* The real part is x * x - x * x, which a fused operation leaves with a rounding error. */
    double z[] = {0.1, 0.1}, product[2];
    apply("multiply", rw_complex128, z, z, product);
    ck_assert_double_eq(product[0], 0);
    float narrow[] = {0.1F, 0.1F}, narrow_product[2];
    apply("multiply", rw_complex64, narrow, narrow, narrow_product);
    ck_assert_float_eq(narrow_product[0], 0);
}
END_TEST

START_TEST(complex_quotients_raise_nothing_from_results_that_they_do_not_use) {
    float a[] = {0, INFINITY}, b[] = {1, 1}, quotient[2];
    ck_assert_int_eq(apply("divide", rw_complex64, a, b, quotient), 0);
    ck_assert(quotient[0] == INFINITY && quotient[1] == INFINITY);
}
END_TEST

START_TEST(remainders_of_near_multiples_equal_those_of_libm) {
    for (int i = 0; i < 20000; i++) {
        double b = ldexp(random_uniform() - 0.5, (int)random_below(80) - 40), rest;
        double a = b * (double)(random_bits() >> (8 + random_below(56))) * (i % 2 ? 1 : -1);
        float narrow_a = (float)a, narrow_b = (float)b, narrow_rest;
        ck_assert_int_eq(apply("fmod", rw_float64, &a, &b, &rest) |
                             apply("fmod", rw_float32, &narrow_a, &narrow_b, &narrow_rest),
                         0);
        if (rest != fmod(a, b) || narrow_rest != fmodf(narrow_a, narrow_b))
            ck_abort_msg("fmod(%a, %a) is wrong", a, b);
    }
}
END_TEST

static void put_float(char *place, const rw_dtype *dtype, double value) {
    float narrow = (float)value;
    memcpy(place, dtype == rw_float32 ? (void *)&narrow : &value, (size_t)dtype->itemsize);
}

START_TEST(remainders_of_near_multiples_do_not_depend_on_their_neighbours) {
    static sample s;
    for (int round = 0; round < 200; round++) {
        const rw_dtype *dtype = round % 2 ? rw_float32 : rw_float64;
        const int64_t size = dtype->itemsize, bits = 1 + random_below(size == 4 ? 24 : 54);
        s.loop = loop_of("remainder", dtype);
        for (int i = 0; i < COUNT; i++) {
            double b = ldexp(random_uniform() - 0.5, (int)random_below(80) - 40);
            double times = (double)(random_bits() >> (64 - bits)) + (i % 3 ? 0 : random_uniform());
            put_float(s.values[0] + i * size, dtype, b * (random_below(2) ? times : -times));
            put_float(s.values[1] + i * size, dtype, b);
            s.exceptions[i] = apply("remainder", dtype, s.values[0] + i * size,
                                    s.values[1] + i * size, s.values[2] + i * size);
        }
        check_sample(&s);
    }
}
END_TEST

START_TEST(comparing_signalling_nans_raises_nothing) {
    static const char *const names[] = {"less", "less_equal", "equal", "not_equal"};
    static sample s;
    for (int round = 0; round < 8; round++) {
        s.loop = loop_of(names[round / 2], round % 2 ? rw_float32 : rw_float64);
        const int64_t size = item(s.loop, 0);
        for (int i = 0; i < COUNT; i++)
            put_bits(s.values[0] + i * size, size, size == 4 ? 0x7F800001 : 0x7FF0000000000001);
        memset(s.values[2], round / 2 == 3, COUNT);
        take_exceptions();
        check_sample(&s);
    }
}
END_TEST

TEST_MAIN(remainders_of_near_multiples_do_not_depend_on_their_neighbours,
          comparing_signalling_nans_raises_nothing,
          complex_quotients_raise_nothing_from_results_that_they_do_not_use,
          remainders_of_near_multiples_equal_those_of_libm, every_name_and_alias_finds_its_ufunc,
          loops_come_in_the_order_of_numpy, integer_edges_give_the_values_and_exceptions_of_numpy,
          zeros_and_nans_have_one_answer, complex_products_are_not_fused,
          quiet_loops_raise_nothing_and_no_loop_clears_an_exception,
          bits_and_exceptions_do_not_depend_on_steps_count_or_place)
