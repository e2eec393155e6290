/*
 * The arithmetic is that of the `multiply` and `add` loops on tiles that stay in the cache, or of
 * a kernel with the same bits. A task makes a row of neighbouring sums, one leaf of terms at a
 * time. It reads either along each sum, in long leaves, or across the row, in leaves of a few
 * terms. Where the sums are few and long, tasks take chunks of them. Leaves and chunks are nodes of
 * the tree.
 */
#include "ufunc/gufunc/dot.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/engine/parallel.h"
#include "core/fold/partial.h"
#include "ufunc/ufunc.h"

enum {
    LONG_LEAF = 4096,
    CHUNK = 4 * LONG_LEAF,
    FEW_SUMS = 4096,
    ALONG_WIDTH = 8,      /* the sums in a row that is read along */
    MOST_ACROSS = 2048,   /* and across */
    ROW_REACH = 16 << 10, /* bytes of a factor under a row, which the next leaf may read again */
    SHORT = 32,           /* fewer elements than this do not pay for the call of a loop */
    MEDIUM = 128,         /* up to this many terms, the top of a tree costs as much as its leaves */
    SPARE_TILES = 6       /* two for each factor, and two for a leaf */
};

static const _Alignas(RW_LARGEST_NUMBER) char zero[RW_LARGEST_NUMBER];

