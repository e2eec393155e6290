/*
 * What the files of the extension share. A function that calls the library reads:
 *
 *     rwpy_call call;
 *     rwpy_begin(&call, args, nargs);
 *     rw_array *input = rwpy_input(&call, args[0], RWPY_WEAK);
 *     if (rwpy_enter(&call))
 *         return NULL;
 *     rw_array *result = NULL;
 *     rw_status status = rw_something(input, &result);
 *     return rwpy_finish(&call, status, result, NULL);
 *
 * New functions and methods go in a PyMethodDef table, declared at the end of this file and
 * named in one of module.c's lists.
 * Unless it says otherwise, a function needs the GIL, and on failure raises and gives NULL or -1.
 */
#ifndef RW_PYBIND_BINDING_H
#define RW_PYBIND_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL rwpy_numpy_array_api
#define PY_UFUNC_UNIQUE_SYMBOL rwpy_numpy_ufunc_api
#ifndef RWPY_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#define NO_IMPORT_UFUNC
#endif
#include <numpy/arrayobject.h>
#include <numpy/ufuncobject.h>

#include "rankwise.h"

/* For a PyMethodDef whose function is not a plain PyCFunction. */
#define RWPY_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* The three types. */

typedef struct rwpy_context {
    PyObject ob_base;
    rw_context *handle;     /* NULL in `world` until its first use */
    rw_array *anchor;       /* keeps `handle` valid for arrays that outlive its closing */
    PyObject *errstate;     /* the value of NumPy's errstate that `handle` follows */
    PyObject *policy;       /* the same for the warning filters: see filters.h */
    unsigned noted, shared; /* as given to rw_context_watch_fp */
    bool closed;            /* `handle` has been given up, and only `anchor` keeps it valid */
    PyObject *weak_references;
} rwpy_context;

/* Always split: a replicated value is a NumPy array. */
typedef struct rwpy_array {
    PyObject ob_base;
    rw_array *handle;
    rwpy_context *ctx;
    uint64_t serial;
    uint64_t parent; /* in a view from basic indexing, the serial of the array indexed... */
    PyObject *index; /* ...and the bytes of the rw_index entries; otherwise NULL */
    PyObject *weak_references;
    struct rwpy_array *newer, *older; /* the list of all that are alive */
} rwpy_array;

typedef struct rwpy_ufunc {
    PyObject ob_base;
    vectorcallfunc vectorcall;
    const rw_ufunc *handle;
    rw_ufunc *owned; /* `handle` again, unless it is built in */
    PyObject *numpy; /* NumPy's ufunc of the same name, or NULL */
    PyObject *kept;  /* what the loops' data needs alive, or NULL */
} rwpy_ufunc;

extern PyTypeObject rwpy_context_type, rwpy_ufunc_type, *rwpy_array_type;
extern rwpy_context *rwpy_world;
extern PyObject *rwpy_collective_error;

static inline bool rwpy_is_array(PyObject *object) { return Py_IS_TYPE(object, rwpy_array_type); }
static inline rw_array *rwpy_handle(PyObject *array) { return ((rwpy_array *)array)->handle; }

/* call.c: one call to the library. */

enum { RWPY_MAX_OPERANDS = RW_MAX_DIMS + 4 };

/* Up to this many elements, handing the GIL over would be a good part of the time of a call. */
enum { RWPY_TINY = 4096 };

typedef struct rwpy_call {
    rwpy_context *ctx;
    /* An exception is set. Further operands are skipped, and rwpy_enter gives up. */
    bool failed;
    bool opaque;        /* an operand or dtype argument is opaque */
    bool elementwise;   /* set by the caller: sends nothing if the operands are cut alike */
    bool slow;          /* worth releasing the GIL for; the caller may set it too */
    bool keep_0d;       /* set by the caller: a 0-d result is an array, not a scalar */
    const int64_t *cut; /* the counts of the split operands so far */
    PyThreadState *thread;
    int nheld;
    struct {
        rw_array *handle;
        PyArrayObject *stand_in; /* copied back to a byte-swapped or unaligned output */
    } held[RWPY_MAX_OPERANDS];
} rwpy_call;

/* Starts a call in the context of the first Array among `objects` or in a tuple among them. */
void rwpy_begin(rwpy_call *call, PyObject *const *objects, Py_ssize_t count);

/* Starts a call in `ctx`. NULL stands for a failure that was just raised. */
void rwpy_begin_in(rwpy_call *call, rwpy_context *ctx);

