/*
 * Folding this rank's part of a list of segments. Local.
 *
 * A segment is grouped as a reduction of that slice would be: by the tree of
 * core/ops/fold/partial.h, with positions counted from the segment's start.
 */
#ifndef RW_CORE_OPS_SEGMENTS_LIST_H
#define RW_CORE_OPS_SEGMENTS_LIST_H

#include "core/base/numbers.h"
#include "core/ops/fold/lines.h"

typedef struct rw_span {
    int64_t start, end; /* global positions; equal for a segment that is to be skipped */
    int64_t out_offset; /* where its first line's total goes, in elements */
} rw_span;

typedef struct rw_span_list {
    const rw_lines *lines;
    int64_t count;
    /* Either spans, for which `out` has a row of all lines for each entry of this rank's part... */
    const rw_span *spans;
    /* ...or indices and the one that follows them, with `out` in the order of the lines. */
    const int64_t *indices;
    int64_t following;
    char *out;
    bool continuing; /* of a left fold: take the segments whose running totals are in `out` */
} rw_span_list;

/* NumPy's rule: where the next index is not greater, the segment is one element. */
static inline rw_span rw_span_of_index(const rw_span_list *list, int64_t number) {
    int64_t start = list->indices[number];
    int64_t next = number + 1 < list->count ? list->indices[number + 1] : list->following;
    return (rw_span){start, rw_max(next, start + 1), number * list->lines->inner};
}

static inline bool rw_span_is_here(const rw_lines *lines, rw_span span) {
    return span.start >= lines->first && span.end <= lines->end;
}

/* Of a list of indices, folds only the segments that lie wholly on this rank. */
rw_status rw_fold_spans(const rw_span_list *list);

/*
 * All the segments of a list of indices, along a split axis. Collective; brings `status` to an
 * agreement, and leaves the one after the last step to the caller.
 */
rw_status rw_fold_across_ranks(rw_status status, const rw_span_list *list);

#endif
