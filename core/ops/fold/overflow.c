#include "core/ops/fold/overflow.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "core/exec/copy.h"
#include "core/exec/fp.h"
#include "core/ops/fold/partial.h"
#include "rankwise/context.h"

enum {
    FEW_TOTALS = 512,
    MARK = 0xFF, /* in every byte: a NaN of any float dtype */
    MARKING_BATCH = 64,
    LARGEST_MARKED =
        3 * RW_LARGEST_NUMBER /* a complex long double, with the flag of a masked reduction */
};

static int64_t parts_of(const rw_dtype *dtype) { return dtype->kind == 'c' ? 2 : 1; }

static bool has_float_parts(const rw_dtype *dtype) {
    return dtype->itemsize == parts_of(dtype) * (int64_t)sizeof(float);
}

static double load_part(bool is_float, const char *parts, int64_t index) {
    return is_float ? ((const float *)parts)[index] : ((const double *)parts)[index];
}

static void store_part(bool is_float, char *parts, int64_t index, double value) {
    if (is_float)
        ((float *)parts)[index] = (float)value;
    else
        ((double *)parts)[index] = value;
}

bool rw_sum_may_have_overflowed(const rw_array *totals) {
    int64_t count = rw_array_size(totals);
    if (count > FEW_TOTALS)
        return true;
    bool is_float = has_float_parts(totals->dtype);
    for (int64_t i = 0; i < count * parts_of(totals->dtype); i++)
        if (!isfinite(load_part(is_float, totals->buffer->data, i)))
            return true;
    return false;
}

/* Which parts of an infinite complex product are NaN depends on the order. */
unsigned rw_product_exceptions(const rw_dtype *dtype) {
    return RW_FP_OVERFLOW | RW_FP_UNDERFLOW | (dtype->kind == 'c' ? RW_FP_INVALID : 0);
}

void rw_restore_fp(unsigned raised) {
    if (raised)
        fesetexcept((raised & RW_FP_DIVIDE ? FE_DIVBYZERO : 0) |
                    (raised & RW_FP_OVERFLOW ? FE_OVERFLOW : 0) |
                    (raised & RW_FP_UNDERFLOW ? FE_UNDERFLOW : 0) |
                    (raised & RW_FP_INVALID ? FE_INVALID : 0));
}

/* Terms that would underflow are dropped, quietly: a sum that overflowed has far larger errors. */
static void scale_down(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    const rw_scaling *scaling = data;
    const rw_dtype *dtype = scaling->down.dtypes[0];
    bool is_float = has_float_parts(dtype);
    double least = (is_float ? FLT_MIN : DBL_MIN) / scaling->factor;
    for (intptr_t i = 0; i < dimensions[0]; i++)
        for (int64_t part = 0; part < parts_of(dtype); part++) {
            double term = load_part(is_float, args[0] + i * steps[0], part);
            /* Without `volatile`, Clang multiplies before it tests the condition. */
            volatile double kept = isless(fabs(term), least) ? 0 : term;
            store_part(is_float, args[1] + i * steps[1], part, kept * scaling->factor);
        }
}

/* A NaN is no improvement, and may come from an infinity times a factor that was dropped. */
static void scale_up(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    const rw_scaling *scaling = data;
    const rw_dtype *dtype = scaling->up.dtypes[0];
    bool is_float = has_float_parts(dtype);
    for (intptr_t i = 0; i < dimensions[0]; i++)
        for (int64_t part = 0; part < parts_of(dtype); part++) {
            char *total = args[1] + i * steps[1];
            double scaled = load_part(is_float, args[0] + i * steps[0], part);
            if (!isfinite(load_part(is_float, total, part)) && !isnan(scaled))
                store_part(is_float, total, part, scaled / scaling->factor);
        }
}

