/*
 * Cutting a program's elements into tiles, and finding where each access has them.
 *
 * A tile lies within one long row, where every access has one stride. Short rows would make short
 * calls, so there a tile is several rows, and accesses that do not continue from row to row are
 * gathered into a buffer, or scattered from one.
 */
#include "core/exec/worker.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/copy.h"
#include "core/exec/fp.h"
#include "core/exec/native.h"
#include "core/exec/tiles.h"

enum {
    BATCH = 16384, /* elements between readings of the floating-point flags */
    BLOCKS = 128   /* elements; whole blocks of any formula */
};

static int64_t header_bytes(const rw_program *program) {
    size_t bytes = sizeof(rw_worker) +
                   (size_t)(program->nvalues + program->nstores) * sizeof(rw_place) +
                   (size_t)(program->nloads + program->nstores) * sizeof(rw_cursor);
    return rw_round_up((int64_t)bytes, RW_CACHE_LINE);
}

static int64_t interpreter_bytes(const rw_program *program) {
    return header_bytes(program) + program->scratch_bytes;
}

int64_t rw_worker_bytes(const rw_program *program) {
    return interpreter_bytes(program) + (program->native ? rw_native_bytes(program->native) : 0);
}

static rw_native_run native_run(rw_worker *worker) {
    return (rw_native_run){worker->program, worker->bases,
                           (char *)worker + interpreter_bytes(worker->program)};
}

static char *origin_of(const rw_worker *worker, const rw_data_access *access) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (char *)(worker->bases[access->address.base] + (uintptr_t)access->address.offset);
}

static void start_access(rw_worker *worker, const rw_data_access *access, rw_place *place) {
    int last = worker->program->ndim - 1;
    if (access->kind == RW_ACCESS_CALLER_BUFFER || access->mode == RW_MODE_GATHERED) {
        int64_t step =
            access->itemsize * (access->mode == RW_MODE_GATHERED ? 1 : worker->program->slices);
        *place = (rw_place){worker->scratch + access->buffer, step, step};
        return;
    }
    int64_t step = access->strides[last];
    *place = (rw_place){origin_of(worker, access), step, step};
    if (access->mode == RW_MODE_IN_PLACE)
        worker->cursors[worker->ncursors++] = (rw_cursor){
            &place->at, NULL, step, last ? access->strides[last - 1] : 0, place->at, access};
}

static rw_place *place_of_store(const rw_worker *worker, int k) {
    const rw_data_access *store = &worker->program->stores[k];
    return store->direct ? &worker->values[store->value] : &worker->stores[k];
}

static void prepare_to_interpret(rw_worker *worker) {
    const rw_program *program = worker->program;
    worker->ready = true;
    worker->scratch = (char *)worker + header_bytes(program);
    worker->values = (rw_place *)(worker + 1);
    worker->stores = worker->values + program->nvalues;
    worker->cursors = (rw_cursor *)(worker->stores + program->nstores);
    for (int k = 0; k < program->nvalues; k++) {
        const rw_value *value = &program->values[k];
        worker->values[k] = (rw_place){worker->scratch + value->buffer, value->itemsize,
                                       value->home == RW_HOME_BLOCK ? 0 : value->itemsize};
    }
    for (int k = 0; k < program->nloads; k++) {
        start_access(worker, &program->loads[k], &worker->values[program->loads[k].value]);
        worker->gathers |= program->loads[k].mode == RW_MODE_GATHERED;
    }
    for (int k = 0; k < program->nstores; k++) {
        start_access(worker, &program->stores[k], place_of_store(worker, k));
        worker->scatters |= program->stores[k].mode == RW_MODE_GATHERED;
        worker->copies |= !program->stores[k].direct;
    }
}

rw_worker *rw_worker_start(char *memory, rw_program *program, const uintptr_t *bases) {
    rw_worker *worker = (rw_worker *)memory;
    *worker = (rw_worker){.program = program, .bases = bases};
    rw_native_run run = native_run(worker);
    if (program->native)
        rw_native_start(&run);
    return worker;
}

/* A stretch of consecutive elements. */
typedef struct tile {
    int64_t first, count;
    int64_t index[RW_MAX_DIMS];
} tile;

