/* rankwise.Array: the type and its properties. module.c and the package add its operations. */
#include "pybind/src/types/types.h"

#include <structmember.h>

static int64_t itemsize_of(const rwpy_array *array) {
    return rw_dtype_itemsize(rw_array_dtype(array->handle));
}

static PyObject *get_shape(rwpy_array *array, void *Py_UNUSED(closure)) {
    return rwpy_tuple(rw_array_ndim(array->handle), rw_array_shape(array->handle));
}

static PyObject *get_dtype(rwpy_array *array, void *Py_UNUSED(closure)) {
    return rwpy_own_descr(array);
}

static int set_by_hook(rwpy_hook hook, PyObject *array, PyObject *value) {
    PyObject *none = value ? rwpy_call_hook(hook, "(OO)", array, value)
                           : PyErr_Format(PyExc_AttributeError, "cannot delete that of an array");
    Py_XDECREF(none);
    return none ? 0 : -1;
}

static int set_shape(PyObject *array, PyObject *value, void *Py_UNUSED(closure)) {
    return set_by_hook(RWPY_HOOK_SET_SHAPE, array, value);
}

static int set_dtype(PyObject *array, PyObject *value, void *Py_UNUSED(closure)) {
    return set_by_hook(RWPY_HOOK_SET_DTYPE, array, value);
}

static PyObject *get_ndim(rwpy_array *array, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(rw_array_ndim(array->handle));
}

static PyObject *get_size(rwpy_array *array, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(rw_array_size(array->handle));
}

static PyObject *get_itemsize(rwpy_array *array, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(itemsize_of(array));
}

static PyObject *get_nbytes(rwpy_array *array, void *Py_UNUSED(closure)) {
    return PyLong_FromUnsignedLongLong((uint64_t)rw_array_size(array->handle) *
                                       (uint64_t)itemsize_of(array));
}

static PyObject *get_split(rwpy_array *array, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(rw_array_split(array->handle));
}

static PyObject *get_counts(rwpy_array *array, void *Py_UNUSED(closure)) {
    return rwpy_tuple(rw_context_size(array->ctx->handle), rw_array_counts(array->handle));
}

static PyObject *get_offsets(rwpy_array *array, void *Py_UNUSED(closure)) {
    return rwpy_tuple(rw_context_size(array->ctx->handle), rw_array_offsets(array->handle));
}

static PyObject *get_ctx(rwpy_array *array, void *Py_UNUSED(closure)) {
    return Py_NewRef(array->ctx);
}

static PyObject *get_local(rwpy_array *array, void *Py_UNUSED(closure)) {
    return rwpy_controls() ? rwpy_refuse_on_controller("x.local") : rwpy_local_view(array);
}

static PyObject *package_key;

static bool is_text(PyObject *object, const char *text) {
    return object && PyUnicode_Check(object) && !PyUnicode_CompareWithASCIIString(object, text);
}

static bool caller_is_bmat(void) {
    PyCodeObject *code = PyFrame_GetCode(PyEval_GetFrame());
    bool found = is_text(code->co_name, "bmat");
    Py_DECREF(code);
    return found;
}

/*
 * isinstance asks for this. numpy.polynomial takes whatever is no ndarray for one number, and
 * numpy.bmat, numpy.rec and numpy.char misread it too. SciPy's iterative solvers refuse it. None
 * has a hook, so to them an Array is an ndarray.
 */
static PyObject *get_class(PyObject *array, void *Py_UNUSED(closure)) {
    PyObject *globals = PyEval_GetGlobals();
    PyObject *package = globals ? PyDict_GetItem(globals, package_key) : NULL;
    PyObject *module = globals ? PyDict_GetItemString(globals, "__name__") : NULL;
    bool as_numpy = is_text(package, "numpy.polynomial") ||
                    is_text(module, "numpy._core.records") ||
                    is_text(module, "numpy._core.defchararray") ||
                    is_text(module, "scipy.sparse.linalg._interface") ||
                    (is_text(package, "numpy.matrixlib") && caller_is_bmat());
    return Py_NewRef(as_numpy ? &PyArray_Type : Py_TYPE(array));
}

static Py_ssize_t array_length(PyObject *array) { return rw_array_shape(rwpy_handle(array))[0]; }

static PyGetSetDef properties[] = {
    {"shape", (getter)get_shape, set_shape, "The shape of the whole array.", NULL},
    {"dtype", (getter)get_dtype, set_dtype, "The NumPy dtype.", NULL},
    {"ndim", (getter)get_ndim, NULL, "The number of axes.", NULL},
    {"size", (getter)get_size, NULL, "The number of elements on all ranks together.", NULL},
    {"itemsize", (getter)get_itemsize, NULL, "The bytes in one element.", NULL},
    {"nbytes", (getter)get_nbytes, NULL, "The bytes on all ranks together.", NULL},
    {"split", (getter)get_split, NULL, "The axis that is split over the ranks.", NULL},
    {"counts", (getter)get_counts, NULL, "Each rank's number of rows on the split axis.", NULL},
    {"offsets", (getter)get_offsets, NULL, "The global index of each rank's first row.", NULL},
    {"ctx", (getter)get_ctx, NULL, "The Context that the array belongs to.", NULL},
    {"local", (getter)get_local, NULL, "A writable NumPy view of this rank's block.", NULL},
    {"__class__", get_class, NULL, NULL, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(rwpy_array, weak_references), READONLY, NULL},
    {0},
};

static PyType_Slot own_slots[] = {
    {Py_tp_doc, "An array that is split over the ranks along one axis.\n\n"
                "Make one with asarray, from_local, load, zeros and the like."},
    {Py_tp_dealloc, rwpy_dealloc_array},
    {Py_tp_hash, PyObject_HashNotImplemented},
    {Py_tp_getset, properties},
    {Py_tp_members, members},
    {Py_mp_length, array_length},
    {Py_sq_length, array_length},
    {0},
};

int rwpy_init_arrays(const PyType_Slot *const *tables) {
    PyType_Slot slots[Py_am_send + 1] = {0}; /* there are no more kinds of slot than that */
    int count = 0;
    for (const PyType_Slot *slot = own_slots; slot->slot; slot++)
        slots[count++] = *slot;
    for (size_t k = 0; tables[k]; k++)
        for (const PyType_Slot *slot = tables[k]; slot->slot; slot++)
            slots[count++] = *slot;
    /* A heap type, so that the package can attach methods written in Python. */
    PyType_Spec spec = {
        .name = "rankwise.Array",
        .basicsize = sizeof(rwpy_array),
        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
        .slots = slots,
    };
    rwpy_array_type = (PyTypeObject *)PyType_FromSpec(&spec);
    package_key = PyUnicode_InternFromString("__package__");
    return rwpy_array_type && package_key ? 0 : -1;
}
