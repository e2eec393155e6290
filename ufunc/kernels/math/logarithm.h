/* Fast paths of the logarithms and the inverse hyperbolic functions. */
#ifndef RW_UFUNC_KERNELS_MATH_LOGARITHM_H
#define RW_UFUNC_KERNELS_MATH_LOGARITHM_H

#include "ufunc/kernels/math/exponential.h"

/* A positive normal number as `2^k (1 + f)`, with `1 + f` within a factor of sqrt(2) of 1. */
typedef struct reduced_number {
    vec k, f;
} reduced_number;

INLINE reduced_number reduce_number(vec x) {
    words least = (words)splat((real)M_SQRT1_2);
    words shifted = (words)x + ((words)splat(1) - least);
    words fraction = shifted & (((natural)1 << FRACTION_BITS) - 1);
    vec biased = (vec)((shifted >> FRACTION_BITS) | (words)ROUNDER);
    return (reduced_number){biased - (ROUNDER + BY_PRECISION(127, 1023)),
                            (vec)(fraction + least) - 1};
}

/* `k ln 2 + rest` */
INLINE pair add_octaves(vec k, pair rest) {
    vec high = fused(k, LN_2.high, rest.high);
    vec low = fused(k, LN_2.high, -high) + rest.high;
    return (pair){high, fused(k, LN_2.low, low) + rest.low};
}

/*
 * With `s = f / (2 + f)`, `log(1 + f) = 2 atanh s` and `2s = f - f^2/2 + s f^2/2`. The rounded
 * quotient `s` is thus kept out of the two leading terms.
 */
INLINE pair log_of(reduced_number x) {
    vec s = x.f / (2 + x.f);
    vec z = s * s;
    vec half = x.f * (real)0.5;
    pair result = product_plus(-half, x.f, x.f);
    result.low = fused(s, fused(z, POLYNOMIAL(log, z), half * x.f), result.low);
    return add_octaves(x.k, result);
}

INLINE mask is_positive_normal(vec x) { return is_between(x, REAL_MIN, REAL_MAX); }

INLINE vec fast_log(vec x, unsigned *raised) {
    return completed(rounded(log_of(reduce_number(x))), is_positive_normal(x), general_log, x,
                     raised);
}

INLINE vec fast_log2(vec x, unsigned *raised) {
    vec result = rounded(pair_product(log_of(reduce_number(x)), LOG2_E));
    return completed(result, is_positive_normal(x), general_log2, x, raised);
}

INLINE vec fast_log10(vec x, unsigned *raised) {
    vec result = rounded(pair_product(log_of(reduce_number(x)), LOG10_E));
    return completed(result, is_positive_normal(x), general_log10, x, raised);
}

/* `log(1 + x + low)`, where `low` is below the last bit of `x`. */
INLINE pair long_log1p(vec x, vec low) {
    pair sum = positive_sum(x, splat(1));
    reduced_number reduced = reduce_number(sum.high);
    /* Near zero, `x` is itself the reduced argument. */
    reduced.f = choose(reduced.k == 0, x, reduced.f);
    return plus_low(log_of(reduced), (only(reduced.k != 0, sum.low) + low) / sum.high);
}

INLINE vec fast_log1p(vec x, unsigned *raised) {
    vec result = flip_sign(magnitude(rounded(long_log1p(x, splat(-0.0F)))), x);
    return completed_but_zero(result, is_normal(x) & (x > -1), general_log1p, x, raised);
}

INLINE vec log_of_pair(pair x) {
    return rounded(plus_low(log_of(reduce_number(x.high)), x.low / x.high));
}

/* `1 + size` has too few bits for a small `size`, and there two terms of the series are enough. */
INLINE vec odd_series_if_small(vec result, vec x, real cubic) {
    vec series = fused(x, x * x * cubic, x);
    return choose(magnitude(x) < BY_PRECISION(0x1p-7F, 0x1p-15), flip_sign(magnitude(series), x),
                  flip_sign(result, x));
}

#define SQUARE_LIMIT BY_PRECISION(0x1p60F, 0x1p500)

INLINE vec fast_arcsinh(vec x, unsigned *raised) {
    vec size = magnitude(x);
    pair square = product(size, size);
    pair slant = pair_root(plus_low(positive_sum(square.high, splat(1)), square.low));
    vec result = log_of_pair(plus_low(ordered_sum(slant.high, size), slant.low));
    result = odd_series_if_small(result, x, (real)(-1.0 / 6));
    return completed_but_zero(result, is_between(size, REAL_MIN, SQUARE_LIMIT), general_arcsinh, x,
                              raised);
}

INLINE vec fast_arccosh(vec x, unsigned *raised) {
    pair square = product(x, x);
    pair slant = pair_root(normalised(plus_low(ordered_sum(square.high, splat(-1)), square.low)));
    vec result = log_of_pair(plus_low(ordered_sum(x, slant.high), slant.low));
    return completed(result, is_between(x, 1, SQUARE_LIMIT), general_arccosh, x, raised);
}

INLINE vec fast_arctanh(vec x, unsigned *raised) {
    vec size = magnitude(x);
    pair ratio = pair_quotient(ordered_sum(splat(1), size), ordered_sum(splat(1), -size));
    vec result = odd_series_if_small(log_of_pair(ratio) * (real)0.5, x, (real)(1.0 / 3));
    mask covered = is_between(size, REAL_MIN, 1 - BY_PRECISION(FLT_EPSILON, DBL_EPSILON));
    return completed_but_zero(result, covered, general_arctanh, x, raised);
}

/* The logarithm with about ten bits to spare, which an exponent can use up. Normalised. */
INLINE pair long_log(vec x) {
    reduced_number reduced = reduce_number(x);
    pair s = pair_quotient(single(reduced.f), ordered_sum(splat(2), reduced.f));
    pair z = product(s.high, s.high);
    pair factor = product_plus(z.high, POLYNOMIAL(long_log, z.high), TWO_THIRDS.high);
    pair tail = pair_product(scaled_pair(z, s.high), plus_low(factor, TWO_THIRDS.low));
    pair sum = ordered_sum(s.high + s.high, tail.high);
    vec slope = fused(fused(z.high, z.high, z.high), splat(2), splat(2));
    return add_octaves(reduced.k, plus_low(sum, fused(s.low, slope, tail.low)));
}

#endif
