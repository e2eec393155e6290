/* Core signatures, such as "(m,n),(n)->(m)", in NumPy's grammar. */
#ifndef RW_UFUNC_SIGNATURE_H
#define RW_UFUNC_SIGNATURE_H

#include "rankwise/loop.h"

enum { RW_MAX_CORE_DIMS = 16 /* of one operand */, RW_MAX_CORE_NAMES = 32 };

typedef struct rw_core_dim {
    const char *name; /* `length` characters within the signature's text */
    int length;
    bool optional;
    int64_t size; /* -1 unless the name is a number */
} rw_core_dim;

typedef struct rw_signature {
    int ndims; /* distinct ones, in the order in which they first appear */
    rw_core_dim dims[RW_MAX_CORE_NAMES];
    int counts[RW_MAX_ARGS];
    uint8_t cores[RW_MAX_ARGS][RW_MAX_CORE_DIMS]; /* indices into `dims` */
} rw_signature;

/* Fails with RW_ERR_VALUE unless `text` is a signature of `nin` inputs and `nout` outputs. */
rw_status rw_parse_signature(const char *operation, const char *text, int nin, int nout,
                             rw_signature *result);

#endif
