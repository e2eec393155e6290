/* Dtypes in NumPy's notation, such as "<f8", as .npy headers hold them. */
#ifndef RW_CORE_DESCR_H
#define RW_CORE_DESCR_H

#include "core/base/dtype.h"

enum { RW_DESCR_BYTES = 40 /* with the final NUL */ };

typedef struct rw_descr {
    const rw_dtype *dtype;
    int swap_unit; /* each run of this many bytes is in reverse order; 0 if the order is native */
} rw_descr;

/* A dtype that is not a number becomes an opaque one, named by its descr in native byte order. */
rw_status rw_descr_parse(const char *text, rw_descr *result);

/* Fails with RW_ERR_TYPE for an opaque dtype whose name is not its descr. */
rw_status rw_descr_format(const rw_dtype *dtype, char text[RW_DESCR_BYTES]);

#endif
