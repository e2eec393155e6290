/*
 * Runs a ufunc's inner loop on operands of one dtype that are packed, or have at most two axes.
 * On short arrays, NumPy spends most of a call on finding the loop and setting up its iterator.
 */
#include "pybind/src/small/small.h"

#include <float.h>
#include <math.h>

enum {
    MAX_OPERANDS = 3,
    SHORT_ROW = 16, /* NumPy's buffering beats a call of the loop for each of many such rows */
    FEW_ROWS = 32,
};

typedef union number {
    double real, parts[2];
    float single;
    npy_long whole;
    npy_int half;
} number;

typedef struct walk {
    int ndim;
    npy_intp shape[NPY_MAXDIMS];
    npy_intp rows, columns;
    char *data[MAX_OPERANDS];
    npy_intp row_steps[MAX_OPERANDS], steps[MAX_OPERANDS];
} walk;

/* Whether it is a scalar that NumPy would convert to `type`, exactly or with no warning. */
static bool read_number(PyObject *object, int type, number *value) {
    bool wide = type == NPY_DOUBLE || type == NPY_CDOUBLE;
    double real = 0;
    if (PyLong_CheckExact(object) || Py_IS_TYPE(object, &PyLongArrType_Type)) {
        int overflow = 0;
        bool weak = PyLong_CheckExact(object);
        long whole = value->whole =
            weak ? PyLong_AsLongAndOverflow(object, &overflow) : PyArrayScalar_VAL(object, Long);
        if (overflow || (!weak && !wide && type != NPY_LONG))
            return false;
        if (type == NPY_LONG)
            return true;
        if (type == NPY_INT)
            return (value->half = (npy_int)whole) == whole;
        real = (double)whole;
    } else if (PyFloat_CheckExact(object) || (wide && Py_IS_TYPE(object, &PyDoubleArrType_Type))) {
        real = PyFloat_AS_DOUBLE(object);
    } else if (type == NPY_CDOUBLE &&
               (PyComplex_CheckExact(object) || Py_IS_TYPE(object, &PyCDoubleArrType_Type))) {
        *value =
            (number){.parts = {PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object)}};
        return true;
    } else if (type == NPY_FLOAT && Py_IS_TYPE(object, &PyFloatArrType_Type)) {
        value->single = PyArrayScalar_VAL(object, Float);
        return true;
    } else {
        return false;
    }
    *value = (number){.parts = {real, 0}};
    if (type != NPY_FLOAT || !(real == 0 || (fabs(real) >= FLT_MIN && fabs(real) <= FLT_MAX)))
        return wide;
    value->single = (float)real;
    return true;
}

static bool is_native(PyArrayObject *array, int type) {
    return PyArray_TYPE(array) == type && PyArray_ISALIGNED(array) && PyArray_ISNOTSWAPPED(array) &&
           !PyDataType_METADATA(PyArray_DESCR(array));
}

static bool has_shape(PyArrayObject *array, const walk *path) {
    bool same = PyArray_NDIM(array) == path->ndim;
    for (int axis = 0; same && axis < path->ndim; axis++)
        same = PyArray_DIM(array, axis) == path->shape[axis];
    return same;
}

/* Finds the shape that they broadcast to. NULL stands for a scalar. */
static bool broadcast(PyArrayObject *const *arrays, int count, walk *path) {
    path->ndim = 0;
    for (int k = 0; k < count; k++)
        while (arrays[k] && path->ndim < PyArray_NDIM(arrays[k]))
            path->shape[path->ndim++] = 1;
    for (int k = 0; k < count; k++)
        for (int axis = 0; arrays[k] && axis < PyArray_NDIM(arrays[k]); axis++) {
            npy_intp length = PyArray_DIM(arrays[k], axis);
            npy_intp *common = &path->shape[path->ndim - PyArray_NDIM(arrays[k]) + axis];
            if (*common == 1)
                *common = length;
            else if (length != 1 && length != *common)
                return false;
        }
    return path->ndim > 0;
}

static npy_intp step_from_end(PyArrayObject *array, int place) {
    int axis = PyArray_NDIM(array) - place;
    return axis >= 0 && PyArray_DIM(array, axis) > 1 ? PyArray_STRIDE(array, axis) : 0;
}

/* Lays the operands out in rows, if NumPy would walk them in C order too. */
static bool find_rows(PyArrayObject *const *arrays, int count, walk *path) {
    bool packed = true;
    for (int k = 0; k < count; k++)
        packed &= !arrays[k] || !PyArray_NDIM(arrays[k]) ||
                  (PyArray_IS_C_CONTIGUOUS(arrays[k]) && has_shape(arrays[k], path));
    if (!packed && path->ndim > 2)
        return false;
    bool flat = packed || path->ndim == 1;
    path->rows = flat ? 1 : path->shape[0];
    path->columns = flat ? PyArray_MultiplyList(path->shape, path->ndim) : path->shape[1];
    for (int k = 0; k < count; k++) {
        path->row_steps[k] = path->steps[k] = 0;
        if (!arrays[k] || !PyArray_NDIM(arrays[k]))
            continue;
        path->steps[k] = packed ? PyArray_ITEMSIZE(arrays[k]) : step_from_end(arrays[k], 1);
        path->row_steps[k] = flat ? 0 : step_from_end(arrays[k], 2);
        if (path->row_steps[k] && labs(path->row_steps[k]) < labs(path->steps[k]))
            return false;
    }
    return path->rows && path->columns && path->rows < rwpy_split_from &&
           path->columns < rwpy_split_from && path->rows * path->columns < rwpy_split_from &&
           (path->columns >= SHORT_ROW || path->rows <= FEW_ROWS);
}

