/* Indexing and assignment. Names of fields go to `_array/indexing.py`. */
#include "pybind/src/ops/ops.h"
#include "pybind/src/replay/replay.h"
#include "pybind/src/small/small.h"
#include "rankwise/select.h"

#include <numpy/arrayscalars.h>

/* Every axis may be dropped and as many added, around one ellipsis. */
enum { MAX_ENTRIES = 2 * RW_MAX_DIMS + 1 };

typedef struct basic_key {
    int count;
    int integers, ellipses;
    rw_index entries[MAX_ENTRIES];
} basic_key;

typedef enum reading { FAILED = -1, BASIC, NOT_BASIC } reading;

static reading read_slice(PyObject *slice, rw_index *entry) {
    /* Bounds that are left out come back as the extremes, which clip to the same range. */
    Py_ssize_t start = 0, stop = 0, step = 0;
    if (PySlice_Unpack(slice, &start, &stop, &step))
        return FAILED;
    const PySliceObject *given = (const PySliceObject *)slice;
    entry->kind = RW_INDEX_SLICE;
    entry->start = given->start == Py_None ? RW_OPEN : Py_MAX(start, RW_OPEN + 1);
    entry->stop = given->stop == Py_None ? RW_OPEN : Py_MAX(stop, RW_OPEN + 1);
    entry->step = step;
    return BASIC;
}

static bool is_integer(PyObject *object) {
    return PyIndex_Check(object) && !PyArray_Check(object) && !rwpy_is_array(object) &&
           !PyBool_Check(object) && !PyArray_IsScalar(object, Bool);
}

static reading read_entry(PyObject *object, basic_key *key) {
    rw_index *entry = &key->entries[key->count++];
    memset(entry, 0, sizeof *entry); /* the padding too, since keys are compared as bytes */
    if (PySlice_Check(object))
        return read_slice(object, entry);
    if (object == Py_None || object == Py_Ellipsis) {
        entry->kind = object == Py_None ? RW_INDEX_NEW_AXIS : RW_INDEX_ELLIPSIS;
        key->ellipses += object == Py_Ellipsis;
        return BASIC;
    }
    if (!is_integer(object))
        return NOT_BASIC;
    key->integers++;
    entry->kind = RW_INDEX_INTEGER;
    entry->start = PyNumber_AsSsize_t(object, PyExc_IndexError);
    return entry->start == -1 && PyErr_Occurred() ? FAILED : BASIC;
}

static reading read_key(PyObject *object, basic_key *key) {
    key->count = key->integers = key->ellipses = 0;
    if (!PyTuple_Check(object))
        return read_entry(object, key);
    if (PyTuple_GET_SIZE(object) > MAX_ENTRIES) {
        PyErr_SetString(PyExc_IndexError, "too many indices for array");
        return FAILED;
    }
    reading outcome = BASIC;
    for (Py_ssize_t i = 0; outcome == BASIC && i < PyTuple_GET_SIZE(object); i++)
        outcome = read_entry(PyTuple_GET_ITEM(object, i), key);
    return outcome;
}

static Py_ssize_t key_bytes(const basic_key *key) {
    return key->count * (Py_ssize_t)sizeof *key->entries;
}

static bool picks_element(const rwpy_array *array, const basic_key *key) {
    return key->integers == rw_array_ndim(array->handle) && key->ellipses <= 1 &&
           key->count == key->integers + key->ellipses;
}

/* A view computes nothing and sends nothing, so it only has to wait for other threads' calls. */
static PyObject *view_of(rwpy_array *array, const basic_key *key) {
    bool locks = !rwpy_is_idle();
    if (locks && rwpy_lock())
        return NULL;
    rw_array *view = NULL;
    rw_status status = rw_slice(array->handle, key->count, key->entries, &view);
    if (locks ? rwpy_unlock_with(status) : status && rwpy_raise(status))
        return NULL;
    return rwpy_share_descr(rwpy_result(array->ctx, view, true), (PyObject *)array);
}

