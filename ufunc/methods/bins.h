/* Finding the bin of a histogram that each sample falls in. */
#ifndef RW_UFUNC_METHODS_BINS_H
#define RW_UFUNC_METHODS_BINS_H

#include "core/array/array.h"
#include "core/exec/loop.h"

typedef struct rw_bins {
    /*
     * Gives int64: `k` from edge `k` up to the next, except that the last bin has both its edges;
     * and `count` outside them all and for NaN. Its data is this struct, which must not move.
     */
    rw_loop loop;
    rw_array *edges; /* packed, in the loop's input dtype; the caller frees it */
    int64_t count;
    double scale; /* bins to a unit, if they are about equally wide; otherwise 0 */
} rw_bins;

/* Fails if the edges, a replicated vector, ever fall, or if either dtype is not real. Local. */
rw_status rw_bins_create(const rw_array *edges, const rw_dtype *samples, rw_bins *bins);

#endif
