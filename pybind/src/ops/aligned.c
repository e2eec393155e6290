/* The usual call of a ufunc. It is brief and calls nothing back, so it takes no lock. */
#include "pybind/src/ops/ops.h"

#include <numpy/arrayscalars.h>

static bool read_argument(PyObject *object, rwpy_context **ctx, rw_argument *argument) {
    *argument = (rw_argument){0};
    if (rwpy_is_array(object)) {
        argument->array = rwpy_handle(object);
        *ctx = ((rwpy_array *)object)->ctx;
    } else if (PyFloat_CheckExact(object) || Py_IS_TYPE(object, &PyDoubleArrType_Type)) {
        argument->kind = PyFloat_CheckExact(object) ? RW_ARGUMENT_FLOAT : RW_ARGUMENT_FLOAT64;
        argument->real = PyFloat_AS_DOUBLE(object);
    } else {
        int overflow = !PyLong_CheckExact(object);
        argument->kind = RW_ARGUMENT_INT;
        argument->integer = overflow ? 0 : PyLong_AsLongLongAndOverflow(object, &overflow);
        return !overflow;
    }
    return true;
}

bool rwpy_call_aligned(const rw_ufunc *ufunc, PyObject *const *args, Py_ssize_t nargs,
                       PyObject **result) {
    int nin = rw_ufunc_nin(ufunc);
    bool in_place = nargs == nin + 1 && args[nin] == args[0] && rwpy_is_array(args[0]);
    rw_argument inputs[2];
    rwpy_context *ctx = NULL;
    if (nin > 2 || nargs != nin + in_place)
        return false;
    for (int k = 0; k < nin; k++)
        if (!read_argument(args[k], &ctx, &inputs[k]))
            return false;
    /* An array with a note has element views, which a write must refresh. */
    if (!ctx || !rwpy_is_idle() || (in_place && *rw_array_note(inputs->array)) ||
        !rwpy_follows_errstate(ctx))
        return false;
    rw_array *made = NULL;
    bool done = false;
    rw_status status = rw_try_call(ufunc, inputs, in_place ? NULL : &made, &done);
    if (!done)
        return false;
    if (status ? rwpy_raise(status) : rwpy_report_new_fp(ctx)) {
        rwpy_discard(made);
        *result = NULL;
    } else {
        *result = in_place ? Py_NewRef(args[0]) : rwpy_new_array(ctx, made);
    }
    return true;
}
