/*
 * `x ** y`. The exponents 2, 0.5, -1, 1 and 0 are one IEEE operation, as for NumPy's scalar
 * exponents. Arrays that hold them give the same bits, since one row of an array looks like a
 * scalar. Only at -0 and -inf does the caller tell the two apart.
 */
#ifndef RW_UFUNC_KERNELS_MATH_POWER_H
#define RW_UFUNC_KERNELS_MATH_POWER_H

#include "ufunc/kernels/math/general.h"

#if HAS_FMA
#include "ufunc/kernels/math/logarithm.h"

/* `exp(y log x)` */
INLINE vec power_by_logarithm(vec x, vec y, unsigned *raised) {
    vec size = magnitude(x);
    pair exponent = scaled_pair(long_log(size), y);
    reduced_power reduced = reduce_power(exponent.high);
    pair r = ordered_sum(reduced.r.high, reduced.r.low + exponent.low);
    vec result = times_two_to(rounded(small_exp(r)), reduced.k);
    /* Half of the range: the logarithm's error grows with the product. */
    mask covered = is_positive_normal(size) & (magnitude(exponent.high) <= EXP_LIMIT / 2);
    if (__builtin_expect(all(covered & (x > 0)), 1))
        return result;

    vec shifted = y + ROUNDER;
    mask whole = (shifted - ROUNDER == y) & (magnitude(y) < (real)(1 << 22));
    vec odd = (vec)((words)shifted << (REAL_BITS - 1));
    mask zero = (x == 0) & (y > 0);
    result = flip_sign(only(~zero, result), (vec)((words)odd & (words)x));
    covered = (covered | zero) & (whole | ((mask)x >= 0));
    return completed_binary(result, covered, general_power, x, y, raised);
}

/* Small multiples of a half are common exponents, and need only a few products and a root. */
enum { EXPONENT_BITS = 4 }; /* of their whole part */

INLINE mask needs_few_products(vec y) {
    vec twice = 2 * y;
    return ((twice + ROUNDER) - ROUNDER == twice) & (magnitude(y) < 1 << EXPONENT_BITS);
}

INLINE pair choose_pair(mask lanes, pair yes, pair no) {
    return (pair){choose(lanes, yes.high, no.high), choose(lanes, yes.low, no.low)};
}

/* By squaring, from the highest bit. */
INLINE pair whole_power(vec x, int exponent) {
    pair result = single(exponent ? x : splat(1));
    for (int bit = 30 - __builtin_clz((unsigned)exponent | 1); bit >= 0; bit--) {
        result = pair_product(result, result);
        if (exponent >> bit & 1)
            result = scaled_pair(result, x);
    }
    return result;
}

/* The same bits, since the steps before a lane's highest bit are exact. */
INLINE pair whole_powers(vec x, words exponents) {
    pair result = single(splat(1));
    for (int bit = EXPONENT_BITS - 1; bit >= 0; bit--) {
        result = pair_product(result, result);
        result = scaled_pair(result, choose((exponents >> bit & 1) != 0, x, splat(1)));
    }
    return result;
}

/* Twice the magnitude of such an exponent, in the lowest bits. */
INLINE words halves_of(vec y) { return (words)(2 * magnitude(y) + ROUNDER); }

/* From `x` to the whole part of the exponent's magnitude. */
INLINE vec finish_power(pair power, vec x, vec y, unsigned *raised) {
    mask has_half = (halves_of(y) & 1) != 0, negative = y < 0;
    vec sign = only(~has_half, power.high);
    if (any(has_half))
        power = choose_pair(has_half, pair_product(power, pair_root(single(x))), power);
    mask covered =
        is_between(magnitude(power.high), LEAST_ARGUMENT, REAL_MAX / 2) | ((x == 0) & ~negative);
    if (any(negative)) {
        covered &= ~negative | ((magnitude(x) >= LEAST_ARGUMENT) &
                                (magnitude(power.high) <= 1 / LEAST_ARGUMENT));
        power = choose_pair(negative, pair_quotient(single(splat(1)), normalised(power)), power);
    }
    return completed_binary(flip_sign(magnitude(rounded(power)), sign), covered, general_power, x,
                            y, raised);
}

