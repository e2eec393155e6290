/* Keeping a context in step with np.errstate, and reporting what it recorded. */
#include "pybind/runtime.h"

/* NumPy gives this a new value at every change, so the value's identity is the cache key. */
static PyObject *errstate_variable;

static const struct {
    unsigned flag;
    const char *key, *wording;
} kinds[] = {
    {RW_FP_DIVIDE, "divide", "divide by zero"},
    {RW_FP_OVERFLOW, "over", "overflow"},
    {RW_FP_UNDERFLOW, "under", "underflow"},
    {RW_FP_INVALID, "invalid", "invalid value"},
};

enum { KINDS = sizeof kinds / sizeof *kinds };

int rwpy_init_errstate(void) {
    PyObject *umath = PyImport_ImportModule("numpy._core.umath");
    errstate_variable = umath ? PyObject_GetAttrString(umath, "_extobj_contextvar") : NULL;
    Py_XDECREF(umath);
    return errstate_variable ? 0 : -1;
}

static bool is_mode(PyObject *mode, const char *name) {
    return PyUnicode_CompareWithASCIIString(mode, name) == 0;
}

static int read_modes(unsigned *warned, unsigned *printed, unsigned *shared) {
    PyObject *modes = rwpy_python("numpy", "geterr", "()");
    if (!modes)
        return -1;
    for (int k = 0; k < KINDS; k++) {
        PyObject *mode = PyDict_GetItemString(modes, kinds[k].key);
        if (!mode || is_mode(mode, "warn"))
            *warned |= kinds[k].flag;
        else if (is_mode(mode, "print"))
            *printed |= kinds[k].flag;
        else if (!is_mode(mode, "ignore"))
            *shared |= kinds[k].flag;
    }
    Py_DECREF(modes);
    return 0;
}

/*
 * Work that is pending can only warn. A record does not say which call it is from, so such work
 * is run, and its records put in `*earlier`, before a stricter errstate could be applied to them.
 */
static int read_errstate(rwpy_context *ctx, PyObject **earlier) {
    unsigned noted = 0, printed = 0, shared = 0;
    if (read_modes(&noted, &printed, &shared))
        return -1;
    if ((printed | shared) && !ctx->shared)
        rwpy_run_pending(ctx);
    if (rwpy_take_fp(ctx, earlier))
        return -1;
    ctx->noted = noted | printed;
    ctx->shared = shared;
    rw_context_watch_fp(ctx->handle, ctx->noted, ctx->shared);
    return 0;
}

static int follow_errstate(rwpy_context *ctx, PyObject **earlier) {
    PyObject *state = NULL;
    if (PyContextVar_Get(errstate_variable, NULL, &state))
        return -1;
    int outcome = state == ctx->errstate ? 0 : read_errstate(ctx, earlier);
    if (outcome)
        Py_XDECREF(state);
    else
        Py_XSETREF(ctx->errstate, state);
    return outcome;
}

int rwpy_lock_with_errstate(rwpy_context *ctx) {
    int outcome = 0;
    while (!outcome && !rwpy_lock()) {
        PyObject *earlier = NULL;
        outcome = follow_errstate(ctx, &earlier);
        if (!outcome && !earlier)
            return 0;
        /* A warning can run any code, so it waits until the lock is let go. */
        rwpy_unlock();
        if (!outcome)
            outcome = rwpy_report_fp(earlier, 0);
        Py_XDECREF(earlier);
    }
    return -1;
}

int rwpy_take_fp(rwpy_context *ctx, PyObject **records) {
    const char *operation = NULL;
    unsigned flags;
    while ((flags = rw_context_next_fp(ctx->handle, &operation))) {
        if (!*records && !(*records = PyList_New(0)))
            return -1;
        PyObject *record = Py_BuildValue("sI", operation, flags);
        int outcome = record ? PyList_Append(*records, record) : -1;
        Py_XDECREF(record);
        if (outcome)
            return -1;
    }
    return 0;
}

static bool is_in_package(PyFrameObject *frame) {
    PyObject *globals = PyFrame_GetGlobals(frame);
    PyObject *name = PyDict_GetItemString(globals, "__name__");
    const char *text = name && PyUnicode_Check(name) ? PyUnicode_AsUTF8(name) : "";
    bool inside = text && !strncmp(text, "rankwise.", strlen("rankwise."));
    if (!text)
        PyErr_Clear();
    Py_DECREF(globals);
    return inside;
}

/* The stack level of the user's own line, so that a warning points there. */
static Py_ssize_t users_level(void) {
    Py_ssize_t level = 1;
    PyFrameObject *frame = (PyFrameObject *)Py_XNewRef(PyEval_GetFrame());
    for (; frame && is_in_package(frame); level++)
        Py_SETREF(frame, PyFrame_GetBack(frame));
    Py_XDECREF(frame);
    return level;
}

/* NumPy handles the flags in `current` by today's errstate. The rest are warnings. */
static int report(const char *operation, unsigned flags, unsigned current) {
    for (int k = 0; k < KINDS; k++)
        if ((flags & ~current & kinds[k].flag) &&
            PyErr_WarnFormat(PyExc_RuntimeWarning, users_level(), "%s encountered in %s",
                             kinds[k].wording, operation))
            return -1;
    return flags & current ? PyUFunc_GiveFloatingpointErrors(operation, (int)(flags & current)) : 0;
}

int rwpy_report_fp(PyObject *records, unsigned watched) {
    unsigned warned = 0, others = 0;
    if (read_modes(&warned, &others, &others))
        return -1;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(records); i++) {
        const char *operation = NULL;
        unsigned flags = 0;
        if (!PyArg_ParseTuple(PyList_GET_ITEM(records, i), "sI", &operation, &flags) ||
            report(operation, flags, watched & ~warned))
            return -1;
    }
    return 0;
}
