/* The calls behind the package's creation functions, `load` and `save`. */
#include "pybind/src/ops/ops.h"

static PyObject *allocate(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    rwpy_shape shape;
    PyObject *dtype_object = NULL;
    int split = 0, zeroed = 0;
    if (!PyArg_ParseTuple(args, "O&O&OO&p", rwpy_convert_context, &ctx, rwpy_convert_shape, &shape,
                          &dtype_object, rwpy_convert_axis, &split, &zeroed))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, ctx);
    const rw_dtype *dtype = rwpy_stored_dtype_argument(&call, dtype_object);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status =
        zeroed ? rw_full(ctx->handle, dtype, shape.ndim, shape.extents, split, NULL, &result)
               : rw_empty(ctx->handle, dtype, shape.ndim, shape.extents, split, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *empty_like(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_array *model = NULL;
    PyObject *dtype_object = NULL;
    if (!PyArg_ParseTuple(args, "O!|O", rwpy_array_type, &model, &dtype_object))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, model->ctx);
    const rw_dtype *dtype = rwpy_stored_dtype_argument(&call, dtype_object);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_empty_like(model->handle, dtype, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *empty_beside(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_array *model = NULL;
    rwpy_shape shape;
    PyObject *dtype_object = NULL;
    int split = 0;
    if (!PyArg_ParseTuple(args, "O!O&OO&", rwpy_array_type, &model, rwpy_convert_shape, &shape,
                          &dtype_object, rwpy_convert_axis, &split))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, model->ctx);
    const rw_dtype *dtype = rwpy_stored_dtype_argument(&call, dtype_object);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status =
        rw_empty_beside(model->handle, dtype, shape.ndim, shape.extents, split, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *arange(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    long long start = 0, stop = 0, step = 0;
    if (!PyArg_ParseTuple(args, "O&LLL", rwpy_convert_context, &ctx, &start, &stop, &step))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, ctx);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_arange(ctx->handle, start, stop, step, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *from_local(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    PyObject *object = NULL, *axis = NULL;
    int split = 0, copy = 0;
    if (!PyArg_ParseTuple(args, "O&O!Op", rwpy_convert_context, &ctx, &PyArray_Type, &object, &axis,
                          &copy))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, ctx);
    call.failed = !rwpy_convert_axis(axis, &split);
    rw_array *block = rwpy_stored(&call, object);
    /* Blocks differ from rank to rank, so one may be bad where the others are good. */
    if (rwpy_enter(&call))
        return rwpy_share_exception(ctx);
    rw_array *result = NULL;
    rw_status status = rw_from_local(block, split, copy, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *agree(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    const char *step = NULL;
    PyObject *exception = Py_None;
    if (!PyArg_ParseTuple(args, "O&s|O", rwpy_convert_context, &ctx, &step, &exception))
        return NULL;
    if (exception != Py_None) {
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
        return rwpy_share_exception(ctx);
    }
    rwpy_call call;
    rwpy_begin_collective(&call, ctx);
    if (rwpy_enter(&call))
        return NULL;
    return rwpy_finish(&call, rw_context_agree(ctx->handle, RW_OK, step), NULL, Py_None);
}

static PyObject *end_local_step(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    const char *step = NULL;
    unsigned long long arguments = 0;
    if (!PyArg_ParseTuple(args, "O&sK", rwpy_convert_context, &ctx, &step, &arguments))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, ctx);
    if (rwpy_enter(&call))
        return NULL;
    return rwpy_finish(&call, rw_context_end_local_step(ctx->handle, step, arguments), NULL,
                       Py_None);
}

static PyObject *sync_ranks(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    if (!PyArg_ParseTuple(args, "O&", rwpy_convert_context, &ctx))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, ctx);
    if (rwpy_enter(&call))
        return NULL;
    return rwpy_finish(&call, rw_context_sync(ctx->handle), NULL, Py_None);
}

static PyObject *catch_up(PyObject *Py_UNUSED(module), PyObject *args) {
    double seconds = 0;
    if (!PyArg_ParseTuple(args, "d", &seconds))
        return NULL;
    rwpy_context *ctx = rwpy_local_context();
    if (!ctx)
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, ctx);
    if (rwpy_enter(&call))
        return NULL;
    return rwpy_finish(&call, rw_context_catch_up(ctx->handle, seconds), NULL, Py_None);
}

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    const char *path = NULL;
    int split = 0;
    if (!PyArg_ParseTuple(args, "O&yO&", rwpy_convert_context, &ctx, &path, rwpy_convert_axis,
                          &split))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, ctx);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_load_stored(ctx->handle, path, split, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *save(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    const char *path = NULL;
    PyObject *object = NULL;
    if (!PyArg_ParseTuple(args, "O&yO", rwpy_convert_context, &ctx, &path, &object))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, ctx);
    rw_array *array = rwpy_stored(&call, object);
    if (rwpy_enter(&call))
        return NULL;
    return rwpy_finish(&call, rw_save(path, array), NULL, Py_None);
}

PyMethodDef rwpy_create_functions[] = {
    {"allocate", allocate, METH_VARARGS, "allocate(ctx, shape, dtype, split, zeroed)"},
    {"empty_like", empty_like, METH_VARARGS, "empty_like(model, dtype=None)"},
    {"empty_beside", empty_beside, METH_VARARGS, "empty_beside(model, shape, dtype, split)"},
    {"arange", arange, METH_VARARGS, "arange(ctx, start, stop, step)"},
    {"from_local", from_local, METH_VARARGS, "from_local(ctx, block, split, copy)"},
    {"agree", agree, METH_VARARGS,
     "agree(ctx, step, exception=None)\n\nRaises on every rank if any rank passes an exception."},
    {"end_local_step", end_local_step, METH_VARARGS, "end_local_step(ctx, step, arguments)"},
    {"sync", sync_ranks, METH_VARARGS, "sync(ctx)"},
    {"catch_up", catch_up, METH_VARARGS, "catch_up(seconds)"},
    {"load", load, METH_VARARGS, "load(ctx, path, split)"},
    {"save", save, METH_VARARGS, "save(ctx, path, array)"},
    {0},
};
