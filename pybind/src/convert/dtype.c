/* NumPy's dtypes and the library's. _array/dtypes.py names those that are not numbers. */
#include "pybind/src/convert/convert.h"

enum { NUMERIC = 14 };

static struct {
    const rw_dtype *dtype;
    PyArray_Descr *descr;
} numeric[NUMERIC];

static const rw_dtype *by_type_number[NPY_NTYPES_LEGACY];
static PyObject *opaque_by_descr; /* NumPy's dtype -> the address of ours */
static PyObject *descr_by_opaque; /* the reverse */

int rwpy_init_dtypes(void) {
    const struct {
        const rw_dtype *dtype;
        int number;
    } pairs[NUMERIC] = {
        {rw_float64, NPY_FLOAT64},     {rw_int64, NPY_INT64},           {rw_bool, NPY_BOOL},
        {rw_float32, NPY_FLOAT32},     {rw_int32, NPY_INT32},           {rw_int16, NPY_INT16},
        {rw_int8, NPY_INT8},           {rw_uint64, NPY_UINT64},         {rw_uint32, NPY_UINT32},
        {rw_uint16, NPY_UINT16},       {rw_uint8, NPY_UINT8},           {rw_float16, NPY_FLOAT16},
        {rw_complex64, NPY_COMPLEX64}, {rw_complex128, NPY_COMPLEX128},
    };
    for (int i = 0; i < NUMERIC; i++) {
        numeric[i].dtype = by_type_number[pairs[i].number] = pairs[i].dtype;
        numeric[i].descr = PyArray_DescrFromType(pairs[i].number);
    }
    by_type_number[NPY_LONGLONG] = rw_int64;
    by_type_number[NPY_ULONGLONG] = rw_uint64;
    opaque_by_descr = PyDict_New();
    descr_by_opaque = PyDict_New();
    return opaque_by_descr && descr_by_opaque ? 0 : -1;
}

/* `field` is an item of `dtypes.members`. The member's text lives as long as it does. */
static int read_member(PyObject *field, rw_member *member, rwpy_shape *shape) {
    PyArray_Descr *base = NULL;
    long long offset = 0;
    if (!PyArg_ParseTuple(field, "szO!O&L", &member->name, &member->title, &PyArrayDescr_Type,
                          &base, rwpy_convert_shape, shape, &offset))
        return -1;
    member->offset = offset;
    member->ndim = shape->ndim;
    member->shape = shape->extents;
    member->dtype = rwpy_stored_dtype(base);
    return member->dtype ? 0 : -1;
}

static const rw_dtype *make_record(PyObject *fields, int64_t itemsize) {
    int count = (int)PyTuple_GET_SIZE(fields), outcome = 0;
    rw_member *members = PyMem_Calloc((size_t)count + 1, sizeof(rw_member) + sizeof(rwpy_shape));
    if (!members) {
        PyErr_NoMemory();
        return NULL;
    }
    rwpy_shape *shapes = (rwpy_shape *)(members + count);
    for (int i = 0; i < count && !outcome; i++)
        outcome = read_member(PyTuple_GET_ITEM(fields, i), &members[i], &shapes[i]);
    const rw_dtype *dtype = NULL;
    rw_status status = outcome ? RW_OK : rw_dtype_record(count, members, itemsize, &dtype);
    if (status)
        rwpy_raise(status);
    PyMem_Free(members);
    return dtype;
}

/* The library's table of dtypes has a lock of its own. */
static const rw_dtype *make_opaque(PyArray_Descr *descr) {
    PyObject *description = rwpy_call_hook(RWPY_HOOK_DESCRIBE_DTYPE, "(O)", descr);
    PyObject *fields = NULL;
    const char *name = NULL;
    long long itemsize = 0, alignment = 0;
    const rw_dtype *dtype = NULL;
    if (description &&
        PyArg_ParseTuple(description, "sLLO", &name, &itemsize, &alignment, &fields)) {
        rw_status status = RW_OK;
        if (PyTuple_Check(fields))
            dtype = make_record(fields, itemsize);
        else if ((status = rw_dtype_opaque(name, itemsize, alignment, &dtype)))
            rwpy_raise(status);
    }
    Py_XDECREF(description);
    return dtype;
}

static const rw_dtype *number_of(const PyArray_Descr *descr) {
    int number = descr->type_num;
    return number >= 0 && number < NPY_NTYPES_LEGACY ? by_type_number[number] : NULL;
}

const rw_dtype *rwpy_stored_dtype(PyArray_Descr *descr) {
    if (number_of(descr) && PyDataType_ISNOTSWAPPED(descr))
        return number_of(descr);
    PyObject *address = PyDict_GetItemWithError(opaque_by_descr, (PyObject *)descr);
    if (address)
        return PyLong_AsVoidPtr(address);
    const rw_dtype *dtype = PyErr_Occurred() ? NULL : make_opaque(descr);
    address = dtype ? PyLong_FromVoidPtr((void *)dtype) : NULL;
    /* The user can rename the fields of a record, at any depth, so the key is a deep copy. */
    PyObject *key = !address ? NULL
                    : PyDataType_HASFIELDS(descr)
                        ? (PyObject *)PyArray_DescrNewByteorder(descr, NPY_IGNORE)
                        : Py_NewRef(descr);
    if (!key || PyDict_SetItem(opaque_by_descr, key, address))
        dtype = NULL;
    Py_XDECREF(key);
    Py_XDECREF(address);
    return dtype;
}

bool rwpy_is_swapped(const rw_dtype *dtype) {
    const rw_member *member = NULL;
    for (int i = 0; (member = rw_dtype_member(dtype, i)); i++)
        if (rwpy_is_swapped(member->dtype))
            return true;
    return rw_dtype_name(dtype)[0] == NPY_OPPBYTE;
}

