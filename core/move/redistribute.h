/* What the calls that move whole arrays share. */
#ifndef RW_CORE_MOVE_REDISTRIBUTE_H
#define RW_CORE_MOVE_REDISTRIBUTE_H

#include "core/array/array.h"

rw_status rw_check_root(const char *operation, const rw_context *ctx, int root);

/* The layout for a caller's `counts`, which may be NULL, on an axis of `rows`. Local. */
rw_status rw_read_counts(const char *operation, const rw_context *ctx, int64_t rows,
                         const int64_t *counts, rw_layout **result);

/*
 * A copy in C order, split on the axis `split`, from 0, as `layout` says.
 *
 * Collective. It starts with an agreement, to which it brings the caller's `status`.
 */
rw_status rw_relayout(rw_status status, const char *operation, const rw_array *array, int split,
                      rw_layout *layout, rw_array **result);

/*
 * `vector` packed, as `dtype`, and with the blocks of the split axis of `model`. The
 * caller has checked that their lengths agree. Collective, with the caller's `status`.
 */
rw_status rw_align_vector(rw_status status, const char *operation, const rw_array *vector,
                          const rw_dtype *dtype, const rw_array *model, rw_array **result);

/*
 * The layout in which this rank has `mine` rows. Collective: it starts with an agreement, to which
 * it brings the caller's `status` and `fingerprint`, and the caller agrees again.
 */
rw_status rw_share_layout(rw_status status, const char *operation, rw_context *ctx,
                          uint64_t fingerprint, int64_t mine, bool descending, rw_layout **result);

#endif
