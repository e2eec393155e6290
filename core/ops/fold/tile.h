/*
 * Taking values in memory into a partial. Calls to the loop go along a line or across the lines,
 * whichever makes them longer; the bits are the same.
 */
#ifndef RW_CORE_OPS_FOLD_TILE_H
#define RW_CORE_OPS_FOLD_TILE_H

#include "core/ops/fold/partial.h"

/* The next `count` positions of a partial's lines. Steps are in bytes. */
typedef struct rw_tile {
    const char *values;
    int64_t count, step, line_step;
} rw_tile;

/* Working memory for `room` elements: a scan tile and a panel's width, or else the whole input. */
typedef struct rw_scratch {
    char *data;
    int64_t room;
} rw_scratch;

/* The tree over one line, whose `count` is a power of two within the scratch's room. */
void rw_tile_tree(const rw_loop *loop, const rw_tile *tile, const rw_scratch *scratch, char *total);

void rw_tile_fold(rw_partial *partial, const rw_tile *tile, const rw_scratch *scratch);

/*
 * The same for a partial of RW_SCAN_BITS that starts at 0, writing the total at each position to
 * `out`, which has the tile's steps. After `streaming` stores, call rw_streaming_fence. The scan
 * stops at position `end`, where the partial's values become undefined.
 */
void rw_tile_scan(rw_partial *partial, const rw_tile *tile, int64_t end, const rw_scratch *scratch,
                  char *out, bool streaming);

/* A fold from the left, of `width` lines. Their totals so far are packed in `running`. */
typedef struct rw_left_fold {
    const rw_loop *loop;
    const rw_loop *begin; /* without a start, turns a line's first element into a total */
    const char *start;
    int64_t width;
    char *running;
} rw_left_fold;

/* The tile `begins` its lines, or goes on with them. `out` is NULL, or as for rw_tile_scan. */
void rw_tile_fold_left(const rw_left_fold *fold, const rw_tile *tile, bool begins, char *out);

#endif
