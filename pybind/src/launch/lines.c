/* `rankwise --profile`: a trace function that keeps an account for each line of the user's source.
 */
#include "pybind/src/launch/launch.h"

typedef struct line {
    rw_account account;
    int64_t runs;
} line;

/*
 * For each file name, None or a dict from line numbers to bytearrays, each of which holds a `line`.
 * They are never freed, since pending work points at them.
 */
static PyObject *files;

/* Borrowed, and None for a file that is not the user's. */
static PyObject *lines_of(PyFrameObject *frame, PyObject *is_users) {
    PyCodeObject *code = PyFrame_GetCode(frame);
    PyObject *lines = PyDict_GetItemWithError(files, code->co_filename);
    if (!lines && !PyErr_Occurred()) {
        PyObject *answer = PyObject_CallOneArg(is_users, (PyObject *)frame);
        PyObject *made = answer == Py_True ? PyDict_New() : answer ? Py_NewRef(Py_None) : NULL;
        lines = made ? PyDict_SetDefault(files, code->co_filename, made) : NULL;
        Py_XDECREF(made);
        Py_XDECREF(answer);
    }
    Py_DECREF(code);
    return lines;
}

static line *line_of(PyObject *lines, PyFrameObject *frame) {
    PyObject *number = PyLong_FromLong(PyFrame_GetLineNumber(frame));
    PyObject *bytes = number ? PyDict_GetItemWithError(lines, number) : NULL;
    if (!bytes && !PyErr_Occurred()) {
        PyObject *made = PyByteArray_FromStringAndSize((const char *)&(line){0}, sizeof(line));
        bytes = made ? PyDict_SetDefault(lines, number, made) : NULL;
        Py_XDECREF(made);
    }
    Py_XDECREF(number);
    return bytes ? (line *)PyByteArray_AS_STRING(bytes) : NULL;
}

/* A callback from a loop, and a call that another thread is in, stay with the line before. */
static int charge(line *to) {
    if (!rwpy_is_idle() || !rwpy_world->handle)
        return 0;
    rw_status status = rw_context_charge(rwpy_world->handle, to ? &to->account : NULL);
    return status ? rwpy_raise(status) : 0;
}

static int charge_caller(PyFrameObject *callee, PyObject *is_users) {
    PyObject *lines = Py_None;
    PyFrameObject *frame = PyFrame_GetBack(callee);
    while (frame && (lines = lines_of(frame, is_users)) == Py_None)
        Py_SETREF(frame, PyFrame_GetBack(frame));
    line *found = frame && lines ? line_of(lines, frame) : NULL;
    Py_XDECREF(frame);
    return PyErr_Occurred() ? -1 : charge(found);
}

static int trace(PyObject *is_users, PyFrameObject *frame, int event, PyObject *Py_UNUSED(value)) {
    if (event != PyTrace_CALL && event != PyTrace_LINE && event != PyTrace_RETURN)
        return 0;
    PyObject *lines = lines_of(frame, is_users);
    if (!lines)
        return -1;
    if (lines == Py_None)
        return event == PyTrace_CALL
                   ? PyObject_SetAttrString((PyObject *)frame, "f_trace_lines", Py_False)
                   : 0;
    if (event != PyTrace_LINE)
        return event == PyTrace_RETURN ? charge_caller(frame, is_users) : 0;
    line *found = line_of(lines, frame);
    if (!found)
        return -1;
    found->runs++;
    return charge(found);
}

static PyObject *start_lines(PyObject *Py_UNUSED(module), PyObject *is_users) {
    if (!files && !(files = PyDict_New()))
        return NULL;
    PyEval_SetTrace(trace, is_users);
    Py_RETURN_NONE;
}

static int append_rows(PyObject *rows, PyObject *file, PyObject *lines) {
    PyObject *number = NULL, *bytes = NULL;
    int outcome = 0;
    for (Py_ssize_t at = 0; !outcome && PyDict_Next(lines, &at, &number, &bytes);) {
        const line *each = (const line *)PyByteArray_AS_STRING(bytes);
        const rw_account *a = &each->account;
        PyObject *row = Py_BuildValue(
            "OOLdddLLLLLLN", file, number, (long long)each->runs, (double)a->time * 1e-9,
            (double)a->in_calls * 1e-9, (double)a->waiting * 1e-9, (long long)a->calls,
            (long long)a->passes, (long long)a->bytes_sent, (long long)a->elements,
            (long long)a->gathered.fallbacks, (long long)a->gathered.bytes,
            PyUnicode_DecodeFSDefault(a->gathered_for));
        outcome = row ? PyList_Append(rows, row) : -1;
        Py_XDECREF(row);
    }
    return outcome;
}

static PyObject *stop_lines(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    PyEval_SetTrace(NULL, NULL);
    PyObject *rows = charge(NULL) ? NULL : PyList_New(0), *file = NULL, *lines = NULL;
    for (Py_ssize_t at = 0; rows && files && PyDict_Next(files, &at, &file, &lines);)
        if (lines != Py_None && append_rows(rows, file, lines))
            Py_CLEAR(rows);
    return rows;
}

PyMethodDef rwpy_line_functions[] = {
    {"start_lines", start_lines, METH_O,
     "start_lines(is_users): traces this thread, in the files for whose first frame that is True."},
    {"stop_lines", stop_lines, METH_NOARGS, "A tuple for each line: see _launcher/profile.py."},
    {0},
};
