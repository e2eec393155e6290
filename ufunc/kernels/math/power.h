/*
 * `x ** y`. The exponents 2, 0.5, -1, 1 and 0 are one IEEE operation, as for NumPy's scalar
 * exponents. Arrays that hold them give the same bits, since one row of an array looks like a
 * scalar.
 */
#ifndef RW_UFUNC_KERNELS_MATH_POWER_H
#define RW_UFUNC_KERNELS_MATH_POWER_H

#include "ufunc/kernels/math/general.h"

INLINE mask is_simple_exponent(vec y) {
    return (y == 2) | (y == (real)0.5) | (y == -1) | (y == 1) | (y == 0);
}

/* The other lanes of each operation are given 1, so the hardware's flags are the true ones. */
INLINE vec simple_power(vec x, vec y) {
    vec one = splat(1);
    vec factor = choose(y == 2, x, one);
    vec result = choose(y == 1, x, factor * factor);
    result = choose(y == (real)0.5, root(choose(y == (real)0.5, x, one)), result);
    return choose(y == -1, one / choose(y == -1, x, one), result);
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

/* Contiguous data to a simple exponent, at the cost of the one operation. Returns how many it did.
 */
static intptr_t simple_power_run(const real *x, real y, real *out, intptr_t count) {
    count = count / LANES * LANES;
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
