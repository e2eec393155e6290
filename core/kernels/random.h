/* Random words, and distributions made of them. Every instruction set gives the same bits. */
#ifndef RW_CORE_KERNELS_RANDOM_H
#define RW_CORE_KERNELS_RANDOM_H

#include "core/base/isa.h"

enum { RW_PHILOX_WORDS = 4 };

typedef struct rw_random_kernels {
    /* The words of `count` Philox4x64-10 blocks, for the counters `{first + i, 0, 0, series}`. */
    void (*philox)(const uint64_t *key, uint64_t series, uint64_t first, int64_t count,
                   uint64_t *words);
    /* `offset + scale * u`, where `u` is the bits of a word that are in `mask`, over 2^64. */
    void (*uniform)(const uint64_t *words, int64_t count, uint64_t mask, double offset,
                    double scale, double *out);
    /* `offset + scale * z`, with two standard normal numbers from each pair of words. */
    void (*normal)(const uint64_t *words, int64_t pairs, double offset, double scale, double *out);
    /* `-log u`, with a `u` in (0, 1) from each word. */
    void (*standard_exponential)(const uint64_t *words, int64_t count, double *out);
    /* Replaces each value `x` by `e^x`. */
    void (*exponentiate)(int64_t count, double *values);
} rw_random_kernels;

RW_DECLARE_PER_ISA(rw_random_kernels, rw_random_table);

#endif
