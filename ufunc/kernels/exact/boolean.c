/* Loops on bool. */
#include "ufunc/kernels/exact/walk.h"

#define T boolean
#define SUFFIX truth

static inline T NAME(copy)(T a) { return a != 0; }
static inline T NAME(invert)(T a) { return a == 0; }
static inline T NAME(never)(__attribute__((unused)) T a) { return 0; }
static inline T NAME(always)(__attribute__((unused)) T a) { return 1; }
UNARY_LOOP(copy)
UNARY_LOOP(invert)
UNARY_LOOP(never)
UNARY_LOOP(always)

static inline T NAME(both)(T a, T b) { return (a != 0) & (b != 0); }
static inline T NAME(either)(T a, T b) { return (a | b) != 0; }
static inline T NAME(not_equal)(T a, T b) { return (a == 0) ^ (b == 0); }
static inline T NAME(equal)(T a, T b) { return (a == 0) ^ (b != 0); }
static inline T NAME(less)(T a, T b) { return (a == 0) & (b != 0); }
static inline T NAME(less_equal)(T a, T b) { return (a == 0) | (b != 0); }
SYMMETRIC_LOOP(both)
SYMMETRIC_LOOP(either)
SYMMETRIC_LOOP(not_equal)
SYMMETRIC_LOOP(equal)
BINARY_LOOP(less)
BINARY_LOOP(less_equal)
SWAPPED_LOOP(greater, less)
SWAPPED_LOOP(greater_equal, less_equal)

static inline T NAME(clip)(T a, T low, T high) { return NAME(both)(NAME(either)(a, low), high); }
CLIP_WALK(clip, STRIDED)

#define OP both
#include "ufunc/kernels/exact/any_order.inc"
#define OP either
#include "ufunc/kernels/exact/any_order.inc"
#define OP not_equal
#include "ufunc/kernels/exact/any_order.inc"

#define UNARY_ROW(ufunc, op) ROW(ufunc, ONE_TO_ONE("?"), op, truth, QUIET)
#define BINARY_ROW(ufunc, op) FOLD_ROW(ufunc, TWO_TO_ONE("?"), op, truth, QUIET_EXACT)

static const rw_kernel_row rows[] = {
    UNARY_ROW(absolute, copy),
    UNARY_ROW(ceil, copy),
    UNARY_ROW(floor, copy),
    UNARY_ROW(trunc, copy),
    UNARY_ROW(invert, invert),
    UNARY_ROW(logical_not, invert),
    BINARY_ROW(multiply, both),
    BINARY_ROW(minimum, both),
    BINARY_ROW(fmin, both),
    BINARY_ROW(logical_and, both),
    BINARY_ROW(bitwise_and, both),
    BINARY_ROW(add, either),
    BINARY_ROW(maximum, either),
    BINARY_ROW(fmax, either),
    BINARY_ROW(logical_or, either),
    BINARY_ROW(bitwise_or, either),
    BINARY_ROW(logical_xor, not_equal),
    BINARY_ROW(bitwise_xor, not_equal),
    EQUALITY_ROWS(TWO_TO_ONE("?"), truth),
    ORDER_ROWS(TWO_TO_ONE("?"), truth, QUIET),
    CLASS_ROWS("?", truth, never, never, always),
    ROW(clip, THREE_TO_ONE("?"), clip, truth, QUIET),
};

EXPORT_TABLE(rw_boolean_kernels, rows);
