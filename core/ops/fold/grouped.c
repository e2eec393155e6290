#include "core/ops/fold/grouped.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/comm.h"
#include "core/exec/copy.h"
#include "core/exec/held.h"
#include "core/exec/interrupt.h"
#include "core/ops/fold/ranks.h"

enum {
    ROUND_BYTES = 4 << 20, /* of one partial at its deepest */
    SPARE_PARTS = 2,
    /* A scan's first pass skips the last thread's positions, and still has work for each thread. */
    SCAN_CHUNKS_PER_THREAD = 2,
    WIDE_SHARE = 256,
    STREAMED_FROM_BYTES = 8 << 20
};

static bool is_streamed(const rw_lines *lines) {
    int64_t size = lines->fold->loop->dtypes[0]->itemsize;
    return lines->count * (lines->end - lines->first) * size >= STREAMED_FROM_BYTES;
}

/*
 * A scan's kernel prefetches a tile past its output, which is the scratch if it streams. That is
 * slow in another thread's memory, and in a page that has never been written.
 */
static int64_t scratch_bytes(const rw_grouped *plan, bool streams) {
    int64_t count = plan->room + (streams ? RW_SCAN_TILE : 0);
    return rw_round_up(count * plan->lines->fold->loop->dtypes[0]->itemsize, RW_CACHE_LINE);
}

static int count_chunks(const rw_grouped *plan, bool scan) {
    const rw_lines *lines = plan->lines;
    int64_t threads = lines->threads;
    /* Chunks cost a scan an extra pass, but let a reduction read whole rows. */
    bool enough_lines = scan ? lines->outer >= threads || lines->inner >= WIDE_SHARE * threads
                             : lines->outer >= 4 * threads && !lines->interleaved;
    int chunks = lines->threads * (scan ? SCAN_CHUNKS_PER_THREAD : 1);
    bool long_enough = lines->end - lines->first >= (int64_t)4 * plan->capacity * chunks;
    return threads > 1 && !enough_lines && long_enough ? chunks : 1;
}

rw_status rw_grouped_plan(rw_lines *lines, bool scan, char *out, rw_grouped *plan) {
    const rw_loop *loop = lines->fold->loop;
    int bits = scan ? RW_SCAN_BITS : RW_TREE_BITS;
    int capacity = rw_partial_capacity(bits, lines->positions);
    int64_t size = loop->dtypes[0]->itemsize;
    *plan = (rw_grouped){.lines = lines, .out = out, .bits = bits, .capacity = capacity};
    plan->crosses = lines->layout && lines->layout->holders > 1;
    plan->chunks = count_chunks(plan, scan);
    plan->joins = plan->crosses || plan->chunks > 1;
    plan->round = lines->count;
    if (plan->joins)
        plan->round = rw_min(plan->round, rw_max(1, ROUND_BYTES / capacity / rw_max(1, size)));
    plan->room = rw_min(lines->piece, lines->count * (lines->end - lines->first));
    plan->thread_bytes = rw_partial_bytes(loop, capacity, lines->panel) +
                         scratch_bytes(plan, scan && is_streamed(lines));

    int nparts = plan->joins ? plan->chunks + SPARE_PARTS : 0;
    int64_t header = rw_round_up(nparts * (int64_t)sizeof(rw_partial), RW_CACHE_LINE);
    int64_t part_bytes = plan->joins ? rw_partial_bytes(loop, capacity, plan->round) : 0;
    int64_t shared = header + nparts * part_bytes;
    rw_status status =
        rw_pool_take(lines->ctx, shared + lines->threads * plan->thread_bytes, &plan->memory);
    if (status)
        return status;
    plan->parts = (rw_partial *)plan->memory.data;
    for (int i = 0; i < nparts; i++)
        plan->parts[i] =
            rw_partial_in(plan->memory.data + header + i * part_bytes, loop, bits, capacity);
    plan->thread_memory = plan->memory.data + shared;
    return RW_OK;
}

/* Edges on whole nodes keep the partials short and the tiles whole. */
static int64_t chunk_edge(const rw_grouped *plan, int64_t chunk) {
    const rw_lines *lines = plan->lines;
    if (chunk == 0 || chunk == plan->chunks)
        return chunk ? lines->end : lines->first;
    int64_t length = lines->end - lines->first;
    int64_t grain = rw_min(rw_power_below(length / plan->chunks / 8), RW_SCAN_TILE);
    return rw_round_up(lines->first + rw_share_start(length, plan->chunks, chunk), grain);
}