static PyObject *slice(rwpy_array *array, const basic_key *key) {
    rw_array *result = NULL;
    if (rwpy_follow_names(array))
        return NULL;
    if (!picks_element(array, key))
        return view_of(array, key);
    rwpy_call call;
    rwpy_begin_in(&call, array->ctx);
    call.slow = true;
    call.keep_0d = key->ellipses > 0;
    if (rwpy_enter(&call))
        return NULL;
    rw_status status = rw_slice(array->handle, key->count, key->entries, &result);
    return rwpy_finish(&call, status, result, NULL);
}

/* A list, a bool or the like as the NumPy array that NumPy would index with. */
static PyObject *as_index_array(PyObject *object) {
    if (rwpy_is_array(object))
        return Py_NewRef(object);
    PyObject *adapted = rwpy_adapt(object);
    if (!adapted)
        return NULL;
    PyArrayObject *array =
        (PyArrayObject *)PyArray_FromAny(adapted, NULL, 0, 0, NPY_ARRAY_ENSUREARRAY, NULL);
    Py_DECREF(adapted);
    if (!array || PyArray_ISBOOL(array) || PyArray_ISINTEGER(array))
        return (PyObject *)array;
    PyObject *result = NULL;
    if (PyArray_Check(object))
        PyErr_SetString(PyExc_IndexError,
                        "arrays used as indices must be of integer (or boolean) type");
    else if (PyArray_SIZE(array))
        PyErr_SetString(PyExc_IndexError,
                        "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and "
                        "integer or boolean arrays are valid indices");
    else
        result = PyArray_Cast(array, NPY_INT64);
    Py_DECREF(array);
    return result;
}

/* Gives the number of entries. A failure is left in `call`. */
static int read_selectors(rwpy_call *call, PyObject *object, rw_selector *selectors) {
    basic_key key = {0};
    bool is_tuple = PyTuple_Check(object);
    int count = is_tuple ? (int)PyTuple_GET_SIZE(object) : 1;
    for (int i = 0; i < count && !call->failed; i++) {
        PyObject *entry = is_tuple ? PyTuple_GET_ITEM(object, i) : object;
        reading outcome = read_entry(entry, &key);
        PyObject *array = outcome == NOT_BASIC ? as_index_array(entry) : NULL;
        call->failed = outcome != BASIC && !array;
        selectors[i] = (rw_selector){rwpy_input(call, array, RWPY_STRONG), key.entries[i]};
        Py_XDECREF(array);
    }
    call->keep_0d = key.ellipses > 0;
    return count;
}

static bool is_record(PyObject *element) {
    return PyArray_IsScalar(element, Void) &&
           PyDataType_HASFIELDS((PyArray_Descr *)((PyVoidScalarObject *)element)->descr);
}

static PyObject *get_selected(PyObject *self, PyObject *object) {
    rwpy_call call;
    rw_selector selectors[MAX_ENTRIES];
    rwpy_begin(&call, (PyObject *[]){self, object}, 2);
    rw_array *array = rwpy_stored(&call, self), *result = NULL;
    int count = read_selectors(&call, object, selectors);
    if (rwpy_enter(&call))
        return NULL;
    rw_status status = rw_select(array, count, selectors, &result);
    PyObject *selected = rwpy_finish(&call, status, result, NULL);
    /* NumPy takes index arrays without axes for integers, if there is nothing else. */
    if (selected && is_record(selected))
        Py_SETREF(selected,
                  rwpy_call_hook(RWPY_HOOK_ELEMENT_VIEW, "(OOO)", self, object, selected));
    return selected;
}

static int set_selected(PyObject *self, PyObject *object, PyObject *value) {
    PyObject *prepared = rwpy_value_for(self, value);
    if (!prepared)
        return -1;
    rwpy_call call;
    rw_selector selectors[MAX_ENTRIES];
    rwpy_begin(&call, &self, 1);
    rw_array *target = rwpy_output(&call, self);
    rw_array *source = rwpy_source_for(&call, target, prepared);
    int count = read_selectors(&call, object, selectors);
    int outcome = rwpy_enter(&call)
                      ? -1
                      : rwpy_leave(&call, rw_assign_selected(target, count, selectors, source));
    Py_DECREF(prepared);
    return outcome;
}

