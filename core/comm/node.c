/*
 * Sharing a node's cores. Launchers often do not bind, and ranks that each take every core run
 * about 100 times slower.
 *
 * The ranks compare host names, because MPI_Comm_split_type blocks: that takes a quarter of a
 * second where ranks share cores, and no timeout can end it.
 */
#include <omp.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/comm/mpi.h"

typedef struct seat {
    uint64_t node;
    cpu_set_t cores;
} seat;

/* With OMP_PROC_BIND, OpenMP has already pinned this thread to the first of its places. */
static void add_places(cpu_set_t *cores) {
    for (int place = 0; place < omp_get_num_places(); place++) {
        int ids[CPU_SETSIZE], count = omp_get_place_num_procs(place);
        if (count > CPU_SETSIZE)
            continue;
        omp_get_place_proc_ids(place, ids);
        for (int i = 0; i < count; i++)
            CPU_SET(ids[i], cores);
    }
}

static seat own_seat(void) {
    char name[MPI_MAX_PROCESSOR_NAME] = "";
    int length = 0;
    MPI_Get_processor_name(name, &length);
    seat mine = {.node = rw_hash_text(0, name)};
    if (sched_getaffinity(0, sizeof mine.cores, &mine.cores))
        CPU_SET(0, &mine.cores);
    add_places(&mine.cores);
    return mine;
}

/* Includes the ranks that are not in this context. 0 if the launcher does not say. */
static int64_t launched_on_node(void) {
    const char *ranks = getenv("MPI_LOCALNRANKS");
    if (!ranks)
        ranks = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    return ranks ? strtol(ranks, NULL, 10) : 0;
}

static int share_among(rw_context *ctx, const seat *seats) {
    const seat *mine = &seats[ctx->rank];
    cpu_set_t on_node = mine->cores;
    int64_t ranks = 0, own = CPU_COUNT(&mine->cores);
    for (const seat *each = seats; each < seats + ctx->size; each++)
        if (each->node == mine->node) {
            CPU_OR(&on_node, &on_node, &each->cores);
            ranks++;
        }
    if (own >= sysconf(_SC_NPROCESSORS_ONLN))
        ranks = rw_max(ranks, launched_on_node());
    ctx->comm->crowded = ranks > CPU_COUNT(&on_node);
    return (int)rw_max(1, rw_min(own, CPU_COUNT(&on_node) / rw_max(1, ranks)));
}

rw_status rw_share_cores(rw_context *ctx, rw_status status, const char *operation,
                         uint64_t fingerprint, int *share) {
    seat mine = own_seat(), *seats = NULL;
    if (!status)
        status = rw_allocate(ctx->size, sizeof *seats, &seats);
    status = rw_agree(ctx, status, operation, fingerprint);
    if (!status)
        status = rw_comm_allgather(ctx, &mine, sizeof mine, seats);
    if (!status)
        *share = share_among(ctx, seats);
    free(seats);
    return status;
}
