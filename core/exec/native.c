#include "core/exec/native.h"

#include <stdatomic.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/copy.h"
#include "core/exec/fp.h"

/* After an unusual tile more are likely, and each would be computed twice. */
enum { INTERPRETED_STRETCH = 16384 };

typedef struct tile {
    int64_t index[RW_MAX_DIMS];
    int64_t points;
    int64_t rows, length;    /* as segments see them */
    int row_axis, lane_axis; /* -1 for none */
    uintptr_t caller_origin;
} tile;

static int64_t operands_offset(const rw_native *native) {
    return native->nconstants * (int64_t)sizeof(uint64_t);
}

static int64_t buffers_offset(const rw_native *native) {
    return rw_round_up(operands_offset(native) +
                           native->most_pointers * (int64_t)sizeof(rw_tile_operand),
                       RW_CACHE_LINE);
}

int64_t rw_native_bytes(const rw_native *native) {
    return buffers_offset(native) + native->tile * native->point_size;
}

static char *as_pointer(uintptr_t address) {
    return (char *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static void read_constant(const rw_native_run *run, const rw_constant *constant, uint64_t *to) {
    const char *from =
        as_pointer(run->bases[constant->address.base] + (uintptr_t)constant->address.offset);
    if (constant->size == sizeof *to)
        memcpy(to, from, sizeof *to);
    else
        memcpy(to, from, (size_t)constant->size);
}

void rw_native_start(const rw_native_run *run) {
    const rw_native *native = run->program->native;
    for (const rw_stage *stage = native->stages; stage < native->stages + native->nstages; stage++)
        for (int k = 0; k < stage->nconstants; k++)
            read_constant(run, &stage->constants[k],
                          (uint64_t *)run->memory + stage->first_constant + k);
}

/* A counter's numbers may wrap, hence the unsigned sums. */
static inline rw_tile_operand locate(const rw_native_run *run, const tile *part,
                                     rw_pointer pointer) {
    const rw_native *native = run->program->native;
    const rw_stream *stream = pointer.stream;
    if (stream->base == RW_TILE_BASE)
        return (rw_tile_operand){(uintptr_t)(run->memory + buffers_offset(native) +
                                             stream->place * native->tile + pointer.offset),
                                 part->length * stream->itemsize, stream->itemsize};
    uintptr_t at = stream->base == RW_CALLER_BASE ? part->caller_origin : run->bases[stream->base];
    for (int axis = 0; axis < native->ndim; axis++)
        at += (uintptr_t)part->index[axis] * (uintptr_t)stream->strides[axis];
    return (rw_tile_operand){at + (uintptr_t)pointer.offset,
                             part->row_axis < 0 ? 0 : stream->strides[part->row_axis],
                             part->lane_axis < 0 ? 0 : stream->strides[part->lane_axis]};
}

static void call_loop(const rw_step *step, const rw_tile_operand *operands, intptr_t count) {
    char *args[RW_MAX_ARGS];
    intptr_t steps[RW_MAX_ARGS];
    for (int k = 0; k < step->nargs; k++) {
        args[k] = as_pointer(operands[k].at);
        steps[k] = operands[k].step;
    }
    step->function(args, &count, steps, step->data);
}

static void undo(const rw_native_run *run, const tile *part) {
    const rw_native *native = run->program->native;
    for (const rw_undo_log *log = native->logs; log < native->logs + native->nlogs; log++) {
        rw_tile_operand to = locate(run, part, log->memory);
        rw_tile_operand from = locate(run, part, (rw_pointer){log->buffer, 0});
        for (int64_t row = 0; row < part->rows; row++)
            rw_copy_strided(as_pointer(to.at) + row * to.row_step, to.step,
                            as_pointer(from.at) + row * from.row_step, from.step, part->length,
                            from.step);
    }
}

/* Gives false, with memory that is read as it was, if the tile is for the interpreter. */
static bool compute_tile(const rw_native_run *run, const tile *part) {
    const rw_native *native = run->program->native;
    rw_tile_operand *operands = (rw_tile_operand *)(run->memory + operands_offset(native));
    const rw_stage *stage = native->stages, *end = stage + native->nstages;
    bool unusual = false; /* then no loop may see what has come of it */
    for (; stage < end && !unusual; stage++) {
        for (int k = 0; k < stage->npointers; k++)
            operands[k] = locate(run, part, stage->pointers[k]);
        if (stage->call)
            call_loop(stage->call, operands, part->rows * part->length);
        else
            unusual = native->segments[stage->segment](
                operands, (const uint64_t *)run->memory + stage->first_constant, part->rows,
                part->length);
    }
    if (!(rw_take_fp() & native->redone) && !unusual)
        return true;
    if (stage == end) /* only the last stores in place */
        undo(run, part);
    return false;
}

/* Part of a long row. It ends with a cache line, and leaves at least a vector. */
static int64_t cut_row(const rw_native_run *run, const tile *part, int64_t rest) {
    const rw_native *native = run->program->native;
    if (rest <= native->tile)
        return rest;
    int64_t length = rw_min(native->tile, rest - native->lanes);
    if (!native->aligned.stream)
        return length;
    rw_tile_operand store = locate(run, part, native->aligned);
    return length -
           (int64_t)((store.at + (uintptr_t)(length * store.step)) % RW_CACHE_LINE) / store.step;
}

/* Shapes the next tile, of at most `most` points. Gives false if segments cannot take it. */
static bool choose_tile(const rw_native_run *run, tile *part, int64_t most) {
    const rw_native *native = run->program->native;
    const int64_t *shape = run->program->shape;
    int last = native->ndim - 1;
    int64_t width = shape[last], rest = rw_min(most, width - part->index[last]), rows = 0;
    if (last && rest == width)
        rows = rw_min(rw_min(most, native->tile) / width, shape[last - 1] - part->index[last - 1]);
    if (native->across && rows >= native->lanes) {
        part->rows = width;
        part->length = rows;
        part->row_axis = last;
        part->lane_axis = last - 1;
    } else if (!native->across && rest >= native->lanes) {
        part->row_axis = last - 1;
        part->lane_axis = last;
        part->rows = rw_max(1, rows);
        part->length = cut_row(run, part, rest);
    } else {
        part->points = part->rows = rw_min(rest, native->tile / native->lanes);
        part->length = native->lanes;
        part->row_axis = last;
        part->lane_axis = -1;
        return native->any_steps;
    }
    part->points = part->rows * part->length;
    return true;
}

static void advance(const int64_t *shape, int axis, int64_t *index, int64_t points) {
    for (; axis > 0 && index[axis] + points >= shape[axis]; axis--) {
        points += index[axis];
        index[axis] = points % shape[axis];
        points /= shape[axis];
    }
    index[axis] += points;
}

static int64_t compute_points(const rw_native_run *run, tile *part, int64_t first, int64_t end,
                              int64_t *resume) {
    rw_program *program = run->program;
    const rw_native *native = program->native;
    memset(part->index, 0, (size_t)native->ndim * sizeof *part->index);
    for (int64_t step = first; first < end; first += step = part->points) {
        advance(program->shape, native->ndim - 1, part->index, step);
        if (!choose_tile(run, part, end - first)) {
            *resume = first + part->points;
            break;
        }
        if (!compute_tile(run, part)) {
            *resume = rw_min(end, first + rw_max(part->points, INTERPRETED_STRETCH));
            break;
        }
        if (!atomic_load_explicit(&program->ran_native, memory_order_relaxed))
            program->ran_native = true;
    }
    return first;
}

int64_t rw_native_compute(const rw_native_run *run, int64_t first, int64_t end, char *caller_buffer,
                          int64_t *resume) {
    const rw_program *program = run->program;
    int64_t unrolled = program->native->unrolled, reached = first;
    if (first % unrolled || end - first < unrolled) {
        *resume = rw_min(end, rw_round_up(first + 1, unrolled));
    } else {
        tile part;
        part.caller_origin = (uintptr_t)caller_buffer -
                             (uintptr_t)(first * program->slices * program->stores->itemsize);
        int64_t next = -1;
        reached = compute_points(run, &part, first / unrolled, end / unrolled, &next) * unrolled;
        *resume = next < 0 ? end : next * unrolled;
    }
    if (reached < end)
        run->program->left_out += *resume - reached;
    return reached;
}
