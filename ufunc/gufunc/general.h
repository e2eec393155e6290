/* Calling a ufunc that has core dimensions. */
#ifndef RW_UFUNC_GENERAL_H
#define RW_UFUNC_GENERAL_H

#include "ufunc/dispatch/bind.h"
#include "ufunc/dispatch/signature.h"

/* Collective as rw_call is. `blocks` is NULL, or the loops that rw_matmul was given. */
rw_status rw_call_generalised(const rw_ufunc *ufunc, const rw_signature *signature,
                              const rw_bound_call *bound, const rw_ufunc *blocks,
                              const rw_call_options *options, rw_array **results);

#endif
