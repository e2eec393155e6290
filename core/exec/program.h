/*
 * A program: a list of loops that run one after another on each tile of a box of elements.
 *
 * Values are numbered and assigned once. Loads and steps make them, and stores write them out. A
 * value that never touches memory lives in a buffer of one tile, which stays in the L1 cache.
 *
 * A finished program can run any number of times, on other memory each time: see rw_address.
 */
#ifndef RW_CORE_EXEC_PROGRAM_H
#define RW_CORE_EXEC_PROGRAM_H

#include "core/base/context.h"
#include "core/exec/loop.h"
#include "core/kernels/formula.h"
#include "rankwise/array.h"

enum { RW_NO_VALUE = -1 };

/* Bytes from one of the *bases* that a run is given. A base is aligned for any number. */
typedef struct rw_address {
    int base;
    int64_t offset;
} rw_address;

/* Base 0 is always 0. */
static inline rw_address rw_absolute(const char *data) {
    return (rw_address){0, (int64_t)(uintptr_t)data};
}

typedef enum rw_access_kind {
    RW_ACCESS_MEMORY,
    RW_ACCESS_COUNTER,      /* yields, as int64, the offset that it would have read from */
    RW_ACCESS_CALLER_BUFFER /* memory that is given anew to each rw_worker_run */
} rw_access_kind;

/* Where loops find an access's elements. */
typedef enum rw_access_mode {
    RW_MODE_FIXED,    /* in memory: one element serves the whole box */
    RW_MODE_IN_PLACE, /* in memory, with one stride in each tile */
    RW_MODE_GATHERED  /* in a buffer, which is gathered before the steps or scattered after them */
} rw_access_mode;

/* A load or a store. */
typedef struct rw_data_access {
    rw_access_kind kind;
    int value;
    rw_address address; /* a counter's first number is the offset */
    int64_t itemsize;
    int64_t *strides;
    bool cached; /* may be set before finishing: its memory stays in the cache, however large */
    /* Set by rw_program_finish: */
    rw_access_mode mode;
    bool in_place;  /* a store to the memory of a load */
    bool direct;    /* a store that its step writes to by itself */
    bool streaming; /* a store that bypasses the cache */
    bool periodic;  /* a load that is the same in every row */
    bool packed;    /* gathered only for the tiles that cross the end of a span */
    int64_t span;   /* the last stride holds within each block of this many elements */
    int64_t buffer; /* where in a worker's scratch its tile is gathered */
} rw_data_access;

typedef struct rw_step {
    rw_loop_fn function;
    void *data;
    const char *name, *operation;
    unsigned flags;          /* of the loop */
    unsigned watched;        /* the floating-point exceptions to report */
    _Atomic unsigned raised; /* those that workers have met since the last report */
    bool deferred;           /* left pending by an earlier call */
    int nin, nargs;
    int values[RW_MAX_ARGS];
    uint8_t types[RW_MAX_ARGS]; /* rw_type */
} rw_step;

/* Consecutive steps that run as one formula, or else a single step. */
typedef struct rw_group {
    int first, end;
    const rw_formula_kernel *kernel; /* NULL for a step */
    rw_formula formula;
} rw_group;

typedef enum rw_home {
    RW_HOME_ACCESS, /* a load, or the result of a direct store */
    RW_HOME_TILE,   /* a buffer */
    RW_HOME_BLOCK   /* a buffer of one block, since only its own formula reads it */
} rw_home;

typedef struct rw_value {
    int64_t itemsize;
    int load; /* its number, or -1 for a step's result */
    /* Set by rw_program_finish: */
    int last_use; /* the last step that reads it; `nsteps` if a store copies it */
    int store;    /* the direct store, or -1 */
    rw_home home;
    int64_t buffer;
} rw_value;

