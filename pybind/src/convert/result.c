/* The library's arrays as Python objects. No data is copied, except a scalar's. */
#include "pybind/src/convert/convert.h"

static void release(void *handle) { rw_array_release(handle); }

/* `array` is the Array that owns `handle`, or NULL if the handle is ours to free. */
static void release_block(rw_array *handle, PyObject *array) {
    rwpy_when_idle(release, handle);
    if (array)
        Py_DECREF(array);
    else
        rwpy_discard(handle);
}

static void release_capsule(PyObject *capsule) {
    release_block(PyCapsule_GetPointer(capsule, "rankwise.block"), PyCapsule_GetContext(capsule));
}

static int acquire(rwpy_context *ctx, rw_array *handle, void **data) {
    rwpy_call call;
    rwpy_begin_in(&call, ctx);
    call.slow = rw_array_size(handle) > RWPY_TINY;
    if (rwpy_enter(&call))
        return -1;
    rw_status status =
        rw_array_acquire(handle, rw_array_writable(handle) ? RW_WRITE : RW_READ, data);
    int outcome = rwpy_leave(&call, status);
    if (outcome && !status)
        rwpy_when_idle(release, handle);
    return outcome;
}

static PyObject *view_of(const rwpy_context *ctx, const rw_array *handle, void *data) {
    PyArray_Descr *descr = rwpy_descr(rw_array_dtype(handle));
    if (!descr)
        return NULL;
    int ndim = rw_array_ndim(handle), split = rw_array_split(handle);
    npy_intp shape[RW_MAX_DIMS], strides[RW_MAX_DIMS];
    for (int axis = 0; axis < ndim; axis++) {
        shape[axis] = axis == split ? rw_array_counts(handle)[rw_context_rank(ctx->handle)]
                                    : rw_array_shape(handle)[axis];
        strides[axis] = rw_array_strides(handle)[axis];
    }
    /* An empty block may have no address, and given none NumPy would allocate. */
    static max_align_t nothing;
    Py_INCREF(descr);
    return PyArray_NewFromDescr(&PyArray_Type, descr, ndim, shape, strides, data ? data : &nothing,
                                rw_array_writable(handle) ? NPY_ARRAY_WRITEABLE : 0, NULL);
}

/* A NumPy array on acquired `data`. When it dies, it calls release_block(handle, array). */
static PyObject *owning_view(const rwpy_context *ctx, rw_array *handle, void *data,
                             PyObject *array) {
    PyObject *view = view_of(ctx, handle, data);
    PyObject *capsule = view ? PyCapsule_New(handle, "rankwise.block", release_capsule) : NULL;
    if (!capsule) {
        Py_XDECREF(view);
        release_block(handle, array);
        return NULL;
    }
    PyCapsule_SetContext(capsule, array);
    if (PyArray_SetBaseObject((PyArrayObject *)view, capsule))
        Py_CLEAR(view);
    return view;
}

PyObject *rwpy_local_view(rwpy_array *array) {
    /* The block has a handle of its own, since `x.shape = ...` replaces the Array's. */
    rw_array *handle = NULL;
    if (rwpy_follow_names(array) || rwpy_lock() ||
        rwpy_unlock_with(rw_slice(array->handle, 0, NULL, &handle)))
        return NULL;
    PyObject *owner = rwpy_new_array(array->ctx, handle);
    void *data = NULL;
    if (!owner || acquire(array->ctx, handle, &data)) {
        Py_XDECREF(owner);
        return NULL;
    }
    return owning_view(array->ctx, handle, data, owner);
}

PyObject *rwpy_as_small(PyObject *array) {
    /* The two types are laid out alike, so an array that nobody else has seen can change over. */
    if (array && Py_REFCNT(array) == 1)
        Py_SET_TYPE(array, (PyTypeObject *)Py_NewRef(rwpy_small_type));
    else if (array)
        Py_SETREF(array, PyArray_View((PyArrayObject *)array, NULL, rwpy_small_type));
    return array;
}

bool rwpy_gives_small_results;

