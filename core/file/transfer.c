/*
 * A rank's block lies in the file as one run of bytes for each index of the axes before the split
 * axis. Long runs go straight between the block and the file. Short ones would take a system call
 * each, so then every rank takes a long stretch of the file and the ranks exchange what they hold.
 * Either way each byte of the file is touched once, and what is staged is bounded.
 */
#include "core/file/transfer.h"

#include <stdatomic.h>

#include "core/array/array.h"
#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/engine/parallel.h"
#include "rankwise.h"

enum {
    STAGE_BYTES = 4 << 20, /* on each rank */
    /* Writers that share a page or a stripe wait for each other, which readers do not. */
    SHORT_READ_BYTES = 8 << 10,
    SHORT_WRITE_BYTES = 64 << 10
};

/*
 * Walks an array, which has elements and axes, in boxes that follow each other in C order. A box
 * has one index of each axis before `axis`, up to `rows` of that axis, and all of the later ones.
 */
typedef struct boxes {
    const rw_array *array;
    int axis;
    int64_t rows, row_bytes;
    int64_t done; /* bytes before the next box */
} boxes;

static boxes plan_boxes(const rw_array *array, int ranks) {
    boxes walk = {array, array->ndim - 1, 0, array->dtype->itemsize, 0};
    while (walk.axis > 0 && walk.row_bytes * array->shape[walk.axis] <= STAGE_BYTES)
        walk.row_bytes *= array->shape[walk.axis--];
    walk.rows = ranks * (walk.row_bytes < STAGE_BYTES ? STAGE_BYTES / walk.row_bytes : 1);
    return walk;
}

static int64_t bytes_of(const rw_array *array) {
    return rw_array_size(array) * array->dtype->itemsize;
}

static rw_status next_box(boxes *walk, rw_array **box) {
    rw_index indices[RW_MAX_DIMS];
    const int64_t *shape = walk->array->shape;
    int64_t rest = walk->done / walk->row_bytes;
    for (int axis = walk->axis; axis >= 0; rest /= shape[axis--]) {
        int64_t first = rest % shape[axis];
        int64_t rows = axis == walk->axis ? rw_min(walk->rows, shape[axis] - first) : 1;
        indices[axis] = (rw_index){RW_INDEX_SLICE, first, first + rows, 1};
    }
    rw_status status = rw_slice(walk->array, walk->axis + 1, indices, box);
    if (!status)
        walk->done += bytes_of(*box);
    return status;
}

/* Where a block's bytes, taken in C order, lie in the file. */
typedef struct runs {
    const rw_file *file;
    int64_t first, length, period;
} runs;

static runs block_runs(const rw_file *file, int64_t start, const rw_array *array) {
    if (array->split == RW_REPLICATED)
        return (runs){file, start, bytes_of(array), bytes_of(array)};
    int split = array->split;
    int64_t row = rw_row_size(array) * array->dtype->itemsize;
    runs result = {file, start + rw_local_start(array, split) * row,
                   rw_local_extent(array, split) * row, array->shape[split] * row};
    if (result.length == result.period)
        result.length = result.period = bytes_of(array);
    return result;
}

/* Moves the `bytes` of a block that come after its first `done`. */
static rw_status move_runs(const runs *block, int64_t done, char *memory, int64_t bytes) {
    rw_status status = RW_OK;
    for (int64_t end = done + bytes; !status && done < end;) {
        int64_t within = done % block->length, piece = rw_min(block->length - within, end - done);
        int64_t position = block->first + done / block->length * block->period + within;
        status = rw_file_move(block->file, position, memory, piece);
        memory += piece;
        done += piece;
    }
    return status;
}

typedef struct reading {
    const runs *block;
    char *memory;
    int64_t bytes;
    int shares;
    atomic_bool failed;
} reading;

static void read_share(void *state, int64_t share, int thread) {
    (void)thread;
    reading *job = state;
    int64_t first = rw_share_start(job->bytes, job->shares, share);
    int64_t end = rw_share_start(job->bytes, job->shares, share + 1);
    if (move_runs(job->block, first, job->memory + first, end - first))
        job->failed = true;
}

