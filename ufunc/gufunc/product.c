/*
 * Unlike a user's loop, a product can be cut anywhere. The ranks divide either the result, and a
 * split factor that they all need comes by in panels; or the terms of every sum, and the result is
 * replicated.
 */
#include "ufunc/gufunc/product.h"

#include <string.h>

#include "core/array/evaluate.h"
#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/engine/parallel.h"
#include "core/fold/ranks.h"
#include "rankwise/view.h"
#include "ufunc/gufunc/dot.h"

enum {
    LEAST_PANEL_BYTES = 256 << 10,
    TINY_MATRICES = 128 /* products of two: up to here the call of a BLAS costs more than they do */
};

typedef struct product {
    rw_core_call *call;
    int rows, columns, terms; /* places in the standard form */
    const int64_t *shape;     /* at those and the earlier places */
    bool matrices;
    const rw_loop *blocks; /* the caller's loop, or NULL */
    rw_dot dot;
} product;

static void insert_place(rw_placement *place, int at) {
    size_t moved = (size_t)(place->ndim++ - at);
    memmove(place->axes + at + 1, place->axes + at, moved * sizeof *place->axes);
    memmove(place->shape + at + 1, place->shape + at, moved * sizeof *place->shape);
    place->axes[at] = -1;
    place->shape[at] = 1;
}

rw_status rw_recast_product(rw_core_call *call) {
    rw_core_shapes *shapes = &call->shapes;
    rw_placement *a = &shapes->operands[0], *b = &shapes->operands[1], *c = &shapes->operands[2];
    int rows = shapes->nloop, columns = rows + 1, terms = rows + 2;
    if (terms >= RW_MAX_DIMS)
        return rw_fail(RW_ERR_VALUE, "%s: the operands have %d loop dimensions; the most is %d",
                       call->name, shapes->nloop, RW_MAX_DIMS - 3);
    if (shapes->signature.counts[0] == 1) {
        insert_place(a, rows);
        insert_place(c, rows);
    }
    if (shapes->signature.counts[1] == 1) {
        insert_place(b, columns);
        insert_place(c, columns);
    }
    insert_place(a, columns);
    insert_place(b, rows);
    int columns_axis = b->axes[terms];
    b->axes[terms] = b->axes[columns];
    b->axes[columns] = columns_axis;
    a->shape[columns] = c->shape[columns];
    memcpy(b->shape, a->shape, (size_t)a->ndim * sizeof *a->shape);
    shapes->nloop += 2;
    return RW_OK;
}

static const rw_loop *find_blocks_loop(const product *p, const rw_ufunc *blocks) {
    const int64_t *shape = p->shape;
    double size = (double)shape[p->rows] * (double)shape[p->columns] * (double)shape[p->terms];
    const rw_dtype *const *dtypes = p->call->loop->dtypes;
    if (!blocks || !p->matrices || size <= TINY_MATRICES || dtypes[2] == rw_float16)
        return NULL;
    for (const rw_loop *loop = blocks->loops; loop < blocks->loops + blocks->nloops; loop++)
        if (loop->dtypes[0] == dtypes[0] && loop->dtypes[1] == dtypes[1] &&
            loop->dtypes[2] == dtypes[2])
            return loop;
    return NULL;
}

/* A product of matrices is replicated only if it is well smaller than they are. */
static bool sums_across_ranks(const product *p, int leader) {
    const int64_t *shape = p->shape;
    return p->call->views[leader].split == p->terms &&
           (!p->matrices || shape[p->terms] / 2 >= rw_max(shape[p->rows], shape[p->columns]));
}

