/* The tables of users' Ufuncs, and reading those of NumPy's. */
#include "pybind/src/loops/loops.h"

#include <dlfcn.h>

int rwpy_read_dtypes(const char *name, PyObject *tuple, int count, const rw_dtype **dtypes) {
    if (PyTuple_GET_SIZE(tuple) != count) {
        PyErr_Format(PyExc_ValueError, "%s: expected %d dtypes, not %zd", name, count,
                     PyTuple_GET_SIZE(tuple));
        return -1;
    }
    for (int k = 0; k < count; k++) {
        PyArray_Descr *descr = NULL;
        dtypes[k] =
            PyArray_DescrConverter(PyTuple_GET_ITEM(tuple, k), &descr) ? rwpy_dtype(descr) : NULL;
        Py_XDECREF(descr);
        if (!dtypes[k])
            return -1;
    }
    return 0;
}

int rwpy_add_loop(rwpy_ufunc *ufunc, const rw_dtype *const *dtypes, rw_loop_fn loop, void *data,
                  unsigned flags, PyObject *kept) {
    if (!ufunc->owned) {
        PyErr_Format(PyExc_ValueError, "%s.add_loop: the table of a built-in ufunc is frozen",
                     rw_ufunc_name(ufunc->handle));
        return -1;
    }
    if (PyList_Append(ufunc->kept, kept) || rwpy_lock())
        return -1;
    return rwpy_unlock_with(rw_ufunc_add_loop(ufunc->owned, dtypes, loop, data, flags));
}

static int convert_address(PyObject *object, void *address) {
    *(void **)address = PyLong_AsVoidPtr(object);
    return !PyErr_Occurred();
}

static int add_external_loop(rwpy_ufunc *ufunc, const rw_dtype *const *dtypes,
                             rwpy_external_loop *external, unsigned flags, PyObject *kept) {
    for (int k = 0; k < external->nargs; k++)
        external->itemsizes[k] = rw_dtype_itemsize(dtypes[k]);
    PyObject *capsule = rwpy_external_loop_capsule(external);
    PyObject *both = capsule ? Py_BuildValue("NO", capsule, kept) : NULL;
    int outcome = both ? rwpy_add_loop(ufunc, dtypes, rwpy_run_external_loop,
                                       PyCapsule_GetPointer(capsule, NULL), flags, both)
                       : -1;
    Py_XDECREF(both);
    return outcome;
}

