/*
 * The arithmetic is that of the `multiply` and `add` loops, on tiles that stay in the cache. A task
 * makes a row of neighbouring sums, and goes through memory in one of two ways: along each sum, a
 * leaf of many terms at a time, or across the row, one term at a time. Where the sums are few and
 * long, tasks take chunks of them. Leaves and chunks are nodes of the tree, so the bits are the
 * same.
 */
#include "ufunc/gufunc/dot.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/engine/parallel.h"
#include "ufunc/ufunc.h"

enum {
    TILE = 1024,       /* the terms in a leaf, and the most sums in a row */
    ALONG_WIDTH = 8,   /* the sums in a row that is read along */
    SHORT = 32,        /* fewer elements than this do not pay for the call of a loop */
    CHUNK = 16 * TILE, /* the terms in a chunk */
    FEW_SUMS = 4096,
    SPARE_TILES = 6 /* two for each factor, and two for a leaf */
};

static const _Alignas(RW_LARGEST_NUMBER) char zero[RW_LARGEST_NUMBER];

typedef struct job {
    const rw_dot *dot;
    rw_box box;
    int64_t length, chunk; /* the terms in a sum, and in a task */
    int64_t term_steps[2];
    int64_t chunk_step; /* from one chunk's totals to the next one's */
    rw_loop store;
    bool across;
    int64_t width, rows_per_line, rows;
    char *scratch;
    int64_t tile_bytes, row_bytes, scratch_bytes; /* the last is for each thread */
} job;

static const rw_loop *builtin_loop(const char *name, const rw_dtype *dtype) {
    const rw_loop *loop = rw_builtin(name)->loops;
    while (loop->dtypes[0] != dtype)
        loop++;
    return loop;
}

static rw_status add_cast(rw_factor *factor, const rw_dtype *from, const rw_dtype *to) {
    return from == to ? RW_OK : rw_cast_loop(from, to, &factor->steps[factor->count++]);
}

rw_status rw_dot_prepare(const char *name, const rw_dtype *a, const rw_dtype *b,
                         const rw_dtype *dtype, bool conjugate_a, rw_dot *result) {
    result->name = name;
    result->work = dtype == rw_float16 ? rw_float32 : dtype;
    result->multiply = builtin_loop("multiply", result->work);
    result->add = builtin_loop("add", result->work);
    rw_status status = RW_OK;
    for (int k = 0; k < 2 && !status; k++) {
        rw_factor *factor = &result->factors[k];
        factor->count = 0;
        status = add_cast(factor, k ? b : a, dtype);
        if (!status)
            status = add_cast(factor, dtype, result->work);
        if (!k && conjugate_a && dtype->kind == 'c')
            factor->steps[factor->count++] = *builtin_loop("conjugate", dtype);
    }
    return status;
}

static void call_loop(const rw_loop *loop, intptr_t count, char **args, const intptr_t *steps) {
    loop->function(args, &count, steps, loop->data);
}

void rw_dot_add(const rw_dot *dot, char *total, const char *other, int64_t count) {
    intptr_t size = dot->work->itemsize;
    call_loop(dot->add, count, (char *[]){total, (char *)other, total},
              (intptr_t[]){size, size, size});
}

/* `args` and `steps` have two factors, and a place for the products. */
static void multiply(const job *work, char *spare, int64_t count, char **args, intptr_t *steps) {
    for (int k = 0; k < 2; k++) {
        const rw_factor *factor = &work->dot->factors[k];
        for (int i = 0; i < factor->count; i++) {
            char *tile = spare + (2 * k + i % 2) * work->tile_bytes;
            intptr_t size = factor->steps[i].dtypes[1]->itemsize;
            call_loop(&factor->steps[i], steps[k] ? count : 1, (char *[]){args[k], tile},
                      (intptr_t[]){steps[k], size});
            args[k] = tile;
            steps[k] = steps[k] ? size : 0;
        }
    }
    call_loop(work->dot->multiply, count, args, steps);
}

