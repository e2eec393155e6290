/* The sums of many contiguous lines of floats, each by the tree of adjacent pairs. */
#ifndef RW_CORE_KERNELS_LINE_SUMS_H
#define RW_CORE_KERNELS_LINE_SUMS_H

#include "core/base/dtype.h"
#include "core/base/isa.h"

/* `width` lines of `length` values, or of their products with factors. Steps are in bytes. */
typedef struct rw_line_terms {
    const char *values, *factors;
    int64_t line_step, factor_step, length, width;
    bool cached;   /* then what lies beyond may not be mapped, which makes a prefetch slow */
    int64_t ahead; /* the bytes to what is read next, unless that is 0 and the next lines follow */
} rw_line_terms;

/*
 * Gives the tree over each line, added to `*start` unless that is NULL. False if a total is not
 * finite: which NaN comes out is up to the compiler.
 */
typedef bool (*rw_line_sums_fn)(const rw_line_terms *terms, const char *start, char *totals,
                                int64_t total_step);

typedef struct rw_line_sums_table {
    rw_line_sums_fn by_type[RW_TYPE_OPAQUE]; /* NULL where there is none */
} rw_line_sums_table;

RW_DECLARE_PER_ISA(rw_line_sums_table, rw_line_sums);

#endif
