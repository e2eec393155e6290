/* The usual calls of those NumPy functions that take well under a microsecond. */
#include "pybind/src/small/small.h"
#include "pybind/src/types/types.h"

#include <math.h>

/* Whether the arguments are `first` positional ones and perhaps a dtype, which is borrowed. */
static bool find_dtype(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, int first,
                       PyObject **dtype) {
    Py_ssize_t count = rwpy_count_arguments(nargs, kwnames);
    *dtype = count == first + 1 ? args[first] : Py_None;
    return nargs >= first && count <= first + 1 &&
           (nargs == count ||
            !PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(kwnames, 0), "dtype"));
}

/* A new reference to a dtype of numbers, or NULL with nothing raised. */
static PyArray_Descr *number_dtype(PyObject *dtype) {
    PyArray_Descr *descr = NULL;
    if (!PyArray_DescrConverter(dtype, &descr))
        PyErr_Clear();
    else if (!PyDataType_ISNUMBER(descr))
        Py_CLEAR(descr);
    return descr;
}

/* Gives the number of axes of a small shape, or else -1. */
static int read_shape(PyObject *object, npy_intp *shape) {
    bool several = PyTuple_CheckExact(object) || PyList_CheckExact(object);
    PyObject *const *lengths = several ? PySequence_Fast_ITEMS(object) : &object;
    Py_ssize_t ndim = several ? Py_SIZE(object) : 1;
    double size = 1;
    for (Py_ssize_t axis = 0; axis < ndim; axis++) {
        if (axis == NPY_MAXDIMS ||
            !(PyLong_CheckExact(lengths[axis]) || Py_IS_TYPE(lengths[axis], &PyLongArrType_Type)))
            return -1;
        shape[axis] = PyNumber_AsSsize_t(lengths[axis], NULL);
        size *= (double)shape[axis];
    }
    return size >= 0 && size < (double)rwpy_split_from ? (int)ndim : -1;
}

/* For `empty`: None leaves memory as it is, but several ranks must have equal copies. */
static PyObject *any_value(void) {
    return rwpy_world->handle && rw_context_size(rwpy_world->handle) == 1 ? Py_None : NULL;
}

/* Takes `descr`. A NULL `value` stands for zero. */
static bool fill(int ndim, const npy_intp *shape, PyArray_Descr *descr, PyObject *value,
                 PyObject **result) {
    if (!descr)
        return false;
    *result = value ? PyArray_Empty(ndim, shape, descr, 0) : PyArray_Zeros(ndim, shape, descr, 0);
    if (*result && value && value != Py_None &&
        PyArray_FillWithScalar((PyArrayObject *)*result, value))
        Py_CLEAR(*result);
    *result = rwpy_as_small(*result);
    return true;
}

static bool filled(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject *value,
                   PyObject **result) {
    PyObject *dtype = NULL;
    npy_intp shape[NPY_MAXDIMS];
    int ndim = find_dtype(args, nargs, kwnames, 1, &dtype) ? read_shape(args[0], shape) : -1;
    return ndim >= 0 && fill(ndim, shape, number_dtype(dtype), value, result);
}

static bool zeros(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    return filled(args, nargs, kwnames, NULL, result);
}

static bool empty(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    return filled(args, nargs, kwnames, any_value(), result);
}

static bool ones(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    return filled(args, nargs, kwnames, Py_True, result);
}

static bool full(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    npy_intp shape[NPY_MAXDIMS];
    if (nargs != 2 || kwnames ||
        !(rwpy_is_double(args[1]) || PyLong_CheckExact(args[1]) || PyBool_Check(args[1])))
        return false;
    int ndim = read_shape(args[0], shape);
    return ndim >= 0 && fill(ndim, shape, PyArray_DescrFromObject(args[1], NULL), args[1], result);
}

static bool empty_like(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames,
                       PyObject **result) {
    PyObject *dtype = NULL;
    if (!find_dtype(args, nargs, kwnames, 1, &dtype) || !rwpy_is_small(args[0]))
        return false;
    PyArrayObject *model = (PyArrayObject *)args[0];
    return (PyArray_NDIM(model) < 2 || PyArray_IS_C_CONTIGUOUS(model)) &&
           PyArray_SIZE(model) < rwpy_split_from &&
           fill(PyArray_NDIM(model), PyArray_DIMS(model),
                number_dtype(dtype == Py_None ? (PyObject *)PyArray_DESCR(model) : dtype),
                any_value(), result);
}

