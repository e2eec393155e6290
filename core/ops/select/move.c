/*
 * The work is a grid: tiles of picks, by chunks of an item's first axis. Threads share out its
 * cells, except when positions to be written may repeat. Then each thread goes through all the
 * picks in order, and writes only its own chunks, or only within its own range of the target.
 */
#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/copy.h"
#include "core/exec/parallel.h"
#include "core/ops/select/items.h"

#define INLINE static inline __attribute__((always_inline))

enum {
    LONGEST_UNIT = 4096,   /* bytes; a longer stretch stays an axis, for threads to share */
    CELL_UNITS = 8192,     /* so that a cell's part of the array stays in the cache */
    SHORTEST_LINE = 8,     /* below this a loop over picks beats a loop along the item */
    LINE_UNITS = 4096,     /* the least chunk of an item that is copied along its length */
    RANGES_FROM = 2 << 20, /* bytes; in a smaller target, writes cost less than skipping them */
    AHEAD = 32,            /* picks, for a prefetch */
    SINK_BYTES = 32,
    COST_OF_A_PICK = 2
};

typedef enum mode { READ, WRITE, WRITE_IN_RANGE } mode;

typedef struct job {
    const rw_picks *picks;
    const rw_items *picked, *series;
    mode mode;
    int64_t unit; /* the bytes that are contiguous on both sides */
    int ndim;     /* of an item, in units */
    int64_t shape[RW_MAX_DIMS], picked_strides[RW_MAX_DIMS], series_strides[RW_MAX_DIMS];
    bool along_lines;
    int64_t tile, tiles, chunk, chunks, ranges;
    int64_t lowest, reach; /* of the items' offsets */
} job;

/* One tile. Pick i lies `(positions[i] - origin) * step` bytes into the block. */
typedef struct batch {
    const int64_t *positions; /* NULL for 0, 1, 2 and so on */
    int64_t count, origin, step, series_step;
    int64_t low, span; /* the offsets that this thread may write */
} batch;

/* Where pick i lies, or `sink` if another thread writes it. A branch would often be mispredicted.
 */
INLINE char *place_of(const batch *b, int64_t i, char *picked, char *sink, mode how) {
    int64_t offset = (b->positions[i] - b->origin) * b->step;
    char *places[] = {sink, picked + offset};
    return places[how != WRITE_IN_RANGE || (uint64_t)(offset - b->low) < (uint64_t)b->span];
}

INLINE void move_each(batch b, char *picked, char *series, int64_t size, mode how) {
    char sink[SINK_BYTES];
#pragma GCC unroll 4
    for (int64_t i = 0; i < b.count; i++, series += b.series_step) {
        char *place = place_of(&b, i, picked, sink, how);
        if (how == WRITE_IN_RANGE && i + AHEAD < b.count)
            __builtin_prefetch(place_of(&b, i + AHEAD, picked, sink, how), 1);
        if (how == READ)
            memcpy(series, place, (size_t)size);
        else if (size <= SINK_BYTES || place != sink)
            memcpy(place, series, (size_t)size);
    }
}

/* A constant size turns memcpy into a move or two. */
INLINE void move_sized(const batch *b, char *picked, char *series, int64_t size, mode how) {
    if (size == 8)
        move_each(*b, picked, series, 8, how);
    else if (size == 4)
        move_each(*b, picked, series, 4, how);
    else if (size == 1)
        move_each(*b, picked, series, 1, how);
    else if (size == 2)
        move_each(*b, picked, series, 2, how);
    else if (size == 12)
        move_each(*b, picked, series, 12, how);
    else if (size == 16)
        move_each(*b, picked, series, 16, how);
    else if (size == 24)
        move_each(*b, picked, series, 24, how);
    else if (size == 32)
        move_each(*b, picked, series, 32, how);
    else
        move_each(*b, picked, series, size, how);
}

static void move_line(const job *j, char *picked, int64_t picked_step, char *series,
                      int64_t series_step, int64_t count) {
    if (j->mode == READ)
        rw_copy_strided(series, series_step, picked, picked_step, count, j->unit);
    else
        rw_copy_strided(picked, picked_step, series, series_step, count, j->unit);
}

