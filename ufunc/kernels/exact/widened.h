/* float16 loops that widen a block of each input, run the float32 loop, and round its results. */
#ifndef RW_UFUNC_KERNELS_EXACT_WIDENED_H
#define RW_UFUNC_KERNELS_EXACT_WIDENED_H

#include "core/kernels/half.h"
#include "ufunc/kernels/exact/walk.h"

enum { WIDENED_BLOCK = 256, WIDENED_OPERANDS = 4 };

static void widen(const char *halves, intptr_t step, intptr_t count, float *floats) {
    intptr_t i = 0;
#ifdef __F16C__
    for (; step == sizeof(uint16_t) && i + 8 <= count; i += 8)
        _mm256_storeu_ps(floats + i, _mm256_cvtph_ps(_mm_loadu_si128((void *)(halves + 2 * i))));
#endif
    for (; i < count; i++)
        floats[i] = rw_half_to_float(*(const uint16_t *)(halves + i * step));
}

static void narrow(const float *floats, intptr_t count, char *halves, intptr_t step) {
    intptr_t i = 0;
#ifdef __F16C__
    for (; step == sizeof(uint16_t) && i + 8 <= count; i += 8)
        _mm_storeu_si128((void *)(halves + 2 * i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(floats + i), _MM_FROUND_TO_NEAREST_INT));
#endif
    for (; i < count; i++)
        *(uint16_t *)(halves + i * step) = rw_float_to_half(floats[i]);
}

__attribute__((noinline)) static void run_widened(rw_loop_fn loop, int nin, int nout, char **args,
                                                  intptr_t count, const intptr_t *steps) {
    _Alignas(64) float blocks[WIDENED_OPERANDS][WIDENED_BLOCK];
    char *wide[WIDENED_OPERANDS];
    intptr_t wide_steps[WIDENED_OPERANDS];
    for (int k = 0; k < nin + nout; k++) {
        wide[k] = (char *)blocks[k];
        wide_steps[k] = steps[k] == 0 ? 0 : sizeof(float);
    }
    /* An output that stays in place is a running value, which the next element reads. */
    const intptr_t block = steps[nin] == 0 ? 1 : WIDENED_BLOCK;
    for (intptr_t done = 0; done < count; done += block) {
        const intptr_t length = count - done < block ? count - done : block;
        for (int k = 0; k < nin; k++)
            widen(args[k] + done * steps[k], steps[k], steps[k] == 0 ? 1 : length, blocks[k]);
        loop(wide, &length, wide_steps, NULL);
        for (int k = nin; k < nin + nout; k++)
            narrow(blocks[k], steps[k] == 0 ? 1 : length, args[k] + done * steps[k], steps[k]);
    }
}

#define WIDENED_LOOP(op, nin, nout)                                                                \
    LOOP_HEAD(op##_float16_loop) {                                                                 \
        run_widened(op##_float32_loop, nin, nout, args, dimensions[0], steps);                     \
    }

#endif
