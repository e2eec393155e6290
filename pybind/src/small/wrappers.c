/* Callables that stand for a function, and turn its results into SmallArrays. See `_core.pyi`. */
#include "pybind/src/small/small.h"

#include <structmember.h>

typedef struct wrapper {
    PyObject ob_base;
    vectorcallfunc vectorcall;
    PyObject *function, *slow, *dict, *weak_references;
    rwpy_shortcut *shortcut;
    rwpy_splitting splitting;
    int parameters; /* of a random draw: how many come before `size`, or -1 if all are lengths */
    bool begun;     /* `slow` has made a draw */
} wrapper;

static PyTypeObject function_type, method_type;
static PyObject *numpy_angle, *numpy_sinc;

bool rwpy_keeps_subclass(PyObject *function) {
    return function == numpy_angle || function == numpy_sinc;
}

static PyObject *call_wrapping(PyObject *self, PyObject *const *args, size_t nargsf,
                               PyObject *kwnames) {
    const wrapper *own = (wrapper *)self;
    Py_ssize_t nargs = PyVectorcall_NARGS(nargsf);
    PyObject *result = NULL;
    if (own->shortcut && own->shortcut(args, nargs, kwnames, &result))
        return result;
    Py_ssize_t count = rwpy_count_arguments(nargs, kwnames);
    if (rwpy_holds_split(args, count)) {
        PyObject *function = own->slow ? own->slow : own->function;
        return rwpy_holds_other_context(args, count)
                   ? PyObject_Vectorcall(function, args, nargsf, kwnames)
                   : rwpy_call_plain(function, args, nargs, kwnames, RWPY_NEVER);
    }
    if (rwpy_keeps_subclass(own->function))
        return rwpy_wrap(PyObject_Vectorcall(own->function, args, nargsf, kwnames), own->splitting);
    return rwpy_call_plain(own->function, args, nargs, kwnames, own->splitting);
}

static PyObject *call_shortcut(PyObject *self, PyObject *const *args, size_t nargsf,
                               PyObject *kwnames) {
    const wrapper *own = (wrapper *)self;
    PyObject *result = NULL;
    return own->shortcut(args, PyVectorcall_NARGS(nargsf), kwnames, &result)
               ? result
               : PyObject_Vectorcall(own->function, args, nargsf, kwnames);
}

static bool holds_ndarray(PyObject *result) {
    if (!PyTuple_Check(result) && !PyList_Check(result))
        return PyArray_CheckExact(result);
    for (Py_ssize_t i = 0; i < Py_SIZE(result); i++)
        if (PyArray_CheckExact(PySequence_Fast_ITEMS(result)[i]))
            return true;
    return false;
}

static PyObject *call_replicating(PyObject *self, PyObject *const *args, size_t nargsf,
                                  PyObject *kwnames) {
    const wrapper *own = (wrapper *)self;
    PyObject *result = NULL;
    if (own->shortcut && own->shortcut(args, PyVectorcall_NARGS(nargsf), kwnames, &result))
        return result;
    result = PyObject_Vectorcall(own->function, args, nargsf, kwnames);
    /* An array that others hold is an argument, such as `out`. */
    if (!result || Py_REFCNT(result) > 1 || !holds_ndarray(result) ||
        rwpy_holds_other_context(args, PyVectorcall_NARGS(nargsf)))
        return result;
    int wanted = rwpy_caller_wants_small();
    if (wanted < 0)
        Py_CLEAR(result);
    return wanted > 0 ? rwpy_wrap(result, RWPY_NEVER) : result;
}

static bool is_whole(PyObject *object) {
    return PyLong_CheckExact(object) || Py_IS_TYPE(object, &PyLongArrType_Type);
}

static bool are_small_lengths(PyObject *const *lengths, Py_ssize_t count) {
    double size = 1;
    for (Py_ssize_t k = 0; k < count; k++) {
        if (!is_whole(lengths[k]))
            return false;
        size *= (double)PyNumber_AsSsize_t(lengths[k], NULL);
    }
    return size < (double)rwpy_split_from;
}

