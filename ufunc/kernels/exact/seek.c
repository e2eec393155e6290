/* argmin and argmax, on integer keys made from the bits, which raise nothing for a NaN. */
#include "ufunc/kernels/seek.h"

#include <string.h>

#include "ufunc/kernels/exact/walk.h"

enum { MOST_ACROSS = 512, STREAMS = 8, PANEL_BYTES = 8192, VECTORS_AT_ONCE = 2 };

#define SIGNED int8_t
#define SUFFIX boolean
#include "ufunc/kernels/exact/seek.inc"

#define SIGNED int8_t
#define BIAS 0
#define SUFFIX int8
#include "ufunc/kernels/exact/seek.inc"

#define SIGNED int8_t
#define BIAS INT8_MIN
#define SUFFIX uint8
#include "ufunc/kernels/exact/seek.inc"

#define SIGNED int16_t
#define BIAS 0
#define SUFFIX int16
#include "ufunc/kernels/exact/seek.inc"

#define SIGNED int16_t
#define BIAS INT16_MIN
#define SUFFIX uint16
#include "ufunc/kernels/exact/seek.inc"

#define SIGNED int32_t
#define BIAS 0
#define SUFFIX int32
#include "ufunc/kernels/exact/seek.inc"

#define SIGNED int32_t
#define BIAS INT32_MIN
#define SUFFIX uint32
#include "ufunc/kernels/exact/seek.inc"

#define SIGNED int64_t
#define BIAS 0
#define SUFFIX int64
#include "ufunc/kernels/exact/seek.inc"

#define SIGNED int64_t
#define BIAS INT64_MIN
#define SUFFIX uint64
#include "ufunc/kernels/exact/seek.inc"

#define SIGNED int16_t
#define INFINITE 0x7C00
#define SUFFIX float16
#include "ufunc/kernels/exact/seek.inc"

#define SIGNED int32_t
#define INFINITE 0x7F800000
#define SUFFIX float32
#include "ufunc/kernels/exact/seek.inc"

#define SIGNED int64_t
#define INFINITE 0x7FF0000000000000
#define SUFFIX float64
#include "ufunc/kernels/exact/seek.inc"

/* A NaN in either part gives the least key. */
static rw_candidate complex64_at(const char *place, bool largest) {
    const int32_t *parts = (const int32_t *)place;
    const int32_t real = key_float32(parts[0], -largest), imag = key_float32(parts[1], -largest);
    return real == INT32_MIN || imag == INT32_MIN ? (rw_candidate){INT64_MIN, 0, 0}
                                                  : (rw_candidate){real, imag, 0};
}

static rw_candidate complex128_at(const char *place, bool largest) {
    const int64_t *parts = (const int64_t *)place;
    const int64_t real = key_float64(parts[0], -largest), imag = key_float64(parts[1], -largest);
    return real == INT64_MIN || imag == INT64_MIN ? (rw_candidate){INT64_MIN, 0, 0}
                                                  : (rw_candidate){real, imag, 0};
}

static inline void seek_each(rw_candidate (*read)(const char *, bool), const rw_tile *tile,
                             int64_t width, int64_t first, bool largest, rw_candidate *best) {
    for (int64_t i = 0; i < tile->count; i++)
        for (int64_t line = 0; line < width; line++) {
            rw_candidate next =
                read(tile->values + i * tile->step + line * tile->line_step, largest);
            next.index = first + i;
            best[line] = rw_winner(best[line], next);
        }
}

static void seek_complex64(const rw_tile *tile, int64_t width, int64_t first, bool largest,
                           rw_candidate *best) {
    seek_each(complex64_at, tile, width, first, largest, best);
}

static void seek_complex128(const rw_tile *tile, int64_t width, int64_t first, bool largest,
                            rw_candidate *best) {
    seek_each(complex128_at, tile, width, first, largest, best);
}

const rw_seek_table RW_PER_ISA(rw_seek_kernels) = {
    {seek_boolean, seek_int8, seek_uint8, seek_int16, seek_uint16, seek_int32, seek_uint32,
     seek_int64, seek_uint64, seek_float16, seek_float32, seek_float64, seek_complex64,
     seek_complex128},
    {lines_boolean, lines_int8, lines_uint8, lines_int16, lines_uint16, lines_int32, lines_uint32,
     lines_int64, lines_uint64, lines_float16, lines_float32, lines_float64}};
