/* What the calls that move whole arrays share. */
#ifndef RW_CORE_REDISTRIBUTE_H
#define RW_CORE_REDISTRIBUTE_H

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

/* Copies this rank's block, with any cast, between two arrays whose blocks have one shape. Local.
 */
rw_status rw_copy_block(const rw_array *from, const rw_array *to);

/* An order for an rw_form: `axis` is the slowest, and the others follow in C order. */
void rw_order_from(int axis, int ndim, int *order);

/* This rank's block packed in `order`: a view if it lies so, and otherwise a copy. Local. */
rw_status rw_pack_block(const rw_array *array, const int *order, rw_array **result,
                        const char **data);

#endif
