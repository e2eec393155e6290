/*
 * Cutting a program's elements into runs, and finding where each port has them.
 *
 * In a long row every port has one stride, so loops read and write memory in place. Short rows
 * would make short calls, so there a run is one tile of several rows, and ports that do not
 * continue from row to row are gathered into a buffer, or scattered from one.
 */
#include "core/exec/worker.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/exec/copy.h"
#include "core/exec/fp.h"
#include "core/exec/tiles.h"

enum { LONG_ROW = 48 };

void rw_worker_start(rw_worker *worker, const rw_program *program, char *scratch) {
    memset(worker, 0, offsetof(rw_worker, values));
    worker->program = program;
    worker->scratch = scratch;
    for (const rw_step *step = program->steps; step < program->steps + program->nsteps; step++)
        for (int k = step->nin; k < step->nargs; k++) {
            int value = step->values[k];
            if (program->homes[value] >= 0)
                worker->values[value] =
                    (rw_place){scratch + program->homes[value], program->itemsizes[value], 0};
        }
}

rw_status rw_workers_create(rw_context *ctx, const rw_program *program, int count,
                            rw_memory *memory, rw_worker **result) {
    int64_t header = rw_round_up(count * (int64_t)sizeof(rw_worker), RW_CACHE_LINE);
    rw_status status = rw_pool_take(ctx, header + count * program->scratch_bytes, memory);
    if (status)
        return status;
    *result = (rw_worker *)memory->data;
    for (int i = 0; i < count; i++)
        rw_worker_start(*result + i, program, memory->data + header + i * program->scratch_bytes);
    return RW_OK;
}

/* A stretch of consecutive elements. */
typedef struct run {
    int64_t first, count;
    bool in_one_row;
    char *handed;
    int64_t index[RW_MAX_DIMS];
} run;

static void locate(const rw_program *program, int64_t number, int64_t *index) {
    for (int axis = program->ndim - 1; axis > 0; axis--) {
        index[axis] = number % program->shape[axis];
        number /= program->shape[axis];
    }
    index[0] = number;
}

static bool has_one_stride(const rw_port *port, int64_t first, int64_t count) {
    return first + count <= port->span || first % port->span + count <= port->span;
}

static bool is_in_place(const rw_port *port, const run *part) {
    return port->kind != RW_PORT_COUNTER && !port->askew &&
           (part->in_one_row || has_one_stride(port, part->first, part->count));
}

static rw_place place_port(const rw_worker *worker, const rw_port *port, const run *part) {
    const rw_program *program = worker->program;
    if (port->kind == RW_PORT_HANDED)
        return (rw_place){part->handed, port->itemsize, port->itemsize};
    if (!is_in_place(port, part))
        return (rw_place){worker->scratch + port->spill, port->itemsize, 0};
    int64_t step = port->strides[program->ndim - 1];
    return (rw_place){port->data + rw_port_offset(program, port, part->index), step, step};
}

static void bind_ports(rw_worker *worker, const run *part) {
    const rw_program *program = worker->program;
    int last = program->ndim - 1;
    bool from_row_start = !part->in_one_row && !part->index[last];
    for (int k = 0; k < program->nloads; k++) {
        const rw_port *port = &program->loads[k];
        rw_place *place = &worker->values[port->value];
        *place = place_port(worker, port, part);
        if (!is_in_place(port, part) &&
            !(port->periodic && from_row_start && worker->patterns_filled))
            rw_copy_rows(program, port, part->index, part->count, place->at, true);
    }
    if (!part->in_one_row)
        worker->patterns_filled =
            from_row_start &&
            (worker->patterns_filled || part->count + program->shape[last] > program->tile);
    for (int k = 0; k < program->nstores; k++) {
        const rw_port *port = &program->stores[k];
        worker->stores[k] = place_port(worker, port, part);
        if (port->direct)
            worker->values[port->value] = worker->stores[k];
    }
}

static void choose_run(const rw_program *program, int64_t most, bool one_tile, run *part) {
    int last = program->ndim - 1;
    locate(program, part->first, part->index);
    int64_t width = program->shape[last], rest_of_row = width - part->index[last];
    if (!last || width >= LONG_ROW || width > program->tile || program->mask != RW_NO_VALUE)
        part->count = one_tile ? rw_min(rest_of_row, program->tile) : rest_of_row;
    else /* ending at a row's end lets the next tile reuse the periodic loads */
        part->count = program->tile / width * width - part->index[last];
    part->count = rw_min(part->count, most);
    part->in_one_row = part->count <= rest_of_row;
}

