/* What the methods of a ufunc share. */
#ifndef RW_UFUNC_METHODS_METHOD_H
#define RW_UFUNC_METHODS_METHOD_H

#include "core/array/array.h"
#include "ufunc/dispatch/ufunc.h"

/* A name such as "add.reduce", for messages and agreements. `ufunc` may be NULL. */
typedef struct rw_name {
    char text[RW_NAME_BYTES];
} rw_name;
void rw_name_method(const rw_ufunc *ufunc, const char *method, rw_name *name);

/* Refuses a NULL array, or neither a result nor an `out`. Sets `*result` to NULL. */
rw_status rw_check_method(const char *operation, const rw_array *array, const rw_array *out,
                          rw_array **result);

/* rw_read_options into `given`, and then rw_check_method. `out` points to a member of `given`. */
rw_status rw_open_method(const char *operation, const rw_array *array, const void *options,
                         void *given, size_t size, rw_array **out, rw_array **result);

/* Fails unless `other` is NULL or of the same context. */
rw_status rw_check_context(const char *operation, const rw_array *array, const rw_array *other);

/* Fails unless `out` is NULL, or can take a result of this shape from `array`. */
rw_status rw_check_out(const char *operation, const rw_array *array, const rw_array *out, int ndim,
                       const int64_t *shape);

/* Whether it is the opaque dtype of NumPy's `longdouble` or `clongdouble`. */
bool rw_is_long_double(const rw_dtype *dtype);

/* The floating-point exceptions after which a regrouped fold of `dtype` cannot be trusted. */
unsigned rw_regrouping_exceptions(const rw_ufunc *ufunc, const rw_dtype *dtype);

/*
 * Writes the identity as a number of `dtype`, but -0.0 for 0.0, since `0.0 + -0.0` loses the sign.
 * For a loop with `folds->at`, that leaves every bit of the other operand alone.
 */
rw_status rw_find_neutral(const rw_ufunc *ufunc, const rw_dtype *dtype, char *neutral);

/*
 * Fails a call with bad arguments, from which this rank cannot tell whether the others will
 * communicate. Returns the failure.
 */
rw_status rw_refuse(rw_status status, const char *operation, const rw_array *array);

/*
 * The last step: takes `made`, assigns it to `out` if there is one, and sets `*result` unless
 * `result` is NULL. Collective as rw_assign is.
 */
rw_status rw_deliver(rw_status status, const char *operation, rw_array *made, rw_array *out,
                     rw_array **result);

/* Comes last in a method that has communicated and then allocated, so that all ranks fail alike. */
rw_status rw_confirm(rw_status status, const char *operation, const rw_array *array,
                     rw_array **result);

#endif
