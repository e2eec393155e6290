/* Loops that start with AVX2's own instructions, and leave the rest to a portable loop. */
#ifndef RW_UFUNC_KERNELS_EXACT_PACKED_H
#define RW_UFUNC_KERNELS_EXACT_PACKED_H

#include "core/kernels/packed.h"
#include "ufunc/kernels/exact/walk.h"

/* The vector, the intrinsic and the lanes of the float type, or the part, of that SUFFIX. */
#define PACKED RW_JOIN(PACKED_TYPE, SUFFIX)
#define INTRINSIC(op) RW_JOIN(RW_JOIN(_mm256, op), RW_JOIN(PACKED_SUFFIX, SUFFIX))
#define PACKED_LANES ((intptr_t)(RW_PACKED_BYTES / sizeof(T)))
#define PACKED_TYPE_float32 __m256
#define PACKED_TYPE_float64 __m256d
#define PACKED_TYPE_complex64 __m256
#define PACKED_TYPE_complex128 __m256d
#define PACKED_SUFFIX_float32 ps
#define PACKED_SUFFIX_float64 pd
#define PACKED_SUFFIX_complex64 ps
#define PACKED_SUFFIX_complex128 pd

/*
 * The loop of `op`. `start` is an expression in `args`, `count` and `steps` that computes some of
 * the first elements, and gives their number. The loop of `portable` takes the others.
 */
#define PORTABLE_AFTER(op, nargs, start, portable)                                                 \
    LOOP_HEAD(LOOP(op)) {                                                                          \
        intptr_t count = dimensions[0], done = start;                                              \
        char *rest[nargs];                                                                         \
        for (int k = 0; k < nargs; k++)                                                            \
            rest[k] = args[k] + done * steps[k];                                                   \
        if (done < count)                                                                          \
            LOOP(portable)(rest, &(intptr_t){count - done}, steps, NULL);                          \
    }

#ifdef __AVX2__
#define PACKED_LOOP PORTABLE_AFTER
#else
#define PACKED_LOOP(op, nargs, start, portable) PORTABLE_AFTER(op, nargs, 0, portable)
#endif

#endif
