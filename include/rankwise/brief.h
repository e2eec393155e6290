/*
 * Brief calls, for bindings to other languages.
 *
 * Each does what the function of its name does, if that is brief: the arrays are split and lie
 * alike, and the work stays pending or is tiny. Otherwise it sets `*done` to false and changes
 * nothing, and the caller goes on with that function. The ranks may differ in that.
 *
 * They never wait and call nothing back, so a binding need not release its locks.
 */
#ifndef RANKWISE_BRIEF_H
#define RANKWISE_BRIEF_H

#include "rankwise/ufunc.h"

/** An input: an array or, where that is NULL, a number. */
typedef struct rw_argument {
    rw_array *array;
    enum {
        RW_ARGUMENT_FLOAT,  /**< `real`, as from rw_scalar_float */
        RW_ARGUMENT_INT,    /**< `integer`, as from rw_scalar_int */
        RW_ARGUMENT_FLOAT64 /**< `real`, as in a 0-d array of float64 */
    } kind;
    double real;
    int64_t integer;
} rw_argument;

/** For a built-in ufunc, without options. It writes `out` or, if that is NULL, makes `*result`. */
RW_API rw_status rw_try_call(const rw_ufunc *ufunc, const rw_argument *inputs, rw_array *out,
                             rw_array **result, bool *done);

/** `inputs` are the condition and the two choices. */
RW_API rw_status rw_try_where(const rw_argument *inputs, rw_array **result, bool *done);

/** Only where the result is in C order. */
RW_API rw_status rw_try_astype(const rw_array *array, const rw_dtype *dtype, rw_array **result,
                               bool *done);

/** A number is converted to the target's dtype first. */
RW_API rw_status rw_try_assign(rw_array *target, const rw_argument *source, bool *done);

#endif
