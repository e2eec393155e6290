/*
 * The compiled form of a program, and running it. core/compile makes it.
 *
 * It is a list of *stages* that run in turn on each tile: compiled loop nests, and calls of loops
 * that have no C text. Compiled code only has to be right for ordinary numbers. If a tile raises a
 * watched exception or holds an unusual value, its stores in place are undone from a log, and the
 * interpreter takes it. So every warning, and every corner case, is the interpreter's own.
 */
#ifndef RW_CORE_EXEC_NATIVE_H
#define RW_CORE_EXEC_NATIVE_H

#include "core/exec/program.h"

/* An operand in one tile. core/compile/prelude.inc has the same struct. */
typedef struct rw_tile_operand {
    uintptr_t at;
    int64_t row_step, step;
} rw_tile_operand;

/* Computes `rows` rows of `length` points, at least a vector. Gives whether a value was unusual. */
typedef int (*rw_segment_fn)(const rw_tile_operand *operands, const uint64_t *constants,
                             int64_t rows, int64_t length);

enum { RW_CALLER_BASE = -1, RW_TILE_BASE = -2 };

/* Memory that accesses walk through side by side, or a buffer that holds one tile. */
typedef struct rw_stream {
    int base;
    const int64_t *strides;
    int64_t itemsize, place; /* of a buffer: it starts `place` bytes a point into the scratch */
} rw_stream;

typedef struct rw_pointer {
    const rw_stream *stream;
    int64_t offset;
} rw_pointer;

typedef struct rw_constant {
    rw_address address;
    int64_t size;
} rw_constant;

typedef struct rw_stage {
    const rw_step *call; /* or NULL for a segment */
    int segment;         /* its number among the module's */
    int npointers;
    rw_pointer *pointers;
    int first_constant, nconstants; /* among those of all stages */
    rw_constant *constants;
} rw_stage;

/* The bytes that a store in place has replaced. */
typedef struct rw_undo_log {
    rw_pointer memory;
    const rw_stream *buffer;
} rw_undo_log;

typedef struct rw_native {
    const rw_segment_fn *segments;
    int ndim;           /* the program's leading axes. A *point* is all elements along the rest. */
    int64_t unrolled;   /* elements in a point */
    int64_t lanes;      /* points in a vector, or in as many as a segment takes at a time */
    bool across;        /* vectors run along the last axis but one */
    bool any_steps;     /* segments take every step as an argument, so lanes can share a point */
    unsigned redone;    /* the exceptions that send a tile to the interpreter */
    int64_t tile;       /* points */
    int64_t point_size; /* bytes, in all buffers together */
    rw_pointer aligned; /* a dense store at whose cache lines tiles are cut, if it has a stream */
    int nstages, nconstants, nlogs, most_pointers;
    rw_stage *stages;
    rw_undo_log *logs;
} rw_native;

/* One thread's run of it. */
typedef struct rw_native_run {
    rw_program *program;
    const uintptr_t *bases;
    char *memory; /* rw_native_bytes, from the start of a cache line */
} rw_native_run;

int64_t rw_native_bytes(const rw_native *native);

void rw_native_start(const rw_native_run *run);

/*
 * Computes elements from `first` towards `end`, as rw_worker_run does. Gives where it has stopped.
 * If that is short of `end`, the elements up to `*resume` are for the interpreter.
 */
int64_t rw_native_compute(const rw_native_run *run, int64_t first, int64_t end, char *caller_buffer,
                          int64_t *resume);

#endif
