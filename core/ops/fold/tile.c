#include "core/ops/fold/tile.h"

#include <fenv.h>

#include "core/base/numbers.h"
#include "core/exec/copy.h"

enum {
    LEAF = RW_SCAN_RADIX,
    MOST_CARRIES = 12,
    SHORTEST_TREE = 16,      /* below this, calls across the lines are cheaper */
    SHORTEST_LEFT_FOLD = 16, /* likewise */
    FEW_LINES = 16,
    WORTH_PADDING = 96, /* positions of a scan tile */
    STREAMED_ROW_BYTES = 1024
};

static rw_tile advanced(rw_tile tile, int64_t positions) {
    tile.values += positions * tile.step;
    tile.count -= positions;
    return tile;
}

static const char *line_of(const rw_tile *tile, int64_t line) {
    return tile->values + line * tile->line_step;
}

/* Each level goes to the other half of the scratch: a loop's output may not overlap an input. */
static void fold_tree(const rw_loop *loop, const char *values, int64_t step, int64_t count,
                      char *scratch, char *total) {
    int64_t size = loop->dtypes[0]->itemsize;
    bool has_tree = loop->folds && loop->folds->tree;
    char *halves[] = {scratch, has_tree ? NULL : scratch + count / 2 * size};
    for (int half = 0; count > 1; count /= 2, half ^= 1) {
        if (has_tree && step == size) {
            loop->folds->tree(values, count, total);
            return;
        }
        char *level = count > 2 ? halves[half] : total;
        rw_apply(loop, count / 2, values, 2 * step, values + step, 2 * step, level, size);
        values = level;
        step = size;
    }
}

void rw_tile_tree(const rw_loop *loop, const rw_tile *tile, const rw_scratch *scratch,
                  char *total) {
    if (tile->count == 1)
        rw_copy_strided(total, 0, tile->values, 0, 1, loop->dtypes[0]->itemsize);
    fold_tree(loop, tile->values, tile->step, tile->count, scratch->data, total);
}

/* The functions below take the next node or nodes, and return how many positions those had. */

static int64_t fold_position(rw_partial *partial, const rw_tile *tile) {
    rw_partial_push(partial, tile->values, tile->line_step, rw_partial_end(partial) + 1);
    return 1;
}

static int64_t fold_binary(rw_partial *partial, const rw_tile *tile, const rw_scratch *scratch) {
    const rw_loop *loop = partial->loop;
    int64_t first = rw_partial_end(partial), size = rw_partial_itemsize(partial);
    bool in_place = loop->folds && loop->folds->tree && tile->step == size;
    int64_t length =
        rw_longest_node(first, rw_min(tile->count, in_place ? INT64_MAX : scratch->room));
    if (length == 1)
        return fold_position(partial, tile);
    char *totals = rw_partial_entry(partial, partial->depth);
    bool along = partial->width < FEW_LINES || (in_place && tile->line_step != size);
    if ((length >= SHORTEST_TREE && along) || partial->width == 1) {
        for (int64_t line = 0; line < partial->width; line++)
            fold_tree(loop, line_of(tile, line), tile->step, length, scratch->data,
                      totals + line * size);
    } else if (length >= RW_ROWS_AT_ONCE && tile->line_step == size && loop->folds &&
               loop->folds->tree_of_rows) {
        length = RW_ROWS_AT_ONCE;
        loop->folds->tree_of_rows(tile->values, tile->step, partial->width, totals);
    } else {
        length = 2;
        rw_apply(loop, partial->width, tile->values, tile->line_step, tile->values + tile->step,
                 tile->line_step, totals, size);
    }
    rw_partial_push(partial, totals, size, first + length);
    return length;
}

/* The whole leaves from here to the end of a scan tile, if going line by line pays for them. */
static int64_t leaves_ahead(const rw_partial *partial, const rw_tile *tile) {
    int64_t first = rw_partial_end(partial);
    int64_t leaves = rw_min(tile->count, RW_SCAN_TILE - first % RW_SCAN_TILE) / LEAF;
    return first % LEAF == 0 && leaves > partial->width ? leaves : 0;
}

static const char *packed_line(const rw_tile *tile, int64_t line, int64_t size, char *scratch) {
    if (tile->step == size)
        return line_of(tile, line);
    rw_copy_strided(scratch, size, line_of(tile, line), tile->step, RW_SCAN_TILE, size);
    return scratch;
}

static int64_t fold_scan_tile(rw_partial *partial, const rw_tile *tile, char *scratch) {
    int64_t size = rw_partial_itemsize(partial);
    char *totals = rw_partial_entry(partial, partial->depth);
    for (int64_t line = 0; line < partial->width; line++)
        partial->loop->folds->scan_total(packed_line(tile, line, size, scratch),
                                         totals + line * size);
    rw_partial_push(partial, totals, size, rw_partial_end(partial) + RW_SCAN_TILE);
    return RW_SCAN_TILE;
}

