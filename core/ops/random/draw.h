/* Filling one rank's block with random numbers. */
#ifndef RW_CORE_OPS_RANDOM_DRAW_H
#define RW_CORE_OPS_RANDOM_DRAW_H

#include "core/array/array.h"
#include "rankwise/random.h"

typedef enum rw_distribution { RW_DRAW_UNIFORM, RW_DRAW_NORMAL, RW_DRAW_INTEGERS } rw_distribution;

typedef struct rw_draw {
    rw_random stream;
    rw_distribution distribution;
    double offset, scale; /* of floats */
    /* Of integers, in two's complement: for every element of the block, or one of each for all. */
    const uint64_t *low, *high;
    bool bounds_vary;
} rw_draw;

/* Fills `data` with this rank's block of an array like `model`, packed in C order. Local. */
void rw_draw_block(const rw_draw *draw, const rw_array *model, char *data);

#endif
