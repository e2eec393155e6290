/* Vectors are spelled out here, since the idle lanes of a compiler's own could raise exceptions. */
#include "ufunc/kernels/exact/unpaired.h"
#ifndef __clang__
#pragma GCC optimize("no-tree-loop-vectorize")
#endif

#include <math.h>
#include <string.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "ufunc/kernels/exact/walk.h"
#include "ufunc/kernels/short_sums.h"

#define T float
#define BITS int32_t
#define SUFFIX float32
#include "ufunc/kernels/exact/short_sums.inc"

#define T double
#define BITS int64_t
#define SUFFIX float64
#include "ufunc/kernels/exact/short_sums.inc"

const rw_short_sums_table RW_PER_ISA(rw_short_sums) = {{
    [RW_TYPE_FLOAT32] = real_sums_float32,
    [RW_TYPE_FLOAT64] = real_sums_float64,
    [RW_TYPE_COMPLEX64] = complex_sums_float32,
    [RW_TYPE_COMPLEX128] = complex_sums_float64,
}};
