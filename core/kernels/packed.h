/* Tools for the few loops that name AVX2's instructions, where compilers find only slow ones. */
#ifndef RW_CORE_KERNELS_PACKED_H
#define RW_CORE_KERNELS_PACKED_H

#ifdef __AVX2__
#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A loop may read up to this many vectors from each place that it steps to. */
enum { RW_PACKED_BYTES = sizeof(__m256i), RW_PACKED_REPEATS = 4 };

/* An input that is contiguous, or one value. Not to be copied, since it may point into itself. */
typedef struct rw_packed_input {
    const char *at;
    intptr_t step;
    __m256i repeats[RW_PACKED_REPEATS];
} rw_packed_input;

/* For items of 4, 8 or 16 bytes. Gives false for any other kind of input. */
static inline bool rw_packed_open(rw_packed_input *input, const char *at, intptr_t step,
                                  intptr_t size) {
    input->at = step ? at : (const char *)input->repeats;
    input->step = step;
    if (!step) {
        int64_t word = 0;
        memcpy(&word, at, size == 4 ? 4 : sizeof word);
        __m256i all = size == 4   ? _mm256_set1_epi32((int32_t)word)
                      : size == 8 ? _mm256_set1_epi64x(word)
                                  : _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)at));
        for (int k = 0; k < RW_PACKED_REPEATS; k++)
            input->repeats[k] = all;
    }
    return !step || step == size;
}

/* Vector number `k` of those from element `first` on. */
static inline __m256i rw_packed_load(const rw_packed_input *input, intptr_t first, intptr_t k) {
    return _mm256_loadu_si256(
        (const void *)(input->at + first * input->step + k * RW_PACKED_BYTES));
}

static inline void rw_packed_store(char *place, __m256i vector) {
    _mm256_storeu_si256((void *)place, vector);
}
#endif

#endif
