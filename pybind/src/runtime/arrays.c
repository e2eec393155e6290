/* Making and freeing Arrays, and the list of live ones, by which pending work is found. */
#include "pybind/src/runtime/internal.h"
#include "pybind/src/runtime/runtime.h"

PyTypeObject *rwpy_array_type, *rwpy_small_type;

static rwpy_array *newest;

rwpy_array *rwpy_newest_array(void) { return newest; }

PyObject *rwpy_new_array(rwpy_context *ctx, rw_array *handle) {
    static uint64_t made;
    rwpy_array *array = PyObject_New(rwpy_array, rwpy_array_type);
    if (!array) {
        rwpy_discard(handle);
        return NULL;
    }
    array->handle = handle;
    array->ctx = (rwpy_context *)Py_NewRef(ctx);
    array->serial = ++made;
    array->name = array->parent = 0;
    array->frozen = false;
    array->index = array->descr = array->weak_references = NULL;
    array->newer = NULL;
    array->older = newest;
    if (newest)
        newest->newer = array;
    newest = array;
    return (PyObject *)array;
}

void rwpy_run_pending(const rwpy_context *ctx) {
    PyObject *held = Py_XNewRef(newest);
    while (held) {
        const rwpy_array *array = (rwpy_array *)held;
        void *data = NULL;
        PyThreadState *thread = PyEval_SaveThread(); /* see rwpy_has_external_loops */
        /* Work that cannot run now stays pending, and fails where its value is needed. */
        if (array->ctx == ctx && rw_array_acquire(array->handle, RW_READ, &data) == RW_OK)
            rw_array_release(array->handle);
        PyEval_RestoreThread(thread);
        Py_SETREF(held, Py_XNewRef(array->older));
    }
}

void rwpy_dealloc_array(rwpy_array *array) {
    *(array->newer ? &array->newer->older : &newest) = array->older;
    if (array->older)
        array->older->newer = array->newer;
    if (array->weak_references)
        PyObject_ClearWeakRefs((PyObject *)array);
    if (array->name)
        rwpy_release_name(array->name, array->parent ? 0 : rw_array_size(array->handle));
    rwpy_discard(array->handle);
    Py_XDECREF(array->index);
    Py_XDECREF(array->descr);
    Py_DECREF(array->ctx);
    PyObject_Free(array);
    Py_DECREF(rwpy_array_type);
}
