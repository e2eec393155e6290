/* Reshaping, joining and selecting. The package checks the arguments. */
#include "rankwise/select.h"
#include "pybind/src/ops/ops.h"

static PyObject *reshape(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array = NULL, *copy = Py_None;
    rwpy_shape shape;
    if (!PyArg_ParseTuple(args, "O!O&|O", rwpy_array_type, &array, rwpy_convert_shape, &shape,
                          &copy))
        return NULL;
    int wanted = PyObject_IsTrue(copy);
    if (wanted < 0)
        return NULL;
    rw_copying copying = wanted ? RW_COPY_ALWAYS : RW_COPY_NEVER;
    rwpy_call call;
    rwpy_begin(&call, &array, 1);
    call.keep_0d = true;
    rw_array *input = rwpy_stored(&call, array);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_reshape(input, shape.ndim, shape.extents,
                                  copy == Py_None ? RW_COPY_IF_NEEDED : copying, &result);
    return rwpy_share_descr(rwpy_finish(&call, status, result, NULL), array);
}

static PyObject *diagonal(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array = NULL;
    long long offset = 0;
    int axis1 = 0, axis2 = 0;
    if (!PyArg_ParseTuple(args, "O!LO&O&", rwpy_array_type, &array, &offset, rwpy_convert_axis,
                          &axis1, rwpy_convert_axis, &axis2))
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, &array, 1);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_diagonal(rwpy_handle(array), offset, axis1, axis2, &result);
    return rwpy_share_descr(rwpy_finish(&call, status, result, NULL), array);
}

/* A call has room for few operands, so each NumPy array is kept in a spare call in `holders`. */
static PyObject *join(PyObject *parts, int axis, PyObject *dtype_object, const rw_array **handles,
                      rwpy_call *holders) {
    int count = (int)PyTuple_GET_SIZE(parts), held = 0;
    rwpy_call call;
    rwpy_begin(&call, &parts, 1);
    call.slow = true;
    for (int k = 0; k < count && !call.failed; k++) {
        PyObject *part = PyTuple_GET_ITEM(parts, k);
        rwpy_call *holder = rwpy_is_array(part) ? &call : &holders[held++];
        if (holder != &call)
            rwpy_begin_in(holder, call.ctx);
        handles[k] = rwpy_input(holder, part, RWPY_STRONG);
        call.failed = holder->failed;
    }
    const rw_dtype *dtype = rwpy_dtype_argument(&call, dtype_object);
    PyObject *joined = NULL;
    if (!rwpy_enter(&call)) {
        rw_array *result = NULL;
        rw_status status = rw_concatenate(count, handles, axis, dtype, &result);
        joined = rwpy_finish(&call, status, result, NULL);
    }
    while (held > 0)
        rwpy_abandon(&holders[--held]);
    return joined;
}

static PyObject *concatenate(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *parts = NULL, *dtype = NULL;
    int axis = 0;
    if (!PyArg_ParseTuple(args, "O!O&O", &PyTuple_Type, &parts, rwpy_convert_axis, &axis, &dtype))
        return NULL;
    size_t count = (size_t)PyTuple_GET_SIZE(parts);
    if (count > INT_MAX)
        return PyErr_Format(PyExc_ValueError, "concatenate: %zu arrays are too many", count);
    const rw_array **handles = (const rw_array **)PyMem_Calloc(count, sizeof(rw_array *));
    rwpy_call *holders = PyMem_Calloc(count, sizeof *holders);
    PyObject *joined =
        handles && holders ? join(parts, axis, dtype, handles, holders) : PyErr_NoMemory();
    PyMem_Free((void *)handles);
    PyMem_Free(holders);
    return joined;
}

static PyObject *take(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *given[2];
    int axis = 0;
    NPY_CLIPMODE mode = NPY_RAISE;
    if (!PyArg_ParseTuple(args, "OOO&O&", &given[0], &given[1], rwpy_convert_axis, &axis,
                          PyArray_ClipmodeConverter, &mode))
        return NULL;
    static const rw_take_mode modes[] = {
        [NPY_CLIP] = RW_TAKE_CLIP, [NPY_WRAP] = RW_TAKE_WRAP, [NPY_RAISE] = RW_TAKE_RAISE};
    rwpy_call call;
    rwpy_begin(&call, given, 2);
    rw_array *array = rwpy_stored(&call, given[0]);
    rw_array *indices = rwpy_input(&call, given[1], RWPY_STRONG), *result = NULL;
    if (rwpy_enter(&call))
        return NULL;
    rw_status status = rw_take(array, indices, axis, modes[mode], &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *nonzero(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object = NULL;
    int flat = 0;
    if (!PyArg_ParseTuple(args, "O!p", rwpy_array_type, &object, &flat))
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, &object, 1);
    rw_array *array = rwpy_input(&call, object, RWPY_STRONG), *lists[RW_MAX_DIMS] = {0};
    if (rwpy_enter(&call))
        return NULL;
    int count = flat ? 1 : rw_array_ndim(array);
    rw_status status = flat ? rw_flatnonzero(array, lists) : rw_nonzero(array, lists);
    return rwpy_finish_tuple(&call, status, count, lists, NULL);
}

static PyObject *version_of(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array = NULL;
    if (!PyArg_ParseTuple(args, "O!", rwpy_array_type, &array) || rwpy_lock())
        return NULL;
    uint64_t version = rw_array_version(rwpy_handle(array));
    rwpy_unlock();
    return PyLong_FromUnsignedLongLong(version);
}

static PyObject *mirror(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *given[2];
    if (!PyArg_ParseTuple(args, "O!O!", rwpy_array_type, &given[0], rwpy_array_type, &given[1]))
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, given, 2);
    if (rwpy_enter(&call))
        return NULL;
    rw_status status = rw_mirror(rwpy_handle(given[0]), rwpy_handle(given[1]));
    return rwpy_finish(&call, status, NULL, Py_None);
}

