/*
 * Every index is checked before anything changes. The router then brings each owner its updates in
 * their order, in rounds of about half an even share, even if all are for one owner. Where the
 * updates are split on a later axis, the ranks' parts interleave, so each index of the earlier axes
 * is a phase of its own.
 */
#include "core/ops/scatter/order.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/comm.h"
#include "core/exec/fp.h"
#include "core/exec/parallel.h"
#include "core/move/route.h"
#include "core/ops/scatter/block.h"

enum { SMALLEST_ROUND = 4096 /* elements */ };

/* Cells, numbered from their owner's first, and the values for each. */
typedef struct buffers {
    rw_memory cells, values;
} buffers;

typedef struct job {
    const rw_scatter_plan *plan;
    rw_block block;
    rw_updates updates;
    int ranks;
    int64_t phases, parts; /* a task is one part of one phase */
    int64_t row_bytes;     /* of the values for one cell, or 0 if none are sent */
    int64_t *edges; /* the first cell of each block, in rising order; NULL if nothing is routed */
    rw_router router;
    buffers sent, received;
} job;

static int64_t task_start(const job *work, int64_t task) {
    int64_t per_phase = work->updates.cells / work->phases;
    return task / work->parts * per_phase +
           rw_share_start(per_phase, work->parts, task % work->parts);
}

static void check_and_count(void *argument, int64_t task, int thread) {
    const job *work = argument;
    int64_t end = task_start(work, task + 1);
    for (int64_t first = task_start(work, task); first < end; first += RW_BATCH) {
        int64_t count = rw_min(RW_BATCH, end - first);
        const int64_t *cells = rw_updates_cells(&work->updates, thread, first, count);
        if (!cells)
            return;
        if (!work->edges)
            continue;
        int64_t *counts = rw_router_cursors(&work->router, task);
        for (int64_t i = 0; i < count; i++)
            counts[rw_position_of(work->edges, work->ranks, cells[i])]++;
    }
}

static void pack_values(const job *work, int thread, int64_t first, int64_t count,
                        const int64_t *slots) {
    const rw_reader *values = &work->updates.values;
    int64_t width = work->updates.width;
    char *sent = work->sent.values.data;
    if (width <= RW_BATCH) {
        rw_copy_placed((char *)rw_reader_read(values, thread, first * width, count * width), sent,
                       slots, count, work->row_bytes, false);
        return;
    }
    for (int64_t done = 0; done < width; done += RW_BATCH) {
        int64_t part = rw_min(RW_BATCH, width - done);
        memcpy(sent + *slots * work->row_bytes + done * values->itemsize,
               rw_reader_read(values, thread, first * width + done, part),
               (size_t)(part * values->itemsize));
    }
}

static void pack(void *argument, int64_t task, int thread) {
    const job *work = argument;
    int64_t end = task_start(work, task + 1), most = rw_max(1, RW_BATCH / work->updates.width);
    int64_t *cursors = rw_router_cursors(&work->router, task), slots[RW_BATCH] = {0};
    int64_t *sent = (int64_t *)work->sent.cells.data;
    for (int64_t first = task_start(work, task); first < end; first += most) {
        int64_t count = rw_min(most, end - first);
        const int64_t *cells = rw_updates_cells(&work->updates, thread, first, count);
        if (!cells)
            return;
        for (int64_t i = 0; i < count; i++) {
            int64_t place = rw_position_of(work->edges, work->ranks, cells[i]);
            slots[i] = cursors[place]++;
            sent[slots[i]] = cells[i] - work->edges[place];
        }
        if (work->row_bytes)
            pack_values(work, thread, first, count, slots);
    }
}

static rw_status run_tasks(job *work, rw_task task) {
    return rw_parallel_for(work->plan->ctx, NULL, work->updates.threads, work->phases * work->parts,
                           task, work);
}

static rw_status take_buffers(const job *work, int64_t cells, buffers *result) {
    rw_context *ctx = work->plan->ctx;
    rw_status status = rw_pool_take(ctx, cells * (int64_t)sizeof(int64_t), &result->cells);
    return status ? status : rw_pool_take(ctx, cells * work->row_bytes, &result->values);
}

static int64_t own_cells(const job *work) {
    return rw_product(work->plan->naxes, work->block.own.shape);
}

