/* The handle inside a rankwise.strings.StringArray. The package checks the arguments. */
#include "pybind/src/replay/replay.h"
#include "pybind/src/types/types.h"

typedef struct column {
    PyObject ob_base;
    rw_strings *handle;
    rwpy_context *ctx;
} column;

static PyTypeObject column_type;

static void free_strings(void *handle) { rw_strings_free(handle); }

/* Takes `handle`. */
static PyObject *new_column(rwpy_context *ctx, rw_strings *handle) {
    column *result = PyObject_New(column, &column_type);
    if (!result) {
        rwpy_when_idle(free_strings, handle);
        return NULL;
    }
    result->handle = handle;
    result->ctx = (rwpy_context *)Py_NewRef(ctx);
    return (PyObject *)result;
}

static void column_dealloc(column *self) {
    rwpy_forget(self);
    rwpy_when_idle(free_strings, self->handle);
    Py_DECREF(self->ctx);
    PyObject_Free(self);
}

static int enter(rwpy_call *call, const column *self) {
    rwpy_begin_collective(call, self->ctx);
    return rwpy_enter(call);
}

/* Takes `result`. NULL gives None. */
static PyObject *finish(rwpy_call *call, rw_status status, rw_strings *result) {
    if (!rwpy_leave(call, status))
        return result ? new_column(call->ctx, result) : Py_NewRef(Py_None);
    rwpy_when_idle(free_strings, result);
    return NULL;
}

static const rw_strings *handle_of(PyObject *object) {
    return Py_IS_TYPE(object, &column_type) ? ((column *)object)->handle : NULL;
}

static PyObject *column_from_numpy(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    PyArrayObject *array = NULL;
    if (!PyArg_ParseTuple(args, "O&O!", rwpy_convert_context, &ctx, &PyArray_Type, &array))
        return NULL;
    rw_strings *handle = rwpy_strings_from_numpy(ctx, array);
    return handle ? new_column(ctx, handle) : NULL;
}

static PyObject *column_bcast(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    PyObject *object = NULL;
    int root = 0;
    if (!PyArg_ParseTuple(args, "O&Oi", rwpy_convert_context, &ctx, &object, &root))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, ctx);
    const rw_strings *strings = handle_of(object);
    if (rwpy_enter(&call))
        return NULL;
    rw_strings *result = NULL;
    rw_status status = rw_strings_bcast(ctx->handle, strings, root, &result);
    return finish(&call, status, result);
}

static PyObject *column_scatter(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    PyObject *object = NULL, *counts_object = NULL;
    int root = 0;
    if (!PyArg_ParseTuple(args, "O&OiO", rwpy_convert_context, &ctx, &object, &root,
                          &counts_object))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, ctx);
    const rw_strings *strings = handle_of(object);
    const int64_t *counts = rwpy_counts_argument(&call, counts_object);
    if (rwpy_enter(&call))
        return rwpy_share_exception(ctx);
    rw_strings *result = NULL;
    rw_status status = rw_strings_scatter(ctx->handle, strings, root, counts, &result);
    return finish(&call, status, result);
}

static PyObject *layout(column *self, PyObject *Py_UNUSED(unused)) {
    int ranks = rw_strings_counts(self->handle) ? rw_context_size(self->ctx->handle) : 0;
    return Py_BuildValue("ONN", self->ctx, rwpy_tuple(ranks, rw_strings_counts(self->handle)),
                         rwpy_tuple(ranks, rw_strings_offsets(self->handle)));
}

static PyObject *block(column *self, PyObject *Py_UNUSED(unused)) {
    const int64_t *counts = rw_strings_counts(self->handle);
    return rwpy_strings_to_numpy(self->handle, counts ? counts[rw_context_rank(self->ctx->handle)]
                                                      : rw_strings_size(self->handle));
}

static PyObject *join(column *self, PyObject *Py_UNUSED(unused)) {
    rwpy_call call;
    if (enter(&call, self))
        return NULL;
    rw_strings *result = NULL;
    rw_status status = rw_strings_from_local(self->handle, &result);
    return finish(&call, status, result);
}

static PyObject *gather(column *self, PyObject *args) {
    int root = RW_ALL_RANKS;
    rwpy_call call;
    if (!PyArg_ParseTuple(args, "|i", &root) || enter(&call, self))
        return NULL;
    rw_strings *result = NULL;
    rw_status status = rw_strings_gather(self->handle, root, &result);
    return finish(&call, status, result);
}

static PyObject *redistribute(column *self, PyObject *counts_object) {
    rwpy_call call;
    rwpy_begin_collective(&call, self->ctx);
    const int64_t *counts = rwpy_counts_argument(&call, counts_object);
    if (rwpy_enter(&call))
        return rwpy_share_exception(self->ctx);
    rw_strings *result = NULL;
    rw_status status = rw_strings_redistribute(self->handle, counts, &result);
    return finish(&call, status, result);
}

