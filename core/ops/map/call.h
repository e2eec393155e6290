#ifndef RW_CORE_OPS_MAP_CALL_H
#define RW_CORE_OPS_MAP_CALL_H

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

#endif
