/*
 * Unlike a user's loop, a product can be cut anywhere. The ranks divide either the result or the
 * terms of every sum. In the first case, a split factor that they all need is fetched a panel at a
 * time.
 */
#include "ufunc/gufunc/product.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/comm/local.h"
#include "rankwise/view.h"
#include "ufunc/gufunc/pending_dot.h"
#include "ufunc/gufunc/split_sums.h"

enum { LEAST_PANEL_BYTES = 256 << 10 };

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
    shapes->nrecast = 2;
    return RW_OK;
}

/* A product of matrices is replicated only if it is well smaller than they are. */
static bool loses_split_axis(const rw_factors *p, int leader) {
    const int64_t *shape = p->shape;
    return p->call->views[leader].split == p->terms &&
           (!p->matrices || shape[p->terms] / 2 >= rw_max(shape[p->rows], shape[p->columns]));
}

/* Leaves a replicated result undivided. */
static rw_status divide_result(const rw_factors *p, int largest) {
    rw_core_call *call = p->call;
    if (largest >= 0 && loses_split_axis(p, largest))
        return RW_OK;
    int leader = rw_core_largest(call, 0, 2, true);
    if (leader < 0)
        leader = rw_core_largest(call, 2, 3, true);
    if (leader >= 0)
        return rw_core_follow(call, leader);
    return largest >= 0 ? rw_core_spread(call, p->shape) : RW_OK;
}

/* Factor `k` is fetched `width` places along `axis` at a time. */
typedef struct panels {
    int k, axis;
    int64_t width;
} panels;

static int64_t bytes_of(const rw_array *array) {
    return rw_array_size(array) * array->dtype->itemsize;
}

/* The most bytes that are fetched at once: about a rank's share of a factor. */
static int64_t panel_bytes(const rw_core_call *call) {
    int64_t mean = bytes_of(&call->views[0]) / 2 + bytes_of(&call->views[1]) / 2;
    return rw_max(LEAST_PANEL_BYTES, mean / call->ctx->size);
}

static bool too_large_to_gather(const rw_core_call *call, int k) {
    return call->ctx->size > 1 && rw_core_needed_whole(call, k) &&
           bytes_of(&call->views[k]) > panel_bytes(call);
}

/* Without panels `axis` is -1. */
static panels plan_panels(const rw_factors *p) {
    const rw_core_call *call = p->call;
    panels plan = {too_large_to_gather(call, 0) ? 0 : 1, -1, 0};
    const rw_array *view = &call->views[plan.k];
    if (!too_large_to_gather(call, plan.k))
        return plan;
    for (int axis = 0; axis < p->terms; axis++)
        if (view->shape[axis] > (plan.axis < 0 ? 1 : view->shape[plan.axis]))
            plan.axis = axis;
    if (plan.axis >= 0)
        plan.width =
            rw_divide_up(view->shape[plan.axis], rw_divide_up(bytes_of(view), panel_bytes(call)));
    return plan;
}

static rw_status multiply_panel(const rw_factors *p, const panels *plan, int64_t first) {
    rw_index indices[RW_MAX_DIMS];
    for (int axis = 0; axis < plan->axis; axis++)
        indices[axis] = (rw_index){RW_INDEX_SLICE, RW_OPEN, RW_OPEN, 1};
    indices[plan->axis] = (rw_index){RW_INDEX_SLICE, first, first + plan->width, 1};
    rw_array *panel = NULL;
    rw_status status = rw_slice(&p->call->views[plan->k], plan->axis + 1, indices, &panel);
    if (!status)
        status = rw_fetch_factor(p, plan->k, panel);
    rw_array_free(panel);
    if (status)
        return status;
    rw_loop_box box;
    rw_core_box(p->call, &box);
    box.extents[plan->axis] = rw_min(plan->width, p->shape[plan->axis] - first);
    for (int k = 0; k < box.nargs; k++)
        box.data[k] += k == plan->k ? 0 : first * box.strides[k][plan->axis];
    return rw_multiply_box(p, &box, p->call->loop->dtypes[2]);
}