int rwpy_caller_wants_small(void) {
    PyObject *globals = rwpy_gives_small_results ? PyEval_GetGlobals() : NULL;
    if (!globals)
        return 0;
    /* A module that has once wanted them always will. It is known by these two objects. */
    static PyObject *name_key, *file_key, *known_name, *known_file;
    if (!(name_key || (name_key = PyUnicode_InternFromString("__name__"))) ||
        !(file_key || (file_key = PyUnicode_InternFromString("__file__"))))
        return -1;
    PyObject *name = PyDict_GetItem(globals, name_key), *file = PyDict_GetItem(globals, file_key);
    if (name && name == known_name && file == known_file)
        return 1;
    PyObject *answer = rwpy_call_hook(RWPY_HOOK_SMALL_WANTED, "(O)", globals);
    if (answer == Py_True) {
        Py_XSETREF(known_name, Py_XNewRef(PyDict_GetItem(globals, name_key)));
        Py_XSETREF(known_file, Py_XNewRef(PyDict_GetItem(globals, file_key)));
    }
    Py_XDECREF(answer);
    return answer ? answer == Py_True : -1;
}

/* Takes `result`. A SmallArray may be split over `world`, so all of `world` must have it. */
static PyObject *for_caller(const rwpy_call *call, PyObject *result) {
    bool replicated = call->counts && call->ctx == rwpy_world && result &&
                      PyArray_CheckExact(result) && PyArray_NDIM((PyArrayObject *)result) > 0;
    int wanted = replicated ? rwpy_caller_wants_small() : 0;
    if (wanted < 0)
        Py_CLEAR(result);
    /* NumPy's result owns its memory, as `resize` requires. */
    if (wanted > 0 && PyArray_ISWRITEABLE((PyArrayObject *)result))
        Py_SETREF(result, PyArray_NewCopy((PyArrayObject *)result, NPY_KEEPORDER));
    return wanted ? rwpy_as_small(result) : result;
}

/* A replicated element is never pending, so reading it needs no more than the lock. */
static PyObject *scalar_of(rw_array *handle) {
    void *data = NULL;
    if (rwpy_lock() || rwpy_unlock_with(rw_array_acquire(handle, RW_READ, &data))) {
        rwpy_discard(handle);
        return NULL;
    }
    PyObject *scalar = PyArray_Scalar(data, rwpy_descr(rw_array_dtype(handle)), NULL);
    release_block(handle, NULL);
    return scalar;
}

PyObject *rwpy_result(rwpy_context *ctx, rw_array *handle, bool keep_0d) {
    if (rw_array_split(handle) != RW_REPLICATED)
        return rwpy_new_array(ctx, handle);
    bool is_scalar = !rw_array_ndim(handle) && !keep_0d;
    /* The scalar of a record points into its array. */
    if (is_scalar && rw_dtype_kind(rw_array_dtype(handle)) != 'V')
        return scalar_of(handle);
    void *data = NULL;
    if (acquire(ctx, handle, &data)) {
        rwpy_discard(handle);
        return NULL;
    }
    PyObject *view = owning_view(ctx, handle, data, NULL);
    return is_scalar ? PyArray_Return((PyArrayObject *)view) : view;
}

/* Takes `result`. */
static PyObject *deliver(const rwpy_call *call, bool wanted, rw_array *result, PyObject *out) {
    if (wanted && !out)
        return for_caller(call, rwpy_result(call->ctx, result, call->keep_0d));
    rwpy_discard(result);
    return wanted ? Py_NewRef(out) : NULL;
}

PyObject *rwpy_finish(rwpy_call *call, rw_status status, rw_array *result, PyObject *out) {
    return deliver(call, !rwpy_leave(call, status), result, out);
}

PyObject *rwpy_finish_tuple(rwpy_call *call, rw_status status, int count, rw_array *const *results,
                            PyObject *const *outs) {
    PyObject *tuple = rwpy_leave(call, status) ? NULL : PyTuple_New(count);
    for (int k = 0; k < count; k++) {
        PyObject *entry = deliver(call, tuple != NULL, results[k], outs ? outs[k] : NULL);
        if (entry)
            PyTuple_SET_ITEM(tuple, k, entry);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}
