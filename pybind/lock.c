/*
 * The lock around the library, and the work that must wait for it.
 *
 * Python frees objects at any moment: on another thread during a call, or inside a callback. The
 * library gives NumPy's memory back in the middle of its own work, perhaps without the GIL. Both
 * are queued, so that neither side is ever entered from within the other.
 */
#include "pybind/binding.h"

#include <pthread.h>

typedef struct chore {
    void (*action)(void *);
    void *pointer;
} chore;

typedef struct queue {
    chore *chores;
    size_t first, end, capacity;
} queue;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned long holder; /* guarded by the GIL; 0 for nobody */
static queue for_library;    /* guarded by the GIL */
static queue for_python;     /* guarded by `mutex` */

bool rwpy_guest_loops;
_Thread_local bool rwpy_in_guest_loop;

/* Out of memory, the chore is dropped: a leak is the least harm that a destructor can do. */
static void push(queue *line, chore next) {
    if (line->end == line->capacity) {
        size_t capacity = 2 * line->capacity + 16;
        chore *chores = realloc(line->chores, capacity * sizeof *chores);
        if (!chores)
            return;
        line->chores = chores;
        line->capacity = capacity;
    }
    line->chores[line->end++] = next;
}

static chore pop(queue *line) {
    chore next = line->chores[line->first++];
    if (line->first == line->end)
        line->first = line->end = 0;
    return next;
}

static bool try_lock(void) {
    if (pthread_mutex_trylock(&mutex))
        return false;
    holder = PyThread_get_thread_ident();
    return true;
}

int rwpy_lock(void) {
    if (try_lock())
        return 0;
    if (holder == PyThread_get_thread_ident() || rwpy_in_guest_loop) {
        PyErr_SetString(PyExc_RuntimeError,
                        "rankwise cannot be called from inside one of its own loops");
        return -1;
    }
    PyThreadState *thread = PyEval_SaveThread();
    pthread_mutex_lock(&mutex);
    PyEval_RestoreThread(thread);
    holder = PyThread_get_thread_ident();
    return 0;
}

void rwpy_unlock(void) {
    bool more = true;
    while (more) {
        while (for_library.end) {
            chore next = pop(&for_library);
            next.action(next.pointer);
        }
        chore last = for_python.end ? pop(&for_python) : (chore){0};
        more = for_python.end > 0;
        holder = 0;
        pthread_mutex_unlock(&mutex);
        if (last.action)
            last.action(last.pointer);
        /* If another thread has the lock by now, the rest falls to it. */
        more = more && try_lock();
    }
}

void rwpy_when_idle(void (*action)(void *), void *pointer) {
    push(&for_library, (chore){action, pointer});
    if (try_lock())
        rwpy_unlock();
}

static void free_array(void *handle) { rw_array_free(handle); }

void rwpy_discard(rw_array *handle) {
    if (handle)
        rwpy_when_idle(free_array, handle);
}

static void drop_reference(void *object) { Py_DECREF(object); }

void rwpy_drop_later(void *object) { push(&for_python, (chore){drop_reference, object}); }
