#include "core/ops/fold/ranks.h"

#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/exec/held.h"

enum { FEW_TOTALS_BYTES = 256 };

static rw_status join(const rw_lines *lines, unsigned *held, rw_status status, rw_partial *partial,
                      const rw_partial *next) {
    if (status) {
        rw_partial_assume(partial, partial->width, partial->edges[0], rw_partial_end(next));
        return status;
    }
    rw_begin_loops();
    rw_partial_append(partial, next);
    return rw_end_loops_holding(lines->ctx, lines->fold->fp_name, held);
}

rw_status rw_join(const rw_lines *lines, rw_status status, rw_partial *partial,
                  const rw_partial *next) {
    return join(lines, lines->held, status, partial, next);
}

static void swap(rw_partial *a, rw_partial *b) {
    rw_partial first = *a;
    *a = *b;
    *b = first;
}

/* Ranks are named by their place in the order of rising rows. */
static rw_message message_of(const rw_lines *lines, const rw_partial *partial, int place,
                             bool outgoing) {
    int64_t bytes = rw_partial_entry(partial, partial->depth) - partial->values;
    return (rw_message){rw_layout_rank_at(lines->layout, place), outgoing, partial->values, bytes};
}

static rw_status exchange(const rw_lines *lines, rw_status status, int count,
                          const rw_message *messages) {
    rw_status sent = rw_comm_exchange(lines->ctx, count, messages);
    return sent ? sent : status;
}

rw_status rw_join_ranks(const rw_lines *lines, rw_status status, rw_partial *partial,
                        rw_partial *spare) {
    int ranks = lines->ctx->size, place = rw_layout_rank_at(lines->layout, lines->ctx->rank);
    for (int reach = 1; reach < ranks; reach *= 2) {
        if (place & reach) {
            rw_message message = message_of(lines, partial, place - reach, true);
            return exchange(lines, status, 1, &message);
        }
        if (place + reach >= ranks)
            continue;
        rw_partial_assume(spare, partial->width, rw_lines_edge(lines, place + reach),
                          rw_lines_edge(lines, place + 2 * reach));
        rw_message message = message_of(lines, spare, place + reach, false);
        status = rw_join(lines, exchange(lines, status, 1, &message), partial, spare);
    }
    return status;
}

bool rw_joins_on_both(const rw_lines *lines) {
    return lines->ctx->size == 2 && lines->fold->loop->flags & RW_LOOP_BUILTIN &&
           lines->count * lines->fold->loop->dtypes[0]->itemsize <= FEW_TOTALS_BYTES;
}

/* The first rank reports the exceptions. */
rw_status rw_join_on_both(const rw_lines *lines, rw_status status, rw_partial *partial,
                          rw_partial *spare) {
    int other = 1 - rw_layout_rank_at(lines->layout, lines->ctx->rank);
    rw_partial_assume(spare, partial->width, rw_lines_edge(lines, other),
                      rw_lines_edge(lines, other + 1));
    rw_message messages[] = {message_of(lines, spare, other, false),
                             message_of(lines, partial, other, true)};
    status = exchange(lines, status, 2, messages);
    if (!other)
        swap(partial, spare);
    return join(lines, other ? lines->held : &(unsigned){0}, status, partial, spare);
}

/* The first step shifts the partials by one place. Each later one doubles the places covered. */
rw_status rw_prefix_over_ranks(const rw_lines *lines, rw_status status, rw_partial *partial,
                               rw_partial *spare) {
    const rw_layout *layout = lines->layout;
    int place = rw_layout_rank_at(layout, lines->ctx->rank);
    int last =
        rw_layout_rank_at(layout, rw_layout_owner(layout, lines->positions / lines->per_row - 1));
    for (int covered = 0; covered < last; covered = covered ? 2 * covered : 1) {
        int reach = covered ? covered : 1, count = 0;
        rw_message messages[2];
        rw_partial_assume(spare, partial->width,
                          rw_lines_edge(lines, (int)rw_max(0, place - covered - reach)),
                          rw_lines_edge(lines, (int)rw_max(0, place - covered)));
        if (place + reach <= last)
            messages[count++] = message_of(lines, partial, place + reach, true);
        if (place >= reach)
            messages[count++] = message_of(lines, spare, place - reach, false);
        status = exchange(lines, status, count, messages);
        if (covered)
            status = rw_join(lines, status, spare, partial);
        swap(partial, spare);
    }
    return status;
}
