/*
 * The lock around the library, and the work that must wait for it.
 *
 * Python frees objects at any moment: on another thread during a call, or inside a callback. The
 * library gives NumPy's memory back in the middle of its own work, perhaps without the GIL. Both
 * are queued, so that neither side is ever entered from within the other.
 */
#include "pybind/src/runtime/internal.h"
#include "pybind/src/runtime/runtime.h"

#include <pthread.h>
#include <stdatomic.h>

enum { DEADLOCK_SECONDS = 5 };

typedef struct deferred_action {
    void (*action)(void *);
    void *pointer;
} deferred_action;

typedef struct queue {
    deferred_action *actions;
    size_t first, end, capacity;
} queue;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned long holder;      /* guarded by the GIL; 0 for nobody */
static queue for_library;         /* guarded by the GIL */
static queue for_python;          /* guarded by `mutex` */
static unsigned long last_thread; /* guarded by the GIL; 0 until the program ends */
static atomic_uint sequence;
static int locked_at_depth; /* rw_fork_depth() of the process that last took the lock */

/*
 * To detect a deadlock: the context that this thread waits to call, and the one that the holder is
 * calling. A context of one rank cannot deadlock, and counts as NULL.
 */
static _Thread_local rwpy_context *requested_context;
static const rwpy_context *held_context; /* guarded by the GIL */

bool rwpy_has_external_loops;
_Thread_local bool rwpy_in_external_loop;

/* Out of memory, the action is dropped: a leak is the least harm that a destructor can do. */
static void push(queue *waiting, deferred_action next) {
    if (waiting->end == waiting->capacity) {
        size_t capacity = 2 * waiting->capacity + 16;
        deferred_action *actions = realloc(waiting->actions, capacity * sizeof *actions);
        if (!actions)
            return;
        waiting->actions = actions;
        waiting->capacity = capacity;
    }
    waiting->actions[waiting->end++] = next;
}

static deferred_action pop(queue *waiting) {
    deferred_action next = waiting->actions[waiting->first++];
    if (waiting->first == waiting->end)
        waiting->first = waiting->end = 0;
    return next;
}

unsigned rwpy_lock_sequence(void) { return sequence; }

/* Only the holder counts, so the addition need not be atomic. */
static void advance_sequence(void) {
    atomic_store_explicit(&sequence, sequence + 1, memory_order_relaxed);
}

static void note_holder(void) {
    holder = PyThread_get_thread_ident();
    locked_at_depth = rw_fork_depth();
    advance_sequence();
}

static bool try_lock(void) {
    if (pthread_mutex_trylock(&mutex))
        return false;
    note_holder();
    return true;
}

void rwpy_request_context(rwpy_context *ctx) {
    bool shared = ctx && rw_context_size(ctx->handle) > 1;
    Py_XSETREF(requested_context, shared ? (rwpy_context *)Py_NewRef(ctx) : NULL);
}

void rwpy_hold_requested_context(void) {
    held_context = requested_context;
    rwpy_request_context(NULL);
}

static bool lock_within(int seconds) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    PyThreadState *thread = PyEval_SaveThread();
    bool locked = !pthread_mutex_timedlock(&mutex, &deadline);
    PyEval_RestoreThread(thread);
    if (locked)
        note_holder();
    return locked;
}

static int refuse(const char *message) {
    PyErr_SetString(PyExc_RuntimeError, message);
    return -1;
}

void rwpy_refuse_other_threads(void) { last_thread = PyThread_get_thread_ident(); }

bool rwpy_is_idle(void) { return !holder && !last_thread; }

int rwpy_lock(void) {
    if (last_thread && last_thread != PyThread_get_thread_ident())
        return refuse("the program is ending, and only its main thread may still use rankwise");
    if (try_lock())
        return 0;
    if (holder == PyThread_get_thread_ident() || rwpy_in_external_loop)
        return refuse("rankwise cannot be called from inside one of its own loops");
    if (locked_at_depth != rw_fork_depth())
        return refuse("this process was forked while another thread was in a call of rankwise, "
                      "and so cannot use it");
    /* It is a deadlock if another rank ran these two threads in the opposite order. */
    for (unsigned seen = sequence; !lock_within(DEADLOCK_SECONDS); seen = sequence)
        if (seen == sequence && requested_context && held_context &&
            requested_context != held_context) {
            rwpy_abandon_context(requested_context);
            return refuse("two threads are calling on different contexts at once, and the ranks "
                          "may have taken them in different orders; this thread's context has "
                          "been closed. Use contexts of several ranks from one thread at a time");
        }
    return 0;
}

void rwpy_unlock(void) {
    bool more = true;
    while (more) {
        while (for_library.end) {
            deferred_action next = pop(&for_library);
            next.action(next.pointer);
        }
        deferred_action last = for_python.end ? pop(&for_python) : (deferred_action){0};
        more = for_python.end > 0;
        holder = 0;
        held_context = NULL;
        advance_sequence();
        pthread_mutex_unlock(&mutex);
        if (last.action)
            last.action(last.pointer);
        /* If another thread has the lock by now, the rest falls to it. */
        more = more && try_lock();
    }
}

int rwpy_unlock_with(rw_status status) {
    int outcome = status ? rwpy_raise(status) : 0;
    rwpy_unlock();
    return outcome;
}

void rwpy_when_idle(void (*action)(void *), void *pointer) {
    bool idle = rwpy_is_idle();
    if (idle) /* no thread can enter meanwhile, so the lock is needed only for what is left over */
        action(pointer);
    else
        push(&for_library, (deferred_action){action, pointer});
    if ((!idle || for_python.end) && try_lock())
        rwpy_unlock();
}

static void free_array(void *handle) { rw_array_free(handle); }

void rwpy_discard(rw_array *handle) {
    if (handle)
        rwpy_when_idle(free_array, handle);
}

static void drop_reference(void *object) { Py_DECREF(object); }

void rwpy_drop_later(void *object) { push(&for_python, (deferred_action){drop_reference, object}); }
