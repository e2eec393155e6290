/* NumPy's BLAS for the blocks of a matrix product. */
#include "pybind/src/ops/gufunc.h"

/* Matrices with fewer elements between them get one thread from a BLAS anyway. */
enum { THREADED_FROM = 1024 };

/* Made at the first product, under the library's lock. */
static rw_ufunc *blas_loops;

static const rw_dtype *blas_dtype(int type_number) {
    switch (type_number) {
    case NPY_FLOAT:
        return rw_float32;
    case NPY_DOUBLE:
        return rw_float64;
    case NPY_CFLOAT:
        return rw_complex64;
    case NPY_CDOUBLE:
        return rw_complex128;
    default:
        return NULL;
    }
}

/* The loops are serial because a BLAS has threads of its own. */
static rw_status borrow_loops(const PyUFuncObject *matmul) {
    rw_ufunc *blocks = NULL;
    rw_status status = rw_ufunc_create(
        "matmul", 2, 1, RW_OPTIONS(rw_ufunc_options, .signature = "(n,k),(k,m)->(n,m)"), &blocks);
    for (ptrdiff_t i = 0; i < matmul->ntypes && !status; i++) {
        const rw_dtype *dtype = blas_dtype(matmul->types[3 * i]);
        if (dtype)
            status = rw_ufunc_add_loop(blocks, (const rw_dtype *[]){dtype, dtype, dtype},
                                       matmul->functions[i], matmul->data ? matmul->data[i] : NULL,
                                       RW_LOOP_SERIAL);
    }
    if (status) {
        rw_ufunc_free(blocks);
        return status;
    }
    blas_loops = blocks;
    return RW_OK;
}

static int raise_again(void *exception) {
    PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_DECREF(exception);
    return -1;
}

/*
 * Any Python code may run a signal's handler. Its exception waits until the call is over, because
 * this rank must not leave the others in the middle of it.
 */
static void postpone_exception(void) {
    PyObject *type = NULL, *exception = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (Py_AddPendingCall(raise_again, exception))
        Py_DECREF(exception);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
}

/* Enters `blas_threads(most)`, and gives it, or NULL. */
static PyObject *limit_threads(int most) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *limit = rwpy_call_hook(RWPY_HOOK_BLAS_THREADS, "(i)", most);
    PyObject *entered = limit ? PyObject_CallMethod(limit, "__enter__", NULL) : NULL;
    if (!entered) {
        postpone_exception();
        Py_CLEAR(limit);
    }
    Py_XDECREF(entered);
    PyGILState_Release(gil);
    return limit;
}

static void restore_threads(PyObject *limit) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *left = PyObject_CallMethod(limit, "__exit__", "OOO", Py_None, Py_None, Py_None);
    if (!left)
        postpone_exception();
    Py_XDECREF(left);
    Py_DECREF(limit);
    PyGILState_Release(gil);
}

static bool may_use_threads(const rw_array *a, const rw_array *b) {
    return rw_array_ndim(a) > 1 && rw_array_ndim(b) > 1 &&
           rw_array_size(a) >= THREADED_FROM - rw_array_size(b);
}

rw_status rwpy_matmul(PyObject *numpy_matmul, rw_array *const *inputs, rw_array **results,
                      const rw_call_options *options) {
    if (!blas_loops && borrow_loops((PyUFuncObject *)numpy_matmul))
        return rw_call(rw_builtin("matmul"), inputs, results, options);
    PyObject *limit = may_use_threads(inputs[0], inputs[1])
                          ? limit_threads(rw_context_threads(rw_array_context(inputs[0])))
                          : NULL;
    rw_status status = rw_matmul(blas_loops, inputs, results, options);
    if (limit)
        restore_threads(limit);
    return status;
}
