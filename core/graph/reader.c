#include "core/graph/reader.h"

#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/exec/fp.h"
#include "core/exec/worker.h"
#include "core/graph/chain.h"
#include "core/graph/evaluate.h"
#include "rankwise/context.h"

/* Rows in which each input of a pending array has one piece, and so one program serves. */
typedef struct rw_segment {
    int64_t first; /* the number of its first element */
    rw_worker *workers;
    rw_memory memory;
    rw_program program;
} rw_segment;

/* A thread's part of the buffers. */
typedef struct lane {
    unsigned set_aside; /* the floating-point flags of the caller's loops */
    bool cannot_fold;
    _Alignas(RW_CACHE_LINE) char values[];
} lane;

static lane *lane_of(const rw_reader *reader, int thread) {
    int64_t share = reader->buffers.capacity / reader->threads / RW_CACHE_LINE * RW_CACHE_LINE;
    return (lane *)(reader->buffers.data + thread * share);
}

static bool rows_are_slowest(const rw_array *array, const int *order) {
    while (*order != array->split)
        if (array->shape[*order++] != 1)
            return false;
    return true;
}

static int count_segments(rw_box rest, const rw_operand *operand) {
    int count = 0;
    for (; rest.first < rest.end; count++)
        rest.first = rw_segment_end(&rest, 1, operand);
    return count;
}

static rw_status settle(const rw_array *array, const rw_box *box, const int *order) {
    rw_operand operand = rw_operand_of(array, box);
    rw_status status = rw_chain_settle(array, box);
    if (status || (status = rw_chain_bound(1, &operand)))
        return status;
    /* Segments must be consecutive in the numbering. */
    if (count_segments(*box, &operand) > 1 && !rows_are_slowest(array, order))
        status = rw_chain_force(array->buffer);
    return status ? status : rw_chain_note_read(1, &operand);
}

static rw_status compile(rw_reader *reader, const rw_array *array, const rw_dtype *dtype,
                         const rw_loop *loop, const int *order) {
    rw_box box = rw_box_of(array), rows = box;
    rw_operand operand = rw_operand_of(array, &box);
    int count = count_segments(box, &operand);
    rw_status status = rw_allocate_raw((size_t)count * sizeof(rw_segment), &reader->segments);
    if (status)
        return status;
    reader->nsegments = count;
    reader->ctx->counters[RW_COUNT_PASSES]++;
    int64_t first = 0;
    for (rw_segment *segment = reader->segments; segment < reader->segments + count; segment++) {
        rows.end = box.end;
        rows.end = rw_segment_end(&rows, 1, &operand);
        rw_program *program = &segment->program;
        int value = rw_compile_source(program, &rows, &operand, dtype);
        if (loop)
            value = rw_program_step(program, loop, &value, 0, false);
        rw_program_store_caller_buffer(program, value);
        rw_program_finish(program, order);
        segment->first = first;
        segment->workers = NULL;
        first += program->size;
        rows.first = rows.end;
        reader->cost = rw_max(reader->cost, program->cost);
    }
    return RW_OK;
}

rw_status rw_reader_open(const rw_array *array, const rw_dtype *dtype, const int *order,
                         rw_reader *reader) {
    return rw_reader_open_through(array, dtype, NULL, order, reader);
}

rw_status rw_reader_open_through(const rw_array *array, const rw_dtype *dtype, const rw_loop *loop,
                                 const int *order, rw_reader *reader) {
    *reader = (rw_reader){.ctx = array->ctx, .itemsize = dtype->itemsize};
    rw_status status = rw_check_current(array);
    if (status || !rw_local_shape(array, NULL))
        return status;
    int c_order[RW_MAX_DIMS] = {0};
    for (int axis = 0; !order && axis < array->ndim; axis++)
        c_order[axis] = axis;
    if (!order)
        order = c_order;
    rw_box box = rw_box_of(array);
    if (array->buffer->pending && (status = settle(array, &box, order)))
        return status;
    if (loop || array->buffer->pending || array->dtype != dtype || !rw_is_packed(array, order) ||
        !rw_starts_aligned(array))
        return compile(reader, array, dtype, loop, order);
    reader->direct = array->buffer->data + array->offset;
    return RW_OK;
}

rw_status rw_reader_prepare(rw_reader *reader, int threads, int64_t most) {
    if (!reader->nsegments)
        return RW_OK;
    int64_t bytes = (int64_t)sizeof(lane) + rw_round_up(most * reader->itemsize, RW_CACHE_LINE);
    rw_status status = rw_pool_take(reader->ctx, threads * bytes, &reader->buffers);
    if (status)
        return status;
    reader->threads = threads;
    for (int thread = 0; thread < threads; thread++)
        *lane_of(reader, thread) = (lane){0};
    for (int i = 0; i < reader->nsegments && !status; i++) {
        rw_segment *segment = &reader->segments[i];
        status = rw_workers_create(reader->ctx, &segment->program, threads, &segment->memory,
                                   &segment->workers);
    }
    return status;
}

static const rw_segment *segment_of(const rw_reader *reader, int64_t element) {
    const rw_segment *segment = reader->segments;
    while (element >= segment->first + segment->program.size)
        segment++;
    return segment;
}

bool rw_reader_fold(const rw_reader *reader, int thread, const rw_folds *folds, int64_t first,
                    int64_t count, char *total) {
    lane *own = lane_of(reader, thread);
    const rw_segment *segment = segment_of(reader, first);
    if (own->cannot_fold || first + count > segment->first + segment->program.size)
        return false;
    own->set_aside |= rw_take_fp();
    bool done =
        rw_worker_fold(&segment->workers[thread], folds, first - segment->first, count, total);
    unsigned needed = RW_FP_OVERFLOW | segment->program.watched | rw_watched_fp(reader->ctx);
    unsigned raised = rw_take_fp() & needed;
    own->cannot_fold = !done || raised;
    return !own->cannot_fold;
}

const char *rw_reader_compute(const rw_reader *reader, int thread, int64_t first, int64_t count) {
    const rw_segment *segment = segment_of(reader, first);
    first -= segment->first;
    const char *in_place = first + count <= segment->program.size
                               ? rw_worker_peek(&segment->workers[thread], first, count)
                               : NULL;
    if (in_place)
        return in_place;
    lane *own = lane_of(reader, thread);
    own->set_aside |= rw_take_fp();
    for (int64_t done = 0; done < count; segment++, first = 0) {
        int64_t part = rw_min(count - done, segment->program.size - first);
        rw_worker_run(&segment->workers[thread], first, part,
                      own->values + done * reader->itemsize);
        rw_take_fp(); /* or unwatched flags would be reported as the caller's */
        done += part;
    }
    return own->values;
}

void rw_reader_close(rw_reader *reader, const char *operation) {
    for (int i = 0; i < reader->nsegments && reader->segments[i].workers; i++) {
        rw_workers_report(reader->ctx, reader->segments[i].workers, reader->threads);
        rw_pool_give(reader->ctx, &reader->segments[i].memory);
    }
    for (int thread = 0; thread < reader->threads; thread++) {
        unsigned raised = lane_of(reader, thread)->set_aside;
        if (reader->held)
            *reader->held |= raised;
        else
            rw_note_fp(reader->ctx, operation, raised);
    }
    if (reader->threads)
        rw_pool_give(reader->ctx, &reader->buffers);
    free(reader->segments);
    *reader = (rw_reader){0};
}
