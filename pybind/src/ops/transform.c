/* The calls that copy, move or view one array, and `where`. The package checks their arguments. */
#include "pybind/src/ops/ops.h"
#include "pybind/src/small/small.h"

/* Begins a call on an Array or a NumPy array, whose result is an array even if 0-d. */
static rw_array *begin_on(rwpy_call *call, PyObject *object) {
    rwpy_begin(call, &object, 1);
    call->keep_0d = true;
    return rwpy_stored(call, object);
}

/* The same for a view, which is quick at any size. */
static rw_array *begin_view(rwpy_call *call, PyObject *object) {
    rw_array *array = begin_on(call, object);
    call->slow = false;
    call->counts = NULL;
    return array;
}

static PyObject *gather(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object = NULL;
    int root = RW_ALL_RANKS;
    if (!PyArg_ParseTuple(args, "O|i", &object, &root))
        return NULL;
    rwpy_call call;
    rw_array *array = begin_on(&call, object);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_gather(array, root, &result);
    return rwpy_finish(&call, status, result, result ? NULL : Py_None);
}

static PyObject *redistribute(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    PyObject *object = NULL, *counts = Py_None;
    int split = 0;
    if (!PyArg_ParseTuple(args, "O&OO&|O", rwpy_convert_context, &ctx, &object, rwpy_convert_axis,
                          &split, &counts))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, ctx);
    rw_array *array = rwpy_stored(&call, object);
    const int64_t *rows = rwpy_counts_argument(&call, counts);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_redistribute(array, split, rows, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *astype(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object = NULL, *dtype_object = NULL;
    if (!PyArg_ParseTuple(args, "O|O", &object, &dtype_object))
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, &object, 1);
    call.elementwise = call.keep_0d = true;
    rw_array *array = dtype_object && dtype_object != Py_None
                          ? rwpy_input(&call, object, RWPY_STRONG)
                          : rwpy_stored(&call, object);
    const rw_dtype *dtype = rwpy_dtype_argument(&call, dtype_object);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_astype(array, dtype, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *byteswap(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object = NULL, *dtype_object = NULL;
    if (!PyArg_ParseTuple(args, "OO", &object, &dtype_object))
        return NULL;
    rwpy_call call;
    rw_array *array = begin_on(&call, object);
    call.elementwise = true;
    const rw_dtype *dtype = rwpy_stored_dtype_argument(&call, dtype_object);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_byteswap(array, dtype, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *transpose(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object = NULL, *order = NULL;
    if (!PyArg_ParseTuple(args, "O!|O!", rwpy_array_type, &object, &PyTuple_Type, &order))
        return NULL;
    int axes[RW_MAX_DIMS], ndim = rw_array_ndim(rwpy_handle(object));
    if (order && PyTuple_GET_SIZE(order) != ndim)
        return PyErr_Format(PyExc_ValueError,
                            "transpose: axes %R don't match an array of %d dimensions", order,
                            ndim);
    if (order && rwpy_read_axes(order, axes) < 0)
        return NULL;
    rwpy_call call;
    rw_array *array = begin_view(&call, object);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_transpose(array, order ? axes : NULL, &result);
    return rwpy_share_descr(rwpy_finish(&call, status, result, NULL), object);
}

static PyObject *broadcast_to(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object = NULL;
    rwpy_shape shape;
    if (!PyArg_ParseTuple(args, "OO&", &object, rwpy_convert_shape, &shape))
        return NULL;
    rwpy_call call;
    rw_array *array = begin_view(&call, object);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_broadcast_to(array, shape.ndim, shape.extents, &result);
    return rwpy_share_descr(rwpy_finish(&call, status, result, NULL), object);
}

static PyObject *roll(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object = NULL;
    rwpy_shape shifts;
    if (!PyArg_ParseTuple(args, "O!O&", rwpy_array_type, &object, rwpy_convert_shape, &shifts))
        return NULL;
    if (shifts.ndim != rw_array_ndim(rwpy_handle(object)))
        return PyErr_Format(PyExc_ValueError, "roll: give a shift for each axis");
    return rwpy_roll(object, shifts.extents);
}

static PyObject *field(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object = NULL, *dtype_object = NULL;
    long long offset = 0;
    if (!PyArg_ParseTuple(args, "OO!L", &object, &PyArrayDescr_Type, &dtype_object, &offset))
        return NULL;
    rwpy_call call;
    rw_array *array = begin_view(&call, object);
    const rw_dtype *dtype = rwpy_stored_dtype_argument(&call, dtype_object);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_field(array, dtype, offset, &result);
    PyObject *view = rwpy_finish(&call, status, result, NULL);
    /* An equal dtype that is another object has names of its own. */
    bool is_own = rwpy_is_array(object) && ((rwpy_array *)object)->descr == dtype_object;
    return is_own ? rwpy_share_descr(view, object) : view;
}

static PyObject *reinterpret(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object = NULL, *dtype_object = NULL;
    if (!PyArg_ParseTuple(args, "OO!", &object, &PyArrayDescr_Type, &dtype_object))
        return NULL;
    rwpy_call call;
    rw_array *array = begin_view(&call, object);
    const rw_dtype *dtype = rwpy_stored_dtype_argument(&call, dtype_object);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_reinterpret(array, dtype, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *where(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *given[3];
    if (!PyArg_ParseTuple(args, "OOO", &given[0], &given[1], &given[2]))
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, given, 3);
    call.elementwise = call.keep_0d = true;
    rw_array *condition = rwpy_input(&call, given[0], RWPY_STRONG);
    rw_array *if_true = rwpy_input(&call, given[1], RWPY_WEAK);
    rw_array *if_false = rwpy_input(&call, given[2], RWPY_WEAK);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_where(condition, if_true, if_false, &result);
    return rwpy_finish(&call, status, result, NULL);
}

PyMethodDef rwpy_transform_functions[] = {
    {"gather", gather, METH_VARARGS, "gather(array[, root])"},
    {"redistribute", redistribute, METH_VARARGS, "redistribute(ctx, array, split[, counts])"},
    {"astype", astype, METH_VARARGS, "astype(array, dtype=None): native, unless it is None."},
    {"byteswap", byteswap, METH_VARARGS, "byteswap(array, dtype)"},
    {"transpose", transpose, METH_VARARGS, "transpose(array[, axes])"},
    {"broadcast_to", broadcast_to, METH_VARARGS, "broadcast_to(array, shape)"},
    {"roll", roll, METH_VARARGS, "roll(array, shifts)"},
    {"field", field, METH_VARARGS, "field(array, dtype, offset)"},
    {"reinterpret", reinterpret, METH_VARARGS, "reinterpret(array, dtype)"},
    {"where", where, METH_VARARGS, "where(condition, if_true, if_false)"},
    {0},
};
