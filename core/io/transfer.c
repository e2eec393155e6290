/*
 * A rank's block lies in the file as one run of bytes for each index of the axes before the split
 * axis. Long runs go straight between the block and the file. Short ones would take a system call
 * each, so then every rank takes a long stretch of the file and the ranks exchange what they hold.
 * Either way each byte of the file is touched once, and what is staged is bounded.
 */
#include "core/io/transfer.h"

#include <stdatomic.h>

#include "core/array/array.h"
#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/exec/parallel.h"
#include "rankwise.h"

enum {
    STAGE_BYTES = 4 << 20, /* on each rank */
    /* Writers exchange a page at each end of a run, which readers do not. */
    SHORT_READ_BYTES = 8 << 10,
    SHORT_WRITE_BYTES = RW_PAGE_BYTES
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
    int64_t start; /* of the array */
    int64_t first, length, period;
} runs;

static runs block_runs(int64_t start, const rw_array *array) {
    if (array->split == RW_REPLICATED)
        return (runs){start, start, bytes_of(array), bytes_of(array)};
    int split = array->split;
    int64_t row = rw_row_size(array) * array->dtype->itemsize;
    runs result = {start, start + rw_local_start(array, split) * row,
                   rw_local_extent(array, split) * row, array->shape[split] * row};
    if (result.length == result.period)
        result.length = result.period = bytes_of(array);
    return result;
}

/* The run that has the byte after a block's first `done`. */
static rw_run run_at(const runs *block, int64_t done) {
    int64_t before = done / block->length * block->period, start = block->first + before;
    return (rw_run){start, start + block->length, block->start + before + block->period};
}

static int64_t block_bytes(const rw_array *array) {
    return rw_local_shape(array, NULL) * array->dtype->itemsize;
}

typedef struct reading {
    const rw_file *file;
    runs block;
    char *memory;
    int64_t bytes;
    int shares;
    atomic_bool failed;
} reading;

/* Reads the bytes of a block from `done` to `end`. */
static rw_status read_runs(const reading *job, int64_t done, int64_t end) {
    rw_status status = RW_OK;
    while (!status && done < end) {
        int64_t within = done % job->block.length;
        int64_t piece = rw_min(job->block.length - within, end - done);
        int64_t position = run_at(&job->block, done).start + within;
        status = rw_file_move(job->file, position, job->memory + done, piece);
        done += piece;
    }
    return status;
}

static void read_share(void *state, int64_t share, int thread) {
    (void)thread;
    reading *job = state;
    if (read_runs(job, rw_share_start(job->bytes, job->shares, share),
                  rw_share_start(job->bytes, job->shares, share + 1)))
        job->failed = true;
}

/* Local. The block is in C order. Copying from the page cache is work for all threads. */
static rw_status read_block(const rw_file *file, int64_t start, const rw_array *array) {
    int64_t bytes = block_bytes(array);
    if (!bytes)
        return RW_OK;
    reading job = {
        file, block_runs(start, array), NULL, bytes, rw_threads_for(array->ctx, bytes / 64), false};
    rw_status status = rw_array_prepare_write(array, &job.memory);
    if (status)
        return status;
    if (job.shares == 1)
        return read_runs(&job, 0, bytes);
    status = rw_parallel_for(array->ctx, NULL, job.shares, job.shares, read_share, &job);
    /* Error messages are per thread, so the calling thread repeats a read that failed. */
    return job.failed ? read_runs(&job, 0, bytes) : status;
}

/* One thread writes, since writes to one file would only queue. */
typedef struct writing {
    const rw_pages *pages;
    runs block;
    int64_t done; /* bytes of the block */
} writing;

/* After a failure it only exchanges pages, for which other ranks wait, and `memory` may be NULL. */
static rw_status write_runs(writing *job, const char *memory, int64_t bytes, rw_status status) {
    for (int64_t used = 0; used < bytes;) {
        rw_run run = run_at(&job->block, job->done);
        int64_t position = run.start + job->done % job->block.length;
        int64_t piece = rw_min(run.end - position, bytes - used);
        if (!status)
            status = rw_pages_put(job->pages, &run, position, memory + used, piece);
        if (position + piece == run.end)
            status = rw_pages_end_run(job->pages, &run, status);
        used += piece;
        job->done += piece;
    }
    return status;
}