static PyObject *by_vector(column *self, PyObject *object,
                           rw_status (*move)(const rw_strings *, const rw_array *, rw_strings **)) {
    rwpy_call call;
    rwpy_begin_collective(&call, self->ctx);
    rw_array *vector = rwpy_input(&call, object, RWPY_STRONG);
    if (rwpy_enter(&call))
        return rwpy_share_exception(self->ctx);
    rw_strings *result = NULL;
    rw_status status = move(self->handle, vector, &result);
    return finish(&call, status, result);
}

static PyObject *route(column *self, PyObject *destinations) {
    return by_vector(self, destinations, rw_strings_route);
}

static PyObject *compress(column *self, PyObject *mask) {
    return by_vector(self, mask, rw_strings_compress);
}

static PyObject *slice(column *self, PyObject *args) {
    PyObject *object = NULL;
    Py_ssize_t start = 0, stop = 0, step = 0;
    rwpy_call call;
    if (!PyArg_ParseTuple(args, "O!", &PySlice_Type, &object) ||
        PySlice_Unpack(object, &start, &stop, &step) || enter(&call, self))
        return NULL;
    rw_index index = {RW_INDEX_SLICE, Py_MAX(start, RW_OPEN + 1), Py_MAX(stop, RW_OPEN + 1), step};
    rw_strings *result = NULL;
    rw_status status = rw_strings_slice(self->handle, &index, &result);
    return finish(&call, status, result);
}

static PyObject *length(column *self, PyObject *Py_UNUSED(unused)) {
    rwpy_call call;
    if (enter(&call, self))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_strings_length(self->handle, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *match(column *self, PyObject *args) {
    int test = 0;
    column *other = NULL;
    long long start = 0, end = INT64_MAX;
    rwpy_call call;
    if (!PyArg_ParseTuple(args, "iO!|LL", &test, &column_type, &other, &start, &end) ||
        enter(&call, self))
        return NULL;
    rw_array *result = NULL;
    rw_status status =
        rw_strings_match(self->handle, (rw_strings_test)test, other->handle, start, end, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *field(column *self, PyObject *args) {
    const char *separator = NULL;
    Py_ssize_t bytes = 0;
    long long index = 0;
    rwpy_call call;
    if (!PyArg_ParseTuple(args, "s#L", &separator, &bytes, &index) || enter(&call, self))
        return NULL;
    rw_strings *result = NULL;
    rw_status status = rw_strings_field(self->handle, separator, bytes, index, &result);
    return finish(&call, status, result);
}

static PyObject *count_fields(column *self, PyObject *args) {
    const char *separator = NULL;
    Py_ssize_t bytes = 0;
    rwpy_call call;
    if (!PyArg_ParseTuple(args, "s#", &separator, &bytes) || enter(&call, self))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_strings_count_fields(self->handle, separator, bytes, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyMethodDef methods[] = {
    {"layout", RWPY_CFUNCTION(layout), METH_NOARGS, "The context, the counts and the offsets."},
    {"block", RWPY_CFUNCTION(block), METH_NOARGS, "A NumPy copy of this rank's strings."},
    {"join", RWPY_CFUNCTION(join), METH_NOARGS, "The ranks' columns as one that is split."},
    {"gather", RWPY_CFUNCTION(gather), METH_VARARGS, "gather([root])"},
    {"redistribute", RWPY_CFUNCTION(redistribute), METH_O, "redistribute(counts)"},
    {"route", RWPY_CFUNCTION(route), METH_O, "route(destinations)"},
    {"compress", RWPY_CFUNCTION(compress), METH_O, "compress(mask)"},
    {"slice", RWPY_CFUNCTION(slice), METH_VARARGS, "slice(slice)"},
    {"length", RWPY_CFUNCTION(length), METH_NOARGS, "Each string's number of code points."},
    {"match", RWPY_CFUNCTION(match), METH_VARARGS, "match(test, other[, start, end])"},
    {"field", RWPY_CFUNCTION(field), METH_VARARGS, "field(separator, index)"},
    {"count_fields", RWPY_CFUNCTION(count_fields), METH_VARARGS, "count_fields(separator)"},
    {0},
};

static PyTypeObject column_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "rankwise._core._Column",
    .tp_basicsize = sizeof(column),
    .tp_dealloc = (destructor)column_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_methods = methods,
};

int rwpy_init_columns(PyObject *module) {
    rwpy_column_type = &column_type;
    return PyModule_AddType(module, &column_type);
}

PyMethodDef rwpy_column_functions[] = {
    {"column", column_from_numpy, METH_VARARGS, "column(ctx, array)"},
    {"column_bcast", column_bcast, METH_VARARGS, "column_bcast(ctx, column, root)"},
    {"column_scatter", column_scatter, METH_VARARGS, "column_scatter(ctx, column, root, counts)"},
    {0},
};
