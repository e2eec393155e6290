/*
 * Calling the library safely from Python. A function that does so reads:
 *
 *     rwpy_call call;
 *     rwpy_begin(&call, args, nargs);
 *     rw_array *input = rwpy_input(&call, args[0], RWPY_WEAK);
 *     if (rwpy_enter(&call))
 *         return NULL;
 *     rw_array *result = NULL;
 *     rw_status status = rw_something(input, &result);
 *     return rwpy_finish(&call, status, result, NULL);
 */
#ifndef RW_PYBIND_RUNTIME_RUNTIME_H
#define RW_PYBIND_RUNTIME_RUNTIME_H

#include "pybind/src/runtime/hooks.h"
#include "pybind/src/runtime/objects.h"
#include "pybind/src/runtime/role.h"

/* call.c: one call to the library. */

enum { RWPY_MAX_OPERANDS = RW_MAX_DIMS + 4 };

/* Up to this many elements, handing the GIL over would be a good part of the time of a call. */
enum { RWPY_TINY = 4096 };

typedef struct rwpy_call {
    rwpy_context *ctx;
    /* An exception is set. Further operands are skipped, and rwpy_enter gives up. */
    bool failed;
    bool opaque;           /* an operand or dtype argument is opaque */
    bool may_defer;        /* set by the caller: NumPy's ufunc can take what the library cannot */
    bool deferred;         /* it must: `failed` is set too, but no exception */
    PyObject *followed;    /* a list of the outputs that have element views, or NULL */
    bool elementwise;      /* set by the caller: sends nothing if the operands are split alike */
    bool collective;       /* it communicates even without a split operand */
    bool slow;             /* worth releasing the GIL for; the caller may set it too */
    bool keep_0d;          /* set by the caller: a 0-d result is an array, not a scalar */
    const int64_t *counts; /* the counts of the split operands so far */
    PyThreadState *thread;
    int nheld;
    struct {
        rw_array *handle;
        PyArrayObject *writeback_copy; /* copied back to a byte-swapped or unaligned output */
    } held[RWPY_MAX_OPERANDS];
} rwpy_call;

/* Whether a ufunc's call, with its operands read, goes on in `_ufunc/numpy_fallback.py`. */
static inline bool rwpy_needs_numpy(const rwpy_call *call) {
    return call->deferred || (call->may_defer && call->opaque && !call->failed);
}

/* Starts a call in the context of the first Array among `objects` or in a tuple among them. */
void rwpy_begin(rwpy_call *call, PyObject *const *objects, Py_ssize_t count);

/* Starts a call in `ctx`. NULL stands for a failure that was just raised. */
void rwpy_begin_in(rwpy_call *call, rwpy_context *ctx);

/* Begins a call that always communicates. A 0-d result is an array. */
static inline void rwpy_begin_collective(rwpy_call *call, rwpy_context *ctx) {
    rwpy_begin_in(call, ctx);
    call->collective = call->slow = call->keep_0d = true;
}

/* Locks the library and may release the GIL. On failure the call is over. */
int rwpy_enter(rwpy_call *call);

/* Ends an entered call: raises for `status`, or reports floating-point exceptions. */
int rwpy_leave(rwpy_call *call, rw_status status);

/* Ends a call that was not entered. */
void rwpy_abandon(rwpy_call *call);

/* errstate.c, for a call that finds the library idle and takes no lock. */

/* Whether the context is in step with np.errstate and the warning filters. Runs no Python code. */
bool rwpy_follows_errstate(const rwpy_context *ctx);
/* Reports the floating-point exceptions that the call has met. */
int rwpy_report_new_fp(rwpy_context *ctx);

/* errors.c */

extern PyObject *rwpy_collective_error;

enum { RWPY_MESSAGE_BYTES = 512 };

/* Raises for this thread's latest failure. Gives -1. */
int rwpy_raise(rw_status status);
/* Clears the exception and encodes it as a message, from which rwpy_raise can rebuild it. */
void rwpy_describe_exception(char *message, size_t size);
/* Fails a call that always communicates, on every rank, with the exception that is set. */
PyObject *rwpy_share_exception(rwpy_context *ctx);

/* lock.c: the library is for one thread at a time. */

/* An external loop may take the GIL on a worker thread, so calls must release it from now on. */
extern bool rwpy_has_external_loops;
/* This thread is inside such a loop. */
extern _Thread_local bool rwpy_in_external_loop;

/* Whether no thread is in the library. None can enter while this one keeps the GIL. */
bool rwpy_is_idle(void);
/* Fails inside one of the library's callbacks. */
int rwpy_lock(void);
void rwpy_unlock(void);
/* Unlocks, having raised for `status` if it is a failure. */
int rwpy_unlock_with(rw_status status);
/* Runs `action(pointer)` under the lock: now, or when the call in progress ends. Never waits. */
void rwpy_when_idle(void (*action)(void *), void *pointer);
/* rw_array_free by way of rwpy_when_idle. NULL is allowed. */
void rwpy_discard(rw_array *handle);
/* Under the lock, with or without the GIL: drops a reference once the lock is let go. */
void rwpy_drop_later(void *object);

/* context.c */

/* The context for calls with no split operand. */
rwpy_context *rwpy_local_context(void);
/* A converter for PyArg_ParseTuple's "O&". None is `world`, which it starts. */
int rwpy_convert_context(PyObject *object, void *ctx);

/* arrays.c */

/* Takes `handle`. */
PyObject *rwpy_new_array(rwpy_context *ctx, rw_array *handle);
void rwpy_dealloc_array(rwpy_array *array);

/* The head of the list of live Arrays, or NULL. */
rwpy_array *rwpy_newest_array(void);

/* For module.c. */

int rwpy_init_contexts(void);
int rwpy_init_errstate(void);
void rwpy_init_runtime(void);
extern PyMethodDef rwpy_runtime_functions[];

#endif
