/* Copying between NumPy's StringDType and the library's columns. */
#include "pybind/src/convert/convert.h"

static int load(npy_string_allocator *allocator, PyArrayObject *array, npy_intp row,
                npy_static_string *text) {
    *text = (npy_static_string){0, NULL};
    /* Without a missing value in the dtype, a null string is an empty one. */
    return NpyString_load(allocator, PyArray_GETPTR1(array, row), text) < 0 ? -1 : 0;
}

/* Gives the bytes, for PyMem_RawFree, or NULL. Python must not run while the allocator is held. */
static char *flatten(PyArrayObject *array, int64_t *offsets) {
    npy_string_allocator *allocator =
        NpyString_acquire_allocator((PyArray_StringDTypeObject *)PyArray_DESCR(array));
    npy_intp rows = PyArray_DIM(array, 0);
    npy_static_string text;
    int outcome = 0;
    offsets[0] = 0;
    for (npy_intp row = 0; row < rows; row++) {
        outcome |= load(allocator, array, row, &text);
        offsets[row + 1] = offsets[row] + (int64_t)text.size;
    }
    char *bytes = outcome ? NULL : PyMem_RawMalloc((size_t)offsets[rows]);
    for (npy_intp row = 0; bytes && row < rows; row++)
        if (!load(allocator, array, row, &text) && text.size)
            memcpy(bytes + offsets[row], text.buf, text.size);
    NpyString_release_allocator(allocator);
    return bytes;
}

rw_strings *rwpy_strings_from_numpy(rwpy_context *ctx, PyArrayObject *array) {
    if (PyArray_TYPE(array) != NPY_VSTRING || PyArray_NDIM(array) != 1) {
        PyErr_SetString(PyExc_TypeError, "a column is made from a vector of StringDType");
        return NULL;
    }
    npy_intp rows = PyArray_DIM(array, 0);
    int64_t *offsets = PyMem_RawCalloc((size_t)rows + 1, sizeof *offsets);
    char *bytes = offsets ? flatten(array, offsets) : NULL;
    rw_strings *result = NULL;
    if (!bytes)
        PyErr_NoMemory();
    else if (!rwpy_lock())
        rwpy_unlock_with(rw_strings_create(ctx->handle, rows, offsets, bytes, &result));
    PyMem_RawFree(bytes);
    PyMem_RawFree(offsets);
    return result;
}

/* A column never changes, so reading it needs no lock. */
PyObject *rwpy_strings_to_numpy(const rw_strings *strings, int64_t rows) {
    PyArrayObject *array =
        (PyArrayObject *)rwpy_call_hook(RWPY_HOOK_NUMPY_EMPTY, "(Ls)", (long long)rows, "T");
    if (!array)
        return NULL;
    npy_string_allocator *allocator =
        NpyString_acquire_allocator((PyArray_StringDTypeObject *)PyArray_DESCR(array));
    int outcome = 0;
    for (int64_t row = 0; row < rows && outcome >= 0; row++) {
        int64_t length = 0;
        const char *text = rw_strings_at(strings, row, &length);
        outcome = NpyString_pack(allocator, PyArray_GETPTR1(array, row), text, (size_t)length);
    }
    NpyString_release_allocator(allocator);
    if (outcome >= 0)
        return (PyObject *)array;
    Py_DECREF(array);
    return PyErr_NoMemory();
}
