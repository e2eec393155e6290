/* The transcendental functions of float32 and complex64, and of float16 by way of float32. */
#define REAL_BITS 32
#include "ufunc/kernels/math/real.inc"

#include "ufunc/kernels/math/complex.inc"

#include "ufunc/kernels/halves.h"

/* Rounding raises its own overflow and underflow, once the span's false flags are gone. */
static unsigned write_halves(const float *from, char *to, intptr_t step, intptr_t count) {
    settle_status(0);
    narrow(from, to, step, count);
    return read_status() & (OVERFLOW | UNDERFLOW);
}

static const storage as_half = {INTPTR_MIN, widen, write_halves};

#define UNARY_HALF_LOOP(name, function) WALKING_LOOP(name##_half_loop, name##_span, &as_half, 1)
#define BINARY_HALF_LOOP(name, function) WALKING_LOOP(name##_half_loop, name##_span, &as_half, 2)

UNARY_FUNCTIONS(UNARY_HALF_LOOP)
BINARY_FUNCTIONS(BINARY_HALF_LOOP)
WALKING_LOOP(power_half_loop, strict_power_span, &as_half, 2)

#define UNARY_HALF_ROW(name, function) {#name, "e->e", name##_half_loop, RW_LOOP_COSTLY, NULL},
#define BINARY_HALF_ROW(name, function) {#name, "ee->e", name##_half_loop, RW_LOOP_COSTLY, NULL},

static const rw_kernel_row rows[] = {
    {"power", "ee->e", power_half_loop, RW_LOOP_COSTLY, NULL},
    {"power", "ff->f", power_loop, RW_LOOP_COSTLY, NULL},
    {"scalar power", "ff->f", scalar_power_loop, RW_LOOP_COSTLY, NULL},
    {"power", "FF->F", complex_power_loop, RW_LOOP_COSTLY, NULL},
    {"exp", "F->F", complex_exp_loop, RW_LOOP_COSTLY, NULL},
    {"absolute", "F->f", complex_absolute_loop, RW_LOOP_COSTLY, NULL},
    UNARY_FUNCTIONS(UNARY_HALF_ROW) BINARY_FUNCTIONS(BINARY_HALF_ROW) UNARY_FUNCTIONS(UNARY_ROW)
        BINARY_FUNCTIONS(BINARY_ROW) COMPLEX_FUNCTIONS(COMPLEX_ROW)};

const rw_kernel_table RW_PER_ISA(rw_math_float32_kernels) = {rows, sizeof rows / sizeof rows[0]};
