/* Filling one rank's block with random numbers. */
#ifndef RW_CORE_OPS_RANDOM_DRAW_H
#define RW_CORE_OPS_RANDOM_DRAW_H

#include "core/array/array.h"
#include "core/ops/random/parameters.h"
#include "rankwise/random.h"

typedef enum rw_draw_kind {
    RW_DRAW_UNIFORM,
    RW_DRAW_NORMAL,
    RW_DRAW_INTEGERS,
    RW_DRAW_SAMPLE,
    RW_DRAW_PERMUTATION
} rw_draw_kind;

typedef struct rw_draw {
    rw_random stream;
    rw_draw_kind kind;
    double offset, scale; /* of floats */
    /* Of integers, in two's complement: for every element of the block, or one of each for all. */
    const uint64_t *low, *high;
    bool bounds_vary;
    rw_distribution distribution; /* of a sample */
    rw_parameter parameters[2];
    int64_t count; /* of what is permuted */
} rw_draw;

/* Fills `data` with this rank's block of an array like `model`, packed in C order. Local. */
void rw_draw_block(const rw_draw *draw, const rw_array *model, char *data);

#endif
