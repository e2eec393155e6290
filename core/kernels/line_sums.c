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

/*
 * AVX2 is slow to move values between the halves of a vector. So in a whole leaf of floats each
 * half takes its own half of the terms, and the levels stay within them.
 */
INLINE __m256 load_halves(const char *low) {
    return _mm256_loadu2_m128((const float *)(low + 4L * VECTOR_BYTES), (const float *)low);
}

INLINE __m256 pairs_in_halves(__m256 a, __m256 b) {
    return _mm256_shuffle_ps(a, b, 0x88) + _mm256_shuffle_ps(a, b, 0xDD);
}

INLINE __m256d neighbours(__m256d a, __m256d b) {
    return _mm256_unpacklo_pd(a, b) + _mm256_unpackhi_pd(a, b);
}

INLINE __m256d halves(__m256d a, __m256d b) {
    return _mm256_blend_pd(a, b, 0xC) + _mm256_permute2f128_pd(a, b, 0x21);
}

/* Doubles are loaded whole, and only the middle level crosses. */
INLINE __m256d leaf_of_doubles(const __m256d *v) {
    return neighbours(halves(neighbours(v[0], v[1]), neighbours(v[4], v[5])),
                      halves(neighbours(v[2], v[3]), neighbours(v[6], v[7])));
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
