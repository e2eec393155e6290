/* Many short sums of float products at once: the first levels of the tree of a dot product. */
#ifndef RW_UFUNC_KERNELS_SHORT_SUMS_H
#define RW_UFUNC_KERNELS_SHORT_SUMS_H

#include "core/base/dtype.h"
#include "core/base/isa.h"

enum { RW_MOST_SHORT_TERMS = 8 };

/* One factor of every product, and its steps in bytes between sums and between terms. */
typedef struct rw_terms {
    const char *data;
    intptr_t sum_step, term_step;
} rw_terms;

/*
 * Fills `count` contiguous totals, each the tree of adjacent pairs over 1 to RW_MOST_SHORT_TERMS
 * products. They have the bits that the `multiply` and `add` loops give, unless one is NaN: which
 * NaN comes out is up to the compiler, and so the result is then false.
 */
typedef bool (*rw_short_sums_fn)(rw_terms a, rw_terms b, int terms, int64_t count, char *totals);

typedef struct rw_short_sums_table {
    rw_short_sums_fn by_type[RW_TYPE_OPAQUE]; /* NULL where there is none */
} rw_short_sums_table;

RW_DECLARE_PER_ISA(rw_short_sums_table, rw_short_sums);

#endif
