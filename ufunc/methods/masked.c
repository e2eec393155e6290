/*
 * `reduce` with `where=`. If some value is neutral, it takes the place of the elements that are
 * left out. Otherwise each value is paired with a flag, and a wrapper skips those without it.
 */
#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/ops/fold/partial.h"
#include "core/ops/map/map.h"
#include "rankwise/view.h"
#include "ufunc/methods/reduce.h"

/* A pair is a value followed by its flag. */
static rw_status pair_dtype(const rw_dtype *value, const rw_dtype **result) {
    char name[RW_NAME_BYTES];
    snprintf(name, sizeof name, "flagged %lld/%lld", (long long)value->itemsize,
             (long long)value->alignment);
    return rw_dtype_opaque(name, rw_round_up(value->itemsize + 1, value->alignment),
                           value->alignment, result);
}

/* (value, flag) -> pair. `data` is the value's dtype. */
static void make_pairs(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    int64_t size = ((const rw_dtype *)data)->itemsize;
    for (intptr_t i = 0; i < dimensions[0]; i++) {
        memcpy(args[2] + i * steps[2], args[0] + i * steps[0], (size_t)size);
        args[2][i * steps[2] + size] = args[1][i * steps[1]];
    }
}

/* `data` is the loop on values. In a left fold the first pair always has its flag. */
static void fold_pairs(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    const rw_loop *loop = data;
    int64_t a_size = loop->dtypes[0]->itemsize, b_size = loop->dtypes[1]->itemsize;
    for (intptr_t i = 0; i < dimensions[0];) {
        const char *a = args[0] + i * steps[0], *b = args[1] + i * steps[1];
        char *out = args[2] + i * steps[2];
        intptr_t both = 0;
        while (i + both < dimensions[0] && a[both * steps[0] + a_size] &&
               b[both * steps[1] + b_size])
            out[both++ * steps[2] + a_size] = 1;
        if (both)
            rw_apply(loop, both, a, steps[0], b, steps[1], out, steps[2]);
        else
            memmove(out, b[b_size] ? b : a, (size_t)a_size + 1);
        i += both ? both : 1;
    }
}

static rw_status map_like(const rw_fold *fold, const rw_loop *loop, const rw_array *const *inputs,
                          const rw_array *model, rw_array **result) {
    rw_map_call call = {
        .operation = fold->operation, .loop = loop, .inputs = inputs, .model = model};
    return rw_map(&call, result);
}

static rw_status pair_up(const rw_fold *fold, const rw_dtype *dtype, const rw_array *values,
                         const rw_array *flags, rw_array **result) {
    rw_loop loop = {.function = make_pairs,
                    .data = (void *)dtype,
                    .name = fold->fp_name,
                    .nin = 2,
                    .nout = 1,
                    .flags = RW_LOOP_BUILTIN | RW_LOOP_QUIET,
                    .dtypes = {dtype, rw_bool}};
    rw_status status = pair_dtype(dtype, &loop.dtypes[2]);
    return status ? status
                  : map_like(fold, &loop, (const rw_array *[]){values, flags}, values, result);
}

static rw_status reduce_pairs(rw_status status, const rw_fold *fold, const rw_array *array,
                              const rw_array *where, const rw_array *start, rw_array **result) {
    const rw_loop *loop = fold->loop;
    rw_array *yes = NULL, *first = NULL, *pairs = NULL, *totals = NULL, *values = NULL;
    if (!status)
        status = rw_array_from_value(array->ctx, rw_bool, &(bool){true}, &yes);
    if (!status)
        status = pair_up(fold, loop->dtypes[0], start, yes, &first);
    if (!status)
        status = pair_up(fold, loop->dtypes[1], array, where, &pairs);
    rw_loop wrapper = {.function = fold_pairs,
                       .data = (void *)loop,
                       .name = loop->name,
                       .nin = 2,
                       .nout = 1,
                       .flags = loop->flags & (RW_LOOP_CAN_FAIL | RW_LOOP_SERIAL)};
    rw_fold paired = *fold;
    if (!status) {
        wrapper.dtypes[0] = wrapper.dtypes[2] = first->dtype;
        wrapper.dtypes[1] = pairs->dtype;
        paired.loop = &wrapper;
        paired.start = first->buffer->data;
    }
    status = rw_fold_reduce(status, &paired, pairs ? pairs : array, &totals);
    if (!status)
        status = rw_field(totals, loop->dtypes[0], 0, &values);
    if (!status)
        status = rw_astype(values, NULL, result);
    rw_array *made[] = {yes, first, pairs, totals, values};
    for (int k = 0; k < 5; k++)
        rw_array_free(made[k]);
    return status;
}

rw_status rw_reduce_where(rw_status status, const rw_fold *fold, const rw_array *array,
                          const rw_array *where, const void *filler, rw_array **result) {
    const rw_dtype *dtype = fold->loop->dtypes[0];
    rw_array *value = NULL, *filled = NULL;
    if (!status)
        status = rw_array_from_value(array->ctx, dtype, filler ? filler : fold->start, &value);
    if (filler) {
        rw_loop select;
        rw_select_loop(dtype, &select);
        if (!status)
            status =
                map_like(fold, &select, (const rw_array *[]){where, array, value}, array, &filled);
        status = rw_fold_reduce(status, fold, filled ? filled : array, result);
    } else {
        status = reduce_pairs(status, fold, array, where, value, result);
    }
    rw_array_free(value);
    rw_array_free(filled);
    return status;
}