/* Whether the parameters are numbers, and the size is small. `*sized` says that there is one. */
static bool is_small_draw(int parameters, PyObject *const *args, Py_ssize_t nargs,
                          PyObject *kwnames, bool *sized) {
    *sized = parameters < 0 && nargs;
    if (parameters < 0)
        return !kwnames && are_small_lengths(args, nargs);
    for (Py_ssize_t k = 0; k < rwpy_count_arguments(nargs, kwnames); k++) {
        bool is_size =
            k < nargs
                ? k == parameters
                : !PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(kwnames, k - nargs), "size");
        *sized |= is_size;
        bool usual = is_whole(args[k]) || rwpy_is_double(args[k]);
        if (is_size)
            usual = PyTuple_CheckExact(args[k])
                        ? are_small_lengths(PySequence_Fast_ITEMS(args[k]), Py_SIZE(args[k]))
                        : are_small_lengths(args + k, 1);
        if (!usual)
            return false;
    }
    return true;
}

static PyObject *call_drawing(PyObject *self, PyObject *const *args, size_t nargsf,
                              PyObject *kwnames) {
    wrapper *own = (wrapper *)self;
    Py_ssize_t first = Py_IS_TYPE(self, &method_type), nargs = PyVectorcall_NARGS(nargsf) - first;
    bool sized = false;
    int usual = own->begun && nargs >= 0 &&
                is_small_draw(own->parameters, args + first, nargs, kwnames, &sized);
    if (usual && sized && (usual = rwpy_caller_wants_small()) < 0)
        return NULL;
    PyObject *result =
        PyObject_Vectorcall(usual ? own->function : own->slow, args, nargsf, kwnames);
    own->begun |= result != NULL;
    return usual ? rwpy_wrap(result, RWPY_NEVER) : result;
}

static PyObject *create(PyTypeObject *type, vectorcallfunc call, PyObject *function, PyObject *slow,
                        rwpy_splitting splitting, rwpy_shortcut *shortcut) {
    wrapper *own = (wrapper *)type->tp_alloc(type, 0);
    if (!own)
        return NULL;
    own->vectorcall = call;
    own->function = Py_NewRef(function);
    own->slow = slow == Py_None ? NULL : Py_NewRef(slow);
    own->splitting = splitting;
    own->shortcut = shortcut;
    PyObject *functools = PyImport_ImportModule("functools");
    PyObject *same =
        functools ? PyObject_CallMethod(functools, "update_wrapper", "OO", own, function) : NULL;
    Py_XDECREF(functools);
    Py_DECREF(own);
    return same;
}

/* Takes `made`, which may be NULL. Pickle looks for it where `__module__` says. */
static PyObject *in_namespace(PyObject *made) {
    PyObject *home = made ? PyUnicode_FromString("rankwise.numpy") : NULL;
    if (!home || PyObject_SetAttrString(made, "__module__", home))
        Py_CLEAR(made);
    Py_XDECREF(home);
    return made;
}

/* These of NumPy's functions are so short that its dispatch would show. */
static rwpy_shortcut *shortcut_for(PyObject *function) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    PyObject *names = numpy ? PyModule_GetDict(numpy) : NULL;
    rwpy_shortcut *found = NULL;
    static const char *const pairs[][2] = {{"dot", "dot"},
                                           {"where", "where"},
                                           {"argmax", "Array.argmax"},
                                           {"argmin", "Array.argmin"},
                                           {"copy", "Array.copy"}};
    for (size_t k = 0; names && k < sizeof pairs / sizeof *pairs; k++)
        if (PyDict_GetItemString(names, pairs[k][0]) == function)
            found = rwpy_find_shortcut(pairs[k][1]);
    Py_XDECREF(numpy);
    return found;
}

static PyObject *wrapping(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"function", "slow", "split", NULL};
    PyObject *function = NULL, *slow = Py_None;
    int split = true;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O$p", names, &function, &slow, &split))
        return NULL;
    rwpy_shortcut *shortcut = shortcut_for(function);
    if (PyErr_Occurred())
        return NULL;
    return in_namespace(create(&function_type, call_wrapping, function, slow,
                               split ? RWPY_FOR_USER : RWPY_NEVER, shortcut));
}

static PyObject *small_method(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *function = NULL, *slow = Py_None;
    const char *name = "";
    if (!PyArg_ParseTuple(args, "O|Os", &function, &slow, &name))
        return NULL;
    return create(&method_type, call_wrapping, function, slow, RWPY_FOR_USER,
                  rwpy_find_shortcut(name));
}

static PyObject *with_shortcut(PyObject *Py_UNUSED(module), PyObject *function) {
    PyObject *name = PyObject_GetAttrString(function, "__name__");
    const char *text = name ? PyUnicode_AsUTF8(name) : NULL;
    rwpy_shortcut *shortcut = text ? rwpy_find_shortcut(text) : NULL;
    if (text && !shortcut)
        PyErr_Format(PyExc_ValueError, "there is no shortcut for %s", text);
    Py_XDECREF(name);
    return shortcut ? in_namespace(create(&function_type, call_shortcut, function, Py_None,
                                          RWPY_NEVER, shortcut))
                    : NULL;
}

