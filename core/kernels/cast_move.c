/* Copying and selecting elements of any size. */
#include <string.h>

#include "core/kernels/cast.h"
#include "core/kernels/packed.h"

typedef struct select_steps {
    intptr_t mask, yes, no, out;
} select_steps;

static inline select_steps read_steps(const intptr_t *steps) {
    return (select_steps){steps[0], steps[1], steps[2], steps[3]};
}

#if defined(__AVX2__) && !defined(__AVX512F__)
/* Compilers widen the mask in many steps, where one shuffle does it. Gives how many it has done. */
static inline __attribute__((always_inline)) intptr_t
select_packed(char **args, intptr_t count, const intptr_t *steps, intptr_t size) {
    enum { AT_ONCE = sizeof(int64_t) };
    rw_packed_input yes, no;
    if (size < 4 || count < AT_ONCE || steps[0] != 1 || steps[3] != size ||
        !rw_packed_open(&yes, args[1], steps[1], size) ||
        !rw_packed_open(&no, args[2], steps[2], size))
        return 0;
    typedef int8_t bytes __attribute__((vector_size(RW_PACKED_BYTES)));
    bytes owners;
    for (int k = 0; k < RW_PACKED_BYTES; k++)
        owners[k] = (int8_t)(k / size);
    const char *mask = args[0];
    char *out = args[3];
    intptr_t i = 0;
    for (; i + AT_ONCE <= count; i += AT_ONCE) {
        int64_t word;
        memcpy(&word, mask + i, sizeof word);
        const bytes unset = (bytes)_mm256_set1_epi64x(word) == 0;
#pragma GCC unroll 4
        for (intptr_t k = 0; k < AT_ONCE * size / RW_PACKED_BYTES; k++) {
            const __m256i wide = _mm256_shuffle_epi8(
                (__m256i)unset, (__m256i)(owners + (int8_t)(k * RW_PACKED_BYTES / size)));
            const __m256i first = rw_packed_load(&yes, i, k);
            rw_packed_store(out + i * size + k * RW_PACKED_BYTES,
                            first ^ ((first ^ rw_packed_load(&no, i, k)) & wide));
        }
    }
    return i;
}
#else
#define select_packed(args, count, steps, size) 0
#endif

#define WORD uint8_t
#define WORDS 1
#define NAME(name) name##_1
#include "core/kernels/cast_move.inc"

#define WORD uint16_t
#define WORDS 1
#define NAME(name) name##_2
#include "core/kernels/cast_move.inc"

#define WORD uint32_t
#define WORDS 1
#define NAME(name) name##_4
#include "core/kernels/cast_move.inc"

#define WORD uint64_t
#define WORDS 1
#define NAME(name) name##_8
#include "core/kernels/cast_move.inc"

#define WORD uint64_t
#define WORDS 2
#define NAME(name) name##_16
#include "core/kernels/cast_move.inc"

static void copy_any(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    intptr_t size = ((const rw_dtype *)data)->itemsize;
    if (steps[0] == size && steps[1] == size) {
        memmove(args[1], args[0], (size_t)(dimensions[0] * size));
        return;
    }
    for (intptr_t i = 0; i < dimensions[0]; i++)
        memmove(args[1] + i * steps[1], args[0] + i * steps[0], (size_t)size);
}

static void select_any(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    size_t size = (size_t)((const rw_dtype *)data)->itemsize;
    for (intptr_t i = 0; i < dimensions[0]; i++) {
        int source = args[0][i * steps[0]] ? 1 : 2;
        memmove(args[3] + i * steps[3], args[source] + i * steps[source], size);
    }
}

const rw_mover_table RW_PER_ISA(rw_mover_loops) = {{
    [0] = {copy_any, select_any},
    [1] = {copy_1, select_1},
    [2] = {copy_2, select_2},
    [4] = {copy_4, select_4},
    [8] = {copy_8, select_8},
    [16] = {copy_16, select_16},
}};
