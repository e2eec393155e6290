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
    /* Of a record. Its alignment is 1, since the engine copies unaligned fields for loops. */
    const rw_member *members;
    int member_count;
    int depth;      /* 1 for a record of plain fields; 0 for what is not a record */
    bool scrambled; /* some fields, at any depth, overlap or are out of order */
};

enum {
    RW_RECORD_DEPTH = 32,
    RW_NATIVE_ORDER = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>'
};

/*
 * The descriptor with the name of `draft`. If there is none yet it is made as a copy of `draft`,
 * with its name and members.
 */
rw_status rw_dtype_intern(const rw_dtype *draft, const rw_dtype **result);

/* The numeric dtype with a letter of RW_TYPE_LETTERS, or NULL. */
const rw_dtype *rw_dtype_from_letter(char letter);

/* The numeric dtype of a kind and size, or NULL. */
const rw_dtype *rw_dtype_from_kind(char kind, int64_t itemsize);

/* Like `numpy.promote_types`; NULL if an opaque dtype meets another dtype. */
const rw_dtype *rw_promote(const rw_dtype *a, const rw_dtype *b);

static inline bool rw_is_integer(const rw_dtype *dtype) {
    return dtype->kind == 'i' || dtype->kind == 'u';
}

#endif
