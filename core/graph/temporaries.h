/* The nodes that only their own band reads, and where a slab of each lies in a thread's scratch. */
#ifndef RW_CORE_GRAPH_TEMPORARIES_H
#define RW_CORE_GRAPH_TEMPORARIES_H

#include "core/exec/band.h"
#include "core/graph/band_rows.h"

/* Sets `temporary` and `read_in_band` in the placements, once the kernels have their bands. */
void rw_choose_temporaries(const rw_schedule *schedule, rw_draft *const *drafts, rw_arena *work);

/* Sets the slab, scratch and temporaries of a band, given the rows and drafts of its stages. */
void rw_lay_out_temporaries(const rw_schedule *schedule, const rw_rows *rows,
                            rw_draft *const *drafts, rw_band *band, rw_arena *work, rw_arena *kept);

#endif
