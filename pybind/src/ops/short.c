/*
 * Elements and short vectors of split arrays. On one rank, planning such a call takes several times
 * as long as its work. These paths use the library's loops, and so give the bits of the general
 * one. They leave it every call that raises a floating-point flag.
 */
#include "pybind/src/ops/ops.h"
#include "pybind/src/small/small.h"

#include <fenv.h>
#include <math.h>
#include <numpy/arrayscalars.h>

enum { FLAGS = FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID, SIZE = sizeof(double) };

static char *peek(PyObject *array, rw_access access) {
    if (!rwpy_is_idle() || ((rwpy_array *)array)->ctx->closed)
        return NULL;
    /* A write to an array that has element views must end by refreshing them. */
    if (access != RW_READ && *rw_array_note(rwpy_handle(array)))
        return NULL;
    return rw_array_peek(rwpy_handle(array), access);
}

/* Whether the key picks one element, within bounds, of an array of numbers. */
static bool read_index(const rw_array *array, PyObject *key, int64_t *index, int64_t *offset) {
    bool is_tuple = PyTuple_CheckExact(key);
    PyObject *const *entries = is_tuple ? PySequence_Fast_ITEMS(key) : &key;
    int ndim = rw_array_ndim(array);
    if ((is_tuple ? PyTuple_GET_SIZE(key) : 1) != ndim)
        return false;
    const int64_t *shape = rw_array_shape(array), *strides = rw_array_strides(array);
    for (int axis = 0; axis < ndim; axis++) {
        int overflow = 0;
        int64_t row = 0;
        if (PyLong_CheckExact(entries[axis]))
            row = PyLong_AsLongAndOverflow(entries[axis], &overflow);
        else if (Py_IS_TYPE(entries[axis], &PyLongArrType_Type))
            row = PyArrayScalar_VAL(entries[axis], Long);
        else
            return false;
        index[axis] = row += row < 0 ? shape[axis] : 0;
        if (overflow || row < 0 || row >= shape[axis])
            return false;
        *offset += row * strides[axis];
    }
    return rw_dtype_kind(rw_array_dtype(array)) != 'V';
}

static PyObject *new_double(const void *value) {
    PyObject *scalar = PyArrayScalar_New(Double);
    if (scalar)
        memcpy(&PyArrayScalar_VAL(scalar, Double), value, SIZE);
    return scalar;
}

bool rwpy_get_element(PyObject *array, PyObject *key, PyObject **result) {
    int64_t index[RW_MAX_DIMS], offset = 0;
    const rw_dtype *dtype = rw_array_dtype(rwpy_handle(array));
    char *data = read_index(rwpy_handle(array), key, index, &offset) ? peek(array, RW_READ) : NULL;
    if (data)
        *result = dtype == rw_float64 ? new_double(data + offset)
                                      : PyArray_Scalar(data + offset, rwpy_descr(dtype), NULL);
    return data != NULL;
}

static bool is_double(PyObject *object) {
    return PyFloat_CheckExact(object) || Py_IS_TYPE(object, &PyDoubleArrType_Type);
}

static bool is_number(PyObject *object) {
    return PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object) ||
           PyComplex_CheckExact(object) ||
           (PyArray_CheckAnyScalarExact(object) &&
            (PyArray_IsScalar(object, Number) || PyArray_IsScalar(object, Bool)));
}

bool rwpy_set_element(PyObject *array, PyObject *key, PyObject *value, int *outcome) {
    int64_t index[RW_MAX_DIMS], offset = 0;
    const rw_dtype *dtype = rw_array_dtype(rwpy_handle(array));
    bool as_it_is = dtype == rw_float64 && is_double(value);
    if (!read_index(rwpy_handle(array), key, index, &offset) || !(as_it_is || is_number(value)))
        return false;
    _Alignas(max_align_t) char element[sizeof(npy_clongdouble)] = {0};
    if (as_it_is)
        memcpy(element, &(double){PyFloat_AS_DOUBLE(value)}, SIZE);
    else if ((*outcome = PyArray_Pack(rwpy_descr(dtype), element, value)))
        return true;
    char *data = peek(array, RW_WRITE);
    if (data) {
        memcpy(data + offset, element, as_it_is ? SIZE : (size_t)rw_dtype_itemsize(dtype));
        *outcome = 0;
        return true;
    }
    rwpy_call call;
    rwpy_begin(&call, &array, 1);
    call.elementwise = true;
    rw_array *target = rwpy_output(&call, array);
    *outcome = rwpy_enter(&call) ? -1 : rwpy_leave(&call, rw_set_element(target, index, element));
    return true;
}

/* A short vector of float64, or a scalar, which has the length -1. */
typedef struct vector {
    char *data;
    intptr_t length, step;
    double value;
} vector;

/* All split operands must be in `ctx`. */
static bool read_vector(PyObject *object, const rwpy_context *ctx, vector *result) {
    if (rwpy_is_array(object)) {
        const rw_array *array = rwpy_handle(object);
        if (rw_array_ndim(array) != 1 || rw_array_dtype(array) != rw_float64 ||
            ((rwpy_array *)object)->ctx != ctx)
            return false;
        *result = (vector){peek(object, RW_READ), rw_array_shape(array)[0],
                           rw_array_strides(array)[0], 0};
    } else if (rwpy_is_small_or_plain(object)) {
        PyArrayObject *array = (PyArrayObject *)object;
        if (PyArray_NDIM(array) != 1 || PyArray_TYPE(array) != NPY_DOUBLE ||
            !PyArray_ISNOTSWAPPED(array))
            return false;
        *result =
            (vector){PyArray_BYTES(array), PyArray_DIM(array, 0), PyArray_STRIDE(array, 0), 0};
    } else {
        int overflow = 0;
        if (!is_double(object) && !PyLong_CheckExact(object))
            return false;
        double value = is_double(object) ? PyFloat_AS_DOUBLE(object)
                                         : (double)PyLong_AsLongAndOverflow(object, &overflow);
        *result = (vector){overflow ? NULL : (char *)&result->value, -1, 0, value};
    }
    return result->data && result->length < RWPY_TINY &&
           ((uintptr_t)result->data | (uintptr_t)result->step) % SIZE == 0;
}

