/* Any range of rows for each rank, as one block. */
#include <string.h>

#include "core/array/check.h"
#include "core/comm/halo.h"
#include "core/comm/profile.h"
#include "core/graph/evaluate.h"
#include "core/move/exchange.h"
#include "core/move/halo.h"
#include "rankwise/view.h"

static const char operation[] = "fetching rows";

static rw_status read_ranges(const rw_array *array, const int64_t *starts, const int64_t *counts,
                             rw_layout **result) {
    int ranks = array->ctx->size;
    int64_t rows = array->shape[array->split];
    for (int rank = 0; rank < ranks; rank++)
        if (starts[rank] < 0 || counts[rank] < 0 || counts[rank] > rows - starts[rank])
            return rw_fail(RW_ERR_INDEX, "%s: those for rank %d are not among the array's %lld",
                           operation, rank, (long long)rows);
    rw_status status = rw_layout_from_counts(ranks, counts, false, result);
    if (status)
        return status;
    memcpy((*result)->starts, starts, (size_t)ranks * sizeof *starts);
    rw_layout_hash_ranges(*result);
    return RW_OK;
}

static rw_status fill_by_halo(const rw_array *array, const rw_array *target,
                              const rw_piece *block) {
    rw_halo_reader reader = {.operation = operation};
    rw_operand rows = {0};
    rw_box box = rw_box_of(target);
    rw_status status = rw_fetch_halo(&reader, array, target, &rows);
    if (!status && !(status = rw_await_halos(array->ctx, reader.stage.ticket)) &&
        box.first < box.end)
        status = rw_evaluate(&box, &(rw_job){.inputs = &rows, .outputs = block});
    rw_operand_free(&rows);
    return rw_defer_error(array->ctx, status);
}

rw_status rw_fetch_rows(const rw_array *array, const int64_t *starts, const int64_t *counts,
                        rw_array **result) {
    rw_status status = rw_check_handles(operation, array, result);
    if (status)
        return status;
    if (!rw_is_split(array) || !starts || !counts)
        return rw_fail(RW_ERR_VALUE, "%s: needs a split array, starts and counts", operation);
    RW_PROFILED(array->ctx, operation);
    rw_layout *ranges = NULL;
    rw_operand rows = {.count = 1};
    int64_t first = starts[array->ctx->rank];
    if (!(status = read_ranges(array, starts, counts, &ranges)))
        status = rw_piece_create(array, array->shape, array->split, first,
                                 first + counts[array->ctx->rank], rows.pieces);
    rw_wanted_rows wants = {ranges, array->split, RW_ALL_RANKS, false};
    rw_array target = *array;
    target.layout = ranges;
    status = !status && rw_array_size(array) && rw_fetches_halo(array, &target)
                 ? fill_by_halo(array, &target, rows.pieces)
                 : rw_exchange(status, operation, array, &wants, &rows);
    rw_layout_drop(ranges);
    *result = rows.pieces->array;
    return rw_array_keep_if(status, result);
}
