/*
 * The arithmetic is that of the `multiply` and `add` loops on tiles that stay in the cache, or of
 * a kernel with the same bits. Terms are taken a leaf at a time, and a leaf is a node of the tree.
 */
#include "ufunc/gufunc/row_sums.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/kernels/line_sums.h"
#include "core/ops/fold/partial.h"
#include "ufunc/dispatch/ufunc.h"

/* Two for each factor, and two for a leaf. */
enum { SPARE_TILES = 6 };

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
    result->held = NULL;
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

static void add_to(const rw_row_sums *work, char *totals, const char *others, int64_t count) {
    intptr_t size = work->dot->work->itemsize;
    rw_apply(work->dot->add, count, totals, size, others, size, totals, size);
}

/* Takes `count` values of a factor, `*step` apart, to the working dtype. */
static const char *convert(const rw_row_sums *work, int k, char *spare, int64_t count,
                           const char *values, intptr_t *step) {
    const rw_factor *factor = &work->dot->factors[k];
    for (int i = 0; i < factor->count; i++) {
        char *tile = spare + (2 * k + i % 2) * work->tile_bytes;
        const rw_loop *loop = &factor->steps[i];
        intptr_t size = loop->dtypes[1]->itemsize;
        loop->function((char *[]){(char *)values, tile}, &(intptr_t){*step ? count : 1},
                       (intptr_t[]){*step, size}, loop->data);
        values = tile;
        *step = *step ? size : 0;
    }
    return values;
}

/* Zeros fill the tree up. They change only the sign of a zero, which the sum's start decides. */
static void sum_tile(const rw_row_sums *work, char *values, int64_t count, char *total) {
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

static void sum_along(const rw_row_sums *work, char *spare, rw_terms a, rw_terms b, int64_t count,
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

/* Several contiguous sums at once, as in a matrix times a vector. False if no kernel can. */
static bool sum_lines(const rw_row_sums *work, rw_terms a, rw_terms b, int64_t width, int64_t count,
                      char *row) {
    const rw_dot *dot = work->dot;
    intptr_t size = dot->work->itemsize;
    rw_line_sums_fn kernel = RW_PICK_ISA(rw_line_sums)->by_type[dot->work->type];
    return kernel && width > 1 && dot->short_sums && !dot->factors[0].count &&
           !dot->factors[1].count && a.term_step == size && b.term_step == size &&
           kernel(&(rw_line_terms){a.data, b.data, a.sum_step, b.sum_step, count, width,
                                   work->cached, 0},
                  NULL, row, size);
}

/* Fills a row with the totals of a leaf of `count` terms. False if it needs leaves of one term. */
static bool sum_leaf(const rw_row_sums *work, char *spare, rw_terms a, rw_terms b, int64_t width,
                     int64_t count, char *row) {
    intptr_t size = work->dot->work->itemsize;
    if (!work->across && sum_lines(work, a, b, width, count, row))
        return true;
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
static void sum_terms(const rw_row_sums *work, char *spare, char *stack, const rw_terms *factors,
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

int64_t rw_row_sums_reserve(rw_row_sums *work, int64_t width, int64_t length) {
    int64_t itemsize = work->dot->work->itemsize;
    int64_t in_tile = work->across ? width : rw_min(work->leaf, 2 * length);
    work->tile_bytes = rw_round_up(in_tile * itemsize, RW_CACHE_LINE);
    work->row_bytes = rw_round_up(width * itemsize, RW_CACHE_LINE);
    /* A row for each level, one for the starting zero, and the same for a leaf that is redone. */
    int64_t depth = 4 + (64 - __builtin_clzll((uint64_t)length | 1));
    return SPARE_TILES * work->tile_bytes + depth * work->row_bytes;
}

char *rw_row_sums_run(const rw_row_sums *work, char *scratch, const rw_terms *factors,
                      int64_t width, int64_t length) {
    char *stack = scratch + SPARE_TILES * work->tile_bytes;
    sum_terms(work, scratch, stack, factors, width, length, work->leaf);
    return stack;
}
