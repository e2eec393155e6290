/* For authors of loops: making a ufunc of your own. All local. */
#ifndef RANKWISE_LOOP_H
#define RANKWISE_LOOP_H

#include "rankwise/base.h"

/* rankwise/scalar_loop.h makes a loop of a scalar function. */

/** The most inputs and outputs that a ufunc has, together. */
enum { RW_MAX_ARGS = 12 };

/**
 * NumPy's inner loop: `dimensions[0]` elements, argument `k` starting at `args[k]` and moving by
 * `steps[k]` bytes. Data is aligned and of the loop's own dtypes, and there is at least one
 * element. An output is either apart from an input or exactly on it. The result must not depend
 * on the steps, the count or an element's place in the call. The floating-point flags that the
 * loop leaves raised are reported as its exceptions. Several threads run a loop at once, and may
 * run an element twice. A loop calls nothing in this library but rw_loop_fail.
 *
 * In a generalised ufunc the sizes of the core dimensions follow `dimensions[0]`, and each
 * argument's core strides follow the `nin + nout` steps, as in NumPy.
 */
typedef void (*rw_loop_fn)(char **args, const intptr_t *dimensions, const intptr_t *steps,
                           void *data);

/**
 * What a reduction may do with a binary ufunc. For numbers and records, each fold first tests that
 * on samples of its operand, which is collective. If they break a law, the default falls back on
 * what holds, and any other choice fails with RW_ERR_VALUE.
 */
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
    /**
     * Called with `owner` once the ufunc is freed and no pending work needs it. Until then its
     * loops' data must stay as it is. Without `release`, a loop that has data is never left
     * pending. Not called if rw_ufunc_create fails.
     */
    void (*release)(void *owner);
    void *owner;
} rw_ufunc_options;

/** Makes a ufunc with no loops. Every rank makes its own. `options` may be NULL. */
RW_API rw_status rw_ufunc_create(const char *name, int nin, int nout,
                                 const rw_ufunc_options *options, rw_ufunc **result);

/** Gives up a ufunc from rw_ufunc_create. Its pending results stay valid. NULL is allowed. */
RW_API void rw_ufunc_free(rw_ufunc *ufunc);

enum {
    /** May call rw_loop_fail. Calls run at once, and the ranks agree on the outcome. */
    RW_LOOP_CAN_FAIL = 1,
    /** Runs on the calling thread only, at once, and in long pieces. */
    RW_LOOP_SERIAL = 2,
    /**
     * Stores each result before it reads the next element. A left fold is then one call, in which
     * the first input is the previous output, and not a call for each element.
     */
    RW_LOOP_IN_ORDER = 4,
    /** Is never left pending, so its data may change between calls. It keeps its threads. */
    RW_LOOP_AT_ONCE = 8
};

/**
 * Appends a loop for `nin + nout` dtypes that no other loop has. A call takes the first loop whose
 * inputs match exactly, or else the first to which they cast safely.
 */
RW_API rw_status rw_ufunc_add_loop(rw_ufunc *ufunc, const rw_dtype *const *dtypes, rw_loop_fn loop,
                                   void *data, unsigned flags);

/** Makes the table final, so that rw_ufunc_add_loop fails. An empty table cannot be frozen. */
RW_API rw_status rw_ufunc_freeze(rw_ufunc *ufunc);

/**
 * The number of the loop that a call with `nin` inputs of these dtypes would use, or -1. `weak` is
 * NULL, or marks the inputs that are weak scalars.
 */
RW_API int rw_ufunc_find_loop(const rw_ufunc *ufunc, const rw_dtype *const *inputs,
                              const bool *weak);

/**
 * Loop number `index` with its data and RW_LOOP_* flags, which may be NULL. Gives NULL past the
 * last loop, and for the built-in products, which have none that could run alone.
 */
RW_API rw_loop_fn rw_ufunc_loop(const rw_ufunc *ufunc, int index, void **data, unsigned *flags);

/** Runs a loop on the calling thread, and gives the failure that it reports. For any thread. */
RW_API rw_status rw_loop_run(rw_loop_fn loop, char **args, const intptr_t *dimensions,
                             const intptr_t *steps, void *data);

/** From inside a loop marked RW_LOOP_CAN_FAIL: makes the running call fail on every rank. */
RW_API void rw_loop_fail(rw_status status, const char *message);

#endif
