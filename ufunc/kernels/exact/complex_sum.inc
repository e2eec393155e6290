/*
 * The folds of complex addition, with T a pair. As in fixed_order.inc, a tree is first added with
 * the bare operator, and again by the loop's own function only if that gives a NaN.
 */
#define OP add

static inline T FOLD(step)(T a, T b) { return NAME(add)(a, b); }
#include "ufunc/kernels/exact/at.inc"
#include "ufunc/kernels/exact/left.inc"

static T FOLD(first_nan_tree)(const T *values, int64_t count) {
    if (count == 1)
        return values[0];
    const T first = FOLD(first_nan_tree)(values, count / 2);
    return FOLD(step)(first, FOLD(first_nan_tree)(values + count / 2, count / 2));
}

static inline T FOLD(two)(T a, T b) { return (T){a.re + b.re, a.im + b.im}; }

static inline T FOLD(eight)(const T *values) {
    return FOLD(two)(FOLD(two)(FOLD(two)(values[0], values[1]), FOLD(two)(values[2], values[3])),
                     FOLD(two)(FOLD(two)(values[4], values[5]), FOLD(two)(values[6], values[7])));
}

static T FOLD(subtree)(const T *values, int64_t count) {
    if (count > 64) {
        const T first = FOLD(subtree)(values, count / 2);
        return FOLD(step)(first, FOLD(subtree)(values + count / 2, count / 2));
    }
    if (count < 8)
        return FOLD(first_nan_tree)(values, count);
    T totals[8];
    for (int64_t k = 0; k < count / 8; k++, stay_scalar())
        totals[k] = FOLD(eight)(values + 8 * k);
    const T total = count == 64 ? FOLD(eight)(totals) : FOLD(first_nan_tree)(totals, count / 8);
    return isunordered(total.re, total.im) ? FOLD(first_nan_tree)(values, count) : total;
}

static void FOLD(tree)(const char *values, int64_t count, char *total) {
    *(T *)total = FOLD(subtree)((const T *)values, count);
}

static const rw_folds FOLD(folds) = {.tree = FOLD(tree), .at = FOLD(at), .left = FOLD(left)};

#undef OP
