/* Access to a few elements, without the planning of an elementwise call. */
#include <inttypes.h>
#include <string.h>

#include "core/array/array.h"
#include "core/array/fingerprint.h"
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/move/mirror.h"

void *rw_array_peek(rw_array *array, rw_access access) {
    if (!array)
        return NULL;
    rw_buffer *buffer = array->buffer;
    const rw_context *ctx = array->ctx;
    if (ctx->size > 1 || !ctx->comm || ctx->profile || buffer->pending || !buffer->data ||
        buffer->outdated || buffer->links)
        return NULL;
    if (access != RW_READ) {
        if (array->readonly || buffer->stored || (buffer->has_repeats && rw_may_repeat(array)))
            return NULL;
        rw_buffer_note_write(buffer);
    }
    return buffer->data + array->offset;
}

rw_status rw_set_element(rw_array *array, const int64_t *index, const void *value) {
    if (!array || !value || (!index && array->ndim))
        return rw_fail(RW_ERR_VALUE, "assignment: the array, the index or the value is NULL");
    rw_context *ctx = array->ctx;
    RW_PROFILED(ctx, "assignment");
    rw_profile_element(ctx);
    bool mine = true;
    int64_t offset = 0;
    uint64_t place = 0;
    for (int axis = 0; axis < array->ndim; axis++) {
        int64_t row = index[axis], extent = array->shape[axis];
        if (row < -extent || row >= extent)
            return rw_fail(RW_ERR_INDEX,
                           "index %" PRId64 " is out of bounds for axis %d with size %" PRId64, row,
                           axis, extent);
        row += row < 0 ? extent : 0;
        place = rw_hash(place, (uint64_t)row);
        row -= rw_local_start(array, axis);
        mine &= row >= 0 && row < rw_local_extent(array, axis);
        offset += row * array->strides[axis];
    }
    /* To write to one element is right even where others share its memory. */
    rw_array element;
    memcpy(&element, array, offsetof(rw_array, shape));
    element.offset += mine ? offset : 0;
    element.ndim = 0;
    rw_status status = rw_check_writable("assignment", &element);
    if (status)
        return status;
    if (rw_is_split(array)) {
        uint64_t bytes = rw_element_fingerprint(array->dtype, value);
        rw_note_inputs(ctx, "assignment", bytes);
        rw_note_silent_write(ctx, rw_hash(array->tag, place), rw_hash(place, bytes));
    }
    char *data = NULL;
    uint64_t begun = rw_begin_write(array);
    status = rw_array_write(&element, &data);
    if (!status && mine)
        memmove(data, value, (size_t)array->dtype->itemsize);
    status = rw_end_element_write(&element, mine, begun, status);
    return rw_is_split(array) ? rw_defer_error(ctx, status) : status;
}
