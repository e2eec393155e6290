/*
 * Short vectors of split arrays. On one rank, planning such a call takes several times as long as
 * its work. These paths use the library's loops, and so give the bits of the general one. They
 * leave it every call that raises a floating-point flag.
 */
#include "pybind/src/small/small.h"

#include <fenv.h>
#include <math.h>

enum { FLAGS = FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID, SIZE = sizeof(double) };

enum { LONG_COLUMN = 1024 };

/* Fewer than RWPY_TINY numbers of at most SIZE bytes, or a scalar, which has the length -1. */
typedef struct vector {
    const rw_dtype *dtype;
    char *data;
    intptr_t length, step;
    double value;
} vector;

static rwpy_context *context_of(PyObject *a, PyObject *b) {
    PyObject *split = rwpy_is_array(a) ? a : b;
    return rwpy_is_array(split) ? ((rwpy_array *)split)->ctx : NULL;
}

static const rw_dtype *dtype_of(PyArrayObject *array) {
    if (!PyArray_ISNOTSWAPPED(array))
        return NULL;
    switch (PyArray_TYPE(array)) {
    case NPY_DOUBLE:
        return rw_float64;
    case NPY_FLOAT:
        return rw_float32;
    case NPY_INT64:
        return rw_int64;
    case NPY_INT32:
        return rw_int32;
    case NPY_UINT32:
        return rw_uint32;
    default:
        return NULL;
    }
}

/* An array with one axis, of any length. A split one must be in `ctx`. */
static bool read_line(PyObject *object, const rwpy_context *ctx, vector *result) {
    if (rwpy_is_array(object)) {
        const rw_array *array = rwpy_handle(object);
        if (rw_array_ndim(array) != 1 || ((rwpy_array *)object)->ctx != ctx)
            return false;
        *result = (vector){rw_array_dtype(array), rwpy_peek(object, RW_READ),
                           rw_array_shape(array)[0], rw_array_strides(array)[0], 0};
    } else {
        PyArrayObject *array = (PyArrayObject *)object;
        if (!rwpy_is_small_or_plain(object) || PyArray_NDIM(array) != 1)
            return false;
        *result = (vector){dtype_of(array), PyArray_BYTES(array), PyArray_DIM(array, 0),
                           PyArray_STRIDE(array, 0), 0};
    }
    return result->data &&
           (result->dtype == rw_float64 || (result->dtype && rw_dtype_kind(result->dtype) != 'V' &&
                                            rw_dtype_itemsize(result->dtype) <= SIZE));
}

static bool read_vector(PyObject *object, const rwpy_context *ctx, vector *result) {
    if (!rwpy_is_double(object) && !PyLong_CheckExact(object))
        return read_line(object, ctx, result) && result->length < RWPY_TINY;
    int overflow = 0;
    double value = rwpy_is_double(object) ? PyFloat_AS_DOUBLE(object)
                                          : (double)PyLong_AsLongAndOverflow(object, &overflow);
    *result = (vector){rw_float64, (char *)&result->value, -1, 0, value};
    return !overflow;
}

static bool read_doubles(PyObject *object, const rwpy_context *ctx, vector *result) {
    return read_vector(object, ctx, result) && result->dtype == rw_float64 &&
           ((uintptr_t)result->data | (uintptr_t)result->step) % SIZE == 0;
}

/* Gives true only if the write will follow. */
static bool begin_write(PyObject *target) {
    if (rwpy_is_array(target))
        return rwpy_peek(target, RW_WRITE);
    return rwpy_is_small(target) && rwpy_is_writable((PyArrayObject *)target);
}

static bool fits(const vector *operand, intptr_t length) {
    return operand->length == length || operand->length < 0;
}

static void copy_element(char *to, const char *from, intptr_t size) {
    if (size == SIZE)
        memcpy(to, from, SIZE);
    else if (size == sizeof(float))
        memcpy(to, from, sizeof(float));
    else
        memcpy(to, from, (size_t)size);
}

static void copy(const vector *to, const vector *from) {
    intptr_t size = rw_dtype_itemsize(to->dtype);
    if (to->step == size && from->step == size)
        memcpy(to->data, from->data, (size_t)(to->length * size));
    else
        for (intptr_t i = 0; i < to->length; i++)
            copy_element(to->data + i * to->step, from->data + i * from->step, size);
}

static vector packed(const rw_dtype *dtype, void *data, intptr_t length) {
    return (vector){dtype, data, length, rw_dtype_itemsize(dtype), 0};
}

static PyObject *new_vector(rwpy_context *ctx, const vector *values) {
    rw_array *handle = NULL;
    if (rwpy_lock())
        return NULL;
    rw_status status =
        rw_empty(ctx->handle, values->dtype, 1, &(int64_t){values->length}, 0, &handle);
    void *data = NULL;
    if (!status && !(status = rw_array_acquire(handle, RW_WRITE, &data))) {
        if (values->length)
            memcpy(data, values->data, (size_t)(values->length * values->step));
        rw_array_release(handle);
    }
    if (!rwpy_unlock_with(status))
        return rwpy_new_array(ctx, handle);
    rwpy_discard(handle);
    return NULL;
}

