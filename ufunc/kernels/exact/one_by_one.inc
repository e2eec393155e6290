/* Folds of an operator OP on T that take one element at a time, and spare a call for each. */

static inline T FOLD(step)(T a, T b) { return NAME(OP)(a, b); }
#include "ufunc/kernels/exact/at.inc"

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

#undef OP
