#include "core/ops/fold/stretches.h"

enum {
    SHORTEST_STRETCH = 64,
    LONGEST_STRETCH_BYTES = 8 << 10, /* a reader finds most tiles of longer ones in place */
    SHORTEST_NODE = 8,               /* for the kernel */
    PANEL_BYTES = 64 << 10,
    WHOLE_VECTORS = 8 /* lines */
};

/* Axes that one step serves, taken from the fastest. */
typedef struct span {
    int64_t count, step;
} span;

static bool extend(span *s, int64_t extent, int64_t stride) {
    if (!s->step)
        s->step = stride;
    if (!stride || stride != s->count * s->step)
        return false;
    s->count *= extent;
    return true;
}

bool rw_find_stretches(const rw_fold *fold, const rw_array *array, const int *order,
                       rw_stretches *result) {
    const rw_dtype *dtype = fold->loop->dtypes[0];
    if (!(fold->loop->flags & RW_LOOP_ADDS) || fold->prepare || array->dtype != dtype ||
        array->buffer->pending || !rw_starts_aligned(array))
        return false;
    span within = {1, dtype->itemsize}, between = {1, 0}, lines = {1, 0};
    for (int i = array->ndim - 1; i >= 0; i--) {
        int64_t extent = rw_local_extent(array, order[i]), stride = array->strides[order[i]];
        bool folded = rw_folds_axis(fold, order[i]);
        if (extent == 1 || (folded && !between.step && extend(&within, extent, stride)))
            continue;
        if (stride % dtype->alignment || !extend(folded ? &between : &lines, extent, stride))
            return false;
    }
    int64_t bytes = within.count * dtype->itemsize;
    if (within.count < SHORTEST_STRETCH || bytes > LONGEST_STRETCH_BYTES)
        return false;
    *result = (rw_stretches){RW_PICK_ISA(rw_line_sums)->by_type[dtype->type],
                             array->buffer->data + array->offset,
                             within.count,
                             between.step,
                             lines.step,
                             PANEL_BYTES / rw_max(1, bytes) / WHOLE_VECTORS * WHOLE_VECTORS};
    return result->kernel != NULL;
}

/* Meanwhile the kernel prefetches the panel's next stretches. */
void rw_fold_stretch(const rw_stretches *stretches, int64_t line, int64_t first, int64_t end,
                     rw_partial *partial, const rw_scratch *scratch) {
    int64_t at = rw_partial_end(partial), size = rw_partial_itemsize(partial);
    int64_t within = (at - first) % stretches->length;
    rw_tile node = {stretches->data + (at - first) / stretches->length * stretches->step +
                        line * stretches->line_step + within * size,
                    0, size, stretches->line_step};
    for (end = rw_min(end, at + stretches->length - within); at < end; at += node.count) {
        node.values += node.count * size;
        node.count = rw_longest_node(at, end - at);
        char *totals = rw_partial_entry(partial, partial->depth);
        rw_line_terms terms = {node.values, .line_step = node.line_step, .length = node.count,
                               .width = partial->width, .ahead = stretches->step};
        if (node.count >= SHORTEST_NODE && stretches->kernel(&terms, NULL, totals, size))
            rw_partial_push(partial, totals, size, at + node.count);
        else
            rw_tile_fold(partial, &node, scratch);
    }
}
