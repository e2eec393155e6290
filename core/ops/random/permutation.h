/* A random permutation of which any part can be computed alone. All local. */
#ifndef RW_CORE_OPS_RANDOM_PERMUTATION_H
#define RW_CORE_OPS_RANDOM_PERMUTATION_H

#include "rankwise/random.h"

enum { RW_MOST_FEISTEL_ROUNDS = 24 };

typedef struct rw_permutation {
    uint64_t count, rows, columns;
    int rounds;
    uint64_t keys[RW_MOST_FEISTEL_ROUNDS];
} rw_permutation;

/* Its keys are the blocks of the stream's place in the series from 2^63 on. */
void rw_permutation_start(const rw_random *stream, int64_t count, rw_permutation *result);

/* Its elements from `first` on. */
void rw_permute(const rw_permutation *permutation, uint64_t first, int64_t count, uint64_t *out);

#endif
