/* Stable sorting and merging of the records on one rank, with all its threads. All local. */
#ifndef RW_CORE_OPS_SORT_THREADED_H
#define RW_CORE_OPS_SORT_THREADED_H

#include "core/ops/sort/format.h"

/* Up to here, records and their spare copy stay near a core, so one thread sorts them directly. */
enum { RW_SORTED_IN_CACHE = 1 << 16 };

/* All the memory that sorting needs, so that nothing can fail once data moves. */
typedef struct rw_sorter {
    rw_context *ctx;
    const rw_format *format;
    char *data, *spare; /* they may be swapped; the records are always in `data` */
    rw_memory memory[3];
} rw_sorter;

/* Makes room for `capacity` records. `caller_buffer`, unless it is NULL, serves as `data`. */
rw_status rw_sorter_open(rw_context *ctx, const rw_format *format, int64_t capacity,
                         char *caller_buffer, rw_sorter *result);

/* A sorter that failed to open is allowed. */
void rw_sorter_close(rw_sorter *sorter);

void rw_sorter_swap(rw_sorter *sorter);
void rw_sorter_sort(rw_sorter *sorter, int64_t count);

/* Sorts records that are `runs` sorted runs, the k-th from `starts[k]` to `starts[k + 1]`. */
void rw_sorter_merge(rw_sorter *sorter, int runs, const int64_t *starts);

#endif
