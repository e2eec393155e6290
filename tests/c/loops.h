/* What the tests of built-in loops share: awkward values, and calls that report exceptions. */
#ifndef RW_TESTS_LOOPS_H
#define RW_TESTS_LOOPS_H

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "tests/c/harness.h"
#include "ufunc/dispatch/ufunc.h"

enum { REPORTED = FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID };

/* The reported exceptions since the last call. */
static inline int take_exceptions(void) {
    const int raised = fetestexcept(REPORTED);
    if (raised)
        feclearexcept(REPORTED);
    return raised;
}

/* The ranks share out the ufuncs, since no loop communicates. */
static inline const rw_ufunc *my_ufunc(int number) {
    return rw_builtin_at(number * rw_context_size(world) + rw_context_rank(world));
}

/* The loop of a built-in ufunc whose first input has this dtype. */
static inline const rw_loop *loop_of(const char *name, const rw_dtype *dtype) {
    const rw_loop *found = rw_builtin(name)->loops;
    while (found->dtypes[0] != dtype)
        found++;
    return found;
}

static inline void put_bits(char *place, int64_t size, uint64_t bits) {
    memcpy(place, &bits, (size_t)size);
}

/* Zeros, infinities, extremes, quiet NaNs with payloads, and numbers near 1, of either sign. */
static inline uint64_t awkward_float(int64_t size) {
    const int fraction_bits = size == 2 ? 10 : size == 4 ? 23 : 52;
    const uint64_t sign = UINT64_C(1) << (8 * size - 1), unit = UINT64_C(1) << fraction_bits;
    const uint64_t infinity = sign - unit, one = (infinity >> 1) & infinity;
    const uint64_t nan = infinity | unit / 2 | (random_bits() & (unit - 1));
    const uint64_t choices[] = {0, 1, unit, one, infinity - 1, infinity, nan};
    const uint64_t ordinary = one - 3 * unit + random_bits() % (8 * unit);
    return (random_below(2) ? choices[random_below(7)] : ordinary) | (random_bits() & sign);
}

static inline uint64_t awkward_integer(int64_t size) {
    const uint64_t sign = UINT64_C(1) << (8 * size - 1);
    const uint64_t choices[] = {0, 1, 2, UINT64_MAX, sign, sign - 1, random_bits() % 70};
    return random_below(2) ? choices[random_below(7)] : random_bits() >> random_below(64);
}

static inline void fill_awkward(const rw_dtype *dtype, char *values, int64_t count) {
    const int64_t parts = dtype->kind == 'c' ? 2 : 1, size = dtype->itemsize / parts;
    const bool floating = dtype->kind == 'c' || dtype->kind == 'f';
    for (int64_t i = 0; i < count * parts; i++)
        put_bits(values + i * size, size, floating ? awkward_float(size) : awkward_integer(size));
}

#endif
