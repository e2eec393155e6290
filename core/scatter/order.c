/*
 * Updates that are applied in index order, by the ranks that hold their cells.
 *
 * Every index is checked before anything changes. A rank sorts its updates by owner, keeping their
 * order. An owner takes them in the order of the senders, a bounded number at a time, so its memory
 * stays of the order of an even share even if all are for it. Where the updates are split on a
 * later axis, the ranks' parts interleave, and each index of the earlier axes takes a turn.
 */
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/engine/fp.h"
#include "core/engine/parallel.h"
#include "core/scatter/block.h"

enum { SMALLEST_INBOX = 4096 /* elements */ };

/* Cells, numbered from their owner's first, and the values for each. */
typedef struct list {
    rw_memory cells, values;
} list;

typedef struct job {
    const rw_scatter_plan *plan;
    rw_block block;
    rw_updates updates;
    int ranks;
    int64_t turns, parts; /* a task is one part of one turn */
    int64_t row_bytes;    /* of the values for one cell, or 0 if none are sent */
    int64_t capacity;     /* of any rank's inbox, in cells */
    /* By the place of a rank in the order of the target's rising rows: */
    int64_t *edges;   /* its first cell */
    int64_t *cursors; /* for each task: first a count, then the next free place in the outbox */
    int64_t pitch;    /* between the cursors of two tasks, which share no cache line */
    int64_t *ledger;  /* LEDGER_ROWS rows, by rank */
    rw_message *messages;
    list outbox, inbox;
} job;

/* For one turn. A queue is all that an owner takes, in order. */
enum { OUT_START, OUT_COUNT, OUT_QUEUED, IN_COUNT, IN_QUEUED, LEDGER_ROWS };

static int64_t *ledger(const job *work, int row) {
    return work->ledger + (int64_t)row * work->ranks;
}

static int64_t task_start(const job *work, int64_t task) {
    int64_t per_turn = work->updates.cells / work->turns;
    return task / work->parts * per_turn +
           rw_share_start(per_turn, work->parts, task % work->parts);
}

static void check_and_count(void *argument, int64_t task, int thread) {
    const job *work = argument;
    int64_t end = task_start(work, task + 1);
    for (int64_t first = task_start(work, task); first < end; first += RW_BATCH) {
        int64_t count = rw_min(RW_BATCH, end - first);
        const int64_t *cells = rw_updates_cells(&work->updates, thread, first, count);
        if (!cells)
            return;
        for (int64_t i = 0; work->cursors && i < count; i++)
            work->cursors[task * work->pitch +
                          rw_position_of(work->edges, work->ranks, cells[i])]++;
    }
}

static void pack_values(const job *work, int thread, int64_t first, int64_t count,
                        const int64_t *slots) {
    const rw_reader *values = &work->updates.values;
    int64_t width = work->updates.width;
    char *outbox = work->outbox.values.data;
    if (width <= RW_BATCH) {
        rw_copy_placed((char *)rw_reader_read(values, thread, first * width, count * width), outbox,
                       slots, count, work->row_bytes, false);
        return;
    }
    for (int64_t done = 0; done < width; done += RW_BATCH) {
        int64_t part = rw_min(RW_BATCH, width - done);
        memcpy(outbox + *slots * work->row_bytes + done * values->itemsize,
               rw_reader_read(values, thread, first * width + done, part),
               (size_t)(part * values->itemsize));
    }
}

static void pack(void *argument, int64_t task, int thread) {
    const job *work = argument;
    int64_t end = task_start(work, task + 1), most = rw_max(1, RW_BATCH / work->updates.width);
    int64_t *cursors = work->cursors + task * work->pitch, slots[RW_BATCH] = {0};
    int64_t *outbox = (int64_t *)work->outbox.cells.data;
    for (int64_t first = task_start(work, task); first < end; first += most) {
        int64_t count = rw_min(most, end - first);
        const int64_t *cells = rw_updates_cells(&work->updates, thread, first, count);
        if (!cells)
            return;
        for (int64_t i = 0; i < count; i++) {
            int64_t place = rw_position_of(work->edges, work->ranks, cells[i]);
            slots[i] = cursors[place]++;
            outbox[slots[i]] = cells[i] - work->edges[place];
        }
        if (work->row_bytes)
            pack_values(work, thread, first, count, slots);
    }
}

static rw_status run_tasks(job *work, rw_task task) {
    return rw_parallel_for(work->plan->ctx, NULL, work->updates.threads, work->turns * work->parts,
                           task, work);
}

