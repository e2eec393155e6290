#include "core/kernels/line_sums.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

enum {
    STREAMS = 8,       /* long lines are read side by side, since memory serves several faster */
    LONG_LINE = 16384, /* bytes */
    AHEAD = 4096       /* bytes that are prefetched */
};

#define NAME(name) RW_JOIN(name, T)
#define INLINE static inline __attribute__((always_inline))

#if VECTOR_BYTES == 32
/* The first `count` words of four bytes from memory, and the others from `rest`. */
INLINE __m256 load_words(const void *words, int count, __m256 rest) {
    __m256i wanted =
        _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    return _mm256_blendv_ps(rest, _mm256_maskload_ps(words, wanted), (__m256)wanted);
}
#endif

#define T float
#define BITS int32_t
#include "core/kernels/line_sums.inc"

#define T double
#define BITS int64_t
#include "core/kernels/line_sums.inc"

const rw_line_sums_table RW_PER_ISA(rw_line_sums) = {
    {[RW_TYPE_FLOAT32] = line_sums_float, [RW_TYPE_FLOAT64] = line_sums_double}};
