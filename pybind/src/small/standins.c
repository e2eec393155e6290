/*
 * What `rankwise.numpy` has in place of one of NumPy's functions or ufuncs. A call goes one of two
 * ways, by a cheap look at its arguments. `numpy/_standins.py` adds the other methods.
 */
#include "pybind/src/small/small.h"
#include "pybind/src/types/types.h"

#include <math.h>
#include <structmember.h>

/* An upper bound on the elements of a function's result, or near enough. */
typedef double estimate(PyObject *const *args, Py_ssize_t count);

/* Like NumPy's functions, it has no weak references. So Numba's `overload` keys it as them. */
typedef struct stand_in {
    PyObject ob_base;
    vectorcallfunc vectorcall;
    PyObject *original, *usual, *careful, *dict;
    estimate *growth;
    rwpy_shortcut *shortcut; /* or NULL */
    const rw_ufunc *builtin; /* the library's own for a ufunc, or NULL */
} stand_in;

static bool is_sequence(PyObject *object) { return PyList_Check(object) || PyTuple_Check(object); }

/* `lengths` counts from the last axis. A list may be one operand or several. */
static void widen(PyObject *const *args, Py_ssize_t count, bool nested, npy_intp *lengths,
                  int *ndim) {
    for (Py_ssize_t k = 0; k < count; k++) {
        if (!nested && is_sequence(args[k]))
            widen(PySequence_Fast_ITEMS(args[k]), Py_SIZE(args[k]), true, lengths, ndim);
        if (!rwpy_is_small_or_plain(args[k]))
            continue;
        PyArrayObject *array = (PyArrayObject *)args[k];
        for (int place = 0; place < PyArray_NDIM(array); place++) {
            npy_intp length = PyArray_DIM(array, PyArray_NDIM(array) - 1 - place);
            lengths[place] = place < *ndim ? Py_MAX(lengths[place], length) : length;
        }
        *ndim = Py_MAX(*ndim, PyArray_NDIM(array));
    }
}

static double broadcast(PyObject *const *args, Py_ssize_t count) {
    npy_intp lengths[NPY_MAXDIMS];
    int ndim = 0;
    widen(args, count, false, lengths, &ndim);
    double size = 1;
    for (int place = 0; place < ndim; place++)
        size *= (double)lengths[place];
    return size;
}

double rwpy_product_size(PyObject *const *args, Py_ssize_t count) {
    if (count < 2 || !rwpy_is_small_or_plain(args[0]) || !rwpy_is_small_or_plain(args[1]))
        return 0;
    PyArrayObject *a = (PyArrayObject *)args[0], *b = (PyArrayObject *)args[1];
    double summed = PyArray_NDIM(a) ? (double)PyArray_DIM(a, PyArray_NDIM(a) - 1) : 0;
    return summed ? (double)PyArray_SIZE(a) * (double)PyArray_SIZE(b) / (summed * summed) : 0;
}

/* An integer may be a count, and a list may be counts or data. */
static double weight(PyObject *object, int depth) {
    if (PyArray_Check(object))
        return (double)PyArray_SIZE((PyArrayObject *)object);
    if (PyLong_CheckExact(object) || Py_IS_TYPE(object, &PyLongArrType_Type))
        return fmax(1, fabs((double)PyNumber_AsSsize_t(object, NULL)));
    if (!is_sequence(object) || depth == NPY_MAXDIMS)
        return PyRange_Check(object) || PyDict_Check(object) ? INFINITY : 1;
    double total = (double)Py_SIZE(object);
    for (Py_ssize_t k = 0; k < Py_SIZE(object) && total < (double)rwpy_split_from; k++)
        total *= weight(PySequence_Fast_ITEMS(object)[k], depth + 1);
    return total;
}

static double product(PyObject *const *args, Py_ssize_t count) {
    double total = 1;
    for (Py_ssize_t k = 0; k < count; k++)
        total *= weight(args[k], 0);
    return total;
}

static double square(PyObject *const *args, Py_ssize_t count) {
    double side = product(args, count);
    return side * side;
}

/* The same as `product`, where an array after the first argument holds counts. */
static double counts(PyObject *const *args, Py_ssize_t count) {
    for (Py_ssize_t k = 1; k < count; k++)
        if (PyArray_Check(args[k]))
            return INFINITY;
    return product(args, count);
}

static bool needs_care(const stand_in *own, PyObject *const *args, Py_ssize_t count) {
    bool arrays = false;
    for (Py_ssize_t k = 0; k < count; k++) {
        if (PyArray_CheckExact(args[k]) ? PyArray_SIZE((PyArrayObject *)args[k]) >= rwpy_split_from
                                        : is_sequence(args[k]) && rwpy_holds_split(args + k, 1))
            return true;
        arrays |= !PyFloat_CheckExact(args[k]);
    }
    return arrays && own->growth && own->growth(args, count) >= (double)rwpy_split_from;
}

static PyObject *call_function(PyObject *self, PyObject *const *args, size_t nargsf,
                               PyObject *kwnames) {
    const stand_in *own = (stand_in *)self;
    PyObject *result = NULL;
    if (own->shortcut && own->shortcut(args, PyVectorcall_NARGS(nargsf), kwnames, &result))
        return result;
    Py_ssize_t count = rwpy_count_arguments(PyVectorcall_NARGS(nargsf), kwnames);
    bool careful = own->careful != Py_None && needs_care(own, args, count);
    return PyObject_Vectorcall(careful ? own->careful : own->usual, args, nargsf, kwnames);
}

