#include "core/kernels/line_sums.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

enum {
    STREAMS = 8, /* long lines are read side by side, since memory serves several faster */
    AHEAD = 4096 /* bytes that are prefetched */
};

#define NAME(name) RW_JOIN(name, T)
#define INLINE static inline __attribute__((always_inline))

#define T float
#define BITS int32_t
#include "core/kernels/line_sums.inc"

#define T double
#define BITS int64_t
#include "core/kernels/line_sums.inc"

const rw_line_sums_table RW_PER_ISA(rw_line_sums) = {
    {[RW_TYPE_FLOAT32] = line_sums_float, [RW_TYPE_FLOAT64] = line_sums_double}};
