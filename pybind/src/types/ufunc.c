/* rankwise.Ufunc: the type, its attributes and the built-in ones. */
#include "pybind/src/types/types.h"

static PyObject *by_name;  /* the built-in ufuncs */
static PyObject *by_numpy; /* the same, keyed by NumPy's */
static vectorcallfunc call_ufunc;

static void free_ufunc(void *handle) { rw_ufunc_free(handle); }

/* Takes `owned`, which may be NULL, even on failure. */
static rwpy_ufunc *wrap(PyTypeObject *type, const rw_ufunc *handle, rw_ufunc *owned) {
    rwpy_ufunc *ufunc = (rwpy_ufunc *)type->tp_alloc(type, 0);
    if (!ufunc) {
        rwpy_when_idle(free_ufunc, owned);
        return NULL;
    }
    ufunc->vectorcall = call_ufunc;
    ufunc->handle = handle;
    ufunc->owned = owned;
    return ufunc;
}

rwpy_ufunc *rwpy_create_ufunc(PyTypeObject *type, const char *name, int nin, int nout,
                              rw_ufunc_options options) {
    PyObject *kept = PyList_New(0);
    if (!kept)
        return NULL;
    options.size = sizeof options;
    options.release = rwpy_drop_later;
    options.owner = kept;
    rw_ufunc *handle = NULL;
    rw_status status = rw_ufunc_create(name, nin, nout, &options, &handle);
    if (status) {
        Py_DECREF(kept);
        rwpy_raise(status);
        return NULL;
    }
    rwpy_ufunc *ufunc = wrap(type, handle, handle);
    if (ufunc)
        ufunc->kept = Py_NewRef(kept);
    return ufunc;
}

static PyObject *ufunc_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"name", "nin", "nout", "identity", "algebra", "signature", NULL};
    const char *name = NULL;
    int nin = 0, nout = 0, algebra_number = 0;
    PyObject *identity = Py_None, *algebra = Py_None;
    rw_ufunc_options options = {0};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "sii|OOz:Ufunc", names, &name, &nin, &nout,
                                     &identity, &algebra, &options.signature))
        return NULL;
    PyObject *read = rwpy_call_hook(RWPY_HOOK_READ_ALGEBRA, "(OO)", identity, algebra);
    bool valid = read && PyArg_ParseTuple(read, "Oi", &identity, &algebra_number);
    options.algebra = (rw_algebra)algebra_number;
    if (valid && PyArray_Check(identity)) {
        options.identity = PyArray_DATA((PyArrayObject *)identity);
        options.identity_dtype = rwpy_dtype(PyArray_DESCR((PyArrayObject *)identity));
        valid = options.identity_dtype != NULL;
    }
    rwpy_ufunc *ufunc = valid ? rwpy_create_ufunc(type, name, nin, nout, options) : NULL;
    Py_XDECREF(read);
    return (PyObject *)ufunc;
}

static void ufunc_dealloc(PyObject *self) {
    rwpy_ufunc *ufunc = (rwpy_ufunc *)self;
    rwpy_when_idle(free_ufunc, ufunc->owned);
    Py_XDECREF(ufunc->numpy);
    Py_XDECREF(ufunc->kept);
    Py_TYPE(self)->tp_free(self);
}

rwpy_ufunc *rwpy_builtin(const char *name) {
    PyObject *ufunc = PyDict_GetItemString(by_name, name);
    if (!ufunc)
        PyErr_Format(PyExc_TypeError, "rankwise has no ufunc '%s'", name);
    return (rwpy_ufunc *)ufunc;
}

rwpy_ufunc *rwpy_builtin_for(PyObject *numpy_ufunc) {
    return (rwpy_ufunc *)PyDict_GetItem(by_numpy, numpy_ufunc);
}

static PyObject *get_name(rwpy_ufunc *ufunc, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(rw_ufunc_name(ufunc->handle));
}

static PyObject *get_nin(rwpy_ufunc *ufunc, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(rw_ufunc_nin(ufunc->handle));
}

static PyObject *get_nout(rwpy_ufunc *ufunc, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(rw_ufunc_nout(ufunc->handle));
}

static PyObject *get_nargs(rwpy_ufunc *ufunc, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(rw_ufunc_nin(ufunc->handle) + rw_ufunc_nout(ufunc->handle));
}

static PyObject *get_ntypes(rwpy_ufunc *ufunc, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(rw_ufunc_ntypes(ufunc->handle));
}

PyObject *rwpy_loop_text(const rw_ufunc *handle, int index) {
    const rw_dtype *const *dtypes = rw_ufunc_types(handle, index);
    int nin = rw_ufunc_nin(handle);
    char text[RW_MAX_ARGS + 2];
    Py_ssize_t length = 0;
    for (int k = 0; k < nin + rw_ufunc_nout(handle); k++) {
        const PyArray_Descr *descr = rwpy_descr(dtypes[k]);
        if (!descr)
            return NULL;
        if (k == nin) {
            text[length++] = '-';
            text[length++] = '>';
        }
        text[length++] = descr->type;
    }
    return PyUnicode_FromStringAndSize(text, length);
}

