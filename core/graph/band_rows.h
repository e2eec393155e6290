/* Which axes of a kernel number the rows of a band, and which part of a block each row owns. */
#ifndef RW_CORE_GRAPH_BAND_ROWS_H
#define RW_CORE_GRAPH_BAND_ROWS_H

#include "core/graph/draft.h"

/*
 * The first `depth` axes as one, less `gap` axes from number `at`, which number the planes. Regions
 * are cut along the first of the rows' axes alone.
 */
typedef struct rw_rows {
    const rw_kernel *kernel;
    int depth, at, gap;
} rw_rows;

static inline int rw_row_axis(const rw_rows *rows, int k) {
    return k < rows->at ? k : k + rows->gap;
}

static inline int64_t rw_row_extent(const rw_rows *rows, int k) {
    return rows->kernel->shape[rw_row_axis(rows, k)];
}

/* The product of the rows' extents, from number `first`. */
int64_t rw_count_rows(const rw_rows *rows, int first);

/* A block as runs of planes of rows. A row owns its `row_bytes` in each plane of its run. */
typedef struct rw_ownership {
    int64_t planes, plane_bytes, row_bytes;
    int64_t strides[RW_BLOCK_DIMS]; /* along the rows' axes */
} rw_ownership;

/* For a node that the kernel stores. False if its block does not divide so. */
bool rw_find_ownership(const rw_rows *rows, const rw_node *node, rw_ownership *result);

/* Whether each row of a region touches only what it owns. */
bool rw_stays_in_rows(const rw_rows *rows, const rw_draft *draft, const rw_walk *walk,
                      const rw_ownership *block);

/* The same for the kernel's stores to a node, or with NULL for all of them. */
bool rw_stores_in_rows(const rw_rows *rows, const rw_draft *drafts, const rw_node *node);

#endif
