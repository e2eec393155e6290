/* The loop for a call or a fold, as NumPy 2 has it. Pure functions of their arguments. */
#ifndef RW_UFUNC_DISPATCH_RESOLVE_H
#define RW_UFUNC_DISPATCH_RESOLVE_H

#include "ufunc/dispatch/choose.h"

/*
 * The loop for a call. Reads only the `dtype` and `weak` of the inputs, and the options' `dtype`,
 * `signature`, `casting` and dtypes of `out`; checks every cast against `casting`. For `power`
 * it also reads whether the exponent is a scalar.
 */
rw_status rw_resolve_call(const rw_ufunc *ufunc, const rw_array *const *inputs,
                          const rw_call_options *options, const rw_loop **result);

/*
 * The dtype to which weak input `k` of `loop` is converted; a cast may lead on from there. The
 * only input of a ufunc has nothing to take its precision from, and counts as an array.
 */
const rw_dtype *rw_weak_input_dtype(const rw_loop *loop, int k, const rw_array *input);

/*
 * Whether input `k` is a weak integer that a comparison with an integer takes at its true value,
 * whether or not the loop's dtype holds it. `signature` may be NULL.
 */
bool rw_compares_by_value(const rw_ufunc *ufunc, const rw_array *const *inputs,
                          const rw_dtype *const *signature, int k);

typedef enum rw_fold_method { RW_REDUCE, RW_ACCUMULATE, RW_REDUCEAT } rw_fold_method;

/*
 * The loop for a reduction or scan of `input`; `dtype` and `out` may be NULL. Its first input and
 * its output have one dtype. So has its second input, unless the ufunc is sequential. Also fails
 * for a NULL ufunc, and for one that is not binary and elementwise with one output.
 */
rw_status rw_resolve_fold(const rw_ufunc *ufunc, rw_fold_method method, const rw_dtype *input,
                          const rw_dtype *dtype, const rw_dtype *out, const rw_loop **result);

#endif
