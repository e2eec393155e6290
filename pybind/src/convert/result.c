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
    void *data = NULL;
    if (acquire(array->ctx, array->handle, &data))
        return NULL;
    return owning_view(array->ctx, array->handle, data, Py_NewRef(array));
}

PyObject *rwpy_result(rwpy_context *ctx, rw_array *handle, bool keep_0d) {
    if (rw_array_split(handle) != RW_REPLICATED)
        return rwpy_new_array(ctx, handle);
    void *data = NULL;
    if (acquire(ctx, handle, &data)) {
        rwpy_discard(handle);
        return NULL;
    }
    if (keep_0d || rw_array_ndim(handle) > 0)
        return owning_view(ctx, handle, data, NULL);
    const rw_dtype *dtype = rw_array_dtype(handle);
    /* The scalar of a record points into its array. */
    if (rw_dtype_kind(dtype) == 'V')
        return PyArray_Return((PyArrayObject *)owning_view(ctx, handle, data, NULL));
    PyObject *scalar = PyArray_Scalar(data, rwpy_descr(dtype), NULL);
    release_block(handle, NULL);
    return scalar;
}

/* Takes `result`. */
static PyObject *deliver(const rwpy_call *call, bool wanted, rw_array *result, PyObject *out) {
    if (wanted && !out)
        return rwpy_result(call->ctx, result, call->keep_0d);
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
