#include "core/array/check.h"

#include "core/base/hash.h"
#include "rankwise/context.h"

rw_status rw_check_handles(const char *operation, const void *handle, rw_array **result) {
    if (result)
        *result = NULL;
    if (!handle || !result)
        return rw_fail(RW_ERR_VALUE, "%s: a handle or the result pointer is NULL", operation);
    return RW_OK;
}

rw_status rw_check_split(const char *operation, int split, int ndim, int *result) {
    *result = RW_REPLICATED;
    if (split == RW_REPLICATED || (!ndim && !split))
        return RW_OK;
    if (split < -ndim || split >= ndim)
        return rw_fail(RW_ERR_AXIS, "%s: split axis %d is out of bounds for array of dimension %d",
                       operation, split, ndim);
    *result = split < 0 ? split + ndim : split;
    return RW_OK;
}

uint64_t rw_new_tag(const rw_context *ctx) {
    return rw_hash(0, (uint64_t)ctx->counters[RW_COUNT_AGREEMENTS]);
}
