/* Calling a Ufunc, and its `outer`. */
#include "pybind/src/ops/casts.h"
#include "pybind/src/ops/gufunc.h"
#include "pybind/src/replay/replay.h"
#include "pybind/src/small/small.h"

/* A generalised ufunc takes the last three in place of `where`. */
enum {
    OUT,
    DTYPE,
    CASTING,
    SIGNATURE,
    ORDER,
    SUBOK,
    WHERE,
    AXES = WHERE,
    AXIS,
    KEEPDIMS,
    KEYWORDS
};

typedef struct request {
    rwpy_call call;
    const rw_ufunc *ufunc;
    int nin, nout;
    rw_array *inputs[RW_MAX_ARGS], *outputs[RW_MAX_ARGS];
    PyObject *given[RW_MAX_ARGS]; /* the objects behind `outputs` */
    const rw_dtype *signature[RW_MAX_ARGS];
    rw_call_options options;
    rwpy_core_keywords core;
    PyObject *order; /* the keyword, if it asks for something */
} request;

static void fail(request *job, PyObject *type, const char *problem) {
    if (!job->call.failed)
        PyErr_Format(type, "%s: %s", rw_ufunc_name(job->ufunc), problem);
    job->call.failed = true;
}

static void read_outputs(request *job, PyObject *const *objects, Py_ssize_t count) {
    for (int k = 0; k < job->nout; k++) {
        job->given[k] = k < count && objects[k] != Py_None ? objects[k] : NULL;
        job->outputs[k] = rwpy_output(&job->call, job->given[k]);
    }
    job->options.out = job->outputs;
}

static void read_out_keyword(request *job, PyObject *out) {
    bool tuple = PyTuple_CheckExact(out);
    if (job->options.out)
        fail(job, PyExc_TypeError,
             "cannot specify 'out' as both a positional and keyword argument");
    else if (out == Py_Ellipsis)
        job->call.keep_0d = true;
    else if (tuple && PyTuple_GET_SIZE(out) != job->nout)
        fail(job, PyExc_ValueError, "the 'out' tuple must have exactly one entry per output");
    else if (tuple)
        read_outputs(job, PySequence_Fast_ITEMS(out), job->nout);
    else if (job->nout > 1)
        fail(job, PyExc_TypeError, "'out' must be a tuple of arrays");
    else
        read_outputs(job, &out, 1);
}

static void read_signature(request *job, PyObject *signature) {
    PyObject *dtypes = job->call.failed ? NULL
                                        : rwpy_call_hook(RWPY_HOOK_READ_SIGNATURE, "(Oii)",
                                                         signature, job->nin, job->nout);
    job->call.failed = !dtypes;
    for (int k = 0; dtypes && k < job->nin + job->nout; k++)
        job->signature[k] = rwpy_dtype_argument(&job->call, PyTuple_GET_ITEM(dtypes, k));
    job->options.signature = job->signature;
    Py_XDECREF(dtypes);
}

static void read_keywords(request *job, PyObject *const *values, PyObject *kwnames) {
    bool generalised = rw_ufunc_signature(job->ufunc) != NULL;
    const rwpy_parameters parameters = {
        .function = rw_ufunc_name(job->ufunc),
        .names = {"out", "dtype", "casting", "signature", "order", "subok",
                  generalised ? "axes" : "where", generalised ? "axis" : NULL, "keepdims"},
    };
    rwpy_call *call = &job->call;
    PyObject *given[KEYWORDS];
    NPY_ORDER order = NPY_KEEPORDER;
    if (call->failed || rwpy_parse(&parameters, values, 0, kwnames, given) ||
        (given[CASTING] && !rwpy_convert_casting(given[CASTING], &job->options.casting)) ||
        (given[ORDER] && !PyArray_OrderConverter(given[ORDER], &order))) {
        call->failed = true;
        return;
    }
    job->order = order == NPY_KEEPORDER ? NULL : given[ORDER];
    /* `subok` is only checked: the library has no subclasses. */
    if (given[SUBOK] && !PyBool_Check(given[SUBOK]))
        fail(job, PyExc_TypeError, "'subok' must be a boolean");
    if (given[DTYPE] && given[SIGNATURE])
        fail(job, PyExc_TypeError, "cannot specify both 'signature' and 'dtype'");
    if (given[OUT])
        read_out_keyword(job, given[OUT]);
    if (given[SIGNATURE])
        read_signature(job, given[SIGNATURE]);
    if (!generalised)
        job->options.where = rwpy_mask(call, given[WHERE]);
    else if (!call->failed)
        call->failed = rwpy_read_core_keywords(job->ufunc, given[AXES], given[AXIS],
                                               given[KEEPDIMS], &job->core, &job->options);
    job->options.dtype = rwpy_dtype_argument(call, given[DTYPE]);
}

