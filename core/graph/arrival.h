/* Stored nodes whose memory a halo has yet to fill. A pass does its other work while they come. */
#ifndef RW_CORE_GRAPH_ARRIVAL_H
#define RW_CORE_GRAPH_ARRIVAL_H

#include "core/comm/halo.h"
#include "core/exec/band.h"
#include "core/graph/select.h"

/* Makes a buffer's memory the place for the next halo call's rows from `peer`. */
rw_status rw_expect_rows(rw_buffer *buffer, int peer, rw_halo *result);

/*
 * As rw_run_pass, for a pass that loads halos. If the wait for them fails, that is `*lost`. The
 * pass is completed all the same, and the arrays that needed those rows are torn.
 */
rw_status rw_run_pass_with_halos(rw_context *ctx, const rw_selection *selection,
                                 const rw_pass *pass, const uintptr_t *bases, rw_status *lost);

/* The same for rw_run_band. */
rw_status rw_run_band_with_halos(rw_context *ctx, const rw_selection *selection,
                                 const rw_band *band, const uintptr_t *bases, rw_status *lost);

#endif