static rw_status divide_work(const product *p) {
    rw_core_call *call = p->call;
    int largest = rw_core_largest(call, 0, 2, false);
    if (largest >= 0 && sums_across_ranks(p, largest)) {
        if (call->ctx->size == 1)
            return RW_OK;
        call->axis = p->terms;
        call->layout = rw_layout_keep(call->views[largest].layout);
        return RW_OK;
    }
    int leader = rw_core_largest(call, 0, 2, true);
    if (leader < 0)
        leader = rw_core_largest(call, 2, 3, true);
    if (leader >= 0)
        return rw_core_follow(call, leader);
    return largest >= 0 ? rw_core_spread(call, p->shape) : RW_OK;
}

/* Whether the rows or the columns of each matrix are contiguous, and lie in rising order. */
static bool suits_blas(const rw_array *view, int one, int other) {
    int64_t size = view->dtype->itemsize;
    int64_t a = view->shape[one] == 1 ? size : view->whole_strides[one];
    int64_t b = view->shape[other] == 1 ? size : view->whole_strides[other];
    return rw_min(a, b) == size && a % size == 0 && b % size == 0 &&
           rw_max(a, b) >= size * view->shape[a == size && view->shape[one] > 1 ? one : other];
}

static rw_status fetch_factor(const product *p, int k, const rw_array *view) {
    bool packed = p->blocks && !suits_blas(view, k ? p->columns : p->rows, p->terms);
    return rw_core_fetch(p->call, k, view, p->blocks ? p->blocks->dtypes[k] : NULL, packed);
}

/* A BLAS wants a leading dimension even for one row or column, whose stride here is 0. */
static void read_matrix_steps(const int64_t *strides, const int64_t *extents, int one, int other,
                              int64_t itemsize, intptr_t *steps) {
    steps[0] = strides[one];
    steps[1] = strides[other];
    if (extents[other] == 1 && !steps[1])
        steps[1] = itemsize;
    if (extents[one] == 1 && !steps[0])
        steps[0] = steps[1] == itemsize ? extents[other] * itemsize : itemsize;
}

/* The extent after the box's last is the number of terms. */
static rw_status multiply_box(const product *p, rw_box *box, const rw_dtype *stored) {
    const int64_t *extents = box->extents;
    if (!p->blocks || !extents[p->terms] || !extents[p->rows] || !extents[p->columns])
        return rw_dot_run(p->call->ctx, &p->dot, box, extents[p->terms], stored);
    intptr_t sizes[] = {extents[p->rows], extents[p->terms], extents[p->columns]}, steps[6];
    read_matrix_steps(box->strides[0], extents, p->rows, p->terms, stored->itemsize, steps);
    read_matrix_steps(box->strides[1], extents, p->terms, p->columns, stored->itemsize, steps + 2);
    read_matrix_steps(box->strides[2], extents, p->rows, p->columns, stored->itemsize, steps + 4);
    box->ndim -= 2;
    return rw_box_run(p->call->ctx, p->call->name, p->blocks, box, &(rw_cores){3, 6, sizes, steps});
}

/* Factor `k` is fetched `width` places along `axis` at a time. */
typedef struct panels {
    int k, axis;
    int64_t width;
} panels;

static int64_t bytes_of(const rw_array *array) {
    return rw_array_size(array) * array->dtype->itemsize;
}

/* A panel is about as large as a rank's share of a factor. Without panels `axis` is -1. */
static panels plan_panels(const product *p) {
    const rw_core_call *call = p->call;
    panels plan = {rw_core_needed_whole(call, 0) ? 0 : 1, -1, 0};
    const rw_array *view = &call->views[plan.k];
    int64_t share = (bytes_of(&call->views[0]) / 2 + bytes_of(&call->views[1]) / 2);
    share = rw_max(LEAST_PANEL_BYTES, share / call->ctx->size);
    if (!rw_core_needed_whole(call, plan.k) || call->ctx->size == 1 || bytes_of(view) <= share)
        return plan;
    for (int axis = 0; axis < p->terms; axis++)
        if (view->shape[axis] > (plan.axis < 0 ? 1 : view->shape[plan.axis]))
            plan.axis = axis;
    if (plan.axis >= 0)
        plan.width = rw_divide_up(view->shape[plan.axis], rw_divide_up(bytes_of(view), share));
    return plan;
}

