/* Running a loop over arrays elementwise: the one path for ufunc calls, casts and assignment. */
#ifndef RW_CORE_OPS_MAP_MAP_H
#define RW_CORE_OPS_MAP_MAP_H

#include "core/array/array.h"
#include "core/exec/loop.h"

typedef struct rw_map_call {
    const char *operation;         /* for messages and the fingerprint */
    const rw_loop *loop;           /* copied, so it may be on the caller's stack */
    const rw_array *const *inputs; /* `loop->nin`, in any dtypes that rw_cast_loop converts */
    rw_array *const *out;          /* NULL, or `loop->nout` entries, any of them NULL */
    const rw_array *where;         /* NULL, or a bool array */
    const rw_array *model;         /* NULL, or the input whose layout a new result prefers */
    bool at_once;                  /* the results are not left pending */
} rw_map_call;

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
