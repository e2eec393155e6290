/* The library's failures as NumPy's exceptions, and Python's exceptions as the library's. */
#include "pybind/src/runtime/runtime.h"

PyObject *rwpy_collective_error;

static PyObject *make_exception(rw_status status, int system_code, PyObject *message) {
    switch (status) {
    case RW_ERR_VALUE:
    case RW_ERR_EMPTY:
    case RW_ERR_FORMAT:
        return PyObject_CallOneArg(PyExc_ValueError, message);
    case RW_ERR_TYPE:
        return PyObject_CallOneArg(PyExc_TypeError, message);
    case RW_ERR_AXIS:
        return rwpy_call_hook(RWPY_HOOK_AXIS_ERROR, "(O)", message);
    case RW_ERR_INDEX:
        return PyObject_CallOneArg(PyExc_IndexError, message);
    case RW_ERR_OVERFLOW:
        return PyObject_CallOneArg(PyExc_OverflowError, message);
    case RW_ERR_MEMORY:
        return PyObject_CallOneArg(PyExc_MemoryError, message);
    case RW_ERR_IO:
        return system_code ? PyObject_CallFunction(PyExc_OSError, "iO", system_code, message)
                           : PyObject_CallOneArg(PyExc_OSError, message);
    case RW_ERR_UNSUPPORTED:
        return PyObject_CallOneArg(PyExc_NotImplementedError, message);
    case RW_ERR_KERNEL:
        return rwpy_call_hook(RWPY_HOOK_REBUILD_EXCEPTION, "(O)", message);
    case RW_ERR_MISMATCH:
        return PyObject_CallOneArg(rwpy_collective_error, message);
    default:
        return PyObject_CallOneArg(PyExc_RuntimeError, message);
    }
}

int rwpy_raise(rw_status status) {
    PyErr_Clear();
    const char *text = rw_last_error();
    PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    PyObject *exception = message ? make_exception(status, rw_last_errno(), message) : NULL;
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    Py_XDECREF(message);
    return -1;
}

void rwpy_describe_exception(char *message, size_t size) {
    PyObject *type = NULL, *exception = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    PyObject *text = rwpy_call_hook(RWPY_HOOK_DESCRIBE_EXCEPTION, "(O)", exception);
    const char *described = text ? PyUnicode_AsUTF8(text) : NULL;
    PyErr_Clear();
    snprintf(message, size, "%s", described ? described : ((PyTypeObject *)type)->tp_name);
    Py_XDECREF(text);
    Py_XDECREF(traceback);
    Py_XDECREF(exception);
    Py_XDECREF(type);
}

PyObject *rwpy_share_exception(rwpy_context *ctx) {
    char message[RWPY_MESSAGE_BYTES];
    rwpy_describe_exception(message, sizeof message);
    rwpy_call call;
    rwpy_begin_collective(&call, ctx);
    if (!rwpy_enter(&call))
        rwpy_leave(&call, rw_context_agree(ctx->handle, RW_ERR_KERNEL, message));
    return NULL;
}
