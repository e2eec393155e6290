/* A ufunc's properties, and ufuncs that users make. */
#include "ufunc/ufunc.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"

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

static rw_status check_definition(const char *name, int nin, int nout,
                                  const rw_ufunc_options *options) {
    if (nin < 1 || nout < 1 || nin > RW_MAX_ARGS - nout)
        return rw_fail(RW_ERR_VALUE,
                       "%s: cannot have %d inputs and %d outputs; a ufunc has at least one of each "
                       "and at most %d in all",
                       name, nin, nout, RW_MAX_ARGS);
    if ((unsigned)options->algebra > RW_COMMUTATIVE)
        return rw_fail(RW_ERR_VALUE, "%s: %d is not an rw_algebra", name, (int)options->algebra);
    if (options->identity && !options->identity_dtype)
        return rw_fail(RW_ERR_VALUE, "%s: an identity needs its identity_dtype", name);
    return RW_OK;
}

static void *copy_element(const void *element, const rw_dtype *dtype) {
    void *copy = aligned_alloc((size_t)dtype->alignment, (size_t)dtype->itemsize);
    return copy ? memcpy(copy, element, (size_t)dtype->itemsize) : NULL;
}

/* Gives the ufunc its own copies of what the caller lent. False without memory. */
static bool copy_definition(rw_ufunc *ufunc, const char *name, const rw_ufunc_options *options) {
    ufunc->name = strdup(name);
    if (options->signature)
        ufunc->signature = strdup(options->signature);
    if (options->identity) {
        ufunc->identity = copy_element(options->identity, options->identity_dtype);
        ufunc->identity_dtype = options->identity_dtype;
    }
    return ufunc->name && (ufunc->signature || !options->signature) &&
           (ufunc->identity || !options->identity);
}

rw_status rw_ufunc_create(const char *name, int nin, int nout, const rw_ufunc_options *options,
                          rw_ufunc **result) {
    if (result)
        *result = NULL;
    if (!name || !result)
        return rw_fail(RW_ERR_VALUE, "ufunc: the name and the result must not be NULL");
    rw_ufunc_options given;
    rw_ufunc *ufunc = NULL;
    rw_status status = rw_read_options(name, options, &given, sizeof given);
    if (!status)
        status = check_definition(name, nin, nout, &given);
    if (!status)
        status = rw_allocate(1, sizeof *ufunc, &ufunc);
    if (status)
        return status;
    if (!copy_definition(ufunc, name, &given)) {
        rw_ufunc_free(ufunc);
        return rw_fail(RW_ERR_MEMORY, "%s: cannot allocate the ufunc", name);
    }
    ufunc->nin = nin;
    ufunc->nout = nout;
    ufunc->algebra = given.algebra;
    if (given.algebra == RW_ALGEBRA_DEFAULT)
        ufunc->algebra = given.identity ? RW_COMMUTATIVE : RW_SEQUENTIAL;
    *result = ufunc;
    return RW_OK;
}

void rw_ufunc_free(rw_ufunc *ufunc) {
    if (!ufunc)
        return;
    free((void *)ufunc->name);
    free((void *)ufunc->signature);
    free((void *)ufunc->identity);
    free(ufunc->loops);
    free(ufunc);
}

rw_status rw_ufunc_add_loop(rw_ufunc *ufunc, const rw_dtype *const *dtypes, rw_loop_fn loop,
                            void *data, unsigned flags) {
    if (!ufunc || !dtypes || !loop)
        return rw_fail(RW_ERR_VALUE, "add_loop: the ufunc, dtypes and loop must not be NULL");
    if (flags & ~(unsigned)(RW_LOOP_CAN_FAIL | RW_LOOP_SERIAL))
        return rw_fail(
            RW_ERR_VALUE,
            "%s.add_loop: unknown flags %#x; combine RW_LOOP_CAN_FAIL and RW_LOOP_SERIAL",
            ufunc->name, flags);
    rw_loop entry = {.function = loop,
                     .data = data,
                     .name = ufunc->name,
                     .nin = ufunc->nin,
                     .nout = ufunc->nout,
                     .flags = flags};
    for (int k = 0; k < ufunc->nin + ufunc->nout; k++) {
        if (!dtypes[k])
            return rw_fail(RW_ERR_VALUE, "%s.add_loop: dtype %d of %d is NULL", ufunc->name, k,
                           ufunc->nin + ufunc->nout);
        entry.dtypes[k] = dtypes[k];
    }
    rw_loop *loops = realloc(ufunc->loops, ((size_t)ufunc->nloops + 1) * sizeof *loops);
    if (!loops)
        return rw_fail(RW_ERR_MEMORY, "%s.add_loop: cannot grow the table", ufunc->name);
    loops[ufunc->nloops++] = entry;
    ufunc->loops = loops;
    return RW_OK;
}
