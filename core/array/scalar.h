/* Weak scalars. */
#ifndef RW_CORE_SCALAR_H
#define RW_CORE_SCALAR_H

#include "core/array/array.h"

/*
 * Converts a replicated 0-d array, weak or not, to a strong one of `dtype`. Local. A weak scalar
 * follows `numpy.array(python_number, dtype)`, so it can fail with RW_ERR_OVERFLOW.
 */
rw_status rw_scalar_convert(const rw_array *scalar, const rw_dtype *dtype, rw_array **result);

#endif
