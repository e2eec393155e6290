/* The type SmallArray, with its indexing and `__array_function__`. */
#include "pybind/src/small/small.h"

typedef enum key_kind { BASIC, ADVANCED, SPLIT } key_kind;

static key_kind kind_of(PyObject *key) {
    bool is_tuple = PyTuple_Check(key);
    PyObject *const *entries = is_tuple ? PySequence_Fast_ITEMS(key) : &key;
    key_kind kind = BASIC;
    for (Py_ssize_t i = 0; i < (is_tuple ? PyTuple_GET_SIZE(key) : 1); i++) {
        if (rwpy_is_array(entries[i]))
            return SPLIT;
        if (!PyLong_CheckExact(entries[i]) && !PySlice_Check(entries[i]) && entries[i] != Py_None &&
            entries[i] != Py_Ellipsis && !Py_IS_TYPE(entries[i], &PyLongArrType_Type))
            kind = ADVANCED;
    }
    return kind;
}

/* The float64 that a key of Python's integers picks, or NULL for any other case. */
static double *find_double(PyArrayObject *array, PyObject *key) {
    bool is_tuple = PyTuple_CheckExact(key);
    PyObject *const *entries = is_tuple ? PySequence_Fast_ITEMS(key) : &key;
    if ((is_tuple ? PyTuple_GET_SIZE(key) : 1) != PyArray_NDIM(array) ||
        PyArray_TYPE(array) != NPY_DOUBLE || !PyArray_ISBEHAVED_RO(array))
        return NULL;
    char *place = PyArray_BYTES(array);
    for (int axis = 0; axis < PyArray_NDIM(array); axis++) {
        if (!PyLong_CheckExact(entries[axis]))
            return NULL;
        int overflow = 0;
        long index = PyLong_AsLongAndOverflow(entries[axis], &overflow);
        index += index < 0 ? PyArray_DIM(array, axis) : 0;
        if (overflow || index < 0 || index >= PyArray_DIM(array, axis))
            return NULL;
        place += index * PyArray_STRIDE(array, axis);
    }
    return (double *)place;
}

static PyObject *get_item(PyObject *self, PyObject *key) {
    const double *element = find_double((PyArrayObject *)self, key);
    if (element)
        return rwpy_new_double(element);
    key_kind kind = kind_of(key);
    PyObject *result = NULL;
    if (kind == SPLIT)
        return rwpy_take_short(self, key, &result)
                   ? result
                   : rwpy_call_hook(RWPY_HOOK_SMALL_GET_ITEM, "(OO)", self, key);
    result = PyArray_Type.tp_as_mapping->mp_subscript(self, key);
    if (kind == BASIC || !result || !rwpy_is_small(result) ||
        PyArray_SIZE((PyArrayObject *)result) < rwpy_split_from ||
        PyArray_ISOBJECT((PyArrayObject *)self))
        return result;
    return rwpy_call_hook(RWPY_HOOK_SMALL_LARGE_RESULT, "(N(O)i)", result, self, false);
}

static int set_item(PyObject *self, PyObject *key, PyObject *value) {
    if (value && rwpy_is_double(value) && rwpy_is_writable((PyArrayObject *)self)) {
        double *element = find_double((PyArrayObject *)self, key);
        if (element) {
            *element = PyFloat_AS_DOUBLE(value);
            return 0;
        }
    }
    if (!value || (kind_of(key) != SPLIT && !rwpy_holds_split(&value, 1)))
        return PyArray_Type.tp_as_mapping->mp_ass_subscript(self, key, value);
    if (rwpy_is_array(value) && kind_of(key) == BASIC) {
        PyObject *part = PyArray_Type.tp_as_mapping->mp_subscript(self, key);
        if (!part)
            return -1;
        bool done = rwpy_is_small(part) && rwpy_assign_short(part, value);
        Py_DECREF(part);
        if (done)
            return 0;
    }
    PyObject *none = rwpy_call_hook(RWPY_HOOK_SMALL_SET_ITEM, "(OOO)", self, key, value);
    Py_XDECREF(none);
    return none ? 0 : -1;
}

static PyObject *implementation_key;

