#include "core/ops/fold/sequential.h"

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/comm.h"
#include "core/exec/interrupt.h"
#include "core/exec/parallel.h"

enum { ROUND_BYTES = 64 << 10 };

static int64_t total_size(const rw_sequential *plan) {
    return plan->lines->fold->loop->dtypes[0]->itemsize;
}

rw_status rw_sequential_plan(const rw_lines *lines, bool scan, char *out, rw_sequential *plan) {
    const rw_loop *loop = lines->fold->loop;
    *plan = (rw_sequential){.lines = lines, .out = out, .scan = scan};
    int64_t size = total_size(plan);
    plan->round = rw_min(lines->count, rw_max(1, ROUND_BYTES / rw_max(1, size)));
    rw_status status =
        lines->fold->start ? RW_OK : rw_cast_loop(loop->dtypes[1], loop->dtypes[0], &plan->begin);
    return status || !scan ? status : rw_pool_take(lines->ctx, plan->round * size, &plan->memory);
}

static void fold_tile(const rw_sequential *plan, int64_t line, intptr_t width, int64_t position,
                      const rw_tile *tile) {
    const rw_fold *fold = plan->lines->fold;
    int64_t size = total_size(plan);
    rw_left_fold left = {fold->loop, &plan->begin, fold->start, width,
                         plan->running + (line - plan->line) * size};
    char *out = plan->scan ? plan->out + rw_lines_number(plan->lines, line, position) * size : NULL;
    rw_tile_fold_left(&left, tile, !position, out);
}

static void fold_share(void *job, int64_t task, int thread) {
    const rw_sequential *plan = job;
    const rw_lines *lines = plan->lines;
    int64_t line = plan->line + rw_share_start(plan->width, lines->threads, task);
    int64_t end = plan->line + rw_share_start(plan->width, lines->threads, task + 1);
    rw_poll poll = {.ctx = lines->ctx, .thread = thread};
    for (int64_t width = 0; line < end; line += width) {
        width = rw_panel_width(lines, line, end);
        for (int64_t at = lines->first; at < lines->end;) {
            if (rw_interrupted(&poll))
                return;
            rw_tile tile = rw_lines_read(lines, thread, line, width, at, lines->end);
            fold_tile(plan, line, width, at, &tile);
            at += tile.count;
        }
    }
}

static int holder_of(const rw_lines *lines, int64_t position) {
    return rw_layout_owner(lines->layout, position / lines->per_row);
}

static rw_status run_round(rw_sequential *plan, rw_status status) {
    const rw_lines *lines = plan->lines;
    rw_context *ctx = lines->ctx;
    int64_t size = total_size(plan), bytes = plan->width * size;
    plan->running = plan->scan ? plan->memory.data : plan->out + plan->line * size;
    rw_status moved = RW_OK;
    if (lines->first)
        moved = rw_comm_receive(ctx, holder_of(lines, lines->first - 1), plan->running, bytes);
    if (!status && !moved)
        status = rw_parallel_for(ctx, lines->fold->fp_name, lines->threads, lines->threads,
                                 fold_share, plan);
    if (!moved && lines->end < lines->positions)
        moved = rw_comm_send(ctx, holder_of(lines, lines->end), plan->running, bytes);
    return moved ? moved : status;
}

rw_status rw_sequential_run(rw_sequential *plan) {
    const rw_lines *lines = plan->lines;
    rw_status status = RW_OK;
    for (; plan->line < lines->count && lines->first < lines->end; plan->line += plan->width) {
        plan->width = rw_min(plan->round, lines->count - plan->line);
        status = run_round(plan, status);
    }
    if (plan->scan || !lines->layout)
        return status;
    rw_status sent = rw_comm_bcast(lines->ctx, holder_of(lines, lines->positions - 1), plan->out,
                                   lines->count * total_size(plan));
    return sent ? sent : status;
}
