/* Runs of float16, `step` bytes apart, to contiguous floats and back. */
#ifndef RW_UFUNC_KERNELS_HALVES_H
#define RW_UFUNC_KERNELS_HALVES_H

#include "core/kernels/half.h"

static void widen(const char *halves, intptr_t step, float *floats, intptr_t count) {
    intptr_t i = 0;
#ifdef __F16C__
    for (; step == sizeof(uint16_t) && i + 8 <= count; i += 8)
        _mm256_storeu_ps(floats + i, _mm256_cvtph_ps(_mm_loadu_si128((void *)(halves + 2 * i))));
#endif
    for (; i < count; i++)
        floats[i] = rw_half_to_float(*(const uint16_t *)(halves + i * step));
}

static void narrow(const float *floats, char *halves, intptr_t step, intptr_t count) {
    intptr_t i = 0;
#ifdef __F16C__
    for (; step == sizeof(uint16_t) && i + 8 <= count; i += 8)
        _mm_storeu_si128((void *)(halves + 2 * i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(floats + i), _MM_FROUND_TO_NEAREST_INT));
#endif
    for (; i < count; i++)
        *(uint16_t *)(halves + i * step) = rw_float_to_half(floats[i]);
}

#endif