static void find_bounds(const walk *path, int k, npy_intp itemsize, char **low, char **high) {
    npy_intp down = (path->rows - 1) * path->row_steps[k];
    npy_intp across = (path->columns - 1) * path->steps[k];
    *low = path->data[k] + Py_MIN(down, 0) + Py_MIN(across, 0);
    *high = path->data[k] + Py_MAX(down, 0) + Py_MAX(across, 0) + itemsize;
}

/* Whether no element of the output is another of its own, or another of an input's. */
static bool writes_apart(PyArrayObject *const *arrays, int nin, const walk *path) {
    npy_intp itemsize = PyArray_ITEMSIZE(arrays[nin]), step = labs(path->steps[nin]);
    if (step < itemsize ||
        (path->rows > 1 && labs(path->row_steps[nin]) < (path->columns - 1) * step + itemsize))
        return false;
    char *low = NULL, *high = NULL, *first = NULL, *end = NULL;
    find_bounds(path, nin, itemsize, &low, &high);
    for (int k = 0; k < nin; k++) {
        if (!arrays[k] || arrays[k] == arrays[nin])
            continue;
        find_bounds(path, k, PyArray_ITEMSIZE(arrays[k]), &first, &end);
        if (first < high && low < end)
            return false;
    }
    return true;
}

static int run(const rwpy_plan *plan, const rwpy_loop *loop, walk *path) {
    int count = plan->ufunc->nin + 1;
    PyThreadState *thread = path->rows * path->columns > RWPY_TINY ? PyEval_SaveThread() : NULL;
    PyUFunc_clearfperr();
    int flags = 0;
    for (npy_intp row = 0; row < path->rows; row++) {
        char *places[MAX_OPERANDS];
        for (int k = 0; k < count; k++)
            places[k] = path->data[k] + row * path->row_steps[k];
        loop->function(places, &path->columns, path->steps, loop->data);
    }
    flags = PyUFunc_getfperr();
    if (thread)
        PyEval_RestoreThread(thread);
    if (PyErr_Occurred())
        return -1;
    return flags ? PyUFunc_GiveFloatingpointErrors(plan->ufunc->name, flags) : 0;
}

bool rwpy_run_direct(const rwpy_plan *plan, PyObject *const *inputs, PyObject *out,
                     PyObject **result) {
    int nin = plan->ufunc->nin, type = NPY_NOTYPE;
    if (nin >= MAX_OPERANDS)
        return false;
    PyArrayObject *arrays[MAX_OPERANDS] = {0};
    for (int k = 0; k < nin; k++)
        if (rwpy_is_small_or_plain(inputs[k]))
            type = PyArray_TYPE(arrays[k] = (PyArrayObject *)inputs[k]);
    if (type > NPY_CDOUBLE || !plan->loops[type].function)
        return false;
    const rwpy_loop *loop = &plan->loops[type];
    number numbers[MAX_OPERANDS];
    walk path;
    for (int k = 0; k < nin; k++) {
        if (arrays[k] ? !is_native(arrays[k], type) : !read_number(inputs[k], type, &numbers[k]))
            return false;
        path.data[k] = arrays[k] ? PyArray_BYTES(arrays[k]) : (char *)&numbers[k];
    }
    PyArrayObject *target = arrays[nin] = (PyArrayObject *)out;
    if (out && !(rwpy_is_small_or_plain(out) && is_native(target, loop->result->type_num) &&
                 rwpy_is_writable(target)))
        return false;
    if (!broadcast(arrays, nin + 1, &path) || !find_rows(arrays, nin + 1, &path))
        return false;
    if (out) {
        path.data[nin] = PyArray_BYTES(target);
        if (!has_shape(target, &path) || !writes_apart(arrays, nin, &path))
            return false;
        *result = Py_NewRef(out);
    } else {
        Py_INCREF(loop->result);
        *result = rwpy_as_small(PyArray_NewFromDescr(&PyArray_Type, loop->result, path.ndim,
                                                     path.shape, NULL, NULL, 0, NULL));
        if (!*result)
            return true;
        path.data[nin] = PyArray_BYTES((PyArrayObject *)*result);
        path.steps[nin] = PyDataType_ELSIZE(loop->result);
        path.row_steps[nin] = path.columns * path.steps[nin];
    }
    if (run(plan, loop, &path))
        Py_CLEAR(*result);
    return true;
}
