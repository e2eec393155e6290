#include "core/graph/reader.h"

#include <fenv.h>
#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/exec/fp.h"
#include "core/exec/on_demand.h"
#include "core/exec/worker.h"
#include "core/graph/flush.h"
#include "core/graph/frame.h"
#include "core/graph/plan.h"
#include "rankwise/context.h"

/* The programs that give the elements, one after another. */
typedef struct rw_reading {
    const rw_pass *pass;
    const uintptr_t *bases;
    /* For a pending array: */
    rw_node *sink;
    rw_open_pass open;
    rw_on_demand feeder;
    int64_t row_size; /* of the elements that need one of its rows */
    /* For a stored one: */
    rw_pass own_pass;
    rw_region own_region;
    _Alignas(max_align_t) char own_program[];
} rw_reading;

/* A thread's part of the buffers. Its values and its workers follow. */
typedef struct lane {
    unsigned set_aside; /* the floating-point flags of the caller's loops */
    bool cannot_fold;
    char *values;
    rw_worker *workers[];
} lane;

static lane *lane_of(const rw_reader *reader, int thread) {
    return (lane *)(reader->buffers.data + thread * reader->lane_bytes);
}

/* How many consecutive elements its programs compute side by side. */
static int64_t slices_of(const rw_reader *reader) {
    return reader->reading->pass->regions->program->slices;
}

static rw_status read_pending(rw_reader *reader, const rw_frame *frame, const rw_array *array,
                              const rw_loop *loop) {
    rw_status status = rw_allocate(1, sizeof *reader->reading, &reader->reading);
    rw_operand operand = rw_operand_of(array, frame->box);
    rw_edge value, cast;
    if (status || (status = rw_frame_call(frame, NULL, &operand, frame->form.dtype, &value)))
        return status;
    if (loop) {
        cast = value;
        if ((status = rw_frame_map(frame, reader->ctx, loop, &cast, cast.dtype, &value)))
            return status;
        value.node->watched = 0;
    }
    rw_reading *reading = reader->reading;
    status = rw_flush_for_reader(reading->sink = value.node, reader->alone, reader->peeks,
                                 &reading->open);
    reading->pass = reading->open.pass;
    reading->bases = reading->open.bases;
    return status;
}

static rw_status read_stored(rw_reader *reader, const rw_array *array, const rw_dtype *dtype,
                             const rw_loop *loop, const int *order) {
    static const uintptr_t absolute = 0;
    rw_status status = rw_allocate_raw(
        sizeof(rw_reading) + RW_PROGRAM_BYTES(array->ndim, 1, 1, 2, 2), &reader->reading);
    if (status)
        return status;
    rw_reading *reading = reader->reading;
    *reading = (rw_reading){&reading->own_pass, &absolute,
                            .own_pass = {1, &reading->own_region, .rows = 1}};
    int64_t shape[RW_MAX_DIMS];
    rw_local_shape(array, shape);
    rw_program *program = reading->own_region.program =
        rw_program_start(reading->own_program, (rw_program_room){array->ndim, 1, 1, 2, 2}, shape);
    int value = rw_program_load(program, rw_absolute(array->buffer->data + array->offset),
                                array->strides, array->dtype->itemsize);
    value = rw_program_cast(program, value, array->dtype, dtype, rw_watched_fp(array->ctx));
    if (loop)
        value = rw_program_step(program, loop, &value, 0, false);
    rw_program_store_caller_buffer(program, value, 0, 1);
    rw_program_finish(program, order);
    return RW_OK;
}

static rw_status start_reading(rw_reader *reader, const rw_array *array, const rw_dtype *dtype,
                               const rw_loop *loop, const int *order) {
    rw_box box = rw_box_of(array);
    rw_frame frame;
    if (array->buffer->pending && fegetround() == FE_TONEAREST &&
        rw_frame_in_order(&box, order, dtype, &frame)) {
        frame.immediate = true;
        return read_pending(reader, &frame, array, loop);
    }
    rw_status status = rw_flush(array->buffer);
    if (status)
        return status;
    if (loop || array->dtype != dtype || !rw_is_packed(array, order) || !rw_starts_aligned(array))
        return read_stored(reader, array, dtype, loop, order);
    reader->direct = array->buffer->data + array->offset;
    return RW_OK;
}

static int64_t cost_of(const rw_pass *pass) {
    int64_t cost = 0;
    for (int k = 0; k < pass->count; k++)
        cost = rw_max(cost, pass->regions[k].program->cost);
    return cost;
}

/* Only the way of reading is set in `reader`. */
static rw_status open_reader(const rw_array *array, const rw_dtype *dtype, const rw_loop *loop,
                             const int *order, rw_reader *reader) {
    reader->ctx = array->ctx;
    reader->itemsize = dtype->itemsize;
    rw_status status = rw_check_current(array);
    if (status || !rw_local_shape(array, NULL))
        return status;
    int c_order[RW_MAX_DIMS] = {0};
    for (int axis = 0; !order && axis < array->ndim; axis++)
        c_order[axis] = axis;
    if (!order)
        order = c_order;
    if ((status = start_reading(reader, array, dtype, loop, order)) || !reader->reading)
        return status;
    reader->ctx->counters[RW_COUNT_PASSES]++;
    rw_reading *reading = reader->reading;
    reader->cost = cost_of(reading->pass) / slices_of(reader);
    if (reading->open.feeder) {
        reader->cost += cost_of(&reading->open.feeder->pass);
        reading->row_size = rw_local_shape(array, NULL) / reading->pass->rows;
    }
    return RW_OK;
}

rw_status rw_reader_open(const rw_array *array, const rw_dtype *dtype, const int *order,
                         rw_reader *reader) {
    *reader = (rw_reader){0};
    return open_reader(array, dtype, NULL, order, reader);
}