static PyObject *finish(request *job, rw_status status, rw_array **results) {
    PyObject *const *outs = job->options.out ? job->given : NULL;
    return job->nout == 1 ? rwpy_finish(&job->call, status, results[0], outs ? outs[0] : NULL)
                          : rwpy_finish_tuple(&job->call, status, job->nout, results, outs);
}

/* Takes `result`. An `out` keeps its own order. */
static PyObject *in_order(const request *job, PyObject *result, PyObject *const *inputs) {
    for (int k = 0; job->options.out && k < job->nout; k++)
        if (job->given[k])
            return result;
    return rwpy_call_hook(RWPY_HOOK_ORDER_RESULTS, "(NON)", result, job->order,
                          rwpy_pack(inputs, job->nin));
}

static PyObject *run(rwpy_ufunc *ufunc, bool outer, PyObject *const *args, Py_ssize_t nargs,
                     PyObject *kwnames) {
    const char *method = outer ? "outer" : "__call__";
    Py_ssize_t count = rwpy_count_arguments(nargs, kwnames);
    if (rwpy_overridden(args, count))
        return rwpy_call_override(ufunc, method, args, nargs, kwnames);
    PyObject *result = NULL;
    if (rwpy_controls() && !outer &&
        rwpy_replay((PyObject *)ufunc, args, nargs, kwnames, RWPY_DISPATCHES, &result))
        return result;
    request job;
    job.ufunc = ufunc->handle;
    job.nin = rw_ufunc_nin(job.ufunc);
    job.nout = rw_ufunc_nout(job.ufunc);
    job.order = NULL;
    job.options = (rw_call_options){.size = sizeof job.options};
    if (nargs < job.nin || nargs > job.nin + job.nout)
        return PyErr_Format(PyExc_TypeError,
                            "%s() takes from %d to %d positional arguments but %zd were given",
                            rw_ufunc_name(job.ufunc), job.nin, job.nin + job.nout, nargs);
    rwpy_begin(&job.call, args, count);
    bool generalised = rw_ufunc_signature(job.ufunc) != NULL;
    job.call.elementwise = !ufunc->owned && !generalised;
    job.call.slow = outer;
    job.call.may_defer = ufunc->numpy != NULL;
    for (int k = 0; k < job.nin; k++)
        job.inputs[k] = rwpy_input(&job.call, args[k], outer ? RWPY_STRONG : RWPY_WEAK);
    if (nargs > job.nin)
        read_outputs(&job, args + job.nin, nargs - job.nin);
    if (kwnames) {
        read_keywords(&job, args + nargs, kwnames);
        rwpy_check_call_casts(&job.call, ufunc, job.inputs, &job.options);
    }
    if (rwpy_needs_numpy(&job.call)) {
        rwpy_abandon(&job.call);
        return rwpy_numpy_fallback(ufunc->numpy, method, args, nargs, kwnames);
    }
    if (rwpy_enter(&job.call))
        return NULL;
    rw_array *results[RW_MAX_ARGS] = {0};
    rw_status status = RW_OK;
    if (generalised && !outer && job.ufunc == rw_builtin("matmul"))
        status = rwpy_matmul(ufunc->numpy, job.inputs, results, &job.options);
    else
        status = (outer ? rw_outer : rw_call)(job.ufunc, job.inputs, results, &job.options);
    result = finish(&job, status, results);
    return result && job.order ? in_order(&job, result, args) : result;
}

PyObject *rwpy_call_ufunc(PyObject *ufunc, PyObject *const *args, size_t nargsf,
                          PyObject *kwnames) {
    Py_ssize_t nargs = PyVectorcall_NARGS(nargsf);
    PyObject *result = NULL;
    if (rwpy_call_usual(((rwpy_ufunc *)ufunc)->handle, args, nargs, kwnames, &result))
        return result;
    return run((rwpy_ufunc *)ufunc, false, args, nargs, kwnames);
}

static PyObject *outer(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    rwpy_ufunc *ufunc = (rwpy_ufunc *)self;
    if (rw_ufunc_nin(ufunc->handle) != 2)
        return PyErr_Format(PyExc_ValueError, "%s: outer is only supported for binary functions",
                            rw_ufunc_name(ufunc->handle));
    if (nargs != 2)
        return PyErr_Format(PyExc_TypeError, "outer() takes exactly two arrays (%zd given)", nargs);
    return run(ufunc, true, args, nargs, kwnames);
}

PyMethodDef rwpy_elementwise_ufunc_methods[] = {
    {"outer", RWPY_CFUNCTION(outer), METH_FASTCALL | METH_KEYWORDS,
     "outer($self, A, B, /, **kwargs)\n--\n\nApplies the ufunc to every pair from A and B."},
    {0},
};
