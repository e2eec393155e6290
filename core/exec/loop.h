/* A loop with all that the engine must know of it, and the loops that core itself provides. */
#ifndef RW_CORE_EXEC_LOOP_H
#define RW_CORE_EXEC_LOOP_H

#include "core/base/dtype.h"
#include "core/base/owner.h"
#include "rankwise/loop.h"

/* Flags of built-in loops, beside the public RW_LOOP_* ones. */
enum {
    RW_LOOP_BUILTIN = 1 << 8, /* outlives every array, so calls to it can be left pending */
    RW_LOOP_QUIET = 1 << 9,   /* never raises a floating-point exception */
    RW_LOOP_EXACT = 1 << 10,  /* every grouping and order of a fold gives the same bits */
    RW_LOOP_COSTLY = 1 << 11, /* many cycles an element: worth threads on short arrays */
    RW_LOOP_WIDENS = 1 << 12, /* float16: `reduce` runs the float32 loop and rounds once */
    /* With RW_LOOP_CAN_FAIL: fails only for a negative last input, so a scalar can be checked. */
    RW_LOOP_FAILS_IF_NEGATIVE = 1 << 13,
    RW_LOOP_COPIES = 1 << 14, /* the output is the input, so a program needs no step for it */
    /* On real floats, arithmetic that formulas and rw_folds.tree_of_products can take over. */
    RW_LOOP_ADDS = 1 << 15,
    RW_LOOP_SUBTRACTS = 1 << 16,
    RW_LOOP_MULTIPLIES = 1 << 17, /* with one input, by itself */
    RW_LOOP_DIVIDES = 1 << 18
};

/* A scan folds RW_SCAN_RADIX values left to right at each level; a scan tile is two levels. */
enum {
    RW_SCAN_BITS = 5,
    RW_SCAN_RADIX = 1 << RW_SCAN_BITS,
    RW_SCAN_TILE = RW_SCAN_RADIX * RW_SCAN_RADIX
};

enum { RW_ROWS_AT_ONCE = 8 };

/*
 * Faster forms of folds with a loop `op` whose three dtypes are the same. Each may be NULL, and
 * gives the bits and exceptions that the loop itself gives in the grouping described here. Data
 * is contiguous.
 */
typedef struct rw_folds {
    /* The balanced tree of adjacent pairs over `count` values, a power of two from 1 up. */
    void (*tree)(const char *values, int64_t count, char *total);

    /* The trees over RW_ROWS_AT_ONCE rows, `step` bytes apart, for `width` columns. */
    void (*tree_of_rows)(const char *values, int64_t step, int64_t width, char *totals);

    /*
     * The total of one scan tile. Each leaf of RW_SCAN_RADIX values is folded left to right, and
     * so are the leaves' totals.
     */
    void (*scan_total)(const char *values, char *total);

    /*
     * Scans one tile. With `local` the running total within a leaf, and `before` the running total
     * of the tile's earlier leaves (absent for the first), an output is
     * `op(carries[0], op(carries[1], ... op(before, local)))`. There are 0 to 12 carries. `total`
     * is as above, without carries. `out` may be `values`.
     */
    void (*scan)(const char *values, char *out, const char *carries, int ncarries, char *total);

    /*
     * `table[index[i]] = op(table[index[i]], value i)` in order; `step` is the values' stride.
     * Stops at an index that as uint64 exceeds `last`, and returns how many updates it has made.
     */
    int64_t (*at)(char *table, uint64_t last, const int64_t *index, const char *values,
                  intptr_t step, int64_t count);

    /*
     * `tree` over `a * b`, or over the squares of `a - b`, for a count from RW_SCAN_TILE up. `b` is
     * one value unless it moves. Dot products, norms and variances then keep reading memory while
     * they add. Gives false for a NaN, which need not be the one that the loops would give.
     */
    bool (*tree_of_products)(const char *a, const char *b, bool b_moves, bool differences,
                             int64_t count, char *total);

    /* `running = op(running, value)` in order. Each total also goes to `out`, unless it is NULL. */
    void (*left)(char *running, const char *values, int64_t count, char *out);
} rw_folds;

typedef struct rw_loop {
    rw_loop_fn function;
    void *data;
    const char *name; /* what its floating-point exceptions are reported as */
    int nin, nout;
    unsigned flags;
    const rw_folds *folds; /* may be NULL */
    const rw_dtype *dtypes[RW_MAX_ARGS];
    rw_owner *owner;       /* of a user's loop that can be left pending: keeps its data and name */
    const char *operation; /* of a built-in loop: what core/compile/operations.c knows it as */
} rw_loop;

/*
 * Fills in the loop, named "cast", that converts `from` to `to` as `ndarray.astype` does. The same
 * dtype twice, opaque or not, gives a copy. Fails with RW_ERR_TYPE for any other opaque pair.
 */
rw_status rw_cast_loop(const rw_dtype *from, const rw_dtype *to, rw_loop *result);

/* Fills in the loop `(bool, dtype, dtype) -> dtype` of `numpy.where`, for any dtype. */
void rw_select_loop(const rw_dtype *dtype, rw_loop *result);

#endif
