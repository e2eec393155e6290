/* Included once per float type, with T, BITS, EPSILON and SUFFIX defined. */
#include "ufunc/kernels/exact/pun.inc"

static inline T NAME(difference)(T a, T b) { return a - b; }
static inline T NAME(quotient)(T a, T b) { return a / b; }
BINARY_LOOP(sum)
BINARY_LOOP(difference)
BINARY_LOOP(product)
BINARY_LOOP(quotient)

static inline T NAME(square)(T a) { return a * a; }
static inline T NAME(reciprocal)(T a) { return 1 / a; }
static inline T NAME(sqrt)(T a) { return sqrt(a); }
static inline T NAME(radians)(T a) { return a * ((T)M_PI / 180); }
static inline T NAME(degrees)(T a) { return a * (180 / (T)M_PI); }
UNARY_LOOP(square)
UNARY_LOOP(reciprocal)
UNARY_LOOP(sqrt)
UNARY_LOOP(radians)
UNARY_LOOP(degrees)

#ifdef __AVX2__
/* A last few elements take the same instruction, so that no mode can tell them apart. */
#define ROUNDING_LOOP(op, direction)                                                               \
    LOOP_HEAD(LOOP(op)) {                                                                          \
        OPERAND(const T, a, 0);                                                                    \
        OPERAND(T, out, 1);                                                                        \
        START_WALK;                                                                                \
        for (; DENSE(a) && DENSE(out) && i + PACKED_LANES <= count; i += PACKED_LANES)             \
            INTRINSIC(storeu)                                                                      \
        (out + i, INTRINSIC(round)(INTRINSIC(loadu)(a + i), (direction) | _MM_FROUND_NO_EXC));     \
        THE_REST AT(out) =                                                                         \
            INTRINSIC(round)(INTRINSIC(set1)(AT(a)), (direction) | _MM_FROUND_NO_EXC)[0];          \
    }
ROUNDING_LOOP(rint, _MM_FROUND_CUR_DIRECTION)
ROUNDING_LOOP(trunc, _MM_FROUND_TO_ZERO)
ROUNDING_LOOP(floor, _MM_FROUND_TO_NEG_INF)
ROUNDING_LOOP(ceil, _MM_FROUND_TO_POS_INF)
#undef ROUNDING_LOOP
#else
/*
 * GCC vectorises libm's rounding functions only if it may ignore exceptions. Adding 1 / EPSILON to
 * a smaller magnitude pushes its fraction out, and larger ones have none.
 */
static inline T NAME(nearest)(T magnitude) {
    const T shift = NAME(only_if)(NAME(bits)(magnitude) < NAME(bits)(1 / EPSILON), 1 / EPSILON);
    return fabs((magnitude + shift) - shift); /* rounding downward makes a zero negative */
}

static inline T NAME(round_directed)(T a, bool away_from_zero) {
    const T magnitude = fabs(a), nearest = NAME(nearest)(magnitude);
    const T below = nearest - NAME(only_if)(NAME(bits)(nearest) > NAME(bits)(magnitude), 1);
    const bool inexact = NAME(bits)(nearest) != NAME(bits)(magnitude);
    return copysign(below + NAME(only_if)(away_from_zero & inexact, 1), a);
}

static inline T NAME(rint)(T a) { return copysign(NAME(nearest)(fabs(a)), a); }
static inline T NAME(trunc)(T a) { return NAME(round_directed)(a, false); }
static inline T NAME(floor)(T a) { return NAME(round_directed)(a, NAME(bits)(a) < 0); }
static inline T NAME(ceil)(T a) { return NAME(round_directed)(a, NAME(bits)(a) >= 0); }
UNARY_LOOP(rint)
UNARY_LOOP(trunc)
UNARY_LOOP(floor)
UNARY_LOOP(ceil)
#endif

#include "ufunc/kernels/exact/vector.inc"
#define ADDS
#define OP sum
#define OPERATOR +
#include "ufunc/kernels/exact/fixed_order.inc"
#define OP product
#define OPERATOR *
#include "ufunc/kernels/exact/fixed_order.inc"
#define OP difference
#include "ufunc/kernels/exact/one_by_one.inc"
#define OP quotient
#include "ufunc/kernels/exact/one_by_one.inc"

#undef T
#undef BITS
#undef EPSILON
#undef SUFFIX
