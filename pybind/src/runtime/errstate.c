/*
 * Keeping a context in step with np.errstate and the warning filters, and reporting what it
 * recorded.
 *
 * A floating-point error that would raise, or that the caller is recording, is "shared": calls run
 * at once and every rank is told. One that only prints a warning is "noted": its work may stay
 * pending, and the warning comes in a later call. A record does not say which call caused it, so
 * pending work is run before the errstate or the filters change how it would be reported.
 */
#include "pybind/src/runtime/filters.h"
#include "pybind/src/runtime/internal.h"
#include "pybind/src/runtime/runtime.h"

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
    return errstate_variable ? rwpy_init_filters() : -1;
}

static bool is_mode(PyObject *mode, const char *name) {
    return PyUnicode_CompareWithASCIIString(mode, name) == 0;
}

static int read_modes(unsigned *warned, unsigned *printed, unsigned *shared) {
    PyObject *modes = rwpy_call_hook(RWPY_HOOK_NUMPY_GETERR, "()");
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

/* NumPy handles the flags in `current` by today's errstate. The rest are warnings. */
static int report(const char *operation, unsigned flags, unsigned current,
                  PyObject *earlier_policy) {
    for (int k = 0; k < KINDS; k++)
        if ((flags & ~current & kinds[k].flag) &&
            rwpy_warn(earlier_policy, kinds[k].wording, operation))
            return -1;
    return flags & current ? PyUFunc_GiveFloatingpointErrors(operation, (int)(flags & current)) : 0;
}

static int report_all(PyObject *records, unsigned watched, PyObject *earlier_policy) {
    unsigned warned = 0, others = 0;
    if (read_modes(&warned, &others, &others))
        return -1;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(records); i++) {
        const char *operation = NULL;
        unsigned flags = 0;
        if (!PyArg_ParseTuple(PyList_GET_ITEM(records, i), "sI", &operation, &flags) ||
            report(operation, flags, watched & ~warned, earlier_policy))
            return -1;
    }
    return 0;
}

int rwpy_report_fp(PyObject *records, unsigned watched) {
    return report_all(records, watched, NULL);
}

/* The records of work that was asked for under other rules. */
typedef struct earlier_records {
    PyObject *records, *policy; /* the policy is NULL if it is still in force */
} earlier_records;

static int change_rules(rwpy_context *ctx, PyObject *policy, earlier_records *earlier) {
    unsigned warned = 0, printed = 0, shared = 0;
    int same = ctx->policy ? PyObject_RichCompareBool(ctx->policy, policy, Py_EQ) : 1;
    if (same < 0 || read_modes(&warned, &printed, &shared))
        return -1;
    if (!ctx->shared && (!same || printed || shared))
        rwpy_run_pending(ctx);
    if (rwpy_take_fp(ctx, &earlier->records))
        return -1;
    earlier->policy = same ? NULL : Py_NewRef(ctx->policy);
    ctx->noted = (warned & ~rwpy_ignored_fp(policy)) | printed;
    ctx->shared = (warned & rwpy_urgent_fp(policy)) | shared;
    rw_context_watch_fp(ctx->handle, ctx->noted, ctx->shared);
    return 0;
}

static int follow_rules(rwpy_context *ctx, PyObject *policy, earlier_records *earlier) {
    PyObject *state = NULL;
    if (PyContextVar_Get(errstate_variable, NULL, &state))
        return -1;
    bool changed = state != ctx->errstate || policy != ctx->policy;
    int outcome = changed ? change_rules(ctx, policy, earlier) : 0;
    if (changed && !outcome) {
        Py_XSETREF(ctx->errstate, Py_XNewRef(state));
        if (ctx->policy)
            rwpy_drop_later(ctx->policy);
        ctx->policy = Py_NewRef(policy);
    }
    Py_XDECREF(state);
    return outcome;
}

int rwpy_lock_with_errstate(rwpy_context *ctx) {
    for (;;) {
        PyObject *policy = Py_XNewRef(rwpy_warning_policy());
        if (!policy || rwpy_lock()) {
            Py_XDECREF(policy);
            return -1;
        }
        earlier_records earlier = {0};
        int outcome = follow_rules(ctx, policy, &earlier);
        Py_DECREF(policy);
        if (!outcome && !earlier.records) {
            Py_XDECREF(earlier.policy);
            return 0;
        }
        /* A warning can run any code, so it waits until the lock is let go. */
        rwpy_unlock();
        if (!outcome)
            outcome = report_all(earlier.records, 0, earlier.policy);
        Py_XDECREF(earlier.records);
        Py_XDECREF(earlier.policy);
        if (outcome)
            return -1;
    }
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

bool rwpy_follows_errstate(const rwpy_context *ctx) {
    PyObject *state = NULL;
    if (!ctx->policy || ctx->policy != rwpy_unchanged_warning_policy())
        return false;
    PyContextVar_Get(errstate_variable, NULL, &state); /* fails only for another type */
    Py_XDECREF(state);
    return state == ctx->errstate;
}

int rwpy_report_new_fp(rwpy_context *ctx) {
    PyObject *records = NULL;
    int outcome = rwpy_take_fp(ctx, &records);
    if (records && !outcome)
        outcome = rwpy_report_fp(records, ctx->noted | ctx->shared);
    Py_XDECREF(records);
    return outcome;
}