static bool converted(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, bool copy,
                      PyObject **result) {
    PyObject *dtype = NULL;
    if (!find_dtype(args, nargs, kwnames, 1, &dtype))
        return false;
    PyObject *source = args[0];
    if (rwpy_is_array(source) && dtype == Py_None) {
        *result = copy ? NULL : Py_NewRef(source);
        return !copy || rwpy_copy_short(source, result);
    }
    if (dtype == Py_None && rwpy_stack_list(source, result))
        return true;
    bool is_array = rwpy_is_small_or_plain(source);
    if (!is_array && !PyFloat_CheckExact(source) && !PyLong_CheckExact(source) &&
        !((PyList_CheckExact(source) || PyTuple_CheckExact(source)) && !rwpy_holds_split(args, 1)))
        return false;
    PyArray_Descr *descr = dtype == Py_None ? NULL : number_dtype(dtype);
    if (dtype != Py_None && !descr)
        return false;
    if (is_array && !copy) {
        bool same = !descr || descr == PyArray_DESCR((PyArrayObject *)source);
        Py_XDECREF(descr);
        *result = same ? Py_NewRef(source) : NULL;
        return same;
    }
    int flags = NPY_ARRAY_FORCECAST | NPY_ARRAY_ENSUREARRAY | NPY_ARRAY_ENSURECOPY;
    *result = rwpy_wrap(PyArray_FromAny(source, descr, 0, 0, flags, NULL), RWPY_ALWAYS);
    return true;
}

static bool array(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    return converted(args, nargs, kwnames, true, result);
}

static bool asarray(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    return converted(args, nargs, kwnames, false, result);
}

static bool ascontiguousarray(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames,
                              PyObject **result) {
    return nargs && rwpy_is_small_or_plain(args[0]) && PyArray_NDIM((PyArrayObject *)args[0]) &&
           PyArray_IS_C_CONTIGUOUS((PyArrayObject *)args[0]) &&
           converted(args, nargs, kwnames, false, result);
}

/* The general form copies any other array by reshaping it. */
static bool is_packed(PyObject *object) {
    if (!rwpy_is_array(object))
        return false;
    const rw_array *array = rwpy_handle(object);
    const int64_t *shape = rw_array_shape(array), *strides = rw_array_whole_strides(array);
    int64_t expected = rw_dtype_itemsize(rw_array_dtype(array));
    for (int axis = rw_array_ndim(array) - 1; axis >= 0; expected *= shape[axis--])
        if (shape[axis] != 1 && strides[axis] != expected)
            return false;
    return true;
}

static bool copy_method(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames,
                        PyObject **result) {
    return nargs == 1 && !kwnames &&
           (rwpy_copy_short(args[0], result) ||
            (is_packed(args[0]) &&
             rwpy_astype_brief(args[0], rw_array_dtype(rwpy_handle(args[0])), result)));
}

/* The general form has the ranks compare a dtype that is given as text, so all must take it. */
static bool astype_method(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames,
                          PyObject **result) {
    if (nargs != 2 || kwnames || !rwpy_is_array(args[0]) ||
        !(PyType_Check(args[1]) || PyArray_DescrCheck(args[1])))
        return false;
    PyArray_Descr *descr = number_dtype(args[1]);
    const rw_dtype *dtype = descr ? rwpy_stored_dtype(descr) : NULL;
    Py_XDECREF(descr);
    *result = NULL;
    return dtype ? rwpy_astype_brief(args[0], dtype, result) : PyErr_Occurred() != NULL;
}

/* The result is exact, and so can come from NumPy's loop on a copy. */
static bool find_extreme(bool largest, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames,
                         PyObject **result) {
    if (nargs != 1 || kwnames || !rwpy_gather_short(args[0], result))
        return false;
    PyArrayObject *copy = (PyArrayObject *)*result;
    if (!copy)
        return true;
    const PyArray_ArrFuncs *loops = PyDataType_GetArrFuncs(PyArray_DESCR(copy));
    bool usual = PyArray_ISNUMBER(copy) && PyArray_ISNOTSWAPPED(copy) && PyArray_SIZE(copy);
    npy_intp place = 0;
    if (usual)
        (largest ? loops->argmax : loops->argmin)(PyArray_DATA(copy), PyArray_SIZE(copy), &place,
                                                  copy);
    Py_SETREF(*result, usual ? PyArrayScalar_New(Long) : NULL);
    if (*result)
        PyArrayScalar_ASSIGN(*result, Long, place);
    return usual;
}

static bool argmax(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    return find_extreme(true, args, nargs, kwnames, result);
}

static bool argmin(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    return find_extreme(false, args, nargs, kwnames, result);
}

