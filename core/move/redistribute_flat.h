/*
 * Copying an array's elements, in C order, into another shape whose blocks end at other elements.
 */
#ifndef RW_CORE_MOVE_REDISTRIBUTE_FLAT_H
#define RW_CORE_MOVE_REDISTRIBUTE_FLAT_H

#include "core/array/array.h"

/*
 * A copy of a split array that is not empty, in C order and balanced blocks, with a `shape` of the
 * same size. Collective. It starts with an agreement, to which it brings the caller's `status`.
 */
rw_status rw_redistribute_flat(rw_status status, const char *operation, const rw_array *array,
                               int ndim, const int64_t *shape, int split, rw_array **result);

/* The same, with the shape and blocks of `model`, whose memory is not used. */
rw_status rw_redistribute_flat_as(rw_status status, const char *operation, const rw_array *array,
                                  const rw_array *model, rw_array **result);

#endif
