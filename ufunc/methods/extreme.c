/* argmin and argmax: each rank finds the winner of each line, and a reduction joins the ranks'. */
#include <stdlib.h>
#include <string.h>

#include "core/array/interval.h"
#include "core/base/hash.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/exec/interrupt.h"
#include "core/exec/parallel.h"
#include "core/graph/node.h"
#include "core/move/block.h"
#include "core/ops/fold/lines.h"
#include "core/ops/fold/rows.h"
#include "rankwise/view.h"
#include "ufunc/kernels/seek.h"
#include "ufunc/methods/method.h"
#include "ufunc/methods/reduce.h"

RW_DECLARE_PER_ISA(rw_seek_table, rw_seek_kernels);

/* With fewer lines than this for each thread, the threads share out the positions instead. */
enum { LINES_PER_THREAD = 256 };

static rw_status check_search(const char *operation, const rw_array *array,
                              const rw_reduce_options *options, uint64_t *axes) {
    if (options->initial || options->where || options->dtype ||
        (options->axes && options->naxes != 1))
        return rw_fail(RW_ERR_VALUE, "%s: takes one axis or all, `keepdims` and `out` only",
                       operation);
    if (array->dtype->type == RW_TYPE_OPAQUE)
        return rw_fail(RW_ERR_TYPE, "%s: elements of dtype %s have no order here", operation,
                       array->dtype->name);
    if (options->out && !rw_can_cast(options->out->dtype, rw_int64, RW_CAST_SAFE))
        return rw_fail(RW_ERR_TYPE, "%s: `out` has dtype %s, but indices are int64", operation,
                       options->out->dtype->name);
    rw_status status = rw_reduced_axes(operation, array, options, axes);
    if (!status && rw_reduces_nothing(array, *axes))
        return rw_fail(RW_ERR_EMPTY, "%s: attempt to get %s of an empty sequence", operation,
                       operation);
    return status;
}

typedef struct search {
    rw_lines lines;
    rw_seek_fn seek;
    bool largest;
    int chunks;
    rw_candidate *best, *of_later_chunks;
} search;

static void seek_share(void *job, int64_t task, int thread) {
    const search *work = job;
    const rw_lines *lines = &work->lines;
    int64_t chunk = task % work->chunks, share = task / work->chunks;
    int64_t shares = lines->threads / work->chunks, length = lines->end - lines->first;
    int64_t end = lines->first + rw_share_start(length, work->chunks, chunk + 1);
    int64_t end_line = rw_share_start(lines->count, shares, share + 1), width = 0;
    rw_candidate *best = chunk ? work->of_later_chunks + (chunk - 1) * lines->count : work->best;
    rw_poll poll = {.ctx = lines->ctx, .thread = thread};
    for (int64_t line = rw_share_start(lines->count, shares, share); line < end_line;
         line += width) {
        width = rw_panel_width(lines, line, end_line);
        for (int64_t k = 0; k < width; k++)
            best[line + k] = RW_NO_CANDIDATE;
        for (int64_t at = lines->first + rw_share_start(length, work->chunks, chunk); at < end;) {
            if (rw_interrupted(&poll))
                return;
            rw_tile tile = rw_lines_read(lines, thread, line, width, at, end);
            work->seek(&tile, width, at - lines->first, work->largest, best + line);
            at += tile.count;
        }
    }
}

/* From indices in this rank's block to indices in the whole array. */
static void renumber(const search *work, const rw_array *array) {
    int64_t after = 1;
    for (int axis = array->split + 1; axis < array->ndim; axis++)
        after *= rw_folds_axis(work->lines.fold, axis) ? array->shape[axis] : 1;
    int64_t own = after * rw_local_extent(array, array->split);
    int64_t others = after * array->shape[array->split] - own;
    for (rw_candidate *each = work->best; each < work->best + work->lines.count; each++)
        each->index += each->index / own * others + after * rw_local_start(array, array->split);
}

