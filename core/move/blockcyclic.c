/*
 * Between a split array, of which a rank holds a *block*, and a block-cyclic one, of which it holds
 * a *part*.
 *
 * What one rank's block and another's part have in common is a slab of that part: a range of the
 * split axis, and all of the other axes. So the part is stored with the split axis slowest, and
 * messages go straight to or from it. Only the block's elements are packed or unpacked.
 */
#include <stdlib.h>
#include <string.h>

#include "core/array/check.h"
#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/exec/copy.h"
#include "core/exec/parallel.h"
#include "core/move/block.h"
#include "core/move/grid.h"

typedef struct plan {
    bool to_parts; /* from the split array to the parts */
    rw_grid grid;
    int order[RW_MAX_DIMS];
    const rw_array *array; /* the split one */
    char *block, *part;
    int threads;   /* a task is one share of the block's rows, for one rank of the grid */
    char **packed; /* by rank of the grid: its elements of this rank's block */
    rw_message *messages;
    int message_count;
    rw_memory staging;
} plan;

/* One rank's indices within a box of the block. The axes are in the plan's order. */
typedef struct walk {
    const plan *plan;
    rw_cyclic_range ranges[RW_MAX_DIMS];
    int64_t low[RW_MAX_DIMS], high[RW_MAX_DIMS];
    char *packed;
} walk;

static void move_run(walk *w, char *at, int64_t step, int64_t count) {
    int64_t itemsize = w->plan->array->dtype->itemsize;
    if (w->plan->to_parts)
        rw_copy_strided(w->packed, itemsize, at, step, count, itemsize);
    else
        rw_copy_strided(at, step, w->packed, itemsize, count, itemsize);
    w->packed += count * itemsize;
}

/* `at` is the element that has the index `low` on this level and on all later ones. */
static void move_level(walk *w, int level, char *at) {
    rw_cyclic_range range = w->ranges[level];
    int64_t low = w->low[level], high = w->high[level];
    int64_t step = w->plan->array->strides[w->plan->order[level]];
    bool last = level == w->plan->grid.ndim - 1;
    int64_t run = range.first + rw_cyclic_count_below(range, low) / range.block * range.period;
    if (last && range.block == 1 && run < high) {
        move_run(w, at + (run - low) * step, range.period * step,
                 rw_divide_up(high - run, range.period));
        return;
    }
    for (; run < high; run += range.period) {
        int64_t first = rw_max(run, low), end = rw_min(run + range.block, high);
        if (last)
            move_run(w, at + (first - low) * step, step, end - first);
        for (int64_t index = first; !last && index < end; index++)
            move_level(w, level + 1, at + (index - low) * step);
    }
}

/* The bytes of the part of rank `owner` in the rows of the split axis below `end`. */
static int64_t bytes_below(const plan *p, int owner, int64_t end) {
    int64_t shape[RW_MAX_DIMS];
    int split = p->array->split;
    rw_grid_part(&p->grid, owner, shape);
    shape[split] = rw_cyclic_count_below(rw_grid_range(&p->grid, owner, split), end);
    return rw_product(p->grid.ndim, shape) * p->array->dtype->itemsize;
}

static int64_t bytes_in_common(const plan *p, int holder, int owner) {
    int64_t first = p->array->layout->starts[holder];
    return bytes_below(p, owner, first + p->array->layout->counts[holder]) -
           bytes_below(p, owner, first);
}

static void move_task(void *job, int64_t task, int thread) {
    (void)thread;
    const plan *p = job;
    int owner = (int)(task % p->grid.ranks), split = p->array->split;
    int64_t share = task / p->grid.ranks;
    int64_t start = rw_local_start(p->array, split), rows = rw_local_extent(p->array, split);
    walk w = {.plan = p};
    w.ranges[0] = rw_grid_range(&p->grid, owner, split);
    for (int level = 1; level < p->grid.ndim; level++) {
        w.ranges[level] = rw_grid_range(&p->grid, owner, p->order[level]);
        w.high[level] = p->grid.shape[p->order[level]];
    }
    w.low[0] = start + rw_share_start(rows, p->threads, share);
    w.high[0] = start + rw_share_start(rows, p->threads, share + 1);
    int64_t before = bytes_below(p, owner, w.low[0]);
    if (before == bytes_below(p, owner, w.high[0]))
        return;
    w.packed = p->packed[owner] + (before - bytes_below(p, owner, start));
    move_level(&w, 0, p->block + (w.low[0] - start) * p->array->strides[split]);
}

static rw_status move_block(plan *p) {
    return rw_parallel_for(p->array->ctx, NULL, p->threads, (int64_t)p->threads * p->grid.ranks,
                           move_task, p);
}

static rw_status plan_messages(plan *p) {
    rw_context *ctx = p->array->ctx;
    int64_t size = rw_local_shape(p->array, NULL);
    int64_t staged = size * p->array->dtype->itemsize - bytes_in_common(p, ctx->rank, ctx->rank);
    p->threads = rw_threads_for(ctx, size);
    rw_status status = rw_allocate(ctx->size, sizeof *p->packed, &p->packed);
    if (status ||
        (status = rw_allocate(2 * (int64_t)ctx->size, sizeof *p->messages, &p->messages)) ||
        (status = rw_pool_take(ctx, staged, &p->staging)))
        return status;
    char *next = p->staging.data;
    for (int peer = 0; peer < ctx->size; peer++) {
        char *slab = p->part + bytes_below(p, ctx->rank, p->array->layout->starts[peer]);
        p->packed[peer] = peer == ctx->rank ? slab : next;
        if (peer == ctx->rank)
            continue;
        int64_t picked = bytes_in_common(p, ctx->rank, peer);
        p->messages[p->message_count++] = (rw_message){peer, p->to_parts, next, picked};
        p->messages[p->message_count++] =
            (rw_message){peer, !p->to_parts, slab, bytes_in_common(p, peer, ctx->rank)};
        next += picked;
    }
    return RW_OK;
}

