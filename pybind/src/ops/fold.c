/* Reductions and scans: the methods of a Ufunc, and those of an Array that are one reduction. */
#include "pybind/src/ops/casts.h"
#include "pybind/src/ops/ops.h"

enum { ARRAY, AXIS, DTYPE, OUT, KEEPDIMS, INITIAL, WHERE, ARGUMENTS };

static const rwpy_parameters reduce_parameters = {
    "reduce", 1, ARGUMENTS, {"array", "axis", "dtype", "out", "keepdims", "initial", "where"}};

/* For opaque dtypes. Passes on every argument as a keyword. */
static PyObject *numpy_fallback(rwpy_call *call, rwpy_ufunc *ufunc, const char *method,
                                PyObject *const *given) {
    rwpy_abandon(call);
    PyObject *keywords = PyDict_New();
    for (int k = 0; keywords && k < ARGUMENTS; k++)
        if (given[k] && PyDict_SetItemString(keywords, reduce_parameters.names[k], given[k]))
            Py_CLEAR(keywords);
    PyObject *function =
        keywords ? rwpy_call_hook(RWPY_HOOK_BIND_NUMPY_FALLBACK, "(Os)", ufunc->numpy, method)
                 : NULL;
    PyObject *result = function ? PyObject_VectorcallDict(function, NULL, 0, keywords) : NULL;
    Py_XDECREF(function);
    Py_XDECREF(keywords);
    return result;
}

/* Reads `axis` and `keepdims`. An absent axis is 0. */
static void read_axes(rwpy_call *call, PyObject *const *given, const rw_array *array, int *axes,
                      rw_reduce_options *options) {
    if (call->failed)
        return;
    int keepdims = given[KEEPDIMS] ? PyObject_IsTrue(given[KEEPDIMS]) : 0;
    options->keepdims = keepdims > 0;
    call->failed = keepdims < 0;
    if (call->failed || given[AXIS] == Py_None)
        return;
    axes[0] = 0;
    options->axes = axes;
    options->naxes = given[AXIS] ? rwpy_read_axes(given[AXIS], axes) : 1;
    call->failed = options->naxes < 0;
    /* NumPy lets a 0-d array be reduced over a lone axis 0 or -1. */
    bool lone = !given[AXIS] || !PyTuple_Check(given[AXIS]);
    if (lone && rw_array_ndim(array) == 0 && (axes[0] == 0 || axes[0] == -1))
        *options = (rw_reduce_options){.size = sizeof *options};
}

/* For a signed dtype NumPy takes its own scalars as Python numbers, which raise if too large. */
static rw_array *read_initial(rwpy_call *call, PyObject *initial, const rw_array *array,
                              const rw_dtype *dtype) {
    if (call->failed || !initial)
        return NULL;
    char kind = rw_dtype_kind(dtype ? dtype : rw_array_dtype(array));
    if ((kind != 'i' && kind != 'b') ||
        !(PyArray_IsScalar(initial, Integer) || PyArray_IsScalar(initial, Floating)) ||
        PyArray_IsScalar(initial, Timedelta))
        return rwpy_input(call, initial, RWPY_WEAK);
    PyObject *number = PyObject_CallMethod(initial, "item", NULL);
    call->failed = !number;
    rw_array *result = rwpy_input(call, number, RWPY_WEAK);
    Py_XDECREF(number);
    return result;
}

static PyObject *reduce(rwpy_ufunc *ufunc, PyObject *const *given) {
    rwpy_call call;
    rwpy_begin(&call, given, ARGUMENTS);
    call.may_defer = ufunc->numpy != NULL;
    rw_array *array = rwpy_input(&call, given[ARRAY], RWPY_STRONG);
    rw_reduce_options options = {.size = sizeof options};
    int axes[RW_MAX_DIMS];
    read_axes(&call, given, array, axes, &options);
    PyObject *out = rwpy_single_out(&call, given[OUT]);
    options.out = rwpy_output(&call, out);
    options.dtype = rwpy_dtype_argument(&call, given[DTYPE]);
    options.where = rwpy_mask(&call, given[WHERE]);
    options.ignore_identity = given[INITIAL] == Py_None;
    if (!options.ignore_identity)
        options.initial = read_initial(&call, given[INITIAL], array, options.dtype);
    rwpy_check_fold_casts(&call, ufunc, array, options.dtype, options.out);
    if (rwpy_needs_numpy(&call))
        return numpy_fallback(&call, ufunc, "reduce", given);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_reduce(ufunc->handle, array, &options, &result);
    return rwpy_finish(&call, status, result, out);
}