static const int64_t *table_of(PyArrayObject *table, npy_intp rows, npy_intp columns) {
    if (PyArray_TYPE(table) == NPY_INT64 && PyArray_ISCARRAY_RO(table) &&
        PyArray_NDIM(table) == 2 && PyArray_DIM(table, 0) == rows &&
        PyArray_DIM(table, 1) == columns)
        return PyArray_DATA(table);
    PyErr_Format(PyExc_ValueError, "expected packed int64 of shape (%zd, %zd)", rows, columns);
    return NULL;
}

static PyObject *affine_view(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array = NULL;
    PyArrayObject *table = NULL;
    rwpy_shape shape;
    int split = 0, writable = 0;
    if (!PyArg_ParseTuple(args, "O!O&iO!p", rwpy_array_type, &array, rwpy_convert_shape, &shape,
                          &split, &PyArray_Type, &table, &writable))
        return NULL;
    int ndim = rw_array_ndim(rwpy_handle(array));
    const int64_t *start = table_of(table, shape.ndim + 1, ndim);
    if (!start)
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, &array, 1);
    rw_array *input = rwpy_stored(&call, array), *result = NULL;
    if (rwpy_enter(&call))
        return NULL;
    rw_status status = rw_affine_view(input, shape.ndim, shape.extents, split, start, start + ndim,
                                      writable, &result);
    return rwpy_share_descr(rwpy_finish(&call, status, result, NULL), array);
}

static PyObject *fetch_rows(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array = NULL;
    PyArrayObject *table = NULL;
    if (!PyArg_ParseTuple(args, "O!O!", rwpy_array_type, &array, &PyArray_Type, &table))
        return NULL;
    int ranks = rw_context_size(((rwpy_array *)array)->ctx->handle);
    const int64_t *starts = table_of(table, 2, ranks);
    if (!starts)
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, &array, 1);
    rw_array *input = rwpy_stored(&call, array), *result = NULL;
    if (rwpy_enter(&call))
        return NULL;
    if (!rwpy_leave(&call, rw_fetch_rows(input, starts, starts + ranks, &result)))
        return rwpy_result(call.ctx, result, true);
    rwpy_discard(result);
    return NULL;
}

static PyObject *whole_offset(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array = NULL;
    if (!PyArg_ParseTuple(args, "O!", rwpy_array_type, &array))
        return NULL;
    return PyLong_FromLongLong(rw_array_whole_offset(rwpy_handle(array)));
}

static PyObject *whole_strides(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array = NULL;
    if (!PyArg_ParseTuple(args, "O!", rwpy_array_type, &array))
        return NULL;
    const rw_array *handle = rwpy_handle(array);
    return rwpy_tuple(rw_array_ndim(handle), rw_array_whole_strides(handle));
}

PyMethodDef rwpy_select_functions[] = {
    {"whole_strides", whole_strides, METH_VARARGS, "whole_strides(array): as on one rank."},
    {"reshape", reshape, METH_VARARGS, "reshape(array, shape, copy=None)"},
    {"diagonal", diagonal, METH_VARARGS, "diagonal(array, offset, axis1, axis2)"},
    {"concatenate", concatenate, METH_VARARGS, "concatenate(arrays, axis, dtype)"},
    {"take", take, METH_VARARGS, "take(array, indices, axis, mode)"},
    {"nonzero", nonzero, METH_VARARGS, "nonzero(array, flat): a tuple of vectors."},
    {"whole_offset", whole_offset, METH_VARARGS, "whole_offset(array): as on one rank."},
    {"affine_view", affine_view, METH_VARARGS,
     "affine_view(array, shape, split, table, writable): its rows are the start and the steps."},
    {"fetch_rows", fetch_rows, METH_VARARGS,
     "fetch_rows(array, table): its rows are each rank's start and count."},
    {"mirror", mirror, METH_VARARGS, "mirror(copy, source): each takes the other's writes."},
    {"version_of", version_of, METH_VARARGS, "version_of(array): changes with every write."},
    {0},
};
