/* Python objects as the library's, and back. */
#ifndef RW_PYBIND_CONVERT_CONVERT_H
#define RW_PYBIND_CONVERT_CONVERT_H

#include "pybind/src/runtime/runtime.h"
#include "rankwise/strings.h"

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

/*
 * A new reference to `object`, or to a NumPy array on its data if it is another library's array.
 * Call it before NumPy sees a user's object, since that may lie on a GPU.
 */
PyObject *rwpy_adapt(PyObject *object);
/* Whether it is an array of `numpy.ma`. */
bool rwpy_is_masked(PyObject *object);

/* result.c: handles as Python objects. */

/* An Array if split, else a NumPy array on the same memory, or a scalar. Takes `handle`. */
PyObject *rwpy_result(rwpy_context *ctx, rw_array *handle, bool keep_0d);

/* rwpy_leave, then `out` itself unless that is NULL, else rwpy_result. Takes `result`. */
PyObject *rwpy_finish(rwpy_call *call, rw_status status, rw_array *result, PyObject *out);

/* The same for a tuple of `count` results. `outs` is NULL, or has an `out` or NULL for each. */
PyObject *rwpy_finish_tuple(rwpy_call *call, rw_status status, int count, rw_array *const *results,
                            PyObject *const *outs);

/* A NumPy view of this rank's block, which stays acquired until the view dies. */
PyObject *rwpy_local_view(rwpy_array *array);

/* Takes an exact ndarray, or NULL, and gives it as a SmallArray. */
PyObject *rwpy_as_small(PyObject *array);

/* Set once the program has imported rankwise.numpy. */
extern bool rwpy_gives_small_results;
/* 1 if the Python code that is running is to get replicated results as SmallArrays, else 0. */
int rwpy_caller_wants_small(void);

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
/* `array.dtype`. Each array of records has one of its own, since the user may set its `names`. */
PyObject *rwpy_own_descr(rwpy_array *array);
/* Takes `result`, which may be NULL. A view of `source` with its records shares that dtype. */
PyObject *rwpy_share_descr(PyObject *result, PyObject *source);
/* Gives the handle those names. It comes before any use of the handle's dtype, without the lock. */
int rwpy_follow_names(rwpy_array *array);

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

/* An integer or a tuple of them, into RW_MAX_DIMS places. Gives how many there are. */
int rwpy_read_axes(PyObject *object, int *axes);
/* The one array of an `out=` that may be a tuple, borrowed; NULL for None or `...`. */
PyObject *rwpy_single_out(rwpy_call *call, PyObject *out);
/* The data of None or of an int64 array with one entry per rank. Sets `call->failed` otherwise. */
const int64_t *rwpy_counts_argument(rwpy_call *call, PyObject *counts);
PyObject *rwpy_tuple(int count, const int64_t *values);
/* The objects as a new tuple. */
PyObject *rwpy_pack(PyObject *const *objects, Py_ssize_t count);
/* Calls `function` and drops it. NULL stands for a failure that was just raised. */
PyObject *rwpy_call_and_drop(PyObject *function, PyObject *const *args, Py_ssize_t nargs,
                             PyObject *kwnames);

/* element.c */

bool rwpy_is_element_view(PyObject *object);
/* Brings an element that is a view in NumPy up to date. Anything else is left alone. */
int rwpy_refresh_element(PyObject *object);

/* text.c */

/* A vector of StringDType as a column that is not split. */
rw_strings *rwpy_strings_from_numpy(rwpy_context *ctx, PyArrayObject *array);
/* This rank's block of a column as a vector of StringDType. */
PyObject *rwpy_strings_to_numpy(const rw_strings *strings, int64_t rows);

/* For module.c. */

int rwpy_init_arguments(void);
int rwpy_init_dtypes(void);
extern PyMethodDef rwpy_element_functions[];

#endif
