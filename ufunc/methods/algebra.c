/*
 * The samples come from the operand, since values of our own might be outside the loop's domain:
 * an operator may index a table with them.
 */
#include "ufunc/methods/algebra.h"

#include <math.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/base/record.h"
#include "core/comm/comm.h"
#include "core/exec/parallel.h"
#include "core/graph/reader.h"
#include "rankwise/context.h"

enum { SAMPLES = 16, TRIALS = 48, LARGEST_ELEMENT = 64 << 10 };

/* The rows of one table, with a column for each trial. */
enum { A, B, C, AB, BC, AB_C, A_BC, BA, ROWS };

typedef struct trials {
    const rw_dtype *dtype;
    int64_t row_bytes;
    char *rows;
    bool rounds; /* the dtype has floats */
} trials;

/* The number, in this rank's block of `array`, of element `flat` of `model`, or -1. */
static int64_t own_element(const rw_array *array, const rw_array *model, int64_t flat) {
    int64_t number = 0, step = 1;
    for (int axis = array->ndim - 1, other = model->ndim - 1; axis >= 0; axis--, other--) {
        int64_t index = array->shape[axis] == 1 ? 0 : flat % model->shape[other];
        flat /= model->shape[other];
        index -= rw_local_start(array, axis);
        if (index < 0 || index >= rw_local_extent(array, axis))
            return -1;
        number += index * step;
        step *= rw_local_extent(array, axis);
    }
    return number;
}

/* Fills in those samples that this rank has. A pending array stays pending. */
static rw_status read_samples(const rw_array *array, const rw_array *model, const rw_dtype *dtype,
                              char *samples) {
    int64_t size = rw_array_size(model);
    rw_reader reader;
    rw_status status = rw_reader_open_to_peek(array, dtype, &reader);
    if (!status)
        status = rw_reader_prepare(&reader, 1, 1);
    reader.held = &(unsigned){0};
    rw_begin_loops();
    for (int64_t i = 0; i < SAMPLES && !status; i++) {
        /* Not at even steps, which would meet one phase of periodic data. */
        uint64_t place = size <= SAMPLES ? (uint64_t)i : rw_hash(1, (uint64_t)i) >> 8;
        int64_t number = own_element(array, model, (int64_t)(place % (uint64_t)size));
        if (number >= 0)
            memcpy(samples + i * dtype->itemsize, rw_reader_read(&reader, 0, number, 1),
                   (size_t)dtype->itemsize);
    }
    rw_status outcome = rw_end_loops(array->ctx, NULL);
    rw_reader_close(&reader, "cast");
    return status ? status : outcome;
}

/* Each sample is zero but on one rank, so a sum shares them. */
static rw_status share_samples(const rw_array *array, char *samples, int64_t itemsize) {
    return rw_is_split(array) ? rw_comm_allreduce(array->ctx, RW_CONTROL_SUM, (int64_t *)samples,
                                                  (int)(SAMPLES * itemsize / 8))
                              : RW_OK;
}

static char *cell(const trials *t, int row, int trial) {
    return t->rows + row * t->row_bytes + trial * t->dtype->itemsize;
}

static double load_part(const rw_dtype *dtype, const char *from) {
    _Alignas(RW_LARGEST_NUMBER) char aligned[RW_LARGEST_NUMBER];
    double value = 0;
    rw_loop cast;
    memcpy(aligned, from, (size_t)dtype->itemsize);
    if (!rw_cast_loop(dtype, rw_float64, &cast))
        cast.function((char *[]){aligned, (char *)&value}, &(intptr_t){1},
                      (intptr_t[]){dtype->itemsize, sizeof value}, cast.data);
    return value;
}

/* By far more than rounding would explain, even after cancellation. */
static bool floats_differ(const trials *t, const rw_dtype *dtype, const char *at, int x, int y) {
    double values[ROWS], scale = 0;
    for (int row = 0; row < ROWS; row++) {
        values[row] = load_part(dtype, at + row * t->row_bytes);
        scale = fmax(scale, fabs(values[row]));
    }
    return fabs(values[x] - values[y]) > scale * (dtype == rw_float64 ? 0x1p-13 : 0x1p-7);
}

/* Compares the field at `at` in row A between rows `x` and `y`. Opaque bytes tell nothing. */
static bool differ(trials *t, const rw_dtype *dtype, const char *at, int x, int y) {
    bool found = false;
    for (int k = 0; k < dtype->member_count; k++) {
        const rw_member *member = &dtype->members[k];
        for (int64_t byte = 0; byte < rw_member_bytes(member); byte += member->dtype->itemsize)
            found |= differ(t, member->dtype, at + member->offset + byte, x, y);
    }
    if (dtype->type == RW_TYPE_OPAQUE)
        return found;
    if (dtype->kind == 'c') {
        const rw_dtype *part = rw_dtype_from_kind('f', dtype->itemsize / 2);
        return differ(t, part, at, x, y) || differ(t, part, at + part->itemsize, x, y);
    }
    t->rounds |= dtype->kind == 'f';
    return dtype->kind == 'f'
               ? floats_differ(t, dtype, at, x, y)
               : memcmp(at + x * t->row_bytes, at + y * t->row_bytes, (size_t)dtype->itemsize) != 0;
}

/* Rounding may now and then tip a comparison inside the loop. */
static bool breaks_law(trials *t, int x, int y) {
    int count = 0;
    for (int trial = 0; trial < TRIALS; trial++)
        count += differ(t, t->dtype, cell(t, A, trial), x, y);
    return count > (t->rounds ? TRIALS / 8 : 0);
}

