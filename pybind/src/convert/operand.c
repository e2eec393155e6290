/* Python objects as the library's arrays. */
#include "pybind/src/convert/convert.h"

#include <float.h>

static rw_array *fail(rwpy_call *call) {
    call->failed = true;
    return NULL;
}

static rw_array *borrow(rwpy_call *call, PyObject *array) {
    if (rwpy_follow_names((rwpy_array *)array))
        return fail(call);
    rw_array *handle = rwpy_handle(array);
    if (((rwpy_array *)array)->ctx != call->ctx) {
        PyErr_SetString(PyExc_ValueError, "the arrays belong to different contexts; make them "
                                          "with the same ctx=");
        return fail(call);
    }
    const int64_t *counts = rw_array_counts(handle);
    call->slow |= rw_array_size(handle) > RWPY_TINY || (call->counts && call->counts != counts);
    call->opaque |= rw_dtype_kind(rw_array_dtype(handle)) == 'V';
    call->counts = counts;
    return handle;
}

static int lock_for_operand(const rwpy_call *call) {
    if (call->nheld < RWPY_MAX_OPERANDS)
        return rwpy_lock();
    PyErr_Format(PyExc_ValueError, "a call takes at most %d operands", RWPY_MAX_OPERANDS);
    return -1;
}

/* Ends what lock_for_operand began. */
static rw_array *hold(rwpy_call *call, rw_status status, rw_array *handle) {
    if (rwpy_unlock_with(status))
        return fail(call);
    call->held[call->nheld].handle = handle;
    call->held[call->nheld++].writeback_copy = NULL;
    return handle;
}

/* Python refuses to print thousands of digits. Beyond every double, only the sign matters. */
static PyObject *digits_of(PyObject *number, int sign) {
    if (PyLong_AsDouble(number) != -1.0)
        return PyObject_Str(number);
    PyErr_Clear();
    char digits[DBL_MAX_10_EXP + 3] = "-";
    memset(digits + 1, '9', DBL_MAX_10_EXP + 1);
    return PyUnicode_FromString(digits + (sign > 0));
}

static rw_array *weak_digits(rwpy_call *call, PyObject *number, int sign) {
    PyObject *text = digits_of(number, sign);
    const char *digits = text ? PyUnicode_AsUTF8(text) : NULL;
    rw_array *handle = NULL;
    if (digits && !lock_for_operand(call)) {
        rw_status status = rw_scalar_digits(call->ctx->handle, digits, &handle);
        handle = hold(call, status, handle);
    }
    Py_XDECREF(text);
    return handle ? handle : fail(call);
}

static rw_array *weak_scalar(rwpy_call *call, PyObject *number) {
    int overflow = 0;
    int64_t whole = PyLong_CheckExact(number) ? PyLong_AsLongLongAndOverflow(number, &overflow) : 0;
    if (overflow)
        return weak_digits(call, number, overflow);
    if (lock_for_operand(call))
        return fail(call);
    rw_context *ctx = call->ctx->handle;
    rw_array *handle = NULL;
    rw_status status;
    if (PyLong_CheckExact(number))
        status = rw_scalar_int(ctx, whole, &handle);
    else if (PyFloat_CheckExact(number))
        status = rw_scalar_float(ctx, PyFloat_AS_DOUBLE(number), &handle);
    else
        status = rw_scalar_complex(ctx, PyComplex_RealAsDouble(number),
                                   PyComplex_ImagAsDouble(number), &handle);
    return hold(call, status, handle);
}

static rw_array *wrap(rwpy_call *call, PyArrayObject *array, const rw_dtype *dtype) {
    int ndim = PyArray_NDIM(array);
    if (ndim > RW_MAX_DIMS) {
        PyErr_Format(PyExc_ValueError, "the array has %d dimensions, and rankwise takes at most %d",
                     ndim, RW_MAX_DIMS);
        return fail(call);
    }
    int64_t shape[RW_MAX_DIMS], strides[RW_MAX_DIMS];
    for (int axis = 0; axis < ndim; axis++) {
        shape[axis] = PyArray_DIM(array, axis);
        strides[axis] = PyArray_STRIDE(array, axis);
    }
    if (lock_for_operand(call))
        return fail(call);
    rw_array *handle = NULL;
    rw_status status = rw_wrap(call->ctx->handle, dtype, ndim, shape, PyArray_DATA(array),
                               RW_OPTIONS(rw_wrap_options, .strides = strides,
                                          .readonly = !PyArray_ISWRITEABLE(array),
                                          .release = rwpy_drop_later, .owner = array),
                               &handle);
    if (!status)
        Py_INCREF(array);
    call->slow |= PyArray_SIZE(array) > RWPY_TINY;
    call->opaque |= rw_dtype_kind(dtype) == 'V';
    return hold(call, status, handle);
}

