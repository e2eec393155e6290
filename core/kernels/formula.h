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

/* Where a value's elements are. `advance` is `step`, or 0 if each block takes the same buffer. */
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
    RW_ACT_NEGATE,
    RW_ACT_ABSOLUTE,
    RW_ACT_ROOT,
    RW_ACT_KEEP,   /* writes the accumulator to the operand */
    RW_ACT_STREAM, /* the same, past the cache if the block starts a line */
    RW_ACT_END
} rw_action;

/*
 * The operand may be a *term*: the sum, difference or product of two values, of which one may be a
 * scalar. The accumulator then need not be put aside for it. Not for an action that divides.
 */
typedef enum rw_term_scalar { RW_TERM_VECTORS, RW_TERM_LEFT, RW_TERM_RIGHT } rw_term_scalar;
#define RW_ACT_ON_TERM(action, inner, scalar)                                                      \
    (RW_ACT_END + 1 + ((action)*3 + (inner)) * 3 + (scalar))

typedef struct rw_instruction {
    int action, operand;
    int right; /* of a term, whose left value is `operand` */
} rw_instruction;

enum { RW_MOST_PREFETCHED = 8, RW_LARGEST_BLOCK_BYTES = 1024 };

typedef struct rw_formula {
    const rw_instruction *instructions;
    bool wide; /* takes the largest blocks, which spare dispatch but read memory less evenly */
    int nprefetched;
    int prefetched[RW_MOST_PREFETCHED]; /* operands that come from main memory */
} rw_formula;

typedef struct rw_formula_kernel {
    int64_t lanes; /* the elements of one vector */
    /*
     * Works on the first `count` elements of `places`, at least `lanes`. The last block overlaps
     * the one before, so no result may replace an input.
     */
    void (*run)(const rw_formula *formula, const rw_place *places, int64_t count);
} rw_formula_kernel;

typedef struct rw_formula_table {
    rw_formula_kernel float32, float64;
} rw_formula_table;

RW_DECLARE_PER_ISA(rw_formula_table, rw_formula_kernels);

#endif