static int64_t fold_leaves(rw_partial *partial, const rw_tile *tile, int64_t leaves,
                           char *scratch) {
    int64_t size = rw_partial_itemsize(partial), step = tile->step;
    for (int64_t line = 0; line < partial->width; line++) {
        const char *values = line_of(tile, line);
        char *totals = scratch + line * leaves * size;
        rw_copy_strided(totals, size, values, LEAF * step, leaves, size);
        for (int place = 1; place < LEAF; place++)
            rw_apply(partial->loop, leaves, totals, size, values + place * step, LEAF * step,
                     totals, size);
    }
    for (int64_t leaf = 0; leaf < leaves; leaf++)
        rw_partial_push(partial, scratch + leaf * size, leaves * size,
                        rw_partial_end(partial) + LEAF);
    return leaves * LEAF;
}

static int64_t fold_next(rw_partial *partial, const rw_tile *tile, const rw_scratch *scratch) {
    if (partial->bits == RW_TREE_BITS)
        return fold_binary(partial, tile, scratch);
    const rw_folds *folds = partial->loop->folds;
    int64_t leaves = leaves_ahead(partial, tile);
    if (leaves == LEAF && folds && folds->scan_total)
        return fold_scan_tile(partial, tile, scratch->data);
    return leaves ? fold_leaves(partial, tile, leaves, scratch->data)
                  : fold_position(partial, tile);
}

void rw_tile_fold(rw_partial *partial, const rw_tile *tile, const rw_scratch *scratch) {
    for (rw_tile rest = *tile; rest.count;)
        rest = advanced(rest, fold_next(partial, &rest, scratch));
}

/* Across the lines; or with `folds->left`, across them for one position and then along each. */
void rw_tile_fold_left(const rw_left_fold *fold, const rw_tile *tile, bool begins, char *out) {
    const rw_loop *loop = fold->loop;
    intptr_t width = fold->width;
    int64_t size = loop->dtypes[0]->itemsize, before_step = begins ? 0 : size;
    const char *before = begins ? fold->start : fold->running, *values = tile->values;
    char *to = out ? out : fold->running;
    int64_t to_step = out ? tile->line_step : size, advance = out ? tile->step : 0;
    bool along =
        loop->folds && loop->folds->left && tile->step == size && tile->count >= SHORTEST_LEFT_FOLD;
    for (int64_t i = 0; i < (along ? 1 : tile->count); i++, values += tile->step, to += advance) {
        if (i && width == 1 && loop->flags & RW_LOOP_IN_ORDER) {
            rw_apply(loop, tile->count - i, before, advance, values, tile->step, to, advance);
            before += (tile->count - i) * advance;
            break;
        }
        if (before)
            rw_apply(loop, width, before, before_step, values, tile->line_step, to, to_step);
        else
            fold->begin->function((char *[]){(char *)values, to}, &width,
                                  (intptr_t[]){tile->line_step, to_step}, fold->begin->data);
        before = to;
        before_step = to_step;
    }
    if (out)
        rw_copy_strided(fold->running, size, before, before_step, width, size);
    for (int64_t k = 0; along && k < width; k++)
        loop->folds->left(fold->running + k * size, values + k * tile->line_step, tile->count - 1,
                          out ? to + k * to_step : NULL);
}

static int64_t scan_position(rw_partial *partial, const rw_tile *tile, char *scratch, char *out,
                             bool streaming) {
    int64_t size = rw_partial_itemsize(partial), bytes = partial->width * size;
    fold_position(partial, tile);
    if (streaming && tile->line_step == size && bytes >= STREAMED_ROW_BYTES) {
        rw_partial_total(partial, scratch, size);
        rw_copy_streaming(out, scratch, bytes);
    } else {
        rw_partial_total(partial, out, tile->line_step);
    }
    return 1;
}

static int64_t scan_whole_tile(rw_partial *partial, const rw_tile *tile, char *scratch, char *out,
                               bool streaming) {
    int64_t size = rw_partial_itemsize(partial);
    char *totals = rw_partial_entry(partial, partial->depth);
    _Alignas(RW_LARGEST_NUMBER) char carries[MOST_CARRIES * RW_LARGEST_NUMBER];
    for (int64_t line = 0; line < partial->width; line++, out += tile->line_step) {
        rw_copy_strided(carries, size, partial->values + line * size, partial->width * size,
                        partial->depth, size);
        char *made = tile->step == size && !streaming ? out : scratch;
        partial->loop->folds->scan(packed_line(tile, line, size, scratch), made, carries,
                                   partial->depth, totals + line * size);
        if (tile->step != size)
            rw_copy_strided(out, tile->step, made, size, RW_SCAN_TILE, size);
        else if (streaming)
            rw_copy_streaming(out, made, RW_SCAN_TILE * size);
    }
    rw_partial_push(partial, totals, size, rw_partial_end(partial) + RW_SCAN_TILE);
    return RW_SCAN_TILE;
}

