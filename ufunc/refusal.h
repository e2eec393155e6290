/* The errors of type resolution, which say what was asked and what would work. */
#ifndef RW_UFUNC_REFUSAL_H
#define RW_UFUNC_REFUSAL_H

#include "core/array/array.h"
#include "ufunc/ufunc.h"

typedef struct rw_request {
    const rw_ufunc *ufunc;
    const rw_dtype *inputs[RW_MAX_ARGS]; /* a weak scalar has its default dtype */
    rw_weak weak[RW_MAX_ARGS];
    const rw_dtype *const *fixed; /* NULL, or `nin + nout` entries of which some are not NULL */
} rw_request;

const char *rw_input_name(const rw_request *asked, int k);

/* `all_bool` is for a ufunc that refuses such inputs. `method` is such as ".reduce", or "". */
rw_status rw_fail_no_loop(const rw_request *asked, const char *method, bool all_bool);

/* `k` counts the inputs, then the outputs. */
rw_status rw_fail_cast(const rw_ufunc *ufunc, int k, const char *from, const rw_dtype *to,
                       rw_casting casting);

#endif