static PyObject *call_unpacked(PyObject *function, PyObject *args, PyObject *keywords) {
    Py_ssize_t nargs = PyTuple_GET_SIZE(args);
    if (!PyDict_GET_SIZE(keywords))
        return rwpy_call_plain(function, PySequence_Fast_ITEMS(args), nargs, NULL, RWPY_FOR_USER);
    PyObject *names = PySequence_Tuple(keywords), *values = PyDict_Values(keywords);
    PyObject *result = NULL;
    if (names && values && !PyList_SetSlice(values, 0, 0, args))
        result =
            rwpy_call_plain(function, PySequence_Fast_ITEMS(values), nargs, names, RWPY_FOR_USER);
    Py_XDECREF(names);
    Py_XDECREF(values);
    return result;
}

static PyObject *array_function(PyObject *self, PyObject *const *args, Py_ssize_t nargs) {
    if (nargs != 4)
        return PyErr_Format(PyExc_TypeError, "__array_function__ takes 4 arguments");
    PyObject *types = args[1];
    bool usual = PyTuple_Check(types) && PyTuple_Check(args[2]) && PyDict_Check(args[3]) &&
                 !rwpy_keeps_subclass(args[0]);
    for (Py_ssize_t i = 0; usual && i < PyTuple_GET_SIZE(types); i++)
        usual = PyTuple_GET_ITEM(types, i) == (PyObject *)rwpy_small_type ||
                PyTuple_GET_ITEM(types, i) == (PyObject *)&PyArray_Type;
    /* A function that got here by `like=` has no such attribute. */
    PyObject *function = usual ? PyObject_GetAttr(args[0], implementation_key) : NULL;
    if (!function) {
        PyErr_Clear();
        return rwpy_call_hook(RWPY_HOOK_SMALL_FUNCTION, "(OOOOO)", self, args[0], types, args[2],
                              args[3]);
    }
    PyObject *result = call_unpacked(function, args[2], args[3]);
    Py_DECREF(function);
    return result;
}

static void dealloc(PyObject *self) {
    PyArray_Type.tp_dealloc(self);
    Py_DECREF(rwpy_small_type);
}

static PyMethodDef methods[] = {
    {"__array_ufunc__", RWPY_CFUNCTION(rwpy_small_array_ufunc), METH_FASTCALL | METH_KEYWORDS,
     NULL},
    {"__array_function__", RWPY_CFUNCTION(array_function), METH_FASTCALL, NULL},
    {0},
};

int rwpy_init_small_arrays(PyObject *module) {
    PyType_Slot slots[Py_am_send + 1] = {
        {Py_tp_doc, "An ndarray that is whole on every rank, and can meet split arrays.\n\n"
                    "It takes them as indices and as values to assign. A large result made from\n"
                    "small arrays, such as `x[:, None] * y`, is split."},
        {Py_tp_dealloc, dealloc},
        {Py_tp_methods, methods},
        {Py_mp_subscript, get_item},
        {Py_mp_ass_subscript, set_item},
    };
    int count = 0;
    while (slots[count].slot)
        count++;
    for (const PyType_Slot *slot = rwpy_small_operator_slots; slot->slot; slot++)
        slots[count++] = *slot;
    /* It adds no field to ndarray, which rwpy_as_small relies on. */
    PyType_Spec spec = {
        .name = "rankwise._core.SmallArray", .flags = Py_TPFLAGS_DEFAULT, .slots = slots};
    rwpy_small_type = (PyTypeObject *)PyType_FromSpecWithBases(&spec, (PyObject *)&PyArray_Type);
    implementation_key = PyUnicode_InternFromString("_implementation");
    return !rwpy_small_type || !implementation_key || rwpy_init_small_operators() ||
           PyModule_AddType(module, rwpy_small_type);
}

static PyObject *get_split_from(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return PyLong_FromSsize_t(rwpy_split_from);
}

static PyObject *set_split_from(PyObject *Py_UNUSED(module), PyObject *count) {
    Py_ssize_t value = PyNumber_AsSsize_t(count, NULL);
    if (value == -1 && PyErr_Occurred())
        return NULL;
    rwpy_split_from = value;
    Py_RETURN_NONE;
}

static PyObject *give_small_results(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    rwpy_gives_small_results = true;
    Py_RETURN_NONE;
}

PyMethodDef rwpy_small_functions[] = {
    {"split_from", get_split_from, METH_NOARGS, "The elements from which a new array is split."},
    {"set_split_from", set_split_from, METH_O, "set_split_from(count)"},
    {"give_small_results", give_small_results, METH_NOARGS,
     "From now on, the user's code gets replicated results as SmallArrays."},
    {0},
};
