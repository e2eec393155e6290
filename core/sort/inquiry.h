/* Searching a split table for keys that differ from rank to rank. */
#ifndef RW_CORE_SORT_INQUIRY_H
#define RW_CORE_SORT_INQUIRY_H

#include "core/comm/comm.h"
#include "core/sort/table.h"

typedef struct rw_inquiry {
    const rw_table *table;
    const rw_layout *layout; /* of the table */
    int64_t count;           /* of this rank's queries */
    int64_t quota;           /* the most that one rank asks another at a time */
    char *lasts;             /* the last key of each rank */
    int64_t *numbers;
    rw_message *messages;
    rw_memory grouped, received;
} rw_inquiry;

/* For `count` of `total` queries. Both local. One that failed to open may be closed. */
rw_status rw_inquiry_open(const rw_table *table, const rw_layout *layout, int64_t count,
                          int64_t total, rw_inquiry *result);
void rw_inquiry_close(rw_inquiry *inquiry);

/* The place of each query in a table that is not empty. Collective, after an agreement. */
rw_status rw_inquire(const rw_inquiry *inquiry, const char *queries, int64_t *places);

#endif