/* Begins a call that always communicates. A 0-d result is an array. */
static inline void rwpy_begin_collective(rwpy_call *call, rwpy_context *ctx) {
    rwpy_begin_in(call, ctx);
    call->slow = call->keep_0d = true;
}

/* Locks the library and may release the GIL. On failure the call is over. */
int rwpy_enter(rwpy_call *call);

/* Ends an entered call: raises for `status`, or reports floating-point exceptions. */
int rwpy_leave(rwpy_call *call, rw_status status);

/* rwpy_leave, then `out` itself unless that is NULL, else rwpy_result. Takes `result`. */
PyObject *rwpy_finish(rwpy_call *call, rw_status status, rw_array *result, PyObject *out);

/* The same for a tuple of `count` results. `outs` is NULL, or has an `out` or NULL for each. */
PyObject *rwpy_finish_tuple(rwpy_call *call, rw_status status, int count, rw_array *const *results,
                            PyObject *const *outs);

/* Ends a call that was not entered. */
void rwpy_abandon(rwpy_call *call);

/* operand.c: Python objects as handles, valid until the call ends. NULL gives NULL. */

typedef enum rwpy_numbers { RWPY_STRONG, RWPY_WEAK } rwpy_numbers;

/* In native byte order. */
rw_array *rwpy_input(rwpy_call *call, PyObject *object, rwpy_numbers numbers);
/* For a call that only moves elements: rwpy_input, but the byte order is left as it is. */
rw_array *rwpy_stored(rwpy_call *call, PyObject *object);
/* An Array in the other byte order stays so, and sets `call->opaque`. */
rw_array *rwpy_output(rwpy_call *call, PyObject *object);
/* A `where=` argument; NULL for True. */
rw_array *rwpy_mask(rwpy_call *call, PyObject *object);
/* A `dtype=` argument; NULL for None. */
const rw_dtype *rwpy_dtype_argument(rwpy_call *call, PyObject *object);
/* The same, with its byte order. */
const rw_dtype *rwpy_stored_dtype_argument(rwpy_call *call, PyObject *object);

/* result.c: handles as Python objects. */

/* An Array if split, else a NumPy array on the same memory, or a scalar. Takes `handle`. */
PyObject *rwpy_result(rwpy_context *ctx, rw_array *handle, bool keep_0d);

/* A NumPy view of this rank's block, which holds an acquire until it dies. */
PyObject *rwpy_local_view(rwpy_array *array);

/* dtype.c */

/* The library's dtype for NumPy's, in native byte order. */
const rw_dtype *rwpy_dtype(PyArray_Descr *descr);
/* The same with its byte order: in the other one, a number is an opaque dtype such as ">f8". */
const rw_dtype *rwpy_stored_dtype(PyArray_Descr *descr);
/* Whether it, or any field of it, is in the other byte order. */
bool rwpy_is_swapped(const rw_dtype *dtype);
/* NumPy's dtype for the library's. Borrowed. */
PyArray_Descr *rwpy_descr(const rw_dtype *dtype);
/* A tuple of them, with None for NULL. */
PyObject *rwpy_descrs(int count, const rw_dtype *const *dtypes);

/* arguments.c */

typedef struct rwpy_parameters {
    const char *function;
    int required, positional; /* how many of the first names must, and may, come by position */
    const char *names[10];
} rwpy_parameters;

/* Fills one borrowed value per name: NULL if it is absent or `numpy._NoValue`. */
int rwpy_parse(const rwpy_parameters *parameters, PyObject *const *args, Py_ssize_t nargs,
               PyObject *kwnames, PyObject **values);

static inline Py_ssize_t rwpy_count_arguments(Py_ssize_t nargs, PyObject *kwnames) {
    return nargs + (kwnames ? PyTuple_GET_SIZE(kwnames) : 0);
}

typedef struct rwpy_shape {
    int ndim;
    int64_t extents[RW_MAX_DIMS];
} rwpy_shape;

/* Converters for PyArg_ParseTuple's "O&", which give 1 on success and 0 on failure. */
int rwpy_convert_shape(PyObject *object, void *shape);
int rwpy_convert_axis(PyObject *object, void *axis);
int rwpy_convert_casting(PyObject *object, void *casting);
int rwpy_convert_context(PyObject *object, void *ctx); /* None is `world`, which it starts */

