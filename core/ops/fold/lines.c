#include "core/ops/fold/lines.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/interrupt.h"
#include "core/exec/parallel.h"
#include "core/exec/program.h"
#include "core/graph/node.h"
#include "core/ops/fold/row_loop.h"

enum {
    PIECE_BYTES = 8 << 10, /* short, since memory idles while a computed piece is folded */
    SERIAL_PIECE_BYTES = 256 << 10,
    NARROW = 16, /* fewer inner lines than this are folded one by one, a scan tile at a time */
    SEQUENTIAL_PANEL = 16,
    LONGEST_DIRECT_NODE = 1 << 15, /* bounds what a NaN wastes, and what is stored for it */
    DECISIVE_TILE = 1 << 14,       /* positions between looks at whether a line is decided */
    INTERLEAVED_PANEL = 128,
    COSTLY_WORK = 8
};

/* The folded axes take the place of the fastest of them. Ranks share `whole_strides`. */
static void order_axes(const rw_fold *fold, const rw_array *array, rw_lines *lines) {
    int by_stride[RW_MAX_DIMS], ndim = array->ndim, cut = ndim, placed = 0;
    rw_order_axes(ndim, array->whole_strides, by_stride);
    for (int i = 0; i < ndim; i++)
        if (rw_folds_axis(fold, by_stride[i]) && array->shape[by_stride[i]] != 1)
            cut = i;
    bool after_folded = false;
    lines->interleaved = false;
    for (int i = 0; i < cut && cut < ndim; i++)
        if (rw_local_extent(array, by_stride[i]) > 1)
            *(rw_folds_axis(fold, by_stride[i]) ? &after_folded : &lines->interleaved) |=
                after_folded || rw_folds_axis(fold, by_stride[i]);
    for (int i = 0; i <= ndim; i++) {
        for (int axis = 0; i == cut && axis < ndim; axis++)
            if (rw_folds_axis(fold, axis))
                lines->order[placed++] = axis;
        if (i < ndim && !rw_folds_axis(fold, by_stride[i])) {
            lines->order[placed++] = by_stride[i];
            *(i < cut ? &lines->outer : &lines->inner) *= rw_local_extent(array, by_stride[i]);
        }
    }
}

void rw_lines_describe(const rw_fold *fold, const rw_array *array, rw_lines *lines) {
    lines->ctx = array->ctx;
    lines->fold = fold;
    lines->layout = rw_folds_axis(fold, array->split) ? array->layout : NULL;
    lines->outer = lines->inner = lines->per_row = 1;
    lines->reader = (rw_reader){0};
    lines->held = NULL;
    lines->reduces = false;
    order_axes(fold, array, lines);
    lines->count = lines->outer * lines->inner;
    for (int axis = 0; axis < array->ndim; axis++)
        if (rw_folds_axis(fold, axis) && axis != array->split)
            lines->per_row *= array->shape[axis];
    lines->first = 0;
    lines->end = lines->positions = lines->per_row;
    if (lines->layout) {
        lines->positions *= array->shape[array->split];
        lines->first = lines->per_row * rw_local_start(array, array->split);
        lines->end = lines->first + lines->per_row * rw_local_extent(array, array->split);
    }
}

rw_array_spec rw_lines_result(const rw_lines *lines, const rw_array *array, bool scan,
                              int64_t *shape) {
    const rw_fold *fold = lines->fold;
    for (int axis = 0; axis < array->ndim; axis++)
        shape[axis] = !scan && rw_folds_axis(fold, axis) ? 1 : array->shape[axis];
    int split = !scan && lines->layout ? RW_REPLICATED : array->split;
    return (rw_array_spec){fold->loop->dtypes[0], array->ndim,      shape, split, array->layout,
                           lines->order,          fold->fingerprint};
}

