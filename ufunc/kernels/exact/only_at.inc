/* Folds with nothing but `at`, for an operator OP on T that has no other fast form. */

static inline T FOLD(step)(T a, T b) { return NAME(OP)(a, b); }
#include "ufunc/kernels/exact/at.inc"

static const rw_folds FOLD(folds) = {.at = FOLD(at)};

#undef OP
