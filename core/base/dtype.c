#include "core/base/dtype.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/error.h"

static const rw_dtype numeric[RW_TYPE_OPAQUE] = {
    {.type = RW_TYPE_BOOL, 'b', 1, 1, "bool", 1},
    {.type = RW_TYPE_INT8, 'i', 1, 1, "int8", 2},
    {.type = RW_TYPE_UINT8, 'u', 1, 1, "uint8", 3},
    {.type = RW_TYPE_INT16, 'i', 2, 2, "int16", 4},
    {.type = RW_TYPE_UINT16, 'u', 2, 2, "uint16", 5},
    {.type = RW_TYPE_INT32, 'i', 4, 4, "int32", 6},
    {.type = RW_TYPE_UINT32, 'u', 4, 4, "uint32", 7},
    {.type = RW_TYPE_INT64, 'i', 8, 8, "int64", 8},
    {.type = RW_TYPE_UINT64, 'u', 8, 8, "uint64", 9},
    {.type = RW_TYPE_FLOAT16, 'f', 2, 2, "float16", 10},
    {.type = RW_TYPE_FLOAT32, 'f', 4, 4, "float32", 11},
    {.type = RW_TYPE_FLOAT64, 'f', 8, 8, "float64", 12},
    {.type = RW_TYPE_COMPLEX64, 'c', 8, 4, "complex64", 13},
    {.type = RW_TYPE_COMPLEX128, 'c', 16, 8, "complex128", 14},
};

const rw_dtype *const rw_bool = &numeric[RW_TYPE_BOOL];
const rw_dtype *const rw_int8 = &numeric[RW_TYPE_INT8];
const rw_dtype *const rw_uint8 = &numeric[RW_TYPE_UINT8];
const rw_dtype *const rw_int16 = &numeric[RW_TYPE_INT16];
const rw_dtype *const rw_uint16 = &numeric[RW_TYPE_UINT16];
const rw_dtype *const rw_int32 = &numeric[RW_TYPE_INT32];
const rw_dtype *const rw_uint32 = &numeric[RW_TYPE_UINT32];
const rw_dtype *const rw_int64 = &numeric[RW_TYPE_INT64];
const rw_dtype *const rw_uint64 = &numeric[RW_TYPE_UINT64];
const rw_dtype *const rw_float16 = &numeric[RW_TYPE_FLOAT16];
const rw_dtype *const rw_float32 = &numeric[RW_TYPE_FLOAT32];
const rw_dtype *const rw_float64 = &numeric[RW_TYPE_FLOAT64];
const rw_dtype *const rw_complex64 = &numeric[RW_TYPE_COMPLEX64];
const rw_dtype *const rw_complex128 = &numeric[RW_TYPE_COMPLEX128];

const char *rw_dtype_name(const rw_dtype *dtype) { return dtype->name; }
char rw_dtype_kind(const rw_dtype *dtype) { return dtype->kind; }
int64_t rw_dtype_itemsize(const rw_dtype *dtype) { return dtype->itemsize; }

const rw_dtype *rw_dtype_from_letter(char letter) {
    for (int type = 0; type < RW_TYPE_OPAQUE; type++)
        if (RW_TYPE_LETTERS[type] == letter)
            return &numeric[type];
    return NULL;
}

const rw_dtype *rw_dtype_from_kind(char kind, int64_t itemsize) {
    for (int type = 0; type < RW_TYPE_OPAQUE; type++)
        if (numeric[type].kind == kind && numeric[type].itemsize == itemsize)
            return &numeric[type];
    return NULL;
}

