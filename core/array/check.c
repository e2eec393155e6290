#include "core/array/check.h"

#include "core/base/hash.h"
#include "core/comm/comm.h"
#include "rankwise/context.h"

enum { AGREED_FROM_BYTES = 1 << 30 };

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

static bool has_huge_blocks(const rw_context *ctx, const rw_array_spec *spec) {
    int64_t holders =
        spec->layout ? spec->layout->holders : rw_min(ctx->size, spec->shape[spec->split]);
    return holders && rw_product(spec->ndim, spec->shape) * spec->dtype->itemsize / holders >=
                          AGREED_FROM_BYTES;
}

rw_status rw_finish_new_array(rw_context *ctx, rw_status status, const char *operation,
                              const rw_array_spec *spec, uint64_t arguments, rw_array **array) {
    uint64_t fingerprint = rw_array_fingerprint(arguments, *array), tag = rw_new_tag(ctx);
    /* After any other failure the spec may make no sense. */
    if ((!status || status == RW_ERR_MEMORY) && has_huge_blocks(ctx, spec))
        status = rw_agree(ctx, status, operation, fingerprint);
    else
        status = rw_defer_error(ctx, status ? status
                                            : rw_number_call(ctx, operation, fingerprint, &tag));
    if (!status)
        (*array)->tag = tag;
    return rw_array_keep_if(status, array);
}
