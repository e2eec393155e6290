#ifndef RW_UFUNC_METHODS_AT_H
#define RW_UFUNC_METHODS_AT_H

#include "rankwise/indexed.h"

/* rw_at. With `from_zero`, a negative index is out of bounds. */
rw_status rw_update_at(const rw_ufunc *ufunc, rw_array *target, int count,
                       const rw_array *const *indices, const rw_array *values, bool from_zero);

#endif