const rw_dtype *rwpy_dtype(PyArray_Descr *descr) {
    if (number_of(descr))
        return number_of(descr);
    const rw_dtype *dtype = rwpy_stored_dtype(descr);
    if (!dtype || !rwpy_is_swapped(dtype))
        return dtype;
    PyArray_Descr *native = PyArray_DescrNewByteorder(descr, NPY_NATIVE);
    dtype = native ? rwpy_stored_dtype(native) : NULL;
    Py_XDECREF(native);
    return dtype;
}

/* A list of what `dtypes.members` gives. */
static PyObject *list_members(const rw_dtype *dtype) {
    PyObject *fields = PyList_New(0);
    const rw_member *member = NULL;
    for (int i = 0; fields && (member = rw_dtype_member(dtype, i)); i++) {
        PyArray_Descr *base = rwpy_descr(member->dtype);
        PyObject *field =
            base ? Py_BuildValue("szONL", member->name, member->title, base,
                                 rwpy_tuple(member->ndim, member->shape), (long long)member->offset)
                 : NULL;
        if (!field || PyList_Append(fields, field))
            Py_CLEAR(fields);
        Py_XDECREF(field);
    }
    return fields;
}

/* Whether the user has set the `names` of a dtype that stood for ours, at any depth. */
static bool is_renamed(PyArray_Descr *descr, const rw_dtype *dtype) {
    const rw_member *member = NULL;
    PyObject *names = PyDataType_NAMES(descr);
    for (int i = 0; names && (member = rw_dtype_member(dtype, i)); i++) {
        PyObject *name = PyTuple_GET_ITEM(names, i);
        PyObject *field = PyDict_GetItem(PyDataType_FIELDS(descr), name);
        PyArray_Descr *inner = (PyArray_Descr *)PyTuple_GET_ITEM(field, 0);
        const PyArray_ArrayDescr *subarray = PyDataType_SUBARRAY(inner);
        const char *text = PyUnicode_AsUTF8(name);
        if (!text)
            PyErr_Clear();
        if (!text || strcmp(text, member->name) != 0 ||
            is_renamed(subarray ? subarray->base : inner, member->dtype))
            return true;
    }
    return false;
}

static PyObject *rebuild(const rw_dtype *dtype) {
    return rwpy_call_hook(RWPY_HOOK_REBUILD_DTYPE, "(sLN)", rw_dtype_name(dtype),
                          (long long)rw_dtype_itemsize(dtype), list_members(dtype));
}

static PyArray_Descr *opaque_descr(const rw_dtype *dtype) {
    PyObject *address = PyLong_FromVoidPtr((void *)dtype);
    PyObject *descr = address ? PyDict_GetItemWithError(descr_by_opaque, address) : NULL;
    if (descr && is_renamed((PyArray_Descr *)descr, dtype)) {
        descr = NULL;
        PyDict_DelItem(descr_by_opaque, address);
    }
    if (!descr && !PyErr_Occurred()) {
        PyObject *made = rebuild(dtype);
        descr = made ? PyDict_SetDefault(descr_by_opaque, address, made) : NULL;
        Py_XDECREF(made);
    }
    Py_XDECREF(address);
    return (PyArray_Descr *)descr;
}

PyArray_Descr *rwpy_descr(const rw_dtype *dtype) {
    for (int i = 0; i < NUMERIC; i++)
        if (numeric[i].dtype == dtype)
            return numeric[i].descr;
    return opaque_descr(dtype);
}

PyObject *rwpy_descrs(int count, const rw_dtype *const *dtypes) {
    PyObject *tuple = PyTuple_New(count);
    for (int k = 0; tuple && k < count; k++) {
        PyObject *entry = dtypes[k] ? (PyObject *)rwpy_descr(dtypes[k]) : Py_None;
        if (entry)
            PyTuple_SET_ITEM(tuple, k, Py_NewRef(entry));
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *rwpy_own_descr(rwpy_array *array) {
    if (array->descr)
        return Py_NewRef(array->descr);
    PyArray_Descr *shared = rwpy_descr(rw_array_dtype(array->handle));
    if (!shared || !PyDataType_HASFIELDS(shared))
        return Py_XNewRef((PyObject *)shared);
    array->descr = (PyObject *)PyArray_DescrNew(shared);
    return Py_XNewRef(array->descr);
}

PyObject *rwpy_share_descr(PyObject *result, PyObject *source) {
    if (!result || !rwpy_is_array(result) || !rwpy_is_array(source))
        return result;
    rwpy_array *view = (rwpy_array *)result, *array = (rwpy_array *)source;
    const rw_dtype *dtype = rw_array_dtype(view->handle);
    if (!rw_dtype_member(dtype, 0) || dtype != rw_array_dtype(array->handle) ||
        rw_array_note(view->handle) != rw_array_note(array->handle))
        return result;
    view->descr = rwpy_own_descr(array);
    if (!view->descr)
        Py_CLEAR(result);
    return result;
}

int rwpy_follow_names(rwpy_array *array) {
    PyArray_Descr *descr = (PyArray_Descr *)array->descr;
    if (!descr || !is_renamed(descr, rw_array_dtype(array->handle)))
        return 0;
    const rw_dtype *dtype = rwpy_stored_dtype(descr);
    rw_array *renamed = NULL, *old = array->handle;
    if (!dtype || rwpy_lock() || rwpy_unlock_with(rw_field(old, dtype, 0, &renamed)))
        return -1;
    array->handle = renamed;
    rwpy_discard(old);
    return 0;
}
