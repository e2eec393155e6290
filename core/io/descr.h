/* Dtypes in NumPy's notation, such as "<f8", as .npy headers hold them. */
#ifndef RW_CORE_IO_DESCR_H
#define RW_CORE_IO_DESCR_H

#include "core/base/dtype.h"

enum { RW_DESCR_BYTES = 40 /* with the final NUL */ };

typedef struct rw_descr {
    const rw_dtype *dtype;
    /* The same, except that what the file has in the other byte order is opaque, such as ">f8". */
    const rw_dtype *stored;
} rw_descr;

/* A dtype that is not a number becomes an opaque one, named by its descr in native byte order. */
rw_status rw_descr_parse(const char *text, rw_descr *result);

/* Each run of this many bytes is in reverse order; 0 for a record, and if the order is native. */
int rw_swap_unit(const rw_dtype *stored);

/* The kind, such as 'M', of an opaque dtype whose name is its descr, and otherwise NUL. */
char rw_descr_kind(const rw_dtype *dtype);

/* Fails unless a .npy header can describe the dtype. */
rw_status rw_descr_check(const rw_dtype *dtype);

#endif
