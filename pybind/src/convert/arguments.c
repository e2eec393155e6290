/* Reading arguments by NumPy's rules, and other small conversions. */
#include "pybind/src/convert/convert.h"

static PyObject *no_value; /* numpy._NoValue, the default of some of NumPy's keywords */

int rwpy_init_arguments(void) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    no_value = numpy ? PyObject_GetAttrString(numpy, "_NoValue") : NULL;
    Py_XDECREF(numpy);
    return no_value ? 0 : -1;
}

static int place_keyword(const rwpy_parameters *parameters, PyObject *name, PyObject *value,
                         PyObject **values) {
    int k = 0;
    while (parameters->names[k] && PyUnicode_CompareWithASCIIString(name, parameters->names[k]))
        k++;
    if (parameters->names[k] && !values[k]) {
        values[k] = value;
        return 0;
    }
    PyErr_Format(PyExc_TypeError,
                 parameters->names[k] ? "%s() got multiple values for argument '%U'"
                                      : "%s() got an unexpected keyword argument '%U'",
                 parameters->function, name);
    return -1;
}

int rwpy_parse(const rwpy_parameters *parameters, PyObject *const *args, Py_ssize_t nargs,
               PyObject *kwnames, PyObject **values) {
    if (nargs > parameters->positional) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments (%zd given)",
                     parameters->function, parameters->positional, nargs);
        return -1;
    }
    for (int k = 0; parameters->names[k]; k++)
        values[k] = k < nargs ? args[k] : NULL;
    for (Py_ssize_t i = nargs; i < rwpy_count_arguments(nargs, kwnames); i++)
        if (place_keyword(parameters, PyTuple_GET_ITEM(kwnames, i - nargs), args[i], values))
            return -1;
    for (int k = 0; parameters->names[k]; k++) {
        if (values[k] == no_value)
            values[k] = NULL;
        if (k < parameters->required && !values[k]) {
            PyErr_Format(PyExc_TypeError, "%s() missing required argument '%s'",
                         parameters->function, parameters->names[k]);
            return -1;
        }
    }
    return 0;
}

int rwpy_convert_shape(PyObject *object, void *shape) {
    rwpy_shape *result = shape;
    PyArray_Dims dims = {0};
    if (object == Py_None) {
        PyErr_SetString(PyExc_TypeError, "a shape is an integer or a sequence of them, not None");
        return 0;
    }
    if (!PyArray_IntpConverter(object, &dims))
        return 0;
    result->ndim = dims.len;
    for (int axis = 0; axis < dims.len && axis < RW_MAX_DIMS; axis++)
        result->extents[axis] = dims.ptr[axis];
    PyDimMem_FREE(dims.ptr);
    if (dims.len > RW_MAX_DIMS)
        PyErr_Format(PyExc_ValueError, "the shape has %d dimensions, and rankwise takes at most %d",
                     dims.len, RW_MAX_DIMS);
    return dims.len <= RW_MAX_DIMS;
}

int rwpy_convert_axis(PyObject *object, void *axis) {
    if (PyBool_Check(object) || !PyIndex_Check(object)) {
        PyErr_Format(PyExc_TypeError, "an axis must be an integer, not %R", object);
        return 0;
    }
    int value = PyArray_PyIntAsInt(object);
    /* The one axis that the library would not see as out of range. */
    if (value == RW_REPLICATED) {
        PyObject *error = rwpy_call_hook(RWPY_HOOK_NUMPY_AXIS_ERROR, "(s)",
                                         "axis -32768 is out of bounds for any array");
        if (error)
            PyErr_SetObject((PyObject *)Py_TYPE(error), error);
        Py_XDECREF(error);
    }
    *(int *)axis = value;
    return !PyErr_Occurred();
}

int rwpy_read_axes(PyObject *object, int *axes) {
    if (!PyTuple_Check(object))
        return rwpy_convert_axis(object, axes) ? 1 : -1;
    Py_ssize_t count = PyTuple_GET_SIZE(object);
    if (count > RW_MAX_DIMS) {
        PyErr_Format(PyExc_ValueError, "%zd axes are more than any array has", count);
        return -1;
    }
    for (Py_ssize_t i = 0; i < count; i++)
        if (!rwpy_convert_axis(PyTuple_GET_ITEM(object, i), &axes[i]))
            return -1;
    return (int)count;
}

int rwpy_convert_casting(PyObject *object, void *casting) {
    static const rw_casting rules[] = {
        [NPY_NO_CASTING] = RW_CAST_NO,         [NPY_EQUIV_CASTING] = RW_CAST_EQUIV,
        [NPY_SAFE_CASTING] = RW_CAST_SAFE,     [NPY_SAME_KIND_CASTING] = RW_CAST_SAME_KIND,
        [NPY_UNSAFE_CASTING] = RW_CAST_UNSAFE,
    };
    NPY_CASTING rule = NPY_SAME_KIND_CASTING;
    if (!PyArray_CastingConverter(object, &rule))
        return 0;
    if (rule < NPY_NO_CASTING || rule > NPY_UNSAFE_CASTING) {
        PyErr_Format(PyExc_ValueError, "casting=%R is not supported", object);
        return 0;
    }
    *(rw_casting *)casting = rules[rule];
    return 1;
}

PyObject *rwpy_single_out(rwpy_call *call, PyObject *out) {
    if (!out || call->failed)
        return NULL;
    if (out == Py_Ellipsis) {
        call->keep_0d = true;
        return NULL;
    }
    if (PyTuple_CheckExact(out) && PyTuple_GET_SIZE(out) != 1) {
        PyErr_SetString(PyExc_ValueError, "the 'out' tuple must have exactly one entry");
        call->failed = true;
        return NULL;
    }
    if (PyTuple_CheckExact(out))
        out = PyTuple_GET_ITEM(out, 0);
    return out == Py_None ? NULL : out;
}

const int64_t *rwpy_counts_argument(rwpy_call *call, PyObject *counts) {
    if (counts == Py_None || call->failed)
        return NULL;
    PyArrayObject *array = (PyArrayObject *)counts;
    int ranks = rw_context_size(call->ctx->handle);
    if (PyArray_Check(counts) && PyArray_TYPE(array) == NPY_INT64 && PyArray_ISCARRAY_RO(array) &&
        PyArray_SIZE(array) == ranks)
        return PyArray_DATA(array);
    PyErr_Format(PyExc_ValueError, "counts must be %d integers, one per rank, not %S", ranks,
                 counts);
    call->failed = true;
    return NULL;
}

PyObject *rwpy_tuple(int count, const int64_t *values) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (value)
            PyTuple_SET_ITEM(tuple, i, value);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *rwpy_pack(PyObject *const *objects, Py_ssize_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(objects[i]));
    return tuple;
}

PyObject *rwpy_call_and_drop(PyObject *function, PyObject *const *args, Py_ssize_t nargs,
                             PyObject *kwnames) {
    PyObject *result =
        function ? PyObject_Vectorcall(function, args, (size_t)nargs, kwnames) : NULL;
    Py_XDECREF(function);
    return result;
}
