#include "core/ops/scatter/updates.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/exec/parallel.h"
#include "core/move/block.h"

enum { WORK_PER_UPDATE = 2 };

/* This rank's part of an operand, with the domain's extents on each of its axes. */
static rw_status local_part(const rw_array *domain, const rw_array *operand, rw_array *part) {
    *part = *operand;
    if (rw_is_split(operand) &&
        memcmp(operand->shape, domain->shape, (size_t)operand->ndim * sizeof(int64_t)) == 0)
        return RW_OK; /* which may stay pending */
    part->layout = NULL;
    part->split = RW_REPLICATED;
    for (int axis = 0; axis < part->ndim; axis++) {
        if (part->shape[axis] == 1)
            part->strides[axis] = 0;
        part->shape[axis] = rw_local_extent(domain, axis);
        if (!rw_is_split(operand))
            part->offset += rw_local_start(domain, axis) * part->strides[axis];
    }
    return rw_array_read(operand, &(const char *){NULL});
}

static rw_status open_reader(const rw_updates *updates, int k, int slowest, const rw_dtype *dtype,
                             rw_reader *reader) {
    const rw_scatter_plan *plan = updates->plan;
    int order[RW_MAX_DIMS];
    rw_order_from(slowest < 0 ? 0 : slowest, plan->domain.ndim, order);
    rw_array part;
    rw_status status = local_part(&plan->domain, &plan->operands[k], &part);
    if (status || (status = rw_reader_open(&part, dtype, order, reader)))
        return status;
    return rw_reader_prepare(reader, updates->threads, RW_BATCH);
}

static void close_readers(rw_updates *updates) {
    const char *name = updates->plan->call->loop->name;
    for (int k = 0; k < updates->naxes; k++)
        rw_reader_close(&updates->indices[k], name);
    rw_reader_close(&updates->values, name);
}

/*
 * Opening a reader may store a node that an earlier reader computes, which frees that node's
 * inputs. Then all are opened again.
 */
static rw_status open_readers(rw_updates *updates, int slowest) {
    const rw_scatter_plan *plan = updates->plan;
    int count = updates->naxes + (plan->call->values && !updates->constant);
    for (int k = 0; k < count; k++) {
        uint64_t stores = plan->ctx->tape.stores;
        rw_status status =
            k < updates->naxes
                ? open_reader(updates, k, slowest, rw_int64, &updates->indices[k])
                : open_reader(updates, k, slowest, plan->call->loop->dtypes[1], &updates->values);
        if (status)
            return status;
        if (k && stores != plan->ctx->tape.stores) {
            close_readers(updates);
            return open_readers(updates, slowest);
        }
    }
    return RW_OK;
}

static rw_status read_constant(rw_updates *updates) {
    const rw_scatter_plan *plan = updates->plan;
    const rw_array *values = &plan->operands[plan->naxes];
    if (!plan->call->values || rw_is_split(values) || rw_array_size(values) != 1)
        return RW_OK;
    rw_status status = rw_astype(values, plan->call->loop->dtypes[1], &updates->converted);
    return status ? status : rw_array_read(updates->converted, &updates->constant);
}

/* As in `weights=points[:, 0]`. A loop that waits for its table can fetch them meanwhile. */
static void find_column(rw_updates *updates) {
    const rw_scatter_plan *plan = updates->plan;
    const rw_array *values = &plan->operands[plan->naxes];
    if (values->ndim != 1 || values->shape[0] != plan->domain.shape[0] || !updates->cells ||
        values->buffer->pending || values->dtype != plan->call->loop->dtypes[1] ||
        !rw_is_aligned(values))
        return;
    int64_t first = rw_is_split(values) ? 0 : rw_local_start(&plan->domain, 0);
    updates->column_step = values->strides[0];
    updates->column = values->buffer->data + values->offset + first * updates->column_step;
}

rw_status rw_updates_open(const rw_scatter_plan *plan, int slowest, int threads,
                          rw_updates *updates) {
    int64_t shape[RW_MAX_DIMS];
    rw_local_shape(&plan->domain, shape);
    updates->plan = plan;
    updates->threads = threads;
    updates->cells = rw_product(plan->index_ndim, shape);
    updates->width = rw_product(plan->domain.ndim - plan->index_ndim, shape + plan->index_ndim);
    updates->naxes = plan->naxes;
    memcpy(updates->extents, plan->target.shape, (size_t)plan->naxes * sizeof(int64_t));
    int64_t bytes = 2 * RW_BATCH * (int64_t)sizeof(int64_t);
    rw_status status = rw_pool_take(plan->ctx, threads * bytes, &updates->scratch);
    if (status || (status = read_constant(updates)))
        return status;
    if (!(status = open_readers(updates, slowest)) && plan->call->values)
        find_column(updates);
    return status;
}

