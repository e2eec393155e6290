/* The transcendental functions of float64 and complex128. */
#define REAL_BITS 64
#include "ufunc/kernels/math/real.inc"

#include "ufunc/kernels/math/complex.inc"

WALKING_LOOP(float_power_loop, strict_power_span, &as_real, 2)

static const rw_kernel_row rows[] = {
    {"power", "dd->d", power_loop, RW_LOOP_COSTLY, NULL},
    {"scalar power", "dd->d", scalar_power_loop, RW_LOOP_COSTLY, NULL},
    {"float_power", "dd->d", float_power_loop, RW_LOOP_COSTLY, NULL},
    {"power", "DD->D", complex_power_loop, RW_LOOP_COSTLY, NULL},
    {"float_power", "DD->D", complex_power_loop, RW_LOOP_COSTLY, NULL},
    {"exp", "D->D", complex_exp_loop, RW_LOOP_COSTLY, NULL},
    {"absolute", "D->d", complex_absolute_loop, RW_LOOP_COSTLY, NULL},
    UNARY_FUNCTIONS(UNARY_ROW) BINARY_FUNCTIONS(BINARY_ROW) COMPLEX_FUNCTIONS(COMPLEX_ROW)};

const rw_kernel_table RW_PER_ISA(rw_math_float64_kernels) = {rows, sizeof rows / sizeof rows[0]};
