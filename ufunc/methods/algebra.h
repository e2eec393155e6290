/* Testing the algebra of a user's ufunc on the data that it is about to fold. */
#ifndef RW_UFUNC_METHODS_ALGEBRA_H
#define RW_UFUNC_METHODS_ALGEBRA_H

#include "core/ops/fold/spec.h"
#include "ufunc/dispatch/ufunc.h"

/*
 * The algebra with which `loop` may fold `values`, of which `where`, unless it is NULL, picks some.
 * A law that samples of them break is dropped if it was a default, and is an error if it was
 * claimed. All ranks test the same samples. Collective if there is a law to test, and an array is
 * split.
 */
rw_status rw_test_algebra(const char *operation, const rw_ufunc *ufunc, const rw_loop *loop,
                          const rw_array *values, const rw_array *where, rw_algebra *result);

/* rw_test_algebra for a fold whose plan is otherwise complete. Sets `fold->sequential`. */
rw_status rw_choose_grouping(const rw_ufunc *ufunc, const rw_array *values, const rw_array *where,
                             rw_fold *fold);

#endif
