/*
 * Columns of variable-length strings: UTF-8 bytes and 64-bit offsets.
 *
 * A column never changes, so slices, masks and fields share its characters. Like an array, it is
 * split over the ranks or has no split axis. A NUL is a character like any other. The caller owns
 * every result, and gives up a column with rw_strings_free.
 */
#ifndef RANKWISE_STRINGS_H
#define RANKWISE_STRINGS_H

#include "rankwise/base.h"
#include "rankwise/view.h"

typedef struct rw_strings rw_strings;

/**
 * A column that is not split, with a copy of `count` strings. Local.
 *
 * String `i` is the bytes from `offsets[i]` up to `offsets[i + 1]`, as in Arrow's large strings.
 * The offsets are checked; the encoding is not.
 */
RW_API rw_status rw_strings_create(rw_context *ctx, int64_t count, const int64_t *offsets,
                                   const char *bytes, rw_strings **result);

/** Gives up a handle. Local. NULL is allowed. */
RW_API void rw_strings_free(rw_strings *strings);

/* As rw_array_size, rw_array_counts and rw_array_offsets. All local. */
RW_API int64_t rw_strings_size(const rw_strings *strings);
RW_API const int64_t *rw_strings_counts(const rw_strings *strings);
RW_API const int64_t *rw_strings_offsets(const rw_strings *strings);

/**
 * The bytes of string `row` of this rank's block, and their number; NULL if there is no such row.
 * Local. They are valid as long as the handle, and no NUL is added after them.
 */
RW_API const char *rw_strings_at(const rw_strings *strings, int64_t row, int64_t *length);

/* Each of these is collective, and does what the call of the same name does for arrays. */
RW_API rw_status rw_strings_from_local(const rw_strings *block, rw_strings **result);
RW_API rw_status rw_strings_redistribute(const rw_strings *strings, const int64_t *counts,
                                         rw_strings **result);
RW_API rw_status rw_strings_gather(const rw_strings *strings, int root, rw_strings **result);
RW_API rw_status rw_strings_bcast(rw_context *ctx, const rw_strings *strings, int root,
                                  rw_strings **result);
RW_API rw_status rw_strings_scatter(rw_context *ctx, const rw_strings *strings, int root,
                                    const int64_t *counts, rw_strings **result);
RW_API rw_status rw_strings_route(const rw_strings *strings, const rw_array *destinations,
                                  rw_strings **result);

/** The rows that an RW_INDEX_SLICE picks. Local. */
RW_API rw_status rw_strings_slice(const rw_strings *strings, const rw_index *slice,
                                  rw_strings **result);

/** The rows of a split column where a vector of bool is true. They keep their ranks. Collective. */
RW_API rw_status rw_strings_compress(const rw_strings *strings, const rw_array *mask,
                                     rw_strings **result);

/** Each string's number of code points, as int64 with the column's blocks. Local. */
RW_API rw_status rw_strings_length(const rw_strings *strings, rw_array **result);

typedef enum rw_strings_test {
    RW_STRINGS_EQUAL,
    RW_STRINGS_NOT_EQUAL,
    RW_STRINGS_LESS, /**< by code point */
    RW_STRINGS_LESS_EQUAL,
    RW_STRINGS_GREATER,
    RW_STRINGS_GREATER_EQUAL,
    RW_STRINGS_STARTS_WITH,
    RW_STRINGS_ENDS_WITH
} rw_strings_test;

/**
 * Tests the code points `start` to `end` of each string against `other`, which has one string or as
 * many. The bounds are as in Python; 0 and INT64_MAX take the whole string.
 *
 * Collective, but communicates only if `other` is split in other blocks. The result is bool, with
 * the blocks of `strings`.
 */
RW_API rw_status rw_strings_match(const rw_strings *strings, rw_strings_test test,
                                  const rw_strings *other, int64_t start, int64_t end,
                                  rw_array **result);

/**
 * Field `index` of each string, as Python's `split(separator)[index]`, or an empty string where
 * there is no such field. The separator has `length` bytes, from 1. Local.
 */
RW_API rw_status rw_strings_field(const rw_strings *strings, const char *separator, int64_t length,
                                  int64_t index, rw_strings **result);

/** Each string's number of fields, as int64 with the column's blocks. Local. */
RW_API rw_status rw_strings_count_fields(const rw_strings *strings, const char *separator,
                                         int64_t length, rw_array **result);

#endif
