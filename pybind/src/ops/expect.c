/*
 * A look at the arguments of functions that are written in Python, which every call of one takes.
 *
 * The library compares what reaches it. An option such as `ddof`, or a percentile, may never do so.
 */
#include "pybind/src/ops/ops.h"

enum {
    MOST_ITEMS = 256, /* of a list; a longer one is sampled */
    MOST_DEPTH = 4,
    MOST_AXES = 32
};

static int expect_same_bytes(rwpy_context *ctx, const char *operation, void *bytes,
                             int64_t length) {
    rw_array *array = NULL;
    if (rwpy_lock())
        return -1;
    rw_status status = rw_wrap(ctx->handle, rw_uint8, 1, &length, bytes, NULL, &array);
    if (!status)
        status = rw_expect_same(operation, array);
    rw_array_free(array);
    return rwpy_unlock_with(status) ? -1 : 0;
}

static int expect_same_array(rwpy_context *ctx, const char *operation, PyObject *value) {
    rwpy_call call;
    rwpy_begin_in(&call, ctx);
    rw_array *array = rwpy_input(&call, value, RWPY_STRONG);
    return rwpy_enter(&call) || rwpy_leave(&call, rw_expect_same(operation, array)) ? -1 : 0;
}

static PyObject *expect_same(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    const char *operation = NULL;
    PyObject *value = NULL;
    if (!PyArg_ParseTuple(args, "O&sO", rwpy_convert_context, &ctx, &operation, &value))
        return NULL;
    int failed =
        PyBytes_CheckExact(value)
            ? expect_same_bytes(ctx, operation, PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value))
            : expect_same_array(ctx, operation, value);
    return failed ? NULL : Py_NewRef(Py_None);
}

/* Scalars are hashed together, and each array is compared by itself. */
typedef struct options {
    rwpy_context *ctx;
    const char *operation;
    uint64_t hash; /* 0 while there are none */
} options;

static void add_word(options *o, uint64_t word) {
    o->hash = (o->hash + word + 1) * 0x9E3779B97F4A7C15U;
    o->hash ^= o->hash >> 29;
}

/* Takes the reference. Python's own hash of a text differs from process to process. */
static int add_text(options *o, PyObject *text) {
    if (!text)
        return -1;
    for (Py_ssize_t k = 0; k < PyUnicode_GET_LENGTH(text); k++)
        add_word(o, PyUnicode_READ_CHAR(text, k));
    add_word(o, (uint64_t)PyUnicode_GET_LENGTH(text));
    Py_DECREF(text);
    return 0;
}

static int add_integer(options *o, PyObject *value) {
    int overflow = 0;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow)
        return add_text(o, PyNumber_ToBase(value, 16));
    add_word(o, (uint64_t)number);
    return number == -1 && PyErr_Occurred() ? -1 : 0;
}

static int add_array(const options *o, PyArrayObject *array) {
    char kind = PyArray_DESCR(array)->kind; /* 0 for some dtypes of other libraries */
    if (!kind || !strchr("biufcmM", kind) || PyArray_NDIM(array) > MOST_AXES)
        return 0;
    PyObject *plain = PyArray_View(array, NULL, &PyArray_Type);
    int failed = plain ? expect_same_array(o->ctx, o->operation, plain) : -1;
    Py_XDECREF(plain);
    return failed;
}

static bool is_sequence(PyObject *value) { return PyTuple_Check(value) || PyList_Check(value); }

static int add_value(options *o, PyObject *value, int depth) {
    if (rwpy_is_array(value))
        return 0;
    if (PyLong_Check(value) ||
        (PyArray_IsScalar(value, Integer) && !PyArray_IsScalar(value, Timedelta)))
        return add_integer(o, value);
    if (value == Py_None || PyArray_IsAnyScalar(value) || PySlice_Check(value) ||
        PyRange_Check(value))
        return add_text(o, PyObject_Str(value));
    if (PyArray_Check(value))
        return add_array(o, (PyArrayObject *)value);
    if (!is_sequence(value) || depth == MOST_DEPTH)
        return 0;
    int failed = 0;
    Py_ssize_t step = Py_SIZE(value) / Py_MAX(2, MOST_ITEMS >> 3 * depth) + 1;
    for (Py_ssize_t k = 0; k < Py_SIZE(value) && !failed; k += step) {
        PyObject *item = Py_NewRef(PySequence_Fast_GET_ITEM(value, k));
        failed = add_value(o, item, depth + 1);
        Py_DECREF(item);
    }
    return failed;
}

/* Outputs may be uninitialised. */
static int add_keywords(options *o, PyObject *keywords) {
    if (!PyDict_GET_SIZE(keywords))
        return 0;
    PyObject *items = PyDict_Items(keywords);
    int failed = items ? PyList_Sort(items) : -1;
    for (Py_ssize_t k = 0; !failed && k < PyList_GET_SIZE(items); k++) {
        PyObject *name = PyTuple_GET_ITEM(PyList_GET_ITEM(items, k), 0);
        if (PyUnicode_CompareWithASCIIString(name, "out") &&
            PyUnicode_CompareWithASCIIString(name, "dst"))
            failed = add_value(o, PyTuple_GET_ITEM(PyList_GET_ITEM(items, k), 1), 0);
    }
    Py_XDECREF(items);
    return failed;
}

static PyObject *expect_same_arguments(PyObject *Py_UNUSED(module), PyObject *args) {
    options o = {0};
    PyObject *given = NULL, *keywords = NULL;
    Py_ssize_t output = 0;
    if (!PyArg_ParseTuple(args, "O&snO!O!", rwpy_convert_context, &o.ctx, &o.operation, &output,
                          &PyTuple_Type, &given, &PyDict_Type, &keywords))
        return NULL;
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(given); k++)
        if (k != output && add_value(&o, PyTuple_GET_ITEM(given, k), 0))
            return NULL;
    if (add_keywords(&o, keywords) ||
        (o.hash && expect_same_bytes(o.ctx, o.operation, &o.hash, sizeof o.hash)))
        return NULL;
    Py_RETURN_NONE;
}

/* 1 for a masked array or one of Python objects, also within lists. -1 for an error. */
static int is_foreign(PyObject *value) {
    if (PyArray_Check(value))
        return PyArray_ISOBJECT((PyArrayObject *)value) ||
               (!PyArray_CheckExact(value) && !rwpy_is_small(value) &&
                PyObject_HasAttrString(value, "_mask"));
    if (!is_sequence(value))
        return 0;
    if (Py_EnterRecursiveCall(" in a nested list"))
        return -1;
    int found = 0;
    for (Py_ssize_t k = 0; k < Py_SIZE(value) && !found; k++) {
        PyObject *item = Py_NewRef(PySequence_Fast_GET_ITEM(value, k));
        found = is_foreign(item);
        Py_DECREF(item);
    }
    Py_LeaveRecursiveCall();
    return found;
}

static PyObject *holds_masks_or_objects(PyObject *Py_UNUSED(module), PyObject *values) {
    int found = is_foreign(values);
    return found < 0 ? NULL : PyBool_FromLong(found);
}

PyMethodDef rwpy_expect_functions[] = {
    {"expect_same", expect_same, METH_VARARGS,
     "Has the next agreement check that a NumPy array, or bytes, are the same on every rank."},
    {"expect_same_arguments", expect_same_arguments, METH_VARARGS,
     "expect_same_arguments(ctx, operation, position of the output or -1, args, kwargs)"},
    {"holds_masks_or_objects", holds_masks_or_objects, METH_O, "holds_masks_or_objects(values)"},
    {0},
};
