/* In each loop here, `data` is the fold's own loop. */
#include "core/ops/fold/row_loop.h"

#include <fenv.h>
#include <string.h>

#include "core/exec/band.h"
#include "core/exec/copy.h"
#include "core/exec/fp.h"
#include "core/kernels/line_sums.h"
#include "core/kernels/wide_sums.h"
#include "core/ops/fold/overflow.h"
#include "core/ops/fold/tile.h"

enum {
    PARTIAL_BYTES = 32 << 10,
    EDGE_BYTES = 1024,
    SCRATCH_BYTES = 4096,
    LONG_LINE = 8192 /* in the cache, the loop's own tree reads this faster, as several streams */
};

typedef struct call {
    const rw_loop *loop;
    rw_tile values;
    int64_t width, total_step;
    char *totals;
    const char *start;
    bool cached;
} call;

static call call_of(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    return (call){data,
                  {args[0], dimensions[1], steps[2], steps[0]},
                  dimensions[0],
                  steps[1],
                  args[1],
                  args[2],
                  dimensions[2] != 0};
}

static call part_of(call c, int64_t line, int64_t width) {
    c.values.values += line * c.values.line_step;
    c.totals += line * c.total_step;
    c.width = width;
    return c;
}

static void add_start(const call *c) {
    if (c->start)
        rw_apply(c->loop, c->width, c->start, 0, c->totals, c->total_step, c->totals,
                 c->total_step);
}

static void fold_by_tree(const call *c) {
    _Alignas(RW_CACHE_LINE) char memory[EDGE_BYTES + PARTIAL_BYTES], spare[SCRATCH_BYTES];
    int64_t size = c->loop->dtypes[0]->itemsize;
    /* From position 0 a partial has an entry for each bit, and a free one. */
    int capacity = 65 - __builtin_clzll((uint64_t)c->values.count);
    int64_t most = rw_power_below(PARTIAL_BYTES / capacity / size);
    rw_partial partial = rw_partial_in(memory, c->loop, RW_TREE_BITS, capacity);
    rw_tile tile = c->values;
    for (int64_t line = 0; line < c->width; line += most, tile.values += most * tile.line_step) {
        rw_partial_assume(&partial, rw_min(most, c->width - line), 0, 0);
        rw_tile_fold(&partial, &tile, &(rw_scratch){spare, SCRATCH_BYTES / size});
        rw_partial_total(&partial, c->totals + line * c->total_step, c->total_step);
    }
    add_start(c);
}

/* Gives true only if the totals are all finite. Sliding windows are quicker side by side. */
static bool add_by_kernel(const call *c) {
    const rw_dtype *dtype = c->loop->dtypes[0];
    rw_line_sums_fn kernel = RW_PICK_ISA(rw_line_sums)->by_type[dtype->type];
    rw_line_terms terms = {c->values.values, NULL,     c->values.line_step, 0,
                           c->values.count,  c->width, c->cached,           0};
    return c->loop->flags & RW_LOOP_ADDS && kernel && c->values.step == dtype->itemsize &&
           !(c->cached && c->values.count >= LONG_LINE) &&
           (c->width == 1 || c->values.line_step != dtype->itemsize) &&
           kernel(&terms, c->start, c->totals, c->total_step);
}

static void fold_lines(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    call c = call_of(args, dimensions, steps, data);
    const rw_loop *loop = c.loop;
    if (add_by_kernel(&c))
        return;
    if (!(loop->flags & RW_LOOP_EXACT) || !loop->folds || !loop->folds->tree ||
        c.values.step != loop->dtypes[0]->itemsize) {
        fold_by_tree(&c);
        return;
    }
    for (int64_t line = 0; line < c.width; line++)
        loop->folds->tree(c.values.values + line * c.values.line_step, c.values.count,
                          c.totals + line * c.total_step);
    add_start(&c);
}

static void convert(const rw_loop *loop, intptr_t count, const char *from, intptr_t step,
                    char *to) {
    loop->function((char *[]){(char *)from, to}, &count,
                   (intptr_t[]){step, loop->dtypes[0]->itemsize}, loop->data);
}

/* The second attempt of overflow.h. */
static void add_scaled(const call *c, const rw_scaling *scaling, int64_t line) {
    _Alignas(RW_CACHE_LINE) char memory[EDGE_BYTES + PARTIAL_BYTES], spare[SCRATCH_BYTES],
        terms[SCRATCH_BYTES], total[RW_LARGEST_NUMBER];
    int64_t size = c->loop->dtypes[0]->itemsize, most = SCRATCH_BYTES / size;
    int64_t length = c->values.count, step = c->values.step;
    rw_partial partial =
        rw_partial_in(memory, c->loop, RW_TREE_BITS, rw_partial_capacity(RW_TREE_BITS, length));
    rw_partial_assume(&partial, 1, 0, 0);
    for (int64_t done = 0; done < length; done += most) {
        rw_tile tile = {terms, rw_min(most, length - done), size, 0};
        convert(&scaling->down, tile.count,
                c->values.values + line * c->values.line_step + done * step, step, terms);
        rw_tile_fold(&partial, &tile, &(rw_scratch){spare, most});
    }
    rw_partial_total(&partial, total, size);
    if (c->start) {
        convert(&scaling->down, 1, c->start, size, terms);
        rw_apply(c->loop, 1, terms, size, total, size, total, size);
    }
    convert(&scaling->up, 1, total, size, c->totals + line * c->total_step);
}

