#include "ufunc/gufunc/factors.h"

#include "core/base/numbers.h"
#include "core/exec/fp.h"
#include "ufunc/gufunc/range.h"

/* Up to this many products, the call of a BLAS costs more than they do. */
enum { TINY_MATRICES = 128 };

const rw_loop *rw_find_blocks_loop(const rw_factors *p, const rw_ufunc *blocks) {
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

bool rw_suits_blas(const rw_array *view, int one, int other) {
    int64_t size = view->dtype->itemsize;
    int64_t a = view->shape[one] == 1 ? size : view->whole_strides[one];
    int64_t b = view->shape[other] == 1 ? size : view->whole_strides[other];
    return rw_min(a, b) == size && a % size == 0 && b % size == 0 &&
           rw_max(a, b) >= size * view->shape[a == size && view->shape[one] > 1 ? one : other];
}

rw_status rw_fetch_factor(const rw_factors *p, int k, const rw_array *view) {
    bool packed = p->blocks && !rw_suits_blas(view, k ? p->columns : p->rows, p->terms);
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

static rw_status run_blocks(const rw_factors *p, rw_loop_box box, int64_t itemsize,
                            unsigned *held) {
    const int64_t *extents = box.extents;
    intptr_t sizes[] = {extents[p->rows], extents[p->terms], extents[p->columns]}, steps[6];
    read_matrix_steps(box.strides[0], extents, p->rows, p->terms, itemsize, steps);
    read_matrix_steps(box.strides[1], extents, p->terms, p->columns, itemsize, steps + 2);
    read_matrix_steps(box.strides[2], extents, p->rows, p->columns, itemsize, steps + 4);
    box.ndim -= 2;
    return rw_loop_box_run(p->call->ctx, p->call->name, p->blocks, &box,
                           &(rw_cores){3, 6, sizes, steps}, held);
}

rw_status rw_multiply_box(const rw_factors *p, const rw_loop_box *box, const rw_dtype *stored) {
    rw_context *ctx = p->call->ctx;
    int64_t length = box->extents[p->terms];
    if (!p->blocks || p->scaled || !length || !box->extents[p->rows] || !box->extents[p->columns])
        return rw_dot_run(ctx, &p->dot, box, length, stored);
    /* A BLAS groups the sums of a part otherwise than those of the whole. */
    bool is_part = ctx->size > 1 && p->call->any_split;
    if (p->dot.held || !is_part || !rw_dot_can_overflow(&p->dot))
        return run_blocks(p, *box, stored->itemsize, p->dot.held);
    unsigned raised = 0;
    rw_status status = run_blocks(p, *box, stored->itemsize, &raised);
    if (!status && !rw_product_is_finite(box, stored) &&
        rw_product_may_overflow(box, stored, length))
        status = rw_dot_retry(ctx, &p->dot, box, length, &raised);
    rw_note_fp(ctx, p->call->name, raised);
    return status;
}
