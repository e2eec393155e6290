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

enum { STALEMATE_SECONDS = 5 };

typedef struct chore {
    void (*action)(void *);
    void *pointer;
} chore;

typedef struct queue {
    chore *chores;
    size_t first, end, capacity;
} queue;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned long holder;      /* guarded by the GIL; 0 for nobody */
static queue for_library;         /* guarded by the GIL */
static queue for_python;          /* guarded by `mutex` */
static unsigned long last_thread; /* guarded by the GIL; 0 until the program ends */
static atomic_uint turn;
static int locked_at_depth; /* rw_fork_depth() of the process that last took the lock */

/* Contexts of several ranks: the one that this thread waits for, and the holder's, to compare. */
static _Thread_local rwpy_context *asked_for;
static const rwpy_context *held_for; /* guarded by the GIL */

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

unsigned rwpy_turn(void) { return turn; }

/* Only the holder counts, so the addition need not be atomic. */
static void count_turn(void) { atomic_store_explicit(&turn, turn + 1, memory_order_relaxed); }

static void note_holder(void) {
    holder = PyThread_get_thread_ident();
    locked_at_depth = rw_fork_depth();
    count_turn();
}

static bool try_lock(void) {
    if (pthread_mutex_trylock(&mutex))
        return false;
    note_holder();
    return true;
}

void rwpy_ask_for(rwpy_context *ctx) {
    bool shared = ctx && rw_context_size(ctx->handle) > 1;
    Py_XSETREF(asked_for, shared ? (rwpy_context *)Py_NewRef(ctx) : NULL);
}

void rwpy_take_turn(void) {
    held_for = asked_for;
    rwpy_ask_for(NULL);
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

void rwpy_bar_other_threads(void) { last_thread = PyThread_get_thread_ident(); }

int rwpy_lock(void) {
    if (last_thread && last_thread != PyThread_get_thread_ident())
        return refuse("the program is ending, and only its main thread may still use rankwise");
    if (try_lock())
        return 0;
    if (holder == PyThread_get_thread_ident() || rwpy_in_guest_loop)
        return refuse("rankwise cannot be called from inside one of its own loops");
    if (locked_at_depth != rw_fork_depth())
        return refuse("this process was forked while another thread was in a call of rankwise, "
                      "and so cannot use it");
    /* If another rank let the two threads in the other way round, each waits for the other. */
    for (unsigned seen = turn; !lock_within(STALEMATE_SECONDS); seen = turn)
        if (seen == turn && asked_for && held_for && asked_for != held_for) {
            rwpy_abandon_context(asked_for);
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
            chore next = pop(&for_library);
            next.action(next.pointer);
        }
        chore last = for_python.end ? pop(&for_python) : (chore){0};
        more = for_python.end > 0;
        holder = 0;
        held_for = NULL;
        count_turn();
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
