#include "core/ops/select/items.h"

#include "core/base/numbers.h"
#include "core/move/block.h"

void rw_items_of(const rw_array *array, int first, int count, rw_items *result) {
    result->data = rw_block_data(array);
    result->itemsize = array->dtype->itemsize;
    result->naxes = 1;
    result->extents[0] = 1;
    result->steps[0] = result->ndim = 0;
    for (int axis = 0; axis < array->ndim; axis++) {
        int64_t extent = rw_local_extent(array, axis), stride = array->strides[axis];
        int last = result->naxes - 1;
        if (axis < first || axis >= first + count) {
            result->shape[result->ndim] = extent;
            result->strides[result->ndim++] = stride;
        } else if (extent != 1) {
            if (result->extents[last] != 1 && result->steps[last] != extent * stride)
                result->extents[last = result->naxes++] = 1;
            result->extents[last] *= extent;
            result->steps[last] = stride;
        }
    }
}

int64_t rw_item_bytes(const rw_items *items) {
    return rw_product(items->ndim, items->shape) * items->itemsize;
}

void rw_items_packed(const rw_items *model, char *data, int64_t count, rw_items *result) {
    result->data = data;
    result->ndim = model->ndim;
    int64_t bytes = result->itemsize = model->itemsize;
    for (int axis = model->ndim - 1; axis >= 0; bytes *= model->shape[axis--]) {
        result->shape[axis] = model->shape[axis];
        result->strides[axis] = bytes;
    }
    result->naxes = 1;
    result->extents[0] = count;
    result->steps[0] = bytes;
}
