/*
 * Joining each reduction's kernel, and the kernels that exchange only whole rows with it, into a
 * band: see core/exec/band.h.
 */
#ifndef RW_CORE_GRAPH_BAND_H
#define RW_CORE_GRAPH_BAND_H

#include "core/exec/band.h"
#include "core/graph/band_rows.h"

/* Consecutive kernels. */
typedef struct rw_band_draft {
    int first, count; /* their places in the schedule */
    rw_draft **drafts;
    const rw_rows *rows; /* of each */
    rw_band *band;
} rw_band_draft;

/* Whether that many rows, of `bytes` each, suit a band without planes. */
bool rw_are_good_rows(const rw_context *ctx, int64_t count, int64_t bytes);

/*
 * Reorders the kernels and their drafts, and sets the `band` of those in one. Marks the nodes that
 * get scratch in place of memory, and rewrites the walks over them. The bands are made in `kept`.
 */
rw_status rw_form_bands(rw_schedule *schedule, rw_draft **drafts, rw_arena *work, rw_arena *kept);

/* Whether the rest of its band allows the kernel at `place` to store in the memory of `donor`. */
bool rw_band_allows_donor(const rw_band_draft *band, int place, const rw_node *donor);

/* Counts the regions of a stage in its band's rows. */
void rw_count_band_rows(const rw_kernel *kernel, rw_pass *pass);

/* Marks the accesses of an unfinished program that its band or reader finds in the cache. */
void rw_mark_cached(const rw_schedule *schedule, const rw_kernel *kernel, rw_program *program);

#endif
