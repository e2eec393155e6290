/* The box is cut into segments of rows in which each operand has one piece, and each gets a
 * program. */
#include "core/graph/job.h"

#include "core/base/numbers.h"
#include "core/exec/fp.h"
#include "core/exec/run.h"

enum {
    MOST_ACCESSES = RW_MAX_ARGS + 1,
    MOST_STEPS = RW_MAX_ARGS + 1,
    MOST_RESULTS = 2 * RW_MAX_ARGS
};

static int load(rw_program *program, const rw_box *segment, const rw_operand *operand) {
    const rw_piece *piece = rw_operand_piece(operand, segment->first);
    int64_t strides[RW_MAX_DIMS];
    const char *data = rw_piece_locate(piece, segment, strides);
    return rw_program_load(program, rw_absolute(data), strides, piece->array->dtype->itemsize);
}

static rw_status run_segment(rw_context *ctx, const rw_box *segment, const rw_job *job) {
    _Alignas(max_align_t) char memory[RW_PROGRAM_BYTES(RW_MAX_DIMS, MOST_ACCESSES, MOST_ACCESSES,
                                                       MOST_STEPS, MOST_RESULTS)];
    const rw_loop *loop = job->loop;
    int nin = loop ? loop->nin : 1, nout = loop ? loop->nout : 1, values[RW_MAX_ARGS] = {0};
    int64_t extents[RW_MAX_DIMS], strides[RW_MAX_DIMS];
    rw_box_extents(segment, extents);
    rw_program_room room = {segment->ndim, nin + job->masked, nout, nin + nout + 1, nin + 2 * nout};
    rw_program *program = rw_program_start(memory, room, extents);
    unsigned watched = rw_watched_fp(ctx);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an operand has a first piece */
    const rw_dtype *source = job->inputs->pieces->array->dtype;
    for (int k = 0; k < nin; k++)
        values[k] = rw_program_cast(program, load(program, segment, &job->inputs[k]),
                                    job->inputs[k].pieces->array->dtype,
                                    loop ? loop->dtypes[k] : source, watched);
    /* Assignment and astype are copy loops, which a program has no need to run. */
    int first = loop && !(loop->flags & RW_LOOP_COPIES)
                    ? rw_program_step(program, loop, values, watched, false)
                    : values[0];
    if (job->masked)
        program->mask = load(program, segment, &job->inputs[nin]);
    for (int k = 0; k < nout; k++) {
        int value = rw_program_cast(program, first + k, loop ? loop->dtypes[nin + k] : source,
                                    job->outputs[k].array->dtype, watched);
        char *data = rw_piece_locate(&job->outputs[k], segment, strides);
        rw_program_store(program, value, rw_absolute(data), strides);
    }
    return rw_program_run(ctx, program);
}

rw_status rw_run_job(const rw_box *box, const rw_job *job) {
    int64_t extents[RW_MAX_DIMS];
    if (!rw_box_extents(box, extents))
        return RW_OK;
    rw_status status = RW_OK;
    for (rw_box segment = *box; segment.first < box->end && !status; segment.first = segment.end) {
        segment.end = box->end;
        for (int k = 0; k < rw_count_inputs(job); k++)
            if (job->inputs[k].count > 1)
                segment.end =
                    rw_min(segment.end, rw_operand_piece(&job->inputs[k], segment.first)->end);
        status = run_segment(job->outputs->array->ctx, &segment, job);
    }
    return status;
}

rw_status rw_piece_detach(rw_piece *piece, const rw_box *box) {
    const rw_array *array = piece->array;
    int64_t shape[RW_MAX_DIMS];
    rw_local_shape(array, shape);
    rw_box own = rw_part_in(piece, box);
    own.axis -= box->ndim - array->ndim;
    own.ndim = array->ndim;
    own.shape = shape;
    bool has_rows = own.axis >= 0 && array->shape[own.axis] != 1;
    if (!has_rows)
        own = (rw_box){array->ndim, shape, -1, 0, 1};
    rw_piece copy;
    rw_status status = rw_piece_create(array, shape, own.axis, own.first, own.end, &copy);
    if (!status)
        status = rw_array_keep_if(
            rw_run_job(&own, &(rw_job){.inputs = &(rw_operand){1, {*piece}}, .outputs = &copy}),
            &copy.array);
    if (status)
        return status;
    if (!has_rows) {
        copy.first = piece->first;
        copy.end = piece->end;
    }
    if (piece->owned)
        rw_array_free(piece->array);
    *piece = copy;
    return RW_OK;
}