static void plan_tiles(rw_lines *lines, const rw_array *array) {
    int64_t length = rw_max(1, lines->end - lines->first), piece = lines->piece;
    if (lines->inner > 1) {
        lines->panel = rw_min(lines->inner, piece);
        lines->tile_positions =
            lines->inner < NARROW ? RW_SCAN_TILE : rw_power_below(rw_max(1, piece / lines->inner));
    } else {
        lines->panel = rw_max(1, piece / length);
        lines->tile_positions = lines->panel > 1 ? INT64_MAX : piece;
    }
    if (lines->reader.direct) {
        lines->tile_positions = INT64_MAX;
        /* A left fold has nothing to do side by side but other lines. */
        if (lines->fold->sequential && lines->inner == 1)
            lines->panel = rw_max(lines->panel, SEQUENTIAL_PANEL);
    }
    if (lines->reader.direct && lines->absorbing >= 0 && lines->count == 1)
        lines->tile_positions = DECISIVE_TILE;
    lines->interleaved &=
        lines->reduces && lines->inner == 1 && lines->panel == 1 && !lines->reader.direct;
    lines->in_stretches = lines->interleaved &&
                          rw_find_stretches(lines->fold, array, lines->order, &lines->stretches);
    if (lines->interleaved)
        lines->panel = lines->in_stretches ? lines->stretches.panel : INTERLEAVED_PANEL;
    lines->panel = rw_min(lines->panel, rw_max(1, lines->count));
}

/* A user's loop must see every element, since it may fail on any. */
static int find_absorbing(const rw_loop *loop, const rw_array *array) {
    if (loop->dtypes[0] != rw_bool || !(loop->flags & RW_LOOP_EXACT) ||
        (array->buffer->pending && array->buffer->pending->foreign))
        return -1;
    char results[3];
    rw_apply(loop, 3, (char[]){0, 0, 1}, 1, (char[]){0, 1, 1}, 1, results, 1);
    return results[1] == results[results[1] ? 2 : 0] ? results[1] : -1;
}

/* Then starting threads would take longer than the reduction. */
static bool is_decided_early(const rw_lines *lines) {
    size_t bytes = (size_t)rw_min(DECISIVE_TILE, lines->end - lines->first);
    return lines->absorbing >= 0 && lines->count == 1 && lines->reader.direct &&
           memchr(lines->reader.direct, lines->absorbing, bytes);
}

rw_status rw_lines_open(rw_lines *lines, const rw_array *array) {
    const rw_loop *loop = lines->fold->loop;
    lines->widening = lines->reduces ? rw_widening_sum(lines->fold, array->dtype) : NULL;
    lines->absorbing = lines->reduces ? find_absorbing(loop, array) : -1;
    rw_status status = rw_reader_open_alone(array, lines->widening ? array->dtype : loop->dtypes[1],
                                            lines->fold->prepare, lines->order, &lines->reader);
    if (status)
        return status;
    lines->reader.held = lines->held;
    rw_clear_interrupt(lines->ctx);
    bool serial = loop->flags & RW_LOOP_SERIAL;
    bool cheap = (loop->flags & (RW_LOOP_BUILTIN | RW_LOOP_COSTLY)) == RW_LOOP_BUILTIN;
    int64_t size = lines->count * (lines->end - lines->first);
    int64_t cost = lines->reader.cost + (cheap ? 1 : COSTLY_WORK);
    lines->threads =
        serial || is_decided_early(lines) ? 1 : rw_threads_for(lines->ctx, size * cost);
    int64_t bytes = serial ? SERIAL_PIECE_BYTES : PIECE_BYTES;
    lines->piece =
        rw_max(RW_SCAN_TILE, rw_power_below(rw_max(1, bytes / rw_max(1, lines->reader.itemsize))));
    plan_tiles(lines, array);
    int64_t most = lines->inner < NARROW ? lines->inner * RW_SCAN_TILE : 0;
    return rw_reader_prepare(&lines->reader, lines->threads,
                             rw_min(size, rw_max(most, lines->piece)));
}

void rw_lines_close(rw_lines *lines) { rw_reader_close(&lines->reader, lines->fold->fp_name); }

int64_t rw_lines_edge(const rw_lines *lines, int place) {
    const rw_layout *layout = lines->layout;
    return place < layout->ranks ? layout->starts[rw_layout_rank_at(layout, place)] * lines->per_row
                                 : lines->positions;
}

int64_t rw_panel_width(const rw_lines *lines, int64_t line, int64_t end) {
    int64_t width = rw_min(lines->panel, end - line);
    return lines->inner > 1 ? rw_min(width, lines->inner - line % lines->inner) : width;
}

