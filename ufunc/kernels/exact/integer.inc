/* Included once per integer type, with T, UNSIGNED and SUFFIX defined. */
#include "ufunc/kernels/exact/sign.inc"

static inline boolean NAME(less)(T a, T b) { return a < b; }
static inline boolean NAME(less_equal)(T a, T b) { return a <= b; }
COMPARISON_LOOP(less)
COMPARISON_LOOP(less_equal)
SWAPPED_LOOP(greater, less)
SWAPPED_LOOP(greater_equal, less_equal)

static inline T NAME(minimum)(T a, T b) { return a < b ? a : b; }
static inline T NAME(maximum)(T a, T b) { return a > b ? a : b; }
static inline T NAME(clip)(T a, T low, T high) {
    return NAME(minimum)(NAME(maximum)(a, low), high);
}
SYMMETRIC_LOOP(minimum)
SYMMETRIC_LOOP(maximum)
CLIP_WALK(clip, VECTORISED)

static inline T NAME(absolute)(T a) { return (T)NAME(magnitude)(a); }
static inline T NAME(sign)(T a) { return (T)((a > 0) - NAME(is_negative)(a)); }
static inline uint8_t NAME(bitwise_count)(T a) {
    return (uint8_t)__builtin_popcountll(NAME(magnitude)(a));
}
UNARY_LOOP(absolute)
UNARY_LOOP(sign)
UNARY_WALK(bitwise_count, T, uint8_t, STRIDED)

/* A count that is negative or too wide leaves only copies of the sign. */
static inline T NAME(right_shift)(T a, T count) {
    const UNSIGNED last = 8 * sizeof(T) - 1;
    const bool too_wide = (UNSIGNED)count > last;
    const T kept = too_wide && !NAME(is_negative)((T)-1) ? 0 : (T)-1;
    return (T)(a >> (too_wide ? last : (UNSIGNED)count)) & kept;
}
BINARY_LOOP(right_shift)

#define OP minimum
#include "ufunc/kernels/exact/any_order.inc"
#define OP maximum
#include "ufunc/kernels/exact/any_order.inc"

#undef T
#undef UNSIGNED
#undef SUFFIX
