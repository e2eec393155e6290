/* Element types. Descriptors live as long as the process and compare by address. All local. */
#ifndef RANKWISE_DTYPE_H
#define RANKWISE_DTYPE_H

#include "rankwise/base.h"

RW_API const rw_dtype *const rw_bool;
RW_API const rw_dtype *const rw_int8;
RW_API const rw_dtype *const rw_uint8;
RW_API const rw_dtype *const rw_int16;
RW_API const rw_dtype *const rw_uint16;
RW_API const rw_dtype *const rw_int32;
RW_API const rw_dtype *const rw_uint32;
RW_API const rw_dtype *const rw_int64;
RW_API const rw_dtype *const rw_uint64;
RW_API const rw_dtype *const rw_float16;
RW_API const rw_dtype *const rw_float32;
RW_API const rw_dtype *const rw_float64;
RW_API const rw_dtype *const rw_complex64;
RW_API const rw_dtype *const rw_complex128;

/** NumPy's casting rules. The default is `same_kind`. */
typedef enum rw_casting {
    RW_CAST_SAME_KIND = 0,
    RW_CAST_NO,
    RW_CAST_EQUIV,
    RW_CAST_SAFE,
    RW_CAST_UNSAFE
} rw_casting;

/**
 * A dtype whose elements are carried as bytes: it casts to nothing else, and only loops that
 * name it compute on it. The same name gives the same descriptor, or RW_ERR_VALUE if the sizes
 * differ. A name in NumPy's notation, such as "<M8[s]", lets rw_save store the array.
 */
RW_API rw_status rw_dtype_opaque(const char *name, int64_t itemsize, int64_t alignment,
                                 const rw_dtype **result);

/** "float64" and so on, or the name that an opaque dtype was given. */
RW_API const char *rw_dtype_name(const rw_dtype *dtype);

/** 'b', 'i', 'u', 'f' or 'c' as in NumPy, or 'V' for an opaque dtype. */
RW_API char rw_dtype_kind(const rw_dtype *dtype);

/** The bytes in one element. */
RW_API int64_t rw_dtype_itemsize(const rw_dtype *dtype);

/** Like `numpy.can_cast`. */
RW_API bool rw_can_cast(const rw_dtype *from, const rw_dtype *to, rw_casting casting);

#endif