/* rwpy_dtype or rwpy_stored_dtype. */
typedef const rw_dtype *dtype_finder(PyArray_Descr *descr);

/* Wraps `array` itself if it is aligned and in the byte order wanted, and otherwise a copy. */
static rw_array *wrap_as(rwpy_call *call, PyArrayObject *array, dtype_finder *find, int flags) {
    const rw_dtype *dtype = find(PyArray_DESCR(array));
    PyArray_Descr *wanted = dtype ? rwpy_descr(dtype) : NULL;
    if (!wanted)
        return fail(call);
    if (PyArray_DESCR(array) == wanted && PyArray_ISALIGNED(array))
        return wrap(call, array, dtype);
    Py_INCREF(wanted);
    PyArrayObject *usable =
        (PyArrayObject *)PyArray_FromArray(array, wanted, NPY_ARRAY_ALIGNED | flags);
    if (!usable)
        return fail(call);
    rw_array *handle = wrap(call, usable, dtype);
    bool writes_back = usable != array && PyArray_CHKFLAGS(usable, NPY_ARRAY_WRITEBACKIFCOPY);
    if (writes_back && handle)
        call->held[call->nheld - 1].writeback_copy = usable;
    else if (writes_back)
        PyArray_DiscardWritebackIfCopy(usable);
    Py_DECREF(usable);
    return handle;
}

bool rwpy_is_masked(PyObject *object) {
    return PyArray_Check(object) && !PyArray_CheckExact(object) &&
           PyObject_HasAttrString(object, "_mask");
}

/* Leaves the call to `_ufunc/numpy_fallback.py`, if the caller allows it. */
static bool defer(rwpy_call *call) {
    call->deferred = call->may_defer;
    return call->deferred;
}

static bool holds_split(PyObject *object, int depth) {
    if (!PyList_Check(object) && !PyTuple_Check(object))
        return rwpy_is_array(object);
    for (Py_ssize_t i = 0; depth < RW_MAX_DIMS && i < PySequence_Fast_GET_SIZE(object); i++)
        if (holds_split(PySequence_Fast_GET_ITEM(object, i), depth + 1))
            return true;
    return false;
}

/* Whether the library can take an operand. If not, the call is deferred, or this raises. */
static bool admit(rwpy_call *call, PyObject *object, PyObject *array) {
    bool masked = rwpy_is_masked(object);
    if ((masked || PyDataType_REFCHK(PyArray_DESCR((PyArrayObject *)array))) && defer(call))
        return false;
    if (!masked)
        return true;
    PyErr_SetString(PyExc_TypeError, "rankwise would lose the mask of a masked array; pass its "
                                     "filled() values, or use where=");
    return false;
}

PyObject *rwpy_adapt(PyObject *object) {
    if (PyArray_Check(object) || PyArray_IsAnyScalar(object) || PyList_CheckExact(object) ||
        PyTuple_CheckExact(object) || rwpy_is_array(object))
        return rwpy_refresh_element(object) ? NULL : Py_NewRef(object);
    return rwpy_call_hook(RWPY_HOOK_ADAPT, "(O)", object);
}

/* Takes the reference to `descr`, which may be NULL. */
static rw_array *convert(rwpy_call *call, PyObject *object, PyArray_Descr *descr,
                         dtype_finder *find) {
    PyObject *adapted = holds_split(object, 0) && defer(call) ? NULL : rwpy_adapt(object);
    if (!adapted) {
        Py_XDECREF(descr);
        return fail(call);
    }
    PyObject *array = PyArray_FromAny(adapted, descr, 0, 0, 0, NULL);
    rw_array *handle = array && admit(call, adapted, array)
                           ? wrap_as(call, (PyArrayObject *)array, find, 0)
                           : fail(call);
    Py_XDECREF(array);
    Py_DECREF(adapted);
    return handle;
}