/* The outbox is ordered by turn, then by owner, then by part. */
static void counts_to_cursors(const job *work) {
    int64_t next = 0;
    for (int64_t turn = 0; turn < work->turns; turn++)
        for (int place = 0; place < work->ranks; place++)
            for (int64_t part = 0; part < work->parts; part++) {
                int64_t *cursor = &work->cursors[(turn * work->parts + part) * work->pitch + place];
                int64_t count = *cursor;
                *cursor = next;
                next += count;
            }
}

static rw_status take_list(const job *work, int64_t cells, list *result) {
    rw_context *ctx = work->plan->ctx;
    rw_status status = rw_pool_take(ctx, cells * (int64_t)sizeof(int64_t), &result->cells);
    return status ? status : rw_pool_take(ctx, cells * work->row_bytes, &result->values);
}

static int64_t own_cells(const job *work) {
    return rw_product(work->plan->naxes, work->block.own.shape);
}

static rw_status allocate_routes(job *work) {
    const rw_scatter_plan *plan = work->plan;
    int64_t share = rw_divide_up(plan->cells, work->ranks), ranks = work->ranks;
    work->turns = rw_product(plan->outline.split, plan->outline.shape);
    work->pitch = ranks + RW_CACHE_LINE / (int64_t)sizeof(int64_t);
    work->capacity = rw_min(plan->cells, share + share / 4 + SMALLEST_INBOX / plan->width);
    if (plan->call->values && !work->updates.constant)
        work->row_bytes = plan->width * plan->call->loop->dtypes[1]->itemsize;
    rw_status status = rw_allocate(ranks, sizeof *work->edges, &work->edges);
    if (!status)
        status =
            rw_allocate(work->turns * work->parts * work->pitch, sizeof(int64_t), &work->cursors);
    if (!status)
        status = rw_allocate(LEDGER_ROWS * ranks, sizeof *work->ledger, &work->ledger);
    if (!status)
        status = rw_allocate(2 * ranks, sizeof *work->messages, &work->messages);
    if (!status)
        status = take_list(work, work->updates.cells, &work->outbox);
    return status ? status : take_list(work, own_cells(work) ? work->capacity : 0, &work->inbox);
}

static rw_status fill_outbox(job *work) {
    const rw_array *target = &work->plan->target;
    rw_status status = allocate_routes(work);
    if (!status) {
        rw_layout_edges(target->layout, rw_product(work->plan->naxes - 1, target->shape + 1),
                        work->edges);
        status = run_tasks(work, check_and_count);
    }
    if (status)
        return status;
    counts_to_cursors(work);
    return run_tasks(work, pack);
}

/* Fills in the ledger, and the length of this rank's queue. `*sent` is where the turn starts. */
static rw_status announce(const job *work, int64_t turn, int64_t *sent, int64_t *queued) {
    const rw_scatter_plan *plan = work->plan;
    const int64_t *ends = work->cursors + ((turn + 1) * work->parts - 1) * work->pitch;
    for (int place = 0; place < work->ranks; *sent = ends[place++]) {
        int rank = rw_layout_rank_at(plan->target.layout, place);
        ledger(work, OUT_START)[rank] = *sent;
        ledger(work, OUT_COUNT)[rank] = ends[place] - *sent;
    }
    rw_status status = rw_comm_alltoall(plan->ctx, ledger(work, OUT_COUNT), ledger(work, IN_COUNT));
    for (int place = 0; place < work->ranks; place++) {
        int rank = rw_layout_rank_at(plan->outline.layout, place);
        ledger(work, IN_QUEUED)[rank] = *queued;
        *queued += ledger(work, IN_COUNT)[rank];
    }
    return status ? status
                  : rw_comm_alltoall(plan->ctx, ledger(work, IN_QUEUED), ledger(work, OUT_QUEUED));
}