static PyObject *append_loop(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_ufunc *ufunc = NULL;
    PyObject *given = NULL, *kept = NULL;
    rwpy_external_loop external = {0};
    int can_fail = 0, serial = 0, pure = 0, contiguous = 0, in_order = 0, at_once = 0;
    if (!PyArg_ParseTuple(args, "O!O!O&O&Opppppp", &rwpy_ufunc_type, &ufunc, &PyTuple_Type, &given,
                          convert_address, &external.loop, convert_address, &external.data, &kept,
                          &can_fail, &serial, &pure, &contiguous, &in_order, &at_once))
        return NULL;
    external.nin = rw_ufunc_nin(ufunc->handle);
    external.nargs = external.nin + rw_ufunc_nout(ufunc->handle);
    external.can_fail = can_fail;
    external.contiguous = contiguous && !rw_ufunc_signature(ufunc->handle);
    unsigned flags = (can_fail ? RW_LOOP_CAN_FAIL : 0) | (serial ? RW_LOOP_SERIAL : 0);
    flags |= at_once ? RW_LOOP_AT_ONCE : 0;
    /* For a contiguous loop, run_packed takes a left fold element by element. */
    flags |= in_order || external.contiguous ? RW_LOOP_IN_ORDER : 0;
    const rw_dtype *dtypes[RW_MAX_ARGS];
    if (rwpy_read_dtypes(rw_ufunc_name(ufunc->handle), given, external.nargs, dtypes) ||
        (pure ? rwpy_add_loop(ufunc, dtypes, external.loop, external.data, flags, kept)
              : add_external_loop(ufunc, dtypes, &external, flags, kept)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *add_loop(PyObject *self, PyObject *args, PyObject *keywords) {
    PyObject *function = rwpy_call_hook(RWPY_HOOK_BIND_ADD_LOOP, "(O)", self);
    PyObject *result = function ? PyObject_Call(function, args, keywords) : NULL;
    Py_XDECREF(function);
    return result;
}

static PyObject *disable_compile(PyObject *self, PyObject *Py_UNUSED(unused)) {
    rw_ufunc *handle = ((rwpy_ufunc *)self)->owned;
    if (handle && (rwpy_lock() || rwpy_unlock_with(rw_ufunc_freeze(handle))))
        return NULL;
    Py_RETURN_NONE;
}

/* Pickles by name, as a function does. Copying a Ufunc therefore gives the Ufunc itself. */
static PyObject *reduce_for_pickle(PyObject *self, PyObject *Py_UNUSED(unused)) {
    bool qualified = PyObject_HasAttrString(self, "__qualname__");
    return PyObject_GetAttrString(self, qualified ? "__qualname__" : "__name__");
}

/* Sets `*index` to -1 for no loop. Tables change only under the GIL, so it takes no lock. */
static int find_index(const rw_ufunc *handle, PyObject *given, int *index) {
    if (PyUnicode_Check(given) || !PySequence_Check(given)) {
        PyErr_Format(PyExc_TypeError, "%s.find_loop takes a sequence of one dtype for each input",
                     rw_ufunc_name(handle));
        return -1;
    }
    PyObject *tuple = PySequence_Tuple(given);
    const rw_dtype *dtypes[RW_MAX_ARGS];
    bool weak[RW_MAX_ARGS];
    int nin = rw_ufunc_nin(handle);
    int outcome = tuple ? rwpy_read_dtypes(rw_ufunc_name(handle), tuple, nin, dtypes) : -1;
    for (int k = 0; !outcome && k < nin; k++) {
        const PyTypeObject *type = (PyTypeObject *)PyTuple_GET_ITEM(tuple, k);
        weak[k] = type == &PyLong_Type || type == &PyFloat_Type || type == &PyComplex_Type;
    }
    *index = outcome ? -1 : rw_ufunc_find_loop(handle, dtypes, weak);
    Py_XDECREF(tuple);
    return outcome;
}

static PyObject *find_loop(PyObject *self, PyObject *dtypes) {
    const rw_ufunc *handle = ((rwpy_ufunc *)self)->handle;
    int index = 0;
    if (find_index(handle, dtypes, &index))
        return NULL;
    return index < 0 ? Py_NewRef(Py_None) : rwpy_loop_text(handle, index);
}

static PyObject *describe_loop(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_ufunc *ufunc = NULL;
    PyObject *given = NULL;
    int index = 0;
    if (!PyArg_ParseTuple(args, "O!O", &rwpy_ufunc_type, &ufunc, &given) ||
        find_index(ufunc->handle, given, &index))
        return NULL;
    if (index < 0)
        Py_RETURN_NONE;
    int nargs = rw_ufunc_nin(ufunc->handle) + rw_ufunc_nout(ufunc->handle);
    PyObject *descrs = rwpy_descrs(nargs, rw_ufunc_types(ufunc->handle, index));
    void *data = NULL;
    unsigned flags = 0;
    rw_loop_fn loop = rw_ufunc_loop(ufunc->handle, index, &data, &flags);
    return Py_BuildValue("NNNO", descrs, PyLong_FromVoidPtr((void *)loop), PyLong_FromVoidPtr(data),
                         flags & RW_LOOP_CAN_FAIL ? Py_True : Py_False);
}

/* This and the next are the only readers of the fields of NumPy's ufuncs. */
static PyObject *numpy_table(PyObject *Py_UNUSED(module), PyObject *args) {
    PyUFuncObject *ufunc = NULL;
    if (!PyArg_ParseTuple(args, "O!", &PyUFunc_Type, &ufunc))
        return NULL;
    PyObject *rows = PyList_New(ufunc->functions ? ufunc->ntypes : 0);
    for (int index = 0; rows && ufunc->functions && index < ufunc->ntypes; index++) {
        void *loop = (void *)ufunc->functions[index];
        PyObject *row = Py_BuildValue("NNO", PyLong_FromVoidPtr(loop),
                                      PyLong_FromVoidPtr(ufunc->data ? ufunc->data[index] : NULL),
                                      dladdr(loop, &(Dl_info){0}) ? Py_True : Py_False);
        if (row)
            PyList_SET_ITEM(rows, index, row);
        else
            Py_CLEAR(rows);
    }
    bool writes_inputs = false;
    for (int k = 0; ufunc->op_flags && k < ufunc->nin; k++)
        writes_inputs |= (ufunc->op_flags[k] & (NPY_ITER_READWRITE | NPY_ITER_WRITEONLY)) != 0;
    return Py_BuildValue("NOO", rows, ufunc->identity != PyUFunc_None ? Py_True : Py_False,
                         writes_inputs ? Py_True : Py_False);
}

static PyObject *replace_loops(PyObject *Py_UNUSED(module), PyObject *args) {
    PyUFuncObject *model = NULL;
    PyObject *rows = NULL;
    if (!PyArg_ParseTuple(args, "O!O!", &PyUFunc_Type, &model, &PyTuple_Type, &rows))
        return NULL;
    size_t count = (size_t)model->ntypes;
    void **table = PyArray_malloc(2 * count * sizeof *table); /* the loops, then their data */
    if (!table)
        return PyErr_NoMemory();
    bool read = true;
    for (size_t k = 0; read && k < count; k++) {
        PyObject *row = PyTuple_GetItem(rows, (Py_ssize_t)k);
        read = row && PyArg_ParseTuple(row, "O&O&", convert_address, &table[k], convert_address,
                                       &table[count + k]);
    }
    PyUFuncObject *ufunc =
        read ? (PyUFuncObject *)PyUFunc_FromFuncAndData(
                   (PyUFuncGenericFunction *)table, table + count, model->types, model->ntypes,
                   model->nin, model->nout, PyUFunc_None, model->name, NULL, 0)
             : NULL;
    if (!ufunc) {
        PyArray_free(table);
        return NULL;
    }
    ufunc->type_resolver = model->type_resolver;
    /* NumPy frees these two with the ufunc. */
    ufunc->ptr = table;
    ufunc->obj = Py_NewRef(model);
    return (PyObject *)ufunc;
}

static PyObject *capsule_address(PyObject *Py_UNUSED(module), PyObject *capsule) {
    if (!PyCapsule_CheckExact(capsule))
        Py_RETURN_NONE;
    const char *name = PyCapsule_GetName(capsule);
    return Py_BuildValue("Nz", PyLong_FromVoidPtr(PyCapsule_GetPointer(capsule, name)), name);
}

static PyObject *fail_loop(PyObject *Py_UNUSED(module), PyObject *exception) {
    if (!rwpy_in_external_loop)
        Py_RETURN_FALSE;
    char message[RWPY_MESSAGE_BYTES];
    PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    rwpy_describe_exception(message, sizeof message);
    rw_loop_fail(RW_ERR_KERNEL, message);
    Py_RETURN_TRUE;
}

static PyObject *walk_address(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return PyLong_FromVoidPtr((void *)rwpy_walk);
}

PyMethodDef rwpy_loops_functions[] = {
    {"append_loop", append_loop, METH_VARARGS,
     "append_loop(ufunc, dtypes, address, data, kept, can_fail, serial, pure, contiguous, "
     "in_order, at_once)"},
    {"describe_loop", describe_loop, METH_VARARGS,
     "describe_loop(ufunc, inputs)\n\nThe dtypes, address, data and can_fail of a loop, or None."},
    {"numpy_table", numpy_table, METH_VARARGS,
     "numpy_table(ufunc)\n\nIts rows of (address, data, whether a shared library has the code); "
     "whether it is reorderable; and whether it writes to inputs."},
    {"replace_loops", replace_loops, METH_VARARGS,
     "replace_loops(ufunc, rows)\n\nA copy of one of NumPy's ufuncs with these (address, data)."},
    {"capsule_address", capsule_address, METH_O, "A capsule's pointer and name, or else None."},
    {"fail_loop", fail_loop, METH_O, "Fails the loop that this thread is in; False if in none."},
    {"walk_address", walk_address, METH_NOARGS, "The address of rwpy_walk."},
    {0},
};

PyMethodDef rwpy_loops_ufunc_methods[] = {
    {"add_loop", RWPY_CFUNCTION(add_loop), METH_VARARGS | METH_KEYWORDS,
     "add_loop($self, types, pointer, *, data=None, can_fail=False, serial=False)\n--\n\n"
     "Appends a loop with NumPy's signature `(args, dimensions, steps, data)`.\n\n"
     "`types` is such as 'dd->d', or one dtype for each argument. `pointer` is a ctypes or cffi\n"
     "function, a capsule, a Numba cfunc or an address."},
    {"find_loop", find_loop, METH_O,
     "find_loop($self, dtypes, /)\n--\n\n"
     "The entry of `types` that a call with inputs of these dtypes would use, or None.\n\n"
     "`int`, `float` and `complex` stand for Python numbers."},
    {"disable_compile", disable_compile, METH_NOARGS,
     "disable_compile($self, /)\n--\n\nFreezes the table of loops, which must not be empty."},
    {"__reduce__", reduce_for_pickle, METH_NOARGS, NULL},
    {0},
};