/* Split and small operands have a hook, which knows what to make of the result. */
static PyObject *call_ufunc(PyObject *self, PyObject *const *args, size_t nargsf,
                            PyObject *kwnames) {
    const stand_in *own = (stand_in *)self;
    const PyUFuncObject *ufunc = (PyUFuncObject *)own->original;
    Py_ssize_t nargs = PyVectorcall_NARGS(nargsf), count = rwpy_count_arguments(nargs, kwnames);
    PyObject *result = NULL, *out = NULL;
    if (own->builtin && nargs == ufunc->nin &&
        (rwpy_is_array(args[0]) || rwpy_is_array(args[nargs - 1])) &&
        rwpy_call_usual(own->builtin, args, nargs, kwnames, &result))
        return result;
    bool small = false, split = false, lists = false, numbers = true, usual = !kwnames;
    for (Py_ssize_t k = 0; k < count; k++) {
        small |= rwpy_is_small(args[k]);
        split |= rwpy_is_array(args[k]);
        lists |= k < nargs && is_sequence(args[k]);
        numbers &= PyFloat_Check(args[k]) || PyLong_Check(args[k]);
        usual &= rwpy_is_array(args[k]) || rwpy_is_small_or_plain(args[k]) ||
                 rwpy_is_double(args[k]) || PyLong_CheckExact(args[k]);
    }
    if (split && usual && nargs == ufunc->nin)
        return rwpy_call_with_split(own->original, args, nargs);
    if (numbers || (split && !lists))
        return PyObject_Vectorcall(own->original, args, nargsf, kwnames);
    if (!small || lists || ufunc->core_enabled) {
        if (needs_care(own, args, count))
            return PyObject_Vectorcall(own->careful, args, nargsf, kwnames);
        return PyObject_Vectorcall(small ? own->original : own->usual, args, nargsf, kwnames);
    }
    if (nargs == ufunc->nin && rwpy_read_out(args + nargs, kwnames, &out) &&
        rwpy_run_small(own->original, args, out, &result))
        return result;
    return PyObject_Vectorcall(own->original, args, nargsf, kwnames);
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    static const struct {
        const char *name;
        estimate *function;
    } estimates[] = {
        {"broadcast", broadcast}, {"counts", counts}, {"matrix product", rwpy_product_size},
        {"product", product},     {"square", square},
    };
    PyObject *original = NULL, *usual = NULL, *careful = NULL;
    const char *growth = NULL;
    if (!PyArg_ParseTuple(args, "OOOs", &original, &usual, &careful, &growth))
        return NULL;
    rwpy_shortcut *shortcut = rwpy_shortcut_for_steps(original);
    stand_in *own = PyErr_Occurred() ? NULL : (stand_in *)type->tp_alloc(type, 0);
    if (!own)
        return NULL;
    own->shortcut = shortcut;
    own->vectorcall = Py_IS_TYPE(original, &PyUFunc_Type) ? call_ufunc : call_function;
    const rwpy_ufunc *ours = own->vectorcall == call_ufunc ? rwpy_builtin_for(original) : NULL;
    own->builtin = ours ? ours->handle : NULL;
    own->original = Py_NewRef(original);
    own->usual = Py_NewRef(usual);
    own->careful = Py_NewRef(careful);
    for (size_t k = 0; k < sizeof estimates / sizeof *estimates; k++)
        if (!strcmp(growth, estimates[k].name))
            own->growth = estimates[k].function;
    return (PyObject *)own;
}

static int traverse(PyObject *self, visitproc visit, void *arg) {
    const stand_in *own = (stand_in *)self;
    PyObject *held[] = {(PyObject *)Py_TYPE(self), own->original, own->usual, own->careful,
                        own->dict};
    for (size_t k = 0; k < sizeof held / sizeof(PyObject *); k++)
        Py_VISIT(held[k]);
    return 0;
}

static void dealloc(PyObject *self) {
    stand_in *own = (stand_in *)self;
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    Py_DECREF(own->original);
    Py_DECREF(own->usual);
    Py_DECREF(own->careful);
    Py_XDECREF(own->dict);
    type->tp_free(self);
    Py_DECREF(type);
}

/* So that `isinstance` takes one for a ufunc, which cannot be subclassed. */
static PyObject *get_class(PyObject *self, void *Py_UNUSED(closure)) {
    bool is_ufunc = Py_IS_TYPE(((stand_in *)self)->original, &PyUFunc_Type);
    return Py_NewRef(is_ufunc ? &PyUFunc_Type : Py_TYPE(self));
}

/* With this, `inspect` and `help` take it for a routine. Like a built-in one, it does not bind. */
static PyObject *unbound(PyObject *self, PyObject *Py_UNUSED(object), PyObject *Py_UNUSED(type)) {
    return Py_NewRef(self);
}

static PyMemberDef members[] = {
    {"_original", T_OBJECT, offsetof(stand_in, original), READONLY, NULL},
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(stand_in, vectorcall), READONLY, NULL},
    {"__dictoffset__", T_PYSSIZET, offsetof(stand_in, dict), READONLY, NULL},
    {0},
};
static PyGetSetDef properties[] = {
    {"__class__", get_class, NULL, NULL, NULL},
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {0},
};

int rwpy_init_stand_ins(PyObject *module) {
    PyType_Slot slots[] = {
        {Py_tp_new, create},        {Py_tp_call, PyVectorcall_Call},
        {Py_tp_traverse, traverse}, {Py_tp_dealloc, dealloc},
        {Py_tp_descr_get, unbound}, {Py_tp_members, members},
        {Py_tp_getset, properties}, {0},
    };
    PyType_Spec spec = {
        .name = "rankwise._core.StandIn",
        .basicsize = sizeof(stand_in),
        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
        .slots = slots,
    };
    PyObject *type = PyType_FromSpec(&spec);
    int failed = !type || PyModule_AddType(module, (PyTypeObject *)type);
    Py_XDECREF(type);
    return failed;
}
