#include "core/kernels/bounds.h"

#include "core/base/numbers.h"

static void widen(const int64_t *values, int64_t count, int64_t *low, int64_t *high) {
    enum { LANES = 16 };
    int64_t lows[LANES], highs[LANES], i = 0;
    for (int k = 0; k < LANES; k++) {
        lows[k] = *low;
        highs[k] = *high;
    }
    for (; i + LANES <= count; i += LANES)
#pragma GCC unroll 4
        for (int k = 0; k < LANES; k++) {
            lows[k] = rw_min(lows[k], values[i + k]);
            highs[k] = rw_max(highs[k], values[i + k]);
        }
    int64_t least = *low, greatest = *high;
    for (int k = 0; k < LANES; k++) {
        least = rw_min(least, lows[k]);
        greatest = rw_max(greatest, highs[k]);
    }
    for (; i < count; i++) {
        least = rw_min(least, values[i]);
        greatest = rw_max(greatest, values[i]);
    }
    *low = least;
    *high = greatest;
}

const rw_bounds_table RW_PER_ISA(rw_bounds_kernel) = {widen};
