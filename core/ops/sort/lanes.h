/* Sorting every lane of an array along one axis. */
#ifndef RW_CORE_OPS_SORT_LANES_H
#define RW_CORE_OPS_SORT_LANES_H

#include "core/ops/sort/format.h"

typedef struct rw_sorting {
    const char *operation;
    const rw_array *array;
    int axis;
    rw_format format;
    rw_array *values, *indices; /* with no memory yet; either may be NULL */
} rw_sorting;

uint64_t rw_sorting_fingerprint(const rw_sorting *s);

static inline bool rw_lanes_span_ranks(const rw_sorting *s) {
    return s->axis == s->array->split && s->array->ctx->size > 1 && rw_array_size(s->array);
}

/*
 * Fills the results, which have the array's blocks unless `axis` is the split axis. Collective if
 * the lanes span ranks, and then it brings the caller's `status` to an agreement. Otherwise local.
 */
rw_status rw_sort_lanes(rw_status status, rw_sorting *sorting);

#endif
