/* The column handle. */
#ifndef RW_CORE_OPS_STRINGS_COLUMN_H
#define RW_CORE_OPS_STRINGS_COLUMN_H

#include "core/array/array.h"
#include "rankwise/strings.h"

/*
 * `starts` is an int64 vector, split as the column is, with the offset of each row's first byte.
 * The number after it in memory is where the row ends. So `starts` is a view either of n + 1
 * offsets, if the rows lie end to end, or of the first halves of n pairs. Slicing it slices the
 * column. Neither array is ever pending.
 */
struct rw_strings {
    rw_array *starts;
    rw_array *bytes; /* only this rank's block matters, which the offsets count from */
};

typedef struct rw_string {
    const char *text;
    int64_t length;
} rw_string;

/* This rank's rows, for a loop to keep in registers. */
typedef struct rw_rows {
    int64_t count, step;
    const int64_t *starts;
    const char *bytes;
} rw_rows;

rw_rows rw_rows_of(const rw_strings *strings);

static inline rw_string rw_row(rw_rows rows, int64_t row) {
    const int64_t *ends = rows.starts + row * rows.step;
    return (rw_string){rows.bytes + ends[0], ends[1] - ends[0]};
}

/* Fails if a handle or the result pointer is NULL, and otherwise sets `*result` to NULL. */
rw_status rw_check_column(const char *operation, const void *handle, rw_strings **result);

/* What a new column is to look like. */
typedef struct rw_column_spec {
    int64_t size;
    rw_layout *layout; /* NULL if it is not split */
    uint64_t tag;
    bool pairs;
} rw_column_spec;

/* A column over `bytes`, which it shares. The caller fills in the offsets or pairs. Local. */
rw_status rw_column_create(const rw_array *bytes, rw_column_spec spec, int64_t **numbers,
                           rw_strings **result);

/* A new vector with the column's blocks. Local. */
rw_status rw_column_vector(const rw_strings *strings, const rw_dtype *dtype, uint64_t arguments,
                           rw_array **result);

/* Frees `*strings` and sets it to NULL if `status` is a failure. Returns `status`. */
rw_status rw_column_keep_if(rw_status status, rw_strings **strings);

/* A copy with other blocks. Collective, with the caller's `status`. */
rw_status rw_column_relayout(rw_status status, const char *operation, const rw_strings *strings,
                             rw_layout *layout, rw_strings **result);

#endif
