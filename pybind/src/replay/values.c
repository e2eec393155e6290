/* The usual arguments as bytes. All others are left to `_launcher/packing.py`. */
#include "pybind/src/replay/internal.h"

/* A NumPy operand of this size may be worth scattering. As in `_launcher/packing.py`. */
enum { LARGE_BYTES = 1 << 19, MOST_DEPTH = 8 };

typedef enum kind {
    UNUSUAL,
    NAMED,
    NONE,
    ELLIPSIS,
    YES,
    NO,
    INTEGER,
    FLOAT,
    COMPLEX,
    TEXT,
    SLICE,
    TUPLE,
    LIST,
    DTYPE,
    SCALAR,
    NDARRAY,
    SMALL_ARRAY
} kind;

static bool is_built_in_number(PyArray_Descr *descr) {
    if (!PyDataType_ISNUMBER(descr))
        return false;
    PyArray_Descr *usual = PyArray_DescrFromType(descr->type_num);
    Py_DECREF(usual);
    return descr == usual;
}

static kind kind_of_ndarray(PyArrayObject *array) {
    if (PyArray_NBYTES(array) >= LARGE_BYTES || !is_built_in_number(PyArray_DESCR(array)))
        return UNUSUAL;
    /* A copy would not keep an axis that repeats its elements. */
    for (int axis = 0; !PyArray_IS_C_CONTIGUOUS(array) && axis < PyArray_NDIM(array); axis++)
        if (PyArray_DIM(array, axis) > 1 && !PyArray_STRIDE(array, axis))
            return UNUSUAL;
    return rwpy_is_small((PyObject *)array) ? SMALL_ARRAY : NDARRAY;
}

static kind kind_of(PyObject *object) {
    int overflow = 0;
    /* The names of a record's fields may have been set through its dtype. */
    if (rwpy_is_array(object))
        return ((rwpy_array *)object)->name && !((rwpy_array *)object)->descr ? NAMED : UNUSUAL;
    if (PyFloat_CheckExact(object))
        return FLOAT;
    if (PyLong_CheckExact(object))
        return PyLong_AsLongLongAndOverflow(object, &overflow), overflow ? UNUSUAL : INTEGER;
    if (object == Py_None || object == Py_Ellipsis)
        return object == Py_None ? NONE : ELLIPSIS;
    if (PySlice_Check(object))
        return SLICE;
    if (PyTuple_CheckExact(object) || PyList_CheckExact(object))
        return PyTuple_CheckExact(object) ? TUPLE : LIST;
    if (PyBool_Check(object))
        return object == Py_True ? YES : NO;
    if (PyArray_CheckExact(object) || rwpy_is_small(object))
        return kind_of_ndarray((PyArrayObject *)object);
    if (PyUnicode_CheckExact(object))
        return PyUnicode_IS_ASCII(object) ? TEXT : UNUSUAL;
    if (rwpy_name_of(object))
        return NAMED;
    if (PyComplex_CheckExact(object))
        return COMPLEX;
    if (PyArray_DescrCheck(object))
        return is_built_in_number((PyArray_Descr *)object) ? DTYPE : UNUSUAL;
    bool is_number = PyArray_CheckAnyScalarExact(object) && !PyArray_IsScalar(object, Timedelta) &&
                     (PyArray_IsScalar(object, Number) || PyArray_IsScalar(object, Bool));
    return is_number ? SCALAR : UNUSUAL;
}

typedef struct parts {
    PyObject *objects[3];
} parts;

static parts parts_of(PyObject *object) {
    const PySliceObject *slice = (PySliceObject *)object;
    return (parts){{slice->start, slice->stop, slice->step}};
}

