/* Reading a rank's updates in batches, from several threads, with every index checked. Local. */
#ifndef RW_CORE_OPS_SCATTER_UPDATES_H
#define RW_CORE_OPS_SCATTER_UPDATES_H

#include "core/graph/reader.h"
#include "core/ops/scatter/plan.h"

/* Short enough that indices are still in the L1 cache after their check. */
enum { RW_BATCH = 512 };

typedef struct rw_batch {
    int64_t count;
    const int64_t *bins; /* each element's number among those of the target, in C order */
    const char *values;  /* in the dtype of the loop's second input; NULL if it has none */
    int64_t step;        /* their size, or 0 if all are the same */
} rw_batch;

typedef struct rw_updates {
    const rw_scatter_plan *plan;
    int threads;
    int64_t cells, width; /* of this rank's part */
    int naxes;
    int64_t extents[RW_MAX_DIMS];
    rw_reader indices[RW_MAX_DIMS], values;
    const char *constant; /* the value, if all updates have the same */
    const char *column;   /* the values, if they lie in memory `column_step` apart */
    int64_t column_step;
    rw_array *converted; /* what holds it */
    rw_memory scratch;
} rw_updates;

/*
 * Numbers the updates in C order, except that `slowest` comes first if it is an axis. The rules of
 * rw_reader_open apply. `updates` must be zeroed.
 */
rw_status rw_updates_open(const rw_scatter_plan *plan, int slowest, int threads,
                          rw_updates *updates);

/* Allows a zeroed `updates`. */
void rw_updates_close(rw_updates *updates);

/*
 * Updates that lie in memory: `count` numbers of cells below `limit`, and their values. Borrows
 * the rest from `like`, and is not closed.
 */
void rw_updates_in_memory(const rw_updates *like, int64_t count, const int64_t *cells,
                          int64_t limit, const char *values, rw_updates *updates);

/*
 * These read at most RW_BATCH items, which are valid until the thread reads again. For an index
 * that is out of bounds they call rw_loop_fail, and give NULL or false.
 */
const int64_t *rw_updates_cells(const rw_updates *updates, int thread, int64_t first,
                                int64_t count);
bool rw_updates_read(const rw_updates *updates, int thread, int64_t first, int64_t count,
                     rw_batch *batch);

/* The values alone: NULL for a unary loop, and just one if they are `constant`. */
const char *rw_updates_values(const rw_updates *updates, int thread, int64_t first, int64_t count);

/* How many threads this rank's part of a plan deserves. */
int rw_updates_threads(const rw_scatter_plan *plan);

#endif
