#include "core/ops/segments/lanes.h"

#include "core/ops/scatter/apply.h"

enum { DEEPEST = 7 }; /* the finished nodes of the longest lane, and the element being added */
_Static_assert(RW_LONGEST_LANE < 1 << (DEEPEST - 1), "a lane's tree must fit the stack");

int64_t rw_lanes_scratch_bytes(const rw_lines *lines) {
    return (int64_t)DEEPEST * RW_LANES * lines->reader.itemsize;
}

typedef struct sorted {
    int64_t firsts[RW_LANES], out_offsets[RW_LANES];
    int longer[RW_LONGEST_LANE + 1]; /* how many lanes are longer than each length */
} sorted;

static void sort_lanes(const rw_lanes *lanes, sorted *result) {
    int next[RW_LONGEST_LANE + 1] = {0}, longer = 0;
    for (int lane = 0; lane < lanes->count; lane++)
        next[lanes->lengths[lane]]++;
    for (int length = RW_LONGEST_LANE; length >= 0; length--) {
        result->longer[length] = longer;
        longer += next[length];
        next[length] = result->longer[length];
    }
    for (int lane = 0; lane < lanes->count; lane++) {
        int place = next[lanes->lengths[lane]]++;
        result->firsts[place] = lanes->firsts[lane] - lanes->low;
        result->out_offsets[place] = lanes->out_offsets[lane];
    }
}

/* Folds entry `level` of the stack into the one below, for the lanes from `first` up to `end`. */
static void fold_down(const rw_lanes *lanes, int level, int first, int end) {
    int64_t size = lanes->lines->reader.itemsize;
    char *below = lanes->scratch + ((level - 1) * RW_LANES + first) * size;
    rw_apply(lanes->lines->fold->loop, end - first, below, size, below + RW_LANES * size, size,
             below, size);
}

void rw_lanes_flush(rw_lanes *lanes) {
    if (!lanes->count)
        return;
    const rw_lines *lines = lanes->lines;
    int64_t size = lines->reader.itemsize;
    const char *values =
        rw_reader_read(&lines->reader, lanes->thread, lanes->low, lanes->high - lanes->low);
    sorted order;
    sort_lanes(lanes, &order);
    for (int k = 0, depth = 0; order.longer[k]; k++, depth++) {
        int active = order.longer[k], going_on = order.longer[k + 1];
        rw_copy_placed(lanes->scratch + depth * RW_LANES * size,
                       (char *)values + k * lines->inner * size, order.firsts, active, size, true);
        for (int merges = lines->fold->sequential ? depth : __builtin_ctz(~(unsigned)k); merges--;)
            fold_down(lanes, depth--, 0, active);
        for (int level = depth; level > 0 && going_on < active; level--)
            fold_down(lanes, level, going_on, active);
    }
    rw_copy_placed(lanes->scratch, lanes->out, order.out_offsets, lanes->count, size, false);
    lanes->count = 0;
}