static bool arange(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    PyObject *dtype = NULL;
    if (nargs < 1 || nargs > 3 || !find_dtype(args, nargs, kwnames, (int)nargs, &dtype))
        return false;
    double values[] = {0, 0, 1}; /* start, stop and step */
    for (Py_ssize_t k = 0; k < nargs; k++) {
        int overflow = !PyFloat_Check(args[k]);
        values[nargs == 1 ? 1 : k] = PyLong_CheckExact(args[k])
                                         ? (double)PyLong_AsLongAndOverflow(args[k], &overflow)
                                         : (overflow ? 0 : PyFloat_AS_DOUBLE(args[k]));
        if (overflow)
            return false;
    }
    if (values[2] == 0 || !(ceil((values[1] - values[0]) / values[2]) < (double)rwpy_split_from))
        return false;
    PyArray_Descr *descr = dtype == Py_None ? NULL : number_dtype(dtype);
    if (dtype != Py_None && !descr)
        return false;
    *result = rwpy_as_small(
        PyArray_ArangeObj(args[0], nargs > 1 ? args[1] : NULL, nargs > 2 ? args[2] : NULL, descr));
    Py_XDECREF(descr);
    return true;
}

static bool is_small_numbers(PyObject *object) {
    return rwpy_is_small_or_plain(object) && PyArray_ISNUMBER((PyArrayObject *)object);
}

static bool is_real_vector(PyObject *object) {
    if (rwpy_is_array(object))
        return rw_array_ndim(rwpy_handle(object)) == 1 &&
               rw_array_dtype(rwpy_handle(object)) == rw_float64;
    return rwpy_is_small_or_plain(object) && PyArray_NDIM((PyArrayObject *)object) == 1 &&
           PyArray_TYPE((PyArrayObject *)object) == NPY_DOUBLE;
}

static bool dot(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    if (nargs == 2 && !kwnames && (rwpy_is_array(args[0]) || rwpy_is_array(args[1])) &&
        is_real_vector(args[0]) && is_real_vector(args[1]) &&
        PyObject_Length(args[0]) == PyObject_Length(args[1])) {
        *result = PyNumber_MatrixMultiply(args[0], args[1]);
        return true;
    }
    if (nargs != 2 || kwnames || !is_small_numbers(args[0]) || !is_small_numbers(args[1]))
        return false;
    PyArrayObject *a = (PyArrayObject *)args[0], *b = (PyArrayObject *)args[1];
    if (PyArray_NDIM(a) < 1 || PyArray_NDIM(a) > 2 || PyArray_NDIM(b) < 1 || PyArray_NDIM(b) > 2)
        return false;
    double rows = PyArray_NDIM(a) == 2 ? (double)PyArray_DIM(a, 0) : 1;
    double columns = PyArray_NDIM(b) == 2 ? (double)PyArray_DIM(b, 1) : 1;
    if (rows * columns >= (double)rwpy_split_from)
        return false;
    *result = PyArray_MatrixProduct2(args[0], args[1], NULL);
    if (*result)
        *result = rwpy_wrap(PyArray_Return((PyArrayObject *)*result), RWPY_NEVER);
    return true;
}

static bool outer(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    return nargs == 2 && !kwnames &&
           rwpy_run_outer(rwpy_builtin("multiply")->numpy, args[0], args[1], result);
}

static bool where(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    if (nargs != 3 || kwnames)
        return false;
    for (int k = 0; k < 3; k++)
        if (!is_small_numbers(args[k]) && !PyFloat_CheckExact(args[k]) &&
            !PyLong_CheckExact(args[k]))
            return false;
    *result = rwpy_wrap(PyArray_Where(args[0], args[1], args[2]), RWPY_ALWAYS);
    return true;
}

rwpy_shortcut *rwpy_find_shortcut(const char *name) {
    static const struct {
        const char *name;
        rwpy_shortcut *function;
    } shortcuts[] = {
        {"arange", arange},       {"array", array},
        {"asarray", asarray},     {"dot", dot},
        {"empty", empty},         {"empty_like", empty_like},
        {"full", full},           {"ones", ones},
        {"where", where},         {"zeros", zeros},
        {"asanyarray", asarray},  {"ascontiguousarray", ascontiguousarray},
        {"outer", outer},         {"Array.copy", copy_method},
        {"Array.dot", dot},       {"Array.argmax", argmax},
        {"Array.argmin", argmin}, {"Array.astype", astype_method},
    };
    for (size_t k = 0; k < sizeof shortcuts / sizeof *shortcuts; k++)
        if (!strcmp(name, shortcuts[k].name))
            return shortcuts[k].function;
    return NULL;
}
