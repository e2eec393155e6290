/* Folds of an operator OP on T that take one element at a time, and spare a call for each. */

static inline T FOLD(step)(T a, T b) { return NAME(OP)(a, b); }
#include "ufunc/kernels/exact/at.inc"
#include "ufunc/kernels/exact/left.inc"

static const rw_folds FOLD(folds) = {.at = FOLD(at), .left = FOLD(left)};

#undef OP
