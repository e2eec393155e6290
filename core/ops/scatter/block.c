/*
 * Each thread reads all the updates and applies those in its own range of the block, so no two
 * touch one element and each element sees its updates in order.
 */
#include "core/ops/scatter/block.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/exec/copy.h"
#include "core/exec/parallel.h"
#include "core/graph/operand.h"
#include "core/move/block.h"

enum {
    MOST_THREADS = 8, /* beyond this, reading is most of the work of each */
    BYTES_PER_THREAD =
        1 << 20, /* in a smaller range, applying an update is as cheap as skipping it */
};

static bool must_stage(const rw_scatter_plan *plan, const rw_array *own) {
    if (!rw_array_size(own))
        return false;
    bool must = plan->call->loop->flags & RW_LOOP_CAN_FAIL || !rw_is_aligned(own);
    for (int axis = 0; axis < own->ndim; axis++)
        must |= own->strides[axis] % rw_max(1, own->dtype->itemsize) != 0;
    for (int k = 0; k < plan->naxes + (plan->call->values != NULL); k++)
        must |= rw_blocks_overlap(&plan->operands[k], own);
    return must;
}

rw_status rw_block_open(const rw_scatter_plan *plan, int threads, rw_block *block) {
    block->own = rw_own_block(&plan->target);
    const rw_array *own = &block->own;
    block->among_all = plan->local && plan->target.split < plan->naxes && plan->ctx->size > 1;
    if (block->among_all)
        block->first = rw_local_start(&plan->target, 0) * rw_row_size(&plan->target);
    int64_t bytes = rw_array_size(own) * own->dtype->itemsize;
    const rw_loop *loop = plan->call->loop;
    int64_t useful =
        loop->folds && own->dtype == loop->dtypes[0] ? bytes / BYTES_PER_THREAD : bytes / RW_BATCH;
    block->threads = (int)rw_max(1, rw_min(rw_min(threads, MOST_THREADS), useful));
    rw_status status = rw_array_prepare_write(&plan->target, &(char *){NULL});
    if (!status && must_stage(plan, own))
        status = rw_gather(own, RW_ALL_RANKS, &block->staged);
    return status ? status
                  : rw_applier_create(plan->ctx, loop, own->dtype, block->threads, &block->applier);
}

static void copy_axis(const rw_array *target, const rw_array *source, int axis, char *to,
                      const char *from) {
    int64_t to_step = target->strides[axis], from_step = source->strides[axis];
    if (axis == target->ndim - 1)
        rw_copy_strided(to, to_step, from, from_step, target->shape[axis], target->dtype->itemsize);
    else
        for (int64_t i = 0; i < target->shape[axis]; i++)
            copy_axis(target, source, axis + 1, to + i * to_step, from + i * from_step);
}

void rw_block_overwrite(const rw_array *target, const rw_array *source) {
    char *to = target->buffer->data + target->offset;
    const char *from = source->buffer->data + source->offset;
    if (target->ndim)
        copy_axis(target, source, 0, to, from);
    else
        memcpy(to, from, (size_t)target->dtype->itemsize);
}

void rw_block_close(rw_block *block, bool commit) {
    if (commit && block->staged)
        rw_block_overwrite(&block->own, block->staged);
    rw_array_free(block->staged);
    if (block->own.ctx)
        rw_pool_give(block->own.ctx, &block->applier.memory);
}

/* Turns the numbers of elements into their distances from the first, in elements. */
static void locate(const rw_array *array, int64_t count, const int64_t *bins, int64_t *places) {
    int64_t strides[RW_MAX_DIMS] = {0};
    for (int axis = 0; axis < array->ndim; axis++)
        strides[axis] = array->strides[axis] / rw_max(1, array->dtype->itemsize);
    for (int64_t i = 0; i < count; i++) {
        int64_t rest = bins[i], place = 0;
        for (int axis = array->ndim - 1; axis > 0; axis--) {
            place += rest % array->shape[axis] * strides[axis];
            rest /= array->shape[axis];
        }
        places[i] = place + rest * strides[0];
    }
}

typedef struct job {
    const rw_block *block;
    const rw_updates *updates;
    int parts;
} job;

static rw_batch within(const job *work, int thread, const rw_batch *batch, int64_t low,
                       int64_t high) {
    int32_t picks[RW_BATCH];
    int64_t count = 0;
    for (int32_t i = 0; i < batch->count; i++) {
        picks[count] = i;
        count += (uint64_t)(batch->bins[i] - low) < (uint64_t)(high - low);
    }
    return rw_select_updates(&work->block->applier, thread, batch, picks, count);
}

static void update_part(void *argument, int64_t part, int thread) {
    const job *work = argument;
    const rw_array *array = work->block->staged ? work->block->staged : &work->block->own;
    int64_t size = rw_array_size(array), total = work->updates->cells * work->updates->width;
    int64_t origin = work->block->first, low = origin + rw_share_start(size, work->parts, part);
    int64_t high = origin + rw_share_start(size, work->parts, part + 1);
    bool packed = rw_is_contiguous(array);
    int64_t places[RW_BATCH];
    rw_batch batch;
    for (int64_t first = 0; first < total; first += RW_BATCH) {
        if (!rw_updates_read(work->updates, thread, first, rw_min(RW_BATCH, total - first), &batch))
            return;
        if (work->parts > 1 || work->block->among_all)
            batch = within(work, thread, &batch, low, high);
        if (origin) {
            for (int64_t i = 0; i < batch.count; i++)
                places[i] = batch.bins[i] - origin;
            batch.bins = places;
        }
        if (!packed) {
            locate(array, batch.count, batch.bins, places);
            batch.bins = places;
        }
        rw_apply_batch(&work->block->applier, thread, array->buffer->data + array->offset, &batch);
    }
}

rw_status rw_block_update(const rw_block *block, const rw_updates *updates) {
    rw_context *ctx = block->own.ctx;
    int parts = (int)rw_min(block->threads, rw_threads_for(ctx, updates->cells * updates->width));
    return rw_parallel_for(ctx, block->applier.loop->name, parts, parts, update_part,
                           &(job){block, updates, parts});
}
