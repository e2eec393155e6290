/*
 * What `_interop/libraries.py` puts in place of another library's function. A call without split
 * arrays passes through no Python frame, since libraries count frames and references for their
 * warnings.
 */
#include "pybind/src/small/small.h"

#include <structmember.h>

typedef struct guard {
    PyObject ob_base;
    vectorcallfunc vectorcall;
    PyObject *original, *for_split, *dict;
} guard;

static bool any_is_split(PyObject *const *args, Py_ssize_t count) {
    PyObject *value = NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        for (Py_ssize_t place = 0;
             PyDict_CheckExact(args[i]) && PyDict_Next(args[i], &place, NULL, &value);)
            if (rwpy_is_array(value))
                return true;
    return rwpy_holds_split(args, count);
}

static PyObject *call(PyObject *self, PyObject *const *args, size_t nargsf, PyObject *kwnames) {
    const guard *own = (guard *)self;
    bool split = any_is_split(args, rwpy_count_arguments(PyVectorcall_NARGS(nargsf), kwnames));
    return PyObject_Vectorcall(split ? own->for_split : own->original, args, nargsf, kwnames);
}

static PyObject *bind(PyObject *self, PyObject *object, PyObject *Py_UNUSED(type)) {
    return object ? PyMethod_New(self, object) : Py_NewRef(self);
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *original = NULL, *for_split = NULL;
    if (!PyArg_ParseTuple(args, "OO", &original, &for_split))
        return NULL;
    guard *own = (guard *)type->tp_alloc(type, 0);
    if (!own)
        return NULL;
    own->vectorcall = call;
    own->original = Py_NewRef(original);
    own->for_split = Py_NewRef(for_split);
    return (PyObject *)own;
}

static void dealloc(PyObject *self) {
    guard *own = (guard *)self;
    PyTypeObject *type = Py_TYPE(self);
    Py_DECREF(own->original);
    Py_DECREF(own->for_split);
    Py_XDECREF(own->dict);
    type->tp_free(self);
    Py_DECREF(type);
}

static PyObject *call_key;

static PyObject *call_through_guard(PyObject *object, PyObject *args, PyObject *keywords) {
    PyObject *method = PyObject_GenericGetAttr(object, call_key);
    PyObject *result = method ? PyObject_Call(method, args, keywords) : NULL;
    Py_XDECREF(method);
    return result;
}

/* `setattr` refuses a type that is written in C. */
static PyObject *attach(PyObject *self, PyObject *args) {
    PyTypeObject *owner = NULL;
    PyObject *name = NULL;
    if (!PyArg_ParseTuple(args, "O!U", &PyType_Type, &owner, &name) ||
        PyDict_SetItem(owner->tp_dict, name, self))
        return NULL;
    if (!PyUnicode_Compare(name, call_key))
        owner->tp_call = call_through_guard;
    PyType_Modified(owner);
    Py_RETURN_NONE;
}

static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return PyObject_GetAttrString(self, "__qualname__");
}

static PyObject *represent(PyObject *self) { return PyObject_Repr(((guard *)self)->original); }

static PyMethodDef methods[] = {
    {"attach", attach, METH_VARARGS, NULL},
    {"__reduce__", reduce, METH_NOARGS, NULL},
    {0},
};
static PyMemberDef members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(guard, vectorcall), READONLY, NULL},
    {"__dictoffset__", T_PYSSIZET, offsetof(guard, dict), READONLY, NULL},
    {0},
};
static PyGetSetDef properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {0},
};

int rwpy_init_guards(PyObject *module) {
    PyType_Slot slots[] = {
        {Py_tp_new, create},      {Py_tp_call, PyVectorcall_Call}, {Py_tp_dealloc, dealloc},
        {Py_tp_descr_get, bind},  {Py_tp_repr, represent},         {Py_tp_methods, methods},
        {Py_tp_members, members}, {Py_tp_getset, properties},      {0},
    };
    PyType_Spec spec = {
        .name = "rankwise._core.Guard",
        .basicsize = sizeof(guard),
        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
        .slots = slots,
    };
    call_key = PyUnicode_InternFromString("__call__");
    PyObject *type = call_key ? PyType_FromSpec(&spec) : NULL;
    int failed = !type || PyModule_AddType(module, (PyTypeObject *)type);
    Py_XDECREF(type);
    return failed;
}