static unsigned survey(PyObject *const *objects, Py_ssize_t count, int depth) {
    unsigned found = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *object = objects[i];
        kind own = kind_of(object);
        found |= own == UNUSUAL ? RWPY_UNUSUAL : own == SMALL_ARRAY ? RWPY_SMALL : 0;
        bool nests = PyTuple_Check(object) || PyList_Check(object);
        if (rwpy_is_array(object) || Py_IS_TYPE(object, rwpy_column_type))
            found |= RWPY_SPLIT;
        else if ((nests || own == SLICE) && depth == MOST_DEPTH)
            return found | RWPY_UNUSUAL; /* a list may hold itself */
        else if (nests)
            found |= survey(PySequence_Fast_ITEMS(object), Py_SIZE(object), depth + 1);
        else if (own == SLICE)
            found |= survey(parts_of(object).objects, 3, depth + 1);
    }
    return found;
}

unsigned rwpy_survey(PyObject *const *objects, Py_ssize_t count) {
    return survey(objects, count, 0);
}

static void put_values(rwpy_message *message, PyObject *const *objects, Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++)
        rwpy_put_value(message, objects[i]);
}

static void put_scalar(rwpy_message *message, PyObject *scalar) {
    PyArray_Descr *descr = PyArray_DescrFromScalar(scalar);
    npy_clongdouble value = {0};
    PyArray_ScalarAsCtype(scalar, &value);
    rwpy_put_tag(message, descr->type_num);
    rwpy_put(message, &value, (size_t)PyDataType_ELSIZE(descr));
    Py_DECREF(descr);
}

/* The order of its axes in memory decides that of a result, so the strides go along. */
static void put_ndarray(rwpy_message *message, PyArrayObject *array) {
    PyArrayObject *packed =
        (PyArrayObject *)(PyArray_ISONESEGMENT(array)
                              ? Py_NewRef(array)
                              : PyArray_NewLikeArray(array, NPY_KEEPORDER, NULL, false));
    if (!packed || (packed != array && PyArray_CopyInto(packed, array))) {
        Py_XDECREF(packed);
        PyErr_Clear();
        message->out_of_memory = true;
        return;
    }
    size_t bytes_of_shape = (size_t)PyArray_NDIM(array) * sizeof(npy_intp);
    rwpy_put_tag(message, PyArray_TYPE(array));
    rwpy_put_tag(message, PyArray_ISWRITEABLE(array));
    rwpy_put_tag(message, PyArray_NDIM(array));
    if (bytes_of_shape) {
        rwpy_put(message, PyArray_DIMS(packed), bytes_of_shape);
        rwpy_put(message, PyArray_STRIDES(packed), bytes_of_shape);
    }
    rwpy_put(message, PyArray_DATA(packed), (size_t)PyArray_NBYTES(packed));
    Py_DECREF(packed);
}

void rwpy_put_value(rwpy_message *message, PyObject *object) {
    kind own = kind_of(object);
    rwpy_put_tag(message, (int)own);
    switch (own) {
    case NAMED:
        rwpy_put_number(message, (int64_t)rwpy_name_of(object));
        break;
    case INTEGER:
        rwpy_put_number(message, PyLong_AsLongLong(object));
        break;
    case FLOAT:
        rwpy_put(message, &((PyFloatObject *)object)->ob_fval, sizeof(double));
        break;
    case COMPLEX:
        rwpy_put(message, &((PyComplexObject *)object)->cval, sizeof(Py_complex));
        break;
    case TEXT:
        rwpy_put_number(message, PyUnicode_GET_LENGTH(object));
        rwpy_put(message, PyUnicode_DATA(object), (size_t)PyUnicode_GET_LENGTH(object));
        break;
    case SLICE:
        put_values(message, parts_of(object).objects, 3);
        break;
    case TUPLE:
    case LIST:
        rwpy_put_number(message, Py_SIZE(object));
        put_values(message, PySequence_Fast_ITEMS(object), Py_SIZE(object));
        break;
    case DTYPE:
        rwpy_put_tag(message, ((PyArray_Descr *)object)->type_num);
        break;
    case SCALAR:
        put_scalar(message, object);
        break;
    case NDARRAY:
    case SMALL_ARRAY:
        put_ndarray(message, (PyArrayObject *)object);
        break;
    default:
        break;
    }
}