static void locate(const rw_program *program, int64_t number, int64_t *index) {
    for (int axis = program->ndim - 1; axis > 0; axis--) {
        index[axis] = number % program->shape[axis];
        number /= program->shape[axis];
    }
    index[0] = number;
}

static void seek_row(const rw_worker *worker, const int64_t *index) {
    int last = worker->program->ndim - 1;
    for (rw_cursor *cursor = worker->cursors; cursor < worker->cursors + worker->ncursors;
         cursor++) {
        cursor->row = cursor->origin;
        for (int axis = 0; axis < last; axis++)
            cursor->row += index[axis] * cursor->access->strides[axis];
    }
}

static void move_on(const rw_worker *worker, tile *part) {
    const rw_program *program = worker->program;
    int last = program->ndim - 1;
    part->first += part->count;
    part->index[last] += part->count;
    if (part->index[last] < program->shape[last] || part->first == program->size)
        return;
    if (part->index[last] == program->shape[last] &&
        ++part->index[last - 1] < program->shape[last - 1]) {
        part->index[last] = 0;
        for (int k = 0; k < worker->ncursors; k++)
            worker->cursors[k].row += worker->cursors[k].row_step;
        return;
    }
    locate(program, part->first, part->index);
    seek_row(worker, part->index);
}

static bool has_one_stride(const rw_data_access *access, int64_t first, int64_t count) {
    return first + count <= access->span || first % access->span + count <= access->span;
}

static void gather(rw_worker *worker, const tile *part) {
    const rw_program *program = worker->program;
    int last = program->ndim - 1;
    bool from_row_start = program->short_rows && !part->index[last];
    for (const rw_data_access *load = program->loads; load < program->loads + program->nloads;
         load++) {
        if (load->mode != RW_MODE_GATHERED ||
            (load->periodic && from_row_start && worker->patterns_filled))
            continue;
        char **at = &worker->values[load->value].at;
        if (load->packed && has_one_stride(load, part->first, part->count))
            *at = origin_of(worker, load) + rw_access_offset(program, load, part->index);
        else
            rw_copy_rows(program, load, origin_of(worker, load), part->index, part->count,
                         *at = worker->scratch + load->buffer, true);
    }
    worker->patterns_filled =
        from_row_start &&
        (worker->patterns_filled || part->count + program->shape[last] > program->tile);
}

static void scatter(const rw_worker *worker, const tile *part) {
    const rw_program *program = worker->program;
    for (int k = 0; k < program->nstores; k++) {
        const rw_data_access *store = &program->stores[k];
        if (store->mode == RW_MODE_GATHERED)
            rw_copy_rows(program, store, origin_of(worker, store), part->index, part->count,
                         place_of_store(worker, k)->at, false);
    }
}

/* Streaming takes whole cache lines, so what comes before and after them gets its own tile. */
static int64_t cut_for_streaming(const rw_worker *worker, int64_t count) {
    const rw_data_access *store = worker->program->streamed;
    const char *at = place_of_store(worker, (int)(store - worker->program->stores))->at;
    int64_t head = (int64_t)(-(uintptr_t)at % RW_CACHE_LINE);
    if (head && head % store->itemsize == 0)
        return rw_min(count, head / store->itemsize);
    return count > BLOCKS ? count & -BLOCKS : count;
}

static int64_t choose_count(const rw_worker *worker, const tile *part, int64_t most) {
    const rw_program *program = worker->program;
    int last = program->ndim - 1;
    int64_t width = program->shape[last], column = part->index[last];
    /* Ending at a row's end lets the next tile reuse the periodic loads. */
    if (program->short_rows && width <= program->tile)
        return rw_min(most, program->tile / width * width - column);
    int64_t rest = rw_min(most, width - column);
    if (program->streamed)
        return cut_for_streaming(worker, rw_min(rest, program->tile));
    return rw_min(rest, program->tile);
}

static void run_batch(rw_worker *worker, int64_t first, int64_t end, char *caller_buffer,
                      bool check_each_step) {
    const rw_program *program = worker->program;
    tile part;
    part.first = first;
    locate(program, first, part.index);
    seek_row(worker, part.index);
    for (; part.first < end; move_on(worker, &part)) {
        int64_t column = part.index[program->ndim - 1];
        for (const rw_cursor *cursor = worker->cursors, *last = cursor + worker->ncursors;
             cursor < last; cursor++)
            *cursor->at = cursor->row + column * cursor->step;
        for (int k = 0; k < program->slices; k++) {
            rw_place *place = place_of_store(worker, k);
            place->at = caller_buffer + program->stores[k].address.offset +
                        (part.first - first) * place->step;
        }
        part.count = choose_count(worker, &part, end - part.first);
        if (worker->gathers)
            gather(worker, &part);
        rw_run_tile(worker, part.count, check_each_step);
        if (worker->scatters)
            scatter(worker, &part);
    }
}

