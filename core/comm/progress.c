#include "core/comm/progress.h"

#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "rankwise/process.h"

enum { TICK_NANOSECONDS = 4000000, NANOSECONDS = 1000000000, IDLE_TICKS = 8 };

/* The thread holds the guard unless it sleeps. */
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wakeup = PTHREAD_COND_INITIALIZER;
static pthread_t thread;
static bool tried, started, stopping;

static rw_progress_task *tasks;
static int ticks_left; /* before it parks. So a program that steps need not wake it each time. */

static void sleep_for_a_tick(void) {
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    end.tv_nsec += TICK_NANOSECONDS;
    end.tv_sec += end.tv_nsec / NANOSECONDS;
    end.tv_nsec %= NANOSECONDS;
    pthread_cond_timedwait(&wakeup, &guard, &end);
}

static void unlist(rw_progress_task *task) {
    rw_progress_task **link = &tasks;
    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
    task->listed = false;
}

static void advance_tasks(void) {
    for (rw_progress_task *task = tasks; task; task = task->next) {
        if ((stopping || !task->touched) && !task->advance(task))
            unlist(task);
        task->touched = false;
    }
}

static void *run(void *unused) {
    pthread_mutex_lock(&guard);
    while (!stopping) {
        if (ticks_left) {
            advance_tasks();
            ticks_left -= !tasks;
            sleep_for_a_tick();
        } else {
            pthread_cond_wait(&wakeup, &guard);
        }
    }
    pthread_mutex_unlock(&guard);
    return unused;
}

void rw_prepare_to_finalize(void) {
    if (rw_forked_from_mpi())
        return;
    pthread_mutex_lock(&guard);
    if (!stopping) {
        stopping = true;
        advance_tasks(); /* for the last time, so that nothing stays held back */
        pthread_cond_signal(&wakeup);
    }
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

void rw_lock_progress(void) { pthread_mutex_lock(&guard); }

static void unlock(void) { pthread_mutex_unlock(&guard); }

static bool start(void) {
    int level = MPI_THREAD_SINGLE, key = MPI_KEYVAL_INVALID;
    if (MPI_Query_thread(&level) != MPI_SUCCESS || level < MPI_THREAD_MULTIPLE ||
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &key, NULL) != MPI_SUCCESS)
        return false;
    int code = MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&wakeup, &steady);
    pthread_condattr_destroy(&steady);
    /* A child gets the tasks in a state that it can free. */
    pthread_atfork(rw_lock_progress, unlock, unlock);
    /* The thread inherits this mask, and so leaves every signal to the others. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool running = code == MPI_SUCCESS && !pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return running;
}

bool rw_progress_is_running(void) {
    if (stopping || rw_forked_from_mpi())
        return false;
    if (!tried) {
        tried = true;
        started = start();
    }
    return started;
}

void rw_unlock_progress(rw_progress_task *task, bool more) {
    task->touched = true;
    if (more && rw_progress_is_running()) {
        if (!task->listed) {
            task->next = tasks;
            task->listed = true;
            tasks = task;
        }
        if (!ticks_left)
            pthread_cond_signal(&wakeup);
        ticks_left = IDLE_TICKS;
    } else if (task->listed) {
        unlist(task);
    }
    unlock();
}
