/*
 * Folds of an operator OP on T that take one element at a time, and spare a call for each: `at`,
 * and `tree` if REGROUPS is defined or else `left`.
 */

static inline T FOLD(step)(T a, T b) { return NAME(OP)(a, b); }
#include "ufunc/kernels/exact/at.inc"

#ifdef REGROUPS
static inline T FOLD(four)(const T *values) {
    return FOLD(step)(FOLD(step)(values[0], values[1]), FOLD(step)(values[2], values[3]));
}

static T FOLD(subtree)(const T *values, int64_t count) {
    if (count == 1)
        return values[0];
    if (count == 16)
        return FOLD(four)((const T[]){FOLD(four)(values), FOLD(four)(values + 4),
                                      FOLD(four)(values + 8), FOLD(four)(values + 12)});
    const T first = FOLD(subtree)(values, count / 2);
    return FOLD(step)(first, FOLD(subtree)(values + count / 2, count / 2));
}

static void FOLD(tree)(const char *values, int64_t count, char *total) {
    *(T *)total = FOLD(subtree)((const T *)values, count);
}

static const rw_folds FOLD(folds) = {.tree = FOLD(tree), .at = FOLD(at)};
#else
static void FOLD(left)(char *running, const char *values, int64_t count, char *out) {
    T total = *(T *)running;
    for (int64_t i = 0; i < count; i++) {
        total = FOLD(step)(total, ((const T *)values)[i]);
        if (out)
            ((T *)out)[i] = total;
    }
    *(T *)running = total;
}

static const rw_folds FOLD(folds) = {.at = FOLD(at), .left = FOLD(left)};
#endif

#undef REGROUPS
#undef OP