/* What a task works on: some lines of the round, over some chunks. */
typedef struct share {
    int thread;
    int64_t line, end_line, chunk, first, end;
    rw_partial partial; /* of the current panel */
    rw_scratch scratch;
} share;

static share share_of(const rw_grouped *plan, int64_t task, int thread, int chunks_per_task) {
    const rw_lines *lines = plan->lines;
    const rw_loop *loop = lines->fold->loop;
    char *memory = plan->thread_memory + thread * plan->thread_bytes;
    share part = {
        .thread = thread,
        .line = plan->line,
        .end_line = plan->line + plan->width,
        .first = lines->first,
        .end = lines->end,
        .partial = rw_partial_in(memory, loop, plan->bits, plan->capacity),
        .scratch = {memory + rw_partial_bytes(loop, plan->capacity, lines->panel), plan->room}};
    if (plan->chunks > 1) {
        part.chunk = task * chunks_per_task;
        part.first = chunk_edge(plan, part.chunk);
        part.end = chunk_edge(plan, part.chunk + chunks_per_task);
    } else if (lines->threads > 1) {
        part.line = plan->line + rw_share_start(plan->width, lines->threads, task);
        part.end_line = plan->line + rw_share_start(plan->width, lines->threads, task + 1);
    }
    return part;
}

static void finish_lines(const rw_grouped *plan, const rw_partial *partial, int64_t line) {
    const rw_fold *fold = plan->lines->fold;
    int64_t size = rw_partial_itemsize(partial);
    char *out = plan->out + line * size;
    rw_partial_total(partial, out, size);
    if (fold->start)
        rw_apply(fold->loop, partial->width, fold->start, 0, out, size, out, size);
}

/* Fills the rest of a line with the value that decides it, once that has come up. */
static void stop_if_decided(rw_grouped *plan, share *part) {
    rw_partial *partial = &part->partial;
    int absorbing = plan->lines->absorbing;
    if (!plan->decided && !memchr(partial->values, absorbing, (size_t)partial->depth))
        return;
    plan->decided = plan->lines->count == 1;
    rw_partial_assume(partial, 1, part->first, part->end);
    memset(partial->values, absorbing, (size_t)partial->depth);
}

static void fold_share(void *job, int64_t task, int thread) {
    rw_grouped *plan = job;
    rw_poll poll = {.ctx = plan->lines->ctx, .thread = thread};
    share part = share_of(plan, task, thread, 1);
    rw_partial *partial = &part.partial;
    for (int64_t line = part.line; line < part.end_line; line += partial->width) {
        rw_partial_assume(partial, rw_panel_width(plan->lines, line, part.end_line), part.first,
                          part.first);
        while (rw_partial_end(partial) < part.end) {
            if (rw_interrupted(&poll))
                return;
            rw_lines_fold(plan->lines, thread, line, part.end, partial, &part.scratch);
            if (plan->lines->absorbing >= 0 && partial->width == 1)
                stop_if_decided(plan, &part);
        }
        if (plan->joins)
            rw_partial_copy(&plan->parts[part.chunk], line - plan->line, partial, 0,
                            partial->width);
        else
            finish_lines(plan, partial, line);
    }
}

static rw_status run_tasks(rw_grouped *plan, int chunks, rw_task task) {
    const rw_lines *lines = plan->lines;
    if (!chunks || lines->first == lines->end)
        return RW_OK;
    return rw_parallel_holding(lines->ctx, lines->fold->fp_name, lines->held, lines->threads,
                               plan->chunks > 1 ? chunks : lines->threads, task, plan);
}

/* Fills the partials of the first `chunks` chunks, unless `status` is a failure. */
static rw_status fold_chunks(rw_grouped *plan, int chunks, rw_status status) {
    for (int chunk = 0; plan->joins && chunk < chunks; chunk++)
        rw_partial_assume(&plan->parts[chunk], plan->width, chunk_edge(plan, chunk),
                          chunk_edge(plan, chunk + 1));
    return status ? status : run_tasks(plan, chunks, fold_share);
}

static bool next_round(rw_grouped *plan) {
    plan->line += plan->width;
    plan->width = rw_min(plan->round, plan->lines->count - plan->line);
    return plan->width > 0;
}

