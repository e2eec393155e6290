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

/** One field of a record: an element of `dtype`, or with `ndim` from 1 a subarray in C order. */
typedef struct rw_member {
    const char *name; /**< in UTF-8 */
    const rw_dtype *dtype;
    int64_t offset; /**< in bytes; it need not be aligned */
    int ndim;
    const int64_t *shape;
    const char *title; /**< NumPy's second name for a field, or NULL */
} rw_member;

/**
 * A record, like NumPy's structured dtypes: an opaque dtype whose fields are known, so that it can
 * be saved, described to MPI and viewed field by field. Records nest up to 32 deep.
 *
 * `members` is copied. The same members and size give the same descriptor.
 */
RW_API rw_status rw_dtype_record(int count, const rw_member *members, int64_t itemsize,
                                 const rw_dtype **result);

/** Field number `index` of a record; NULL past the last, and for any other dtype. */
RW_API const rw_member *rw_dtype_member(const rw_dtype *dtype, int index);

/**
 * A view of the field with this name or title, like `array[name]`. A subarray's axes follow the
 * array's own. The caller owns the handle.
 */
RW_API rw_status rw_member_view(const rw_array *array, const char *name, rw_array **result);

/** "float64" and so on, an opaque dtype's given name, or a record in NumPy's notation. */
RW_API const char *rw_dtype_name(const rw_dtype *dtype);

/** 'b', 'i', 'u', 'f' or 'c' as in NumPy, or 'V' for an opaque dtype or a record. */
RW_API char rw_dtype_kind(const rw_dtype *dtype);

/** The bytes in one element. */
RW_API int64_t rw_dtype_itemsize(const rw_dtype *dtype);

/** Like `numpy.can_cast`. */
RW_API bool rw_can_cast(const rw_dtype *from, const rw_dtype *to, rw_casting casting);

#endif
