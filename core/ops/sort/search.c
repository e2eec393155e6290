/* The public search: it gathers a small table, or sends the keys to a large one. */
#include "rankwise/sort.h"

#include "core/array/check.h"
#include "core/array/fingerprint.h"
#include "core/array/interval.h"
#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/local.h"
#include "core/comm/profile.h"
#include "core/move/block.h"
#include "core/ops/sort/remote_search.h"

static const char operation[] = "searchsorted";

enum { SUMMED_AT_ONCE = 1 << 20 };

typedef struct plan {
    const rw_dtype *dtype;
    rw_format format;
    bool spans_ranks; /* the table lies on other ranks too */
    rw_array *sorted;
    rw_table table;
    rw_remote_search remote;
    rw_memory memory;
    char *queries;
    int64_t count;
} plan;

static rw_status check(const rw_array *table, const rw_array *keys, rw_side side, plan *p) {
    if (!keys)
        return rw_fail(RW_ERR_VALUE, "%s: the keys are NULL", operation);
    if (table->ndim != 1)
        return rw_fail(RW_ERR_VALUE, "%s: the table must be a vector, not of shape %s", operation,
                       rw_shape_text(table->ndim, table->shape).text);
    if (side != RW_SIDE_LEFT && side != RW_SIDE_RIGHT)
        return rw_fail(RW_ERR_VALUE, "%s: %d is not a side", operation, (int)side);
    if (!(p->dtype = rw_promote(table->dtype, keys->dtype)))
        return rw_fail(RW_ERR_TYPE, "%s: %s and %s have no common dtype; convert one of them",
                       operation, table->dtype->name, keys->dtype->name);
    rw_status status = rw_check_same_context(operation, table, keys);
    return status ? status : rw_format_of(operation, p->dtype, &p->format);
}

/* Queries of one word that are not routed are encoded into the result, and searched in place. */
static rw_status encode_keys(plan *p, const rw_array *keys, bool routed, const rw_array *result) {
    rw_array *packed = NULL;
    rw_status status = rw_block_as(keys, p->dtype, &packed);
    if (!status && (routed || p->format.record.words > 1))
        status = rw_pool_take(keys->ctx, p->count * p->format.record.bytes, &p->memory);
    p->queries = p->memory.data ? p->memory.data : result->buffer->data;
    if (!status)
        rw_encode(keys->ctx, &p->format, rw_packed_lane(packed), 0, p->queries);
    rw_array_free(packed);
    return status;
}

static rw_status prepare(plan *p, const rw_array *table, const rw_array *keys, rw_side side,
                         uint64_t tag, rw_array **result) {
    bool routed = p->spans_ranks && rw_is_split(keys);
    p->count = rw_local_shape(keys, NULL);
    rw_array_spec spec = {rw_int64, keys->ndim, keys->shape, keys->split, keys->layout, .tag = tag};
    rw_status status = rw_array_create(keys->ctx, &spec, result);
    if (status || (status = encode_keys(p, keys, routed, *result)) ||
        (status = rw_block_as(table, p->dtype, &p->sorted)))
        return status;
    int64_t queries = routed ? rw_array_size(keys) : p->count;
    status = rw_table_open(p->sorted, &p->format, side, queries, &p->table);
    if (status || !routed)
        return status;
    return rw_remote_search_open(&p->table, table->layout, p->count, queries, &p->remote);
}

/* Where all ranks have the same keys, a place is the sum of the places in each block. */
static rw_status find_places(plan *p, int64_t *places) {
    if (p->remote.table)
        return rw_remote_search_run(&p->remote, p->queries, places);
    rw_table_search(&p->table, p->queries, p->count, 0, places);
    rw_status status = RW_OK;
    for (int64_t i = 0; p->spans_ranks && i < p->count && !status; i += SUMMED_AT_ONCE)
        status = rw_comm_allreduce(p->table.ctx, RW_CONTROL_SUM, places + i,
                                   (int)rw_min(SUMMED_AT_ONCE, p->count - i));
    return status;
}

rw_status rw_searchsorted(const rw_array *table, const rw_array *keys, rw_side side,
                          rw_array **result) {
    plan p = {0};
    rw_status status = rw_check_handles(operation, table, result);
    if (status || (status = check(table, keys, side, &p)))
        return status;
    rw_context *ctx = p.table.ctx = table->ctx;
    RW_PROFILED(ctx, operation);
    uint64_t fingerprint =
        rw_call_fingerprint(side, operation, 2, 2, (const rw_array *[]){table, keys});
    rw_array *copy = NULL;
    p.spans_ranks = rw_is_split(table) && ctx->size > 1 && table->shape[0];
    if (p.spans_ranks && rw_is_split(keys) && rw_table_is_small(table, keys)) {
        if ((status = rw_gather(table, RW_ALL_RANKS, &copy)))
            return status;
        p.spans_ranks = false;
    }
    status = prepare(&p, copy ? copy : table, keys, side, fingerprint, result);
    if (rw_is_split(table))
        status = rw_agree(ctx, status, operation, fingerprint);
    else if (rw_is_split(keys))
        status = rw_end_local_call(ctx, status, operation, fingerprint);
    if (!status)
        status = find_places(&p, (int64_t *)(*result)->buffer->data);
    if (!status)
        rw_share_bounds(*result, (rw_bounds){0, table->shape[0]});
    rw_remote_search_close(&p.remote);
    rw_table_close(&p.table);
    rw_pool_give(ctx, &p.memory);
    rw_array_free(p.sorted);
    rw_array_free(copy);
    return rw_array_keep_if(status, result);
}
