#include "ufunc/gufunc/box.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/held.h"
#include "ufunc/dispatch/signature.h"

/* The cost of a user's loop is unknown, so this is a low guess. */
enum { WORK_PER_ELEMENT = 8, SHORT_ROW = 16 };

static bool continues(const rw_loop_box *box, int outer, int inner) {
    for (int k = 0; k < box->nargs; k++)
        if (box->strides[k][outer] != box->extents[inner] * box->strides[k][inner])
            return false;
    return true;
}

void rw_loop_box_simplify(rw_loop_box *box) {
    int last = -1;
    for (int axis = 0; axis < box->ndim; axis++) {
        int64_t extent = box->extents[axis];
        if (extent == 1)
            continue;
        if (last >= 0 && continues(box, last, axis))
            box->extents[last] *= extent;
        else
            box->extents[++last] = extent;
        for (int k = 0; k < box->nargs; k++)
            box->strides[k][last] = box->strides[k][axis];
    }
    if (last < 0) {
        box->extents[++last] = 1;
        for (int k = 0; k < box->nargs; k++)
            box->strides[k][last] = 0;
    }
    box->ndim = last + 1;
}

static void rotate(int64_t *values, int count) {
    int64_t first = values[0];
    memmove(values, values + 1, (size_t)(count - 1) * sizeof *values);
    values[count - 1] = first;
}

void rw_loop_box_move_last(rw_loop_box *box, int axis) {
    rotate(box->extents + axis, box->ndim - axis);
    for (int k = 0; k < box->nargs; k++)
        rotate(box->strides[k] + axis, box->ndim - axis);
}

void rw_loop_box_locate(const rw_loop_box *box, int64_t row, int64_t column, char **args) {
    int last = box->ndim - 1;
    for (int k = 0; k < box->nargs; k++)
        args[k] = box->data[k] + column * box->strides[k][last];
    for (int axis = last - 1; axis >= 0; row /= box->extents[axis--])
        for (int k = 0; k < box->nargs; k++)
            args[k] += row % box->extents[axis] * box->strides[k][axis];
}

typedef struct job {
    const rw_loop *loop;
    const rw_loop_box *box;
    const rw_cores *cores;
    int64_t size, shares;
} job;

static void run_share(void *data, int64_t share, int thread) {
    (void)thread;
    const job *work = data;
    const rw_loop_box *box = work->box;
    const rw_cores *cores = work->cores;
    intptr_t dimensions[1 + RW_MAX_CORE_NAMES], steps[RW_MAX_ARGS * (1 + RW_MAX_CORE_DIMS)];
    memcpy(dimensions + 1, cores->sizes, (size_t)cores->ndims * sizeof *dimensions);
    memcpy(steps + box->nargs, cores->steps, (size_t)cores->nsteps * sizeof *steps);
    for (int k = 0; k < box->nargs; k++)
        steps[k] = box->strides[k][box->ndim - 1];
    int64_t width = box->extents[box->ndim - 1];
    int64_t end = rw_share_start(work->size, work->shares, share + 1);
    for (int64_t at = rw_share_start(work->size, work->shares, share); at < end;) {
        char *args[RW_MAX_ARGS];
        rw_loop_box_locate(box, at / width, at % width, args);
        dimensions[0] = rw_min(end - at, width - at % width);
        at += dimensions[0];
        work->loop->function(args, dimensions, steps, work->loop->data);
    }
}

static int64_t work_of(int64_t size, const rw_cores *cores) {
    double work = (double)size * WORK_PER_ELEMENT;
    for (int dim = 0; dim < cores->ndims; dim++)
        work *= (double)rw_max(1, cores->sizes[dim]);
    return work < 0x1p62 ? (int64_t)work : INT64_MAX;
}

rw_status rw_loop_box_run(rw_context *ctx, const char *operation, const rw_loop *loop,
                          rw_loop_box *box, const rw_cores *cores, unsigned *held) {
    int64_t size = rw_product(box->ndim, box->extents);
    if (!size)
        return RW_OK;
    rw_loop_box_simplify(box);
    int last = box->ndim - 1;
    if (last > 0 && box->extents[last] < rw_min(SHORT_ROW, box->extents[last - 1]))
        rw_loop_box_move_last(box, last - 1);
    int threads = loop->flags & RW_LOOP_SERIAL ? 1 : rw_threads_for(ctx, work_of(size, cores));
    job work = {loop, box, cores, size, rw_min(threads, size)};
    return rw_parallel_holding(ctx, operation, held, threads, work.shares, run_share, &work);
}
