/*
 * Summing stored lines that interleave, as those of `sum(axis=(0, 2))` do, without a copy. A line
 * lies in contiguous *stretches*, and the tree cuts those of all lines into the same nodes.
 */
#ifndef RW_CORE_OPS_FOLD_STRETCHES_H
#define RW_CORE_OPS_FOLD_STRETCHES_H

#include "core/kernels/line_sums.h"
#include "core/ops/fold/spec.h"
#include "core/ops/fold/tile.h"

typedef struct rw_stretches {
    rw_line_sums_fn kernel;
    const char *data;
    int64_t length, step, line_step; /* the steps are in bytes, between stretches and lines */
    int64_t panel;                   /* the lines that are best taken together */
} rw_stretches;

/* The folded axes come last in `order`. False if the fold or the block does not suit. */
bool rw_find_stretches(const rw_fold *fold, const rw_array *array, const int *order,
                       rw_stretches *result);

/* Takes the rest of a stretch, up to `end` at most. The block begins at position `first`. */
void rw_fold_stretch(const rw_stretches *stretches, int64_t line, int64_t first, int64_t end,
                     rw_partial *partial, const rw_scratch *scratch);

#endif
