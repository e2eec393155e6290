/* A ufunc's properties. */
#include "ufunc/dispatch/ufunc.h"

const char *rw_ufunc_name(const rw_ufunc *ufunc) { return ufunc ? ufunc->name : NULL; }
int rw_ufunc_nin(const rw_ufunc *ufunc) { return ufunc ? ufunc->nin : 0; }
int rw_ufunc_nout(const rw_ufunc *ufunc) { return ufunc ? ufunc->nout : 0; }
int rw_ufunc_ntypes(const rw_ufunc *ufunc) { return ufunc ? ufunc->nloops : 0; }
const char *rw_ufunc_signature(const rw_ufunc *ufunc) { return ufunc ? ufunc->signature : NULL; }

const rw_dtype *const *rw_ufunc_types(const rw_ufunc *ufunc, int index) {
    return ufunc && index >= 0 && index < ufunc->nloops ? ufunc->loops[index].dtypes : NULL;
}

const void *rw_ufunc_identity(const rw_ufunc *ufunc, const rw_dtype **dtype) {
    const void *identity = ufunc ? ufunc->identity : NULL;
    if (dtype)
        *dtype = identity ? ufunc->identity_dtype : NULL;
    return identity;
}

rw_loop_fn rw_ufunc_loop(const rw_ufunc *ufunc, int index, void **data, unsigned *flags) {
    const rw_loop *loop = rw_ufunc_types(ufunc, index) ? &ufunc->loops[index] : &(rw_loop){0};
    if (data)
        *data = loop->data;
    if (flags)
        *flags = loop->flags & RW_LOOP_PUBLIC_FLAGS;
    return loop->function;
}
