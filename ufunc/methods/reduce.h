/* The parts of `ufunc.reduce` that argmin and the masked reduction share. */
#ifndef RW_UFUNC_METHODS_REDUCE_H
#define RW_UFUNC_METHODS_REDUCE_H

#include "core/ops/fold/fold.h"
#include "rankwise/ufunc.h"

/* Sets a bit for each axis that the options reduce, and checks `out` against what is left. */
rw_status rw_reduced_axes(const char *operation, const rw_array *array,
                          const rw_reduce_options *options, uint64_t *axes);

/* Whether any of those axes has no elements. */
bool rw_reduces_nothing(const rw_array *array, uint64_t axes);

/* Removes those axes, whose extents are 1, from a handle that nobody else has. */
void rw_drop_axes(rw_array *array, uint64_t axes);

/*
 * rw_fold_reduce over the elements that `where` picks. `fold->start` is set. `filler` is NULL, or
 * a value that changes nothing when it takes the place of the other elements.
 */
rw_status rw_reduce_where(rw_status status, const rw_fold *fold, const rw_array *array,
                          const rw_array *where, const void *filler, rw_array **result);

#endif
