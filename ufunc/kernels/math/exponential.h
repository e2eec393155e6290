/* Fast paths of the exponential and hyperbolic functions. */
#ifndef RW_UFUNC_KERNELS_MATH_EXPONENTIAL_H
#define RW_UFUNC_KERNELS_MATH_EXPONENTIAL_H

#include "ufunc/kernels/math/pair.h"

/* Up to this magnitude, `exp(x)` is a normal number. */
#define EXP_LIMIT ((real)BY_PRECISION(87, 708))

/* `x = k ln 2 + r`, with `k` already in the place of a number's exponent. */
typedef struct reduced_power {
    words k;
    pair r;
} reduced_power;

INLINE reduced_power reduce_power(vec x) {
    vec shifted = fused(x, LOG2_E.high, ROUNDER);
    vec k = shifted - ROUNDER;
    return (reduced_power){(words)shifted << FRACTION_BITS,
                           {fused(-k, LN_2.high, x), k * -LN_2.low}};
}

INLINE vec times_two_to(vec x, words k) { return (vec)((words)x + k); }

INLINE vec exp_of(reduced_power x) {
    vec r = rounded(x.r);
    return times_two_to(1 + (x.r.high + fused(r * r, POLYNOMIAL(exp, r), x.r.low)), x.k);
}

INLINE vec fast_exp(vec x, unsigned *raised) {
    return completed(exp_of(reduce_power(x)), magnitude(x) <= EXP_LIMIT, general_exp, x, raised);
}

INLINE vec fast_exp2(vec x, unsigned *raised) {
    vec shifted = x + ROUNDER;
    vec result = exp_of((reduced_power){(words)shifted << FRACTION_BITS,
                                        scaled_pair(LN_2, x - (shifted - ROUNDER))});
    return completed(result, magnitude(x) <= (real)BY_PRECISION(125, 1021), general_exp2, x,
                     raised);
}

/* `exp(r) - 1` with a few bits to spare. */
INLINE pair small_expm1(pair r) {
    vec x = r.high;
    pair result = product_plus(x * (real)0.5, x, x);
    result.low = fused(x * x * x, POLYNOMIAL(expm1, x), result.low);
    return (pair){result.high, fused(r.low, (1 + result.high) + result.low, result.low)};
}

INLINE pair small_exp(pair r) {
    pair less = small_expm1(r);
    return plus_low(ordered_sum(splat(1), less.high), less.low);
}

INLINE pair long_expm1(vec x) {
    reduced_power reduced = reduce_power(x);
    pair less = small_expm1(reduced.r);
    vec scale = times_two_to(splat(1), reduced.k);
    pair start = ordered_sum(scale, splat(-1));
    pair result = product_plus(scale, less.high, start.high);
    return (pair){result.high, fused(scale, less.low, result.low + start.low)};
}

/* For an odd function: below this, products of the low parts are no longer exact. */
#define LEAST_ARGUMENT BY_PRECISION(0x1p-100F, 0x1p-960)

INLINE vec fast_expm1(vec x, unsigned *raised) {
    /* Further down the result is -1. The sign is that of `x`, which matters at zero. */
    vec floor = splat(BY_PRECISION(-20, -40));
    vec result = flip_sign(magnitude(rounded(long_expm1(larger(x, floor)))), x);
    mask covered = is_between(magnitude(x), LEAST_ARGUMENT, REAL_MAX) & (x <= EXP_LIMIT);
    return completed_but_zero(result, covered, general_expm1, x, raised);
}

/* With `e = exp(|x|) - 1`, this is `(e + e / (e + 1)) / 2`, in which nothing cancels. */
INLINE vec fast_sinh(vec x, unsigned *raised) {
    pair e = normalised(long_expm1(magnitude(x)));
    pair ratio = pair_quotient(e, plus_low(positive_sum(e.high, splat(1)), e.low));
    vec result = rounded(plus_low(ordered_sum(e.high, ratio.high), e.low + ratio.low)) * (real)0.5;
    mask covered = is_between(magnitude(x), LEAST_ARGUMENT, EXP_LIMIT);
    return completed_but_zero(flip_sign(result, x), covered, general_sinh, x, raised);
}

INLINE vec fast_cosh(vec x, unsigned *raised) {
    reduced_power reduced = reduce_power(magnitude(x));
    pair up = normalised(small_exp(reduced.r));
    pair down = pair_quotient(single(splat(1)), up);
    vec up_scale = times_two_to(splat(0.5F), reduced.k);
    vec down_scale = times_two_to(splat(0.5F), -reduced.k);
    pair sum = product_plus(down.high, down_scale, up.high * up_scale);
    vec result = sum.high + fused(up.low, up_scale, fused(down.low, down_scale, sum.low));
    return completed(result, magnitude(x) <= EXP_LIMIT - 1, general_cosh, x, raised);
}

/* With `e = exp(2|x|) - 1`, this is `e / (e + 2)`. It has rounded to 1 by the time `x` is 20. */
INLINE vec fast_tanh(vec x, unsigned *raised) {
    vec size = smaller(magnitude(x), splat(20));
    pair e = normalised(long_expm1(size + size));
    vec result = rounded(pair_quotient(e, plus_low(positive_sum(e.high, splat(2)), e.low)));
    return completed_but_zero(flip_sign(result, x), magnitude(x) >= LEAST_ARGUMENT, general_tanh, x,
                              raised);
}

#endif