static PyObject *ufunc_reduce(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
                              PyObject *kwnames) {
    rwpy_ufunc *ufunc = (rwpy_ufunc *)self;
    if (rwpy_overridden(args, rwpy_count_arguments(nargs, kwnames)))
        return rwpy_call_override(ufunc, "reduce", args, nargs, kwnames);
    PyObject *given[ARGUMENTS];
    return rwpy_parse(&reduce_parameters, args, nargs, kwnames, given) ? NULL
                                                                       : reduce(ufunc, given);
}

static int read_scan_axis(PyObject *object, const rw_array *array, int *axis) {
    if (rw_array_ndim(array) == 0) {
        PyErr_SetString(PyExc_TypeError, "cannot accumulate on a scalar");
        return -1;
    }
    int axes[RW_MAX_DIMS] = {0};
    int count = 1;
    if (object)
        count = object == Py_None ? rw_array_ndim(array) : rwpy_read_axes(object, axes);
    if (count >= 0 && count != 1)
        PyErr_SetString(PyExc_ValueError, "accumulate does not allow multiple axes");
    *axis = axes[0];
    return count == 1 ? 0 : -1;
}

static PyObject *ufunc_accumulate(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
                                  PyObject *kwnames) {
    static const rwpy_parameters parameters = {
        "accumulate", 1, 4, {"array", "axis", "dtype", "out"}};
    rwpy_ufunc *ufunc = (rwpy_ufunc *)self;
    if (rwpy_overridden(args, rwpy_count_arguments(nargs, kwnames)))
        return rwpy_call_override(ufunc, "accumulate", args, nargs, kwnames);
    PyObject *given[ARGUMENTS] = {0};
    if (rwpy_parse(&parameters, args, nargs, kwnames, given))
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, given, ARGUMENTS);
    call.may_defer = ufunc->numpy != NULL;
    rw_array *array = rwpy_input(&call, given[ARRAY], RWPY_STRONG);
    rw_accumulate_options options = {.size = sizeof options};
    call.failed = call.failed || read_scan_axis(given[AXIS], array, &options.axis);
    PyObject *out = rwpy_single_out(&call, given[OUT]);
    options.out = rwpy_output(&call, out);
    options.dtype = rwpy_dtype_argument(&call, given[DTYPE]);
    rwpy_check_fold_casts(&call, ufunc, array, options.dtype, options.out);
    if (rwpy_needs_numpy(&call))
        return numpy_fallback(&call, ufunc, "accumulate", given);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_accumulate(ufunc->handle, array, &options, &result);
    return rwpy_finish(&call, status, result, out);
}

/* A method of Array that is a reduction. */
typedef struct reduction {
    const char *ufunc_name;
    rwpy_parameters parameters;
    int places[ARGUMENTS]; /* where each parameter goes among those of `reduce` */
    bool logical;          /* the dtype defaults to bool, whatever `out` has */
    rwpy_ufunc *ufunc;     /* found at the first call */
} reduction;

static PyObject *reduce_array(reduction *spec, PyObject *self, PyObject *const *args,
                              Py_ssize_t nargs, PyObject *kwnames) {
    if (!spec->ufunc && !(spec->ufunc = rwpy_builtin(spec->ufunc_name)))
        return NULL;
    PyObject *values[ARGUMENTS];
    if (rwpy_parse(&spec->parameters, args, nargs, kwnames, values))
        return NULL;
    PyObject *given[ARGUMENTS] = {[ARRAY] = self, [AXIS] = Py_None};
    for (int k = 0; spec->parameters.names[k]; k++)
        if (values[k])
            given[spec->places[k]] = values[k];
    if (spec->logical && (!given[DTYPE] || given[DTYPE] == Py_None))
        given[DTYPE] = (PyObject *)&PyBool_Type;
    return reduce(spec->ufunc, given);
}

#define TOTAL(name)                                                                                \
    .parameters = {name, 0, 6, {"axis", "dtype", "out", "keepdims", "initial", "where"}},          \
    .places = {AXIS, DTYPE, OUT, KEEPDIMS, INITIAL, WHERE}
#define EXTREME(name)                                                                              \
    .parameters = {name, 0, 5, {"axis", "out", "keepdims", "initial", "where"}},                   \
    .places = {AXIS, OUT, KEEPDIMS, INITIAL, WHERE}