void rw_updates_close(rw_updates *updates) {
    if (!updates->plan)
        return;
    close_readers(updates);
    rw_array_free(updates->converted);
    rw_pool_give(updates->plan->ctx, &updates->scratch);
    updates->plan = NULL;
}

void rw_updates_in_memory(const rw_updates *like, int64_t count, const int64_t *cells,
                          int64_t limit, const char *values, rw_updates *updates) {
    *updates = *like;
    updates->cells = count;
    updates->column = NULL;
    updates->naxes = 1;
    updates->extents[0] = limit;
    updates->indices[0] = (rw_reader){.direct = (const char *)cells, .itemsize = sizeof *cells};
    updates->values = (rw_reader){.direct = values, .itemsize = like->values.itemsize};
}

int rw_updates_threads(const rw_scatter_plan *plan) {
    if (plan->call->loop->flags & RW_LOOP_SERIAL)
        return 1;
    int64_t count = rw_min(rw_local_shape(&plan->domain, NULL), INT64_MAX / WORK_PER_UPDATE);
    return rw_threads_for(plan->ctx, WORK_PER_UPDATE * count);
}

/* Whether all lie from `low` to `high`. Sign bits vectorise where a comparison does not. */
static bool all_within(const int64_t *index, int64_t count, int64_t low, int64_t high) {
    uint64_t signs = 0;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        signs |= ((uint64_t)index[i] - (uint64_t)low) | ((uint64_t)high - (uint64_t)index[i]);
    return !(signs >> 63);
}

static int64_t lowest_index(const rw_updates *updates, int k) {
    return updates->plan->call->from_zero ? 0 : -updates->extents[k];
}

static void report_bad_index(const rw_updates *updates, int k, const int64_t *index) {
    int64_t extent = updates->extents[k];
    while (*index >= lowest_index(updates, k) && *index < extent)
        index++;
    char message[RW_MESSAGE_BYTES];
    snprintf(message, sizeof message,
             "%s: index %" PRId64 " is out of bounds for axis %d with size %" PRId64,
             updates->plan->call->operation, *index, updates->plan->axes[k], extent);
    rw_loop_fail(RW_ERR_INDEX, message);
}

static int64_t *scratch_of(const rw_updates *updates, int thread) {
    return (int64_t *)updates->scratch.data + (int64_t)thread * 2 * RW_BATCH;
}

const int64_t *rw_updates_cells(const rw_updates *updates, int thread, int64_t first,
                                int64_t count) {
    int64_t *cells = scratch_of(updates, thread);
    if (!updates->naxes)
        memset(cells, 0, (size_t)count * sizeof *cells);
    for (int k = 0; k < updates->naxes; k++) {
        const int64_t *index =
            (const int64_t *)rw_reader_read(&updates->indices[k], thread, first, count);
        int64_t extent = updates->extents[k];
        if (updates->naxes == 1 && all_within(index, count, 0, extent - 1))
            return index;
        if (!all_within(index, count, lowest_index(updates, k), extent - 1)) {
            report_bad_index(updates, k, index);
            return NULL;
        }
        for (int64_t i = 0; i < count; i++)
            cells[i] = (k ? cells[i] * extent : 0) + index[i] + (index[i] < 0 ? extent : 0);
    }
    return cells;
}

/* The elements of the cells, without the `skipped` first ones. */
static void expand(const int64_t *cells, int64_t width, int64_t skipped, int64_t count,
                   int64_t *bins) {
    for (int64_t done = 0; done < count; cells++, skipped = 0) {
        int64_t start = *cells * width + skipped, part = rw_min(width - skipped, count - done);
        for (int64_t i = 0; i < part; i++)
            bins[done + i] = start + i;
        done += part;
    }
}

const char *rw_updates_values(const rw_updates *updates, int thread, int64_t first, int64_t count) {
    if (!updates->plan->call->values || updates->constant)
        return updates->constant;
    return rw_reader_read(&updates->values, thread, first, count);
}

bool rw_updates_read(const rw_updates *updates, int thread, int64_t first, int64_t count,
                     rw_batch *batch) {
    int64_t width = updates->width, cell = first / width;
    const int64_t *bins =
        rw_updates_cells(updates, thread, cell, (first + count - 1) / width + 1 - cell);
    if (!bins)
        return false;
    if (width > 1) {
        int64_t *elements = scratch_of(updates, thread) + RW_BATCH;
        expand(bins, width, first - cell * width, count, elements);
        bins = elements;
    }
    const rw_scatter_call *call = updates->plan->call;
    *batch = (rw_batch){count, bins, rw_updates_values(updates, thread, first, count),
                        call->values && !updates->constant ? call->loop->dtypes[1]->itemsize : 0};
    return true;
}
