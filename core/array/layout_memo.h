/*
 * What a context remembers of its recent layouts. Working one out takes time in proportion to the
 * ranks, and a time step asks for the same ones again and again. Equal layouts also become the same
 * object, so comparing them takes no time either.
 */
#ifndef RW_CORE_LAYOUT_MEMO_H
#define RW_CORE_LAYOUT_MEMO_H

#include "core/array/layout.h"

/* As the functions of layout.h with these names. */
rw_status rw_recall_balanced(rw_context *ctx, int64_t rows, rw_layout **result);
rw_status rw_recall_on_one_rank(rw_context *ctx, int owner, int64_t rows, rw_layout **result);
rw_status rw_recall_sliced(rw_context *ctx, const rw_layout *layout, int64_t start, int64_t step,
                           int64_t rows, rw_layout **result);
rw_status rw_recall_centred(rw_context *ctx, const rw_layout *layout, rw_layout **result);
rw_distance rw_recall_distance(rw_context *ctx, const rw_layout *a, const rw_layout *b);

/* What tells the halos of a time step apart. */
typedef struct rw_halo_kind {
    const rw_layout *from, *to;
    int64_t start_in_row; /* of the view, in bytes */
} rw_halo_kind;

/* The stage (core/graph/stage.h) of such a halo, or else `otherwise`. */
int rw_recall_stage(rw_context *ctx, rw_halo_kind kind, int otherwise);
void rw_remember_stage(rw_context *ctx, rw_halo_kind kind, int stage);

#endif