/* A small block of a split matrix of float64, set to one number. */
static bool fill_block(PyObject *target, PyObject *value) {
    const rw_array *block = rwpy_handle(target);
    vector from;
    if (rw_array_dtype(block) != rw_float64 || rw_array_size(block) >= RWPY_TINY ||
        !rw_array_size(block) || !read_vector(value, NULL, &from) || from.length >= 0)
        return false;
    const int64_t *shape = rw_array_shape(block), *strides = rw_array_strides(block);
    char *data = rwpy_peek(target, RW_WRITE);
    for (int64_t row = 0; data && row < shape[0]; row++)
        copy(&(vector){rw_float64, data + row * strides[0], shape[1], strides[1], 0}, &from);
    return data != NULL;
}

bool rwpy_assign_short(PyObject *target, PyObject *value) {
    if (rwpy_is_array(target) && rw_array_ndim(rwpy_handle(target)) == 2)
        return fill_block(target, value);
    vector to, from;
    const rwpy_context *ctx = context_of(target, value);
    if (!read_vector(target, ctx, &to) || !read_vector(value, ctx, &from) ||
        to.dtype != from.dtype || !fits(&from, to.length) || !begin_write(target))
        return false;
    double staged[RWPY_TINY]; /* the two may overlap */
    vector between = packed(to.dtype, staged, to.length);
    copy(&between, &from);
    copy(&to, &between);
    return true;
}

bool rwpy_copy_short(PyObject *array, PyObject **result) {
    vector from;
    rwpy_context *ctx = context_of(array, array);
    if (!ctx || !read_vector(array, ctx, &from))
        return false;
    double staged[RWPY_TINY];
    vector values = packed(from.dtype, staged, from.length);
    copy(&values, &from);
    *result = new_vector(ctx, &values);
    return true;
}

bool rwpy_gather_short(PyObject *array, PyObject **result) {
    vector from;
    rwpy_context *ctx = context_of(array, array);
    if (!ctx || !read_vector(array, ctx, &from))
        return false;
    PyArray_Descr *descr = rwpy_descr(from.dtype);
    Py_XINCREF(descr);
    *result = descr ? PyArray_Empty(1, &from.length, descr, 0) : NULL;
    if (*result) {
        vector to = packed(from.dtype, PyArray_DATA((PyArrayObject *)*result), from.length);
        copy(&to, &from);
    }
    return true;
}

static int64_t position_at(const vector *positions, intptr_t i) {
    union {
        int64_t wide;
        int32_t narrow;
        uint32_t positive;
    } value = {0};
    const rw_dtype *dtype = positions->dtype;
    copy_element((char *)&value, positions->data + i * positions->step,
                 dtype == rw_int64 ? sizeof value.wide : sizeof value.narrow);
    if (dtype == rw_int64)
        return value.wide;
    return dtype == rw_int32 ? (int64_t)value.narrow : (int64_t)value.positive;
}

bool rwpy_take_short(PyObject *source, PyObject *index, PyObject **result) {
    vector from, positions;
    rwpy_context *ctx = context_of(source, index);
    if (!read_line(index, ctx, &positions) || positions.length >= RWPY_TINY ||
        !(positions.dtype == rw_int64 || positions.dtype == rw_int32 ||
          positions.dtype == rw_uint32) ||
        !read_line(source, ctx, &from))
        return false;
    double staged[RWPY_TINY];
    vector values = packed(from.dtype, staged, positions.length);
    for (intptr_t i = 0; i < values.length; i++) {
        int64_t row = position_at(&positions, i);
        row += row < 0 ? from.length : 0;
        if (row < 0 || row >= from.length)
            return false;
        copy_element(values.data + i * values.step, from.data + row * from.step, values.step);
    }
    *result = new_vector(ctx, &values);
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

bool rwpy_call_short(const rw_ufunc *ufunc, PyObject *const *args, Py_ssize_t nargs,
                     PyObject **result) {
    if (nargs != 2 && !(nargs == 3 && args[2] == args[0]))
        return false;
    PyObject *split = args[!rwpy_is_array(args[0])];
    if (!rwpy_is_array(split) || rw_array_size(rwpy_handle(split)) >= RWPY_TINY)
        return false;
    rwpy_context *ctx = ((rwpy_array *)split)->ctx;
    const arithmetic *kind = find_arithmetic(ufunc);
    vector a, b;
    if (!kind || !read_doubles(args[0], ctx, &a) || !read_doubles(args[1], ctx, &b))
        return false;
    /* Each element of a column takes a line of cache, so a loop over long ones is better fused. */
    if (nargs == 3 && a.length >= LONG_COLUMN && labs(a.step) > SIZE)
        return false;
    double staged[RWPY_TINY];
    vector values = packed(rw_float64, staged, Py_MAX(a.length, b.length));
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
    if (!isfinite(total) || (nargs == 3 && !begin_write(args[0])))
        return false;
    if (nargs == 3)
        copy(&a, &values);
    *result = is_product   ? rwpy_new_double(&(double){total})
              : nargs == 3 ? Py_NewRef(args[0])
                           : new_vector(ctx, &values);
    return true;
}
