/* A loop over local arrays, for code that Numba compiles: any thread, no GIL and no context. */
#include "pybind/src/loops/loops.h"

/* The analyser cannot know that 0 < nin < nargs. NOLINTBEGIN(clang-analyzer-core.*) */

typedef struct box {
    int ndim, nargs;
    intptr_t extents[RW_MAX_DIMS], itemsizes[RW_MAX_ARGS];
    char *data[RW_MAX_ARGS];
    intptr_t strides[RW_MAX_DIMS][RW_MAX_ARGS];
} box;

enum { ADDRESS, ITEMSIZE, NDIM, EXTENTS };

static const intptr_t *next_operand(const intptr_t *operand) {
    return operand + EXTENTS + 2 * operand[NDIM];
}

/* The last operand is an output, and gives the shape. False if another does not broadcast to it. */
static bool read_box(const intptr_t *operand, int nin, box *all) {
    const intptr_t *last = operand;
    for (int k = 1; k < all->nargs; k++)
        last = next_operand(last);
    all->ndim = (int)last[NDIM];
    for (int k = 0; k < all->nargs; k++, operand = next_operand(operand)) {
        intptr_t missing = all->ndim - operand[NDIM];
        if (missing < 0 || (missing && k >= nin))
            return false;
        memcpy(&all->data[k], &operand[ADDRESS], sizeof *all->data);
        all->itemsizes[k] = operand[ITEMSIZE];
        for (int axis = 0; axis < all->ndim; axis++) {
            intptr_t extent = axis < missing ? 1 : operand[EXTENTS + axis - missing];
            all->extents[axis] = last[EXTENTS + axis];
            if (extent != all->extents[axis] && (extent != 1 || k >= nin))
                return false;
            all->strides[axis][k] =
                extent == 1 ? 0 : operand[EXTENTS + operand[NDIM] + axis - missing];
        }
    }
    return true;
}

static bool collide(const box *all, int input, int output) {
    intptr_t low[2], high[2];
    bool same = all->data[input] == all->data[output];
    for (int side = 0; side < 2; side++) {
        int k = side ? output : input;
        low[side] = (intptr_t)all->data[k];
        high[side] = low[side] + all->itemsizes[k];
        for (int axis = 0; axis < all->ndim; axis++) {
            intptr_t reach = all->strides[axis][k] * (all->extents[axis] - 1);
            *(reach < 0 ? &low[side] : &high[side]) += reach;
            same &= all->strides[axis][input] == all->strides[axis][output];
        }
    }
    return !same && low[0] < high[1] && low[1] < high[0];
}

/* Joins the last axis with those before it for as long as every operand allows. */
static intptr_t take_row(box *all, intptr_t *steps) {
    intptr_t length = 1;
    memcpy(steps, all->itemsizes, sizeof all->itemsizes);
    for (; all->ndim; length *= all->extents[--all->ndim]) {
        const intptr_t *strides = all->strides[all->ndim - 1];
        if (all->extents[all->ndim - 1] == 1)
            continue;
        for (int k = 0; k < all->nargs; k++) {
            if (length == 1)
                steps[k] = strides[k];
            else if (strides[k] != steps[k] * length)
                return length;
        }
    }
    return length;
}

/* Moves `all->data` to the next row. False after the last. */
static bool next_row(box *all, intptr_t *index) {
    for (int axis = all->ndim - 1; axis >= 0; axis--) {
        bool wraps = ++index[axis] == all->extents[axis];
        for (int k = 0; k < all->nargs; k++)
            all->data[k] += all->strides[axis][k] * (wraps ? 1 - index[axis] : 1);
        if (!wraps)
            return true;
        index[axis] = 0;
    }
    return false;
}

/* The box is not empty, and is used up. */
static rw_status run_rows(rw_loop_fn loop, void *data, box *all) {
    intptr_t steps[RW_MAX_ARGS], length = take_row(all, steps), index[RW_MAX_DIMS] = {0};
    rw_status status = RW_OK;
    do {
        char *args[RW_MAX_ARGS];
        memcpy(args, all->data, sizeof args);
        status = rw_loop_run(loop, args, &length, steps, data);
    } while (!status && next_row(all, index));
    return status;
}

static void copy_loop(char **args, const intptr_t *dimensions, const intptr_t *steps, void *size) {
    for (intptr_t i = 0; i < dimensions[0]; i++)
        memcpy(args[1] + i * steps[1], args[0] + i * steps[0], *(const size_t *)size);
}

/* Points input `k` at a copy, which the caller frees. NULL without memory. */
static char *detach(box *all, int k) {
    intptr_t size = all->itemsizes[k], bytes = size;
    box pair = {.ndim = all->ndim, .nargs = 2, .itemsizes = {size, size}, .data = {all->data[k]}};
    for (int axis = all->ndim - 1; axis >= 0; axis--) {
        pair.strides[axis][0] = all->strides[axis][k];
        pair.extents[axis] = all->strides[axis][k] ? all->extents[axis] : 1;
        pair.strides[axis][1] = all->strides[axis][k] = all->strides[axis][k] ? bytes : 0;
        bytes *= pair.extents[axis];
    }
    all->data[k] = pair.data[1] = PyMem_RawMalloc((size_t)bytes);
    if (all->data[k])
        run_rows(copy_loop, &size, &pair);
    return all->data[k];
}

/* Raises `type`, or with NULL the library's latest failure. */
static int fail(PyObject *type, const char *message, rw_status status) {
    PyGILState_STATE gil = PyGILState_Ensure();
    if (type)
        PyErr_SetString(type, message);
    else
        rwpy_raise(status);
    PyGILState_Release(gil);
    return -1;
}

int rwpy_walk(rw_loop_fn loop, void *data, intptr_t nin, intptr_t nargs, const intptr_t *operands) {
    box all = {.nargs = (int)nargs};
    if (!read_box(operands, (int)nin, &all))
        return fail(PyExc_ValueError, "the ufunc's operands could not be broadcast together", 0);
    for (int axis = 0; axis < all.ndim; axis++)
        if (!all.extents[axis])
            return 0;
    char *copies[RW_MAX_ARGS] = {0};
    int outcome = 0;
    for (int input = 0; input < nin; input++)
        for (int output = (int)nin; output < nargs && !outcome && !copies[input]; output++)
            if (collide(&all, input, output) && !(copies[input] = detach(&all, input)))
                outcome =
                    fail(PyExc_MemoryError, "cannot copy an input that an output overlaps", 0);
    rw_status status = outcome ? RW_OK : run_rows(loop, data, &all);
    for (int input = 0; input < nin; input++)
        if (copies[input])
            PyMem_RawFree(copies[input]);
    return status ? fail(NULL, NULL, status) : outcome;
}
/* NOLINTEND(clang-analyzer-core.*) */
