#include "core/ops/fold/partial.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/copy.h"

static int bit_length(int64_t n) { return 64 - __builtin_clzll((uint64_t)n | 1); }

/* At each level: the late children of one node and the running total of another. One is free. */
int rw_partial_capacity(int bits, int64_t positions) {
    int levels = (bit_length(positions) + bits - 1) / bits;
    return (int)rw_min(positions, levels << bits) + 1;
}

static int64_t edge_bytes(int capacity) {
    return rw_round_up((capacity + 1) * (int64_t)sizeof(int64_t), RW_CACHE_LINE);
}

int64_t rw_partial_bytes(const rw_loop *loop, int capacity, int64_t width) {
    return edge_bytes(capacity) +
           rw_round_up(capacity * width * loop->dtypes[0]->itemsize, RW_CACHE_LINE);
}

rw_partial rw_partial_in(char *memory, const rw_loop *loop, int bits, int capacity) {
    return (rw_partial){.loop = loop,
                        .bits = bits,
                        .edges = (int64_t *)memory,
                        .values = memory + edge_bytes(capacity)};
}

/* The low bits that give a position's place in the parent of a node of `length`. */
static int64_t parent_mask(const rw_partial *partial, int64_t length) {
    return (int64_t)(((uint64_t)length << partial->bits) - 1);
}

void rw_partial_assume(rw_partial *partial, int64_t width, int64_t first, int64_t end) {
    partial->width = width;
    partial->depth = 0;
    partial->edges[0] = first;
    while (first < end) {
        int most = __builtin_ctzll((uint64_t)rw_longest_node(first, end - first));
        int64_t node = (int64_t)1 << (most - most % partial->bits);
        first += first & parent_mask(partial, node) ? node : (end - first) / node * node;
        partial->edges[++partial->depth] = first;
    }
}

/* Whether the range from the top entry's end to `end` is the next child of the top entry's node. */
static bool joins_top(const rw_partial *partial, int64_t end) {
    int64_t first = rw_partial_end(partial), length = end - first;
    if (!partial->depth || length & (length - 1) ||
        (partial->bits > 1 && __builtin_ctzll((uint64_t)length) % partial->bits))
        return false;
    return partial->edges[partial->depth - 1] == (first & ~parent_mask(partial, length));
}

void rw_partial_push(rw_partial *partial, const char *values, int64_t step, int64_t end) {
    int64_t size = rw_partial_itemsize(partial);
    while (joins_top(partial, end)) {
        char *top = rw_partial_entry(partial, --partial->depth);
        rw_apply(partial->loop, partial->width, top, size, values, step, top, size);
        values = top;
        step = size;
    }
    char *slot = rw_partial_entry(partial, partial->depth);
    if (values != slot)
        rw_copy_strided(slot, size, values, step, partial->width, size);
    partial->edges[++partial->depth] = end;
}

void rw_partial_append(rw_partial *partial, const rw_partial *next) {
    for (int entry = 0; entry < next->depth; entry++)
        rw_partial_push(partial, rw_partial_entry(next, entry), rw_partial_itemsize(next),
                        next->edges[entry + 1]);
}

void rw_partial_copy(const rw_partial *to, int64_t to_line, const rw_partial *from,
                     int64_t from_line, int64_t count) {
    int64_t size = rw_partial_itemsize(from);
    for (int entry = 0; entry < from->depth; entry++)
        memcpy(rw_partial_entry(to, entry) + to_line * size,
               rw_partial_entry(from, entry) + from_line * size, (size_t)(count * size));
}

void rw_partial_total(const rw_partial *partial, char *out, int64_t step) {
    int64_t size = rw_partial_itemsize(partial), later_step = size;
    const char *later = rw_partial_entry(partial, partial->depth - 1);
    if (partial->depth == 1)
        rw_copy_strided(out, step, later, size, partial->width, size);
    for (int entry = partial->depth - 2; entry >= 0; entry--, later = out, later_step = step)
        rw_apply(partial->loop, partial->width, rw_partial_entry(partial, entry), size, later,
                 later_step, out, step);
}