/* The positions from here to the end of a scan tile or of the scan, if scan_padded suits them. */
static int64_t worth_padding(const rw_partial *partial, const rw_tile *tile, int64_t end) {
    int64_t first = rw_partial_end(partial);
    int64_t count = rw_min(end - first, RW_SCAN_TILE - first % RW_SCAN_TILE);
    const rw_loop *loop = partial->loop;
    bool suits = count >= WORTH_PADDING && count <= tile->count && partial->width == 1 &&
                 loop->flags & RW_LOOP_ADDS && loop->folds && loop->folds->scan;
    return suits && fegetround() == FE_TONEAREST ? count : 0;
}

/*
 * Part of a scan tile of sums, as a whole one. Adding -0.0 changes nothing, so that fills it, but
 * for the entries that stand for its earlier positions.
 */
static int64_t scan_padded(rw_partial *partial, const rw_tile *tile, int64_t count, char *out) {
    _Alignas(RW_CACHE_LINE) char whole[RW_SCAN_TILE * sizeof(double)];
    int64_t size = rw_partial_itemsize(partial), first = rw_partial_end(partial);
    int64_t start = first - first % RW_SCAN_TILE;
    uint64_t sign = (uint64_t)1 << (8 * size - 1); /* the supported processors are little-endian */
    rw_copy_strided(whole, size, (const char *)&sign, 0, RW_SCAN_TILE, size);
    while (rw_partial_end(partial) > start) {
        const char *entry = rw_partial_entry(partial, --partial->depth);
        rw_copy_strided(whole + (rw_partial_end(partial) - start) * size, 0, entry, 0, 1, size);
    }
    char *own = whole + (first - start) * size, *total = rw_partial_entry(partial, partial->depth);
    rw_copy_strided(own, size, tile->values, tile->step, count, size);
    partial->loop->folds->scan(whole, whole, partial->values, partial->depth, total);
    rw_copy_strided(out, tile->step, own, size, count, size);
    if (first + count == start + RW_SCAN_TILE)
        rw_partial_push(partial, total, size, first + count);
    else
        rw_partial_assume(partial, 1, 0, first + count);
    return count;
}

static int64_t scan_leaves(rw_partial *partial, const rw_tile *tile, int64_t leaves, char *out) {
    const rw_loop *loop = partial->loop;
    int64_t size = rw_partial_itemsize(partial), step = tile->step, leaf_step = LEAF * step;
    for (int64_t line = 0; line < partial->width; line++) {
        const char *values = line_of(tile, line);
        char *local = out + line * tile->line_step;
        rw_copy_strided(local, leaf_step, values, leaf_step, leaves, size);
        for (int place = 1; place < LEAF; place++, local += step)
            rw_apply(loop, leaves, local, leaf_step, values + place * step, leaf_step, local + step,
                     leaf_step);
    }
    for (int64_t leaf = 0; leaf < leaves; leaf++, out += leaf_step) {
        char *totals = rw_partial_entry(partial, partial->depth);
        rw_copy_strided(totals, size, out + leaf_step - step, tile->line_step, partial->width,
                        size);
        for (int64_t line = 0; line < partial->width; line++) {
            char *local = out + line * tile->line_step;
            for (int entry = partial->depth - 1; entry >= 0; entry--)
                rw_apply(loop, LEAF, rw_partial_entry(partial, entry) + line * size, 0, local, step,
                         local, step);
        }
        rw_partial_push(partial, totals, size, rw_partial_end(partial) + LEAF);
    }
    return leaves * LEAF;
}

void rw_tile_scan(rw_partial *partial, const rw_tile *tile, int64_t end, const rw_scratch *scratch,
                  char *out, bool streaming) {
    const rw_folds *folds = partial->loop->folds;
    for (rw_tile rest = *tile; rest.count;) {
        int64_t leaves = leaves_ahead(partial, &rest), done = 0;
        if (leaves == LEAF && folds && folds->scan)
            done = scan_whole_tile(partial, &rest, scratch->data, out, streaming);
        else if ((done = worth_padding(partial, &rest, end)))
            done = scan_padded(partial, &rest, done, out);
        else if (leaves)
            done = scan_leaves(partial, &rest, leaves, out);
        else
            done = scan_position(partial, &rest, scratch->data, out, streaming);
        rest = advanced(rest, done);
        out += done * rest.step;
    }
}
