/*
 * The real transcendental loops against the C library's long double functions. The Python tests
 * search harder, but only this one can run on an emulated processor and under the sanitizers.
 */
#include "tests/c/loops.h"

enum { COUNT = 600 };

typedef struct function {
    const char *name;
    long double (*unary)(long double);
    long double (*binary)(long double, long double);
} function;

static const function functions[] = {
    {"exp", expl, NULL},       {"exp2", exp2l, NULL},     {"expm1", expm1l, NULL},
    {"log", logl, NULL},       {"log2", log2l, NULL},     {"log10", log10l, NULL},
    {"log1p", log1pl, NULL},   {"sin", sinl, NULL},       {"cos", cosl, NULL},
    {"tan", tanl, NULL},       {"arcsin", asinl, NULL},   {"arccos", acosl, NULL},
    {"arctan", atanl, NULL},   {"sinh", sinhl, NULL},     {"cosh", coshl, NULL},
    {"tanh", tanhl, NULL},     {"arcsinh", asinhl, NULL}, {"arccosh", acoshl, NULL},
    {"arctanh", atanhl, NULL}, {"cbrt", cbrtl, NULL},     {"arctan2", NULL, atan2l},
    {"hypot", NULL, hypotl},   {"power", NULL, powl},
};

typedef union numbers {
    float singles[COUNT];
    double doubles[COUNT];
} numbers;

/* Half are near 1, where the fast paths are; the rest reach the routines behind them. */
static void draw(bool single, numbers *values) {
    for (int i = 0; i < COUNT; i++) {
        int reach = i % 2 ? 3 : i % 4 ? 12 : single ? FLT_MAX_EXP : DBL_MAX_EXP;
        double value = ldexp(2 * random_uniform() - 1, (int)random_below(2 * reach) - reach);
        if (single)
            values->singles[i] = (float)value;
        else
            values->doubles[i] = value;
    }
}

static long double element(bool single, const numbers *values, int i) {
    return single ? values->singles[i] : values->doubles[i];
}

static bool within_one_ulp(bool single, long double got, long double exact) {
    long double rounded = single ? (float)exact : (double)exact;
    if (got == rounded || isnan(exact))
        return !isnan(got) == !isnan(exact);
    int least = single ? FLT_MIN_EXP : DBL_MIN_EXP, exponent = least;
    if (exact != 0)
        frexpl(exact, &exponent);
    int last_place = (exponent < least ? least : exponent) - (single ? FLT_MANT_DIG : DBL_MANT_DIG);
    return isfinite(exact) && fabsl(got - exact) <= ldexpl(1, last_place);
}

static void check(const function *f, bool single, const double *scalar) {
    const rw_loop *loop = rw_builtin(f->name)->loops;
    while (loop->dtypes[0] != (single ? rw_float32 : rw_float64))
        loop++;
    numbers a, b, result;
    draw(single, &a);
    draw(single, &b);
    for (int i = 0; i < COUNT && scalar; i++)
        if (single)
            b.singles[i] = (float)*scalar;
        else
            b.doubles[i] = *scalar;
    char *args[] = {(char *)&a, (char *)(f->unary ? &result : &b), (char *)&result};
    intptr_t step = loop->dtypes[0]->itemsize;
    loop->function(args, &(intptr_t){COUNT}, (intptr_t[]){step, scalar ? 0 : step, step},
                   loop->data);
    for (int i = 0; i < COUNT; i++) {
        long double x = element(single, &a, i), y = element(single, &b, i);
        long double got = element(single, &result, i);
        long double exact = f->unary ? f->unary(x) : f->binary(x, y);
        if (!within_one_ulp(single, got, exact))
            ck_abort_msg("%s %s at %La, %La is %La, not %La", loop->dtypes[0]->name, f->name, x, y,
                         got, exact);
    }
}

START_TEST(real_functions_are_within_one_ulp) {
    for (size_t k = 0; k < sizeof functions / sizeof *functions; k++) {
        check(&functions[k], true, NULL);
        check(&functions[k], false, NULL);
    }
}
END_TEST

START_TEST(whole_and_half_powers_are_within_one_ulp) {
    const function power = {"power", NULL, powl};
    for (int halves = -33; halves <= 33; halves++) {
        check(&power, true, &(double){halves / 2.0});
        check(&power, false, &(double){halves / 2.0});
    }
}
END_TEST

TEST_MAIN(real_functions_are_within_one_ulp, whole_and_half_powers_are_within_one_ulp)
