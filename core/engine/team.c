/*
 * The threads are our own, and only their settings are OpenMP's. An OpenMP region ends when every
 * thread of its team has come by, and on a busy machine that takes a time slice of milliseconds.
 * libgomp also ends the spare threads whenever a region is smaller than the one before.
 *
 * Worker k only ever runs share k + 1, and so keeps to the same memory. Its state changes so:
 *
 *     IDLE, ASLEEP -> OFFERED   by the caller, who wakes a sleeper
 *     OFFERED -> RUNNING        by the worker, or else
 *     OFFERED -> IDLE           by the caller, who then runs the share itself
 *     RUNNING -> AWAITED        by the caller, who then sleeps
 *     RUNNING, AWAITED -> IDLE  by the worker, who wakes the caller
 *     IDLE -> ASLEEP            by the worker
 *
 * 1. A worker reads the job only while RUNNING or AWAITED, and the caller outstays both.
 * 2. Each change from ASLEEP or AWAITED posts its semaphore once, for the one wait on it.
 * 3. Workers never end. What a loop keeps for each thread, as Python does, is thus made once.
 */
#include "core/engine/team.h"

#include <errno.h>
#include <fenv.h>
#include <omp.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

#include "core/base/clock.h"
#include "core/base/cpus.h"
#include "core/base/numbers.h"
#include "rankwise/process.h"

enum {
    WORKER_SPIN_NANOSECONDS = 2000000,
    CALLER_SPIN_NANOSECONDS = 500000,
    POLLS_BETWEEN_CLOCKS = 64,
    PAIR_OF_LINES = 128 /* processors fetch cache lines in pairs */
};

typedef enum worker_state { IDLE, ASLEEP, OFFERED, RUNNING, AWAITED } worker_state;

typedef struct worker {
    _Alignas(PAIR_OF_LINES) _Atomic worker_state state;
    int share;
    rw_share run;
    void *job;
    femode_t mode;
    _Alignas(PAIR_OF_LINES) struct worker *next;
    int place;
    pthread_t thread;
    sem_t offered, finished;
} worker;

/* A team is a list of workers. There are as many teams as there have been callers at one time. */
typedef struct team {
    worker *first;
    struct team *next_free;
} team;

static pthread_mutex_t free_teams_mutex = PTHREAD_MUTEX_INITIALIZER;
static team *free_teams;

static pthread_once_t settings_once = PTHREAD_ONCE_INIT;
static bool passive;
static int default_limit;

static void *read_default_limit(void *unused) {
    default_limit = omp_get_max_threads();
    return unused;
}

static void read_settings(void) {
    const char *policy = getenv("OMP_WAIT_POLICY");
    passive = policy && !strcasecmp(policy, "passive");
    /* The caller may be under a limit already, which a new thread does not inherit. */
    pthread_t fresh;
    if (!pthread_create(&fresh, NULL, read_default_limit, NULL))
        pthread_join(fresh, NULL);
}

int rw_team_size(int wanted) {
    /* Threads do not survive a fork. */
    if (wanted <= 1 || rw_fork_depth() || omp_in_parallel())
        return 1;
    pthread_once(&settings_once, read_settings);
    /* A context's own count overrides OpenMP's default, but not omp_set_num_threads. */
    int limit = omp_get_max_threads();
    return (int)rw_min(limit == default_limit ? wanted : rw_min(wanted, limit),
                       omp_get_thread_limit());
}

static bool change_state(worker *w, worker_state from, worker_state to) {
    return atomic_load_explicit(&w->state, memory_order_acquire) == from &&
           atomic_compare_exchange_strong(&w->state, &from, to);
}

static void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("yield");
#endif
}

/* Whether the state was another within the time. */
static bool spin_while(worker *w, worker_state state, int64_t nanoseconds, bool yielding) {
    for (int64_t start = 0; !passive;) {
        for (int poll = 0; poll < POLLS_BETWEEN_CLOCKS; poll++, relax())
            if (atomic_load_explicit(&w->state, memory_order_acquire) != state)
                return true;
        if (!start)
            start = rw_now();
        else if (rw_now() - start > nanoseconds)
            break;
        if (yielding)
            sched_yield();
    }
    return false;
}

static void sleep_on(sem_t *semaphore) {
    while (sem_wait(semaphore) && errno == EINTR)
        ;
}

static void *work(void *argument) {
    worker *w = argument;
    for (;;) {
        /* By yielding, it loses a contested core here, where nobody waits for it. */
        if (!spin_while(w, IDLE, WORKER_SPIN_NANOSECONDS, true) && change_state(w, IDLE, ASLEEP))
            sleep_on(&w->offered);
        if (!change_state(w, OFFERED, RUNNING))
            continue;
        fesetmode(&w->mode);
        w->run(w->job, w->share);
        if (atomic_exchange(&w->state, IDLE) == AWAITED)
            sem_post(&w->finished);
    }
    return NULL;
}

/* NULL if the system has no thread to give. */
static worker *start_worker(int share) {
    worker *w = aligned_alloc(_Alignof(worker), sizeof *w);
    if (!w)
        return NULL;
    *w = (worker){.state = IDLE, .share = share, .place = RW_UNBOUND};
    sem_init(&w->offered, 0, 0);
    sem_init(&w->finished, 0, 0);
    if (pthread_create(&w->thread, NULL, work, w)) {
        free(w);
        return NULL;
    }
    pthread_setname_np(w->thread, "rankwise");
    return w;
}

static team *take_team(void) {
    pthread_mutex_lock(&free_teams_mutex);
    team *taken = free_teams;
    if (taken)
        free_teams = taken->next_free;
    pthread_mutex_unlock(&free_teams_mutex);
    return taken ? taken : calloc(1, sizeof *taken);
}

static void give_team(team *given) {
    pthread_mutex_lock(&free_teams_mutex);
    given->next_free = free_teams;
    free_teams = given;
    pthread_mutex_unlock(&free_teams_mutex);
}

/* Gives the first share that found no worker. */
static int offer(team *t, int threads, int shares, rw_share run, void *job) {
    femode_t mode;
    fegetmode(&mode);
    int share = 1;
    for (worker **link = &t->first; share < shares; link = &(*link)->next, share++) {
        if (!*link)
            *link = start_worker(share);
        worker *w = *link;
        if (!w)
            break;
        int place = rw_place_of(share, threads);
        if (place != w->place)
            rw_bind_thread(w->thread, w->place = place);
        w->run = run;
        w->job = job;
        w->mode = mode;
        if (atomic_exchange(&w->state, OFFERED) == ASLEEP)
            sem_post(&w->offered);
    }
    return share;
}

void rw_team_run(const rw_context *ctx, int shares, rw_share run, void *job) {
    team *t = take_team();
    int offered = t ? offer(t, ctx->threads, shares, run, job) : 1;
    run(job, 0);
    for (int share = offered; share < shares; share++)
        run(job, share);
    if (!t)
        return;
    worker *w = t->first;
    for (int share = 1; share < offered; share++, w = w->next)
        if (change_state(w, OFFERED, IDLE))
            run(job, share);
    w = t->first;
    for (int share = 1; share < offered; share++, w = w->next)
        if (!spin_while(w, RUNNING, CALLER_SPIN_NANOSECONDS, false) &&
            change_state(w, RUNNING, AWAITED))
            sleep_on(&w->finished);
    give_team(t);
}
