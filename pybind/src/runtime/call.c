/* Entering and leaving the library. */
#include "pybind/src/runtime/internal.h"
#include "pybind/src/runtime/runtime.h"

static rwpy_context *find_context(PyObject *const *objects, Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *object = objects[i];
        if (!object)
            continue;
        if (rwpy_is_array(object))
            return ((rwpy_array *)object)->ctx;
        for (Py_ssize_t k = 0; PyTuple_CheckExact(object) && k < PyTuple_GET_SIZE(object); k++)
            if (rwpy_is_array(PyTuple_GET_ITEM(object, k)))
                return ((rwpy_array *)PyTuple_GET_ITEM(object, k))->ctx;
    }
    return NULL;
}

void rwpy_begin_in(rwpy_call *call, rwpy_context *ctx) {
    memset(call, 0, offsetof(rwpy_call, held));
    call->ctx = ctx;
    call->failed = !ctx;
    rwpy_request_context(ctx);
}

void rwpy_begin(rwpy_call *call, PyObject *const *objects, Py_ssize_t count) {
    rwpy_context *ctx = find_context(objects, count);
    rwpy_begin_in(call, ctx ? ctx : rwpy_local_context());
}

static int release_operands(rwpy_call *call, bool written) {
    int outcome = 0;
    for (int i = 0; i < call->nheld; i++) {
        PyArrayObject *writeback_copy = call->held[i].writeback_copy;
        if (writeback_copy && written && !outcome)
            outcome = PyArray_ResolveWritebackIfCopy(writeback_copy) < 0 ? -1 : 0;
        else if (writeback_copy)
            PyArray_DiscardWritebackIfCopy(writeback_copy);
        rwpy_discard(call->held[i].handle);
    }
    call->nheld = 0;
    return outcome;
}

void rwpy_abandon(rwpy_call *call) {
    rwpy_request_context(NULL);
    release_operands(call, false);
    Py_CLEAR(call->followed);
}

static bool may_wait_for_ranks(const rwpy_call *call) {
    if (!call->counts || (call->elementwise && !call->ctx->shared))
        return false;
    return rw_context_size(call->ctx->handle) > 1;
}

int rwpy_enter(rwpy_call *call) {
    if (rwpy_own_role != RWPY_PEER && !call->failed && (call->counts || call->collective))
        call->failed = rwpy_check_replayed();
    rwpy_request_context(call->ctx); /* converting an operand may have made other calls */
    if (call->failed || rwpy_lock_with_errstate(call->ctx)) {
        rwpy_abandon(call);
        return -1;
    }
    rwpy_hold_requested_context();
    if (call->slow || rwpy_has_external_loops || may_wait_for_ranks(call))
        call->thread = PyEval_SaveThread();
    return 0;
}

int rwpy_leave(rwpy_call *call, rw_status status) {
    if (call->thread)
        PyEval_RestoreThread(call->thread);
    call->thread = NULL;
    PyObject *records = NULL;
    int outcome = rwpy_take_fp(call->ctx, &records);
    if (status)
        outcome = rwpy_raise(status);
    /* Another thread may change the context's masks once the lock is let go. */
    unsigned watched = call->ctx->noted | call->ctx->shared;
    rwpy_unlock();
    outcome |= release_operands(call, !outcome);
    if (call->followed && !outcome) {
        PyObject *none = rwpy_call_hook(RWPY_HOOK_REFRESH_FOLLOWERS, "(O)", call->followed);
        outcome = none ? 0 : -1;
        Py_XDECREF(none);
    }
    Py_CLEAR(call->followed);
    if (records && !outcome)
        outcome = rwpy_report_fp(records, watched);
    Py_XDECREF(records);
    return outcome;
}