static rw_status multiply_own_part(const rw_factors *p) {
    rw_core_call *call = p->call;
    panels plan = plan_panels(p);
    /* Later panels must not see what earlier ones wrote. */
    bool staged = plan.axis >= 0;
    if (p->blocks && call->arrays[2])
        staged |= p->blocks->flags & RW_LOOP_CAN_FAIL ||
                  !rw_suits_blas(&call->views[2], p->rows, p->columns);
    rw_status status = rw_core_open_outputs(call, staged);
    for (int k = 0; k < 2 && !status; k++)
        if (plan.axis < 0 || k != plan.k)
            status = rw_fetch_factor(p, k, &call->views[k]);
    if (!status && plan.axis < 0) {
        rw_loop_box box;
        rw_core_box(call, &box);
        return rw_multiply_box(p, &box, call->loop->dtypes[2]);
    }
    for (int64_t first = 0; !status && first < p->shape[plan.axis]; first += plan.width)
        status = multiply_panel(p, &plan, first);
    return status;
}

/*
 * The factor whose split of the terms the ranks follow, or -1 if they divide the result. A long
 * vector stays where it is even if the result is split, since the matrix then has few rows.
 */
static int find_split_terms(const rw_factors *p, int largest) {
    const rw_core_call *call = p->call;
    if (largest < 0 || call->ctx->size == 1)
        return -1;
    if (loses_split_axis(p, largest))
        return largest;
    for (int k = 0; k < 2; k++) {
        const rw_array *view = &call->views[k];
        if (view->split == p->terms && rw_array_size(view) == p->shape[p->terms] &&
            too_large_to_gather(call, k))
            return k;
    }
    return -1;
}

/* Whether each rank has all that it needs for its part of the result, and cannot fail alone. */
static bool is_local(const rw_factors *p) {
    const rw_core_call *call = p->call;
    if (!call->layout || call->ctx->fp.shared || (p->blocks && p->blocks->flags & RW_LOOP_CAN_FAIL))
        return false;
    for (int k = 0; k < call->nargs; k++) {
        const rw_array *view = &call->views[k];
        if (!call->arrays[k] || (k < call->nin && !rw_is_split(view)))
            continue;
        if (view->split != call->axis || !rw_layout_equal(view->layout, call->layout))
            return false;
    }
    return true;
}

static rw_status multiply_locally(const rw_factors *p, bool conjugate_first) {
    const rw_core_call *call = p->call;
    if (call->arrays[2])
        rw_note_silent_write(call->ctx, call->arrays[2]->tag, call->fingerprint);
    bool recorded = false;
    rw_status status = rw_record_dot(p, conjugate_first, &recorded);
    if (!status && !recorded)
        status = multiply_own_part(p);
    return rw_end_local_call(call->ctx, status, call->name, call->fingerprint);
}

rw_status rw_multiply(rw_core_call *call, bool conjugate_first, const rw_ufunc *blocks) {
    const rw_placement *operands = call->shapes.operands;
    int terms = call->shapes.nloop;
    rw_factors p = {call, terms - 2, terms - 1, terms, .shape = operands->shape};
    p.matrices = operands[0].axes[p.rows] >= 0 && operands[1].axes[p.columns] >= 0;
    p.blocks = rw_find_blocks_loop(&p, blocks);
    /* For `blocks`, the factors are cast as they are fetched. */
    const rw_dtype *given[] = {call->arrays[0]->dtype, call->arrays[1]->dtype};
    const rw_dtype *const *dtypes = p.blocks ? p.blocks->dtypes : given;
    rw_status status = rw_dot_prepare(call->name, dtypes[0], dtypes[1], call->loop->dtypes[2],
                                      conjugate_first, &p.dot);
    int largest = rw_core_largest(call, 0, 2, false);
    if (!status)
        status = divide_result(&p, largest);
    int leader = status ? -1 : find_split_terms(&p, largest);
    if (leader >= 0)
        return rw_sum_across_ranks(&p, leader);
    if (!status && is_local(&p))
        return multiply_locally(&p, conjugate_first);
    return rw_core_agree(call, status ? status : multiply_own_part(&p));
}