/* Takes a line's next node straight from a pending array's inputs, if a kernel can. */
static bool fold_directly(const rw_lines *lines, int thread, int64_t line, int64_t end,
                          rw_partial *partial) {
    const rw_folds *folds = partial->loop->folds;
    if (lines->reader.direct || lines->inner > 1 || partial->width > 1 ||
        partial->bits != RW_TREE_BITS || !folds || !folds->tree_of_products)
        return false;
    int64_t first = rw_partial_end(partial);
    int64_t length = rw_longest_node(first, rw_min(end - first, LONGEST_DIRECT_NODE));
    char *total = rw_partial_entry(partial, partial->depth);
    if (length < RW_SCAN_TILE ||
        !rw_reader_fold(&lines->reader, thread, folds, rw_lines_number(lines, line, first), length,
                        total))
        return false;
    rw_partial_push(partial, total, rw_partial_itemsize(partial), first + length);
    return true;
}

rw_tile rw_lines_read(const rw_lines *lines, int thread, int64_t line, int64_t width,
                      int64_t position, int64_t end) {
    int64_t count = end - position, size = lines->reader.itemsize;
    if (lines->tile_positions < INT64_MAX) /* a power of two: tiles start at its multiples */
        count = rw_min(count, lines->tile_positions - (position & (lines->tile_positions - 1)));
    int64_t apart = lines->inner > 1 ? 1 : lines->end - lines->first;
    int64_t span = (count - 1) * lines->inner + (width - 1) * apart + 1;
    const char *values =
        rw_reader_read(&lines->reader, thread, rw_lines_number(lines, line, position), span);
    return (rw_tile){values, count, lines->inner * size, apart * size};
}

static void fold_node(const rw_lines *lines, const rw_tile *tile, int64_t width,
                      const rw_scratch *scratch, char *totals) {
    if (lines->widening)
        lines->widening((char *[]){(char *)tile->values, totals, NULL},
                        (intptr_t[]){width, tile->count},
                        (intptr_t[]){tile->line_step, sizeof(int64_t), tile->step}, NULL);
    else
        rw_tile_tree(lines->fold->loop, tile, scratch, totals);
}

/* The same node of each line in turn, so that their common memory is read once. */
static void fold_interleaved(const rw_lines *lines, int thread, int64_t line, int64_t end,
                             rw_partial *partial, const rw_scratch *scratch) {
    int64_t first = rw_partial_end(partial), size = rw_partial_itemsize(partial);
    int64_t length = rw_longest_node(first, rw_min(end - first, RW_SCAN_TILE));
    char *totals = rw_partial_entry(partial, partial->depth);
    for (int64_t k = 0; k < partial->width; k++) {
        rw_tile tile = rw_lines_read(lines, thread, line + k, 1, first, first + length);
        fold_node(lines, &tile, 1, scratch, totals + k * size);
    }
    rw_partial_push(partial, totals, size, first + length);
}

void rw_lines_fold(const rw_lines *lines, int thread, int64_t line, int64_t end,
                   rw_partial *partial, const rw_scratch *scratch) {
    if (lines->in_stretches) {
        rw_fold_stretch(&lines->stretches, line, lines->first, end, partial, scratch);
        return;
    }
    if (lines->interleaved) {
        fold_interleaved(lines, thread, line, end, partial, scratch);
        return;
    }
    if (fold_directly(lines, thread, line, end, partial))
        return;
    rw_tile rest = rw_lines_read(lines, thread, line, partial->width, rw_partial_end(partial), end);
    if (!lines->widening)
        rw_tile_fold(partial, &rest, scratch);
    while (lines->widening && rest.count) {
        rw_tile node = rest;
        node.count = rw_longest_node(rw_partial_end(partial), rest.count);
        char *totals = rw_partial_entry(partial, partial->depth);
        fold_node(lines, &node, partial->width, scratch, totals);
        rw_partial_push(partial, totals, sizeof(int64_t), rw_partial_end(partial) + node.count);
        rest.values += node.count * rest.step;
        rest.count -= node.count;
    }
}
