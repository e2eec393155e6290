#include "core/base/cpus.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

static atomic_bool unpinned;

static void add_place(rw_cpus *cpus, int place) {
    int count = omp_get_place_num_procs(place), *ids = calloc((size_t)count + 1, sizeof *ids);
    if (!ids)
        return;
    omp_get_place_proc_ids(place, ids);
    for (int i = 0; i < count; i++)
        CPU_SET_S((size_t)ids[i], sizeof *cpus, cpus->sets);
    free(ids);
}

static void add_all_places(rw_cpus *cpus) {
    for (int place = 0; place < omp_get_num_places(); place++)
        add_place(cpus, place);
}

void rw_own_cpus(rw_cpus *cpus) {
    *cpus = (rw_cpus){0};
    if (sched_getaffinity(0, sizeof *cpus, cpus->sets))
        CPU_SET(0, cpus->sets);
    if (omp_get_proc_bind() != omp_proc_bind_false)
        add_all_places(cpus);
}

void rw_stop_pinning(void) {
    if (omp_get_proc_bind() == omp_proc_bind_false || atomic_exchange(&unpinned, true))
        return;
    rw_cpus now = {0}, first = {0};
    add_place(&first, 0);
    /* Anywhere else, the program has put the thread there itself. */
    if (!sched_getaffinity(0, sizeof now, now.sets) &&
        CPU_EQUAL_S(sizeof now, now.sets, first.sets))
        rw_bind_thread(pthread_self(), RW_ANY_PLACE);
}

int rw_place_of(int thread, int threads) {
    omp_proc_bind_t policy = omp_get_proc_bind();
    int places = policy == omp_proc_bind_false ? 0 : omp_get_num_places();
    if (!places)
        return RW_UNBOUND;
    if (unpinned)
        return RW_ANY_PLACE;
    if (policy == omp_proc_bind_spread)
        return (int)((long)thread * places / threads % places);
    return policy == omp_proc_bind_close || policy == omp_proc_bind_true ? thread % places : 0;
}

void rw_bind_thread(pthread_t thread, int place) {
    rw_cpus cpus = {0};
    if (place < 0)
        add_all_places(&cpus);
    else
        add_place(&cpus, place);
    pthread_setaffinity_np(thread, sizeof cpus, cpus.sets);
}
