/*
 * Many updates to a small target. Each rank folds its own into tables, so that no update is sent.
 */
#ifndef RW_CORE_OPS_SCATTER_CHUNKS_H
#define RW_CORE_OPS_SCATTER_CHUNKS_H

#include "core/ops/scatter/plan.h"

/* The number of updates in a chunk, for a table of `bins` elements. */
int64_t rw_table_chunk(int64_t bins);

/*
 * Carries out a distributed plan whose domain is split on an index axis, which then counts as the
 * slowest, or is not split. After a `retry_on` exception on any rank, it sets `*gave_up` and leaves
 * the target as it is. Collective if the plan is.
 */
rw_status rw_scatter_by_tables(const rw_scatter_plan *plan, bool *gave_up);

#endif
