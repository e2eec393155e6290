/* For `_array/memory.py`: what an Array shares with others, and changing one in place. */
#include "pybind/src/types/types.h"

static PyObject *data_id(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array = NULL;
    if (!PyArg_ParseTuple(args, "O!", rwpy_array_type, &array))
        return NULL;
    return PyLong_FromVoidPtr(rw_array_note(rwpy_handle(array)));
}

static PyObject *sharers(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_array *array = NULL;
    if (!PyArg_ParseTuple(args, "O!", rwpy_array_type, &array))
        return NULL;
    PyObject *found = PyList_New(0);
    rwpy_array *other = array;
    while (other->older)
        other = other->older;
    for (; found && other; other = other->newer)
        if (rw_array_note(other->handle) == rw_array_note(array->handle) &&
            PyList_Append(found, (PyObject *)other))
            Py_CLEAR(found);
    return found;
}

static PyObject *live_arrays(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    PyObject *found = PyList_New(0);
    for (rwpy_array *array = rwpy_newest_array(); found && array; array = array->older)
        if (PyList_Append(found, (PyObject *)array))
            Py_CLEAR(found);
    return found;
}

static PyObject *exchange(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_array *a = NULL, *b = NULL;
    if (!PyArg_ParseTuple(args, "O!O!", rwpy_array_type, &a, rwpy_array_type, &b))
        return NULL;
    if (rwpy_lock())
        return NULL;
    rwpy_array first = *a;
    a->handle = b->handle, a->serial = b->serial, a->parent = b->parent, a->index = b->index;
    b->handle = first.handle, b->serial = first.serial;
    b->parent = first.parent, b->index = first.index;
    a->descr = b->descr, b->descr = first.descr;
    a->ctx = b->ctx, b->ctx = first.ctx;
    rwpy_unlock();
    Py_RETURN_NONE;
}

static PyObject *protection(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_array *array = NULL;
    if (!PyArg_ParseTuple(args, "O!", rwpy_array_type, &array))
        return NULL;
    return Py_BuildValue("(NN)", PyBool_FromLong(rw_array_readonly(array->handle)),
                         PyBool_FromLong(array->frozen));
}

static PyObject *protect(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_array *array = NULL;
    int readonly = 0;
    if (!PyArg_ParseTuple(args, "O!p", rwpy_array_type, &array, &readonly) || rwpy_lock())
        return NULL;
    array->frozen = readonly && (array->frozen || !rw_array_readonly(array->handle));
    rw_array_set_readonly(array->handle, readonly);
    rwpy_unlock();
    Py_RETURN_NONE;
}

static int lend_buffer(PyObject *self, Py_buffer *view, int flags) {
    PyObject *memory = PyObject_CallMethod(self, "_memory", NULL);
    int outcome = memory ? PyObject_GetBuffer(memory, view, flags) : -1;
    Py_XDECREF(memory);
    return outcome;
}

/* Before Python 3.12, a class cannot lend a buffer. */
static PyObject *buffer_base(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    PyType_Slot slots[] = {{Py_bf_getbuffer, lend_buffer}, {0}};
    PyType_Spec spec = {
        .name = "rankwise._core.Buffer",
        .basicsize = sizeof(PyObject),
        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
        .slots = slots,
    };
    return PyType_FromSpec(&spec);
}

PyMethodDef rwpy_handle_functions[] = {
    {"data_id", data_id, METH_VARARGS, "data_id(array): the same for all views of its data."},
    {"sharers", sharers, METH_VARARGS, "sharers(array): the Arrays on its data, oldest first."},
    {"live_arrays", live_arrays, METH_NOARGS, "Every Array of this process."},
    {"exchange", exchange, METH_VARARGS, "exchange(a, b): each becomes what the other was."},
    {"protection", protection, METH_VARARGS, "protection(array): (read-only, by `protect`)"},
    {"protect", protect, METH_VARARGS, "protect(array, readonly)"},
    {"buffer_base", buffer_base, METH_NOARGS, "A class that lends the buffer of self._memory()."},
    {0},
};