#define LOGICAL(name)                                                                              \
    .parameters = {name, 0, 4, {"axis", "dtype", "out", "keepdims", "where"}},                     \
    .places = {AXIS, DTYPE, OUT, KEEPDIMS, WHERE}, .logical = true

static PyObject *sum(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    static reduction spec = {.ufunc_name = "add", TOTAL("sum")};
    return reduce_array(&spec, self, args, nargs, kwnames);
}

static PyObject *prod(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    static reduction spec = {.ufunc_name = "multiply", TOTAL("prod")};
    return reduce_array(&spec, self, args, nargs, kwnames);
}

static PyObject *min(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    static reduction spec = {.ufunc_name = "minimum", EXTREME("min")};
    return reduce_array(&spec, self, args, nargs, kwnames);
}

static PyObject *max(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    static reduction spec = {.ufunc_name = "maximum", EXTREME("max")};
    return reduce_array(&spec, self, args, nargs, kwnames);
}

static PyObject *any(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    static reduction spec = {.ufunc_name = "logical_or", LOGICAL("any")};
    return reduce_array(&spec, self, args, nargs, kwnames);
}

static PyObject *all(PyObject *self, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    static reduction spec = {.ufunc_name = "logical_and", LOGICAL("all")};
    return reduce_array(&spec, self, args, nargs, kwnames);
}

static PyObject *find_extreme(rw_status (*find)(const rw_array *, const rw_reduce_options *,
                                                rw_array **),
                              PyObject *args) {
    PyObject *given[ARGUMENTS] = {0};
    if (!PyArg_ParseTuple(args, "OOOO", &given[ARRAY], &given[AXIS], &given[OUT], &given[KEEPDIMS]))
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, given, ARGUMENTS);
    rw_array *array = rwpy_input(&call, given[ARRAY], RWPY_STRONG);
    rw_reduce_options options = {.size = sizeof options};
    int axes[RW_MAX_DIMS];
    /* Unlike a reduction, these take no tuple. */
    call.failed = call.failed || (given[AXIS] != Py_None && !rwpy_convert_axis(given[AXIS], axes));
    read_axes(&call, given, array, axes, &options);
    PyObject *out = given[OUT] == Py_None ? NULL : given[OUT];
    options.out = rwpy_output(&call, out);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = find(array, &options, &result);
    return rwpy_finish(&call, status, result, out);
}

static PyObject *argmin(PyObject *Py_UNUSED(module), PyObject *args) {
    return find_extreme(rw_argmin, args);
}

static PyObject *argmax(PyObject *Py_UNUSED(module), PyObject *args) {
    return find_extreme(rw_argmax, args);
}

enum { WITH_KEYWORDS = METH_FASTCALL | METH_KEYWORDS };

PyMethodDef rwpy_fold_ufunc_methods[] = {
    {"reduce", RWPY_CFUNCTION(ufunc_reduce), WITH_KEYWORDS,
     "reduce(array, axis=0, dtype=None, out=None, keepdims=False, initial=..., where=True)\n\n"
     "Reduces over some axes. The result is a NumPy value if the split axis is among them."},
    {"accumulate", RWPY_CFUNCTION(ufunc_accumulate), WITH_KEYWORDS,
     "accumulate($self, array, axis=0, dtype=None, out=None)\n--\n\nRunning totals along an axis."},
    {0},
};

PyMethodDef rwpy_fold_array_methods[] = {
    {"sum", RWPY_CFUNCTION(sum), WITH_KEYWORDS, "The sum, with the arguments of ndarray.sum."},
    {"prod", RWPY_CFUNCTION(prod), WITH_KEYWORDS,
     "The product, with the arguments of ndarray.prod."},
    {"min", RWPY_CFUNCTION(min), WITH_KEYWORDS, "The minimum, with the arguments of ndarray.min."},
    {"max", RWPY_CFUNCTION(max), WITH_KEYWORDS, "The maximum, with the arguments of ndarray.max."},
    {"any", RWPY_CFUNCTION(any), WITH_KEYWORDS, "Whether any element is true, like ndarray.any."},
    {"all", RWPY_CFUNCTION(all), WITH_KEYWORDS, "Whether every element is true, like ndarray.all."},
    {0},
};

PyMethodDef rwpy_fold_functions[] = {
    {"argmin", argmin, METH_VARARGS, "argmin(array, axis, out, keepdims)"},
    {"argmax", argmax, METH_VARARGS, "argmax(array, axis, out, keepdims)"},
    {0},
};
