/* The calls behind random numbers. The package checks their arguments. */
#include "pybind/src/ops/ops.h"

#include "rankwise/random.h"

/* The package keeps a stream in a NumPy array of three uint64, which a draw updates in place. */
static int convert_stream(PyObject *object, void *stream) {
    PyArrayObject *array = (PyArrayObject *)object;
    if (!PyArray_Check(object) || PyArray_TYPE(array) != NPY_UINT64 || !PyArray_ISCARRAY(array) ||
        PyArray_NBYTES(array) != sizeof(rw_random)) {
        PyErr_SetString(PyExc_TypeError, "a stream is a writable array of three uint64");
        return 0;
    }
    *(rw_random **)stream = PyArray_DATA(array);
    return 1;
}

static PyObject *random_start(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    rw_random *stream = NULL;
    int keyed = 0;
    if (!PyArg_ParseTuple(args, "O&O&p", rwpy_convert_context, &ctx, convert_stream, &stream,
                          &keyed))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, ctx);
    if (rwpy_enter(&call))
        return NULL;
    rw_status status = rw_random_start(ctx->handle, keyed ? stream->key : NULL, stream);
    return rwpy_finish(&call, status, NULL, Py_None);
}

static PyObject *draw_floats(PyObject *args,
                             rw_status (*draw)(rw_random *, double, double, rw_array *)) {
    rw_random *stream = NULL;
    double first = 0, second = 0;
    PyObject *object = NULL;
    if (!PyArg_ParseTuple(args, "O&ddO", convert_stream, &stream, &first, &second, &object))
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, &object, 1);
    rw_array *out = rwpy_output(&call, object);
    if (rwpy_enter(&call))
        return NULL;
    return rwpy_finish(&call, draw(stream, first, second, out), NULL, Py_None);
}

static PyObject *random_uniform(PyObject *Py_UNUSED(module), PyObject *args) {
    return draw_floats(args, rw_random_uniform);
}

static PyObject *random_normal(PyObject *Py_UNUSED(module), PyObject *args) {
    return draw_floats(args, rw_random_normal);
}

static PyObject *random_integers(PyObject *Py_UNUSED(module), PyObject *args) {
    rw_random *stream = NULL;
    PyObject *given[3];
    if (!PyArg_ParseTuple(args, "O&OOO", convert_stream, &stream, &given[0], &given[1], &given[2]))
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, given, 3);
    rw_array *low = rwpy_input(&call, given[0], RWPY_STRONG);
    rw_array *high = rwpy_input(&call, given[1], RWPY_STRONG);
    rw_array *out = rwpy_output(&call, given[2]);
    if (rwpy_enter(&call))
        return NULL;
    return rwpy_finish(&call, rw_random_integers(stream, low, high, out), NULL, Py_None);
}

static PyObject *random_sample(PyObject *Py_UNUSED(module), PyObject *args) {
    rw_random *stream = NULL;
    int distribution = 0;
    PyObject *given[3] = {0};
    if (!PyArg_ParseTuple(args, "O&iOO|O", convert_stream, &stream, &distribution, &given[0],
                          &given[1], &given[2]))
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, given, given[2] ? 3 : 2);
    rw_array *first = rwpy_input(&call, given[1], RWPY_STRONG);
    rw_array *second = rwpy_input(&call, given[2], RWPY_STRONG);
    rw_array *out = rwpy_output(&call, given[0]);
    if (rwpy_enter(&call))
        return NULL;
    rw_status status = rw_random_sample(stream, (rw_distribution)distribution, first, second, out);
    return rwpy_finish(&call, status, NULL, Py_None);
}

static PyObject *random_permutation(PyObject *Py_UNUSED(module), PyObject *args) {
    rw_random *stream = NULL;
    long long count = 0;
    PyObject *object = NULL;
    if (!PyArg_ParseTuple(args, "O&LO", convert_stream, &stream, &count, &object))
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, &object, 1);
    rw_array *out = rwpy_output(&call, object);
    if (rwpy_enter(&call))
        return NULL;
    return rwpy_finish(&call, rw_random_permutation(stream, count, out), NULL, Py_None);
}

static bool is_int64_vector(PyArrayObject *array) {
    return PyArray_TYPE(array) == NPY_INT64 && PyArray_NDIM(array) == 1 && PyArray_ISBEHAVED(array);
}

/* The steps of a shuffle that reach one block, in turn. `values` may be a part of `block`. */
static PyObject *swap_into(PyObject *Py_UNUSED(module), PyObject *args) {
    PyArrayObject *block = NULL, *places = NULL, *values = NULL;
    if (!PyArg_ParseTuple(args, "O!O!O!", &PyArray_Type, &block, &PyArray_Type, &places,
                          &PyArray_Type, &values))
        return NULL;
    if (!is_int64_vector(block) || !is_int64_vector(places) || !is_int64_vector(values) ||
        PyArray_DIM(places, 0) != PyArray_DIM(values, 0))
        return PyErr_Format(PyExc_TypeError, "swap_into takes writable vectors of int64");
    for (npy_intp i = 0; i < PyArray_DIM(places, 0); i++) {
        int64_t place = *(int64_t *)PyArray_GETPTR1(places, i);
        if (place < 0 || place >= PyArray_DIM(block, 0))
            continue;
        int64_t *here = PyArray_GETPTR1(values, i), *there = PyArray_GETPTR1(block, place);
        int64_t value = *here;
        *here = *there;
        *there = value;
    }
    Py_RETURN_NONE;
}

PyMethodDef rwpy_random_functions[] = {
    {"random_start", random_start, METH_VARARGS, "random_start(ctx, stream, keyed)"},
    {"random_uniform", random_uniform, METH_VARARGS, "random_uniform(stream, low, high, out)"},
    {"random_normal", random_normal, METH_VARARGS, "random_normal(stream, mean, deviation, out)"},
    {"random_integers", random_integers, METH_VARARGS, "random_integers(stream, low, high, out)"},
    {"random_sample", random_sample, METH_VARARGS,
     "random_sample(stream, distribution, out, *parameters)"},
    {"random_permutation", random_permutation, METH_VARARGS,
     "random_permutation(stream, count, out)"},
    {"swap_into", swap_into, METH_VARARGS, "swap_into(block, places, values)"},
    {0},
};