static rw_status open_router(job *work) {
    const rw_scatter_plan *plan = work->plan;
    int64_t share = rw_divide_up(plan->cells, work->ranks);
    int64_t limit = rw_min(plan->cells, share / 2 + share / 16 + SMALLEST_ROUND / plan->width);
    work->phases = rw_product(plan->domain.split, plan->domain.shape);
    if (plan->call->values && !work->updates.constant)
        work->row_bytes = plan->width * plan->call->loop->dtypes[1]->itemsize;
    rw_route_spec spec = {.parts = work->parts,
                          .phases = work->phases,
                          .round_limit = limit,
                          .total = plan->cells / work->phases,
                          .descending_owners = plan->target.layout->descending,
                          .descending_senders = plan->domain.layout->descending};
    rw_status status = rw_router_open(plan->ctx, spec, &work->router);
    if (status || (status = take_buffers(work, work->updates.cells, &work->sent)))
        return status;
    return take_buffers(work, own_cells(work) ? limit : 0, &work->received);
}

static rw_status sort_by_owner(job *work) {
    const rw_array *target = &work->plan->target;
    rw_status status = open_router(work);
    if (status || (status = rw_allocate(work->ranks, sizeof *work->edges, &work->edges)))
        return status;
    rw_layout_edges(target->layout, rw_product(work->plan->naxes - 1, target->shape + 1),
                    work->edges);
    if ((status = run_tasks(work, check_and_count)))
        return status;
    rw_router_assign_slots(&work->router);
    return run_tasks(work, pack);
}

/* A loop's failure goes to `*outcome`, since the rank must still send and receive. */
static rw_status run_round(const job *work, int64_t round, rw_status *outcome) {
    const rw_router *router = &work->router;
    const buffers *sent = &work->sent, *received = &work->received;
    rw_status status =
        rw_router_send(router, round, sizeof(int64_t), sent->cells.data, received->cells.data);
    if (!status)
        status = rw_router_send(router, round, work->row_bytes, sent->values.data,
                                received->values.data);
    int64_t count = rw_router_round(router, round).count;
    if (status || *outcome || !count)
        return status;
    rw_updates arrived;
    rw_updates_in_memory(&work->updates, count, (const int64_t *)received->cells.data,
                         own_cells(work), received->values.data, &arrived);
    *outcome = rw_block_update(&work->block, &arrived);
    return RW_OK;
}

static rw_status route_and_apply(job *work) {
    rw_status status = RW_OK, outcome = RW_OK;
    for (int64_t phase = 0; phase < work->phases && !status; phase++) {
        status = rw_router_plan(&work->router, phase);
        for (int64_t round = 0; round < work->router.rounds && !status; round++)
            status = run_round(work, round, &outcome);
    }
    return status ? status : outcome;
}

static void free_job(job *work) {
    rw_memory *taken[] = {&work->sent.cells, &work->sent.values, &work->received.cells,
                          &work->received.values, NULL};
    for (int k = 0; taken[k]; k++)
        rw_pool_give(work->plan->ctx, taken[k]);
    rw_router_close(&work->router);
    free(work->edges);
}

rw_status rw_scatter_in_order(const rw_scatter_plan *plan) {
    rw_context *ctx = plan->ctx;
    const rw_scatter_call *call = plan->call;
    bool routed = ctx->size > 1 && rw_is_split(&plan->target) && plan->target.split < plan->naxes &&
                  plan->cells && plan->width && !plan->local;
    /* An owner may have more to apply than to send. */
    int threads = routed && !(call->loop->flags & RW_LOOP_SERIAL)
                      ? rw_threads_for(ctx, plan->cells * plan->width)
                      : rw_updates_threads(plan);
    job work = {.plan = plan, .ranks = ctx->size, .phases = 1};
    work.parts = rw_min(threads, rw_updates_threads(plan));
    rw_status status = rw_block_open(plan, threads, &work.block);
    if (!status)
        status = rw_updates_open(plan, RW_REPLICATED, threads, &work.updates);
    if (!status)
        status = routed ? sort_by_owner(&work) : run_tasks(&work, check_and_count);
    if (plan->collective)
        status = rw_agree(ctx, status, call->operation, plan->fingerprint);
    bool started = !status, can_fail = call->loop->flags & RW_LOOP_CAN_FAIL;
    if (started)
        status = routed ? route_and_apply(&work) : rw_block_update(&work.block, &work.updates);
    rw_updates_close(&work.updates);
    free_job(&work);
    if (started && plan->collective && (can_fail || ctx->fp.shared))
        status = rw_agree_outcome(ctx, status, call->operation, plan->fingerprint);
    if (started && !(status && can_fail))
        rw_buffer_note_write(plan->target.buffer);
    rw_block_close(&work.block, !status);
    return status;
}
