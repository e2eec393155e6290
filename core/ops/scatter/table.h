/*
 * Tables: the totals of some updates for every element of the target.
 *
 * An identity does not always leave a value alone (`hypot(0, -3)`, `0.0 + -0.0`), and some loops
 * have none. So a table starts from a neutral value if one is known, or from the target itself if
 * the loop is idempotent. Otherwise a byte for each bin, after the totals, says whether it has one.
 */
#ifndef RW_CORE_OPS_SCATTER_TABLE_H
#define RW_CORE_OPS_SCATTER_TABLE_H

#include "core/ops/scatter/apply.h"

typedef struct rw_tables {
    int64_t bins, itemsize;
    int64_t bytes;     /* of one table */
    const char *start; /* the starting values; NULL if a byte marks each bin in use */
    int64_t start_step;
    rw_updates updates;
    rw_applier applier;
} rw_tables;

void rw_table_clear(const rw_tables *tables, char *table);

/* Folds in the updates from `first` up to `end`, in order. False for a bad index. */
bool rw_table_fill(const rw_tables *tables, int thread, char *table, int64_t first, int64_t end);

/* `table = table op later`, for the bins from `first` up to `end`. */
void rw_table_merge(const rw_tables *tables, int thread, char *table, const char *later,
                    int64_t first, int64_t end);

#endif
