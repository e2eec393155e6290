/* Running a loop over arrays elementwise: the one path for ufunc calls, casts and assignment. */
#ifndef RW_CORE_OPS_MAP_MAP_H
#define RW_CORE_OPS_MAP_MAP_H

#include "core/ops/map/call.h"

/*
 * Checks contexts, shapes and writability, picks the result's layout, fetches missing rows, casts
 * to and from the loop's dtypes, and runs the loop or leaves it pending. Weak scalars count as
 * their stored dtype, and casting rules are the caller's to check.
 *
 * Collective; communicates only if rows are missing, the loop can fail or floating-point
 * exceptions are shared. `results` gets `loop->nout` new handles, or is NULL.
 */
rw_status rw_map(const rw_map_call *call, rw_array **results);

/* `target[...] = source` where `where`, which may be NULL, is true. Collective as rw_map is. */
rw_status rw_map_assign(const char *operation, const rw_array *target, const rw_array *source,
                        const rw_array *where);

/* The same, but the values are in the target's memory when it returns. */
rw_status rw_map_copy(const char *operation, const rw_array *target, const rw_array *source,
                      const rw_array *where);

#endif
