/*
 * Short stretches of single lines, folded side by side so that each call of the loop is long.
 *
 * The lanes are sorted by falling length. Step k gathers element k of every lane that is long
 * enough. Those lanes come first, and all are at the same place in their trees.
 */
#ifndef RW_CORE_OPS_SEGMENTS_LANES_H
#define RW_CORE_OPS_SEGMENTS_LANES_H

#include "core/base/numbers.h"
#include "core/ops/fold/lines.h"

enum { RW_LANES = 256, RW_LONGEST_LANE = 48 };

typedef struct rw_lanes {
    const rw_lines *lines;
    int thread;
    char *out, *scratch;
    int count;
    int64_t low, high; /* the numbers of the elements that they cover */
    int64_t firsts[RW_LANES], out_offsets[RW_LANES];
    uint8_t lengths[RW_LANES];
} rw_lanes;

int64_t rw_lanes_scratch_bytes(const rw_lines *lines);

/* Folds the lanes, writes their totals and leaves none. */
void rw_lanes_flush(rw_lanes *lanes);

/* `first` is the number of an element, and the total goes to element `out_offset` of `out`. */
static inline void rw_lanes_add(rw_lanes *lanes, int64_t first, int64_t length,
                                int64_t out_offset) {
    const rw_lines *lines = lanes->lines;
    int64_t end = first + (length - 1) * lines->inner + 1;
    if (lanes->count == RW_LANES ||
        (!lines->reader.direct && lanes->count &&
         rw_max(lanes->high, end) - rw_min(lanes->low, first) > lines->piece))
        rw_lanes_flush(lanes);
    /* The lanes are read out of order, which the hardware's prefetcher cannot follow. */
    if (lines->reader.direct) {
        __builtin_prefetch(lines->reader.direct + first * lines->reader.itemsize);
        __builtin_prefetch(lines->reader.direct + (first + end) / 2 * lines->reader.itemsize);
    }
    lanes->low = lanes->count ? rw_min(lanes->low, first) : first;
    lanes->high = lanes->count ? rw_max(lanes->high, end) : end;
    lanes->firsts[lanes->count] = first;
    lanes->out_offsets[lanes->count] = out_offset;
    lanes->lengths[lanes->count++] = (uint8_t)length;
}

#endif
