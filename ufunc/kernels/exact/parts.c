/* Taking floats apart, mostly one at a time by libm: remainders, whole parts, exponents,
 * neighbours. */
#include "ufunc/kernels/exact/unpaired.h"

#include <limits.h>
#include <tgmath.h>

#include "ufunc/kernels/exact/packed.h"
#include "ufunc/kernels/exact/raise.h"
#include "ufunc/kernels/exact/widened.h"

static inline int clamp_exponent(int64_t exponent) {
    return exponent > INT_MAX ? INT_MAX : exponent < INT_MIN ? INT_MIN : (int)exponent;
}

#define T float
#define BITS int32_t
#define EPSILON FLT_EPSILON
#define TRUE_MIN FLT_TRUE_MIN
#define SUFFIX float32
#include "ufunc/kernels/exact/parts.inc"

#define T double
#define BITS int64_t
#define EPSILON DBL_EPSILON
#define TRUE_MIN DBL_TRUE_MIN
#define SUFFIX float64
#include "ufunc/kernels/exact/parts.inc"

#define T uint16_t
#define SUFFIX float16

WIDENED_LOOP(fmod, 2, 1)
WIDENED_LOOP(remainder, 2, 1)
WIDENED_LOOP(floor_divide, 2, 1)
WIDENED_LOOP(divmod, 2, 2)
WIDENED_LOOP(modf, 1, 2)

static inline T NAME(frexp)(T a, int32_t *exponent) {
    return rw_float_to_half(frexp_float32(rw_half_to_float(a), exponent));
}
UNARY_PAIR_LOOP(frexp, int32_t)

static inline T NAME(ldexp)(T a, int64_t exponent) {
    return rw_float_to_half(ldexp_float32(rw_half_to_float(a), exponent));
}
static inline T NAME(ldexp_int32)(T a, int32_t exponent) { return NAME(ldexp)(a, exponent); }
BINARY_WALK(ldexp, T, int64_t, T, STRIDED)
BINARY_WALK(ldexp_int32, T, int32_t, T, STRIDED)

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7C00, HALF_NAN = 0x7E00 };

/* Unlike C's, NumPy's float16 version keeps the first of two zeros, and never underflows. */
static inline T NAME(nextafter)(T a, T b) {
    const float from = rw_half_to_float(a), to = rw_half_to_float(b);
    if (isunordered(from, to))
        return HALF_NAN;
    if (from == to)
        return a;
    if (from == 0)
        return (T)((b & HALF_SIGN) | 1);
    const T next = (T)(!signbit(to - from) == !signbit(from) ? a + 1 : a - 1);
    if ((next & ~HALF_SIGN) == HALF_INFINITY)
        raise_overflow();
    return next;
}
STRIDED_BINARY_LOOP(nextafter)

/* For float16 alone, NumPy measures upwards and not away from zero. */
static inline T NAME(spacing)(T a) {
    if ((a & HALF_INFINITY) == HALF_INFINITY) {
        raise_invalid();
        return HALF_NAN;
    }
    const T next = NAME(nextafter)(a, HALF_INFINITY);
    return rw_float_to_half(rw_half_to_float(next) - rw_half_to_float(a));
}
STRIDED_UNARY_LOOP(spacing)

// clang-format off
#define ROWS(letter, suffix)                                                                       \
    ROW(fmod, TWO_TO_ONE(letter), fmod, suffix, RW_LOOP_COSTLY),                                   \
    ROW(remainder, TWO_TO_ONE(letter), remainder, suffix, RW_LOOP_COSTLY),                         \
    ROW(floor_divide, TWO_TO_ONE(letter), floor_divide, suffix, RW_LOOP_COSTLY),                   \
    ROW(divmod, TWO_TO_TWO(letter), divmod, suffix, RW_LOOP_COSTLY),                               \
    ROW(modf, letter "->" letter letter, modf, suffix, RW_LOOP_COSTLY),                            \
    ROW(frexp, letter "->" letter "i", frexp, suffix, RW_LOOP_COSTLY),                             \
    ROW(ldexp, letter "i->" letter, ldexp_int32, suffix, RW_LOOP_COSTLY),                          \
    ROW(ldexp, letter "l->" letter, ldexp, suffix, RW_LOOP_COSTLY),                                \
    ROW(nextafter, TWO_TO_ONE(letter), nextafter, suffix, RW_LOOP_COSTLY),                         \
    ROW(spacing, ONE_TO_ONE(letter), spacing, suffix, RW_LOOP_COSTLY)
// clang-format on

/* Coming last, the float16 rows of ldexp are sorted in among the others as NumPy has them. */
static const rw_kernel_row rows[] = {ROWS("f", float32), ROWS("d", float64), ROWS("e", float16)};

EXPORT_TABLE(rw_parts_kernels, rows);