/* The thread's floating-point flags are clear at each call. */
static void sum_lines(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    call c = call_of(args, dimensions, steps, data);
    if (add_by_kernel(&c))
        return;
    fold_by_tree(&c);
    if (!fetestexcept(FE_OVERFLOW))
        return;
    rw_take_fp();
    rw_scaling scaling;
    rw_plan_scaling(c.loop->dtypes[0], c.values.count, &scaling);
    for (int64_t line = 0; line < c.width; line++)
        add_scaled(&c, &scaling, line);
}

static void fold_from_left(const call *c) {
    _Alignas(RW_CACHE_LINE) char running[SCRATCH_BYTES];
    int64_t size = c->loop->dtypes[0]->itemsize, most = SCRATCH_BYTES / size;
    rw_loop begin;
    rw_cast_loop(c->loop->dtypes[1], c->loop->dtypes[0], &begin); /* numbers always have one */
    for (int64_t line = 0; line < c->width; line += most) {
        call some = part_of(*c, line, rw_min(most, c->width - line));
        rw_tile_fold_left(&(rw_left_fold){c->loop, &begin, c->start, some.width, running},
                          &some.values, true, NULL);
        rw_copy_strided(some.totals, c->total_step, running, size, some.width, size);
    }
}

static void fold_lines_from_left(char **args, const intptr_t *dimensions, const intptr_t *steps,
                                 void *data) {
    call c = call_of(args, dimensions, steps, data);
    fold_from_left(&c);
}

/* With the second attempt of overflow.h, for just the lines that need it. */
static void multiply_lines(char **args, const intptr_t *dimensions, const intptr_t *steps,
                           void *data) {
    call c = call_of(args, dimensions, steps, data);
    unsigned retry_on = rw_product_exceptions(c.loop->dtypes[0]);
    fold_by_tree(&c);
    unsigned raised = rw_take_fp();
    if (raised & retry_on) {
        raised = 0;
        for (int64_t line = 0; line < c.width; line++) {
            call one = part_of(c, line, 1);
            fold_by_tree(&one);
            unsigned own = rw_take_fp();
            if (own & retry_on)
                fold_from_left(&one);
            raised |= own & retry_on ? rw_take_fp() : own;
        }
    }
    rw_restore_fp(raised);
}

static rw_loop_fn function_for(const rw_fold *fold) {
    if (fold->sequential)
        return fold_lines_from_left;
    if (!fold->retry_on)
        return fold_lines;
    return fold->is_sum ? sum_lines : multiply_lines;
}

rw_loop_fn rw_widening_sum(const rw_fold *fold, const rw_dtype *dtype) {
    const rw_loop *loop = fold->loop;
    bool adds = (loop->dtypes[0] == rw_int64 || loop->dtypes[0] == rw_uint64) &&
                !fold->sequential && loop->operation && !strcmp(loop->operation, "add");
    return adds ? RW_PICK_ISA(rw_wide_sums)->by_type[dtype->type] : NULL;
}

bool rw_row_loop(const rw_fold *fold, const rw_dtype *values, rw_loop *result) {
    const rw_loop *loop = fold->loop;
    const rw_dtype *dtype = loop->dtypes[0];
    *result = (rw_loop){function_for(fold),
                        (void *)loop,
                        fold->fp_name,
                        fold->start ? 2 : 1,
                        1,
                        loop->flags & (RW_LOOP_BUILTIN | RW_LOOP_QUIET | RW_LOOP_COSTLY),
                        .dtypes = {loop->dtypes[1], dtype, dtype},
                        .owner = loop->owner};
    if (fold->sequential && !(loop->folds && loop->folds->left))
        result->flags |= RW_LOOP_FOLDS_ACROSS;
    rw_loop_fn widening = rw_widening_sum(fold, values);
    if (widening) {
        result->function = widening;
        result->dtypes[0] = values;
    }
    return !fold->prepare && dtype->type != RW_TYPE_OPAQUE &&
           loop->dtypes[1]->type != RW_TYPE_OPAQUE && !(loop->flags & RW_LOOP_CAN_FAIL) &&
           (loop->flags & RW_LOOP_BUILTIN || loop->owner);
}
