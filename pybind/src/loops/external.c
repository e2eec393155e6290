/*
 * Running loops that were written for NumPy.
 *
 * Such a loop reports a failure by taking the GIL and setting an exception. On a thread that Python
 * does not know, the exception would vanish with the temporary thread state, so each worker thread
 * is given one that lasts as long as it does.
 */
#include "pybind/src/loops/loops.h"

#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>

enum { PACKED_BYTES = 32 << 10, ALIGNMENT = 64 };

static pthread_key_t state_key;

/* As the thread exits, Python may no longer link it to `state`. A temporary state clears it. */
static void delete_state(void *state) {
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyThreadState_Clear(state);
    PyGILState_Release(gil);
    PyEval_RestoreThread(state);
    PyThreadState_DeleteCurrent();
}

static void create_state_key(void) { pthread_key_create(&state_key, delete_state); }

static PyThreadState *own_thread_state(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    PyThreadState *state = PyGILState_GetThisThreadState();
    if (state)
        return state;
    PyGILState_Ensure();
    state = PyEval_SaveThread();
    pthread_once(&once, create_state_key);
    pthread_setspecific(state_key, state);
    return state;
}

/*
 * The one use of PyThreadState's fields. PyErr_Occurred needs the GIL, and taking that after every
 * tile would make the threads queue. Only this thread writes the field.
 */
static bool has_exception(const PyThreadState *state) {
#if PY_VERSION_HEX >= 0x030C0000
    return state->current_exception != NULL;
#else
    return state->curexc_type != NULL;
#endif
}

/* The call was made under SciPy's default errstate, but its work may run under a later one. */
static bool is_from_later_errstate(const rwpy_external_loop *external) {
    const char *name = ((PyTypeObject *)PyErr_Occurred())->tp_name;
    return !external->can_fail && strncmp(name, "SpecialFunction", strlen("SpecialFunction")) == 0;
}

static void report_exception(const rwpy_external_loop *external) {
    PyGILState_STATE gil = PyGILState_Ensure();
    if (is_from_later_errstate(external)) {
        PyErr_Clear();
    } else {
        char message[RWPY_MESSAGE_BYTES];
        rwpy_describe_exception(message, sizeof message);
        rw_loop_fail(RW_ERR_KERNEL, message);
    }
    PyGILState_Release(gil);
}

static void run(const rwpy_external_loop *external, char *const *places, const intptr_t *dimensions,
                const intptr_t *steps) {
    char *args[RW_MAX_ARGS]; /* SciPy's loops advance them */
    for (int k = 0; k < external->nargs; k++)
        args[k] = places[k];
    if (!external->run) {
        external->loop(args, dimensions, steps, external->data);
        return;
    }
    rw_status status = external->run(external->loop, args, dimensions, steps, external->data);
    if (status)
        rw_loop_fail(status, external->last_error());
}

static inline void copy_items(char *to, intptr_t to_step, const char *from, intptr_t from_step,
                              intptr_t count, size_t size) {
    for (intptr_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

static void copy(char *to, intptr_t to_step, const char *from, intptr_t from_step, intptr_t count,
                 intptr_t size) {
    if (size == sizeof(double))
        copy_items(to, to_step, from, from_step, count, sizeof(double));
    else if (size == sizeof(float))
        copy_items(to, to_step, from, from_step, count, sizeof(float));
    else if (size == 2 * sizeof(double))
        copy_items(to, to_step, from, from_step, count, 2 * sizeof(double));
    else
        copy_items(to, to_step, from, from_step, count, (size_t)size);
}

/* Packs the operands: some loops round differently on strided data, or ignore strides. */
static void run_packed(const rwpy_external_loop *external, char **args, intptr_t total,
                       const intptr_t *steps) {
    _Alignas(ALIGNMENT) char buffer[PACKED_BYTES];
    const intptr_t *sizes = external->itemsizes;
    intptr_t room = PACKED_BYTES / external->nargs / ALIGNMENT * ALIGNMENT, most = total;
    for (int k = 0; k < external->nargs; k++) {
        if (steps[k] != sizes[k])
            most = Py_MIN(most, Py_MAX(1, room / sizes[k]));
        /* In a left fold each element must see the total before it. */
        if (k >= external->nin && (!steps[k] || args[k] == args[0] + steps[0]))
            most = 1;
    }
    for (intptr_t first = 0; first < total; first += most) {
        intptr_t count = Py_MIN(most, total - first);
        char *places[RW_MAX_ARGS] = {0};
        for (int k = 0; k < external->nargs; k++) {
            bool in_place = most == 1 || steps[k] == sizes[k];
            places[k] = in_place ? args[k] + first * steps[k] : buffer + k * room;
            if (!in_place && k < external->nin)
                copy(places[k], sizes[k], args[k] + first * steps[k], steps[k], count, sizes[k]);
        }
        run(external, places, &count, sizes);
        for (int k = external->nin; k < external->nargs; k++)
            if (places[k] == buffer + k * room)
                copy(args[k] + first * steps[k], steps[k], places[k], sizes[k], count, sizes[k]);
    }
}

void rwpy_run_external_loop(char **args, const intptr_t *dimensions, const intptr_t *steps,
                            void *data) {
    const rwpy_external_loop *external = data;
    /* SciPy's loops clear the flags that earlier steps of a program have raised. */
    int raised = fetestexcept(FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID);
    const PyThreadState *state = own_thread_state();
    bool nested = rwpy_in_external_loop;
    rwpy_in_external_loop = true;
    if (external->contiguous)
        run_packed(external, args, dimensions[0], steps);
    else
        run(external, args, dimensions, steps);
    if (has_exception(state))
        report_exception(external);
    rwpy_in_external_loop = nested;
    if (raised && (raised &= ~fetestexcept(raised)))
        feraiseexcept(raised);
}

/* A loop that links librankwise.so reports to that copy of rw_loop_fail, and not to ours. */
static void find_library(rwpy_external_loop *external) {
    Dl_info home;
    if (!dladdr((void *)external->loop, &home))
        return;
    void *library = dlopen(home.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return;
    *(void **)&external->last_error = dlsym(library, "rw_last_error");
    *(void **)&external->run = external->last_error ? dlsym(library, "rw_loop_run") : NULL;
    dlclose(library);
}

static void free_external_loop(PyObject *capsule) {
    PyMem_Free(PyCapsule_GetPointer(capsule, NULL));
}

PyObject *rwpy_external_loop_capsule(const rwpy_external_loop *external) {
    rwpy_external_loop *copy = PyMem_Malloc(sizeof *copy);
    if (!copy)
        return PyErr_NoMemory();
    *copy = *external;
    find_library(copy);
    rwpy_has_external_loops = true;
    PyObject *capsule = PyCapsule_New(copy, NULL, free_external_loop);
    if (!capsule)
        PyMem_Free(copy);
    return capsule;
}
