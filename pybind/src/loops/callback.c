/* A ufunc whose one loop calls a Python function on contiguous NumPy arrays. */
#include "pybind/src/loops/loops.h"

#include <fenv.h>

/* The loop's data is a tuple of these. */
enum { FUNCTION, NIN, DESCRS };

static PyObject *piece_of(PyObject *descr, char *data, npy_intp count, npy_intp step, int flags) {
    Py_INCREF(descr);
    PyObject *strided = PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)descr, 1, &count,
                                             &step, data, flags ? NPY_ARRAY_WRITEABLE : 0, NULL);
    /* Some of NumPy's loops give other bits at other strides. */
    PyObject *piece =
        strided ? PyArray_FromArray((PyArrayObject *)strided, NULL, NPY_ARRAY_C_CONTIGUOUS | flags)
                : NULL;
    Py_XDECREF(strided);
    return piece;
}

/* Runs elements `first` to `first + count`. Gives the function's RW_FP_* flags, or -1. */
static long call_function(PyObject *data, char **args, const intptr_t *steps, intptr_t first,
                          intptr_t count) {
    PyObject *descrs = PyTuple_GET_ITEM(data, DESCRS), *pieces[RW_MAX_ARGS];
    long nin = PyLong_AsLong(PyTuple_GET_ITEM(data, NIN));
    Py_ssize_t nargs = PyTuple_GET_SIZE(descrs), made = 0;
    for (; made < nargs; made++) {
        pieces[made] = piece_of(PyTuple_GET_ITEM(descrs, made), args[made] + first * steps[made],
                                count, steps[made], made < nin ? 0 : NPY_ARRAY_WRITEBACKIFCOPY);
        if (!pieces[made])
            break;
    }
    PyObject *function = PyTuple_GET_ITEM(data, FUNCTION);
    PyObject *result =
        made == nargs ? PyObject_Vectorcall(function, pieces, (size_t)nargs, NULL) : NULL;
    long flags = result ? PyLong_AsLong(result) : -1;
    Py_XDECREF(result);
    for (Py_ssize_t k = 0; k < made; k++) {
        if (flags < 0)
            PyArray_DiscardWritebackIfCopy((PyArrayObject *)pieces[k]);
        else if (PyArray_ResolveWritebackIfCopy((PyArrayObject *)pieces[k]) < 0)
            flags = -1;
        Py_DECREF(pieces[k]);
    }
    return flags;
}

static int to_fenv(long flags) {
    return (flags & RW_FP_DIVIDE ? FE_DIVBYZERO : 0) | (flags & RW_FP_OVERFLOW ? FE_OVERFLOW : 0) |
           (flags & RW_FP_UNDERFLOW ? FE_UNDERFLOW : 0) | (flags & RW_FP_INVALID ? FE_INVALID : 0);
}

static void loop(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    /* NumPy clears the flags that earlier pieces raised, and Python raises some of its own. */
    int raised = fetestexcept(FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID);
    PyGILState_STATE gil = PyGILState_Ensure();
    /* An output with a step of 0 is a running total, which each element must see. */
    Py_ssize_t nargs = PyTuple_GET_SIZE(PyTuple_GET_ITEM((PyObject *)data, DESCRS));
    intptr_t count = steps[nargs - 1] == 0 ? 1 : dimensions[0];
    for (intptr_t first = 0; first < dimensions[0]; first += count) {
        long flags = call_function(data, args, steps, first, count);
        if (flags < 0) {
            char message[RWPY_MESSAGE_BYTES];
            rwpy_describe_exception(message, sizeof message);
            rw_loop_fail(RW_ERR_KERNEL, message);
            break;
        }
        raised |= to_fenv(flags);
    }
    PyGILState_Release(gil);
    feclearexcept(FE_ALL_EXCEPT);
    feraiseexcept(raised);
}

static int add_callback(rwpy_ufunc *ufunc, PyObject *function, PyObject *given, bool can_fail) {
    int nin = rw_ufunc_nin(ufunc->handle), nargs = nin + rw_ufunc_nout(ufunc->handle);
    const rw_dtype *dtypes[RW_MAX_ARGS];
    if (rwpy_read_dtypes(rw_ufunc_name(ufunc->handle), given, nargs, dtypes))
        return -1;
    PyObject *natives = rwpy_descrs(nargs, dtypes);
    PyObject *data = natives ? Py_BuildValue("OiN", function, nin, natives) : NULL;
    unsigned flags = RW_LOOP_SERIAL | (can_fail ? RW_LOOP_CAN_FAIL : 0);
    int outcome = data ? rwpy_add_loop(ufunc, dtypes, loop, data, flags, data) : -1;
    Py_XDECREF(data);
    return outcome;
}

static PyObject *callback_ufunc(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name = NULL;
    PyObject *function = NULL, *given = NULL;
    PyArrayObject *identity = NULL;
    int nin = 0, can_fail = 0, commutative = 0;
    if (!PyArg_ParseTuple(args, "sOiO!p|pO!", &name, &function, &nin, &PyTuple_Type, &given,
                          &can_fail, &commutative, &PyArray_Type, &identity))
        return NULL;
    rw_ufunc_options options = {.algebra = commutative ? RW_COMMUTATIVE : RW_SEQUENTIAL};
    if (identity) {
        options.identity = PyArray_DATA(identity);
        options.identity_dtype = rwpy_dtype(PyArray_DESCR(identity));
        if (!options.identity_dtype)
            return NULL;
    }
    int nout = (int)PyTuple_GET_SIZE(given) - nin;
    rwpy_ufunc *ufunc = rwpy_create_ufunc(&rwpy_ufunc_type, name, nin, nout, options);
    if (ufunc && add_callback(ufunc, function, given, can_fail))
        Py_CLEAR(ufunc);
    return (PyObject *)ufunc;
}

PyMethodDef rwpy_callback_functions[] = {
    {"callback_ufunc", callback_ufunc, METH_VARARGS,
     "callback_ufunc(name, function, nin, dtypes, can_fail, commutative=False, identity=...)\n\n"
     "`function(*inputs, *outputs)` fills the outputs and gives the floating-point flags it met."},
    {0},
};
