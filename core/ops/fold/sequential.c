#include "core/ops/fold/sequential.h"

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/comm.h"
#include "core/exec/copy.h"
#include "core/exec/interrupt.h"
#include "core/exec/parallel.h"

enum { ROUND_BYTES = 64 << 10, SHORTEST_LINE = 16 };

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

/* Across the lines; or with `folds->left`, across them for one position and then along each. */
static void fold_tile(const rw_sequential *plan, int64_t line, intptr_t width, int64_t position,
                      const rw_tile *tile) {
    const rw_fold *fold = plan->lines->fold;
    int64_t size = total_size(plan), before_step = position ? size : 0;
    char *running = plan->running + (line - plan->line) * size;
    const char *before = position ? running : fold->start, *values = tile->values;
    char *to =
        plan->scan ? plan->out + rw_lines_number(plan->lines, line, position) * size : running;
    int64_t to_step = plan->scan ? tile->line_step : size, advance = plan->scan ? tile->step : 0;
    const rw_folds *folds = fold->loop->folds;
    bool along = folds && folds->left && tile->step == size && tile->count >= SHORTEST_LINE;
    for (int64_t i = 0; i < (along ? 1 : tile->count); i++, values += tile->step, to += advance) {
        if (i && width == 1 && fold->loop->flags & RW_LOOP_IN_ORDER) {
            rw_apply(fold->loop, tile->count - i, before, advance, values, tile->step, to, advance);
            before += (tile->count - i) * advance;
            break;
        }
        if (before)
            rw_apply(fold->loop, width, before, before_step, values, tile->line_step, to, to_step);
        else
            plan->begin.function((char *[]){(char *)values, to}, &width,
                                 (intptr_t[]){tile->line_step, to_step}, plan->begin.data);
        before = to;
        before_step = to_step;
    }
    if (plan->scan)
        rw_copy_strided(running, size, before, before_step, width, size);
    for (int64_t k = 0; along && k < width; k++)
        folds->left(running + k * size, values + k * tile->line_step, tile->count - 1,
                    plan->scan ? to + k * to_step : NULL);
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
