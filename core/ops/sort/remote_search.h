/* Searching a split table for keys that differ from rank to rank. */
#ifndef RW_CORE_OPS_SORT_REMOTE_SEARCH_H
#define RW_CORE_OPS_SORT_REMOTE_SEARCH_H

#include "core/move/route.h"
#include "core/ops/sort/table.h"

typedef struct rw_remote_search {
    const rw_table *table;
    const rw_layout *layout; /* of the table */
    int64_t count;           /* of this rank's queries */
    char *last_keys;         /* room for two keys for each rank */
    int *owners;             /* the ranks that have rows, in the order of those */
    rw_router router;
    rw_memory sent, received;
} rw_remote_search;

/* For `count` of `total` queries. Both local. One that failed to open may be closed. */
rw_status rw_remote_search_open(const rw_table *table, const rw_layout *layout, int64_t count,
                                int64_t total, rw_remote_search *result);
void rw_remote_search_close(rw_remote_search *search);

/*
 * The place of each query in a table that is not empty. Overwrites the queries. Collective, after
 * an agreement, and once for each opening.
 */
rw_status rw_remote_search_run(rw_remote_search *search, char *queries, int64_t *places);

#endif