/* Copying from the page cache is work for all threads. Writes to one file would only queue. */
static rw_status move_packed(rw_context *ctx, const runs *block, char *memory, int64_t bytes) {
    reading job = {block, memory, bytes, rw_threads_for(ctx, bytes / 64), false};
    if (block->file->writing || job.shares == 1)
        return move_runs(block, 0, memory, bytes);
    rw_status status = rw_parallel_for(ctx, NULL, job.shares, job.shares, read_share, &job);
    /* A thread's message stays with that thread, so a failure is met again here. */
    return job.failed ? move_runs(block, 0, memory, bytes) : status;
}

/* Writes a strided block, as a replicated array, by way of contiguous copies of its boxes. */
static rw_status write_strided(const runs *where, const rw_array *block) {
    rw_status status = RW_OK;
    for (boxes walk = plan_boxes(block, 1); !status && walk.done < bytes_of(block);) {
        int64_t done = walk.done;
        rw_array *box = NULL, *stage = NULL;
        const char *data = NULL;
        status = next_box(&walk, &box);
        if (!status)
            status = rw_empty(box->ctx, box->dtype, box->ndim, box->shape, RW_REPLICATED, &stage);
        if (!status)
            status = rw_assign(stage, box);
        if (!status)
            status = rw_array_read(stage, &data);
        if (!status)
            status = move_runs(where, done, (char *)data, bytes_of(stage));
        rw_array_free(stage);
        rw_array_free(box);
    }
    return status;
}

/* Local. What is read into is always in C order. */
static rw_status move_block(const rw_file *file, int64_t start, const rw_array *array) {
    int64_t bytes = rw_local_shape(array, NULL) * array->dtype->itemsize;
    if (!bytes || (!rw_is_split(array) && file->writing && array->ctx->rank != 0))
        return RW_OK;
    char *data = NULL;
    rw_status status = file->writing ? rw_array_read(array, (const char **)&data)
                                     : rw_array_prepare_write(array, &data);
    if (status)
        return status;
    runs where = block_runs(file, start, array);
    if (rw_is_contiguous(array))
        return move_packed(array->ctx, &where, data, bytes);
    rw_array block = rw_own_block(array);
    return write_strided(&where, &block);
}

static rw_status agree(const rw_file *file, rw_context *ctx, rw_status status) {
    return rw_agree(ctx, status, file->operation, 0);
}

/* Collective. A box, split on its first long axis, is one run on each rank. */
static rw_status exchange_box(const rw_file *file, int64_t start, rw_array *box, int split) {
    rw_array *stage = NULL;
    rw_status status = rw_empty(box->ctx, box->dtype, box->ndim, box->shape, split, &stage);
    if (!status && file->writing)
        status = agree(file, box->ctx, rw_assign(stage, box));
    if (!status)
        status = agree(file, box->ctx, move_block(file, start, stage));
    if (!status && !file->writing)
        status = agree(file, box->ctx, rw_assign(box, stage));
    rw_array_free(stage);
    return status;
}

static rw_status exchange(const rw_file *file, int64_t start, const rw_array *array) {
    rw_status status = RW_OK;
    boxes walk = plan_boxes(array, rw_context_size(array->ctx));
    while (!status && walk.done < bytes_of(array)) {
        int64_t position = start + walk.done;
        rw_array *box = NULL;
        status = agree(file, array->ctx, next_box(&walk, &box));
        if (!status)
            status = exchange_box(file, position, box, walk.axis);
        rw_array_free(box);
    }
    return status;
}

static bool runs_are_short(const rw_file *file, const rw_array *array) {
    int ranks = rw_context_size(array->ctx);
    if (array->split == RW_REPLICATED || ranks == 1 || !bytes_of(array))
        return false;
    int64_t count = rw_product(array->split, array->shape);
    return count > 1 &&
           bytes_of(array) / count / ranks < (file->writing ? SHORT_WRITE_BYTES : SHORT_READ_BYTES);
}

rw_status rw_transfer(rw_file *file, int64_t start, const rw_array *array) {
    if (!runs_are_short(file, array))
        return agree(file, array->ctx, rw_file_close(file, move_block(file, start, array)));
    rw_status status = exchange(file, start, array);
    if (status)
        return rw_file_close(file, status);
    return agree(file, array->ctx, rw_file_close(file, RW_OK));
}
