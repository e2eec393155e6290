#include "core/graph/band_rows.h"

#include "core/base/numbers.h"

int64_t rw_count_rows(const rw_rows *rows, int first) {
    int64_t count = 1;
    for (int k = first; k < rows->depth; k++)
        count *= rw_row_extent(rows, k);
    return count;
}

/* Of a node that the kernel stores, along one of the kernel's axes. */
static int64_t stride_along(const rw_kernel *kernel, const rw_node *node, int axis) {
    const rw_kernel_store *store = rw_store_of(kernel, node);
    int64_t stride = node->form.dtype->itemsize;
    for (int own = node->form.ndim - 1; own > 0 && store->map.rules[own].axis != axis; own--)
        stride *= node->form.shape[own];
    return stride;
}

bool rw_find_ownership(const rw_rows *rows, const rw_node *node, rw_ownership *result) {
    int64_t count = rw_count_rows(rows, 0), stride = node->bytes / count;
    if (rows->depth > rows->at)
        stride = stride_along(rows->kernel, node, rw_row_axis(rows, rows->depth - 1));
    if (!stride || node->bytes % (count * stride))
        return false;
    *result = (rw_ownership){
        node->bytes / (count * stride), rw_count_rows(rows, rows->at) * stride, stride, {0}};
    for (int k = rows->depth - 1; k >= 0; k--) {
        result->strides[k] = stride;
        stride *= rw_row_extent(rows, k) * (k == rows->at ? result->planes : 1);
    }
    return true;
}

/* Both ends are included. */
typedef struct reach {
    int64_t low, high;
} reach;

static void extend(reach *r, int64_t by) { *(by < 0 ? &r->low : &r->high) += by; }

bool rw_stays_in_rows(const rw_rows *rows, const rw_draft *draft, const rw_walk *walk,
                      const rw_ownership *block) {
    unsigned of_rows = 0;
    for (int k = 0; k < rows->depth; k++) {
        int axis = rw_row_axis(rows, k);
        const rw_range *range = &draft->region.along[axis];
        of_rows |= 1U << axis;
        if (range->count > 1 && walk->strides[axis] != range->step * block->strides[k])
            return false;
    }
    int64_t start = draft->region.along[rw_row_axis(rows, 0)].start;
    int64_t offset = walk->address.offset - start * block->strides[0];
    int64_t plane = offset / block->plane_bytes;
    offset -= plane * block->plane_bytes;
    reach planes = {plane, plane}, bytes = {offset, offset + walk->itemsize - 1};
    for (int axis = 0; axis < RW_BLOCK_DIMS; axis++) {
        int64_t stride = of_rows >> axis & 1 ? 0 : walk->strides[axis];
        if (stride % block->plane_bytes)
            extend(&bytes, stride * (draft->shape[axis] - 1));
        else
            extend(&planes, stride / block->plane_bytes * (draft->shape[axis] - 1));
    }
    return planes.low >= 0 && planes.high < block->planes && bytes.low >= 0 &&
           bytes.high < block->row_bytes;
}

bool rw_stores_in_rows(const rw_rows *rows, const rw_draft *drafts, const rw_node *node) {
    rw_ownership block;
    for (const rw_draft *draft = drafts; draft; draft = draft->next)
        for (const rw_draft_store *own = draft->stores; own < draft->stores + draft->nstores; own++)
            if ((!node || own->node == node) &&
                !(rw_find_ownership(rows, own->node, &block) &&
                  rw_stays_in_rows(rows, draft, &own->walk, &block)))
                return false;
    return true;
}