/* Zeros fill the tree up. They change only the sign of a zero, which the sum's start decides. */
static void sum_leaf(const job *work, char *values, int64_t count, char *total) {
    const rw_loop *add = work->dot->add;
    intptr_t size = work->dot->work->itemsize;
    int64_t whole = rw_power_below(2 * count - 1);
    memset(values + count * size, 0, (size_t)((whole - count) * size));
    if (add->folds && add->folds->tree) {
        add->folds->tree(values, whole, total);
        return;
    }
    for (char *other = values + work->tile_bytes; whole > 1; whole /= 2) {
        call_loop(add, whole / 2, (char *[]){values, values + size, other},
                  (intptr_t[]){2 * size, 2 * size, size});
        char *used = values;
        values = other;
        other = used;
    }
    memcpy(total, values, (size_t)size);
}

/* Fills a row with the totals of `count` terms, which is 1 when reading across. */
static void sum_leaves(const job *work, char *spare, char *const *factors, int64_t width,
                       int64_t count, char *row) {
    intptr_t size = work->dot->work->itemsize;
    int last = work->box.ndim - 1;
    intptr_t a_step = work->box.strides[0][last], b_step = work->box.strides[1][last];
    if (work->across) {
        multiply(work, spare, width, (char *[]){factors[0], factors[1], row},
                 (intptr_t[]){a_step, b_step, size});
        return;
    }
    char *leaf = spare + 4 * work->tile_bytes;
    for (int64_t i = 0; i < width; i++) {
        multiply(work, spare, count,
                 (char *[]){factors[0] + i * a_step, factors[1] + i * b_step, leaf},
                 (intptr_t[]){work->term_steps[0], work->term_steps[1], size});
        sum_leaf(work, leaf, count, row + i * size);
    }
}

/* Leaves in `stack` the row of totals of the terms `first` to `end`, starting from zero. */
static void sum_terms(const job *work, char *spare, char *stack, char *const *args, int64_t width,
                      int64_t first, int64_t end) {
    int64_t leaf = work->across ? 1 : TILE, leaves = 0;
    char *top = stack;
    memset(stack, 0, (size_t)(width * work->dot->work->itemsize));
    for (int64_t at = first; at < end; at += leaf) {
        char *factors[] = {args[0] + at * work->term_steps[0], args[1] + at * work->term_steps[1]};
        top += work->row_bytes;
        sum_leaves(work, spare, factors, width, rw_min(leaf, end - at), top);
        for (int64_t done = ++leaves; done % 2 == 0; done /= 2, top -= work->row_bytes)
            rw_dot_add(work->dot, top - work->row_bytes, top, width);
    }
    for (; top > stack; top -= work->row_bytes)
        rw_dot_add(work->dot, top - work->row_bytes, top, width);
}

static void run_task(void *data, int64_t task, int thread) {
    const job *work = data;
    const rw_box *box = &work->box;
    int64_t chunk = task / work->rows, row = task % work->rows;
    int64_t column = row % work->rows_per_line * work->width;
    int64_t width = rw_min(work->width, box->extents[box->ndim - 1] - column);
    char *args[RW_MAX_ARGS];
    rw_box_locate(box, row / work->rows_per_line, column, args);
    char *spare = work->scratch + thread * work->scratch_bytes;
    char *stack = spare + SPARE_TILES * work->tile_bytes;
    int64_t first = chunk * work->chunk;
    sum_terms(work, spare, stack, args, width, first, rw_min(first + work->chunk, work->length));
    call_loop(&work->store, width, (char *[]){stack, args[2] + chunk * work->chunk_step},
              (intptr_t[]){work->dot->work->itemsize, box->strides[2][box->ndim - 1]});
}

static int64_t stride_of_factors(const rw_box *box, int axis) {
    return rw_max(rw_abs(box->strides[0][axis]), rw_abs(box->strides[1][axis]));
}

/* Rows lie along the long axis that is closest in memory, or else along the longest. */
static void choose_direction(job *work) {
    rw_box *box = &work->box;
    int best = box->ndim - 1;
    for (int axis = best - 1; axis >= 0; axis--)
        if (rw_min(box->extents[axis], box->extents[best]) < SHORT
                ? box->extents[axis] > box->extents[best]
                : stride_of_factors(box, axis) < stride_of_factors(box, best))
            best = axis;
    int64_t extent = box->extents[best];
    int64_t term_stride = rw_max(rw_abs(work->term_steps[0]), rw_abs(work->term_steps[1]));
    work->across = rw_min(extent, work->length) < SHORT
                       ? extent >= work->length
                       : stride_of_factors(box, best) < term_stride;
    rw_box_move_last(box, best);
}