typedef struct job {
    const rw_dot *dot;
    rw_box box;
    int64_t length, chunk; /* the terms in a sum, and in a task */
    int64_t term_steps[2];
    int64_t leaf;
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
    result->short_sums = RW_PICK_ISA(rw_short_sums)->by_type[result->work->type];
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

static void add_to(const job *work, char *totals, const char *others, int64_t count) {
    intptr_t size = work->dot->work->itemsize;
    rw_apply(work->dot->add, count, totals, size, others, size, totals, size);
}

/* Takes `count` values of a factor, `*step` apart, to the working dtype. */
static const char *convert(const job *work, int k, char *spare, int64_t count, const char *values,
                           intptr_t *step) {
    const rw_factor *factor = &work->dot->factors[k];
    for (int i = 0; i < factor->count; i++) {
        char *tile = spare + (2 * k + i % 2) * work->tile_bytes;
        intptr_t size = factor->steps[i].dtypes[1]->itemsize;
        call_loop(&factor->steps[i], *step ? count : 1, (char *[]){(char *)values, tile},
                  (intptr_t[]){*step, size});
        values = tile;
        *step = *step ? size : 0;
    }
    return values;
}

/* Zeros fill the tree up. They change only the sign of a zero, which the sum's start decides. */
static void sum_tile(const job *work, char *values, int64_t count, char *total) {
    const rw_loop *add = work->dot->add;
    intptr_t size = work->dot->work->itemsize;
    int64_t whole = rw_power_below(2 * count - 1);
    memset(values + count * size, 0, (size_t)((whole - count) * size));
    if (add->folds && add->folds->tree) {
        add->folds->tree(values, whole, total);
        return;
    }
    for (char *other = values + work->tile_bytes; whole > 1; whole /= 2) {
        rw_apply(add, whole / 2, values, 2 * size, values + size, 2 * size, other, size);
        char *used = values;
        values = other;
        other = used;
    }
    memcpy(total, values, (size_t)size);
}

/* The totals of every eight products, and of the rest. False if the kernel cannot make them. */
static bool sum_eights(const rw_dot *dot, rw_terms a, rw_terms b, int64_t count, char *totals) {
    int64_t eights = count / RW_MOST_SHORT_TERMS;
    int rest = (int)(count % RW_MOST_SHORT_TERMS);
    a.sum_step = RW_MOST_SHORT_TERMS * a.term_step;
    b.sum_step = RW_MOST_SHORT_TERMS * b.term_step;
    if (!dot->short_sums || !dot->short_sums(a, b, RW_MOST_SHORT_TERMS, eights, totals))
        return false;
    a.data += eights * a.sum_step;
    b.data += eights * b.sum_step;
    return !rest || dot->short_sums(a, b, rest, 1, totals + eights * dot->work->itemsize);
}

static void sum_along(const job *work, char *spare, rw_terms a, rw_terms b, int64_t count,
                      char *total) {
    const rw_dot *dot = work->dot;
    char *tile = spare + 4 * work->tile_bytes;
    a.data = convert(work, 0, spare, count, a.data, &a.term_step);
    b.data = convert(work, 1, spare, count, b.data, &b.term_step);
    if (sum_eights(dot, a, b, count, tile))
        count = rw_divide_up(count, RW_MOST_SHORT_TERMS);
    else
        rw_apply(dot->multiply, count, a.data, a.term_step, b.data, b.term_step, tile,
                 dot->work->itemsize);
    sum_tile(work, tile, count, total);
}

/* Fills a row with the totals of a leaf of `count` terms. False if it needs leaves of one term. */
static bool sum_leaf(const job *work, char *spare, rw_terms a, rw_terms b, int64_t width,
                     int64_t count, char *row) {
    intptr_t size = work->dot->work->itemsize;
    if (!work->across) {
        for (int64_t i = 0; i < width; i++, a.data += a.sum_step, b.data += b.sum_step)
            sum_along(work, spare, a, b, count, row + i * size);
        return true;
    }
    if (count > 1)
        return work->dot->short_sums(a, b, (int)count, width, row);
    a.data = convert(work, 0, spare, width, a.data, &a.sum_step);
    b.data = convert(work, 1, spare, width, b.data, &b.sum_step);
    rw_apply(work->dot->multiply, width, a.data, a.sum_step, b.data, b.sum_step, row, size);
    return true;
}

/* Leaves in `stack` the row of totals of `length` terms, starting from zero. */
static void sum_terms(const job *work, char *spare, char *stack, const rw_terms *factors,
                      int64_t width, int64_t length, int64_t leaf) {
    rw_terms a = factors[0], b = factors[1];
    char *top = stack;
    memset(stack, 0, (size_t)(width * work->dot->work->itemsize));
    for (int64_t at = 0, leaves = 1; at < length; at += leaf, leaves++) {
        a.data = factors[0].data + at * a.term_step;
        b.data = factors[1].data + at * b.term_step;
        top += work->row_bytes;
        if (!sum_leaf(work, spare, a, b, width, rw_min(leaf, length - at), top))
            sum_terms(work, spare, top, (rw_terms[]){a, b}, width, rw_min(leaf, length - at), 1);
        for (int64_t done = leaves; done % 2 == 0; done /= 2, top -= work->row_bytes)
            add_to(work, top - work->row_bytes, top, width);
    }
    for (; top > stack; top -= work->row_bytes)
        add_to(work, top - work->row_bytes, top, width);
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
    rw_terms factors[2];
    for (int k = 0; k < 2; k++)
        factors[k] = (rw_terms){args[k] + first * work->term_steps[k],
                                box->strides[k][box->ndim - 1], work->term_steps[k]};
    sum_terms(work, spare, stack, factors, width, rw_min(work->chunk, work->length - first),
              work->leaf);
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
    const rw_dot *dot = work->dot;
    bool fused = dot->short_sums && !dot->factors[0].count && !dot->factors[1].count;
    work->across |= fused && extent >= SHORT && work->length <= MEDIUM;
    work->leaf = fused ? RW_MOST_SHORT_TERMS : 1;
    if (!work->across)
        work->leaf = dot->short_sums ? LONG_LEAF : LONG_LEAF / 4;
}

static int cut_rows(const rw_context *ctx, job *work, int64_t chunks) {
    int64_t sums = rw_product(work->box.ndim, work->box.extents), effort = 0;
    if (__builtin_mul_overflow(sums, rw_max(1, work->length), &effort))
        effort = INT64_MAX;
    int threads = rw_threads_for(ctx, effort / 2);
    int64_t extent = work->box.extents[work->box.ndim - 1], lines = sums / extent;
    int64_t widest = ALONG_WIDTH;
    int64_t stride = stride_of_factors(&work->box, work->box.ndim - 1);
    if (work->across)
        widest = rw_min(work->leaf > 1 ? MOST_ACROSS : MOST_ACROSS / 4,
                        rw_max(SHORT, ROW_REACH / rw_max(1, stride)));
    int64_t cuts = rw_max(rw_divide_up(extent, widest), rw_divide_up(threads, lines * chunks));
    work->width = rw_divide_up(extent, cuts);
    if (work->across)
        work->width = rw_round_up(work->width, 8); /* whole vectors */
    work->rows_per_line = rw_divide_up(extent, work->width);
    work->rows = lines * work->rows_per_line;
    return threads;
}

static rw_status run_tasks(rw_context *ctx, job *work, const rw_dtype *stored) {
    int64_t chunks = rw_max(1, rw_divide_up(work->length, work->chunk));
    choose_direction(work);
    int threads = cut_rows(ctx, work, chunks);
    /* A row for each level, one for the starting zero, and the same for a leaf that is redone. */
    int64_t depth = 4 + (64 - __builtin_clzll((uint64_t)work->chunk));
    int64_t in_tile = work->across ? work->width : rw_min(work->leaf, 2 * work->length);
    work->tile_bytes = rw_round_up(in_tile * work->dot->work->itemsize, RW_CACHE_LINE);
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
