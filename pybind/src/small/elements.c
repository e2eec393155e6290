/* Reading and setting one number of a split array, without the planning of a call. */
#include "pybind/src/small/small.h"

char *rwpy_peek(PyObject *array, rw_access access) {
    if (!rwpy_is_idle() || ((rwpy_array *)array)->ctx->closed)
        return NULL;
    /* The general path refreshes the views of elements after a write. */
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

bool rwpy_get_element(PyObject *array, PyObject *key, PyObject **result) {
    int64_t index[RW_MAX_DIMS], offset = 0;
    const rw_dtype *dtype = rw_array_dtype(rwpy_handle(array));
    char *data =
        read_index(rwpy_handle(array), key, index, &offset) ? rwpy_peek(array, RW_READ) : NULL;
    if (data)
        *result = dtype == rw_float64 ? rwpy_new_double(data + offset)
                                      : PyArray_Scalar(data + offset, rwpy_descr(dtype), NULL);
    return data != NULL;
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
    bool as_it_is = dtype == rw_float64 && rwpy_is_double(value);
    if (!read_index(rwpy_handle(array), key, index, &offset) || !(as_it_is || is_number(value)))
        return false;
    _Alignas(max_align_t) char element[sizeof(npy_clongdouble)] = {0};
    if (as_it_is)
        memcpy(element, &(double){PyFloat_AS_DOUBLE(value)}, sizeof(double));
    else if ((*outcome = PyArray_Pack(rwpy_descr(dtype), element, value)))
        return true;
    char *data = rwpy_peek(array, RW_WRITE);
    if (data) {
        memcpy(data + offset, element,
               as_it_is ? sizeof(double) : (size_t)rw_dtype_itemsize(dtype));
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