/* Moves the items that stand from `from` in the queues, as many as an inbox holds. */
static rw_status transfer(const job *work, int64_t from, char *outbox, char *inbox, int64_t size) {
    int count = 0;
    for (int peer = 0; peer < work->ranks; peer++) {
        int64_t out = ledger(work, OUT_QUEUED)[peer], in = ledger(work, IN_QUEUED)[peer];
        int64_t out_first = rw_max(out, from), in_first = rw_max(in, from);
        int64_t end = from + work->capacity;
        int64_t out_count = rw_min(out + ledger(work, OUT_COUNT)[peer], end) - out_first;
        int64_t in_count = rw_min(in + ledger(work, IN_COUNT)[peer], end) - in_first;
        int64_t source = (ledger(work, OUT_START)[peer] + out_first - out) * size;
        int64_t home = (in_first - from) * size;
        bool own = peer == work->plan->ctx->rank;
        if (own && in_count > 0)
            memcpy(inbox + home, outbox + source, (size_t)(in_count * size));
        if (!own && in_count > 0)
            work->messages[count++] = (rw_message){peer, false, inbox + home, in_count * size};
        if (!own && out_count > 0)
            work->messages[count++] = (rw_message){peer, true, outbox + source, out_count * size};
    }
    return rw_comm_exchange(work->plan->ctx, count, work->messages);
}

/* A loop's failure goes to `*outcome`, and does not keep the rank from its messages. */
static rw_status take_turn(const job *work, int64_t turn, int64_t *sent, rw_status *outcome) {
    const list *outbox = &work->outbox, *inbox = &work->inbox;
    int64_t queued = 0;
    rw_status status = announce(work, turn, sent, &queued);
    int64_t last = queued;
    for (int peer = 0; peer < work->ranks; peer++)
        last = rw_max(last, ledger(work, OUT_QUEUED)[peer] + ledger(work, OUT_COUNT)[peer]);
    for (int64_t from = 0; from < last && !status; from += work->capacity) {
        status = transfer(work, from, outbox->cells.data, inbox->cells.data, sizeof(int64_t));
        if (!status && work->row_bytes)
            status = transfer(work, from, outbox->values.data, inbox->values.data, work->row_bytes);
        if (status || *outcome || from >= queued)
            continue;
        rw_updates arrived;
        rw_updates_in_memory(&work->updates, rw_min(work->capacity, queued - from),
                             (const int64_t *)inbox->cells.data, own_cells(work),
                             inbox->values.data, &arrived);
        *outcome = rw_block_update(&work->block, &arrived);
    }
    return status;
}

static rw_status deliver(const job *work) {
    rw_status status = RW_OK, outcome = RW_OK;
    for (int64_t turn = 0, sent = 0; turn < work->turns && !status; turn++)
        status = take_turn(work, turn, &sent, &outcome);
    return status ? status : outcome;
}

static void free_job(job *work) {
    rw_memory *taken[] = {&work->outbox.cells, &work->outbox.values, &work->inbox.cells,
                          &work->inbox.values, NULL};
    for (int k = 0; taken[k]; k++)
        rw_pool_give(work->plan->ctx, taken[k]);
    free(work->edges);
    free(work->cursors);
    free(work->ledger);
    free(work->messages);
}

rw_status rw_scatter_in_order(const rw_scatter_plan *plan) {
    rw_context *ctx = plan->ctx;
    const rw_scatter_call *call = plan->call;
    bool routed = ctx->size > 1 && rw_is_split(&plan->target) && plan->target.split < plan->naxes &&
                  plan->cells && plan->width;
    /* An owner may have more to apply than to send. */
    int threads = routed && !(call->loop->flags & RW_LOOP_SERIAL)
                      ? rw_threads_for(ctx, plan->cells * plan->width)
                      : rw_updates_threads(plan);
    job work = {.plan = plan, .ranks = ctx->size, .turns = 1};
    work.parts = rw_min(threads, rw_updates_threads(plan));
    rw_status status = rw_block_open(plan, threads, &work.block);
    if (!status)
        status = rw_updates_open(plan, RW_REPLICATED, threads, &work.updates);
    if (!status)
        status = routed ? fill_outbox(&work) : run_tasks(&work, check_and_count);
    /* Copying a staged block back can fail, so if any rank has to, all agree again. */
    unsigned staged = work.block.staged != NULL;
    if (plan->collective)
        status = rw_agree_flags(ctx, status, call->operation, plan->fingerprint, &staged);
    bool started = !status, can_fail = call->loop->flags & RW_LOOP_CAN_FAIL;
    if (started)
        status = routed ? deliver(&work) : rw_block_update(&work.block, &work.updates);
    rw_updates_close(&work.updates);
    free_job(&work);
    if (started && plan->collective && (can_fail || ctx->fp.shared))
        status = rw_agree_outcome(ctx, status, call->operation, plan->fingerprint);
    if (started && !(status && can_fail))
        rw_buffer_note_write(plan->target.buffer);
    status = rw_block_close(&work.block, status);
    if (started && plan->collective && staged)
        status = rw_agree(ctx, status, call->operation, plan->fingerprint);
    return status;
}
