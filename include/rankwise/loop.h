/* For authors of loops: making a ufunc of your own. All local. */
#ifndef RANKWISE_LOOP_H
#define RANKWISE_LOOP_H

#include "rankwise/base.h"

/** The most inputs and outputs that a ufunc has, together. */
enum { RW_MAX_ARGS = 12 };

/**
 * NumPy's inner loop: `dimensions[0]` elements, argument `k` starting at `args[k]` and moving by
 * `steps[k]` bytes. Data is aligned and of the loop's own dtypes, and there is at least one
 * element. An output is either apart from an input or exactly on it. The result must not depend
 * on the steps, the count or an element's place in the call. The floating-point flags that the
 * loop leaves raised are reported as its exceptions.
 */
typedef void (*rw_loop_fn)(char **args, const intptr_t *dimensions, const intptr_t *steps,
                           void *data);

/** What a reduction may do with a binary ufunc. */
typedef enum rw_algebra {
    RW_ALGEBRA_DEFAULT, /**< commutative with an identity, sequential without */
    RW_SEQUENTIAL,      /**< nothing: a left fold, handed from rank to rank */
    RW_ASSOCIATIVE,     /**< regroup */
    RW_COMMUTATIVE      /**< regroup and swap, so reduce several axes at once */
} rw_algebra;

typedef struct rw_ufunc_options {
    size_t size;
    rw_algebra algebra;
    /** The identity: one element of `identity_dtype`, which is copied. NULL for none. */
    const void *identity;
    const rw_dtype *identity_dtype;
    /** The core signature of a generalised ufunc, such as "(m,n),(n)->(m)". */
    const char *signature;
} rw_ufunc_options;

/** Makes a ufunc with no loops. Every rank makes its own. `options` may be NULL. */
RW_API rw_status rw_ufunc_create(const char *name, int nin, int nout,
                                 const rw_ufunc_options *options, rw_ufunc **result);

/** Frees a ufunc from rw_ufunc_create. NULL is allowed. */
RW_API void rw_ufunc_free(rw_ufunc *ufunc);

enum {
    /** May call rw_loop_fail. Calls run at once, and the ranks agree on the outcome. */
    RW_LOOP_CAN_FAIL = 1,
    /** Runs on the calling thread only, at once, and in long pieces. */
    RW_LOOP_SERIAL = 2
};

/** Appends a loop for `nin + nout` dtypes. Earlier loops are preferred. */
RW_API rw_status rw_ufunc_add_loop(rw_ufunc *ufunc, const rw_dtype *const *dtypes, rw_loop_fn loop,
                                   void *data, unsigned flags);

/** From inside a loop marked RW_LOOP_CAN_FAIL: makes the running call fail on every rank. */
RW_API void rw_loop_fail(rw_status status, const char *message);

#endif
