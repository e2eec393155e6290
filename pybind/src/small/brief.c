/*
 * The usual elementwise calls on split arrays. They are brief and call nothing back, so they take
 * no lock. The ranks may differ in which they leave to the general path.
 */
#include "rankwise/brief.h"
#include "pybind/src/small/small.h"

static bool read_argument(PyObject *object, rwpy_context **ctx, rw_argument *argument) {
    *argument = (rw_argument){0};
    if (rwpy_is_array(object)) {
        argument->array = rwpy_handle(object);
        *ctx = ((rwpy_array *)object)->ctx;
    } else if (rwpy_is_double(object)) {
        argument->kind = PyFloat_CheckExact(object) ? RW_ARGUMENT_FLOAT : RW_ARGUMENT_FLOAT64;
        argument->real = PyFloat_AS_DOUBLE(object);
    } else {
        int overflow = !PyLong_CheckExact(object);
        argument->kind = RW_ARGUMENT_INT;
        argument->integer = overflow ? 0 : PyLong_AsLongLongAndOverflow(object, &overflow);
        return !overflow;
    }
    return true;
}

/* The context of the call, or NULL if it cannot be brief. `out` may be NULL. */
static rwpy_context *read_call(PyObject *const *args, int count, PyObject *out,
                               rw_argument *inputs) {
    rwpy_context *ctx = NULL;
    /* An array with a note has element views, which a write must refresh. */
    if (out && (!rwpy_is_array(out) || *rw_array_note(rwpy_handle(out))))
        return NULL;
    if (out)
        ctx = ((rwpy_array *)out)->ctx;
    for (int k = 0; k < count; k++)
        if (!read_argument(args[k], &ctx, &inputs[k]))
            return NULL;
    return ctx && !rwpy_controls() && rwpy_is_idle() && rwpy_follows_errstate(ctx) ? ctx : NULL;
}

/* Gives `out`, or else what was made. */
static PyObject *conclude(rwpy_context *ctx, rw_status status, rw_array *made, PyObject *out) {
    if (!(status ? rwpy_raise(status) : rwpy_report_new_fp(ctx)))
        return out ? Py_NewRef(out) : rwpy_new_array(ctx, made);
    rwpy_discard(made);
    return NULL;
}

bool rwpy_find_out(PyObject *const *values, PyObject *kwnames, PyObject **out) {
    *out = NULL;
    if (!rwpy_count_arguments(0, kwnames))
        return true;
    if (PyTuple_GET_SIZE(kwnames) > 1 ||
        PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(kwnames, 0), "out"))
        return false;
    bool in_tuple = PyTuple_CheckExact(values[0]) && PyTuple_GET_SIZE(values[0]) == 1;
    *out = in_tuple ? PyTuple_GET_ITEM(values[0], 0) : values[0];
    return true;
}

bool rwpy_call_brief(const rw_ufunc *ufunc, PyObject *const *args, Py_ssize_t nargs,
                     PyObject *kwnames, PyObject **result) {
    int nin = rw_ufunc_nin(ufunc);
    PyObject *out = nargs == nin + 1 ? args[nin] : NULL;
    rw_argument inputs[2];
    if (nin > 2 || (nargs != nin && !out) ||
        (kwnames && (out || !rwpy_find_out(args + nargs, kwnames, &out))))
        return false;
    rwpy_context *ctx = read_call(args, nin, out, inputs);
    rw_array *made = NULL;
    bool done = false;
    rw_status status =
        ctx ? rw_try_call(ufunc, inputs, out ? rwpy_handle(out) : NULL, &made, &done) : RW_OK;
    if (done)
        *result = conclude(ctx, status, made, out);
    return done;
}

bool rwpy_where_brief(PyObject *const *args, PyObject **result) {
    rw_argument inputs[3];
    rwpy_context *ctx = read_call(args, 3, NULL, inputs);
    rw_array *made = NULL;
    bool done = false;
    rw_status status = ctx ? rw_try_where(inputs, &made, &done) : RW_OK;
    if (done)
        *result = conclude(ctx, status, made, NULL);
    return done;
}

/* Otherwise the cast warns. */
static bool keeps_imaginary_part(const rw_array *from, const rw_dtype *to) {
    return rw_dtype_kind(rw_array_dtype(from)) != 'c' || rw_dtype_kind(to) == 'c';
}

bool rwpy_astype_brief(PyObject *array, const rw_dtype *dtype, PyObject **result) {
    rw_argument input;
    rwpy_context *ctx = read_call(&array, 1, NULL, &input);
    rw_array *made = NULL;
    bool done = false;
    if (!ctx || !keeps_imaginary_part(input.array, dtype))
        return false;
    rw_status status = rw_try_astype(input.array, dtype, &made, &done);
    if (done)
        *result = conclude(ctx, status, made, NULL);
    return done;
}

bool rwpy_assign_brief(PyObject *target, PyObject *value, int *outcome) {
    rw_argument source;
    rwpy_context *ctx = read_call(&value, 1, target, &source);
    bool done = false;
    if (!ctx ||
        (source.array && !keeps_imaginary_part(source.array, rw_array_dtype(rwpy_handle(target)))))
        return false;
    rw_status status = rw_try_assign(rwpy_handle(target), &source, &done);
    if (done)
        *outcome = status ? rwpy_raise(status) : rwpy_report_new_fp(ctx);
    return done;
}
