/* Included once per width, with T (unsigned) and SUFFIX defined. */

static inline T NAME(add)(T a, T b) { return (T)(a + b); }
static inline T NAME(subtract)(T a, T b) { return (T)(a - b); }
/* The first factor keeps a short type from being promoted to int, which could overflow. */
static inline T NAME(multiply)(T a, T b) { return (T)(1U * a * b); }
static inline T NAME(bitwise_and)(T a, T b) { return a & b; }
static inline T NAME(bitwise_or)(T a, T b) { return a | b; }
static inline T NAME(bitwise_xor)(T a, T b) { return a ^ b; }
SYMMETRIC_LOOP(add)
BINARY_LOOP(subtract)
SYMMETRIC_LOOP(multiply)
SYMMETRIC_LOOP(bitwise_and)
SYMMETRIC_LOOP(bitwise_or)
SYMMETRIC_LOOP(bitwise_xor)

/* Read as unsigned, a negative count is too wide as well. */
static inline T NAME(left_shift)(T a, T count) {
#if defined(__clang__) && defined(__x86_64__) && !defined(__AVX2__)
    stay_scalar(); /* its SSE2 code makes the power of two as a float, and raises `invalid` */
#endif
    const T width = 8 * sizeof(T), kept = count < width ? (T)-1 : 0;
    return (T)(a << (count & (width - 1))) & kept;
}
BINARY_LOOP(left_shift)

static inline T NAME(copy)(T a) { return a; }
static inline T NAME(negative)(T a) { return (T)-a; }
static inline T NAME(invert)(T a) { return (T)~a; }
static inline T NAME(square)(T a) { return NAME(multiply)(a, a); }
UNARY_LOOP(copy)
UNARY_LOOP(negative)
UNARY_LOOP(invert)
UNARY_LOOP(square)

static inline boolean NAME(equal)(T a, T b) { return a == b; }
static inline boolean NAME(not_equal)(T a, T b) { return a != b; }
EQUALITY_LOOP(equal)
EQUALITY_LOOP(not_equal)

static inline boolean NAME(never)(__attribute__((unused)) T a) { return 0; }
static inline boolean NAME(always)(__attribute__((unused)) T a) { return 1; }
TEST_LOOP(never)
TEST_LOOP(always)

static inline boolean NAME(is_true)(T a) { return a != 0; }
#include "ufunc/kernels/exact/logical.inc"

#define OP add
#include "ufunc/kernels/exact/any_order.inc"
#define OP multiply
#include "ufunc/kernels/exact/any_order.inc"
#define OP bitwise_and
#include "ufunc/kernels/exact/any_order.inc"
#define OP bitwise_or
#include "ufunc/kernels/exact/any_order.inc"
#define OP bitwise_xor
#include "ufunc/kernels/exact/any_order.inc"
#define OP subtract
#include "ufunc/kernels/exact/one_by_one.inc"

#undef T
#undef SUFFIX