rw_status rw_grouped_reduce(rw_grouped *plan) {
    const rw_lines *lines = plan->lines;
    rw_status status = RW_OK;
    bool on_both = plan->crosses && rw_joins_on_both(lines);
    bool first = !plan->crosses || !rw_layout_rank_at(lines->layout, lines->ctx->rank);
    while (next_round(plan)) {
        status = fold_chunks(plan, plan->chunks, status);
        if (!plan->joins)
            continue;
        rw_partial *joined = plan->parts;
        for (int chunk = 1; chunk < plan->chunks; chunk++)
            status = rw_join(lines, status, joined, &plan->parts[chunk]);
        if (plan->crosses)
            status = (on_both ? rw_join_on_both : rw_join_ranks)(lines, status, joined,
                                                                 &plan->parts[plan->chunks]);
        if (status || !(first || on_both))
            continue;
        rw_begin_loops();
        finish_lines(plan, joined, plan->line);
        status = rw_end_loops_holding(lines->ctx, lines->fold->fp_name,
                                      first ? lines->held : &(unsigned){0});
    }
    if (!lines->layout || on_both)
        return status;
    int root =
        plan->crosses ? rw_layout_rank_at(lines->layout, 0) : rw_layout_owner(lines->layout, 0);
    rw_status sent = rw_comm_bcast(lines->ctx, root, plan->out,
                                   lines->count * lines->fold->loop->dtypes[0]->itemsize);
    return sent ? sent : status;
}

static void scan_share(void *job, int64_t task, int thread) {
    const rw_grouped *plan = job;
    const rw_lines *lines = plan->lines;
    share part = share_of(plan, task, thread, SCAN_CHUNKS_PER_THREAD);
    rw_partial *partial = &part.partial;
    int64_t size = rw_partial_itemsize(partial);
    bool streaming = is_streamed(lines);
    if (streaming)
        memset(part.scratch.data, 0, (size_t)scratch_bytes(plan, true));
    for (int64_t line = part.line; line < part.end_line; line += partial->width) {
        rw_partial_assume(partial, rw_panel_width(lines, line, part.end_line), 0, part.first);
        if (plan->joins)
            rw_partial_copy(partial, 0, &plan->parts[part.chunk], line - plan->line,
                            partial->width);
        for (int64_t at = part.first; at < part.end; at = rw_partial_end(partial)) {
            rw_tile tile = rw_lines_read(lines, thread, line, partial->width, at, part.end);
            rw_tile_scan(partial, &tile, part.end, &part.scratch,
                         plan->out + rw_lines_number(lines, line, at) * size, streaming);
        }
    }
    if (streaming)
        rw_streaming_fence();
}

/* Replaces the partial of each chunk up to `last` by that of all the positions before it. */
static rw_status find_prefixes(rw_grouped *plan, int last, rw_status status) {
    const rw_lines *lines = plan->lines;
    rw_partial *parts = plan->parts, *prefix = &parts[plan->chunks], *spare = prefix + 1;
    rw_partial_assume(prefix, plan->width, lines->first, lines->first);
    if (plan->crosses) {
        for (int chunk = 0; chunk < plan->chunks && lines->end < lines->positions; chunk++)
            status = rw_join(lines, status, prefix, &parts[chunk]);
        status = rw_prefix_over_ranks(lines, status, prefix, spare);
    }
    for (int chunk = 0; chunk <= last; chunk++) {
        rw_partial_assume(spare, plan->width, 0, chunk_edge(plan, chunk));
        if (!status)
            rw_partial_copy(spare, 0, prefix, 0, plan->width);
        if (chunk < last)
            status = rw_join(lines, status, prefix, &parts[chunk]);
        rw_partial own = parts[chunk];
        parts[chunk] = *spare;
        *spare = own;
    }
    return status;
}

rw_status rw_grouped_scan(rw_grouped *plan) {
    const rw_lines *lines = plan->lines;
    int tasks = (int)rw_divide_up(plan->chunks, SCAN_CHUNKS_PER_THREAD);
    int last = (tasks - 1) * SCAN_CHUNKS_PER_THREAD;
    rw_status status = RW_OK;
    if (lines->first == lines->positions || (lines->first == lines->end && !plan->crosses))
        return status;
    while (next_round(plan)) {
        if (plan->joins) {
            status = fold_chunks(plan, lines->end < lines->positions ? plan->chunks : last, status);
            status = find_prefixes(plan, last, status);
        }
        if (!status)
            status = run_tasks(plan, tasks, scan_share);
    }
    return status;
}