INLINE vec power_by_products(vec x, vec y, unsigned *raised) {
    return finish_power(whole_powers(x, halves_of(y) >> 1), x, y, raised);
}

INLINE vec fast_power(vec x, vec y, unsigned *raised) {
    mask few = needs_few_products(y);
    if (all(few))
        return power_by_products(x, y, raised);
    /* Each way gives 1 to the other's lanes, since no power of 1 raises an exception. */
    vec result = power_by_logarithm(choose(few, splat(1), x), y, raised);
    if (!any(few))
        return result;
    return choose(few, power_by_products(choose(few, x, splat(1)), only(few, y), raised), result);
}

INLINE unsigned products_span(const real *x, real y, real *out, intptr_t count) {
    int whole = (int)fabs(y);
    unsigned raised = 0;
    for (intptr_t i = 0; i < count; i += LANES)
        store(out + i,
              finish_power(whole_power(load(x + i), whole), load(x + i), splat(y), &raised));
    return raised;
}

/* Whole vectors to one exponent that needs few products, and is not simple. */
static unsigned products_run(const real *x, real y, real *out, intptr_t count) {
    if (y == 3)
        return products_span(x, 3, out, count);
    return y == 4 ? products_span(x, 4, out, count) : products_span(x, y, out, count);
}
#endif

INLINE mask is_simple_exponent(vec y) {
    return (y == 2) | (y == (real)0.5) | (y == -1) | (y == 1) | (y == 0);
}

/* Volatile, or Clang sees that the results of the other lanes are dropped, and leaves `x` there. */
INLINE vec or_one(mask wanted, vec x) {
    volatile vec operand = choose(wanted, x, splat(1));
    return operand;
}

/* The other lanes of each operation are given 1, so the hardware's flags are the true ones. */
INLINE vec simple_power(vec x, vec y) {
    vec factor = or_one(y == 2, x);
    vec result = choose(y == 1, x, factor * factor);
    result = choose(y == (real)0.5, root(or_one(y == (real)0.5, x)), result);
    return choose(y == -1, 1 / or_one(y == -1, x), result);
}

GENERAL unsigned simple_power_exceptions(vec x, vec y) {
    volatile vec operand = x; /* ties the arithmetic between the two uses of the register */
    settle_status(0);
    operand = simple_power(operand, y);
    return read_status() & EXCEPTIONS;
}

INLINE vec power(binary_fn other_power, vec x, vec y, unsigned *raised) {
    mask simple = is_simple_exponent(y);
    if (!any(simple))
        return other_power(x, y, raised);
    vec result = simple_power(x, y);
    if (!all(is_normal(result) | is_nan(x) | ((x == 0) & (y > 0))))
        *raised |= simple_power_exceptions(x, y);
    if (all(simple))
        return result;
    return choose(simple, result, other_power(choose(simple, splat(1), x), y, raised));
}

/* Whole vectors to a simple exponent, by the one operation. Returns how many it did. */
static intptr_t simple_power_run(const real *x, real y, real *out, intptr_t count) {
    if (y == 2)
        for (intptr_t i = 0; i < count; i += LANES)
            store(out + i, load(x + i) * load(x + i));
    else if (y == (real)0.5)
        for (intptr_t i = 0; i < count; i += LANES)
            store(out + i, root(load(x + i)));
    else if (y == -1)
        for (intptr_t i = 0; i < count; i += LANES)
            store(out + i, 1 / load(x + i));
    else if (y == 1 || y == 0)
        for (intptr_t i = 0; i < count; i += LANES)
            store(out + i, y == 1 ? load(x + i) : splat(1));
    else
        return 0;
    return count;
}

#endif