/* Collective, with the caller's `status`. */
static rw_status exchange(rw_status status, const char *operation, rw_context *ctx, plan *p) {
    if (!status)
        status = plan_messages(p);
    if (!status && p->to_parts)
        status = move_block(p);
    status = rw_agree(ctx, status, operation,
                      rw_array_fingerprint(rw_grid_fingerprint(&p->grid), p->array));
    if (!status)
        status = rw_comm_exchange(ctx, p->message_count, p->messages);
    if (!status && !p->to_parts)
        status = move_block(p);
    rw_pool_give(ctx, &p->staging);
    free(p->packed);
    free(p->messages);
    return status;
}

static rw_status make_part(const plan *p, const int *order, rw_array **result) {
    int64_t shape[RW_MAX_DIMS];
    rw_grid_part(&p->grid, p->array->ctx->rank, shape);
    rw_array_spec spec = {p->array->dtype, p->grid.ndim, shape, RW_REPLICATED, .order = order};
    return rw_array_create(p->array->ctx, &spec, result);
}

/* `*slabs` is set only if the result's order is not the one that messages need. */
static rw_status prepare_parts(plan *p, rw_array **slabs, rw_array **result) {
    int ndim = p->grid.ndim, wanted[RW_MAX_DIMS];
    for (int i = 0; i < ndim; i++)
        wanted[i] = p->grid.fortran_order ? ndim - 1 - i : i;
    rw_order_from(p->array->split, ndim, p->order);
    rw_status status = rw_array_read(p->array, (const char **)&p->block);
    if (status || (status = make_part(p, wanted, result)))
        return status;
    if (!rw_is_packed(*result, p->order) && (status = make_part(p, p->order, slabs)))
        return status;
    p->part = (*slabs ? *slabs : *result)->buffer->data;
    return RW_OK;
}

rw_status rw_to_blockcyclic(const rw_array *array, const rw_blockcyclic *layout,
                            rw_array **result) {
    static const char operation[] = "to_blockcyclic";
    rw_status status = rw_check_handles(operation, array, result);
    if (status)
        return status;
    RW_PROFILED(array->ctx, operation);
    plan p = {true, .array = array};
    rw_array *slabs = NULL;
    status = rw_is_split(array)
                 ? rw_grid_read(operation, array->ctx, layout, array->ndim, array->shape, &p.grid)
                 : rw_fail(RW_ERR_VALUE, "%s: the array must be split", operation);
    if (!status)
        status = prepare_parts(&p, &slabs, result);
    status = exchange(status, operation, array->ctx, &p);
    if (!status)
        status = rw_agree(array->ctx, slabs ? rw_copy_block(slabs, *result) : RW_OK, operation, 0);
    rw_array_free(slabs);
    return rw_array_keep_if(status, result);
}

static rw_status check_part(const rw_array *part, const rw_grid *grid) {
    int64_t shape[RW_MAX_DIMS];
    rw_grid_part(grid, part->ctx->rank, shape);
    /* ScaLAPACK's users give an empty part any shape. */
    bool both_empty = !rw_array_size(part) && !rw_product(grid->ndim, shape);
    if (!rw_is_split(part) &&
        (both_empty || !memcmp(shape, part->shape, (size_t)grid->ndim * sizeof *shape)))
        return RW_OK;
    return rw_fail(RW_ERR_VALUE,
                   "from_blockcyclic: the part has shape %s, but the layout needs a local array of "
                   "shape %s",
                   rw_shape_text(part->ndim, part->shape).text,
                   rw_shape_text(grid->ndim, shape).text);
}

/* Local. `*slabs` is set only if `part` is not in the order that messages need. */
static rw_status prepare_block(const char *operation, const rw_array *part, const int64_t *shape,
                               const rw_blockcyclic *layout, int split, plan *p, rw_array **slabs,
                               rw_array **result) {
    rw_context *ctx = part->ctx;
    rw_array_spec spec = {part->dtype, part->ndim, shape, .tag = rw_new_tag(ctx)};
    rw_status status = rw_check_shape(operation, part->ndim, shape, part->dtype->itemsize);
    if (status || (status = rw_grid_read(operation, ctx, layout, part->ndim, shape, &p->grid)) ||
        (status = rw_check_axis(operation, split, part->ndim, &spec.split)) ||
        (status = check_part(part, &p->grid)) || (status = rw_array_create(ctx, &spec, result)))
        return status;
    p->array = *result;
    p->block = (*result)->buffer->data;
    rw_order_from(spec.split, spec.ndim, p->order);
    return rw_pack_block(part, p->order, slabs, (const char **)&p->part);
}

rw_status rw_from_blockcyclic(const rw_array *part, const int64_t *shape,
                              const rw_blockcyclic *layout, int split, rw_array **result) {
    static const char operation[] = "from_blockcyclic";
    rw_status status = rw_check_handles(operation, part, result);
    if (status)
        return status;
    RW_PROFILED(part->ctx, operation);
    plan p = {.to_parts = false};
    rw_array *slabs = NULL;
    status = prepare_block(operation, part, shape, layout, split, &p, &slabs, result);
    status = exchange(status, operation, part->ctx, &p);
    rw_array_free(slabs);
    return rw_array_keep_if(status, result);
}
