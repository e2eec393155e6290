/*
 * Threads share out the lines where those are many, and otherwise the segments, by their lengths.
 * A segment that is a large part of the work is left for afterwards, when all threads cut it up.
 */
#include "core/ops/segments/list.h"

#include <stdlib.h>

#include "core/base/pool.h"
#include "core/exec/copy.h"
#include "core/exec/held.h"
#include "core/ops/segments/lanes.h"

enum {
    NARROW = 16,         /* fewer inner lines than this do not make a call worth its while */
    WIDE_SHARE = 256,    /* inner lines that are enough for a thread */
    SEGMENT_WORK = 8,    /* the cost of starting a segment, in positions */
    SHORTEST_CUT = 16384 /* elements for each thread */
};

typedef struct job {
    const rw_span_list *list;
    const rw_lines *lines;
    int threads, capacity;
    bool by_lines;
    int64_t longest;     /* that one thread folds alone */
    int64_t *shares;     /* each thread's first segment, then the end */
    int64_t outer_pitch; /* between outer indices in `out`, in elements */
    int64_t partial_bytes, thread_bytes;
    rw_span cut; /* the segment that all threads are working on */
    rw_memory memory, parts;
} job;

static inline rw_span span_at(const rw_span_list *list, int64_t number) {
    rw_span span = list->spans ? list->spans[number] : rw_span_of_index(list, number);
    bool taken = !list->spans ? rw_span_is_here(list->lines, span)
                              : !list->lines->fold->sequential ||
                                    list->continuing == (span.start < list->lines->first);
    return taken ? span : (rw_span){0, 0, 0};
}

static int64_t own_length(const rw_lines *lines, rw_span span) {
    return rw_max(0, rw_min(span.end, lines->end) - rw_max(span.start, lines->first));
}

static char *memory_of(const job *work, int thread) {
    return work->memory.data + thread * work->thread_bytes;
}

static char *out_address(const job *work, rw_span span, int64_t line) {
    int64_t inner = work->lines->inner;
    return work->list->out + (span.out_offset + line / inner * work->outer_pitch + line % inner) *
                                 work->lines->reader.itemsize;
}

static int64_t out_step(const job *work) {
    return (work->lines->inner > 1 ? 1 : work->outer_pitch) * work->lines->reader.itemsize;
}

static void fold_left(const job *work, int thread, rw_span span, int64_t line, int64_t width) {
    const rw_lines *lines = work->lines;
    char *totals = out_address(work, span, line);
    int64_t step = out_step(work), end = rw_min(span.end, lines->end);
    int64_t size = lines->reader.itemsize;
    const rw_loop *loop = lines->fold->loop;
    for (int64_t at = rw_max(span.start, lines->first); at < end;) {
        rw_tile tile = rw_lines_read(lines, thread, line, width, at, end);
        int64_t first = at == span.start;
        if (first)
            rw_copy_strided(totals, step, tile.values, tile.line_step, width, size);
        if (loop->folds && loop->folds->left && tile.step == size)
            for (int64_t k = 0; k < width; k++)
                loop->folds->left(totals + k * step,
                                  tile.values + k * tile.line_step + first * size,
                                  tile.count - first, NULL);
        else
            for (int64_t i = first; i < tile.count; i++)
                rw_apply(loop, width, totals, step, tile.values + i * tile.step, tile.line_step,
                         totals, step);
        at += tile.count;
    }
}

/* The partial of a panel over the positions from `first` up to `end`, in the thread's memory. */
static rw_partial fold_panel(const job *work, int thread, rw_span span, int64_t line, int64_t width,
                             int64_t first, int64_t end) {
    const rw_lines *lines = work->lines;
    char *memory = memory_of(work, thread);
    rw_partial partial = rw_partial_in(memory, lines->fold->loop, RW_TREE_BITS, work->capacity);
    rw_scratch scratch = {memory + work->partial_bytes, lines->piece};
    rw_partial_assume(&partial, width, first - span.start, first - span.start);
    while (first < end) {
        rw_tile tile = rw_lines_read(lines, thread, line, width, first, end);
        rw_tile_fold(&partial, &tile, &scratch);
        first += tile.count;
    }
    return partial;
}

