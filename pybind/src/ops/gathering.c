/* What conversions need: their limit and counts, and an Array's bytes as a buffer. */
#include "pybind/src/ops/ops.h"

static PyObject *gather_limit(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    if (!PyArg_ParseTuple(args, "O&", rwpy_convert_context, &ctx) || rwpy_lock())
        return NULL;
    int64_t bytes = 0;
    rw_status status = rw_context_gather_limit(ctx->handle, &bytes);
    return rwpy_unlock_with(status) ? NULL : PyLong_FromLongLong(bytes);
}

static PyObject *note_gathered(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    const char *caller = NULL;
    long long fallbacks = 0, bytes = 0;
    if (!PyArg_ParseTuple(args, "O&sLL", rwpy_convert_context, &ctx, &caller, &fallbacks, &bytes) ||
        rwpy_lock())
        return NULL;
    rw_context_note_gathered(ctx->handle, caller, (rw_gathered){fallbacks, bytes});
    rwpy_unlock();
    Py_RETURN_NONE;
}

/*
 * Serves those who read plain bytes, such as files and hashes. NumPy asks for a format, and must be
 * refused: it would take the buffer for the array's own memory, and never call `__array__`.
 */
static int get_buffer(PyObject *array, Py_buffer *view, int flags) {
    view->obj = NULL;
    if (flags & (PyBUF_FORMAT | PyBUF_WRITABLE)) {
        PyErr_Format(PyExc_TypeError,
                     "a rankwise.Array lends no typed or writable buffer; pass x.gather()%s",
                     rwpy_controls() ? "" : ", or x.local for this rank's block");
        return -1;
    }
    PyObject *bytes = PyObject_CallMethod(array, "tobytes", NULL);
    int outcome = bytes ? PyObject_GetBuffer(bytes, view, flags) : -1;
    Py_XDECREF(bytes);
    return outcome;
}

PyType_Slot rwpy_buffer_slots[] = {{Py_bf_getbuffer, get_buffer}, {0}};

PyMethodDef rwpy_gathering_functions[] = {
    {"gather_limit", gather_limit, METH_VARARGS, "gather_limit(ctx)"},
    {"note_gathered", note_gathered, METH_VARARGS, "note_gathered(ctx, caller, fallbacks, bytes)"},
    {0},
};
