#ifndef RW_CORE_OPS_MAP_CALL_H
#define RW_CORE_OPS_MAP_CALL_H

#include "core/array/interval.h"

typedef struct rw_map_call {
    const char *operation;         /* for messages and the fingerprint */
    const rw_loop *loop;           /* copied, so it may be on the caller's stack */
    const rw_array *const *inputs; /* `loop->nin`, in any dtypes that rw_cast_loop converts */
    rw_array *const *out;          /* NULL, or `loop->nout` entries, any of them NULL */
    const rw_array *where;         /* NULL, or a bool array */
    const rw_array *model;         /* NULL, or the input whose layout a new result prefers */
    bool at_once;                  /* the results are not left pending */
} rw_map_call;

/* The shared bounds of what a call writes, taken before it changes its inputs. */
typedef struct rw_map_bounds {
    bool known;
    rw_bounds bounds;
} rw_map_bounds;

static inline rw_map_bounds rw_bounds_before(const rw_map_call *call) {
    const rw_loop *loop = call->loop;
    const rw_dtype *dtype = call->out && *call->out ? (*call->out)->dtype : loop->dtypes[loop->nin];
    if (!rw_is_integer(dtype) || call->where || loop->nout > 1 || call->inputs[0]->ctx->size == 1)
        return (rw_map_bounds){0};
    return (rw_map_bounds){true, rw_shared_bounds_of_call(loop, call->inputs, dtype)};
}

static inline void rw_bounds_after(const rw_map_call *call, rw_map_bounds before,
                                   rw_array *const *made) {
    if (before.known && call->out && *call->out)
        rw_renew_bounds(*call->out, before.bounds);
    else if (before.known)
        rw_share_bounds(*made, before.bounds);
}

#endif