static PyObject *replicating(PyObject *Py_UNUSED(module), PyObject *function) {
    PyObject *name = PyObject_GetAttrString(function, "__qualname__");
    const char *text = name ? PyUnicode_AsUTF8(name) : NULL;
    PyObject *made = text ? create(&method_type, call_replicating, function, Py_None, RWPY_NEVER,
                                   rwpy_find_shortcut(text))
                          : NULL;
    Py_XDECREF(name);
    return made;
}

static PyObject *drawing(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *function = NULL, *slow = NULL;
    int parameters = 0, is_method = 0;
    if (!PyArg_ParseTuple(args, "OOip", &function, &slow, &parameters, &is_method))
        return NULL;
    PyObject *made = create(is_method ? &method_type : &function_type, call_drawing, function, slow,
                            RWPY_NEVER, NULL);
    if (made)
        ((wrapper *)made)->parameters = parameters;
    return made;
}

static int traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(((wrapper *)self)->function);
    Py_VISIT(((wrapper *)self)->slow);
    Py_VISIT(((wrapper *)self)->dict);
    return 0;
}

static void dealloc(PyObject *self) {
    wrapper *own = (wrapper *)self;
    PyObject_GC_UnTrack(self);
    if (own->weak_references)
        PyObject_ClearWeakRefs(self);
    Py_XDECREF(own->function);
    Py_XDECREF(own->slow);
    Py_XDECREF(own->dict);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *represent(PyObject *self) { return PyObject_Repr(((wrapper *)self)->function); }

/* With this, `inspect` and `help` take it for a routine. Like a built-in one, it does not bind. */
static PyObject *unbound(PyObject *self, PyObject *Py_UNUSED(object), PyObject *Py_UNUSED(type)) {
    return Py_NewRef(self);
}

static PyObject *bound(PyObject *self, PyObject *object, PyObject *Py_UNUSED(type)) {
    return object && object != Py_None ? PyMethod_New(self, object) : Py_NewRef(self);
}

static PyObject *reduce_for_pickle(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return PyObject_GetAttrString(self, "__name__");
}

static PyMethodDef methods[] = {{"__reduce__", reduce_for_pickle, METH_NOARGS, NULL}, {0}};
static PyGetSetDef properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {0},
};

int rwpy_init_wrappers(PyObject *module) {
    function_type = method_type = (PyTypeObject){
        .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "rankwise._core.Wrapping",
        .tp_basicsize = sizeof(wrapper),
        .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
        .tp_vectorcall_offset = offsetof(wrapper, vectorcall),
        .tp_dictoffset = offsetof(wrapper, dict),
        .tp_weaklistoffset = offsetof(wrapper, weak_references),
        .tp_call = PyVectorcall_Call,
        .tp_traverse = traverse,
        .tp_dealloc = dealloc,
        .tp_repr = represent,
        .tp_descr_get = unbound,
        .tp_methods = methods,
        .tp_getset = properties,
    };
    method_type.tp_name = "rankwise._core.WrappingMethod";
    method_type.tp_flags |= Py_TPFLAGS_METHOD_DESCRIPTOR;
    method_type.tp_descr_get = bound;
    PyObject *numpy = PyImport_ImportModule("numpy");
    numpy_angle = numpy ? PyObject_GetAttrString(numpy, "angle") : NULL;
    numpy_sinc = numpy_angle ? PyObject_GetAttrString(numpy, "sinc") : NULL;
    Py_XDECREF(numpy);
    return !numpy_sinc || PyType_Ready(&method_type) || PyModule_AddType(module, &function_type);
}

PyMethodDef rwpy_wrapper_functions[] = {
    {"wrapping", RWPY_CFUNCTION(wrapping), METH_VARARGS | METH_KEYWORDS,
     "wrapping(function, slow=None, *, split=True)"},
    {"small_method", small_method, METH_VARARGS, "small_method(function, slow=None, shortcut='')"},
    {"with_shortcut", with_shortcut, METH_O, "with_shortcut(function)"},
    {"drawing", drawing, METH_VARARGS, "drawing(function, slow, parameters, is_method)"},
    {"replicating", replicating, METH_O, "replicating(function)"},
    {0},
};
