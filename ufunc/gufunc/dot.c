/*
 * A task makes a row of neighbouring sums. It reads either along each sum, in long leaves, or
 * across the row, in leaves of a few terms. Where the sums are few and long, tasks take chunks of
 * them, which are nodes of the tree.
 */
#include "ufunc/gufunc/dot.h"

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/exec/fp.h"
#include "core/exec/held.h"
#include "rankwise/context.h"

enum {
    LONG_LEAF = 4096,
    CHUNK = 4 * LONG_LEAF,
    FEW_SUMS = 4096,
    MOST_ACROSS = 2048,   /* sums in a row that is read across */
    ROW_REACH = 16 << 10, /* bytes of a factor under a row, which the next leaf may read again */
    SHORT = 32,           /* fewer elements than this do not pay for the call of a loop */
    MEDIUM = 128          /* up to this many terms, the top of a tree costs as much as its leaves */
};

static const _Alignas(RW_LARGEST_NUMBER) char zero[RW_LARGEST_NUMBER];

typedef struct job {
    rw_row_sums row;
    rw_loop_box box;
    int64_t length, chunk; /* the terms in a sum, and in a task */
    int64_t term_steps[2];
    int64_t chunk_step; /* from one chunk's totals to the next one's */
    rw_loop store;
    int64_t width, rows_per_line, rows;
    char *scratch;
    int64_t scratch_bytes; /* for each thread */
    unsigned *held;
} job;

static void run_task(void *data, int64_t task, int thread) {
    const job *work = data;
    const rw_loop_box *box = &work->box;
    int64_t chunk = task / work->rows, row = task % work->rows;
    int64_t column = row % work->rows_per_line * work->width;
    int64_t width = rw_min(work->width, box->extents[box->ndim - 1] - column);
    char *args[RW_MAX_ARGS];
    rw_loop_box_locate(box, row / work->rows_per_line, column, args);
    int64_t first = chunk * work->chunk;
    rw_terms factors[2];
    for (int k = 0; k < 2; k++)
        factors[k] = (rw_terms){args[k] + first * work->term_steps[k],
                                box->strides[k][box->ndim - 1], work->term_steps[k]};
    char *totals = rw_row_sums_run(&work->row, work->scratch + thread * work->scratch_bytes,
                                   factors, width, rw_min(work->chunk, work->length - first));
    intptr_t steps[] = {work->row.dot->work->itemsize, box->strides[2][box->ndim - 1]};
    work->store.function((char *[]){totals, args[2] + chunk * work->chunk_step}, &(intptr_t){width},
                         steps, work->store.data);
}

static int64_t stride_of_factors(const rw_loop_box *box, int axis) {
    return rw_max(rw_abs(box->strides[0][axis]), rw_abs(box->strides[1][axis]));
}

void rw_orient_sums(rw_row_sums *row, int64_t count, int64_t sum_stride, int64_t length,
                    int64_t term_stride) {
    const rw_dot *dot = row->dot;
    bool fused = dot->short_sums && !dot->factors[0].count && !dot->factors[1].count;
    row->across = rw_min(count, length) < SHORT ? count >= length : sum_stride < term_stride;
    row->across |= fused && count >= SHORT && length <= MEDIUM;
    row->leaf = fused ? RW_MOST_SHORT_TERMS : 1;
    if (!row->across)
        row->leaf = dot->short_sums ? LONG_LEAF : LONG_LEAF / 4;
}

/* Rows lie along the long axis that is closest in memory, or else along the longest. */
static void choose_direction(job *work) {
    rw_loop_box *box = &work->box;
    int best = box->ndim - 1;
    for (int axis = best - 1; axis >= 0; axis--)
        if (rw_min(box->extents[axis], box->extents[best]) < SHORT
                ? box->extents[axis] > box->extents[best]
                : stride_of_factors(box, axis) < stride_of_factors(box, best))
            best = axis;
    rw_orient_sums(&work->row, box->extents[best], stride_of_factors(box, best), work->length,
                   rw_max(rw_abs(work->term_steps[0]), rw_abs(work->term_steps[1])));
    rw_loop_box_move_last(box, best);
}

static int cut_rows(const rw_context *ctx, job *work, int64_t chunks) {
    int64_t sums = rw_product(work->box.ndim, work->box.extents), effort = 0;
    if (__builtin_mul_overflow(sums, rw_max(1, work->length), &effort))
        effort = INT64_MAX;
    int threads = rw_threads_for(ctx, effort / 2);
    int64_t extent = work->box.extents[work->box.ndim - 1], lines = sums / extent;
    int64_t widest = RW_SUMS_READ_ALONG;
    int64_t stride = stride_of_factors(&work->box, work->box.ndim - 1);
    if (work->row.across)
        widest = rw_min(work->row.leaf > 1 ? MOST_ACROSS : MOST_ACROSS / 4,
                        rw_max(SHORT, ROW_REACH / rw_max(1, stride)));
    int64_t cuts = rw_max(rw_divide_up(extent, widest), rw_divide_up(threads, lines * chunks));
    work->width = rw_divide_up(extent, cuts);
    if (work->row.across)
        work->width = rw_round_up(work->width, 8); /* whole vectors */
    work->rows_per_line = rw_divide_up(extent, work->width);
    work->rows = lines * work->rows_per_line;
    return threads;
}

