/* rw_expect_same, for the options of functions that are written in Python. */
#include "pybind/src/ops/ops.h"

/* A function's options are compared at every call, and this spares wrapping them twice. */
static PyObject *expect_same_bytes(rwpy_context *ctx, const char *operation, PyObject *bytes) {
    rw_array *array = NULL;
    if (rwpy_lock())
        return NULL;
    rw_status status = rw_wrap(ctx->handle, rw_uint8, 1, &(int64_t){PyBytes_GET_SIZE(bytes)},
                               PyBytes_AS_STRING(bytes), NULL, &array);
    if (!status)
        status = rw_expect_same(operation, array);
    rw_array_free(array);
    return rwpy_unlock_with(status) ? NULL : Py_NewRef(Py_None);
}

static PyObject *expect_same(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    const char *operation = NULL;
    PyObject *value = NULL;
    if (!PyArg_ParseTuple(args, "O&sO", rwpy_convert_context, &ctx, &operation, &value))
        return NULL;
    if (PyBytes_CheckExact(value))
        return expect_same_bytes(ctx, operation, value);
    rwpy_call call;
    rwpy_begin_in(&call, ctx);
    rw_array *array = rwpy_input(&call, value, RWPY_STRONG);
    if (rwpy_enter(&call) || rwpy_leave(&call, rw_expect_same(operation, array)))
        return NULL;
    Py_RETURN_NONE;
}

PyMethodDef rwpy_expect_functions[] = {
    {"expect_same", expect_same, METH_VARARGS,
     "Has the next agreement check that a NumPy array, or bytes, are the same on every rank."},
    {0},
};
