#include "core/graph/bounds.h"

#include <stdlib.h>
#include <string.h>

#include "core/exec/parallel.h"
#include "core/exec/program.h"
#include "core/graph/reader.h"
#include "core/kernels/bounds.h"

enum { DEEPEST = 6, CHEAP_STEPS = 4, PIECE = 2048 };

static const rw_bounds ANY = {INT64_MIN, INT64_MAX};

rw_bounds rw_dtype_bounds(const rw_dtype *dtype) {
    if (dtype == rw_bool)
        return (rw_bounds){0, 1};
    if (!strchr("iu", dtype->kind) || dtype->itemsize >= (int64_t)sizeof(int64_t))
        return ANY;
    int64_t count = (int64_t)1 << 8 * dtype->itemsize;
    return dtype->kind == 'u' ? (rw_bounds){0, count - 1} : (rw_bounds){-count / 2, count / 2 - 1};
}

/* Whether a cast to `dtype` leaves all such values as they are. */
static bool holds(const rw_dtype *dtype, rw_bounds bounds) {
    return strchr("biu", dtype->kind) && rw_lies_within(bounds, rw_dtype_bounds(dtype)) &&
           (dtype->kind == 'i' || bounds.low >= 0);
}

static rw_bounds bounds_of_node(const rw_node *node, int depth);

static rw_bounds bounds_of_edge(const rw_edge *edge, int depth) {
    rw_loop cast;
    int64_t value = 0;
    if (edge->node || !strchr("biu", edge->dtype->kind) ||
        rw_cast_loop(edge->dtype, rw_int64, &cast))
        return edge->node && edge->node->form.dtype == edge->dtype &&
                       edge->offset % edge->dtype->itemsize == 0
                   ? bounds_of_node(edge->node, depth)
                   : rw_dtype_bounds(edge->dtype);
    cast.function((char *[]){(char *)edge->constant, (char *)&value}, &(intptr_t){1},
                  (intptr_t[]){0, 0}, cast.data);
    return (rw_bounds){value, value};
}

static rw_bounds lower_of(rw_bounds a, rw_bounds b) {
    return (rw_bounds){rw_min(a.low, b.low), rw_min(a.high, b.high)};
}

static rw_bounds higher_of(rw_bounds a, rw_bounds b) {
    return (rw_bounds){rw_max(a.low, b.low), rw_max(a.high, b.high)};
}

/* Interval arithmetic, for the operations that indices usually go through. */
static rw_bounds apply(const char *operation, const rw_bounds *in) {
    rw_bounds out = ANY;
    if (!strcmp(operation, "add"))
        return __builtin_add_overflow(in[0].low, in[1].low, &out.low) ||
                       __builtin_add_overflow(in[0].high, in[1].high, &out.high)
                   ? ANY
                   : out;
    if (!strcmp(operation, "subtract"))
        return __builtin_sub_overflow(in[0].low, in[1].high, &out.low) ||
                       __builtin_sub_overflow(in[0].high, in[1].low, &out.high)
                   ? ANY
                   : out;
    if (!strcmp(operation, "remainder") && in[1].low > 0)
        return (rw_bounds){0, in[1].high - 1};
    if (!strcmp(operation, "bitwise_and") && in[1].low >= 0)
        return (rw_bounds){0, in[1].high};
    if (!strcmp(operation, "minimum"))
        return lower_of(in[0], in[1]);
    if (!strcmp(operation, "maximum"))
        return higher_of(in[0], in[1]);
    return strcmp(operation, "clip") ? ANY : lower_of(higher_of(in[0], in[1]), in[2]);
}

static rw_bounds bounds_of_node(const rw_node *node, int depth) {
    if (node->bounded)
        return node->bounds;
    const rw_loop *loop = &node->loop;
    rw_bounds any = rw_dtype_bounds(node->form.dtype), inputs[RW_MAX_ARGS] = {ANY, ANY, ANY};
    if (node->kind != RW_NODE_MAP || !loop->operation || depth == DEEPEST)
        return any;
    for (int k = 0; k < loop->nin; k++) {
        if (!strchr("iu", loop->dtypes[k]->kind) ||
            !holds(loop->dtypes[k], inputs[k] = bounds_of_edge(&node->edges[k], depth + 1)))
            return any;
    }
    rw_bounds out = loop->flags & RW_LOOP_COPIES ? inputs[0] : apply(loop->operation, inputs);
    return holds(loop->dtypes[loop->nin], out) && holds(node->form.dtype, out) ? out : any;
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
