/* Operands that several suites make. They are freed when the test ends. */
#ifndef RW_TESTS_OPERANDS_H
#define RW_TESTS_OPERANDS_H

#include "tests/c/harness.h"

static inline int64_t *counting(int64_t count, int64_t first, int64_t step) {
    int64_t *values = scratch((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = first + i * step;
    return values;
}

static inline int32_t *counting32(int64_t count) {
    int32_t *values = scratch((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (int32_t)i;
    return values;
}

/* A weak scalar. */
static inline rw_array *number(int64_t value) {
    rw_array *result = NULL;
    assert_ok(rw_scalar_int(world, value, &result));
    return keep(result);
}

/* A view with the first axis backwards. */
static inline rw_array *reversed(const rw_array *array) {
    rw_array *view = NULL;
    assert_ok(rw_slice(array, 1, &(rw_index){RW_INDEX_SLICE, RW_OPEN, RW_OPEN, -1}, &view));
    return keep(view);
}

/* A built-in ufunc's one result. `b` is NULL for a unary one. */
static inline rw_array *call(const char *name, rw_array *a, rw_array *b) {
    rw_array *result = NULL;
    assert_ok(rw_call(rw_builtin(name), (rw_array *[]){a, b}, &result, NULL));
    return keep(result);
}

#endif