static rw_status run_tasks(rw_context *ctx, job *work) {
    int64_t chunks = rw_max(1, rw_divide_up(work->length, work->chunk));
    choose_direction(work);
    int threads = cut_rows(ctx, work, chunks);
    work->scratch_bytes = rw_row_sums_reserve(&work->row, work->width, work->chunk);
    rw_memory memory = {0};
    rw_status status = rw_pool_take(ctx, threads * work->scratch_bytes, &memory);
    work->scratch = memory.data;
    if (!status)
        status = rw_parallel_holding(ctx, work->row.dot->name, work->held, threads,
                                     chunks * work->rows, run_task, work);
    rw_pool_give(ctx, &memory);
    return status;
}

/* The chunks' totals are then summed in the same way, with `total + 0` for a product. */
static rw_status run_in_chunks(rw_context *ctx, job *work, int64_t sums) {
    const rw_dot *dot = work->row.dot;
    rw_dot adding = {dot->name, dot->work, dot->add, .add = dot->add};
    int64_t chunks = rw_divide_up(work->length, CHUNK), step = adding.work->itemsize;
    rw_memory totals = {0};
    rw_status status = rw_pool_take(ctx, chunks * sums * step, &totals);
    if (status)
        return status;
    job second = {{.dot = &adding}, work->box, chunks, chunks, .term_steps = {sums * step, 0}};
    second.store = work->store;
    second.held = work->held;
    work->box.data[2] = second.box.data[0] = totals.data;
    second.box.data[1] = (char *)zero;
    for (int axis = work->box.ndim - 1; axis >= 0; step *= work->box.extents[axis--]) {
        work->box.strides[2][axis] = second.box.strides[0][axis] = step;
        second.box.strides[1][axis] = 0;
    }
    work->chunk = CHUNK;
    work->chunk_step = step;
    status = rw_cast_loop(adding.work, adding.work, &work->store);
    if (!status)
        status = run_tasks(ctx, work);
    if (!status)
        status = run_tasks(ctx, &second);
    rw_pool_give(ctx, &totals);
    return status;
}

static rw_status run_attempt(rw_context *ctx, const rw_dot *dot, const rw_loop_box *box,
                             int64_t length, const rw_loop *store, unsigned *held) {
    int64_t sums = rw_product(box->ndim, box->extents);
    if (!sums)
        return RW_OK;
    job work = {
        .row.dot = dot, .box = *box, .length = length, .chunk = rw_max(1, length), .store = *store};
    work.held = held;
    for (int k = 0; k < 2; k++)
        work.term_steps[k] = box->strides[k][box->ndim];
    rw_loop_box_simplify(&work.box);
    return sums <= FEW_SUMS && length > CHUNK ? run_in_chunks(ctx, &work, sums)
                                              : run_tasks(ctx, &work);
}

void rw_scale_dot(rw_dot *dot, int64_t length, rw_scaling *scaling) {
    rw_plan_scaling(dot->work, length, scaling);
    dot->factors[0].steps[dot->factors[0].count++] = scaling->down;
}

unsigned rw_dot_exceptions(unsigned first, unsigned scaled) {
    return (first & RW_FP_UNDERFLOW) | (scaled & RW_FP_OVERFLOW) | (first & scaled);
}

rw_status rw_dot_retry(rw_context *ctx, const rw_dot *dot, const rw_loop_box *box, int64_t length,
                       unsigned *raised) {
    rw_dot scaled = *dot;
    rw_scaling scaling;
    rw_scale_dot(&scaled, length, &scaling);
    unsigned again = 0;
    rw_status status = run_attempt(ctx, &scaled, box, length, &scaling.up, &again);
    *raised = rw_dot_exceptions(*raised, again);
    return status;
}

rw_status rw_dot_run(rw_context *ctx, const rw_dot *dot, const rw_loop_box *box, int64_t length,
                     const rw_dtype *stored) {
    rw_loop store;
    rw_status status = rw_cast_loop(dot->work, stored, &store);
    if (status)
        return status;
    if (dot->held || !rw_dot_can_overflow(dot) || stored != dot->work)
        return run_attempt(ctx, dot, box, length, &store, dot->held);
    unsigned raised = 0;
    status = run_attempt(ctx, dot, box, length, &store, &raised);
    if (!status && raised & RW_FP_OVERFLOW)
        status = rw_dot_retry(ctx, dot, box, length, &raised);
    rw_note_fp(ctx, dot->name, raised);
    return status;
}
