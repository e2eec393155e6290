/* float16 loops that widen a block of each input, run the float32 loop, and round its results. */
#ifndef RW_UFUNC_KERNELS_EXACT_WIDENED_H
#define RW_UFUNC_KERNELS_EXACT_WIDENED_H

#include "ufunc/kernels/exact/walk.h"
#include "ufunc/kernels/halves.h"

enum { WIDENED_BLOCK = 256, WIDENED_OPERANDS = 4 };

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
            widen(args[k] + done * steps[k], steps[k], blocks[k], steps[k] == 0 ? 1 : length);
        loop(wide, &length, wide_steps, NULL);
        for (int k = nin; k < nin + nout; k++)
            narrow(blocks[k], args[k] + done * steps[k], steps[k], steps[k] == 0 ? 1 : length);
    }
}

#define WIDENED_LOOP(op, nin, nout)                                                                \
    LOOP_HEAD(op##_float16_loop) {                                                                 \
        run_widened(op##_float32_loop, nin, nout, args, dimensions[0], steps);                     \
    }

#endif
