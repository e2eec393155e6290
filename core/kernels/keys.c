#include "core/kernels/keys.h"

#define T uint8_t
#define NAME(name) name##_8
#include "core/kernels/keys.inc" /* NOLINT(readability-duplicate-include) */

#define T uint16_t
#define NAME(name) name##_16
#include "core/kernels/keys.inc" /* NOLINT(readability-duplicate-include) */

#define T uint32_t
#define NAME(name) name##_32
#include "core/kernels/keys.inc" /* NOLINT(readability-duplicate-include) */

#define T uint64_t
#define NAME(name) name##_64
#include "core/kernels/keys.inc" /* NOLINT(readability-duplicate-include) */

#define KERNELS(bits)                                                                              \
    { to_keys_##bits, to_values_##bits, widen_##bits, narrow_##bits }

const rw_key_table RW_PER_ISA(rw_key_loops) = {
    {[1] = KERNELS(8), [2] = KERNELS(16), [4] = KERNELS(32), [8] = KERNELS(64)}};