static bool names_fields(PyObject *array, PyObject *key) {
    if (PyList_Check(key) && PyList_GET_SIZE(key))
        key = PyList_GET_ITEM(key, 0);
    return PyUnicode_Check(key) && rw_dtype_kind(rw_array_dtype(rwpy_handle(array))) == 'V';
}

static int set_fields(PyObject *self, PyObject *key, PyObject *value) {
    PyObject *none = rwpy_call_hook(RWPY_HOOK_SET_FIELDS, "(OOO)", self, key, value);
    Py_XDECREF(none);
    return none ? 0 : -1;
}

/* A key of integers and slices with a slice among them always gives a view. */
static unsigned traits_of(PyObject *key) {
    bool is_tuple = PyTuple_CheckExact(key), has_slice = false;
    PyObject *const *entries = is_tuple ? PySequence_Fast_ITEMS(key) : &key;
    for (Py_ssize_t i = 0; i < (is_tuple ? PyTuple_GET_SIZE(key) : 1); i++) {
        has_slice |= PySlice_Check(entries[i]);
        if (!PySlice_Check(entries[i]) && !PyLong_CheckExact(entries[i]) && entries[i] != Py_None &&
            entries[i] != Py_Ellipsis)
            return 0;
    }
    return has_slice ? RWPY_MAKES_VIEW : 0;
}

static PyObject *get_item(PyObject *self, PyObject *object) {
    PyObject *result = NULL;
    if (rwpy_controls() && rwpy_replay(rwpy_getitem, (PyObject *[]){self, object}, 2, NULL,
                                       traits_of(object), &result))
        return result;
    if (rwpy_get_element(self, object, &result))
        return result;
    basic_key key;
    reading outcome = read_key(object, &key);
    if (outcome == NOT_BASIC && names_fields(self, object))
        return rwpy_call_hook(RWPY_HOOK_GET_FIELDS, "(OO)", self, object);
    if (outcome == NOT_BASIC)
        return rwpy_take_short(self, object, &result) ? result : get_selected(self, object);
    result = outcome == BASIC ? slice((rwpy_array *)self, &key) : NULL;
    if (result && rwpy_is_array(result)) {
        rwpy_array *view = (rwpy_array *)result;
        view->parent = ((rwpy_array *)self)->serial;
        view->index = PyBytes_FromStringAndSize((const char *)key.entries, key_bytes(&key));
        if (!view->index)
            Py_CLEAR(result);
    } else if (result && (PyArray_Check(result) || is_record(result))) {
        Py_SETREF(result, rwpy_call_hook(RWPY_HOOK_ELEMENT_VIEW, "(OOO)", self, object, result));
    }
    return result;
}

/* `x[key] += y` ends with `x[key] = view`, where the view has been updated in place already. */
static bool is_own_view(const rwpy_array *array, const basic_key *key, PyObject *value) {
    const rwpy_array *view = (const rwpy_array *)value;
    return rwpy_is_array(value) && view->parent == array->serial &&
           rw_array_writable(array->handle) && PyBytes_GET_SIZE(view->index) == key_bytes(key) &&
           memcmp(PyBytes_AS_STRING(view->index), key->entries, (size_t)key_bytes(key)) == 0;
}

/* One element read from a split array is a copy; slices of length 1 give a view of it. */
static int widen_integers(const rwpy_array *array, basic_key *key) {
    const int64_t *shape = rw_array_shape(array->handle);
    int axis = 0;
    for (int i = 0; i < key->count; i++) {
        rw_index *entry = &key->entries[i];
        if (entry->kind != RW_INDEX_INTEGER)
            continue;
        if (entry->start < -shape[axis] || entry->start >= shape[axis]) {
            PyErr_Format(PyExc_IndexError, "index %lld is out of bounds for axis %d with size %lld",
                         (long long)entry->start, axis, (long long)shape[axis]);
            return -1;
        }
        int64_t start = entry->start < 0 ? entry->start + shape[axis] : entry->start;
        *entry = (rw_index){RW_INDEX_SLICE, start, start + 1, 1};
        axis++;
    }
    key->integers = 0;
    return 0;
}

