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
    unpinned = omp_get_proc_bind() != omp_proc_bind_false;
    rw_unpin_thread();
}

void rw_unpin_thread(void) {
    static _Thread_local bool done;
    if (!unpinned || done)
        return;
    done = true;
    rw_cpus now = {0}, cpus = {0};
    add_place(&cpus, omp_get_place_num());
    /* A thread on other CPUs was pinned by the program itself, so leave it there. */
    if (sched_getaffinity(0, sizeof now, now.sets) || !CPU_EQUAL_S(sizeof now, now.sets, cpus.sets))
        return;
    add_all_places(&cpus);
    sched_setaffinity(0, sizeof cpus, cpus.sets); /* if it fails, the thread still works */
}