/* Writes a strided block, as a replicated array, by way of contiguous copies of its boxes. */
static rw_status write_strided(writing *job, const rw_array *block) {
    rw_status status = RW_OK;
    for (boxes walk = plan_boxes(block, 1); !status && walk.done < bytes_of(block);) {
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
            status = write_runs(job, data, bytes_of(stage), RW_OK);
        rw_array_free(stage);
        rw_array_free(box);
    }
    return status;
}

/* Every rank that has a part of the array takes part, also if `status` is a failure. */
static rw_status write_block(rw_pages *pages, int64_t start, const rw_array *array,
                             rw_status status) {
    int64_t bytes = block_bytes(array);
    if (!bytes)
        return status;
    rw_pages_set_layout(pages, array->layout);
    writing job = {pages, block_runs(start, array), 0};
    const char *data = NULL;
    if (!status)
        status = rw_array_read(array, &data);
    if (!status && !rw_is_contiguous(array)) {
        rw_array block = rw_own_block(array);
        status = write_strided(&job, &block);
    }
    return write_runs(&job, data, bytes - job.done, status);
}

static rw_status agree(const rw_file *file, rw_context *ctx, rw_status status) {
    return rw_agree(ctx, status, file->operation, 0);
}

/* Collective. A box, split on its first long axis, is one run on each rank, from rank 0 on. */
static rw_status exchange_box(const rw_file *file, rw_pages *pages, int64_t start, rw_array *box,
                              int split) {
    rw_array *stage = NULL;
    rw_status status = rw_empty(box->ctx, box->dtype, box->ndim, box->shape, split, &stage);
    status = agree(file, box->ctx, status || !pages ? status : rw_assign(stage, box));
    if (!status)
        status =
            agree(file, box->ctx,
                  pages ? write_block(pages, start, stage, RW_OK) : read_block(file, start, stage));
    if (!status && !pages)
        status = agree(file, box->ctx, rw_assign(box, stage));
    rw_array_free(stage);
    return status;
}

/* Collective. Without `pages` it reads. */
static rw_status exchange(const rw_file *file, rw_pages *pages, int64_t start,
                          const rw_array *array, rw_status status) {
    boxes walk = plan_boxes(array, rw_context_size(array->ctx));
    do {
        int64_t position = start + walk.done;
        rw_array *box = NULL;
        status = agree(file, array->ctx, status ? status : next_box(&walk, &box));
        if (!status)
            status = exchange_box(file, pages, position, box, walk.axis);
        rw_array_free(box);
    } while (!status && walk.done < bytes_of(array));
    return status;
}

static bool runs_are_short(const rw_array *array, int64_t limit) {
    int ranks = rw_context_size(array->ctx);
    if (array->split == RW_REPLICATED || ranks == 1 || !bytes_of(array))
        return false;
    int64_t count = rw_product(array->split, array->shape);
    return count > 1 && bytes_of(array) / count / ranks < limit;
}

rw_status rw_read_elements(rw_file *file, int64_t start, const rw_array *array) {
    rw_status status = runs_are_short(array, SHORT_READ_BYTES)
                           ? exchange(file, NULL, start, array, RW_OK)
                           : read_block(file, start, array);
    return agree(file, array->ctx, rw_file_close(file, status));
}

rw_status rw_write_elements(rw_file *file, rw_pages *pages, const char *header,
                            int64_t header_bytes, const rw_array *array) {
    bool staged = runs_are_short(array, SHORT_WRITE_BYTES), leads = true;
    if (rw_is_split(array))
        leads = array->ctx->rank ==
                (staged || !bytes_of(array) ? 0 : rw_layout_owner(array->layout, 0));
    rw_status status = leads ? rw_pages_put_header(pages, header, header_bytes) : RW_OK;
    status = staged ? exchange(file, pages, header_bytes, array, status)
                    : write_block(pages, header_bytes, array, status);
    status = rw_file_close(file, status);
    return rw_is_split(array) ? agree(file, array->ctx, status) : status;
}