/* Sets of types, one bit each: those that the named type casts to safely. */
enum {
    FROM_COMPLEX128 = 1 << RW_TYPE_COMPLEX128,
    FROM_COMPLEX64 = 1 << RW_TYPE_COMPLEX64 | FROM_COMPLEX128,
    FROM_FLOAT64 = 1 << RW_TYPE_FLOAT64 | FROM_COMPLEX128,
    FROM_FLOAT32 = 1 << RW_TYPE_FLOAT32 | FROM_FLOAT64 | FROM_COMPLEX64,
    FROM_FLOAT16 = 1 << RW_TYPE_FLOAT16 | FROM_FLOAT32,
    FROM_UINT64 = 1 << RW_TYPE_UINT64 | FROM_FLOAT64,
    FROM_INT64 = 1 << RW_TYPE_INT64 | FROM_FLOAT64,
    FROM_UINT32 = 1 << RW_TYPE_UINT32 | FROM_INT64 | FROM_UINT64,
    FROM_INT32 = 1 << RW_TYPE_INT32 | FROM_INT64,
    FROM_UINT16 = 1 << RW_TYPE_UINT16 | FROM_INT32 | FROM_UINT32 | FROM_FLOAT32,
    FROM_INT16 = 1 << RW_TYPE_INT16 | FROM_INT32 | FROM_FLOAT32,
    FROM_UINT8 = 1 << RW_TYPE_UINT8 | FROM_INT16 | FROM_UINT16 | FROM_FLOAT16,
    FROM_INT8 = 1 << RW_TYPE_INT8 | FROM_INT16 | FROM_FLOAT16,
    FROM_BOOL = 1 << RW_TYPE_BOOL | FROM_INT8 | FROM_UINT8
};

static const unsigned safe_targets[RW_TYPE_OPAQUE + 1] = {
    FROM_BOOL,    FROM_INT8,    FROM_UINT8,     FROM_INT16,      FROM_UINT16,
    FROM_INT32,   FROM_UINT32,  FROM_INT64,     FROM_UINT64,     FROM_FLOAT16,
    FROM_FLOAT32, FROM_FLOAT64, FROM_COMPLEX64, FROM_COMPLEX128, 0};

/* A `same_kind` cast never moves to an earlier kind. */
static bool keeps_kind(const rw_dtype *from, const rw_dtype *to) {
    static const char kinds[] = "buifc";
    return strchr(kinds, from->kind) <= strchr(kinds, to->kind);
}

bool rw_can_cast(const rw_dtype *from, const rw_dtype *to, rw_casting casting) {
    if (!from || !to)
        return false;
    if (from == to)
        return true;
    if (from->type == RW_TYPE_OPAQUE || to->type == RW_TYPE_OPAQUE)
        return false;
    switch (casting) {
    case RW_CAST_SAFE:
        return safe_targets[from->type] >> to->type & 1U;
    case RW_CAST_SAME_KIND:
        return keeps_kind(from, to);
    case RW_CAST_UNSAFE:
        return true;
    default:
        return false;
    }
}

const rw_dtype *rw_promote(const rw_dtype *a, const rw_dtype *b) {
    if (a == b)
        return a;
    unsigned common = safe_targets[a->type] & safe_targets[b->type];
    return common ? &numeric[__builtin_ctz(common)] : NULL;
}

static rw_status check_opaque(const char *name, int64_t itemsize, int64_t alignment) {
    enum { LARGEST_ALIGNMENT = 64 };
    for (int type = 0; type < RW_TYPE_OPAQUE; type++)
        if (strcmp(numeric[type].name, name) == 0)
            return rw_fail(RW_ERR_VALUE, "dtype: '%s' is a numeric dtype; use rw_%s", name, name);
    if (alignment < 1 || alignment > LARGEST_ALIGNMENT || (alignment & (alignment - 1)))
        return rw_fail(RW_ERR_VALUE,
                       "dtype '%s': the alignment is %" PRId64 ", not a power of two up to %d",
                       name, alignment, LARGEST_ALIGNMENT);
    if (itemsize < 1 || itemsize > INT32_MAX || itemsize % alignment)
        return rw_fail(RW_ERR_VALUE,
                       "dtype '%s': the itemsize is %" PRId64 ", but must be positive, below 2^31 "
                       "and a multiple of the alignment, %" PRId64,
                       name, itemsize, alignment);
    return RW_OK;
}

rw_status rw_dtype_opaque(const char *name, int64_t itemsize, int64_t alignment,
                          const rw_dtype **result) {
    if (!name || !*name || !result)
        return rw_fail(RW_ERR_VALUE, "dtype: an opaque dtype needs a name and a result");
    *result = NULL;
    rw_status status = check_opaque(name, itemsize, alignment);
    if (status)
        return status;
    rw_dtype draft = {.type = RW_TYPE_OPAQUE, 'V', itemsize, alignment, name};
    return rw_dtype_intern(&draft, result);
}
