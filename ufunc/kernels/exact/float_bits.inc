/*
 * Included once per float type, with T and SIGNED (integers of its width), FRACTION_BITS and SUFFIX
 * defined.
 */

#define SIGN_BIT ((T)((T)1 << (8 * sizeof(T) - 1)))
#define FRACTION ((T)(((T)1 << FRACTION_BITS) - 1))
#define INFINITE ((SIGNED)(SIGN_BIT - 1 - FRACTION))
#define ONE ((T)((INFINITE >> 1) & INFINITE))

static inline T NAME(copy)(T a) { return a; }
static inline T NAME(negative)(T a) { return a ^ SIGN_BIT; }
static inline T NAME(absolute)(T a) { return a & (T)~SIGN_BIT; }
static inline T NAME(copysign)(T a, T b) { return NAME(absolute)(a) | (b & SIGN_BIT); }
UNARY_LOOP(copy)
UNARY_LOOP(negative)
UNARY_LOOP(absolute)
BINARY_LOOP(copysign)

static inline boolean NAME(is_nan)(T a) { return (SIGNED)NAME(absolute)(a) > INFINITE; }
static inline boolean NAME(is_infinite)(T a) { return (SIGNED)NAME(absolute)(a) == INFINITE; }
static inline boolean NAME(is_finite)(T a) { return (SIGNED)NAME(absolute)(a) < INFINITE; }
static inline boolean NAME(has_sign)(T a) { return (SIGNED)a < 0; }
static inline boolean NAME(is_true)(T a) { return NAME(absolute)(a) != 0; }
TEST_LOOP(is_nan)
TEST_LOOP(is_infinite)
TEST_LOOP(is_finite)
TEST_LOOP(has_sign)
#include "ufunc/kernels/exact/logical.inc"

static inline T NAME(sign)(T a) {
    const T unit = NAME(is_true)(a) ? NAME(copysign)(ONE, a) : 0;
    return NAME(is_nan)(a) ? a : unit;
}
UNARY_LOOP(sign)

static inline T NAME(heaviside)(T a, T at_zero) {
    const T step = NAME(has_sign)(a) ? 0 : ONE;
    const T number = NAME(is_true)(a) ? step : at_zero;
    return NAME(is_nan)(a) ? (T)(INFINITE | (FRACTION + 1) / 2) : number;
}
BINARY_LOOP(heaviside)

/* Rises with the value. Both zeros give 0, and NaNs lie beyond the infinities. */
static inline SIGNED NAME(rank)(T a) { return (SIGNED)(NAME(has_sign)(a) ? SIGN_BIT - a : a); }

/* Given low <= high, this holds only if neither is a NaN. */
static inline boolean NAME(are_numbers)(SIGNED low, SIGNED high) {
    return (low >= -INFINITE) & (high <= INFINITE);
}

static inline boolean NAME(less)(T a, T b) {
    const SIGNED x = NAME(rank)(a), y = NAME(rank)(b);
    return (x < y) & NAME(are_numbers)(x, y);
}

static inline boolean NAME(less_equal)(T a, T b) {
    const SIGNED x = NAME(rank)(a), y = NAME(rank)(b);
    return (x <= y) & NAME(are_numbers)(x, y);
}

static inline boolean NAME(equal)(T a, T b) {
    return (boolean)(NAME(rank)(a) == NAME(rank)(b)) & (NAME(is_nan)(b) ^ 1);
}

static inline boolean NAME(not_equal)(T a, T b) { return !NAME(equal)(a, b); }
#if defined(__AVX2__) && !defined(__AVX512F__) && FRACTION_BITS > 10
#include "ufunc/kernels/exact/compare.inc"
#define FLOAT_COMPARISON(op, walk, how)                                                            \
    static inline boolean NAME(op##_bits)(T a, T b) { return NAME(op)(a, b); }                     \
    walk(op##_bits) PACKED_LOOP(op, 3, NAME(compare)(how, args, count, steps), op##_bits)
#else
#define FLOAT_COMPARISON(op, walk, how) walk(op)
#endif
FLOAT_COMPARISON(less, COMPARISON_LOOP, LESS)
FLOAT_COMPARISON(less_equal, COMPARISON_LOOP, LESS_EQUAL)
FLOAT_COMPARISON(equal, EQUALITY_LOOP, EQUAL)
FLOAT_COMPARISON(not_equal, EQUALITY_LOOP, NOT_EQUAL)
#undef FLOAT_COMPARISON
SWAPPED_LOOP(greater, less)
SWAPPED_LOOP(greater_equal, less_equal)

/*
 * Extrema pick by a total order of all bit patterns, so no grouping or order of a fold can change
 * the result. In it -0 is below +0, and a shift that wraps around puts all the NaNs at one end.
 */
static inline T NAME(flip_negative)(T a) { return a ^ (NAME(has_sign)(a) ? (T)~SIGN_BIT : 0); }
static inline SIGNED NAME(nans_high)(T a) { return (SIGNED)(NAME(flip_negative)(a) - FRACTION); }
static inline SIGNED NAME(nans_low)(T a) { return (SIGNED)(NAME(flip_negative)(a) + FRACTION); }

static inline T NAME(minimum)(T a, T b) { return NAME(nans_low)(a) < NAME(nans_low)(b) ? a : b; }
static inline T NAME(maximum)(T a, T b) { return NAME(nans_high)(a) > NAME(nans_high)(b) ? a : b; }
static inline T NAME(fmin)(T a, T b) { return NAME(nans_high)(a) < NAME(nans_high)(b) ? a : b; }
static inline T NAME(fmax)(T a, T b) { return NAME(nans_low)(a) > NAME(nans_low)(b) ? a : b; }
static inline T NAME(clip)(T a, T low, T high) {
    return NAME(minimum)(NAME(maximum)(a, low), high);
}
SYMMETRIC_LOOP(minimum)
SYMMETRIC_LOOP(maximum)
SYMMETRIC_LOOP(fmin)
SYMMETRIC_LOOP(fmax)
CLIP_WALK(clip, VECTORISED)

static inline T NAME(from_nans_high)(SIGNED key) { return NAME(flip_negative)((T)key + FRACTION); }
static inline T NAME(from_nans_low)(SIGNED key) { return NAME(flip_negative)((T)key - FRACTION); }
static inline SIGNED NAME(lower)(SIGNED a, SIGNED b) { return a < b ? a : b; }
static inline SIGNED NAME(higher)(SIGNED a, SIGNED b) { return a > b ? a : b; }

#define KEY nans_low
#define PICK lower
#define OP minimum
#include "ufunc/kernels/exact/any_order.inc"

#define KEY nans_high
#define PICK higher
#define OP maximum
#include "ufunc/kernels/exact/any_order.inc"

#define KEY nans_high
#define PICK lower
#define OP fmin
#include "ufunc/kernels/exact/any_order.inc"

#define KEY nans_low
#define PICK higher
#define OP fmax
#include "ufunc/kernels/exact/any_order.inc"

#undef SIGN_BIT
#undef FRACTION
#undef INFINITE
#undef ONE
#undef T
#undef SIGNED
#undef FRACTION_BITS
#undef SUFFIX
