/*
 * Raising exceptions by doing arithmetic that has them. glibc's feraiseexcept is slow, and on
 * x86-64 puts some flags in the x87 unit, not beside those of the vector instructions.
 */
#ifndef RW_UFUNC_KERNELS_EXACT_RAISE_H
#define RW_UFUNC_KERNELS_EXACT_RAISE_H

#include <float.h>

static inline void divide_for_flags(float a, float b) {
    volatile float value = a;
    value = value / b;
}

static inline void raise_divide(void) { divide_for_flags(1, 0); }
static inline void raise_invalid(void) { divide_for_flags(0, 0); }
static inline void raise_overflow(void) { divide_for_flags(FLT_MAX, FLT_MIN); }
static inline void raise_underflow(void) { divide_for_flags(FLT_MIN, FLT_MAX); }

#endif
