#include "core/graph/bounds.h"

#include <stdlib.h>

#include "core/exec/parallel.h"
#include "core/exec/program.h"
#include "core/graph/node.h"
#include "core/graph/reader.h"
#include "core/kernels/bounds.h"

enum { DEEPEST = 6, CHEAP_STEPS = 4, PIECE = 2048 };

static rw_bounds bounds_of_node(const rw_node *node, int depth);

static rw_bounds bounds_of_edge(const rw_edge *edge, int depth) {
    if (!edge->node)
        return rw_bounds_of_value(edge->dtype, edge->constant);
    return edge->node->form.dtype == edge->dtype && edge->offset % edge->dtype->itemsize == 0
               ? bounds_of_node(edge->node, depth)
               : rw_dtype_bounds(edge->dtype);
}

static rw_bounds bounds_of_node(const rw_node *node, int depth) {
    if (node->bounded)
        return node->bounds;
    if (node->kind != RW_NODE_MAP || !rw_is_integer(node->form.dtype) || depth == DEEPEST)
        return rw_dtype_bounds(node->form.dtype);
    rw_bounds inputs[RW_MAX_ARGS];
    for (int k = 0; k < node->loop.nin; k++)
        inputs[k] = bounds_of_edge(&node->edges[k], depth + 1);
    return rw_bounds_of_loop(&node->loop, inputs, node->form.dtype);
}

typedef struct search {
    rw_reader reader;
    int64_t count;
    int shares;
    rw_bounds *found; /* for each share */
} search;

static void search_share(void *job, int64_t share, int thread) {
    const search *s = job;
    rw_bounds bounds = {INT64_MAX, INT64_MIN};
    int64_t end = rw_share_start(s->count, s->shares, share + 1);
    for (int64_t at = rw_share_start(s->count, s->shares, share); at < end; at += PIECE) {
        int64_t count = rw_min(PIECE, end - at);
        RW_PICK_ISA(rw_bounds_kernel)
            ->widen((const int64_t *)rw_reader_read(&s->reader, thread, at, count), count,
                    &bounds.low, &bounds.high);
    }
    s->found[share] = bounds;
}

static int64_t first_outlier(const search *s, rw_bounds allowed) {
    for (int64_t at = 0; at < s->count; at += PIECE) {
        int64_t count = rw_min(PIECE, s->count - at);
        const int64_t *values = (const int64_t *)rw_reader_read(&s->reader, 0, at, count);
        for (int64_t i = 0; i < count; i++)
            if (values[i] < allowed.low || values[i] > allowed.high)
                return values[i];
    }
    return 0;
}

static rw_status read_bounds(search *s, const rw_array *array, rw_bounds *result) {
    rw_status status = rw_reader_open_alone(array, rw_int64, NULL, NULL, &s->reader);
    s->shares = rw_threads_for(array->ctx, s->count * (1 + s->reader.cost));
    if (status || (status = rw_reader_prepare(&s->reader, s->shares, PIECE)) ||
        (status = rw_allocate(s->shares, sizeof *s->found, &s->found)) ||
        (status = rw_parallel_for(array->ctx, NULL, s->shares, s->shares, search_share, s)))
        return status;
    *result = s->found[0];
    for (const rw_bounds *more = s->found; more < s->found + s->shares; more++)
        *result = (rw_bounds){rw_min(result->low, more->low), rw_max(result->high, more->high)};
    return RW_OK;
}

/* The array's version, if it is a node whose elements are the array's kind. */
static rw_node *version_of(const rw_array *array) {
    const rw_buffer *buffer = array->buffer;
    rw_node *node = buffer->pending ? buffer->pending : buffer->stored;
    bool alike =
        node && node->form.dtype == array->dtype && !(array->offset % array->dtype->itemsize);
    return alike && !rw_buffer_is_reachable(buffer) ? node : NULL;
}

/* Counts down `budget` by the steps that a node has pending. */
static int budget_after(const rw_node *node, int budget) {
    if (!rw_node_is_pending(node) || budget < 0)
        return budget;
    budget -=
        node->kind == RW_NODE_MAP && !node->loop.owner ? rw_loop_cost(&node->loop) : CHEAP_STEPS;
    for (int k = 0; k < node->nedges; k++)
        budget = budget_after(node->edges[k].node, budget);
    return budget;
}

rw_status rw_find_outlier(const rw_array *array, rw_bounds allowed, bool *found, int64_t *outlier) {
    *found = false;
    search s = {.count = rw_local_shape(array, NULL)};
    rw_node *node = version_of(array);
    rw_bounds bounds = node ? bounds_of_node(node, 0) : rw_dtype_bounds(array->dtype);
    if (!s.count || rw_lies_within(bounds, allowed))
        return RW_OK;
    rw_status status = read_bounds(&s, array, &bounds);
    if (!status && (*found = !rw_lies_within(bounds, allowed)))
        *outlier = first_outlier(&s, allowed);
    rw_reader_close(&s.reader, "indexing");
    free(s.found);
    if (!status && (node = version_of(array)) && rw_is_contiguous(array) &&
        s.count * array->dtype->itemsize == node->bytes) {
        node->bounds = bounds;
        node->bounded = true;
        /* Computing it once more for the lookup costs less than storing it. */
        node->computed &= budget_after(node, CHEAP_STEPS) < 0;
    }
    return status;
}