/* NumPy writes a list item by item, and those may be views that only the controller has. */
static bool set_on_every_rank(PyObject *self, PyObject *object, PyObject *value, int *outcome) {
    basic_key key;
    bool has_views = (PyList_Check(value) || PyTuple_Check(value)) && rwpy_holds_split(&value, 1);
    reading kind = has_views ? read_key(object, &key) : NOT_BASIC;
    PyObject *result = NULL;
    if (kind == BASIC && !picks_element((rwpy_array *)self, &key)) {
        result = get_item(self, object);
        *outcome = result ? rwpy_assign(result, value) : -1;
    } else if (kind == FAILED || rwpy_replay(rwpy_setitem, (PyObject *[]){self, object, value}, 3,
                                             NULL, 0, &result)) {
        *outcome = result ? 0 : -1;
    } else {
        return false;
    }
    Py_XDECREF(result);
    return true;
}

static int set_item(PyObject *self, PyObject *object, PyObject *value) {
    if (!value) {
        PyErr_SetString(PyExc_ValueError, "cannot delete array elements");
        return -1;
    }
    int assigned = 0;
    if (rwpy_controls() && set_on_every_rank(self, object, value, &assigned))
        return assigned;
    if (rwpy_set_element(self, object, value, &assigned))
        return assigned;
    rwpy_array *array = (rwpy_array *)self;
    basic_key key;
    reading outcome = read_key(object, &key);
    if (outcome == NOT_BASIC)
        return (names_fields(self, object) ? set_fields : set_selected)(self, object, value);
    bool to_element = outcome == BASIC && picks_element(array, &key);
    bool as_scalar = to_element && !key.ellipses;
    if (outcome == FAILED || (to_element && widen_integers(array, &key)))
        return -1;
    if (is_own_view(array, &key, value))
        return 0;
    /* NumPy converts a masked scalar as it would a number, so it is NaN in an array of floats. */
    PyObject *source = as_scalar && rwpy_is_masked(value)
                           ? rwpy_packed(value, rwpy_descr(rw_array_dtype(array->handle)))
                           : Py_NewRef(value);
    PyObject *target = source ? slice(array, &key) : NULL;
    if (!target || !rwpy_is_array(target) || !rwpy_assign_short(target, source))
        assigned = target ? rwpy_assign(target, source) : -1;
    Py_XDECREF(target);
    Py_XDECREF(source);
    return assigned;
}

/* With this slot an Array is a sequence. pandas takes any other type with __float__ for a scalar.
 */
static PyObject *get_row(PyObject *array, Py_ssize_t row) {
    PyObject *key = PyLong_FromSsize_t(row < 0 ? row - PyObject_Length(array) : row);
    PyObject *result = key ? PyObject_GetItem(array, key) : NULL;
    Py_XDECREF(key);
    return result;
}

static PyObject *select_from(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *table = NULL, *key = NULL;
    if (!PyArg_ParseTuple(args, "O!O!", &PyArray_Type, &table, &PyTuple_Type, &key))
        return NULL;
    return PyTuple_GET_SIZE(key) > MAX_ENTRIES
               ? PyErr_Format(PyExc_IndexError, "too many indices for array")
               : get_selected(table, key);
}

PyMethodDef rwpy_index_functions[] = {
    {"select", select_from, METH_VARARGS, "select(table, key): a NumPy array at split indices."},
    {0},
};

PyType_Slot rwpy_index_slots[] = {
    {Py_sq_item, get_row},
    {Py_mp_subscript, get_item},
    {Py_mp_ass_subscript, set_item},
    {0},
};