static rw_status multiply_panel(const product *p, const panels *plan, int64_t first) {
    rw_index indices[RW_MAX_DIMS];
    for (int axis = 0; axis < plan->axis; axis++)
        indices[axis] = (rw_index){RW_INDEX_SLICE, RW_OPEN, RW_OPEN, 1};
    indices[plan->axis] = (rw_index){RW_INDEX_SLICE, first, first + plan->width, 1};
    rw_array *panel = NULL;
    rw_status status = rw_slice(&p->call->views[plan->k], plan->axis + 1, indices, &panel);
    if (!status)
        status = fetch_factor(p, plan->k, panel);
    rw_array_free(panel);
    if (status)
        return status;
    rw_box box;
    rw_core_box(p->call, &box);
    box.extents[plan->axis] = rw_min(plan->width, p->shape[plan->axis] - first);
    for (int k = 0; k < box.nargs; k++)
        box.data[k] += k == plan->k ? 0 : first * box.strides[k][plan->axis];
    return multiply_box(p, &box, p->call->loop->dtypes[2]);
}

static rw_status multiply_own_part(const product *p) {
    rw_core_call *call = p->call;
    panels plan = plan_panels(p);
    /* Later panels must not see what earlier ones wrote. */
    bool staged = plan.axis >= 0;
    if (p->blocks && call->arrays[2])
        staged |= p->blocks->flags & RW_LOOP_CAN_FAIL ||
                  !suits_blas(&call->views[2], p->rows, p->columns);
    rw_status status = rw_core_open_outputs(call, staged);
    for (int k = 0; k < 2 && !status; k++)
        if (plan.axis < 0 || k != plan.k)
            status = fetch_factor(p, k, &call->views[k]);
    if (!status && plan.axis < 0) {
        rw_box box;
        rw_core_box(call, &box);
        return multiply_box(p, &box, call->loop->dtypes[2]);
    }
    for (int64_t first = 0; !status && first < p->shape[plan.axis]; first += plan.width)
        status = multiply_panel(p, &plan, first);
    return status;
}

/* The totals of `count` terms, from this rank's term `skipped`, in C order. */
static rw_status sum_node(const product *p, int64_t skipped, int64_t count, char *totals) {
    rw_box box;
    rw_core_box(p->call, &box);
    box.extents[p->terms] = count;
    for (int k = 0; k < 2; k++)
        box.data[k] += skipped * box.strides[k][p->terms];
    box.data[2] = totals;
    int64_t step = p->dot.work->itemsize;
    for (int axis = box.ndim - 1; axis >= 0; step *= box.extents[axis--])
        box.strides[2][axis] = step;
    return multiply_box(p, &box, p->dot.work);
}

/* The caller's loop keeps to no tree, so all that a rank has counts as one position in it. */
static rw_status sum_own_terms(const product *p, const rw_lines *lines, rw_partial *partial) {
    const rw_context *ctx = p->call->ctx;
    int place = rw_layout_rank_at(lines->layout, ctx->rank);
    rw_partial_assume(partial, lines->count, rw_lines_edge(lines, place),
                      rw_lines_edge(lines, place + 1));
    if (p->blocks || !lines->positions)
        return sum_node(p, 0, p->call->layout->counts[ctx->rank], partial->values);
    rw_status status = RW_OK;
    const int64_t *edges = partial->edges;
    for (int entry = 0; entry < partial->depth && !status; entry++)
        status = sum_node(p, edges[entry] - edges[0], edges[entry + 1] - edges[entry],
                          rw_partial_entry(partial, entry));
    return status;
}

