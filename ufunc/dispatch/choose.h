/* Choosing a loop from dtypes alone. */
#ifndef RW_UFUNC_DISPATCH_CHOOSE_H
#define RW_UFUNC_DISPATCH_CHOOSE_H

#include "core/array/array.h"
#include "ufunc/dispatch/ufunc.h"

typedef struct rw_request {
    const rw_ufunc *ufunc;
    const rw_dtype *inputs[RW_MAX_ARGS]; /* a weak scalar has its default dtype */
    rw_weak weak[RW_MAX_ARGS];
    const rw_dtype *const *fixed; /* NULL, or `nin + nout` entries of which some are not NULL */
} rw_request;

/* NULL if the ufunc has none. */
const rw_loop *rw_choose_loop(const rw_request *asked);

/* Whether the request is refused because every input is bool. */
bool rw_refuses_bool(const rw_request *asked);

/*
 * Whether the ufunc casts its inputs to bool. logical_not does not: it has a loop for every dtype.
 */
bool rw_casts_to_bool(const rw_ufunc *ufunc);

/* The dtype of a weak scalar on its own. */
const rw_dtype *rw_default_dtype(rw_weak weak);

/* The dtype of a weak scalar beside `other`, like `numpy.result_type(python_number, other)`. */
const rw_dtype *rw_weak_dtype(rw_weak weak, const rw_dtype *other);

#endif