static void apply(const rw_loop *loop, const trials *t, int first, int second, int result) {
    intptr_t size = t->dtype->itemsize;
    loop->function((char *[]){cell(t, first, 0), cell(t, second, 0), cell(t, result, 0)},
                   &(intptr_t){TRIALS}, (intptr_t[]){size, size, size}, loop->data);
}

/* A loop that fails shows nothing: the fold may never make the same call. */
static rw_algebra find_algebra(rw_context *ctx, const rw_loop *loop, trials *t, const char *samples,
                               const char *picked) {
    int64_t usable[SAMPLES], count = 0, size = t->dtype->itemsize;
    for (int i = 0; i < SAMPLES; i++)
        if (!picked || picked[i])
            usable[count++] = i;
    if (!count)
        return RW_COMMUTATIVE;
    for (int trial = 0; trial < TRIALS; trial++)
        for (int row = A; row <= C; row++) {
            uint64_t choice = (rw_hash(2, (uint64_t)trial * ROWS + row) >> 8) % (uint64_t)count;
            memcpy(cell(t, row, trial), samples + usable[choice] * size, (size_t)size);
        }
    rw_begin_loops();
    apply(loop, t, A, B, AB);
    apply(loop, t, B, C, BC);
    apply(loop, t, B, A, BA);
    if (rw_end_loops(ctx, NULL))
        return RW_COMMUTATIVE;
    rw_begin_loops();
    apply(loop, t, AB, C, AB_C);
    apply(loop, t, A, BC, A_BC);
    rw_algebra found = breaks_law(t, AB_C, A_BC) ? RW_SEQUENTIAL
                       : breaks_law(t, AB, BA)   ? RW_ASSOCIATIVE
                                                 : RW_COMMUTATIVE;
    return rw_end_loops(ctx, NULL) ? RW_COMMUTATIVE : found;
}

static rw_status run_trials(const char *operation, const rw_loop *loop, const rw_array *values,
                            const rw_array *where, rw_algebra *found) {
    rw_context *ctx = values->ctx;
    const rw_dtype *dtype = loop->dtypes[0];
    bool collective = rw_is_split(values) || (where && rw_is_split(where));
    trials t = {.dtype = dtype, .row_bytes = rw_round_up(TRIALS * dtype->itemsize, RW_CACHE_LINE)};
    _Alignas(int64_t) char picked[SAMPLES] = {0};
    char *samples = NULL;
    rw_memory memory = {0};
    rw_status status = rw_pool_take(ctx, (ROWS + 1) * t.row_bytes, &memory);
    if (!status) {
        t.rows = memset(memory.data, 0, (size_t)((ROWS + 1) * t.row_bytes));
        samples = cell(&t, ROWS, 0);
        status = read_samples(values, values, dtype, samples);
    }
    if (!status && where)
        status = read_samples(where, values, rw_bool, picked);
    if (collective)
        status = rw_agree(ctx, status, operation, rw_array_fingerprint(dtype->hash, values));
    if (!status)
        status = share_samples(values, samples, dtype->itemsize);
    if (!status && where)
        status = share_samples(where, picked, 1);
    if (!status)
        *found = find_algebra(ctx, loop, &t, samples, where ? picked : NULL);
    rw_pool_give(ctx, &memory);
    /* A loop that draws, or knows its rank, may have shown the ranks different things. */
    int64_t least = *found;
    if (!status && collective)
        status = rw_comm_allreduce(ctx, RW_CONTROL_MIN, &least, 1);
    *found = (rw_algebra)least;
    return status;
}

rw_status rw_test_algebra(const char *operation, const rw_ufunc *ufunc, const rw_loop *loop,
                          const rw_array *values, const rw_array *where, rw_algebra *result) {
    const rw_dtype *dtype = loop->dtypes[0];
    bool comparable = dtype->type != RW_TYPE_OPAQUE || dtype->member_count;
    *result = ufunc->algebra;
    if (!ufunc->is_users || ufunc->algebra == RW_SEQUENTIAL || !comparable || !dtype->itemsize ||
        dtype->itemsize > LARGEST_ELEMENT || !rw_array_size(values))
        return RW_OK;
    rw_algebra found = RW_COMMUTATIVE;
    rw_status status = run_trials(operation, loop, values, where, &found);
    if (status || found >= ufunc->algebra)
        return status;
    *result = found;
    if (!ufunc->claims_algebra)
        return RW_OK;
    bool swaps = found == RW_ASSOCIATIVE;
    return rw_fail(RW_ERR_VALUE, "%s: %s differ for some of these values; declare %s as %s",
                   operation, swaps ? "f(a, b) and f(b, a)" : "f(f(a, b), c) and f(a, f(b, c))",
                   ufunc->name, swaps ? "associative, not commutative" : "sequential");
}

rw_status rw_choose_grouping(const rw_ufunc *ufunc, const rw_array *values, const rw_array *where,
                             rw_fold *fold) {
    rw_algebra algebra = RW_SEQUENTIAL;
    rw_status status = rw_test_algebra(fold->operation, ufunc, fold->loop, values, where, &algebra);
    if (!status && algebra != RW_COMMUTATIVE && fold->axes & (fold->axes - 1))
        return rw_fail(RW_ERR_VALUE,
                       "%s: reduction operation '%s' is not reorderable, so at most one axis may "
                       "be specified",
                       fold->operation, ufunc->name);
    fold->sequential = algebra == RW_SEQUENTIAL;
    return status;
}
