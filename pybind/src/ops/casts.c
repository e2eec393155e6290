/* Finds the calls that may discard imaginary parts, for `_ufunc/casts.py` to check. */
#include "pybind/src/ops/casts.h"

static const rw_dtype *dtype_of(const rw_array *array) {
    return array ? rw_array_dtype(array) : NULL;
}

static bool any_complex(int count, const rw_dtype *const *dtypes) {
    for (int k = 0; k < count; k++)
        if (dtypes[k] == rw_complex64 || dtypes[k] == rw_complex128)
            return true;
    return false;
}

static void check(rwpy_call *call, const rwpy_ufunc *ufunc, int count, const rw_dtype *const *given,
                  const rw_dtype *const *fixed, bool fold) {
    if (!ufunc->numpy || !(any_complex(count, given) || any_complex(count, fixed)))
        return;
    PyObject *done = rwpy_call_hook(RWPY_HOOK_CHECK_CASTS, "(ONNi)", ufunc->numpy,
                                    rwpy_descrs(count, given), rwpy_descrs(count, fixed), fold);
    call->failed = !done;
    Py_XDECREF(done);
}

void rwpy_check_call_casts(rwpy_call *call, const rwpy_ufunc *ufunc, rw_array *const *inputs,
                           const rw_call_options *options) {
    if (call->failed || call->opaque || options->casting != RW_CAST_UNSAFE)
        return;
    int nin = rw_ufunc_nin(ufunc->handle), count = nin + rw_ufunc_nout(ufunc->handle);
    const rw_dtype *given[RW_MAX_ARGS] = {0}, *fixed[RW_MAX_ARGS] = {0};
    for (int k = 0; k < count; k++) {
        if (k < nin || options->out)
            given[k] = dtype_of(k < nin ? inputs[k] : options->out[k - nin]);
        if (k >= nin || options->signature)
            fixed[k] = options->signature ? options->signature[k] : options->dtype;
    }
    check(call, ufunc, count, given, fixed, false);
}

void rwpy_check_fold_casts(rwpy_call *call, const rwpy_ufunc *ufunc, const rw_array *array,
                           const rw_dtype *dtype, const rw_array *out) {
    if (!call->failed && !call->opaque && (dtype || out))
        check(call, ufunc, 3, (const rw_dtype *[]){dtype_of(out), dtype_of(array), NULL},
              (const rw_dtype *[]){dtype, NULL, NULL}, true);
}
