/* Rolling: the parts between the seams are assigned to a blank result, and so can stay pending. */
#include "core/array/broadcast.h"
#include "core/array/check.h"
#include "core/array/fingerprint.h"
#include "core/base/hash.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/graph/record.h"
#include "core/ops/map/map.h"
#include "rankwise/view.h"

static const char operation[] = "roll";

typedef struct roll {
    const rw_array *source, *target;
    const int64_t *shifts; /* from 0, and below the extents */
    rw_index from[RW_MAX_DIMS], to[RW_MAX_DIMS];
} roll;

static rw_index slice(int64_t start, int64_t stop) {
    return (rw_index){RW_INDEX_SLICE, start, stop, 1};
}

static rw_status move_part(const roll *r) {
    rw_array *from = NULL, *to = NULL;
    rw_status status = rw_slice(r->source, r->source->ndim, r->from, &from);
    if (!status && !(status = rw_slice(r->target, r->target->ndim, r->to, &to)))
        status = rw_map_assign(operation, to, from, NULL);
    rw_array_free(from);
    rw_array_free(to);
    return status;
}

static rw_status move_parts(roll *r, int axis) {
    if (axis == r->source->ndim)
        return move_part(r);
    int64_t extent = r->source->shape[axis], shift = r->shifts[axis];
    rw_status status = RW_OK;
    /* The longer part first. It leaves the result pending, so the other need not wait for rows. */
    for (int k = 0; k < 1 + (shift > 0) && !status; k++) {
        bool wraps = k != (2 * shift > extent);
        r->from[axis] = wraps ? slice(extent - shift, extent) : slice(0, extent - shift);
        r->to[axis] = wraps ? slice(0, shift) : slice(shift, extent);
        status = move_parts(r, axis + 1);
    }
    return status;
}

static rw_status roll_into_new(const rw_array *array, const int64_t *shifts, rw_array **result) {
    int order[RW_MAX_DIMS];
    rw_order_by_stride(array->ndim, array->whole_strides, order);
    rw_array_spec spec = rw_array_spec_like(array, array->dtype);
    spec.order = order;
    spec.tag = 0;
    uint64_t fingerprint = rw_hash_values(0, array->ndim, shifts);
    rw_status status = rw_array_declare(array->ctx, &spec, result);
    bool recorded = false;
    if (!status && !(status = rw_record_fill(*result, NULL, &recorded)) && !recorded)
        status = rw_buffer_allocate((*result)->buffer);
    if (rw_is_split(array))
        status = rw_finish_new_array(array->ctx, status, operation, &spec, fingerprint, result);
    if (!status) {
        roll r;
        r.source = array;
        r.target = *result;
        r.shifts = shifts;
        status = move_parts(&r, 0);
    }
    return rw_array_keep_if(rw_is_split(array) ? rw_defer_error(array->ctx, status) : status,
                            result);
}

/* Rows go to their ranks whole. Cut at the seams of the other axes, each part would be a message.
 */
static rw_status roll_rows_first(const rw_array *array, int64_t *shifts, rw_array **result) {
    int64_t of_rows[RW_MAX_DIMS] = {0};
    of_rows[array->split] = shifts[array->split];
    shifts[array->split] = 0;
    rw_array *moved = NULL;
    rw_status status = roll_into_new(array, of_rows, &moved);
    if (!status)
        status = roll_into_new(moved, shifts, result);
    rw_array_free(moved);
    return status;
}

rw_status rw_roll(const rw_array *array, const int64_t *shifts, rw_array **result) {
    rw_status status = rw_check_handles(operation, array, result);
    if (status)
        return status;
    if (!shifts && array->ndim)
        return rw_fail(RW_ERR_VALUE, "roll: the shifts are NULL");
    RW_PROFILED(array->ctx, operation);
    int64_t places[RW_MAX_DIMS] = {0};
    int moving = 0;
    for (int axis = 0; axis < array->ndim; axis++) {
        int64_t extent = array->shape[axis], rest = extent ? shifts[axis] % extent : 0;
        places[axis] = rest < 0 ? rest + extent : rest;
        moving += rest != 0;
    }
    bool sends = array->ctx->size > 1 && rw_is_split(array) && places[array->split];
    return sends && moving > 1 ? roll_rows_first(array, places, result)
                               : roll_into_new(array, places, result);
}
