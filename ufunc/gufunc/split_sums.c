/* Each rank totals the nodes of the tree that lie within its terms, as in a reduction. */
#include "ufunc/gufunc/split_sums.h"

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/comm.h"
#include "core/exec/fp.h"
#include "core/exec/held.h"
#include "core/graph/evaluate.h"
#include "core/ops/fold/ranks.h"
#include "rankwise/context.h"
#include "ufunc/gufunc/range.h"

/* The totals of `count` terms, from this rank's term `skipped`, in C order. */
static rw_status sum_node(const rw_factors *p, int64_t skipped, int64_t count, char *totals) {
    rw_loop_box box;
    rw_core_box(p->call, &box);
    box.extents[p->terms] = count;
    for (int k = 0; k < 2; k++)
        box.data[k] += skipped * box.strides[k][p->terms];
    box.data[2] = totals;
    int64_t step = p->dot.work->itemsize;
    for (int axis = box.ndim - 1; axis >= 0; step *= box.extents[axis--])
        box.strides[2][axis] = step;
    return rw_multiply_box(p, &box, p->dot.work);
}

/* The caller's loop keeps to no tree, so all that a rank has counts as one position in it. */
static rw_status sum_own_terms(const rw_factors *p, const rw_lines *lines, rw_partial *partial) {
    const rw_context *ctx = p->call->ctx;
    int place = rw_layout_rank_at(lines->layout, ctx->rank);
    rw_partial_assume(partial, lines->count, rw_lines_edge(lines, place),
                      rw_lines_edge(lines, place + 1));
    if (p->blocks)
        return sum_node(p, 0, p->call->layout->counts[ctx->rank], partial->values);
    rw_status status = RW_OK;
    const int64_t *edges = partial->edges;
    for (int entry = 0; entry < partial->depth && !status; entry++)
        status = sum_node(p, edges[entry] - edges[0], edges[entry + 1] - edges[entry],
                          rw_partial_entry(partial, entry));
    return status;
}

static rw_status join_ranks(const rw_lines *lines, rw_partial *partials, char *totals) {
    rw_context *ctx = lines->ctx;
    int root = rw_layout_rank_at(lines->layout, 0);
    int64_t itemsize = rw_partial_itemsize(partials);
    rw_status status = rw_join_ranks(lines, RW_OK, &partials[0], &partials[1]);
    if (!status && ctx->rank == root) {
        rw_begin_loops();
        rw_partial_total(partials, totals, itemsize);
        status = rw_end_loops_holding(ctx, lines->fold->fp_name, lines->held);
    }
    return status ? status : rw_comm_bcast(ctx, root, totals, lines->count * itemsize);
}

/* With one position each, the ranks join in aligned groups, so that few entries stay apart. */
static rw_status create_partials(const rw_factors *p, const rw_lines *lines, rw_memory *memory,
                                 rw_partial *partials) {
    int capacity = p->blocks ? __builtin_popcountll((uint64_t)lines->positions) + 1
                             : rw_partial_capacity(RW_TREE_BITS, lines->positions);
    int64_t bytes = rw_partial_bytes(p->dot.add, capacity, lines->count);
    rw_status status = rw_pool_take(lines->ctx, 2 * bytes, memory);
    for (int k = 0; k < 2 && !status; k++)
        partials[k] = rw_partial_in(memory->data + k * bytes, p->dot.add, RW_TREE_BITS, capacity);
    return status;
}

