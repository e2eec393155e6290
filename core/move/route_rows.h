/* Sending each row to a rank of the caller's choice. */
#ifndef RW_CORE_MOVE_ROUTE_ROWS_H
#define RW_CORE_MOVE_ROUTE_ROWS_H

#include "core/array/array.h"

/*
 * Checks `destinations`, and gives them as a packed int64 vector with the blocks of the split axis
 * of `array`. Collective.
 */
rw_status rw_route_targets(const rw_array *array, const rw_array *destinations, rw_array **result);

/*
 * This rank's rows, end to end. A *unit* is one index of the result's split axis: a row of an array
 * is one unit, and a string has one for each byte.
 */
typedef struct rw_packed_rows {
    const rw_array *like; /* has the result's dtype, split axis and other extents */
    const char *data;
    /* Row i is the units from `offsets[i]` to the next. NULL for one each. */
    const int64_t *offsets;
} rw_packed_rows;

/* Collective. It starts with an agreement, to which it brings the caller's `status`. */
rw_status rw_route_rows(rw_status status, const rw_array *targets, const rw_packed_rows *rows,
                        rw_array **result);

#endif
