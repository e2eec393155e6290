/* rw_expect_same, for the options of functions that are written in Python. */
#include "pybind/src/ops/ops.h"

static PyObject *expect_same(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    const char *operation = NULL;
    PyObject *value = NULL;
    if (!PyArg_ParseTuple(args, "O&sO", rwpy_convert_context, &ctx, &operation, &value))
        return NULL;
    rwpy_call call;
    rwpy_begin_in(&call, ctx);
    rw_array *array = rwpy_input(&call, value, RWPY_STRONG);
    if (rwpy_enter(&call) || rwpy_leave(&call, rw_expect_same(operation, array)))
        return NULL;
    Py_RETURN_NONE;
}

PyMethodDef rwpy_expect_functions[] = {
    {"expect_same", expect_same, METH_VARARGS,
     "Has the next agreement check that a NumPy array is the same on every rank."},
    {0},
};