static void move_units(const job *j, const batch *b, char *picked, char *series) {
    if (!b->positions)
        move_line(j, picked - b->origin * b->step, b->step, series, b->series_step, b->count);
    else if (j->mode == READ)
        move_sized(b, picked, series, j->unit, READ);
    else if (j->mode == WRITE)
        move_sized(b, picked, series, j->unit, WRITE);
    else
        move_sized(b, picked, series, j->unit, WRITE_IN_RANGE);
}

static void move_axis(const job *j, const batch *b, int axis, int64_t extent, char *picked,
                      char *series) {
    int64_t picked_stride = j->picked_strides[axis], series_stride = j->series_strides[axis];
    bool is_last = axis == j->ndim - 1;
    if (is_last && (j->along_lines || b->count < SHORTEST_LINE)) {
        for (int64_t i = 0; i < b->count; i++, series += b->series_step) {
            int64_t offset = ((b->positions ? b->positions[i] : i) - b->origin) * b->step;
            if (j->mode != WRITE_IN_RANGE || (uint64_t)(offset - b->low) < (uint64_t)b->span)
                move_line(j, picked + offset, picked_stride, series, series_stride, extent);
        }
        return;
    }
    for (int64_t i = 0; i < extent; i++, picked += picked_stride, series += series_stride)
        if (is_last)
            move_units(j, b, picked, series);
        else
            move_axis(j, b, axis + 1, j->shape[axis + 1], picked, series);
}

/* Where several axes number the items. Neighbours along the last axis need no division. */
static void find_offsets(const rw_items *items, batch *b, int64_t *offsets) {
    int last = items->naxes - 1;
    int64_t width = items->extents[last], row_first = 0, row_offset = 0;
    for (int64_t i = 0; i < b->count; i++) {
        int64_t position = b->positions[i] - b->origin;
        if ((uint64_t)(position - row_first) >= (uint64_t)width) {
            int64_t row = position / width;
            row_first = row * width;
            row_offset = 0;
            for (int axis = last - 1; axis > 0; row /= items->extents[axis--])
                row_offset += row % items->extents[axis] * items->steps[axis];
            row_offset += row * items->steps[0];
        }
        offsets[i] = row_offset + (position - row_first) * items->steps[last];
    }
    b->positions = offsets;
    b->origin = 0;
    b->step = 1;
}

/* `first` is the place of the batch's first pick in the series. */
static void move_batch(const job *j, const batch *b, int64_t first, int64_t chunk) {
    char *picked = j->picked->data, *series = j->series->data + first * b->series_step;
    int64_t row = chunk * j->chunk;
    if (j->ndim)
        move_axis(j, b, 0, rw_min(j->chunk, j->shape[0] - row), picked + row * j->picked_strides[0],
                  series + row * j->series_strides[0]);
    else
        move_units(j, b, picked, series);
}

/* For a tile of a mask. Another thread may change it meanwhile, so its count is the limit. */
static void move_runs(const job *j, batch b, const int64_t *edges, int runs, int64_t first,
                      int64_t chunk) {
    for (int64_t end = first + b.count; runs-- && first < end; edges += 2, first += b.count) {
        b.count = rw_min(edges[1] - edges[0], end - first);
        b.origin = -edges[0];
        move_batch(j, &b, first, chunk);
    }
}

static void move_cell(const job *j, int64_t tile, int64_t chunk, int64_t range) {
    const rw_picks *picks = j->picks;
    int64_t listed[RW_PICK_TILE], first = picks->mask ? picks->before[tile] : tile * j->tile;
    batch b = {.origin = picks->origin, .step = *j->picked->steps, *j->series->steps};
    b.low = j->lowest + rw_share_start(j->reach, j->ranges, range);
    b.span = j->lowest + rw_share_start(j->reach, j->ranges, range + 1) - b.low;
    b.count = picks->mask ? picks->before[tile + 1] - first : rw_min(j->tile, picks->count - first);
    if (!b.count)
        return;
    int runs = picks->mask && j->picked->naxes == 1 ? rw_picks_runs(picks, tile, listed) : 0;
    if (runs) {
        move_runs(j, b, listed, runs, first, chunk);
        return;
    }
    if (picks->mask)
        rw_picks_list(picks, tile, listed);
    b.positions = picks->mask ? listed : picks->positions + first;
    if (j->picked->naxes > 1)
        find_offsets(j->picked, &b, listed);
    move_batch(j, &b, first, chunk);
}

