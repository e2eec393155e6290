/* Fast paths of the circular functions and their inverses. */
#ifndef RW_UFUNC_KERNELS_MATH_CIRCULAR_H
#define RW_UFUNC_KERNELS_MATH_CIRCULAR_H

#include "ufunc/kernels/math/pair.h"

/* A positive angle as `quadrant * pi/2 + r`, and the sine and cosine of `r`. */
typedef struct reduced_angle {
    vec sine, cosine;
    words quadrant;
    mask covered;
} reduced_angle;

INLINE reduced_angle reduce_angle(vec angle) {
    vec shifted = fused(angle, splat((real)M_2_PI), ROUNDER);
    vec minus_k = ROUNDER - shifted;
    pair r = product_plus(minus_k, HALF_PI.low, fused(minus_k, HALF_PI.high, angle));
    vec z = r.high * r.high;

    /* `r.low` enters through the derivative, of which the first term is enough. */
    pair start = product_plus(r.high * (real)-0.5, r.high, splat(1));
    vec sine_tail = fused(r.high * z, POLYNOMIAL(sin, z), r.low * start.high);
    vec cosine_tail = fused(z * z, POLYNOMIAL(cos, z), fused(-r.high, r.low, start.low));

    /*
     * Two parts of pi/2 leave an error in `r` that is in proportion to the angle. So one test
     * refuses angles that are huge, too near a multiple of pi/2, subnormal or not finite.
     */
    vec least = fused(angle, splat(BY_PRECISION(0x1p-19F, 0x1p-42)), splat(REAL_MIN));
    return (reduced_angle){r.high + sine_tail, start.high + cosine_tail, (words)shifted,
                           magnitude(r.high) > least};
}

/* Moves bit `n` of the quadrant to the sign's place. */
INLINE vec quadrant_bit(words quadrant, int n) { return (vec)(quadrant << (REAL_BITS - 1 - n)); }

INLINE vec sine_of(reduced_angle a, vec sign) {
    vec value = choose_by_sign(quadrant_bit(a.quadrant, 0), a.cosine, a.sine);
    return flip_sign(value, (vec)((words)quadrant_bit(a.quadrant, 1) ^ (words)sign));
}

INLINE vec cosine_of(reduced_angle a) {
    vec value = choose_by_sign(quadrant_bit(a.quadrant, 0), a.sine, a.cosine);
    return flip_sign(value, quadrant_bit(a.quadrant + 1, 1));
}

INLINE vec fast_sin(vec x, unsigned *raised) {
    reduced_angle a = reduce_angle(magnitude(x));
    return completed_but_zero(sine_of(a, x), a.covered, general_sin, x, raised);
}

INLINE vec fast_cos(vec x, unsigned *raised) {
    reduced_angle a = reduce_angle(magnitude(x));
    return completed_but_zero(cosine_of(a), a.covered, general_cos, x, raised);
}

/* `quadrants * pi/2 + angle`, for 0 to 2 quadrants in steps of a half. */
INLINE vec add_quadrants(vec quadrants, pair angle) {
    vec high = fused(quadrants, HALF_PI.high, angle.high);
    vec low = fused(quadrants, HALF_PI.high, -high) + angle.high;
    return high + (fused(quadrants, HALF_PI.low, low) + angle.low);
}

/* The angle of the point `(run, rise)`, both positive; pi less that if `sign` is negative. */
INLINE vec angle_of(vec rise, vec run, vec sign) {
    mask steep = rise > run;
    vec small = smaller(rise, run);
    vec big = larger(rise, run);

    /* Near the diagonal, measure from it. The subtraction is then exact, and `|t| <= 1/2`. */
    mask diagonal = small + small > big;
    vec top = small - only(diagonal, big);
    vec side = (vec)((words)steep ^ (words)sign);
    pair t = pair_quotient(single(flip_sign(top, side)), ordered_sum(big, only(diagonal, small)));
    vec z = t.high * t.high;
    t.low = fused(z, fused(t.high, POLYNOMIAL(arctan, z), -t.low), t.low);

    vec quadrants = choose(diagonal, splat(0.5F), only(steep, splat(1)));
    return add_quadrants(choose_by_sign(sign, 2 - quadrants, quadrants), t);
}

/* Quotients of these are normal, and so are their rounding errors. */
INLINE mask is_moderate(vec size) {
    real limit = BY_PRECISION(0x1p48F, 0x1p480);
    return is_between(size, 1 / limit, limit);
}

INLINE vec fast_arctan(vec x, unsigned *raised) {
    vec result = flip_sign(angle_of(magnitude(x), splat(1), splat(0)), x);
    return completed_but_zero(result, is_moderate(magnitude(x)), general_arctan, x, raised);
}

/* Lanes whose operands are moderate or zero, but not both zero. */
INLINE mask are_moderate(vec x, vec y) {
    mask covered = is_moderate(x) & is_moderate(y);
    if (__builtin_expect(all(covered), 1))
        return covered;
    return covered | (is_moderate(x) & (y == 0)) | (is_moderate(y) & (x == 0));
}

INLINE vec fast_arctan2(vec y, vec x, unsigned *raised) {
    vec result = flip_sign(angle_of(magnitude(y), magnitude(x), x), y);
    return completed_binary(result, are_moderate(magnitude(y), magnitude(x)), general_arctan2, y, x,
                            raised);
}

/* `asin(size)` up to a half, and above it `acos(size) = 2 asin(sqrt((1 - size) / 2))`. */
INLINE pair small_arc(vec size, mask upper) {
    vec z = choose(upper, fused(size, splat(-0.5F), splat(0.5F)), size * size);
    pair chord = pair_root(single(4 * z));
    vec t = choose(upper, chord.high, size);
    return (pair){t, fused(t * z, POLYNOMIAL(arcsin, z), only(upper, chord.low))};
}

INLINE pair flip_pair(pair x, vec sign) {
    return (pair){flip_sign(x.high, sign), flip_sign(x.low, sign)};
}

INLINE vec fast_arcsin(vec x, unsigned *raised) {
    vec size = magnitude(x);
    mask upper = size > (real)0.5;
    vec result =
        add_quadrants(only(upper, splat(1)), flip_pair(small_arc(size, upper), (vec)upper));
    return completed_but_zero(flip_sign(result, x), is_between(size, REAL_MIN, 1), general_arcsin,
                              x, raised);
}

INLINE vec fast_arccos(vec x, unsigned *raised) {
    vec size = magnitude(x);
    mask upper = size > (real)0.5;
    vec quadrants = choose(upper, only(x < 0, splat(2)), splat(1));
    vec result =
        add_quadrants(quadrants, flip_pair(small_arc(size, upper), (vec)((mask)x ^ ~upper)));
    return completed(result, size <= 1, general_arccos, x, raised);
}

INLINE vec fast_hypot(vec x, vec y, unsigned *raised) {
    vec big = larger(magnitude(x), magnitude(y));
    vec small = smaller(magnitude(x), magnitude(y));
    pair square = product(big, big);
    vec result = rounded(pair_root(plus_low(product_plus(small, small, square.high), square.low)));
    vec size = magnitude(x) + magnitude(y);
    return completed_binary(result, is_moderate(size) | (size == 0), general_hypot, x, y, raised);
}

#endif
