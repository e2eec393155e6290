/* Bringing rows to the ranks that need them. To *fetch* rows is to get them from other ranks. */
#ifndef RW_CORE_MOVE_EXCHANGE_H
#define RW_CORE_MOVE_EXCHANGE_H

#include "core/graph/operand.h"

/* What each rank wants of a split array. */
typedef struct rw_wanted_rows {
    const rw_layout *layout; /* each rank's rows along `axis`; NULL if `root` wants them all */
    int axis;
    int root;      /* a rank or RW_ALL_RANKS */
    bool keep_own; /* rows that a rank holds already are not copied; `axis` is the split axis */
} rw_wanted_rows;

/*
 * Fills the pieces of `target`, which are in C order, with the rows that this rank wants.
 *
 * Collective. It starts with an agreement, to which it brings the caller's `status`.
 */
rw_status rw_exchange(rw_status status, const char *operation, const rw_array *array,
                      const rw_wanted_rows *wants, const rw_operand *target);

/* With `array` broadcast to `target`: whether any rank needs rows of it that another rank holds. */
bool rw_must_fetch(const rw_array *array, const rw_array *target);

/*
 * Makes `array` an operand for this rank's block of `target`, of which only the shape and the
 * layout matter. Collective if rw_must_fetch, with `status` as above; otherwise local.
 */
rw_status rw_fetch(rw_status status, const char *operation, const rw_array *array,
                   const rw_array *target, rw_operand *result);

#endif
