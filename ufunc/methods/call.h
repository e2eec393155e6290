/* The steps of a ufunc call that other methods share. */
#ifndef RW_UFUNC_METHODS_CALL_H
#define RW_UFUNC_METHODS_CALL_H

#include "ufunc/dispatch/bind.h"

/* Refuses a NULL ufunc or input. */
rw_status rw_check_call(const rw_ufunc *ufunc, rw_array *const *inputs);

/* Returns `status`. After a failure the results are NULL; without a ufunc, the first. */
rw_status rw_clear_results_if(rw_status status, const rw_ufunc *ufunc, rw_array **results);

#endif