void rw_plan_scaling(const rw_dtype *dtype, int64_t terms, rw_scaling *result) {
    /* One more term for the start, and as much again for rounding. */
    result->factor = ldexp(1, -(ilogb((double)terms + 1) + 2));
    result->down = result->up = (rw_loop){.data = result,
                                          .name = "scale",
                                          .nin = 1,
                                          .nout = 1,
                                          .flags = RW_LOOP_BUILTIN,
                                          .dtypes = {dtype, dtype}};
    result->down.function = scale_down;
    result->down.flags |= RW_LOOP_QUIET;
    result->up.function = scale_up;
}

unsigned rw_unscale_totals(const rw_scaling *scaling, const rw_array *scaled, rw_array *totals) {
    intptr_t count = rw_local_shape(totals, NULL), size = totals->dtype->itemsize;
    rw_take_fp();
    scale_up((char *[]){scaled->buffer->data, totals->buffer->data}, &count,
             (intptr_t[]){size, size}, scaling->up.data);
    return rw_take_fp() & RW_FP_OVERFLOW;
}

void rw_scale_sum(const rw_fold *sum, int64_t terms, rw_scaled_sum *result) {
    rw_plan_scaling(sum->loop->dtypes[0], terms, &result->scaling);
    result->fold = *sum;
    result->fold.prepare = &result->scaling.down;
    if (!sum->start)
        return;
    scale_down((char *[]){(char *)sum->start, result->start}, &(intptr_t){1}, (intptr_t[]){0, 0},
               &result->scaling);
    result->fold.start = result->start;
}

static bool is_mark(const char *value, int64_t size) {
    for (int64_t byte = 0; byte < size; byte++)
        if ((unsigned char)value[byte] != MARK)
            return false;
    return true;
}

static bool raises(const rw_fold *fold, int64_t count, const char *a, const char *b,
                   const intptr_t *steps, char *results) {
    rw_apply(fold->loop, count, a, steps[0], b, steps[1], results, fold->loop->dtypes[0]->itemsize);
    return rw_take_fp() & fold->retry_on;
}

/* `data` is the fold without marks. */
static void apply_marking(char **args, const intptr_t *dimensions, const intptr_t *steps,
                          void *data) {
    const rw_fold *fold = data;
    int64_t size = fold->loop->dtypes[0]->itemsize;
    _Alignas(RW_LARGEST_NUMBER) char results[MARKING_BATCH * LARGEST_MARKED];
    const char *a = args[0], *b = args[1];
    char *out = args[2];
    for (int64_t left = dimensions[0]; left > 0; left -= MARKING_BATCH) {
        int64_t count = rw_min(left, MARKING_BATCH);
        bool any_raised = raises(fold, count, a, b, steps, results);
        for (int64_t i = 0; i < count; i++, a += steps[0], b += steps[1], out += steps[2]) {
            char *result = results + i * size;
            if (is_mark(a, size) || is_mark(b, size) ||
                (any_raised && raises(fold, 1, a, b, steps, result)))
                memset(out, MARK, (size_t)size);
            else
                memcpy(out, result, (size_t)size);
        }
    }
}

void rw_mark_exceptions(const rw_fold *fold, rw_marking_fold *result) {
    result->loop = *fold->loop;
    result->loop.function = apply_marking;
    result->loop.data = (void *)fold;
    result->loop.folds = NULL;
    result->loop.operation = NULL;
    result->fold = *fold;
    result->fold.loop = &result->loop;
}

void rw_replace_marked_lines(rw_array *marked, const rw_array *replacement, int64_t outer,
                             int64_t length, int64_t inner) {
    int64_t size = marked->dtype->itemsize, step = inner * size;
    for (int64_t line = 0; line < outer * inner; line++) {
        int64_t offset = line / inner * length * step + line % inner * size, position = 0;
        char *values = marked->buffer->data + offset;
        while (position < length && !is_mark(values + position * step, size))
            position++;
        if (position < length)
            rw_copy_strided(values, step, replacement->buffer->data + offset, step, length, size);
    }
}
