/* Arithmetic and rounding of float32 and float64. */
#include <float.h>
#include <tgmath.h>

#include "ufunc/kernels/exact/walk.h"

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

// clang-format off
#define ROWS(letter, suffix)                                                                       \
    FOLD_ROW(add, TWO_TO_ONE(letter), sum, suffix, 0),                                             \
    FOLD_ROW(multiply, TWO_TO_ONE(letter), product, suffix, 0),                                    \
    ROW(subtract, TWO_TO_ONE(letter), difference, suffix, 0),                                      \
    ROW(divide, TWO_TO_ONE(letter), quotient, suffix, 0),                                          \
    ROW(square, ONE_TO_ONE(letter), square, suffix, 0),                                            \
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

static const rw_kernel_row rows[] = {ROWS("f", float32), ROWS("d", float64)};

EXPORT_TABLE(rw_real_kernels, rows);
