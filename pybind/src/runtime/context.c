/* rankwise.Context. */
#include "pybind/src/runtime/internal.h"
#include "pybind/src/runtime/runtime.h"

rwpy_context *rwpy_world;

static rwpy_context *unopened(void) {
    return (rwpy_context *)PyType_GenericAlloc(&rwpy_context_type, 0);
}

static rwpy_context *started(rwpy_context *ctx) {
    return !ctx->handle && rwpy_open(ctx, Py_None, 0) ? NULL : ctx;
}

int rwpy_convert_context(PyObject *object, void *ctx) {
    if (object != Py_None && !Py_IS_TYPE(object, &rwpy_context_type)) {
        PyErr_Format(PyExc_TypeError, "ctx must be a rankwise.Context or None, not %s",
                     Py_TYPE(object)->tp_name);
        return 0;
    }
    *(rwpy_context **)ctx = started(object == Py_None ? rwpy_world : (rwpy_context *)object);
    return *(rwpy_context **)ctx != NULL;
}

rwpy_context *rwpy_local_context(void) {
    static rwpy_context *alone;
    if (rwpy_world->handle || !rwpy_mpi_started() || rw_forked_from_mpi())
        return started(rwpy_world);
    /* Under someone else's MPI this rank may be the only caller, and opening `world` would hang. */
    if (!alone && !(alone = unopened()))
        return NULL;
    return !alone->handle && rwpy_open_alone(alone) ? NULL : alone;
}

static PyObject *context_new(PyTypeObject *Py_UNUSED(type), PyObject *args, PyObject *kwargs) {
    static char *names[] = {"comm", "threads", NULL};
    PyObject *comm = Py_None;
    int threads = 0;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "|O$i:Context", names, &comm, &threads))
        return NULL;
    if (rwpy_controls())
        return rwpy_refuse_on_controller("rw.Context()");
    rwpy_context *ctx = unopened();
    if (ctx && rwpy_open(ctx, comm, threads))
        Py_CLEAR(ctx);
    return (PyObject *)ctx;
}

static bool is_open(const rwpy_context *ctx) {
    return ctx->handle && !ctx->closed && !rwpy_stopped();
}

void rwpy_abandon_context(rwpy_context *ctx) {
    if (is_open(ctx))
        rw_context_abandon(ctx->handle);
    ctx->closed = true;
}

static void abandon_context_of(void *keepalive) {
    if (!rwpy_stopped())
        rw_context_abandon(rw_array_context(keepalive));
}

static void context_dealloc(rwpy_context *ctx) {
    if (ctx->weak_references)
        PyObject_ClearWeakRefs((PyObject *)ctx);
    if (is_open(ctx))
        rwpy_when_idle(abandon_context_of, ctx->keepalive);
    rwpy_discard(ctx->keepalive);
    Py_XDECREF(ctx->errstate);
    Py_XDECREF(ctx->policy);
    PyObject_Free(ctx);
}

static int refuse_world(const rwpy_context *ctx) {
    if (ctx != rwpy_world)
        return 0;
    PyErr_SetString(PyExc_ValueError, "rankwise.world stays open until the program ends");
    return -1;
}

static PyObject *close_context(rwpy_context *ctx, bool wait) {
    if (refuse_world(ctx) || rwpy_lock())
        return NULL;
    rw_status status = RW_OK;
    if (wait && is_open(ctx)) {
        ctx->closed = true;
        PyThreadState *thread = PyEval_SaveThread();
        status = rw_context_free(ctx->handle);
        PyEval_RestoreThread(thread);
    }
    rwpy_abandon_context(ctx);
    return rwpy_unlock_with(status) ? NULL : Py_NewRef(Py_None);
}

static PyObject *context_close(rwpy_context *ctx, PyObject *Py_UNUSED(unused)) {
    return close_context(ctx, true);
}

static PyObject *context_enter(rwpy_context *ctx, PyObject *Py_UNUSED(unused)) {
    return refuse_world(ctx) ? NULL : Py_NewRef(ctx);
}

/* An exception may be this rank's alone, and must not wait for the others. */
static PyObject *context_exit(rwpy_context *ctx, PyObject *args) {
    PyObject *kind = NULL, *error = NULL, *traceback = NULL;
    if (!PyArg_UnpackTuple(args, "__exit__", 3, 3, &kind, &error, &traceback))
        return NULL;
    return close_context(ctx, kind == Py_None);
}

static PyObject *get_rank(rwpy_context *ctx, void *Py_UNUSED(closure)) {
    return started(ctx) ? PyLong_FromLong(rw_context_rank(ctx->handle)) : NULL;
}

static PyObject *get_size(rwpy_context *ctx, void *Py_UNUSED(closure)) {
    return started(ctx) ? PyLong_FromLong(rw_context_size(ctx->handle)) : NULL;
}

