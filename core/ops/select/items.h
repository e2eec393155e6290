/*
 * Moving selected items within a rank. Some axes of a block number its items, in C order, and the
 * other axes are the shape of one item: a single element for `x[i, j]`, a row for `x[i]`.
 */
#ifndef RW_CORE_OPS_SELECT_ITEMS_H
#define RW_CORE_OPS_SELECT_ITEMS_H

#include "core/ops/select/picks.h"

typedef struct rw_items {
    char *data;
    int64_t itemsize; /* of an element */
    int naxes;        /* that number the items, merged where strides allow; at least one */
    int ndim;
    int64_t extents[RW_MAX_DIMS], steps[RW_MAX_DIMS];
    int64_t shape[RW_MAX_DIMS], strides[RW_MAX_DIMS];
} rw_items;

/* This rank's block of an array that is not pending, numbered by `count` axes from `first`. */
void rw_items_of(const rw_array *array, int first, int count, rw_items *result);

/* The bytes in one item. */
int64_t rw_item_bytes(const rw_items *items);

/* `count` items like those of `model`, packed at `data`. */
void rw_items_packed(const rw_items *model, char *data, int64_t count, rw_items *result);

/*
 * `series[i] = picked[picks[i]]`; or with `write`, `picked[picks[i]] = series[i]`, where the last
 * write wins. One axis numbers the series, and the two do not overlap. Threaded.
 */
void rw_items_move(rw_context *ctx, const rw_picks *picks, const rw_items *picked,
                   const rw_items *series, bool write);

#endif
