/* The keywords of generalised ufuncs. */
#include "pybind/src/ops/gufunc.h"

static int read_axes(const rw_ufunc *ufunc, PyObject *axes, rwpy_core_keywords *storage,
                     rw_call_options *options) {
    const char *name = rw_ufunc_name(ufunc);
    if (!PyList_Check(axes)) {
        PyErr_Format(PyExc_TypeError, "%s: 'axes' must be a list, not %R", name, axes);
        return -1;
    }
    PyObject *entries = PyList_AsTuple(axes);
    if (!entries)
        return -1;
    /* Of too long a list the library reads only the length. */
    options->naxes = (int)Py_MIN(PyTuple_GET_SIZE(entries), INT_MAX);
    options->axes = storage->entries;
    int count = 0;
    for (int k = 0; k < Py_MIN(options->naxes, RW_MAX_ARGS) && count >= 0; k++) {
        count = rwpy_read_axes(PyTuple_GET_ITEM(entries, k), storage->axes[k]);
        storage->entries[k] = (rw_core_axes){count, storage->axes[k]};
    }
    Py_DECREF(entries);
    return count < 0 ? -1 : 0;
}

int rwpy_read_core_keywords(const rw_ufunc *ufunc, PyObject *axes, PyObject *axis,
                            PyObject *keepdims, rwpy_core_keywords *storage,
                            rw_call_options *options) {
    if (keepdims && !PyBool_Check(keepdims)) {
        PyErr_Format(PyExc_TypeError, "%s: 'keepdims' must be a boolean", rw_ufunc_name(ufunc));
        return -1;
    }
    options->keepdims = keepdims == Py_True;
    if (axis && !rwpy_convert_axis(axis, &storage->axis))
        return -1;
    options->axis = axis ? &storage->axis : NULL;
    return axes ? read_axes(ufunc, axes, storage, options) : 0;
}