static PyObject *get_threads(rwpy_context *ctx, void *Py_UNUSED(closure)) {
    return started(ctx) ? PyLong_FromLong(rw_context_threads(ctx->handle)) : NULL;
}

static PyObject *get_isa(rwpy_context *ctx, void *Py_UNUSED(closure)) {
    return started(ctx) ? PyUnicode_FromString(rw_context_isa(ctx->handle)) : NULL;
}

static PyObject *context_stats(PyObject *self, PyObject *Py_UNUSED(unused)) {
    static const char *const names[] = {
        [RW_COUNT_AGREEMENTS] = "agreements", [RW_COUNT_COLLECTIVES] = "collectives",
        [RW_COUNT_MESSAGES] = "messages",     [RW_COUNT_BYTES_SENT] = "bytes_sent",
        [RW_COUNT_PASSES] = "passes",         [RW_COUNT_BYTES_LIVE] = "bytes_live",
        [RW_COUNT_BYTES_PEAK] = "bytes_peak", [RW_COUNT_BYTES_POOLED] = "bytes_pooled",
        [RW_COUNT_PLANS] = "plans",           [RW_COUNT_COMPILED] = "compiled",
    };
    enum { COUNTERS = sizeof names / sizeof *names };
    rwpy_context *ctx = started((rwpy_context *)self);
    if (!ctx || rwpy_lock())
        return NULL;
    int64_t values[COUNTERS];
    for (int k = 0; k < COUNTERS; k++)
        values[k] = rw_context_counter(ctx->handle, (rw_counter)k);
    rw_gathered gathered = rw_context_gathered(ctx->handle);
    rwpy_unlock();
    PyObject *stats = Py_BuildValue("{sLsL}", "fallbacks", (long long)gathered.fallbacks,
                                    "bytes_gathered", (long long)gathered.bytes);
    for (int k = 0; stats && k < COUNTERS; k++) {
        PyObject *value = PyLong_FromLongLong(values[k]);
        if (!value || PyDict_SetItemString(stats, names[k], value))
            Py_CLEAR(stats);
        Py_XDECREF(value);
    }
    return stats;
}

static PyObject *context_repr(PyObject *self) {
    const rw_context *handle = ((rwpy_context *)self)->handle;
    if (!handle)
        return PyUnicode_FromString("<rankwise.Context, not started>");
    return PyUnicode_FromFormat("<rankwise.Context, rank %d of %d, threads=%d, isa='%s'>",
                                rw_context_rank(handle), rw_context_size(handle),
                                rw_context_threads(handle), rw_context_isa(handle));
}

static PyGetSetDef properties[] = {
    {"rank", (getter)get_rank, NULL, "This process's rank.", NULL},
    {"size", (getter)get_size, NULL, "The number of ranks.", NULL},
    {"threads", (getter)get_threads, NULL, "The threads that this rank computes with.", NULL},
    {"isa", (getter)get_isa, NULL, "The instruction set in use.", NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"stats", context_stats, METH_NOARGS,
     "stats($self, /)\n--\n\nThis rank's counts of messages, passes and memory, as a dict."},
    {"close", RWPY_CFUNCTION(context_close), METH_NOARGS,
     "close($self, /)\n--\n\nGives the communicator back to MPI. Collective.\n\n"
     "The context's arrays then take only calls that send nothing."},
    {"__enter__", RWPY_CFUNCTION(context_enter), METH_NOARGS, NULL},
    {"__exit__", RWPY_CFUNCTION(context_exit), METH_VARARGS, NULL},
    {0},
};

PyTypeObject rwpy_context_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "rankwise.Context",
    .tp_doc = "Context(comm=None, *, threads=0)\n--\n\n"
              "The ranks and threads that arrays belong to. Making one is collective.\n\n"
              "`comm` is an mpi4py communicator, or None for all ranks. `threads` is per rank;\n"
              "0 takes OMP_NUM_THREADS, or else this rank's share of the node's cores.\n\n"
              "It closes by close(), at the end of a `with` block, or in the background once\n"
              "every rank has dropped it and its arrays.",
    .tp_basicsize = sizeof(rwpy_context),
    .tp_weaklistoffset = offsetof(rwpy_context, weak_references),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = context_new,
    .tp_dealloc = (destructor)context_dealloc,
    .tp_repr = context_repr,
    .tp_getset = properties,
    .tp_methods = methods,
};

PyObject *rwpy_renew_world(void) {
    /* The old one keeps its reference: giving it up would take locks that the fork may have cut. */
    if (rwpy_world->handle && rw_context_size(rwpy_world->handle) > 1) {
        rwpy_context *world = unopened();
        if (!world)
            return NULL;
        rwpy_world = world;
    }
    return Py_NewRef(rwpy_world);
}

int rwpy_init_contexts(void) {
    rwpy_world = PyType_Ready(&rwpy_context_type) ? NULL : unopened();
    return rwpy_world ? 0 : -1;
}
