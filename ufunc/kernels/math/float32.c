/* The transcendental functions of float32 and complex64, and of float16, which is computed as
 * float32. */
#define REAL_BITS 32
#include "ufunc/kernels/math/real.inc"

#include "ufunc/kernels/math/complex.inc"

#include "core/kernels/half.h"

/* The halves that one F16C instruction converts. */
enum { GROUP = 8 };

static void read_halves(const char *from, intptr_t step, float *to, intptr_t count) {
    intptr_t i = 0;
#ifdef __F16C__
    for (; step == sizeof(uint16_t) && i + GROUP <= count; i += GROUP)
        _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(from + i * step))));
#endif
    for (; i < count; i++)
        to[i] = rw_half_to_float(*(const uint16_t *)(from + i * step));
}

/* Rounding raises its own overflow and underflow, once the span's false flags are gone. */
static unsigned write_halves(const float *from, char *to, intptr_t step, intptr_t count) {
    settle_status(0);
    intptr_t i = 0;
#ifdef __F16C__
    for (; step == sizeof(uint16_t) && i + GROUP <= count; i += GROUP)
        _mm_storeu_si128((void *)(to + i * step),
                         _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT));
#endif
    for (; i < count; i++)
        *(uint16_t *)(to + i * step) = rw_float_to_half(from[i]);
    return read_status() & (OVERFLOW | UNDERFLOW);
}

static const storage as_half = {INTPTR_MIN, read_halves, write_halves};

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
    {"power", "FF->F", complex_power_loop, RW_LOOP_COSTLY, NULL},
    {"exp", "F->F", complex_exp_loop, RW_LOOP_COSTLY, NULL},
    {"absolute", "F->f", complex_absolute_loop, RW_LOOP_COSTLY, NULL},
    UNARY_FUNCTIONS(UNARY_HALF_ROW) BINARY_FUNCTIONS(BINARY_HALF_ROW) UNARY_FUNCTIONS(UNARY_ROW)
        BINARY_FUNCTIONS(BINARY_ROW) COMPLEX_FUNCTIONS(COMPLEX_ROW)};

const rw_kernel_table RW_PER_ISA(rw_math_float32_kernels) = {rows, sizeof rows / sizeof rows[0]};