static void move_one_cell(void *pointer, int64_t task, int thread) {
    (void)thread;
    const job *j = pointer;
    move_cell(j, task % j->tiles, task / j->tiles, 0);
}

static void move_in_order(void *pointer, int64_t task, int thread) {
    (void)thread;
    const job *j = pointer;
    for (int64_t tile = 0; tile < j->tiles; tile++)
        move_cell(j, tile, task % j->chunks, task / j->chunks);
}

static void simplify_item(job *j) {
    const rw_items *picked = j->picked, *series = j->series;
    for (int axis = 0; axis < picked->ndim; axis++) {
        int64_t extent = picked->shape[axis];
        if (extent == 1)
            continue;
        int last = j->ndim - 1;
        if (last < 0 || j->picked_strides[last] != extent * picked->strides[axis] ||
            j->series_strides[last] != extent * series->strides[axis])
            j->shape[last = j->ndim++] = 1;
        j->shape[last] *= extent;
        j->picked_strides[last] = picked->strides[axis];
        j->series_strides[last] = series->strides[axis];
    }
    int last = j->ndim - 1;
    j->unit = picked->itemsize;
    if (last >= 0 && j->picked_strides[last] == j->unit && j->series_strides[last] == j->unit &&
        j->shape[last] * j->unit <= LONGEST_UNIT) {
        j->unit *= j->shape[last--];
        j->ndim--;
    }
    j->along_lines = last >= 0 && j->shape[last] >= SHORTEST_LINE &&
                     rw_abs(j->picked_strides[last]) < rw_abs(picked->steps[picked->naxes - 1]);
}

static void cut_grid(job *j, int threads) {
    const rw_picks *picks = j->picks;
    j->tile = rw_min(RW_PICK_TILE, rw_divide_up(picks->count, threads));
    j->tiles = picks->mask ? rw_divide_up(picks->length, RW_PICK_TILE)
                           : rw_divide_up(picks->count, j->tile);
    j->chunk = j->chunks = j->ranges = 1;
    if (!j->ndim)
        return;
    j->chunk = rw_max(j->along_lines && j->ndim == 1 ? LINE_UNITS : 1,
                      CELL_UNITS / j->tile / rw_product(j->ndim - 1, j->shape + 1));
    j->chunks = rw_divide_up(j->shape[0], j->chunk);
}

static void cut_ranges(job *j, int threads) {
    const rw_items *items = j->picked;
    j->reach = 1;
    for (int axis = 0; axis < items->naxes; axis++) {
        int64_t length = (items->extents[axis] - 1) * items->steps[axis];
        j->lowest += rw_min(0, length);
        j->reach += rw_abs(length);
    }
    if (j->chunks < threads && j->reach >= RANGES_FROM) {
        j->ranges = threads;
        j->mode = WRITE_IN_RANGE;
    }
}

void rw_items_move(rw_context *ctx, const rw_picks *picks, const rw_items *picked,
                   const rw_items *series, bool write) {
    int64_t bytes = rw_item_bytes(picked);
    if (!picks->count || !bytes)
        return;
    job j = {.picks = picks, .picked = picked, .series = series, .mode = write ? WRITE : READ};
    int64_t words = rw_divide_up(bytes, sizeof(double)) + COST_OF_A_PICK - 1;
    int threads = rw_threads_for(ctx, picks->count * words + picks->length / 4);
    simplify_item(&j);
    cut_grid(&j, threads);
    /* These tasks cannot fail. */
    if (write && !picks->unique) {
        cut_ranges(&j, threads);
        rw_parallel_for(ctx, NULL, threads, j.ranges * j.chunks, move_in_order, &j);
    } else {
        rw_parallel_for(ctx, NULL, threads, j.tiles * j.chunks, move_one_cell, &j);
    }
}