static rw_status seek_block(search *work, const rw_array *array) {
    rw_lines *lines = &work->lines;
    rw_status status = rw_lines_open(lines, array);
    if (status)
        return status;
    work->chunks = lines->count < (int64_t)LINES_PER_THREAD * lines->threads ? lines->threads : 1;
    int64_t later = (work->chunks - 1) * lines->count;
    if (later)
        status = rw_allocate(later, sizeof(rw_candidate), &work->of_later_chunks);
    if (!status)
        status =
            rw_parallel_for(lines->ctx, NULL, lines->threads, lines->threads, seek_share, work);
    for (int64_t i = 0; i < later && !status; i++)
        work->best[i % lines->count] =
            rw_winner(work->best[i % lines->count], work->of_later_chunks[i]);
    free(work->of_later_chunks);
    if (!status && lines->layout)
        renumber(work, array);
    return status;
}

/* One candidate for each line, and along a folded split axis for each rank with rows. */
static rw_status make_candidates(const rw_lines *lines, const rw_array *array, rw_array **result) {
    int64_t shape[RW_MAX_DIMS], *counts = NULL;
    for (int axis = 0; axis < array->ndim; axis++)
        shape[axis] = rw_folds_axis(lines->fold, axis) ? 1 : array->shape[axis];
    rw_array_spec spec = {NULL,
                          array->ndim,
                          shape,
                          array->split,
                          array->layout,
                          lines->order,
                          lines->fold->fingerprint};
    rw_layout *holders = NULL;
    rw_status status =
        rw_dtype_opaque("candidate", sizeof(rw_candidate), _Alignof(rw_candidate), &spec.dtype);
    if (!status && lines->layout &&
        !(status = rw_allocate(array->ctx->size, sizeof *counts, &counts))) {
        for (int rank = 0; rank < array->ctx->size; rank++)
            counts[rank] = lines->layout->counts[rank] > 0;
        shape[array->split] = lines->layout->holders;
        status = rw_layout_from_counts(array->ctx->size, counts, false, &holders);
        spec.layout = holders;
    }
    if (!status)
        status = rw_array_create(array->ctx, &spec, result);
    rw_layout_drop(holders);
    free(counts);
    return status;
}

static void pick_winners(char **args, const intptr_t *dimensions, const intptr_t *steps,
                         void *data) {
    (void)data;
    for (intptr_t i = 0; i < dimensions[0]; i++)
        *(rw_candidate *)(args[2] + i * steps[2]) = rw_winner(
            *(rw_candidate *)(args[0] + i * steps[0]), *(rw_candidate *)(args[1] + i * steps[1]));
}

static rw_status find_winners(rw_fold fold, const rw_array *array, bool largest,
                              rw_array **result) {
    rw_loop loop = {.function = pick_winners,
                    .name = fold.fp_name,
                    .nin = 2,
                    .nout = 1,
                    .flags = RW_LOOP_BUILTIN | RW_LOOP_QUIET,
                    .dtypes = {array->dtype, array->dtype, array->dtype}};
    fold.loop = &loop;
    search work = {.seek = RW_PICK_ISA(rw_seek_kernels)->by_type[array->dtype->type],
                   .largest = largest};
    rw_lines_describe(&fold, array, &work.lines);
    rw_array *own = NULL;
    rw_status status = rw_check_current(array);
    if (!status)
        status = make_candidates(&work.lines, array, &own);
    if (!status && rw_local_shape(array, NULL)) {
        work.best = (rw_candidate *)own->buffer->data;
        status = seek_block(&work, array);
    }
    rw_lines_close(&work.lines);
    if (!work.lines.layout) {
        *result = own;
        return rw_is_split(array) ? rw_defer_error(array->ctx, status) : status;
    }
    if (status) {
        rw_array_free(own);
        return rw_agree(array->ctx, status, fold.operation, 0);
    }
    loop.dtypes[0] = loop.dtypes[1] = loop.dtypes[2] = own->dtype;
    status = rw_fold_reduce(RW_OK, &fold, own, result);
    rw_array_free(own);
    return status;
}

/* Where the ranks have agreed for the last time, nothing may be allocated. */
static void keep_indices_in_place(rw_array *winners) {
    char *data = winners->buffer->data;
    const int64_t size = sizeof(int64_t), words = sizeof(rw_candidate) / sizeof(int64_t);
    for (int64_t i = 0, count = rw_array_size(winners); i < count; i++)
        memmove(data + i * size, data + i * words * size + offsetof(rw_candidate, index),
                sizeof(int64_t));
    for (int axis = 0; axis < winners->ndim; axis++)
        winners->strides[axis] = winners->whole_strides[axis] /= words;
    winners->dtype = rw_int64;
}

