/* Arithmetic and rounding of real floats. */
#define UNROLLED _Pragma("GCC unroll 4")

#include <float.h>
#include <string.h>
#include <tgmath.h>

#include "ufunc/kernels/exact/packed.h"
#include "ufunc/kernels/exact/widened.h"

enum {
    LEAF = RW_SCAN_RADIX,
    CHAINS = 2,    /* vectors of leaves that a scan takes on together, to hide latency */
    SUBTREE = 4096 /* the most values whose partial totals are held at once */
};

/*
 * A tree reads STREAMS streams side by side, and one of products RUNS pairs of them. Zen 5 is
 * fastest on one stream that is prefetched LEAD_BYTES ahead, or for columns a band of rows ahead.
 * Zen 3 is fastest on many, with only the next BRIDGE_BYTES of each prefetched, so that memory does
 * not idle while totals are added.
 */
#ifdef __AVX512F__
enum { STREAMS = 1, RUNS = 1, LEAD_BYTES = 4096, BRIDGE_BYTES = 0 };
#else
enum { STREAMS = 8, RUNS = 4, LEAD_BYTES = 0, BRIDGE_BYTES = 512 };
#endif

#define T float
#define BITS int32_t
#define EPSILON FLT_EPSILON
#define SUFFIX float32
#include "ufunc/kernels/exact/real.inc"

#define T double
#define BITS int64_t
#define EPSILON DBL_EPSILON
#define SUFFIX float64
#include "ufunc/kernels/exact/real.inc"

WIDENED_LOOP(sum, 2, 1)
WIDENED_LOOP(difference, 2, 1)
WIDENED_LOOP(product, 2, 1)
WIDENED_LOOP(quotient, 2, 1)
WIDENED_LOOP(square, 1, 1)
WIDENED_LOOP(reciprocal, 1, 1)
WIDENED_LOOP(sqrt, 1, 1)
WIDENED_LOOP(radians, 1, 1)
WIDENED_LOOP(degrees, 1, 1)
WIDENED_LOOP(rint, 1, 1)
WIDENED_LOOP(trunc, 1, 1)
WIDENED_LOOP(floor, 1, 1)
WIDENED_LOOP(ceil, 1, 1)

// clang-format off
#define ROWS(letter, suffix, row_with_folds, arithmetic_flags)                                     \
    row_with_folds(add, TWO_TO_ONE(letter), sum, suffix, RW_LOOP_ADDS | (arithmetic_flags)),       \
    row_with_folds(multiply, TWO_TO_ONE(letter), product, suffix,                                  \
                   RW_LOOP_MULTIPLIES | (arithmetic_flags)),                                       \
    row_with_folds(subtract, TWO_TO_ONE(letter), difference, suffix,                               \
                   RW_LOOP_SUBTRACTS | (arithmetic_flags)),                                        \
    row_with_folds(divide, TWO_TO_ONE(letter), quotient, suffix,                                   \
                   RW_LOOP_DIVIDES | (arithmetic_flags)),                                          \
    ROW(square, ONE_TO_ONE(letter), square, suffix, RW_LOOP_MULTIPLIES),                           \
    ROW(reciprocal, ONE_TO_ONE(letter), reciprocal, suffix, 0),                                    \
    ROW(sqrt, ONE_TO_ONE(letter), sqrt, suffix, 0),                                                \
    ROW(radians, ONE_TO_ONE(letter), radians, suffix, 0),                                          \
    ROW(deg2rad, ONE_TO_ONE(letter), radians, suffix, 0),                                          \
    ROW(degrees, ONE_TO_ONE(letter), degrees, suffix, 0),                                          \
    ROW(rad2deg, ONE_TO_ONE(letter), degrees, suffix, 0),                                          \
    ROW(rint, ONE_TO_ONE(letter), rint, suffix, 0),                                                \
    ROW(trunc, ONE_TO_ONE(letter), trunc, suffix, 0),                                              \
    ROW(floor, ONE_TO_ONE(letter), floor, suffix, 0),                                              \
    ROW(ceil, ONE_TO_ONE(letter), ceil, suffix, 0)
// clang-format on

static const rw_kernel_row rows[] = {
    ROWS("e", float16, ROW, RW_LOOP_WIDENS),
    ROWS("f", float32, FOLD_ROW, 0),
    ROWS("d", float64, FOLD_ROW, 0),
};

EXPORT_TABLE(rw_real_kernels, rows);
