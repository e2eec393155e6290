/* Weak scalars. */
#ifndef RW_CORE_OPS_MAP_SCALAR_H
#define RW_CORE_OPS_MAP_SCALAR_H

#include "core/array/array.h"

/*
 * Converts a replicated 0-d array, weak or not, to a strong one of `dtype`. Local. A weak scalar
 * follows `numpy.array(python_number, dtype)`, so it can fail with RW_ERR_OVERFLOW.
 */
rw_status rw_scalar_convert(const rw_array *scalar, const rw_dtype *dtype, rw_array **result);

/* Whether an array is a weak integer that no 64-bit dtype holds, so that its value is rounded. */
static inline bool rw_scalar_is_huge(const rw_array *array) {
    return array->weak == RW_WEAK_INT && array->dtype->type == RW_TYPE_FLOAT64;
}

/* The value of a weak scalar. */
typedef struct rw_number {
    double real, imag; /* an integer is rounded, to infinity if need be */
    uint64_t bits;     /* its integer part in two's complement, if `has_bits` */
    bool has_bits;     /* the integer part fits int64 or uint64 */
} rw_number;

rw_status rw_scalar_number(const rw_array *scalar, rw_number *result);

/* Whether the integer part of a number lies in the range of an integer dtype. */
bool rw_number_fits(const rw_number *number, const rw_dtype *dtype);

#endif
