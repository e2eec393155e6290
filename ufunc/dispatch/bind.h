/* Choosing a call's loop, and converting its weak scalars for that loop. */
#ifndef RW_UFUNC_DISPATCH_BIND_H
#define RW_UFUNC_DISPATCH_BIND_H

#include "core/array/array.h"
#include "ufunc/dispatch/ufunc.h"

/* A loop and its inputs, in which weak scalars count as their stored dtype. */
typedef struct rw_bound_call {
    const rw_loop *loop;
    const rw_array *inputs[RW_MAX_ARGS];
    rw_array *converted[RW_MAX_ARGS]; /* the `nconverted` inputs that were made for this call */
    int nconverted;
} rw_bound_call;

/* Resolves a call and converts its weak scalars. Local. Unbind it after a failure too. */
rw_status rw_bind_call(const rw_ufunc *ufunc, const rw_array *const *inputs,
                       const rw_call_options *options, rw_bound_call *call);
void rw_unbind_call(rw_bound_call *call);

#endif
