/* For `_array/elements.py`: single elements that are views in NumPy. */
#include "pybind/src/convert/convert.h"

#include <numpy/arrayscalars.h>

static PyTypeObject *view_base; /* `elements.ElementView`, once it is registered */

bool rwpy_is_element_view(PyObject *object) {
    return view_base && PyObject_TypeCheck(object, view_base);
}

int rwpy_refresh_element(PyObject *object) {
    if (!rwpy_is_element_view(object))
        return 0;
    PyObject *none = rwpy_call_hook(RWPY_HOOK_REFRESH_ELEMENT, "(O)", object);
    Py_XDECREF(none);
    return none ? 0 : -1;
}

static PyObject *register_element_view(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *type = NULL;
    if (!PyArg_ParseTuple(args, "O!", &PyType_Type, &type))
        return NULL;
    view_base = (PyTypeObject *)Py_NewRef(type);
    Py_RETURN_NONE;
}

/*
 * NumPy makes a scalar of a subclass only from a dtype that names the subclass, and arrays made
 * from the scalar would inherit that dtype. So the scalar is built by hand, with the plain dtype.
 */
static PyObject *record_as(PyObject *Py_UNUSED(module), PyObject *args) {
    PyTypeObject *type = NULL;
    PyVoidScalarObject *plain = NULL;
    if (!PyArg_ParseTuple(args, "O!O!", &PyType_Type, &type, &PyVoidArrType_Type, &plain))
        return NULL;
    if (!PyType_IsSubtype(type, &PyVoidArrType_Type) || !plain->base)
        return PyErr_Format(PyExc_TypeError, "record_as takes a subclass of numpy.void, and a "
                                             "record that lies in an array");
    PyVoidScalarObject *record = (PyVoidScalarObject *)type->tp_alloc(type, 0);
    if (!record)
        return NULL;
    Py_SET_SIZE(record, Py_SIZE(plain));
    record->obval = plain->obval;
    record->descr = (void *)Py_NewRef((PyObject *)plain->descr);
    record->flags = plain->flags;
    record->base = Py_NewRef(plain->base);
    return (PyObject *)record;
}

/* The element's offset in this rank's block, or false if another rank holds it. */
static bool locate(const rwpy_array *array, const rwpy_shape *index, int64_t *offset) {
    const rw_array *handle = array->handle;
    int rank = rw_context_rank(array->ctx->handle);
    for (int axis = 0; axis < index->ndim; axis++) {
        int64_t row = index->extents[axis], rows = rw_array_shape(handle)[axis];
        row += row < 0 ? rows : 0;
        if (axis == rw_array_split(handle)) {
            row -= rw_array_offsets(handle)[rank];
            rows = rw_array_counts(handle)[rank];
        }
        if (row < 0 || row >= rows)
            return false;
        *offset += row * rw_array_strides(handle)[axis];
    }
    return true;
}

static PyObject *element_differs(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_array *array = NULL;
    rwpy_shape index = {0};
    PyArrayObject *copy = NULL;
    if (!PyArg_ParseTuple(args, "O!O&O!", rwpy_array_type, &array, rwpy_convert_shape, &index,
                          &PyArray_Type, &copy))
        return NULL;
    int64_t bytes = rw_dtype_itemsize(rw_array_dtype(array->handle)), offset = 0;
    if (index.ndim != rw_array_ndim(array->handle) || PyArray_NDIM(copy) ||
        PyArray_ITEMSIZE(copy) != bytes)
        return PyErr_Format(PyExc_ValueError, "the index or the copy does not fit the array");
    rwpy_call call;
    rwpy_begin_in(&call, array->ctx);
    if (rwpy_enter(&call))
        return NULL;
    void *data = NULL;
    rw_status status = rw_array_acquire(array->handle, RW_READ, &data);
    bool differs = !status && locate(array, &index, &offset) &&
                   memcmp((char *)data + offset, PyArray_DATA(copy), (size_t)bytes) != 0;
    if (!status)
        rw_array_release(array->handle);
    return rwpy_finish(&call, status, NULL, differs ? Py_True : Py_False);
}

static void free_watch(void *watch) { rw_watch_free(watch); }

static void release_watch(PyObject *capsule) {
    rwpy_when_idle(free_watch, PyCapsule_GetPointer(capsule, "rankwise.watch"));
}

static PyObject *watch(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_array *array = NULL;
    rwpy_shape index = {0};
    if (!PyArg_ParseTuple(args, "O!O&", rwpy_array_type, &array, rwpy_convert_shape, &index))
        return NULL;
    if (index.ndim && index.ndim != rw_array_ndim(array->handle))
        return PyErr_Format(PyExc_ValueError, "the index does not fit the array");
    rw_watch *made = NULL;
    if (rwpy_lock() ||
        rwpy_unlock_with(rw_watch_create(array->handle, index.ndim ? index.extents : NULL, &made)))
        return NULL;
    if (!made)
        Py_RETURN_NONE;
    PyObject *capsule = PyCapsule_New(made, "rankwise.watch", release_watch);
    if (!capsule)
        rwpy_when_idle(free_watch, made);
    return capsule;
}

static PyObject *follower_number(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array = NULL;
    if (!PyArg_ParseTuple(args, "O!", rwpy_array_type, &array))
        return NULL;
    return PyLong_FromUnsignedLongLong(++*rw_array_note(rwpy_handle(array)));
}

static PyObject *forget_followers(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array = NULL;
    if (!PyArg_ParseTuple(args, "O!", rwpy_array_type, &array))
        return NULL;
    *rw_array_note(rwpy_handle(array)) = 0;
    Py_RETURN_NONE;
}

PyMethodDef rwpy_element_functions[] = {
    {"follower_number", follower_number, METH_VARARGS,
     "follower_number(array): the next one. Writes to its data then call refresh_followers."},
    {"watch", watch, METH_VARARGS,
     "watch(array, index): keep it beside a copy of that element, or with () of all of them."},
    {"forget_followers", forget_followers, METH_VARARGS, "forget_followers(array): they stop."},
    {"register_element_view", register_element_view, METH_VARARGS,
     "register_element_view(type): operands of this type are refreshed first."},
    {"record_as", record_as, METH_VARARGS, "record_as(type, record): on the same memory."},
    {"element_differs", element_differs, METH_VARARGS,
     "element_differs(array, index, copy): False on ranks that do not hold the element."},
    {0},
};