static char *skip(const rw_program *program, char *caller_buffer, int64_t count) {
    return caller_buffer ? caller_buffer + count * program->slices * program->stores->itemsize
                         : NULL;
}

/*
 * Reading the floating-point flags is slow. So they are read once for each batch of tiles. If one
 * is raised, the batch runs again and reads them after each step, as do later batches until one
 * raises nothing. A program that overwrites its input must read them before each tile's stores.
 */
static void interpret(rw_worker *worker, int64_t first, int64_t count, char *caller_buffer) {
    rw_program *program = worker->program;
    if (!worker->ready)
        prepare_to_interpret(worker);
    bool batches = program->watched_steps > 1 && program->watched;
    for (int64_t done = 0, end = 0; done < count; done = end) {
        end = batches ? rw_min(count, done + BATCH) : count;
        char *out = skip(program, caller_buffer, done);
        bool check_each_step = worker->check_each_step;
        worker->check_each_step = false;
        run_batch(worker, first + done, first + end, out, check_each_step);
        if (!check_each_step && rw_needs_step_check(program))
            run_batch(worker, first + done, first + end, out, true);
    }
    if (program->watched_steps == 1) {
        unsigned raised = rw_take_fp() & program->watched;
        for (int s = 0; raised && s < program->nsteps; s++)
            program->steps[s].raised |= raised & program->steps[s].watched;
    }
}

void rw_worker_run(rw_worker *worker, int64_t first, int64_t count, char *caller_buffer) {
    const rw_program *program = worker->program;
    rw_native_run run = native_run(worker);
    for (int64_t at = first, end = first + count, resume = end; at < end; at = resume) {
        if (program->native)
            at =
                rw_native_compute(&run, at, end, skip(program, caller_buffer, at - first), &resume);
        if (at < resume)
            interpret(worker, at, resume - at, skip(program, caller_buffer, at - first));
    }
}

/* The address of elements of a load, if they lie in memory `step` apart. */
static const char *find_load(const rw_worker *worker, int value, int64_t step, int64_t first,
                             int64_t count) {
    const rw_program *program = worker->program;
    const rw_data_access *access = &program->loads[program->values[value].load];
    if ((access->mode == RW_MODE_GATHERED && !access->packed) ||
        access->strides[program->ndim - 1] != step || !has_one_stride(access, first, count))
        return NULL;
    int64_t index[RW_MAX_DIMS];
    locate(program, first, index);
    return origin_of(worker, access) + rw_access_offset(program, access, index);
}

const char *rw_worker_peek(const rw_worker *worker, int64_t first, int64_t count) {
    const rw_data_access *store = worker->program->stores;
    return worker->program->nsteps || worker->program->slices > 1
               ? NULL
               : find_load(worker, store->value, store->itemsize, first, count);
}

bool rw_worker_fold(const rw_worker *worker, const rw_folds *folds, int64_t first, int64_t count,
                    char *total) {
    const rw_program *program = worker->program;
    const rw_step *reads = program->steps;
    bool differences = program->nsteps == 2;
    if (program->nsteps != 1 + differences || program->slices > 1)
        return false;
    const rw_step *product = reads + differences;
    if (!(product->flags & RW_LOOP_MULTIPLIES) ||
        (differences && (!(reads->flags & RW_LOOP_SUBTRACTS) ||
                         product->values[0] != product->values[product->nin - 1])))
        return false;
    int64_t size = program->stores[0].itemsize;
    const char *a = find_load(worker, reads->values[0], size, first, count);
    const char *b = find_load(worker, reads->values[reads->nin - 1], size, first, count);
    const char *fixed =
        b ? NULL : find_load(worker, reads->values[reads->nin - 1], 0, first, count);
    return a && (b || fixed) &&
           folds->tree_of_products(a, b ? b : fixed, b != NULL, differences, count, total);
}