void rw_worker_run(rw_worker *worker, int64_t first, int64_t count, char *handed) {
    const rw_program *program = worker->program;
    bool masked = program->mask != RW_NO_VALUE, one_tile = masked;
    int64_t handed_size = program->stores[0].itemsize;
    for (int k = 0; k < program->nloads; k++) {
        one_tile |= program->loads[k].kind == RW_PORT_COUNTER || program->loads[k].askew;
        if (program->loads[k].kind == RW_PORT_HANDED)
            handed_size = program->loads[k].itemsize;
    }
    for (int k = 0; k < program->nstores; k++)
        one_tile |= program->stores[k].askew;
    run part;
    for (part.first = first; part.first < first + count; part.first += part.count) {
        part.handed = handed ? handed + (part.first - first) * handed_size : NULL;
        choose_run(program, first + count - part.first, one_tile, &part);
        bind_ports(worker, &part);
        if (masked)
            rw_run_masked_tile(worker, part.count);
        else
            rw_run_tiles(worker, part.count);
        for (int k = 0; k < program->nstores; k++)
            if (!is_in_place(&program->stores[k], &part))
                rw_copy_rows(program, &program->stores[k], part.index, part.count,
                             worker->stores[k].at, false);
    }
    if (program->watched_steps == 1) {
        uint8_t raised = (uint8_t)rw_take_fp();
        for (int s = 0; raised && s < program->nsteps; s++)
            worker->raised[s] |= raised; /* the quiet steps watch nothing */
    }
}

/* The address of elements of a load, if they lie in memory `step` apart. */
static const char *find_load(const rw_program *program, int value, int64_t step, int64_t first,
                             int64_t count) {
    const rw_port *port = program->loads;
    while (port->value != value)
        port++;
    if (port->kind != RW_PORT_MEMORY || port->askew || port->strides[program->ndim - 1] != step ||
        !has_one_stride(port, first, count))
        return NULL;
    int64_t index[RW_MAX_DIMS];
    locate(program, first, index);
    return port->data + rw_port_offset(program, port, index);
}

const char *rw_worker_peek(const rw_worker *worker, int64_t first, int64_t count) {
    const rw_program *program = worker->program;
    const rw_port *port = program->loads;
    return program->nsteps ? NULL : find_load(program, port->value, port->itemsize, first, count);
}

bool rw_worker_fold(const rw_worker *worker, const rw_folds *folds, int64_t first, int64_t count,
                    char *total) {
    const rw_program *program = worker->program;
    const rw_step *reads = program->steps;
    bool differences = program->nsteps == 2;
    if (program->nsteps != 1 + differences)
        return false;
    const rw_step *product = reads + differences;
    if (!(product->flags & RW_LOOP_MULTIPLIES) ||
        (differences && (!(reads->flags & RW_LOOP_SUBTRACTS) ||
                         product->values[0] != product->values[product->nin - 1])))
        return false;
    int64_t size = program->stores[0].itemsize;
    const char *a = find_load(program, reads->values[0], size, first, count);
    const char *b = find_load(program, reads->values[reads->nin - 1], size, first, count);
    const char *fixed =
        b ? NULL : find_load(program, reads->values[reads->nin - 1], 0, first, count);
    return a && (b || fixed) &&
           folds->tree_of_products(a, b ? b : fixed, b != NULL, differences, count, total);
}

void rw_worker_flush(const rw_worker *worker) {
    for (int k = 0; k < worker->program->nstores; k++)
        if (worker->program->stores[k].streaming)
            rw_streaming_fence();
}

void rw_workers_report(rw_context *ctx, rw_worker *workers, int count) {
    const rw_program *program = workers->program;
    for (int s = 0; s < program->nsteps; s++) {
        const rw_step *step = &program->steps[s];
        unsigned raised = 0;
        for (int i = 0; i < count; i++)
            raised |= workers[i].raised[s] & step->watched;
        if (raised)
            (step->deferred ? rw_record_fp : rw_note_fp)(ctx, step->name, raised);
    }
}
