/*
 * A program: a short list of loops that run one after another on each tile of a box of elements.
 *
 * Values are numbered and assigned once. Loads and steps make them, and stores write them out. A
 * value that never touches memory lives in a buffer of one tile, which stays in the L1 cache.
 */
#ifndef RW_CORE_EXEC_PROGRAM_H
#define RW_CORE_EXEC_PROGRAM_H

#include "core/base/context.h"
#include "core/exec/loop.h"
#include "core/kernels/formula.h"
#include "rankwise/array.h"

enum { RW_MAX_STEPS = 64, RW_MAX_ACCESSES = 56, RW_MAX_VALUES = 144, RW_NO_VALUE = -1 };

typedef enum rw_access_kind {
    RW_ACCESS_MEMORY,
    RW_ACCESS_COUNTER,      /* yields, as int64, the offset that it would have read from */
    RW_ACCESS_CALLER_BUFFER /* contiguous memory that is given anew to each rw_worker_run */
} rw_access_kind;

/* A load or a store. */
typedef struct rw_data_access {
    rw_access_kind kind;
    int value;
    char *data;
    int64_t origin; /* a counter's first number */
    int64_t itemsize;
    /* Set by rw_program_finish: */
    bool direct;    /* a store that the last step writes to by itself */
    bool streaming; /* a store that bypasses the cache */
    bool periodic;  /* a load that is the same in every row */
    bool unaligned; /* it may be unaligned, like a packed record's field, so loops get a copy */
    int64_t span;   /* the last stride holds within each block of this many elements */
    int64_t gather_offset; /* where in a worker's scratch its tile is gathered */
    int64_t strides[RW_MAX_DIMS];
} rw_data_access;

typedef struct rw_step {
    rw_loop_fn function;
    void *data;
    const char *name;
    unsigned flags;   /* of the loop */
    unsigned watched; /* the floating-point exceptions to report */
    bool deferred;    /* left pending by an earlier call */
    int nin, nargs;
    uint8_t values[RW_MAX_ARGS];
} rw_step;

typedef struct rw_program {
    int ndim;
    int nloads, nstores, nsteps, nvalues;
    int mask;         /* a loaded bool value that picks the elements to work on, or RW_NO_VALUE */
    unsigned flags;   /* those of all its loops together */
    unsigned watched; /* those of all its steps together */
    int64_t cost;     /* work per element, in the units of rw_threads_for */
    /* Set by rw_program_finish: */
    int64_t size, tile, scratch_bytes, picks;
    int watched_steps;
    bool exceeds_cache; /* its loads are too large for the cache */
    bool prefetch;      /* each tile prefetches a later one */
    bool fast_path;     /* its tiles need nothing but built-in steps and stores */
    bool overwrites;    /* a store goes to the memory of a load */
    bool transposed;    /* a load's neighbours in memory lie along the last axis but one */
    const rw_formula_kernel *formula; /* if its `instructions` can replace the steps */
    int64_t shape[RW_MAX_DIMS];
    int64_t itemsizes[RW_MAX_VALUES];
    int64_t scratch_offsets[RW_MAX_VALUES]; /* where in a worker's scratch a step's result lives */
    rw_step steps[RW_MAX_STEPS];
    rw_instruction instructions[3 * RW_MAX_STEPS + 1];
    rw_data_access stores[RW_MAX_ARGS];
    rw_data_access loads[RW_MAX_ACCESSES];
} rw_program;

/* Building. The caller keeps within the limits above. Strides are in bytes, one per axis. */
void rw_program_start(rw_program *program, int ndim, const int64_t *shape);
int rw_program_load(rw_program *program, const char *data, const int64_t *strides,
                    int64_t itemsize);
int rw_program_count(rw_program *program, int64_t origin, const int64_t *strides);
/* Returns the first of the loop's results, which are numbered consecutively. */
int rw_program_step(rw_program *program, const rw_loop *loop, const int *inputs, unsigned watched,
                    bool deferred);
/* The memory must either not overlap a load's, or be exactly the same. */
void rw_program_store(rw_program *program, int value, char *data, const int64_t *strides);
void rw_program_store_caller_buffer(rw_program *program, int value);

/*
 * Plans the run. Elements are numbered in C order over the axes in `order`, slowest first. With a
 * NULL `order` the numbering is the engine's choice.
 */
void rw_program_finish(rw_program *program, const int *order);

/* Finishes a program and runs it on all its elements, with threads. */
rw_status rw_program_run(rw_context *ctx, rw_program *program);

/* Sorts the axes by falling size of stride. Axes with a stride of 0 keep their places. */
void rw_order_axes(int ndim, const int64_t *strides, int *order);

#endif
