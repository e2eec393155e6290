#include "core/ops/select/counts.h"

#include "core/comm/comm.h"

enum { COUNT_BITS = 63 };
static const uint64_t TOO_LARGE = UINT64_C(1) << COUNT_BITS;

rw_status rw_share_counts(rw_status status, const char *operation, uint64_t fingerprint,
                          const rw_array *source, rw_layout *layout) {
    rw_context *ctx = source->ctx;
    if (status)
        return rw_agree(ctx, status, operation, fingerprint);
    int width = COUNT_BITS / ctx->size;
    int64_t mine = layout->counts[ctx->rank];
    uint64_t word = mine >> width ? TOO_LARGE : (uint64_t)mine << width * ctx->rank;
    if ((status = rw_agree_carrying(ctx, RW_OK, operation, fingerprint, &word)))
        return status;
    for (int rank = 0; rank < ctx->size; rank++)
        layout->counts[rank] = (int64_t)(word >> width * rank & ((UINT64_C(1) << width) - 1));
    if (word & TOO_LARGE)
        status = rw_comm_allgather(ctx, &mine, sizeof mine, layout->counts);
    rw_layout_complete(layout, source->layout->descending);
    return status;
}
