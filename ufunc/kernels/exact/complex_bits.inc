/*
 * Included once per complex type, with PART_BITS (an unsigned integer as wide as a part),
 * PART_SUFFIX and SUFFIX defined.
 */

typedef struct {
    PART_BITS re, im;
} NAME(pair);

#define T NAME(pair)
#define PART(op) RW_JOIN(op, PART_SUFFIX)

static inline T NAME(copy)(T a) { return (T){a.re, a.im}; }
static inline T NAME(negative)(T a) { return (T){PART(negative)(a.re), PART(negative)(a.im)}; }
static inline T NAME(conjugate)(T a) { return (T){a.re, PART(negative)(a.im)}; }
UNARY_LOOP(copy)
UNARY_LOOP(negative)
UNARY_LOOP(conjugate)

static inline boolean NAME(is_nan)(T a) { return PART(is_nan)(a.re) | PART(is_nan)(a.im); }
static inline boolean NAME(is_infinite)(T a) {
    return PART(is_infinite)(a.re) | PART(is_infinite)(a.im);
}
static inline boolean NAME(is_finite)(T a) { return PART(is_finite)(a.re) & PART(is_finite)(a.im); }
static inline boolean NAME(is_true)(T a) { return PART(is_true)(a.re | a.im); }
UNARY_WALK(is_nan, T, boolean, STRIDED)
UNARY_WALK(is_infinite, T, boolean, STRIDED)
UNARY_WALK(is_finite, T, boolean, STRIDED)
#include "ufunc/kernels/exact/logical.inc"

static inline boolean NAME(equal)(T a, T b) {
    return PART(equal)(a.re, b.re) & PART(equal)(a.im, b.im);
}
static inline boolean NAME(not_equal)(T a, T b) { return !NAME(equal)(a, b); }
STRIDED_COMPARISON_LOOP(equal)
STRIDED_COMPARISON_LOOP(not_equal)

/* By real part, then imaginary part. Inlined, it makes the compiler copy each loop many times. */
__attribute__((noinline)) static boolean NAME(sorts_before)(T a, T b) {
    return PART(equal)(a.re, b.re) ? PART(less)(a.im, b.im) : PART(less)(a.re, b.re);
}

/* Unlike the real comparisons, these warn in NumPy when the parts that decide hold a NaN. */
static inline boolean NAME(less)(T a, T b) {
    const bool tie = PART(equal)(a.re, b.re);
    if (PART(is_nan)(tie ? a.im : a.re) | PART(is_nan)(tie ? b.im : b.re))
        raise_invalid();
    return !NAME(is_nan)(a) && !NAME(is_nan)(b) && NAME(sorts_before)(a, b);
}

static inline boolean NAME(less_equal)(T a, T b) { return NAME(less)(a, b) | NAME(equal)(a, b); }
STRIDED_COMPARISON_LOOP(less)
STRIDED_COMPARISON_LOOP(less_equal)
SWAPPED_LOOP(greater, less)
SWAPPED_LOOP(greater_equal, less_equal)

/* The first operand wins a tie, and wins between two NaNs, so these are associative. */
static inline T NAME(minimum)(T a, T b) {
    return !NAME(is_nan)(a) && (NAME(is_nan)(b) || NAME(sorts_before)(b, a)) ? b : a;
}
static inline T NAME(maximum)(T a, T b) {
    return !NAME(is_nan)(a) && (NAME(is_nan)(b) || NAME(sorts_before)(a, b)) ? b : a;
}
static inline T NAME(fmin)(T a, T b) {
    return !NAME(is_nan)(b) && (NAME(is_nan)(a) || NAME(sorts_before)(b, a)) ? b : a;
}
static inline T NAME(fmax)(T a, T b) {
    return !NAME(is_nan)(b) && (NAME(is_nan)(a) || NAME(sorts_before)(a, b)) ? b : a;
}
STRIDED_BINARY_LOOP(minimum)
STRIDED_BINARY_LOOP(maximum)
STRIDED_BINARY_LOOP(fmin)
STRIDED_BINARY_LOOP(fmax)

/* NumPy's clip looks at a bound's imaginary part, NaN or not, only when the real parts tie. */
static inline T NAME(clip)(T a, T low, T high) {
    const T raised = NAME(is_nan)(a) || NAME(sorts_before)(low, a) ? a : low;
    return NAME(is_nan)(raised) || NAME(sorts_before)(raised, high) ? raised : high;
}
CLIP_WALK(clip, STRIDED)

#undef T
#undef PART
#undef PART_BITS
#undef PART_SUFFIX
#undef SUFFIX