rw_status rw_reader_open_alone(const rw_array *array, const rw_dtype *dtype, const rw_loop *loop,
                               const int *order, rw_reader *reader) {
    *reader = (rw_reader){.alone = true};
    return open_reader(array, dtype, loop, order, reader);
}

rw_status rw_reader_open_to_peek(const rw_array *array, const rw_dtype *dtype, rw_reader *reader) {
    *reader = (rw_reader){.peeks = true};
    return open_reader(array, dtype, NULL, NULL, reader);
}

rw_status rw_reader_prepare(rw_reader *reader, int threads, int64_t most) {
    if (!reader->reading)
        return RW_OK;
    const rw_pass *pass = reader->reading->pass;
    int64_t header = rw_round_up(
        (int64_t)(sizeof(lane) + (size_t)pass->count * sizeof(rw_worker *)), RW_CACHE_LINE);
    int64_t first_worker =
        header + rw_round_up((most + 2 * slices_of(reader)) * reader->itemsize, RW_CACHE_LINE);
    reader->lane_bytes = first_worker;
    for (int k = 0; k < pass->count; k++)
        reader->lane_bytes += rw_worker_bytes(pass->regions[k].program);
    rw_status status = rw_pool_take(reader->ctx, threads * reader->lane_bytes, &reader->buffers);
    if (status)
        return status;
    reader->threads = threads;
    for (int thread = 0; thread < threads; thread++) {
        lane *own = lane_of(reader, thread);
        *own = (lane){.values = (char *)own + header};
        char *next = (char *)own + first_worker;
        for (int k = 0; k < pass->count; next += rw_worker_bytes(pass->regions[k++].program))
            own->workers[k] =
                rw_worker_start(next, pass->regions[k].program, reader->reading->bases);
    }
    rw_reading *reading = reader->reading;
    return reading->open.feeder ? rw_on_demand_start(reader->ctx, &reading->open.feeder->pass,
                                                     reading->bases, threads, &reading->feeder)
                                : RW_OK;
}

static void feed(const rw_reader *reader, int thread, int64_t first, int64_t count) {
    const rw_reading *reading = reader->reading;
    if (!reading->open.feeder)
        return;
    int64_t row = first / reading->row_size, last = (first + count - 1) / reading->row_size;
    if (rw_on_demand_has(&reading->feeder, row, last))
        return;
    lane_of(reader, thread)->set_aside |= rw_take_fp();
    rw_on_demand_need(&reading->feeder, thread, row, last);
}

/* The worker that has an element. `*first` becomes its number there. */
static rw_worker *const *worker_of(const lane *own, int64_t *first) {
    rw_worker *const *worker = own->workers;
    for (; *first >= (*worker)->program->size; worker++)
        *first -= (*worker)->program->size;
    return worker;
}

bool rw_reader_fold(const rw_reader *reader, int thread, const rw_folds *folds, int64_t first,
                    int64_t count, char *total) {
    lane *own = lane_of(reader, thread);
    if (own->cannot_fold || slices_of(reader) > 1)
        return false;
    feed(reader, thread, first, count);
    const rw_worker *worker = *worker_of(own, &first);
    if (first + count > worker->program->size)
        return false;
    own->set_aside |= rw_take_fp();
    bool done = rw_worker_fold(worker, folds, first, count, total);
    unsigned needed = RW_FP_OVERFLOW | worker->program->watched | rw_watched_fp(reader->ctx);
    unsigned raised = rw_take_fp() & needed;
    own->cannot_fold = !done || raised;
    return !own->cannot_fold;
}

const char *rw_reader_compute(const rw_reader *reader, int thread, int64_t first, int64_t count) {
    lane *own = lane_of(reader, thread);
    int64_t slices = slices_of(reader), skipped = 0;
    feed(reader, thread, first, count);
    if (slices > 1) {
        skipped = first % slices;
        first /= slices;
        count = rw_divide_up(skipped + count, slices);
    }
    rw_worker *const *worker = worker_of(own, &first);
    const char *in_place =
        first + count <= (*worker)->program->size ? rw_worker_peek(*worker, first, count) : NULL;
    if (in_place)
        return in_place;
    own->set_aside |= rw_take_fp();
    for (int64_t done = 0; done < count; worker++, first = 0) {
        int64_t part = rw_min(count - done, (*worker)->program->size - first);
        rw_worker_run(*worker, first, part, own->values + done * slices * reader->itemsize);
        rw_take_fp(); /* or unwatched flags would be reported as the caller's */
        done += part;
    }
    return own->values + skipped * reader->itemsize;
}

void rw_reader_close(rw_reader *reader, const char *operation) {
    rw_reading *reading = reader->reading;
    bool fed = reading && reading->feeder.states;
    if (fed)
        rw_on_demand_finish(reader->ctx, &reading->feeder);
    if (reading && reading->open.feeder)
        rw_open_pass_end_feeder(reader->ctx, &reading->open, fed);
    for (int k = 0; reading && reader->threads && k < reading->pass->count; k++)
        rw_program_report(reader->ctx, reading->pass->regions[k].program);
    for (int thread = 0; thread < reader->threads; thread++) {
        unsigned raised = lane_of(reader, thread)->set_aside;
        if (reader->held)
            *reader->held |= raised;
        else
            rw_note_fp(reader->ctx, operation, raised);
    }
    if (reader->threads)
        rw_pool_give(reader->ctx, &reader->buffers);
    if (reading) {
        rw_open_pass_free(&reading->open);
        rw_node_drop(reading->sink);
    }
    free(reading);
    *reader = (rw_reader){0};
}
