/*
 * A *band*: passes over the same rows, none of which needs any other row of what an earlier one
 * stores. So they run in turn on each *slab* of rows, and what only they read has memory for one
 * slab on each thread. That is how a reduction along rows fuses with what feeds it and uses it.
 *
 * Where the reduced axes are slow in memory, the rows are numbered by the axes around them. A pass
 * that has those axes then takes a slab in parts, one from each of its *planes*.
 */
#ifndef RW_CORE_EXEC_BAND_H
#define RW_CORE_EXEC_BAND_H

#include "core/exec/run.h"

enum { RW_WHOLE_VECTORS = 16 }; /* rows; a larger slab is a multiple of this */

/* A flag of a reduction's loop: it goes along no line faster than across several. */
enum { RW_LOOP_FOLDS_ACROSS = 1 << 30 };

/* An argument of a reduction's loop. */
typedef struct rw_line_operand {
    rw_address address;
    int64_t line_step;
    int64_t jump; /* further bytes, after each of its stage's runs */
    int64_t strides[RW_MAX_DIMS];
} rw_line_operand;

enum { RW_VALUES, RW_TOTALS, RW_SECOND_INPUT, RW_LINE_OPERANDS };

/*
 * A pass that reduces a line of values to each element of a box. Its loop has one core dimension:
 * the arguments are the values, the totals, and NULL or a second input, which is a start or the
 * values' factors; the dimensions are the number of lines, their length, and whether they are in
 * the cache (1) or may not be (0); the steps are those between lines, between totals and within a
 * line, and then between and within the lines of the second input.
 */
typedef struct rw_reduction {
    rw_step step;
    int ndim, noperands;
    int along; /* the axis that one call of the loop takes */
    int64_t length;
    int64_t per_row; /* indices of its first axis in a row of the band */
    int64_t shape[RW_MAX_DIMS];
    rw_line_operand operands[RW_LINE_OPERANDS];
} rw_reduction;

/*
 * One of the two. The pass's programs number their elements by runs of rows, then by planes, and
 * then row after row.
 */
typedef struct rw_band_stage {
    const rw_pass *pass;
    rw_reduction *reduction;
    int64_t run;     /* its rows in a run; 0 if each region has a single run */
    int64_t *planes; /* for each region; NULL if each has one */
} rw_band_stage;

/* For each slab, `base` is set so that the slab's first row lies at `offset` in the scratch. */
typedef struct rw_temporary {
    int base;
    int64_t offset, row_step;
} rw_temporary;

typedef struct rw_band {
    int nstages, ntemporaries, nbases;
    bool overwrites; /* then it cannot be interrupted */
    int64_t rows, slab, scratch_bytes;
    rw_band_stage *stages;
    rw_temporary *temporaries;
} rw_band;

/* Runs some rows of a stage's pass on this thread, with rw_worker_bytes of memory for a `worker`.
 */
void rw_run_rows(const rw_pass *pass, char *worker, const uintptr_t *bases, int64_t first,
                 int64_t end);

/* The rows of a band that run first, and a call, or NULL, that comes before the others. */
typedef struct rw_interior {
    int64_t first, end;
    void (*then)(void *job);
    void *job;
} rw_interior;

/* As rw_run_pass. Without memory, no row is begun. */
rw_status rw_run_band(rw_context *ctx, const rw_band *band, const uintptr_t *bases,
                      const rw_interior *interior);

#endif