static PyObject *get_types(rwpy_ufunc *ufunc, void *Py_UNUSED(closure)) {
    int count = rw_ufunc_ntypes(ufunc->handle);
    PyObject *types = PyList_New(count);
    for (int index = 0; types && index < count; index++) {
        PyObject *text = rwpy_loop_text(ufunc->handle, index);
        if (text)
            PyList_SET_ITEM(types, index, text);
        else
            Py_CLEAR(types);
    }
    return types;
}

static PyObject *get_identity(rwpy_ufunc *ufunc, void *Py_UNUSED(closure)) {
    const rw_dtype *dtype = NULL;
    const void *identity = rw_ufunc_identity(ufunc->handle, &dtype);
    if (!identity)
        Py_RETURN_NONE;
    PyArray_Descr *descr = rwpy_descr(dtype);
    PyObject *array = descr ? PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(descr),
                                                   0, NULL, NULL, (void *)identity, 0, NULL)
                            : NULL;
    /* The fields of a record may be views. */
    PyObject *copy = array ? PyArray_NewCopy((PyArrayObject *)array, NPY_CORDER) : NULL;
    PyObject *value = copy ? PyObject_CallMethod(copy, "item", NULL) : NULL;
    Py_XDECREF(copy);
    Py_XDECREF(array);
    return value;
}

static PyObject *get_signature(rwpy_ufunc *ufunc, void *Py_UNUSED(closure)) {
    return Py_BuildValue("z", rw_ufunc_signature(ufunc->handle));
}

/* Numba asks for this when it meets an object of a type that it does not know. */
static PyObject *get_numba_type(PyObject *self, void *Py_UNUSED(closure)) {
    if (!PyDict_GetItemString(PyImport_GetModuleDict(), "numba"))
        return PyErr_Format(PyExc_AttributeError, "_numba_type_ needs Numba to be imported");
    return rwpy_call_hook(RWPY_HOOK_NUMBA_TYPE, "(O)", self);
}

static PyObject *ufunc_repr(PyObject *self) {
    return PyUnicode_FromFormat("<rankwise.Ufunc '%s'>",
                                rw_ufunc_name(((rwpy_ufunc *)self)->handle));
}

static PyGetSetDef properties[] = {
    {"__name__", (getter)get_name, NULL, NULL, NULL},
    {"nin", (getter)get_nin, NULL, "The number of inputs.", NULL},
    {"nout", (getter)get_nout, NULL, "The number of outputs.", NULL},
    {"nargs", (getter)get_nargs, NULL, "The number of inputs and outputs together.", NULL},
    {"ntypes", (getter)get_ntypes, NULL, "The number of loops.", NULL},
    {"types", (getter)get_types, NULL, "Each loop's dtypes, such as 'dd->d'.", NULL},
    {"identity", (getter)get_identity, NULL, "What an empty reduction gives, or None.", NULL},
    {"signature", (getter)get_signature, NULL, "The core signature, or None.", NULL},
    {"_numba_type_", get_numba_type, NULL, NULL, NULL},
    {0},
};

PyTypeObject rwpy_ufunc_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "rankwise.Ufunc",
    .tp_doc = "Ufunc(name, nin, nout, identity=None, algebra=None, signature=None)\n--\n\n"
              "A ufunc that runs over ranks and threads, with the arguments of numpy.ufunc.\n\n"
              "A new one has no loops: see add_loop. `algebra` says what a reduction may do:\n"
              "'commutative' (the default with an identity), 'associative' or 'sequential'.\n"
              "`signature` is the core signature of a generalised ufunc.",
    .tp_basicsize = sizeof(rwpy_ufunc),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(rwpy_ufunc, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_new = ufunc_new,
    .tp_dealloc = ufunc_dealloc,
    .tp_repr = ufunc_repr,
    .tp_getset = properties,
};

static int add_builtin(const rw_ufunc *handle, PyObject *numpy_names) {
    rwpy_ufunc *ufunc = wrap(&rwpy_ufunc_type, handle, NULL);
    if (!ufunc)
        return -1;
    const char *name = rw_ufunc_name(handle);
    int outcome = PyDict_SetItemString(by_name, name, (PyObject *)ufunc);
    /* An older NumPy lacks some of them. */
    ufunc->numpy = Py_XNewRef(PyDict_GetItemString(numpy_names, name));
    if (!outcome && ufunc->numpy)
        outcome = PyDict_SetItem(by_numpy, ufunc->numpy, (PyObject *)ufunc);
    Py_DECREF(ufunc);
    return outcome;
}

int rwpy_init_ufuncs(PyObject *module, vectorcallfunc call) {
    call_ufunc = call;
    if (PyType_Ready(&rwpy_ufunc_type) || !(by_name = PyDict_New()) || !(by_numpy = PyDict_New()))
        return -1;
    PyObject *umath = PyImport_ImportModule("numpy._core._multiarray_umath");
    int outcome = umath ? PyModule_AddObjectRef(module, "ufuncs", by_name) : -1;
    for (int index = 0; !outcome && rw_builtin_at(index); index++)
        outcome = add_builtin(rw_builtin_at(index), PyModule_GetDict(umath));
    Py_XDECREF(umath);
    return outcome;
}