/* The call holds a view of the copy, which outlives the Array. */
static rw_array *native_copy(rwpy_call *call, PyObject *array) {
    PyObject *copy = rwpy_call_hook(RWPY_HOOK_TO_NATIVE, "(O)", array);
    rw_array *handle = NULL;
    if (copy && borrow(call, copy) && !lock_for_operand(call)) {
        rw_status status = rw_slice(rwpy_handle(copy), 0, NULL, &handle);
        handle = hold(call, status, handle);
    }
    Py_XDECREF(copy);
    return handle ? handle : fail(call);
}

rw_array *rwpy_stored(rwpy_call *call, PyObject *object) {
    if (!object || call->failed)
        return NULL;
    return rwpy_is_array(object) ? borrow(call, object)
                                 : convert(call, object, NULL, rwpy_stored_dtype);
}

rw_array *rwpy_input(rwpy_call *call, PyObject *object, rwpy_numbers numbers) {
    if (!object || call->failed)
        return NULL;
    if (rwpy_is_array(object)) {
        const rw_dtype *dtype = rw_array_dtype(rwpy_handle(object));
        bool swapped = rw_dtype_kind(dtype) == 'V' && rwpy_is_swapped(dtype);
        return swapped ? native_copy(call, object) : borrow(call, object);
    }
    /* NumPy's float64 derives from Python's float, and is not weak. */
    if (numbers == RWPY_WEAK &&
        (PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyComplex_CheckExact(object)))
        return weak_scalar(call, object);
    return convert(call, object, NULL, rwpy_dtype);
}

/* Has the call end by refreshing the element views of an Array: see `_array/followers.py`. */
static int follow(rwpy_call *call, PyObject *array) {
    if (!*rw_array_note(rwpy_handle(array)))
        return 0;
    if (!call->followed && !(call->followed = PyList_New(0)))
        return -1;
    return PyList_Append(call->followed, array);
}

rw_array *rwpy_output(rwpy_call *call, PyObject *object) {
    if (!object || call->failed)
        return NULL;
    if (rwpy_is_array(object))
        return follow(call, object) ? fail(call) : borrow(call, object);
    PyArrayObject *array =
        (PyArrayObject *)(PyArray_Check(object)
                              ? Py_NewRef(object)
                              : rwpy_call_hook(RWPY_HOOK_ADAPT_OUTPUT, "(O)", object));
    bool usable = array && admit(call, (PyObject *)array, (PyObject *)array) &&
                  !PyArray_FailUnlessWriteable(array, "output array");
    rw_array *handle =
        usable ? wrap_as(call, array, rwpy_dtype, NPY_ARRAY_WRITEBACKIFCOPY) : fail(call);
    Py_XDECREF(array);
    return handle;
}

rw_array *rwpy_mask(rwpy_call *call, PyObject *object) {
    if (!object || object == Py_True || call->failed)
        return NULL;
    if (!rwpy_is_array(object))
        return convert(call, object, PyArray_DescrFromType(NPY_BOOL), rwpy_dtype);
    const rw_dtype *dtype = rw_array_dtype(rwpy_handle(object));
    if (dtype == rw_bool)
        return borrow(call, object);
    PyErr_Format(PyExc_TypeError, "where= must be an array of bool, not of %s",
                 rw_dtype_name(dtype));
    return fail(call);
}

static const rw_dtype *read_dtype(rwpy_call *call, PyObject *object, dtype_finder *find) {
    if (!object || object == Py_None || call->failed)
        return NULL;
    /* NumPy's converter would take a class such as np.dtypes.Int8DType for the object dtype. */
    if (PyObject_TypeCheck(object, &PyArrayDTypeMeta_Type) &&
        ((PyArray_DTypeMeta *)object)->scalar_type)
        object = (PyObject *)((PyArray_DTypeMeta *)object)->scalar_type;
    PyArray_Descr *descr = NULL;
    bool usable =
        PyArray_DescrConverter(object, &descr) && !(PyDataType_REFCHK(descr) && defer(call));
    const rw_dtype *dtype = usable ? find(descr) : NULL;
    Py_XDECREF(descr);
    call->failed = !dtype;
    call->opaque |= dtype && rw_dtype_kind(dtype) == 'V';
    return dtype;
}

const rw_dtype *rwpy_dtype_argument(rwpy_call *call, PyObject *object) {
    return read_dtype(call, object, rwpy_dtype);
}

const rw_dtype *rwpy_stored_dtype_argument(rwpy_call *call, PyObject *object) {
    return read_dtype(call, object, rwpy_stored_dtype);
}