typedef struct rw_program {
    int ndim;
    int nloads, nstores, nsteps, nvalues;
    int slices;        /* of the caller's buffer */
    int mask;          /* a loaded bool value that picks the elements to work on, or RW_NO_VALUE */
    unsigned flags;    /* those of all its loops together */
    unsigned watched;  /* those of all its steps together */
    int watched_steps; /* those that can raise an exception */
    int64_t cost;      /* work per element, in the units of rw_threads_for */
    /* Set by rw_program_finish: */
    int ngroups;
    int64_t size, tile, scratch_bytes, picks;
    bool short_rows;    /* a tile takes several rows */
    bool exceeds_cache; /* its loads are too large for the cache */
    bool prefetch;      /* each tile prefetches a later one */
    bool overwrites;    /* a store goes to the memory of a load */
    bool transposed;    /* a load's neighbours in memory lie along the last axis but one */
    const rw_data_access *streamed; /* the first store that bypasses the cache, if any */
    struct rw_native *native;       /* its compiled form, once that is ready */
    _Atomic bool ran_native;        /* since the last report */
    _Atomic int64_t left_out;       /* elements that it has passed to the interpreter since then */
    int64_t *shape;
    rw_data_access *loads, *stores;
    rw_step *steps;
    rw_value *values;
    rw_group *groups;
    rw_instruction *instructions;
} rw_program;

/* The most that a program is to hold. */
typedef struct rw_program_room {
    int ndim, loads, stores, steps, results;
} rw_program_room;

/* An instruction to load, one to compute and one to keep, and the end of a formula. */
enum { RW_INSTRUCTIONS_PER_STEP = 4 };

#define RW_PROGRAM_BYTES(ndim, loads, stores, steps, results)                                      \
    (sizeof(rw_program) + ((size_t)(ndim) + 1) * (1 + (loads) + (stores)) * sizeof(int64_t) +      \
     ((size_t)(loads) + (stores)) * sizeof(rw_data_access) +                                       \
     ((size_t)(loads) + (results)) * sizeof(rw_value) +                                            \
     (steps) *                                                                                     \
         (sizeof(rw_step) + sizeof(rw_group) + RW_INSTRUCTIONS_PER_STEP * sizeof(rw_instruction)))

/* Building, in RW_PROGRAM_BYTES of `memory`. Strides are in bytes, one per axis. */
rw_program *rw_program_start(void *memory, rw_program_room room, const int64_t *shape);
int rw_program_load(rw_program *program, rw_address address, const int64_t *strides,
                    int64_t itemsize);
int rw_program_count(rw_program *program, int64_t origin, const int64_t *strides);
/* Returns the first of the loop's results, which are numbered consecutively. */
int rw_program_step(rw_program *program, const rw_loop *loop, const int *inputs, unsigned watched,
                    bool deferred);
/* Adds a step if the dtypes differ; the pair must be one that rw_cast_loop accepts. */
int rw_program_cast(rw_program *program, int value, const rw_dtype *from, const rw_dtype *to,
                    unsigned watched);
/*
 * The memory either does not overlap a load's, or is exactly the same. In that case no other store
 * takes that load as its value.
 */
void rw_program_store(rw_program *program, int value, rw_address address, const int64_t *strides);
/* The caller's buffer takes `slices` values for each element, and this is number `slice`. */
void rw_program_store_caller_buffer(rw_program *program, int value, int slice, int slices);

/* The work that a loop adds to a program's `cost`. */
int rw_loop_cost(const rw_loop *loop);

/*
 * Plans the run. Elements are numbered in C order over the axes in `order`, slowest first. With a
 * NULL `order` the numbering is the engine's choice.
 */
void rw_program_finish(rw_program *program, const int *order);

/* Passes on the exceptions that its workers have met. For the calling thread, once they are done.
 */
void rw_program_report(rw_context *ctx, rw_program *program);

/* Sorts the axes by falling size of stride. Axes with a stride of 0 keep their places. */
void rw_order_axes(int ndim, const int64_t *strides, int *order);

#endif