static bool fits(const vector *operand, intptr_t length) {
    return operand->length == length || operand->length < 0;
}

static void copy(vector *to, const vector *from) {
    if (to->step == SIZE && from->step == SIZE)
        memcpy(to->data, from->data, (size_t)to->length * SIZE);
    else
        for (intptr_t i = 0; i < to->length; i++)
            memcpy(to->data + i * to->step, from->data + i * from->step, SIZE);
}

bool rwpy_assign_short(PyObject *target, PyObject *value) {
    vector to, from;
    const rwpy_context *ctx = ((rwpy_array *)target)->ctx;
    if (!read_vector(target, ctx, &to) || !read_vector(value, ctx, &from) ||
        !fits(&from, to.length) || !peek(target, RW_WRITE))
        return false;
    double staged[RWPY_TINY]; /* the two may overlap */
    vector between = {(char *)staged, to.length, SIZE, 0};
    copy(&between, &from);
    copy(&to, &between);
    return true;
}

typedef struct arithmetic {
    const char *name;
    const rw_ufunc *ufunc;
    rw_loop_fn loop;
    void *data;
} arithmetic;

enum { ADD, MULTIPLY, SUBTRACT, DIVIDE, MATMUL, KINDS };
static arithmetic kinds[KINDS] = {
    {.name = "add"},    {.name = "multiply"}, {.name = "subtract"},
    {.name = "divide"}, {.name = "matmul"},
};

static const arithmetic *find_arithmetic(const rw_ufunc *ufunc) {
    for (arithmetic *kind = kinds; !kinds[MATMUL].ufunc; kind++) {
        kind->ufunc = rw_builtin(kind->name);
        int index = rw_ufunc_find_loop(kind->ufunc, (const rw_dtype *[]){rw_float64, rw_float64},
                                       (bool[]){false, false});
        kind->loop = rw_ufunc_loop(kind->ufunc, index, &kind->data, &(unsigned){0});
    }
    for (const arithmetic *kind = kinds; kind < kinds + KINDS; kind++)
        if (kind->ufunc == ufunc)
            return kind;
    return NULL;
}

static void apply(const arithmetic *kind, const vector *a, const vector *b, vector *result) {
    kind->loop((char *[]){a->data, b->data, result->data}, &result->length,
               (intptr_t[]){a->step, b->step, result->step}, kind->data);
}

/* By the tree of docs/reproducibility.md. It overwrites the terms. */
static double sum_in_pairs(double *terms, intptr_t count) {
    for (; count > 1; count = (count + 1) / 2) {
        for (intptr_t i = 0; i < count / 2; i++)
            terms[i] = terms[2 * i] + terms[2 * i + 1];
        if (count % 2)
            terms[count / 2] = terms[count - 1];
    }
    return count ? 0.0 + terms[0] : 0.0;
}

static PyObject *new_vector(rwpy_context *ctx, const vector *values) {
    rw_array *handle = NULL;
    if (rwpy_lock())
        return NULL;
    rw_status status = rw_empty(ctx->handle, rw_float64, 1, &(int64_t){values->length}, 0, &handle);
    void *data = NULL;
    if (!status && !(status = rw_array_acquire(handle, RW_WRITE, &data))) {
        if (values->length)
            memcpy(data, values->data, (size_t)values->length * SIZE);
        rw_array_release(handle);
    }
    if (!rwpy_unlock_with(status))
        return rwpy_new_array(ctx, handle);
    rwpy_discard(handle);
    return NULL;
}

bool rwpy_call_short(const rw_ufunc *ufunc, PyObject *const *args, Py_ssize_t nargs,
                     PyObject **result) {
    if (nargs != 2 && !(nargs == 3 && args[2] == args[0] && rwpy_is_array(args[0])))
        return false;
    PyObject *split = rwpy_is_array(args[0]) ? args[0] : args[1];
    rwpy_context *ctx = rwpy_is_array(split) ? ((rwpy_array *)split)->ctx : NULL;
    const arithmetic *kind = ctx ? find_arithmetic(ufunc) : NULL;
    vector a, b;
    if (!kind || !read_vector(args[0], ctx, &a) || !read_vector(args[1], ctx, &b))
        return false;
    double staged[RWPY_TINY];
    vector values = {(char *)staged, Py_MAX(a.length, b.length), SIZE, 0};
    bool is_product = kind == &kinds[MATMUL];
    if (is_product ? nargs == 3 || a.length != b.length
                   : !fits(&a, values.length) || !fits(&b, values.length))
        return false;
    if (fetestexcept(FLAGS))
        feclearexcept(FLAGS);
    if (values.length)
        apply(is_product ? &kinds[MULTIPLY] : kind, &a, &b, &values);
    volatile double total = is_product ? sum_in_pairs(staged, values.length) : 0;
    if (fetestexcept(FLAGS)) {
        feclearexcept(FLAGS);
        return false;
    }
    if (!isfinite(total) || (nargs == 3 && !peek(args[0], RW_WRITE)))
        return false;
    if (nargs == 3)
        copy(&a, &values);
    *result = is_product   ? new_double(&(double){total})
              : nargs == 3 ? Py_NewRef(args[0])
                           : new_vector(ctx, &values);
    return true;
}
