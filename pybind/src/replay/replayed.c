/* A function or method that every rank runs if the controller calls it. See `_runtime/replay.py`.
 */
#include "pybind/src/replay/replay.h"

#include <structmember.h>

typedef struct replayed {
    PyObject ob_base;
    vectorcallfunc vectorcall;
    PyObject *function, *dict;
    unsigned traits;
} replayed;

static PyObject *call(PyObject *self, PyObject *const *args, size_t nargsf, PyObject *kwnames) {
    const replayed *own = (replayed *)self;
    PyObject *result = NULL;
    if (rwpy_controls() &&
        rwpy_replay(self, args, PyVectorcall_NARGS(nargsf), kwnames, own->traits, &result))
        return result;
    return PyObject_Vectorcall(own->function, args, nargsf, kwnames);
}

static PyObject *bind(PyObject *self, PyObject *object, PyObject *Py_UNUSED(type)) {
    return object ? PyMethod_New(self, object) : Py_NewRef(self);
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *function = NULL;
    unsigned traits = 0;
    if (!PyArg_ParseTuple(args, "OI", &function, &traits))
        return NULL;
    replayed *own = (replayed *)type->tp_alloc(type, 0);
    if (!own)
        return NULL;
    own->vectorcall = call;
    own->function = Py_NewRef(function);
    own->traits = traits | (PyFunction_Check(function) ? RWPY_IN_PYTHON : 0);
    return (PyObject *)own;
}

static void dealloc(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    Py_DECREF(((replayed *)self)->function);
    Py_XDECREF(((replayed *)self)->dict);
    type->tp_free(self);
    Py_DECREF(type);
}

/* `setattr` refuses a type that is written in C. */
static PyObject *set_attribute(PyObject *Py_UNUSED(module), PyObject *args) {
    PyTypeObject *owner = NULL;
    PyObject *name = NULL, *value = NULL;
    if (!PyArg_ParseTuple(args, "O!UO", &PyType_Type, &owner, &name, &value) ||
        PyDict_SetItem(owner->tp_dict, name, value))
        return NULL;
    PyType_Modified(owner);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"set_attribute", set_attribute, METH_VARARGS, "set_attribute(type, name, value)"},
    {0},
};

static PyMemberDef members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(replayed, vectorcall), READONLY, NULL},
    {"__dictoffset__", T_PYSSIZET, offsetof(replayed, dict), READONLY, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {0},
};

int rwpy_init_replayed(PyObject *module) {
    PyType_Slot slots[] = {
        {Py_tp_new, create},
        {Py_tp_call, PyVectorcall_Call},
        {Py_tp_dealloc, dealloc},
        {Py_tp_descr_get, bind},
        {Py_tp_members, members},
        {Py_tp_getset, properties},
        {0},
    };
    PyType_Spec spec = {
        .name = "rankwise._core.Replayed",
        .basicsize = sizeof(replayed),
        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
        .slots = slots,
    };
    PyObject *type = PyType_FromSpec(&spec);
    int failed = !type || PyModule_AddType(module, (PyTypeObject *)type) ||
                 PyModule_AddFunctions(module, functions);
    Py_XDECREF(type);
    return failed;
}
