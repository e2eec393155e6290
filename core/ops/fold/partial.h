/*
 * The grouping of a fold, which depends on global positions alone.
 *
 * Positions are the leaves of a tree in which a node folds its `1 << bits` children left to right.
 * A partial holds what is known of a range of positions, for several lines side by side, as a stack
 * of entries. An entry is a finished node, or the running total of a node's first children.
 * Children whose first sibling lies before the range stay separate entries, since folding them
 * without that sibling would round differently. So the range alone decides which entries there are,
 * and partials of adjacent ranges join in any order to the same result.
 *
 * The total of positions 0 to n - 1 folds the entries from the right: `e0 op (e1 op e2)`.
 */
#ifndef RW_CORE_OPS_FOLD_PARTIAL_H
#define RW_CORE_OPS_FOLD_PARTIAL_H

#include "core/base/numbers.h"
#include "core/exec/loop.h"

/* Reductions use a binary tree. Scans use RW_SCAN_BITS, which keeps the stack of a prefix short. */
enum { RW_TREE_BITS = 1 };

typedef struct rw_partial {
    const rw_loop *loop; /* with one dtype three times */
    int bits, depth;
    int64_t width;  /* the number of lines */
    int64_t *edges; /* entry `e` covers the positions from `edges[e]` up to `edges[e + 1]` */
    char *values;   /* entry by entry, packed */
} rw_partial;

/* `out = a op b` for `count` elements. Steps are in bytes. */
static inline void rw_apply(const rw_loop *loop, intptr_t count, const char *a, intptr_t a_step,
                            const char *b, intptr_t b_step, char *out, intptr_t out_step) {
    loop->function((char *[]){(char *)a, (char *)b, out}, &count,
                   (intptr_t[]){a_step, b_step, out_step}, loop->data);
}

/* The largest power of two, up to `most`, that divides `first`: a binary node that starts there. */
static inline int64_t rw_longest_node(int64_t first, int64_t most) {
    int64_t bits = first | rw_power_below(most);
    return bits & -bits;
}

/* The most entries that any range within `positions` needs. */
int rw_partial_capacity(int bits, int64_t positions);

/* The memory for a partial of at most `width` lines: whole cache lines. */
int64_t rw_partial_bytes(const rw_loop *loop, int capacity, int64_t width);

/* A partial in such memory. */
rw_partial rw_partial_in(char *memory, const rw_loop *loop, int bits, int capacity);

/* Gives it the entries of the range from `first` up to `end`, without touching their values. */
void rw_partial_assume(rw_partial *partial, int64_t width, int64_t first, int64_t end);

static inline int64_t rw_partial_itemsize(const rw_partial *partial) {
    return partial->loop->dtypes[0]->itemsize;
}

/* The values of an entry. Entry number `depth` is free. */
static inline char *rw_partial_entry(const rw_partial *partial, int entry) {
    return partial->values + entry * partial->width * rw_partial_itemsize(partial);
}

static inline int64_t rw_partial_end(const rw_partial *partial) {
    return partial->edges[partial->depth];
}

/* Extends the range to `end` by one node, whose values may already be in the free entry. */
void rw_partial_push(rw_partial *partial, const char *values, int64_t step, int64_t end);

/* Extends the range by that of `next`, which has the same width. */
void rw_partial_append(rw_partial *partial, const rw_partial *next);

/* Copies `count` lines between partials with the same range. */
void rw_partial_copy(const rw_partial *to, int64_t to_line, const rw_partial *from,
                     int64_t from_line, int64_t count);

/* The total of each line. The range starts at 0, and is not empty. */
void rw_partial_total(const rw_partial *partial, char *out, int64_t step);

#endif