/* Writes the totals or, for part of a segment, the entries. */
static void deliver(const job *work, rw_span span, int64_t line, const rw_partial *partial) {
    if (rw_span_is_here(work->lines, span)) {
        rw_partial_total(partial, out_address(work, span, line), out_step(work));
        return;
    }
    rw_partial entries = *partial;
    entries.width = work->lines->count;
    entries.values = out_address(work, span, 0);
    rw_partial_copy(&entries, line, partial, 0, partial->width);
}

static void fold_span(const job *work, int thread, rw_span span, int64_t line, int64_t end_line) {
    const rw_lines *lines = work->lines;
    for (int64_t width = 0; line < end_line; line += width) {
        width = rw_panel_width(lines, line, end_line);
        if (lines->fold->sequential) {
            fold_left(work, thread, span, line, width);
            continue;
        }
        rw_partial partial =
            fold_panel(work, thread, span, line, width, rw_max(span.start, lines->first),
                       rw_min(span.end, lines->end));
        deliver(work, span, line, &partial);
    }
}

/* Takes the segments from `first` up to `end`, for some lines of one outer index. */
static void fold_row(const job *work, rw_lanes *lanes, int64_t first, int64_t end, int64_t line,
                     int64_t width) {
    const rw_lines *lines = work->lines;
    int64_t inner = lines->inner, origin = rw_lines_number(lines, line, 0);
    int64_t out_offset = line / inner * work->outer_pitch + line % inner;
    int64_t longest_lane = inner < NARROW ? RW_LONGEST_LANE : 0;
    for (int64_t number = first; number < end; number++) {
        rw_span span = span_at(work->list, number);
        int64_t length = span.end - span.start;
        if (length && length <= longest_lane && rw_span_is_here(lines, span))
            for (int64_t k = 0; k < width; k++)
                rw_lanes_add(lanes, origin + span.start * inner + k, length,
                             span.out_offset + out_offset + k);
        else if (length && own_length(lines, span) <= work->longest)
            fold_span(work, lanes->thread, span, line, line + width);
    }
}

static void fold_share(void *argument, int64_t share, int thread) {
    const job *work = argument;
    const rw_lines *lines = work->lines;
    int64_t line = 0, end_line = lines->count, first = 0, end = work->list->count;
    if (work->by_lines) {
        line = rw_share_start(lines->count, work->threads, share);
        end_line = rw_share_start(lines->count, work->threads, share + 1);
    } else {
        first = work->shares[share];
        end = work->shares[share + 1];
    }
    char *end_of_memory = memory_of(work, thread + 1);
    rw_lanes lanes = {lines, thread, work->list->out,
                      .scratch = end_of_memory - rw_lanes_scratch_bytes(lines)};
    for (int64_t width = 0; line < end_line; line += width) {
        width = rw_min(end_line - line, lines->inner - line % lines->inner);
        fold_row(work, &lanes, first, end, line, width);
    }
    rw_lanes_flush(&lanes);
}

static rw_partial part_of(const job *work, int64_t part) {
    const rw_loop *loop = work->lines->fold->loop;
    int64_t bytes = rw_partial_bytes(loop, work->capacity, work->lines->count);
    return rw_partial_in(work->parts.data + part * bytes, loop, RW_TREE_BITS, work->capacity);
}

/* The threads' edges, counted from the segment's start. */
static rw_partial describe_part(const job *work, int64_t part) {
    int64_t first = rw_max(0, work->lines->first - work->cut.start);
    int64_t length = own_length(work->lines, work->cut);
    rw_partial partial = part_of(work, part);
    rw_partial_assume(&partial, work->lines->count,
                      first + rw_share_start(length, work->threads, part),
                      first + rw_share_start(length, work->threads, part + 1));
    return partial;
}

static void fold_part(void *argument, int64_t part, int thread) {
    const job *work = argument;
    rw_partial whole = describe_part(work, part);
    for (int64_t line = 0, width = 0; line < whole.width; line += width) {
        width = rw_panel_width(work->lines, line, whole.width);
        rw_partial panel =
            fold_panel(work, thread, work->cut, line, width, work->cut.start + whole.edges[0],
                       work->cut.start + rw_partial_end(&whole));
        rw_partial_copy(&whole, line, &panel, 0, width);
    }
}

