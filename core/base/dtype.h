/* Element types. */
#ifndef RW_CORE_DTYPE_H
#define RW_CORE_DTYPE_H

#include "rankwise/dtype.h"

/* In the order in which NumPy tries loops. */
typedef enum rw_type {
    RW_TYPE_BOOL,
    RW_TYPE_INT8,
    RW_TYPE_UINT8,
    RW_TYPE_INT16,
    RW_TYPE_UINT16,
    RW_TYPE_INT32,
    RW_TYPE_UINT32,
    RW_TYPE_INT64,
    RW_TYPE_UINT64,
    RW_TYPE_FLOAT16,
    RW_TYPE_FLOAT32,
    RW_TYPE_FLOAT64,
    RW_TYPE_COMPLEX64,
    RW_TYPE_COMPLEX128,
    RW_TYPE_OPAQUE
} rw_type;

/* NumPy's type characters on a 64-bit Unix, indexed by rw_type. */
#define RW_TYPE_LETTERS "?bBhHiIlLefdFD"

enum { RW_LARGEST_NUMBER = 16 /* bytes */ };

struct rw_dtype {
    rw_type type;
    char kind;
    int64_t itemsize, alignment;
    const char *name;
    uint64_t hash; /* the same on every rank, for fingerprints */
};

/* The numeric dtype with a letter of RW_TYPE_LETTERS, or NULL. */
const rw_dtype *rw_dtype_from_letter(char letter);

/* The numeric dtype of a kind and size, or NULL. */
const rw_dtype *rw_dtype_from_kind(char kind, int64_t itemsize);

/* Like `numpy.promote_types`; NULL if an opaque dtype meets another dtype. */
const rw_dtype *rw_promote(const rw_dtype *a, const rw_dtype *b);

#endif
