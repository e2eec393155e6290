/* The least and the greatest of a rank's integers, without storing a pending array. Local. */
#ifndef RW_CORE_GRAPH_BOUNDS_H
#define RW_CORE_GRAPH_BOUNDS_H

#include "core/array/interval.h"

/*
 * Looks for the first element of this rank's block, as int64, that is outside `allowed`. It reads
 * nothing if the calls that made the array rule one out, as a `clip` or an earlier search does.
 */
rw_status rw_find_outlier(const rw_array *array, rw_bounds allowed, bool *found, int64_t *outlier);

#endif
