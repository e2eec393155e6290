#include "ufunc/gufunc/partial.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/engine/parallel.h"

enum { MOST_NODES = 2 * 64 }; /* of one range of terms: two at each level */

int64_t rw_node_end(int64_t first, int64_t end, int64_t length) {
    int64_t size = first ? first & -first : rw_power_below(end);
    if (end == length && (!first || size >= end - first))
        return end;
    return first + rw_min(size, rw_power_below(end - first));
}

/* The first term of the rank at a position in the order of the terms, which may be past the last.
 */
static int64_t first_term(const rw_partial_sums *partial, int64_t position) {
    const rw_layout *terms = partial->terms;
    return position < terms->ranks ? terms->starts[rw_layout_rank_at(terms, (int)position)]
                                   : partial->length;
}

/* Appends to `bounds[0]` the ends of the nodes that `count` ranks make together. Gives how many. */
static int list_nodes(const rw_partial_sums *partial, int64_t position, int64_t count,
                      int64_t *bounds) {
    int64_t end = first_term(partial, position + count);
    int nodes = 0;
    for (bounds[0] = first_term(partial, position); bounds[nodes] < end; nodes++)
        bounds[nodes + 1] = rw_node_end(bounds[nodes], end, partial->length);
    return nodes;
}

static bool receives_at(const rw_context *ctx, int position, int64_t step) {
    return step < ctx->size && position % (2 * step) == 0;
}

rw_status rw_partial_sums_allocate(rw_context *ctx, rw_partial_sums *partial) {
    int position = rw_layout_rank_at(partial->terms, ctx->rank);
    int64_t bounds[MOST_NODES + 1];
    int64_t most = rw_max(1, list_nodes(partial, position, 1, bounds));
    for (int64_t step = 1; receives_at(ctx, position, step); step *= 2) {
        int own = list_nodes(partial, position, step, bounds);
        most = rw_max(most, own + list_nodes(partial, position + step, step, bounds));
    }
    partial->node_bytes = partial->sums * partial->dot->work->itemsize;
    return rw_pool_take(ctx, most * partial->node_bytes, &partial->nodes);
}

static bool are_siblings(int64_t first, int64_t middle, int64_t end, int64_t length) {
    int64_t size = middle - first;
    return first / size % 2 == 0 &&
           (end - middle == size || (end == length && end - middle < size));
}

/* The first `own` nodes are joined already. */
static void join_nodes(const rw_partial_sums *partial, int64_t *bounds, int own, int count) {
    char *nodes = partial->nodes.data;
    int64_t bytes = partial->node_bytes;
    for (int next = own, top = own; next < count; next++) {
        int64_t end = bounds[next + 1];
        char *value = nodes + next * bytes;
        for (; top && are_siblings(bounds[top - 1], bounds[top], end, partial->length); top--) {
            rw_dot_add(partial->dot, nodes + (top - 1) * bytes, value, partial->sums);
            value = nodes + (top - 1) * bytes;
        }
        if (value != nodes + top * bytes)
            memcpy(nodes + top * bytes, value, (size_t)bytes);
        bounds[++top] = end;
    }
}

static rw_status receive_and_join(rw_context *ctx, const rw_partial_sums *partial, int position,
                                  int64_t step) {
    int64_t bounds[2 * MOST_NODES + 1];
    int own = list_nodes(partial, position, step, bounds);
    int other = list_nodes(partial, position + step, step, bounds + own);
    if (!other)
        return RW_OK;
    rw_status status = rw_comm_receive(ctx, rw_layout_rank_at(partial->terms, position + (int)step),
                                       partial->nodes.data + own * partial->node_bytes,
                                       other * partial->node_bytes);
    if (status)
        return status;
    rw_begin_loops();
    join_nodes(partial, bounds, own, own + other);
    return rw_end_loops(ctx, partial->dot->name);
}

rw_status rw_partial_sums_combine(rw_context *ctx, const rw_partial_sums *partial) {
    const rw_layout *terms = partial->terms;
    int position = rw_layout_rank_at(terms, ctx->rank);
    rw_status status = RW_OK;
    int64_t step = 1, bounds[MOST_NODES + 1];
    for (; receives_at(ctx, position, step) && !status; step *= 2)
        status = receive_and_join(ctx, partial, position, step);
    int count = list_nodes(partial, position, step, bounds);
    if (!status && position && count)
        status = rw_comm_send(ctx, rw_layout_rank_at(terms, position - (int)step),
                              partial->nodes.data, count * partial->node_bytes);
    if (status)
        return status;
    return rw_comm_bcast(ctx, rw_layout_rank_at(terms, 0), partial->nodes.data,
                         partial->node_bytes);
}
