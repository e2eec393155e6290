#include "core/kernels/formula.h"

#include <string.h>
#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "core/base/pool.h"

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

/* Of the accumulator, which leaves a few registers for operands. */
enum { VECTORS = VECTOR_BYTES == 64 ? 16 : VECTOR_BYTES == 32 ? 12 : 8, LEAD_BYTES = 2048 };

#ifdef __clang__
#define SOURCE "v" /* given the choice, Clang always takes memory */
#else
#define SOURCE "vm"
#endif

#define ALWAYS_INLINE __attribute__((always_inline)) static inline
#define EACH_VECTOR _Pragma("GCC unroll 16") for (int k = 0; k < vectors; k++)

typedef long long raw_vector __attribute__((vector_size(VECTOR_BYTES)));

ALWAYS_INLINE void stream(char *place, raw_vector vector) {
#if defined(__AVX512F__)
    _mm512_stream_si512((__m512i *)place, vector);
#elif defined(__AVX2__)
    _mm256_stream_si256((__m256i *)place, vector);
#elif defined(__SSE2__)
    _mm_stream_si128((__m128i *)place, vector);
#else
    memcpy(place, &vector, sizeof vector);
#endif
}

ALWAYS_INLINE char *block_of(const rw_place *place, int64_t first) {
    return place->at + first * place->advance;
}

/* A line of each array in turn: a whole block of each in turn takes up to 40% longer. */
ALWAYS_INLINE void prefetch(const rw_formula *formula, const rw_place *places, int64_t offset,
                            int64_t bytes) {
    if (!formula->nprefetched)
        return;
    for (int64_t line = offset; line < offset + bytes; line += RW_CACHE_LINE)
        for (int k = 0; k < formula->nprefetched; k++)
            __builtin_prefetch(places[formula->prefetched[k]].at + line);
}

#define T float
#define BITS uint32_t
#define PACKED "ps"
#define NAME(name) name##_float32
#include "core/kernels/formula.inc" /* NOLINT(readability-duplicate-include) */

#define T double
#define BITS uint64_t
#define PACKED "pd"
#define NAME(name) name##_float64
#include "core/kernels/formula.inc" /* NOLINT(readability-duplicate-include) */

const rw_formula_table RW_PER_ISA(rw_formula_kernels) = {
    {VECTOR_BYTES / sizeof(float), run_float32}, {VECTOR_BYTES / sizeof(double), run_float64}};
