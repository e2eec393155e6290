#ifndef RW_UFUNC_METHODS_WHERE_H
#define RW_UFUNC_METHODS_WHERE_H

#include "core/array/array.h"

/* Like `numpy.result_type`; NULL if there is none. */
const rw_dtype *rw_dtype_of_choice(const rw_array *a, const rw_array *b);

#endif
