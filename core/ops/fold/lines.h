/*
 * This rank's block as lines to fold.
 *
 * The block is numbered as `outer × length × inner`, following memory where it can. The folded
 * axes make up `length`, in C order, and each pair of an outer and an inner index is a line. Lines
 * are taken a panel at a time, and a panel's positions a tile at a time.
 */
#ifndef RW_CORE_OPS_FOLD_LINES_H
#define RW_CORE_OPS_FOLD_LINES_H

#include "core/graph/reader.h"
#include "core/ops/fold/stretches.h"

typedef struct rw_lines {
    rw_context *ctx;
    const rw_fold *fold;
    const rw_layout *layout; /* NULL unless the split axis is folded */
    int64_t count, outer, inner;
    int64_t positions;  /* in a line, on all ranks */
    int64_t per_row;    /* positions in one row of the split axis */
    int64_t first, end; /* this rank's positions */
    int order[RW_MAX_DIMS];
    unsigned *held;   /* NULL, or where the exceptions of the fold's loop go; see exec/held.h */
    bool interleaved; /* in memory, other lines lie between the stretches of one */
    bool reduces;     /* by a tree; may be set before rw_lines_open */
    /* Set by rw_lines_open: */
    rw_loop_fn widening; /* see rw_widening_sum; with it the reader does not cast */
    int absorbing;       /* the bool that decides a reduction, as True does `any`; or -1 */
    int threads;
    int64_t piece; /* elements that are best worked on together */
    int64_t panel, tile_positions;
    bool in_stretches;
    rw_stretches stretches;
    rw_reader reader;
} rw_lines;

/* Local, and cannot fail. Folded axes before a folded split axis must have an extent of 1. */
void rw_lines_describe(const rw_fold *fold, const rw_array *array, rw_lines *lines);

/* The array that a fold of these lines gives. It points to `lines`, and to `shape`, which it fills.
 */
rw_array_spec rw_lines_result(const rw_lines *lines, const rw_array *array, bool scan,
                              int64_t *shape);

/* Starts reading; see rw_reader_open. */
rw_status rw_lines_open(rw_lines *lines, const rw_array *array);
void rw_lines_close(rw_lines *lines);

/* Where the positions of the rank at `place`, in the order of rising rows, begin. */
int64_t rw_lines_edge(const rw_lines *lines, int place);

/* The number of lines in the panel that starts at `line`, and ends at `end` or before. */
int64_t rw_panel_width(const rw_lines *lines, int64_t line, int64_t end);

/* The number of a line's element at a position. */
static inline int64_t rw_lines_number(const rw_lines *lines, int64_t line, int64_t position) {
    int64_t within = lines->inner > 1 ? line % lines->inner : 0;
    return (line - within) * (lines->end - lines->first) +
           (position - lines->first) * lines->inner + within;
}

/* Takes the next positions of a panel into its partial, up to `end` at most. */
void rw_lines_fold(const rw_lines *lines, int thread, int64_t line, int64_t end,
                   rw_partial *partial, const rw_scratch *scratch);

/* A panel's next tile, which ends at `end` or before. */
rw_tile rw_lines_read(const rw_lines *lines, int thread, int64_t line, int64_t width,
                      int64_t position, int64_t end);

#endif
