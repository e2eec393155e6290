/* `at`, `reduceat` and counting. `_ufunc/indexed.py` and `_functions/counting.py` read the
 * arguments. */
#include "pybind/src/ops/casts.h"
#include "pybind/src/ops/ops.h"

#include "rankwise/indexed.h"

static PyObject *none_to_null(PyObject *object) { return object == Py_None ? NULL : object; }

/* Converts the entries of a tuple, of which None gives NULL. Returns how many there are. */
static int read_arrays(rwpy_call *call, PyObject *tuple, const rw_array **arrays) {
    Py_ssize_t count = PyTuple_GET_SIZE(tuple);
    if (count > RW_MAX_DIMS && !call->failed) {
        PyErr_Format(PyExc_ValueError, "rankwise takes at most %d dimensions, not %zd", RW_MAX_DIMS,
                     count);
        call->failed = true;
    }
    for (Py_ssize_t k = 0; k < count && !call->failed; k++)
        arrays[k] = rwpy_input(call, none_to_null(PyTuple_GET_ITEM(tuple, k)), RWPY_STRONG);
    return (int)count;
}

static void begin(rwpy_call *call, PyObject *args) {
    rwpy_begin(call, PySequence_Fast_ITEMS(args), PyTuple_GET_SIZE(args));
    call->slow = true; /* broadcasting and overlapping segments make much work of small arrays */
}

static PyObject *at(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_ufunc *ufunc = NULL;
    PyObject *target = NULL, *indices = NULL, *values = NULL;
    if (!PyArg_ParseTuple(args, "O!OO!|O", &rwpy_ufunc_type, &ufunc, &target, &PyTuple_Type,
                          &indices, &values))
        return NULL;
    rwpy_call call;
    begin(&call, args);
    const rw_array *arrays[RW_MAX_DIMS];
    int count = read_arrays(&call, indices, arrays);
    rw_array *written = rwpy_output(&call, target), *read = rwpy_input(&call, values, RWPY_STRONG);
    if (rwpy_enter(&call))
        return NULL;
    return rwpy_finish(&call, rw_at(ufunc->handle, written, count, arrays, read), NULL, Py_None);
}

static PyObject *reduceat(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_ufunc *ufunc = NULL;
    PyObject *array = NULL, *indices = NULL, *dtype = NULL, *out = NULL;
    rw_reduceat_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "O!OOO&OO", &rwpy_ufunc_type, &ufunc, &array, &indices,
                          rwpy_convert_axis, &options.axis, &dtype, &out))
        return NULL;
    rwpy_call call;
    begin(&call, args);
    rw_array *folded = rwpy_input(&call, array, RWPY_STRONG);
    rw_array *starts = rwpy_input(&call, indices, RWPY_STRONG);
    out = rwpy_single_out(&call, out);
    options.out = rwpy_output(&call, out);
    options.dtype = rwpy_dtype_argument(&call, dtype);
    rwpy_check_fold_casts(&call, ufunc, folded, options.dtype, options.out);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_reduceat(ufunc->handle, folded, starts, &options, &result);
    return rwpy_finish(&call, status, result, out);
}

static PyObject *bincount(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *values = NULL, *weights = NULL;
    long long minlength = 0;
    if (!PyArg_ParseTuple(args, "OOL", &values, &weights, &minlength))
        return NULL;
    rwpy_call call;
    begin(&call, args);
    rw_array *counted = rwpy_input(&call, values, RWPY_STRONG);
    rw_array *summed = rwpy_input(&call, none_to_null(weights), RWPY_STRONG);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_bincount(counted, summed, minlength, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *histogram(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *samples = NULL, *edges = NULL, *weights = NULL;
    if (!PyArg_ParseTuple(args, "O!O!O", &PyTuple_Type, &samples, &PyTuple_Type, &edges, &weights))
        return NULL;
    rwpy_call call;
    begin(&call, args);
    const rw_array *coordinates[RW_MAX_DIMS] = {0}, *bounds[RW_MAX_DIMS] = {0};
    int count = read_arrays(&call, samples, coordinates);
    read_arrays(&call, edges, bounds);
    rw_array *summed = rwpy_input(&call, none_to_null(weights), RWPY_STRONG);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_histogram(count, coordinates, bounds, summed, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *call_python(PyObject *self, const char *method, PyObject *const *args,
                             Py_ssize_t nargs, PyObject *kwnames) {
    rwpy_ufunc *ufunc = (rwpy_ufunc *)self;
    if (rwpy_method_overridden(method, args, rwpy_count_arguments(nargs, kwnames)))
        return rwpy_call_override(ufunc, method, args, nargs, kwnames);
    PyObject *function = rwpy_call_hook(RWPY_HOOK_BIND_INDEXED, "(OOs)", self,
                                        ufunc->numpy ? ufunc->numpy : Py_None, method);
    return rwpy_call_and_drop(function, args, nargs, kwnames);
}

static PyObject *ufunc_at(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
                          PyObject *kwnames) {
    return call_python(self, "at", args, nargs, kwnames);
}

static PyObject *ufunc_reduceat(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
                                PyObject *kwnames) {
    return call_python(self, "reduceat", args, nargs, kwnames);
}

PyMethodDef rwpy_at_functions[] = {
    {"at", at, METH_VARARGS,
     "at(ufunc, target, indices[, values]), with an array or None per axis"},
    {"reduceat", reduceat, METH_VARARGS, "reduceat(ufunc, array, indices, axis, dtype, out)"},
    {"bincount", bincount, METH_VARARGS, "bincount(values, weights, minlength)"},
    {"histogram", histogram, METH_VARARGS, "histogram(samples, edges, weights), with two tuples"},
    {0},
};

PyMethodDef rwpy_at_ufunc_methods[] = {
    {"at", RWPY_CFUNCTION(ufunc_at), METH_FASTCALL | METH_KEYWORDS,
     "at($self, a, indices, b=None, /)\n--\n\n"
     "Updates a[indices] in place, once for each occurrence of an index."},
    {"reduceat", RWPY_CFUNCTION(ufunc_reduceat), METH_FASTCALL | METH_KEYWORDS,
     "reduceat($self, array, indices, axis=0, dtype=None, out=None)\n--\n\n"
     "Reduces the slices between consecutive indices along an axis."},
    {0},
};