/* Brings the caller's `status` to its agreement. */
static rw_status sum_all_terms(const rw_factors *p, rw_status status, const rw_array *totals) {
    rw_core_call *call = p->call;
    rw_context *ctx = call->ctx;
    rw_layout *one_each = NULL;
    if (!status && p->blocks)
        status = rw_layout_balanced(ctx->size, ctx->size, &one_each);
    rw_lines lines = {.ctx = ctx,
                      .fold = &(rw_fold){.fp_name = call->name},
                      .layout = p->blocks ? one_each : call->layout,
                      .count = rw_product(p->terms, p->shape),
                      .positions = p->blocks ? ctx->size : p->shape[p->terms],
                      .per_row = 1,
                      .held = p->dot.held};
    rw_memory memory = {0};
    rw_partial partials[2];
    if (!status)
        status = create_partials(p, &lines, &memory, partials);
    for (int k = 0; k < 2 && !status; k++)
        status = rw_fetch_factor(p, k, &call->views[k]);
    if (!status)
        status = lines.positions ? sum_own_terms(p, &lines, partials)
                                 : sum_node(p, 0, 0, totals->buffer->data);
    status = rw_agree(ctx, status, call->name, call->fingerprint);
    if (!status && lines.count && lines.positions)
        status = join_ranks(&lines, partials, totals->buffer->data);
    rw_pool_give(ctx, &memory);
    rw_layout_drop(one_each);
    return status;
}

static rw_status create_totals(const rw_factors *p, rw_array **result) {
    const rw_placement *place = &p->call->shapes.operands[2];
    rw_array_spec spec = {p->dot.work, place->ndim, place->shape, .split = RW_REPLICATED};
    return rw_array_create(p->call->ctx, &spec, result);
}

static rw_status sum_scaled(rw_factors *p, rw_array *totals, unsigned *raised) {
    rw_scaling scaling;
    rw_scale_dot(&p->dot, p->shape[p->terms], &scaling);
    p->scaled = true;
    unsigned first = *raised;
    *raised = 0;
    rw_array *scaled = NULL;
    rw_status status = create_totals(p, &scaled);
    status = sum_all_terms(p, status, scaled);
    if (!status)
        *raised = rw_dot_exceptions(first, *raised | rw_unscale_totals(&scaling, scaled, totals));
    rw_array_free(scaled);
    return status;
}

static bool are_finite(const rw_array *totals) {
    rw_loop_box box = {.ndim = 1, .extents = {rw_array_size(totals)}};
    box.data[2] = totals->buffer->data;
    box.strides[2][0] = totals->dtype->itemsize;
    return rw_product_is_finite(&box, totals->dtype);
}

static bool own_terms_may_overflow(const rw_factors *p) {
    rw_loop_box box;
    rw_core_box(p->call, &box);
    return rw_product_may_overflow(&box, p->dot.work, p->shape[p->terms]);
}

/* With a second attempt after an overflow on any rank; see core/ops/fold/overflow.h. */
static rw_status sum_with_retry(rw_factors p, rw_status status, rw_array *totals) {
    const rw_core_call *call = p.call;
    unsigned raised = 0, overflowed = 0;
    p.dot.held = &raised;
    status = sum_all_terms(&p, status, totals);
    if (!status && (p.blocks ? !are_finite(totals) : rw_sum_may_have_overflowed(totals))) {
        overflowed = p.blocks ? own_terms_may_overflow(&p) : raised & RW_FP_OVERFLOW;
        status = rw_agree_flags(call->ctx, RW_OK, call->name, call->fingerprint, &overflowed);
    }
    if (!status && overflowed)
        status = sum_scaled(&p, totals, &raised);
    rw_note_fp(call->ctx, call->name, raised);
    return status;
}

rw_status rw_sum_across_ranks(const rw_factors *p, int leader) {
    rw_core_call *call = p->call;
    rw_array *totals = NULL;
    rw_status status = rw_core_open_outputs(call, true);
    if (!status)
        status = create_totals(p, &totals);
    rw_layout_drop(call->layout);
    call->axis = p->terms;
    call->layout = rw_layout_keep(call->views[leader].layout);
    status = rw_dot_can_overflow(&p->dot) ? sum_with_retry(*p, status, totals)
                                          : sum_all_terms(p, status, totals);
    if (!status) {
        rw_box box = rw_box_of(call->pieces[2].array);
        status = rw_copy_piece(&box, &(rw_piece){.array = totals}, &call->pieces[2]);
        if (!call->ctx->fp.shared && !call->arrays[2])
            rw_defer_error(call->ctx, status);
    }
    rw_array_free(totals);
    /* Filling `out` may communicate, which a rank that has failed would not join in. */
    return call->ctx->fp.shared || call->arrays[2] ? rw_core_agree(call, status) : status;
}
