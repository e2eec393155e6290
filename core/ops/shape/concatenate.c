/* Joining arrays: each is assigned to its slice of a blank result, and so can stay pending. */
#include "core/array/broadcast.h"
#include "core/array/check.h"
#include "core/array/fingerprint.h"
#include "core/base/hash.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/exec/loop.h"
#include "core/graph/record.h"
#include "core/ops/map/map.h"
#include "rankwise/view.h"

static const char operation[] = "concatenate";

static rw_status check_part(const rw_array *first, const rw_array *part, int index, int axis) {
    bool fits = part->ndim == first->ndim;
    for (int other = 0; fits && other < first->ndim; other++)
        fits = other == axis || part->shape[other] == first->shape[other];
    if (!fits)
        return rw_fail(RW_ERR_VALUE,
                       "concatenate: shapes must match except on axis %d, but array 0 has shape %s "
                       "and array %d has shape %s",
                       axis, rw_shape_text(first->ndim, first->shape).text, index,
                       rw_shape_text(part->ndim, part->shape).text);
    return rw_check_same_context(operation, first, part);
}

static rw_status measure(int count, const rw_array *const *arrays, int axis, int64_t *shape) {
    for (int other = 0; other < arrays[0]->ndim; other++)
        shape[other] = other == axis ? 0 : arrays[0]->shape[other];
    rw_status status = RW_OK;
    for (int k = 0; k < count && !status; k++) {
        status = check_part(arrays[0], arrays[k], k, axis);
        if (!status && __builtin_add_overflow(shape[axis], arrays[k]->shape[axis], &shape[axis]))
            status = rw_fail(RW_ERR_VALUE, "concatenate: the result is too big");
    }
    return status;
}

static rw_status choose_dtype(int count, const rw_array *const *arrays, const rw_dtype **dtype) {
    const rw_dtype *common = arrays[0]->dtype;
    for (int k = 1; k < count && !*dtype; k++) {
        const rw_dtype *next = rw_promote(common, arrays[k]->dtype);
        if (!next)
            return rw_fail(RW_ERR_TYPE, "concatenate: %s and %s have no common dtype", common->name,
                           arrays[k]->dtype->name);
        common = next;
    }
    *dtype = *dtype ? *dtype : common;
    rw_status status = RW_OK;
    for (int k = 0; k < count && !status; k++)
        status = rw_cast_loop(arrays[k]->dtype, *dtype, &(rw_loop){0});
    return status;
}

static rw_status assign_parts(const rw_array *whole, int count, const rw_array *const *arrays,
                              int axis) {
    rw_index index[RW_MAX_DIMS];
    for (int other = 0; other < axis; other++)
        index[other] = (rw_index){RW_INDEX_SLICE, RW_OPEN, RW_OPEN, 1};
    rw_status status = RW_OK;
    int64_t end = 0;
    for (int k = 0; k < count && !status; k++) {
        index[axis] = (rw_index){RW_INDEX_SLICE, end, end + arrays[k]->shape[axis], 1};
        end = index[axis].stop;
        rw_array *slice = NULL;
        if (!(status = rw_slice(whole, axis + 1, index, &slice)))
            status = rw_map_assign(operation, slice, arrays[k], NULL);
        rw_array_free(slice);
    }
    return rw_is_split(whole) ? rw_defer_error(whole->ctx, status) : status;
}

static rw_status join(int count, const rw_array *const *arrays, int axis, rw_array_spec spec,
                      rw_array **result) {
    const rw_array *leader = rw_leading_array(count, arrays);
    rw_context *ctx = leader->ctx;
    RW_PROFILED(ctx, operation);
    spec.split = leader->split;
    /* Rows of a matrix each lie on one rank, and the result must not pile up on the first's. */
    if (rw_is_split(leader) && leader->split != axis && leader->layout->holders > 1)
        spec.layout = leader->layout;
    uint64_t fingerprint = rw_hash(spec.dtype->hash, (uint64_t)axis);
    fingerprint = rw_call_fingerprint(fingerprint, "concatenate", count, count,
                                      (const rw_array *const *)arrays);
    rw_status status = rw_array_create(ctx, &spec, result);
    if (!status)
        status = rw_record_fill(*result, NULL, &(bool){false});
    if (rw_is_split(leader))
        status = rw_finish_new_array(ctx, status, operation, &spec, fingerprint, result);
    if (!status)
        status = assign_parts(*result, count, arrays, axis);
    return rw_array_keep_if(status, result);
}

rw_status rw_concatenate(int count, const rw_array *const *arrays, int axis, const rw_dtype *dtype,
                         rw_array **result) {
    rw_status status = rw_check_handles(operation, count > 0 ? (const void *)arrays : "", result);
    for (int k = 0; k < count && !status; k++)
        status = rw_check_handles(operation, arrays[k], result);
    if (status)
        return status;
    if (count < 1)
        return rw_fail(RW_ERR_VALUE, "need at least one array to concatenate");
    if (!arrays[0]->ndim)
        return rw_fail(RW_ERR_VALUE, "zero-dimensional arrays cannot be concatenated");
    int64_t shape[RW_MAX_DIMS];
    status = rw_check_axis(operation, axis, arrays[0]->ndim, &axis);
    if (!status)
        status = measure(count, arrays, axis, shape);
    if (!status)
        status = choose_dtype(count, arrays, &dtype);
    if (status)
        return status;
    int order[RW_MAX_DIMS];
    rw_joined_order(count, arrays, order);
    return join(count, arrays, axis, (rw_array_spec){dtype, arrays[0]->ndim, shape, .order = order},
                result);
}