static int cut_rows(const rw_context *ctx, job *work, int64_t chunks) {
    int64_t sums = rw_product(work->box.ndim, work->box.extents), effort = 0;
    if (__builtin_mul_overflow(sums, rw_max(1, work->length), &effort))
        effort = INT64_MAX;
    int threads = rw_threads_for(ctx, effort / 2);
    int64_t extent = work->box.extents[work->box.ndim - 1], lines = sums / extent;
    int64_t widest = ALONG_WIDTH;
    /* Strided factors are read again for each term, and so must fit the cache as well. */
    if (work->across)
        widest = stride_of_factors(&work->box, work->box.ndim - 1) > RW_LARGEST_NUMBER ? TILE / 8
                                                                                       : TILE / 2;
    int64_t cuts = rw_max(rw_divide_up(extent, widest), rw_divide_up(threads, lines * chunks));
    work->width = rw_divide_up(extent, cuts);
    work->rows_per_line = rw_divide_up(extent, work->width);
    work->rows = lines * work->rows_per_line;
    return threads;
}

static rw_status run_tasks(rw_context *ctx, job *work, const rw_dtype *stored) {
    int64_t chunks = rw_max(1, rw_divide_up(work->length, work->chunk));
    choose_direction(work);
    int threads = cut_rows(ctx, work, chunks);
    int64_t depth = 2 + (64 - __builtin_clzll((uint64_t)work->chunk));
    int64_t in_tile = work->across ? work->width : rw_min(TILE, 2 * work->length);
    work->tile_bytes = rw_round_up(in_tile * RW_LARGEST_NUMBER, RW_CACHE_LINE);
    work->row_bytes = rw_round_up(work->width * work->dot->work->itemsize, RW_CACHE_LINE);
    work->scratch_bytes = SPARE_TILES * work->tile_bytes + depth * work->row_bytes;
    rw_memory memory = {0};
    rw_status status = rw_cast_loop(work->dot->work, stored, &work->store);
    if (!status)
        status = rw_pool_take(ctx, threads * work->scratch_bytes, &memory);
    work->scratch = memory.data;
    if (!status)
        status =
            rw_parallel_for(ctx, work->dot->name, threads, chunks * work->rows, run_task, work);
    rw_pool_give(ctx, &memory);
    return status;
}

/* The chunks' totals are then summed in the same way, with `total + 0` for a product. */
static rw_status run_in_chunks(rw_context *ctx, job *work, int64_t sums, const rw_dtype *stored) {
    rw_dot adding = {work->dot->name, work->dot->work, work->dot->add, .add = work->dot->add};
    int64_t chunks = rw_divide_up(work->length, CHUNK), step = adding.work->itemsize;
    rw_memory totals = {0};
    rw_status status = rw_pool_take(ctx, chunks * sums * step, &totals);
    if (status)
        return status;
    job second = {&adding, work->box, chunks, chunks, .term_steps = {sums * step, 0}};
    work->box.data[2] = second.box.data[0] = totals.data;
    second.box.data[1] = (char *)zero;
    for (int axis = work->box.ndim - 1; axis >= 0; step *= work->box.extents[axis--]) {
        work->box.strides[2][axis] = second.box.strides[0][axis] = step;
        second.box.strides[1][axis] = 0;
    }
    work->chunk = CHUNK;
    work->chunk_step = step;
    status = run_tasks(ctx, work, adding.work);
    if (!status)
        status = run_tasks(ctx, &second, stored);
    rw_pool_give(ctx, &totals);
    return status;
}

rw_status rw_dot_run(rw_context *ctx, const rw_dot *dot, const rw_box *box, int64_t length,
                     const rw_dtype *stored) {
    int64_t sums = rw_product(box->ndim, box->extents);
    if (!sums)
        return RW_OK;
    job work = {dot, *box, length, rw_max(1, length),
                .term_steps = {box->strides[0][box->ndim], box->strides[1][box->ndim]}};
    rw_box_simplify(&work.box);
    return sums <= FEW_SUMS && length > CHUNK ? run_in_chunks(ctx, &work, sums, stored)
                                              : run_tasks(ctx, &work, stored);
}