static rw_status fold_together(job *work) {
    const rw_lines *lines = work->lines;
    rw_status status = rw_parallel_holding(lines->ctx, lines->fold->fp_name, lines->held,
                                           work->threads, work->threads, fold_part, work);
    if (status)
        return status;
    rw_begin_loops();
    rw_partial joined = describe_part(work, 0);
    for (int part = 1; part < work->threads; part++) {
        rw_partial next = describe_part(work, part);
        rw_partial_append(&joined, &next);
    }
    rw_partial panel =
        rw_partial_in(memory_of(work, 0), lines->fold->loop, RW_TREE_BITS, work->capacity);
    for (int64_t line = 0; line < lines->count; line += panel.width) {
        rw_partial_assume(&panel, rw_panel_width(lines, line, lines->count), joined.edges[0],
                          rw_partial_end(&joined));
        rw_partial_copy(&panel, 0, &joined, line, panel.width);
        deliver(work, work->cut, line, &panel);
    }
    return rw_end_loops_holding(lines->ctx, lines->fold->fp_name, lines->held);
}

static int64_t work_of(const job *work, int64_t length) {
    return length && length <= work->longest ? length + SEGMENT_WORK : 0;
}

/* Gives each thread consecutive segments of about equal work. True if some are left over. */
static bool share_out(job *work) {
    const rw_span_list *list = work->list;
    int64_t total = 0, done = 0, number = 0;
    bool left_over = false;
    for (int64_t i = 0; i < list->count; i++) {
        int64_t length = own_length(work->lines, span_at(list, i));
        total += work_of(work, length);
        left_over |= length > work->longest;
    }
    for (int thread = 1; thread < work->threads; thread++) {
        for (int64_t goal = rw_share_start(total, work->threads, thread); done < goal; number++)
            done += work_of(work, own_length(work->lines, span_at(list, number)));
        work->shares[thread] = number;
    }
    work->shares[work->threads] = list->count;
    return left_over;
}

static rw_status prepare(job *work) {
    const rw_lines *lines = work->lines;
    int64_t threads = work->threads = lines->threads;
    work->capacity = rw_partial_capacity(RW_TREE_BITS, lines->positions);
    work->by_lines =
        threads == 1 || lines->outer >= 4 * threads || lines->inner >= WIDE_SHARE * threads;
    work->longest = INT64_MAX;
    if (!work->by_lines && !lines->fold->sequential)
        work->longest = rw_max(rw_max(RW_LONGEST_LANE, threads * SHORTEST_CUT / lines->count),
                               (lines->end - lines->first) / (16 * threads));
    work->outer_pitch = lines->inner * (work->list->spans ? 1 : work->list->count);
    work->partial_bytes = rw_partial_bytes(lines->fold->loop, work->capacity, lines->panel);
    work->thread_bytes =
        work->partial_bytes + lines->piece * lines->reader.itemsize + rw_lanes_scratch_bytes(lines);
    rw_status status = rw_allocate(threads + 1, sizeof *work->shares, &work->shares);
    return status ? status : rw_pool_take(lines->ctx, threads * work->thread_bytes, &work->memory);
}

static rw_status fold_left_over(job *work) {
    const rw_lines *lines = work->lines;
    int64_t bytes = rw_partial_bytes(lines->fold->loop, work->capacity, lines->count);
    rw_status status = rw_pool_take(lines->ctx, work->threads * bytes, &work->parts);
    for (int64_t number = 0; number < work->list->count && !status; number++) {
        work->cut = span_at(work->list, number);
        if (own_length(lines, work->cut) > work->longest)
            status = fold_together(work);
    }
    rw_pool_give(lines->ctx, &work->parts);
    return status;
}

rw_status rw_fold_spans(const rw_span_list *list) {
    const rw_lines *lines = list->lines;
    if (!list->count || lines->first == lines->end)
        return RW_OK;
    job work = {.list = list, .lines = lines};
    rw_status status = prepare(&work);
    bool left_over = !status && !work.by_lines && share_out(&work);
    if (!status)
        status = rw_parallel_holding(lines->ctx, lines->fold->fp_name, lines->held, work.threads,
                                     work.threads, fold_share, &work);
    if (!status && left_over)
        status = fold_left_over(&work);
    rw_pool_give(lines->ctx, &work.memory);
    free(work.shares);
    return status;
}
