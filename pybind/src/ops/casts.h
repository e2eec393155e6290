/* NumPy's warning for a cast that discards imaginary parts. If it raises, the call fails. */
#ifndef RW_PYBIND_OPS_CASTS_H
#define RW_PYBIND_OPS_CASTS_H

#include "pybind/src/ops/ops.h"

void rwpy_check_call_casts(rwpy_call *call, const rwpy_ufunc *ufunc, rw_array *const *inputs,
                           const rw_call_options *options);

/* For `reduce`, `accumulate` and `reduceat`. `dtype` and `out` may be NULL. */
void rwpy_check_fold_casts(rwpy_call *call, const rwpy_ufunc *ufunc, const rw_array *array,
                           const rw_dtype *dtype, const rw_array *out);

#endif
