/*
 * Masks and index arrays. Any operand may be split or replicated, and of any dtype but the indices.
 *
 * These calls are collective, unless every operand is replicated. An index out of range fails
 * with RW_ERR_INDEX on every rank, and nothing is written. Reading a replicated array makes no
 * global call if the calls that made the indices keep them in range, as "clip" does. A rank that
 * has broken that through rw_array_acquire fails alone, and the others at their next global call.
 */
#ifndef RANKWISE_SELECT_H
#define RANKWISE_SELECT_H

#include "rankwise/view.h"

/**
 * A write of replicated values through so many replicated indices makes no global call, be it an
 * assignment or rw_at. More are worth sharing out among the ranks.
 */
enum { RW_MOST_UNSHARED_INDICES = 1 << 14 };

/** One entry of a key: an array of integers or of bool, or else a basic index. */
typedef struct rw_selector {
    const rw_array *array; /**< NULL for `basic` */
    rw_index basic;
} rw_selector;

/**
 * `array[key]`, with NumPy's advanced indexing. The caller owns the result, which is a copy.
 *
 * If no entry of `key` is an array on the split axis, the result keeps that axis and its blocks,
 * and every rank gets the index arrays. Otherwise the result is split along the selected
 * elements: as the largest split index array is, or where the mask's elements lie, or evenly.
 * As in NumPy, the selected elements' axes are the slowest in memory.
 */
RW_API rw_status rw_select(const rw_array *array, int count, const rw_selector *key,
                           rw_array **result);

/**
 * `target[key] = source`, with broadcasting and any cast. The operands may overlap.
 *
 * Of several writes to one element, the last in C order wins. A replicated target takes only
 * replicated index arrays.
 */
RW_API rw_status rw_assign_selected(rw_array *target, int count, const rw_selector *key,
                                    const rw_array *source);

/** What rw_take does with an index out of range. */
typedef enum rw_take_mode { RW_TAKE_RAISE, RW_TAKE_WRAP, RW_TAKE_CLIP } rw_take_mode;

/**
 * Like `numpy.take` along an axis. The caller owns the result, which is split as rw_select's is.
 *
 * A replicated table is looked up where the indices lie, and no data is sent.
 */
RW_API rw_status rw_take(const rw_array *array, const rw_array *indices, int axis,
                         rw_take_mode mode, rw_array **result);

/**
 * Like `numpy.nonzero`. `results` gets one int64 vector for each axis, which the caller owns.
 *
 * They are split if `array` is, in blocks as uneven as the elements that were found.
 */
RW_API rw_status rw_nonzero(const rw_array *array, rw_array **results);

/** Like `numpy.flatnonzero`, and otherwise as rw_nonzero. */
RW_API rw_status rw_flatnonzero(const rw_array *array, rw_array **result);

#endif
