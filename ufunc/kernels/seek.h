/* The kernels of argmin and argmax. */
#ifndef RW_UFUNC_KERNELS_SEEK_H
#define RW_UFUNC_KERNELS_SEEK_H

#include "core/base/isa.h"
#include "core/ops/fold/tile.h"

/*
 * An element as a candidate. The least wins, comparing the fields in turn. Keys rise with the
 * value for a minimum and fall for a maximum; both zeros have one key, and NaN has the least.
 */
typedef struct rw_candidate {
    int64_t key, imaginary_key, index;
} rw_candidate;

/* Loses to every element. */
#define RW_NO_CANDIDATE ((rw_candidate){INT64_MAX, INT64_MAX, INT64_MAX})

static inline rw_candidate rw_winner(rw_candidate a, rw_candidate b) {
    if (a.key != b.key)
        return a.key < b.key ? a : b;
    if (a.imaginary_key != b.imaginary_key)
        return a.imaginary_key < b.imaginary_key ? a : b;
    return a.index < b.index ? a : b;
}

/* Lets the elements of `width` lines, numbered from `first`, compete with `best[line]`. */
typedef void (*rw_seek_fn)(const rw_tile *tile, int64_t width, int64_t first, bool largest,
                           rw_candidate *best);

typedef struct rw_seek_table {
    rw_seek_fn by_type[RW_TYPE_OPAQUE];
    /* The loops of an rw_reduction, for real types. Their `data` is NULL for a minimum. */
    rw_loop_fn of_lines[RW_TYPE_OPAQUE];
} rw_seek_table;

#endif