/* Leaves the totals in the first entry on every rank. */
static rw_status join_ranks(const rw_lines *lines, rw_partial *partial, rw_partial *spare) {
    rw_context *ctx = lines->ctx;
    int root = rw_layout_rank_at(lines->layout, 0);
    rw_status status = rw_join_ranks(lines, RW_OK, partial, spare);
    if (!status && ctx->rank == root) {
        rw_begin_loops();
        rw_partial_total(partial, spare->values, rw_partial_itemsize(partial));
        status = rw_end_loops(ctx, lines->fold->method);
    }
    *partial = *spare;
    return status ? status
                  : rw_comm_bcast(ctx, root, partial->values,
                                  lines->count * rw_partial_itemsize(partial));
}

/* The result is new or staged, so it is packed in the order of the totals. */
static rw_status store_totals(const product *p, const rw_partial *partial, intptr_t count) {
    const rw_array *result = p->call->made[2];
    rw_loop cast;
    rw_status status = rw_cast_loop(p->dot.work, result->dtype, &cast);
    if (status || !count)
        return status;
    rw_begin_loops();
    cast.function((char *[]){partial->values, result->buffer->data}, &count,
                  (intptr_t[]){p->dot.work->itemsize, result->dtype->itemsize}, cast.data);
    return rw_end_loops(p->call->ctx, p->call->name);
}

static rw_status create_partials(const rw_lines *lines, const rw_loop *add, rw_memory *memory,
                                 rw_partial *partials) {
    int capacity = rw_partial_capacity(RW_TREE_BITS, lines->positions);
    int64_t bytes = rw_partial_bytes(add, capacity, lines->count);
    rw_status status = rw_pool_take(lines->ctx, 2 * bytes, memory);
    for (int k = 0; k < 2 && !status; k++)
        partials[k] = rw_partial_in(memory->data + k * bytes, add, RW_TREE_BITS, capacity);
    return status;
}

static rw_status sum_across_ranks(const product *p) {
    rw_core_call *call = p->call;
    rw_context *ctx = call->ctx;
    rw_layout *one_each = NULL;
    rw_status status = p->blocks ? rw_layout_balanced(ctx->size, ctx->size, &one_each) : RW_OK;
    rw_lines lines = {.ctx = ctx,
                      .fold = &(rw_fold){.method = call->name},
                      .layout = p->blocks ? one_each : call->layout,
                      .count = rw_product(p->terms, p->shape),
                      .positions = p->blocks ? ctx->size : p->shape[p->terms],
                      .per_row = 1};
    rw_memory memory = {0};
    rw_partial partials[2];
    if (!status)
        status = create_partials(&lines, p->dot.add, &memory, partials);
    if (!status)
        status = rw_core_open_outputs(call, true);
    for (int k = 0; k < 2 && !status; k++)
        status = fetch_factor(p, k, &call->views[k]);
    status = rw_core_agree(call, status ? status : sum_own_terms(p, &lines, partials));
    if (!status && lines.count && lines.positions)
        status = join_ranks(&lines, &partials[0], &partials[1]);
    if (!status)
        status = store_totals(p, partials, lines.count);
    rw_pool_give(ctx, &memory);
    rw_layout_drop(one_each);
    return ctx->fp.shared ? rw_core_agree(call, status) : status;
}

rw_status rw_multiply(rw_core_call *call, bool conjugate_first, const rw_ufunc *blocks) {
    const rw_placement *operands = call->shapes.operands;
    int terms = call->shapes.nloop;
    product p = {call, terms - 2, terms - 1, terms, .shape = operands->shape};
    p.matrices = operands[0].axes[p.rows] >= 0 && operands[1].axes[p.columns] >= 0;
    p.blocks = find_blocks_loop(&p, blocks);
    rw_status status = rw_dot_prepare(call->name, call->arrays[0]->dtype, call->arrays[1]->dtype,
                                      call->loop->dtypes[2], conjugate_first, &p.dot);
    if (!status)
        status = divide_work(&p);
    if (!status && call->axis == p.terms)
        return sum_across_ranks(&p);
    return rw_core_agree(call, status ? status : multiply_own_part(&p));
}