/* NumPy's positions are in C order, however the array lies. A node's follow the array. */
static bool keeps_c_order(const rw_fold *fold, const rw_array *array) {
    rw_lines lines;
    rw_lines_describe(fold, array, &lines);
    for (int i = 0; i < array->ndim; i++)
        if (lines.order[i] != i)
            return false;
    return true;
}

static rw_status record(rw_fold fold, const rw_array *array, bool largest, rw_array **result) {
    static char for_maximum;
    rw_loop loop = {.function = RW_PICK_ISA(rw_seek_kernels)->of_lines[array->dtype->type],
                    .data = largest ? &for_maximum : NULL,
                    .name = fold.fp_name,
                    .nin = 1,
                    .nout = 1,
                    .flags = RW_LOOP_BUILTIN | RW_LOOP_QUIET,
                    .dtypes = {array->dtype, rw_int64}};
    fold.loop = &loop;
    if (rw_folds_axis(&fold, array->split) || !loop.function || !keeps_c_order(&fold, array))
        return RW_OK;
    rw_status status = rw_record_row_fold(&fold, &loop, array, result);
    rw_node *node = *result ? (*result)->buffer->pending : NULL;
    if (node) {
        node->bounds = (rw_bounds){0, node->length - 1};
        node->bounded = true;
    }
    return status ? rw_defer_error(array->ctx, status) : status;
}

static rw_status find(const char *operation, bool largest, const rw_array *array,
                      const rw_reduce_options *options, rw_array **result) {
    rw_reduce_options given;
    rw_status status =
        rw_open_method(operation, array, options, &given, sizeof given, &given.out, result);
    if (status)
        return status;
    RW_PROFILED(array->ctx, operation);
    rw_fold fold = {.operation = operation, .fp_name = operation};
    if ((status = check_search(operation, array, &given, &fold.axes)))
        return rw_refuse(status, operation, array);
    uint64_t hash = rw_hash_text(fold.axes << 1 | given.keepdims, operation);
    fold.fingerprint = rw_array_fingerprint(rw_array_fingerprint(hash, array), given.out);

    rw_bounds positions = {0, 0};
    for (int axis = 0; axis < array->ndim; axis++)
        if (rw_folds_axis(&fold, axis))
            positions.high = (positions.high + 1) * array->shape[axis] - 1;

    rw_array *winners = NULL, *indices = NULL, *found = NULL;
    if ((status = record(fold, array, largest, &found)) || found) {
        if (found && !given.keepdims)
            rw_drop_axes(found, fold.axes);
        rw_share_bounds(found, positions);
        return rw_deliver(status, operation, found, given.out, result);
    }
    status = find_winners(fold, array, largest, &winners);
    if (!status && !given.keepdims)
        rw_drop_axes(winners, fold.axes);
    if (rw_folds_axis(&fold, array->split)) {
        if (winners)
            keep_indices_in_place(winners);
        /* NumPy's positions are in C order, however the array lies. */
        if (!status && !given.out && !rw_is_contiguous(winners))
            status = rw_defer_error(array->ctx, rw_repack(NULL, &winners));
        status = rw_deliver(status, operation, winners, given.out, result);
        return given.out ? rw_confirm(status, operation, array, result) : status;
    }
    if (!status)
        status = rw_field(winners, rw_int64, offsetof(rw_candidate, index), &indices);
    if (!status)
        status = rw_block_copy(RW_OK, operation, indices, indices, rw_int64, &found);
    if (!status)
        found->tag = fold.fingerprint; /* as on the ranks that have recorded it */
    rw_share_bounds(found, positions);
    rw_array_free(indices);
    rw_array_free(winners);
    return rw_deliver(status, operation, found, given.out, result);
}

rw_status rw_argmin(const rw_array *array, const rw_reduce_options *options, rw_array **result) {
    return find("argmin", false, array, options, result);
}

rw_status rw_argmax(const rw_array *array, const rw_reduce_options *options, rw_array **result) {
    return find("argmax", true, array, options, result);
}
