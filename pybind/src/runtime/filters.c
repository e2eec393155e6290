#include "pybind/src/runtime/filters.h"

/* As in _runtime/filters.py: the first fields of a Policy, and the values of its scope. */
enum { IGNORED, URGENT, SCOPE };
enum { ANYWHERE, BY_MODULE, BY_LINE };

static PyObject *warnings_globals, *filters_key, *showwarning_key, *name_key;

/* The latest policy, and all that it was made from. */
static struct {
    PyObject *policy, *filters, *entries, *showwarning, *module;
    long scope;
    int line;
} latest;

int rwpy_init_filters(void) {
    PyObject *warnings = PyImport_ImportModule("warnings");
    warnings_globals = warnings ? Py_NewRef(PyModule_GetDict(warnings)) : NULL;
    Py_XDECREF(warnings);
    filters_key = PyUnicode_InternFromString("filters");
    showwarning_key = PyUnicode_InternFromString("showwarning");
    name_key = PyUnicode_InternFromString("__name__");
    return warnings_globals && filters_key && showwarning_key && name_key ? 0 : -1;
}

typedef struct call_site {
    PyObject *module; /* its name, borrowed from a running frame */
    int line;
    Py_ssize_t level;
} call_site;

static call_site users_site(bool with_line) {
    call_site site = {name_key, 0, 1};
    PyFrameObject *frame = (PyFrameObject *)Py_XNewRef(PyEval_GetFrame());
    for (; frame; site.level++) {
        PyObject *globals = PyFrame_GetGlobals(frame);
        PyObject *name = PyDict_GetItem(globals, name_key);
        Py_DECREF(globals);
        const char *text = name && PyUnicode_Check(name) ? PyUnicode_AsUTF8(name) : NULL;
        if (!text)
            PyErr_Clear();
        if (!text || strncmp(text, "rankwise.", strlen("rankwise.")) != 0) {
            site.module = text ? name : name_key;
            site.line = with_line ? PyFrame_GetLineNumber(frame) : 0;
            break;
        }
        Py_SETREF(frame, PyFrame_GetBack(frame));
    }
    Py_XDECREF(frame);
    return site;
}

/* catch_warnings brings a list of its own, and the other functions change the list's entries. */
static bool is_unchanged(PyObject *filters, PyObject *showwarning) {
    if (filters != latest.filters || showwarning != latest.showwarning)
        return false;
    Py_ssize_t count = PyList_GET_SIZE(filters);
    if (count != PyTuple_GET_SIZE(latest.entries))
        return false;
    for (Py_ssize_t i = 0; i < count; i++)
        if (PyList_GET_ITEM(filters, i) != PyTuple_GET_ITEM(latest.entries, i))
            return false;
    if (latest.scope == ANYWHERE)
        return true;
    call_site site = users_site(latest.scope == BY_LINE);
    return site.module == latest.module && (latest.scope == BY_MODULE || site.line == latest.line);
}

static long field(PyObject *policy, int index) {
    return PyLong_AsLong(PyTuple_GET_ITEM(policy, index));
}

/* Takes `filters` and `showwarning`. Python code runs only before `latest` is changed, or after. */
static int refresh(PyObject *filters, PyObject *showwarning) {
    call_site site = users_site(true);
    PyObject *entries = PyList_AsTuple(filters);
    PyObject *policy =
        entries ? rwpy_call_hook(RWPY_HOOK_WARNING_POLICY, "(Oi)", site.module, site.line) : NULL;
    PyObject *dropped[] = {policy, filters, entries, showwarning, Py_NewRef(site.module)};
    PyObject **kept[] = {&latest.policy, &latest.filters, &latest.entries, &latest.showwarning,
                         &latest.module};
    if (policy) {
        latest.scope = field(policy, SCOPE);
        latest.line = site.line;
    }
    for (int k = 0; policy && k < 5; k++) {
        PyObject *previous = *kept[k];
        *kept[k] = dropped[k];
        dropped[k] = previous;
    }
    for (int k = 0; k < 5; k++)
        Py_XDECREF(dropped[k]);
    return policy ? 0 : -1;
}

PyObject *rwpy_unchanged_warning_policy(void) {
    PyObject *filters = PyDict_GetItemWithError(warnings_globals, filters_key);
    PyObject *showwarning = PyDict_GetItemWithError(warnings_globals, showwarning_key);
    return filters && is_unchanged(filters, showwarning) ? latest.policy : NULL;
}

PyObject *rwpy_warning_policy(void) {
    PyObject *filters = PyDict_GetItemWithError(warnings_globals, filters_key);
    PyObject *showwarning = PyDict_GetItemWithError(warnings_globals, showwarning_key);
    /* At the end of the program the module may have been emptied. */
    if (!filters || !PyList_Check(filters) || !showwarning)
        return latest.policy ? latest.policy
                             : PyErr_Format(PyExc_ValueError, "warnings.filters must be a list");
    if (!is_unchanged(filters, showwarning) && refresh(Py_NewRef(filters), Py_NewRef(showwarning)))
        return NULL;
    return latest.policy;
}

unsigned rwpy_ignored_fp(PyObject *policy) { return (unsigned)field(policy, IGNORED); }
unsigned rwpy_urgent_fp(PyObject *policy) { return (unsigned)field(policy, URGENT); }

int rwpy_warn(PyObject *earlier_policy, const char *wording, const char *operation) {
    static const char format[] = "%s encountered in %s";
    if (!earlier_policy)
        return PyErr_WarnFormat(PyExc_RuntimeWarning, users_site(false).level, format, wording,
                                operation);
    PyObject *outcome = PyObject_CallMethod(earlier_policy, "warn_late", "N",
                                            PyUnicode_FromFormat(format, wording, operation));
    Py_XDECREF(outcome);
    return outcome ? 0 : -1;
}