/* An integer or a tuple of them, into RW_MAX_DIMS places. Gives how many there are. */
int rwpy_read_axes(PyObject *object, int *axes);
/* The one array of an `out=` that may be a tuple, borrowed; NULL for None or `...`. */
PyObject *rwpy_single_out(rwpy_call *call, PyObject *out);
/* The data of None or of an int64 array with one entry per rank. Sets `call->failed` otherwise. */
const int64_t *rwpy_counts_argument(rwpy_call *call, PyObject *counts);
PyObject *rwpy_tuple(int count, const int64_t *values);
/* Calls a function of a module of the package. `format` is Py_BuildValue's, for a tuple. */
PyObject *rwpy_python(const char *module, const char *function, const char *format, ...);
/* Calls `function` and drops it. NULL stands for a failure that was just raised. */
PyObject *rwpy_call_once(PyObject *function, PyObject *const *args, Py_ssize_t nargs,
                         PyObject *kwnames);

/* errors.c */

enum { RWPY_MESSAGE_BYTES = 512 };

/* Raises for this thread's latest failure. Gives -1. */
int rwpy_raise(rw_status status);
/* Clears the exception and gives a message from which RW_ERR_KERNEL raises its like. */
void rwpy_describe_exception(char *message, size_t size);
/* Fails a call that always communicates, on every rank, with the exception that is set. */
PyObject *rwpy_share_exception(rwpy_context *ctx);

/* lock.c: the library is for one thread at a time. */

/* Some loop may take the GIL on a worker thread, so no work may run while the GIL is held. */
extern bool rwpy_guest_loops;
/* This thread is inside such a loop. */
extern _Thread_local bool rwpy_in_guest_loop;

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

/* Arrays and ufuncs. */

PyObject *rwpy_new_array(rwpy_context *ctx, rw_array *handle);
/* `target[...] = value`, as NumPy converts and casts it. */
int rwpy_assign(PyObject *target, PyObject *value);
/* The built-in ufunc of that name. Borrowed. */
rwpy_ufunc *rwpy_builtin(const char *name);
/* Ours for one of NumPy's ufuncs, borrowed; NULL, with nothing raised, if there is none. */
rwpy_ufunc *rwpy_native(PyObject *numpy_ufunc);
PyObject *rwpy_call_ufunc(PyObject *ufunc, PyObject *const *args, size_t nargsf, PyObject *kwnames);

/* The objects as a new tuple. */
PyObject *rwpy_pack(PyObject *const *objects, Py_ssize_t count);
/* Whether its type is one of the usual ones, which override nothing. */
bool rwpy_is_plain(PyObject *object);
bool rwpy_is_ndarray_subclass(PyObject *object);
/* Whether an object, or one in a tuple, has an `__array_ufunc__` of some other library's. */
bool rwpy_overridden(PyObject *const *objects, Py_ssize_t count);
/* Calls a method by way of that override. */
PyObject *rwpy_defer(rwpy_ufunc *ufunc, const char *method, PyObject *const *args, Py_ssize_t nargs,
                     PyObject *kwnames);
/* Calls a method with NumPy computing on the pieces: the route for opaque dtypes. */
PyObject *rwpy_foreign(PyObject *numpy_ufunc, const char *method, PyObject *const *args,
                       Py_ssize_t nargs, PyObject *kwnames);

/* For module.c. */

int rwpy_init_arguments(void);
int rwpy_init_arrays(void);
int rwpy_init_contexts(void);
int rwpy_init_dtypes(void);
int rwpy_init_errstate(void);
void rwpy_init_runtime(void);
int rwpy_init_ufuncs(PyObject *module);
extern PyType_Slot rwpy_operator_slots[], rwpy_index_slots[];
extern PyMethodDef rwpy_assign_functions[];
extern PyMethodDef rwpy_at_functions[];
extern PyMethodDef rwpy_at_ufunc_methods[];
extern PyMethodDef rwpy_callback_functions[];
extern PyMethodDef rwpy_create_functions[];
extern PyMethodDef rwpy_element_functions[];
extern PyMethodDef rwpy_elementwise_ufunc_methods[];
extern PyMethodDef rwpy_expect_functions[];
extern PyMethodDef rwpy_fold_array_methods[];
extern PyMethodDef rwpy_fold_functions[];
extern PyMethodDef rwpy_fold_ufunc_methods[];
extern PyMethodDef rwpy_interop_functions[];
extern PyMethodDef rwpy_loops_functions[];
extern PyMethodDef rwpy_loops_ufunc_methods[];
extern PyMethodDef rwpy_override_array_methods[];
extern PyMethodDef rwpy_random_functions[];
extern PyMethodDef rwpy_runtime_functions[];
extern PyMethodDef rwpy_select_functions[];
extern PyMethodDef rwpy_sort_functions[];
extern PyMethodDef rwpy_transform_functions[];

#endif
