#include "core/comm/progress.h"

#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "rankwise/process.h"

enum {
    TICK_NANOSECONDS = 20000000,
    NANOSECONDS = 1000000000,
    PROBES_PER_TICK = 32, /* each may move just one fragment */
    UNUSED_TAG = 32749
};

/* The thread holds the guard unless it sleeps. */
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wakeup = PTHREAD_COND_INITIALIZER;
static pthread_t thread;
static bool started;

static atomic_int contexts; /* that have sends left */
static atomic_bool stopping;
static atomic_bool active;        /* the program has been in MPI since the last tick */
static atomic_bool parked = true; /* the thread must be woken, or started */

static void sleep_for_a_tick(void) {
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_nsec += TICK_NANOSECONDS;
    end.tv_sec += end.tv_nsec / NANOSECONDS;
    end.tv_nsec %= NANOSECONDS;
    pthread_cond_timedwait(&wakeup, &guard, &end);
}

static void park(void) {
    for (parked = true; !contexts && !stopping; parked = true)
        pthread_cond_wait(&wakeup, &guard);
    parked = false;
}

/* While the program steps, this neither takes MPI's locks nor has to be woken. */
static void *run(void *unused) {
    pthread_mutex_lock(&guard);
    while (!stopping) {
        sleep_for_a_tick();
        if (atomic_exchange(&active, false))
            continue;
        /* MPICH answers a probe of MPI_COMM_SELF without moving anything. */
        for (int i = 0; i < PROBES_PER_TICK && contexts && !stopping; i++)
            MPI_Iprobe(MPI_ANY_SOURCE, UNUSED_TAG, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
        park();
    }
    pthread_mutex_unlock(&guard);
    return unused;
}

void rw_prepare_to_finalize(void) {
    if (rw_forked_from_mpi())
        return;
    stopping = true;
    pthread_mutex_lock(&guard);
    pthread_cond_signal(&wakeup);
    pthread_mutex_unlock(&guard);
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF before it frees anything. */
static int stop(MPI_Comm comm, int key, void *value, void *extra) {
    (void)comm, (void)key, (void)value, (void)extra;
    rw_prepare_to_finalize();
    if (started)
        pthread_join(thread, NULL);
    return MPI_SUCCESS;
}

static bool start(void) {
    int level = MPI_THREAD_SINGLE, key = MPI_KEYVAL_INVALID;
    if (MPI_Query_thread(&level) != MPI_SUCCESS || level < MPI_THREAD_MULTIPLE ||
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &key, NULL) != MPI_SUCCESS)
        return false;
    int code = MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
    /* The thread inherits this mask, and so leaves every signal to the others. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool running = code == MPI_SUCCESS && !pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return running;
}

void rw_want_progress(bool *wanted) {
    active = true;
    contexts += !*wanted;
    *wanted = true;
    if (!parked)
        return;
    pthread_mutex_lock(&guard);
    /* If it cannot start, nothing parks again, and so this is the only attempt. */
    if (atomic_exchange(&parked, false) && !started)
        started = start();
    pthread_cond_signal(&wakeup);
    pthread_mutex_unlock(&guard);
}

void rw_release_progress(bool *wanted) {
    bool was_last = *wanted && !--contexts;
    *wanted = false;
    /* Waits for a probe that has begun. A child has no such thread, but may have its lock. */
    if (was_last && !rw_forked_from_mpi()) {
        pthread_mutex_lock(&guard);
        pthread_mutex_unlock(&guard);
    }
}
