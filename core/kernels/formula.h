/*
 * Float arithmetic whose running value stays in registers.
 *
 * A formula is a list of instructions to an accumulator of several vectors. All the instructions
 * run on one block of elements before the next block, so every array is read a few cache lines at a
 * time, as in a compiled loop. Each instruction rounds as its own loop does, and keeps the same
 * NaN.
 */
#ifndef RW_CORE_KERNELS_FORMULA_H
#define RW_CORE_KERNELS_FORMULA_H

#include <stdbool.h>

#include "core/base/isa.h"

/* Where a value is now. `advance` is 0 for one that lives in a tile buffer. */
typedef struct rw_place {
    char *at;
    intptr_t step, advance;
} rw_place;

typedef enum rw_action {
    RW_ACT_ADD,
    RW_ACT_SUBTRACT,
    RW_ACT_MULTIPLY,
    RW_ACT_DIVIDE,
    /* Added to those four. The operand is on the left of the accumulator. */
    RW_ACT_REVERSED = 4,
    RW_ACT_LOAD = 8,
    /* Added to any of the above. The operand is one value, where otherwise it is contiguous. */
    RW_ACT_SCALAR = 9,
    RW_ACT_SQUARE = 2 * RW_ACT_SCALAR,
    RW_ACT_KEEP, /* writes the accumulator to the operand, for a later instruction */
    RW_ACT_END
} rw_action;

typedef struct rw_instruction {
    uint8_t action, operand;
} rw_instruction;

enum { RW_MOST_PREFETCHED = 8 };

/* Streaming and prefetching, for a run over more memory than the cache holds. */
typedef struct rw_traffic {
    bool streaming; /* results bypass the cache; `out` must start a cache line */
    int nprefetched;
    const char *prefetched[RW_MOST_PREFETCHED]; /* the run's first elements in arrays to prefetch */
} rw_traffic;

typedef struct rw_formula_kernel {
    int64_t block; /* elements, a power of two */
    /*
     * Works on the elements of `places` from `first` on, and writes `count` results, a multiple of
     * `block`.
     */
    void (*run)(const rw_instruction *instructions, const rw_place *places, int64_t first,
                int64_t count, char *out, const rw_traffic *traffic);
} rw_formula_kernel;

typedef struct rw_formula_table {
    rw_formula_kernel float32, float64;
} rw_formula_table;

RW_DECLARE_PER_ISA(rw_formula_table, rw_formula_kernels);

#endif