static void take_bytes(rwpy_message *message, void *to, size_t bytes) {
    memcpy(to, rwpy_take(message, bytes), bytes);
}

static PyObject *take_slice(rwpy_message *message) {
    PyObject *start = rwpy_take_value(message);
    PyObject *stop = start ? rwpy_take_value(message) : NULL;
    PyObject *step = stop ? rwpy_take_value(message) : NULL;
    PyObject *slice = step ? PySlice_New(start, stop, step) : NULL;
    Py_XDECREF(start);
    Py_XDECREF(stop);
    Py_XDECREF(step);
    return slice;
}

static PyObject *take_sequence(rwpy_message *message, PyObject *(*make)(Py_ssize_t)) {
    PyObject *sequence = make(rwpy_take_number(message));
    for (Py_ssize_t i = 0; sequence && i < Py_SIZE(sequence); i++)
        if (!(PySequence_Fast_ITEMS(sequence)[i] = rwpy_take_value(message)))
            Py_CLEAR(sequence);
    return sequence;
}

static PyObject *take_scalar(rwpy_message *message) {
    PyArray_Descr *descr = PyArray_DescrFromType(rwpy_take_tag(message));
    npy_clongdouble value = {0};
    take_bytes(message, &value, (size_t)PyDataType_ELSIZE(descr));
    PyObject *scalar = PyArray_Scalar(&value, descr, NULL);
    Py_DECREF(descr);
    return scalar;
}

static PyObject *take_ndarray(rwpy_message *message) {
    int type = rwpy_take_tag(message), writable = rwpy_take_tag(message);
    int ndim = rwpy_take_tag(message);
    npy_intp shape[NPY_MAXDIMS], strides[NPY_MAXDIMS];
    take_bytes(message, shape, (size_t)ndim * sizeof *shape);
    take_bytes(message, strides, (size_t)ndim * sizeof *strides);
    PyArrayObject *array =
        (PyArrayObject *)PyArray_New(&PyArray_Type, ndim, shape, type, strides, NULL, 0, 0, NULL);
    if (array)
        take_bytes(message, PyArray_DATA(array), (size_t)PyArray_NBYTES(array));
    if (array && !writable)
        PyArray_CLEARFLAGS(array, NPY_ARRAY_WRITEABLE);
    return (PyObject *)array;
}

PyObject *rwpy_take_value(rwpy_message *message) {
    Py_complex number = {0};
    Py_ssize_t length = 0;
    switch ((kind)rwpy_take_tag(message)) {
    case NAMED:
        return rwpy_named((uint64_t)rwpy_take_number(message));
    case NONE:
        Py_RETURN_NONE;
    case ELLIPSIS:
        return Py_NewRef(Py_Ellipsis);
    case YES:
        Py_RETURN_TRUE;
    case NO:
        Py_RETURN_FALSE;
    case INTEGER:
        return PyLong_FromLongLong(rwpy_take_number(message));
    case FLOAT:
        take_bytes(message, &number.real, sizeof number.real);
        return PyFloat_FromDouble(number.real);
    case COMPLEX:
        take_bytes(message, &number, sizeof number);
        return PyComplex_FromCComplex(number);
    case TEXT:
        length = rwpy_take_number(message);
        return PyUnicode_FromStringAndSize(rwpy_take(message, (size_t)length), length);
    case SLICE:
        return take_slice(message);
    case TUPLE:
        return take_sequence(message, PyTuple_New);
    case LIST:
        return take_sequence(message, PyList_New);
    case DTYPE:
        return (PyObject *)PyArray_DescrFromType(rwpy_take_tag(message));
    case SCALAR:
        return take_scalar(message);
    case NDARRAY:
        return take_ndarray(message);
    case SMALL_ARRAY:
        return rwpy_as_small(take_ndarray(message));
    default:
        return PyErr_Format(PyExc_RuntimeError,
                            "another thread changed an argument while rank 0 was sending it");
    }
}
