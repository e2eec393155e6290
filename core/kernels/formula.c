#include "core/kernels/formula.h"

#include <math.h>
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

typedef struct operands {
    char *left, *right;
} operands;

/* An instruction, on the block that starts with element `first`. */
typedef struct position {
    const rw_instruction *instruction;
    const void *const *labels, *code; /* of each action, and of its own */
    const rw_place *places;
    int64_t first;
    operands operands;
} position;

ALWAYS_INLINE position position_of(const rw_instruction *instruction, const void *const *labels,
                                   const rw_place *places, int64_t first) {
    return (position){instruction,
                      labels,
                      labels[instruction->action],
                      places,
                      first,
                      {block_of(&places[instruction->operand], first),
                       block_of(&places[instruction->right], first)}};
}

/*
 * Gives an instruction's operands, once it has found those of the next. After the vector loads, the
 * processor would have no room to start on that, and the next ones would wait as long as they take.
 */
ALWAYS_INLINE operands move_on(position *at) {
    operands own = at->operands;
    *at = position_of(at->instruction + 1, at->labels, at->places, at->first);
    __asm__ volatile(""
                     : "+r"(own.left)
                     : "r"(at->operands.left), "r"(at->operands.right), "r"(at->code)
                     : "memory");
    return own;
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

/* Calls PLAIN(label, action) or TERM(label, action, inner, side) for each that computes. */
#define ON_VALUES(PLAIN, label, action)                                                            \
    PLAIN(label, action) PLAIN(label##_scalar, (action) + RW_ACT_SCALAR)
#define ON_SIDES(TERM, label, action, inner)                                                       \
    TERM(label, action, inner, RW_TERM_VECTORS)                                                    \
    TERM(label##_left, action, inner, RW_TERM_LEFT)                                                \
    TERM(label##_right, action, inner, RW_TERM_RIGHT)
#define ON_ANY(PLAIN, TERM, label, action)                                                         \
    ON_VALUES(PLAIN, label, action)                                                                \
    ON_SIDES(TERM, label##_sum, action, RW_ACT_ADD)                                                \
    ON_SIDES(TERM, label##_difference, action, RW_ACT_SUBTRACT)                                    \
    ON_SIDES(TERM, label##_product, action, RW_ACT_MULTIPLY)
#define EACH_ACTION(PLAIN, TERM)                                                                   \
    ON_ANY(PLAIN, TERM, load, RW_ACT_LOAD)                                                         \
    ON_ANY(PLAIN, TERM, add, RW_ACT_ADD)                                                           \
    ON_ANY(PLAIN, TERM, subtract, RW_ACT_SUBTRACT)                                                 \
    ON_ANY(PLAIN, TERM, multiply, RW_ACT_MULTIPLY)                                                 \
    ON_VALUES(PLAIN, divide, RW_ACT_DIVIDE)                                                        \
    ON_ANY(PLAIN, TERM, add_to, RW_ACT_ADD + RW_ACT_REVERSED)                                      \
    ON_ANY(PLAIN, TERM, subtract_from, RW_ACT_SUBTRACT + RW_ACT_REVERSED)                          \
    ON_ANY(PLAIN, TERM, multiply_into, RW_ACT_MULTIPLY + RW_ACT_REVERSED)                          \
    ON_VALUES(PLAIN, divide_into, RW_ACT_DIVIDE + RW_ACT_REVERSED)                                 \
    PLAIN(square, RW_ACT_SQUARE)                                                                   \
    PLAIN(negate, RW_ACT_NEGATE) PLAIN(absolute, RW_ACT_ABSOLUTE) PLAIN(root, RW_ACT_ROOT)
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define PLAIN_LABEL(label, action) [action] = &&label,
#define TERM_LABEL(label, action, inner, side) [RW_ACT_ON_TERM(action, inner, side)] = &&label,
/* NOLINTEND(bugprone-macro-parentheses) */

#define T float
#define BITS uint32_t
#define PACKED "ps"
#define ROOT sqrtf
#define NAME(name) name##_float32
#include "core/kernels/formula.inc" /* NOLINT(readability-duplicate-include) */

#define T double
#define BITS uint64_t
#define PACKED "pd"
#define ROOT sqrt
#define NAME(name) name##_float64
#include "core/kernels/formula.inc" /* NOLINT(readability-duplicate-include) */

const rw_formula_table RW_PER_ISA(rw_formula_kernels) = {
    {VECTOR_BYTES / sizeof(float), run_float32}, {VECTOR_BYTES / sizeof(double), run_float64}};
