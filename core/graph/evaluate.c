#include "core/graph/evaluate.h"

#include "core/base/numbers.h"
#include "core/exec/fp.h"
#include "core/graph/chain.h"

static int64_t first_cut(int count, const rw_operand *operands, int64_t row, int64_t end) {
    for (int k = 0; k < count; k++) {
        const rw_piece *piece = rw_operand_piece(&operands[k], row);
        rw_buffer *buffer = piece->array->buffer;
        if (operands[k].count > 1)
            end = rw_min(end, piece->end);
        if (buffer->pending && buffer->walk != buffer->ctx->walk) {
            buffer->walk = buffer->ctx->walk;
            end = first_cut(buffer->pending->loop.nin, buffer->pending->inputs, row, end);
        }
    }
    return end;
}

int64_t rw_segment_end(const rw_box *box, int count, const rw_operand *operands) {
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an operand has a first piece */
    operands->pieces->array->ctx->walk++;
    return first_cut(count, operands, box->first, box->end);
}

typedef struct compiler {
    rw_program *program;
    const rw_box *box;
    int nchains; /* those already in the program, so that a shared value is computed once */
    const rw_chain *chains[RW_MAX_STEPS];
    int values[RW_MAX_STEPS];
} compiler;

static void start(compiler *state, rw_program *program, const rw_box *box) {
    int64_t extents[RW_MAX_DIMS];
    rw_box_extents(box, extents);
    rw_program_start(program, box->ndim, extents);
    state->program = program;
    state->box = box;
    state->nchains = 0;
}

static int cast(rw_program *program, int value, const rw_dtype *from, const rw_dtype *to,
                unsigned watched, bool deferred) {
    rw_loop loop;
    if (from == to || rw_cast_loop(from, to, &loop))
        return value;
    return rw_program_step(program, &loop, &value, watched, deferred);
}

int rw_compile_cast(const rw_context *ctx, rw_program *program, int value, const rw_dtype *from,
                    const rw_dtype *to) {
    return cast(program, value, from, to, rw_watched_fp(ctx), false);
}

static int compile_operand(compiler *state, const rw_operand *operand);

/* Assignment and astype are copy loops, which a program has no need to run. */
static int compile_call(compiler *state, const rw_loop *loop, const rw_operand *inputs,
                        unsigned watched, bool deferred) {
    int values[RW_MAX_ARGS] = {0};
    for (int k = 0; k < loop->nin; k++)
        values[k] = cast(state->program, compile_operand(state, &inputs[k]),
                         inputs[k].pieces->array->dtype, loop->dtypes[k], watched, deferred);
    return loop->flags & RW_LOOP_COPIES
               ? values[0]
               : rw_program_step(state->program, loop, values, watched, deferred);
}

static int compile_chain(compiler *state, const rw_chain *chain) {
    for (int i = 0; i < state->nchains; i++)
        if (state->chains[i] == chain)
            return state->values[i];
    const rw_box *box = state->box;
    int value = 0;
    if (chain->loop.function) {
        value = compile_call(state, &chain->loop, chain->inputs, chain->watched, true);
    } else {
        uint64_t skipped =
            box->axis < 0 ? 0 : (uint64_t)box->first * (uint64_t)chain->weights[box->axis];
        value = rw_program_count(state->program, (int64_t)((uint64_t)chain->origin + skipped),
                                 chain->weights);
    }
    state->chains[state->nchains] = chain;
    return state->values[state->nchains++] = value;
}

static int compile_operand(compiler *state, const rw_operand *operand) {
    const rw_piece *piece = rw_operand_piece(operand, state->box->first);
    if (piece->array->buffer->pending)
        return compile_chain(state, piece->array->buffer->pending);
    int64_t strides[RW_MAX_DIMS];
    const char *data = rw_piece_locate(piece, state->box, strides);
    return rw_program_load(state->program, data, strides, piece->array->dtype->itemsize);
}

int rw_compile_source(rw_program *program, const rw_box *segment, const rw_operand *source,
                      const rw_dtype *dtype) {
    compiler state;
    start(&state, program, segment);
    const rw_array *array = source->pieces->array;
    return rw_compile_cast(array->ctx, program, compile_operand(&state, source), array->dtype,
                           dtype);
}

static rw_status evaluate_segment(rw_context *ctx, const rw_box *segment, const rw_job *job) {
    rw_program program;
    compiler state;
    start(&state, &program, segment);
    const rw_loop *loop = job->loop;
    int first = loop ? compile_call(&state, loop, job->inputs, rw_watched_fp(ctx), false)
                     : compile_operand(&state, job->inputs);
    if (job->masked)
        program.mask = compile_operand(&state, &job->inputs[loop ? loop->nin : 1]);
    for (int k = 0; k < (loop ? loop->nout : 1); k++) {
        const rw_dtype *made =
            loop ? loop->dtypes[loop->nin + k] : job->inputs->pieces->array->dtype;
        int value = rw_compile_cast(ctx, &program, first + k, made, job->outputs[k].array->dtype);
        int64_t strides[RW_MAX_DIMS];
        char *data = rw_piece_locate(&job->outputs[k], segment, strides);
        rw_program_store(&program, value, data, strides);
    }
    return rw_program_run(ctx, &program);
}

rw_status rw_evaluate(const rw_box *box, const rw_job *job) {
    int64_t extents[RW_MAX_DIMS];
    if (!rw_box_extents(box, extents))
        return RW_OK;
    int count = (job->loop ? job->loop->nin : 1) + job->masked;
    rw_status status = RW_OK;
    for (rw_box segment = *box; segment.first < box->end && !status; segment.first = segment.end) {
        segment.end = box->end;
        segment.end = rw_segment_end(&segment, count, job->inputs);
        status = evaluate_segment(job->outputs->array->ctx, &segment, job);
    }
    return status;
}

rw_status rw_copy_piece(const rw_box *box, const rw_piece *from, const rw_piece *to) {
    rw_operand source = {1, {*from}};
    return rw_evaluate(box, &(rw_job){.inputs = &source, .outputs = to});
}
