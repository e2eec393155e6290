/* Arithmetic of complex64 and complex128. */
#include "ufunc/kernels/exact/unpaired.h"

#include <tgmath.h>

#include "ufunc/kernels/exact/packed.h"
#include "ufunc/kernels/exact/raise.h"

#define T float
#define BITS int32_t
#define SUFFIX complex64
#include "ufunc/kernels/exact/complex.inc"

#define T double
#define BITS int64_t
#define SUFFIX complex128
#include "ufunc/kernels/exact/complex.inc"

// clang-format off
#define ROWS(letter, suffix)                                                                       \
    FOLD_ROW(add, TWO_TO_ONE(letter), add, suffix, 0),                                             \
    FOLD_ROW(subtract, TWO_TO_ONE(letter), subtract, suffix, 0),                                   \
    FOLD_ROW(multiply, TWO_TO_ONE(letter), multiply, suffix, 0),                                        \
    ROW(divide, TWO_TO_ONE(letter), divide, suffix, RW_LOOP_COSTLY),                               \
    ROW(square, ONE_TO_ONE(letter), square, suffix, 0),                                            \
    ROW(reciprocal, ONE_TO_ONE(letter), reciprocal, suffix, RW_LOOP_COSTLY),                       \
    ROW(rint, ONE_TO_ONE(letter), rint, suffix, 0)
// clang-format on

static const rw_kernel_row rows[] = {ROWS("F", complex64), ROWS("D", complex128)};

EXPORT_TABLE(rw_complex_kernels, rows);
