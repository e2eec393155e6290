#include "core/kernels/wide_sums.h"

#include "core/base/numbers.h"

enum {
    MOST_TERMS = 1 << 15, /* of 16 bits, that a running total of 32 can take */
    COLUMNS = 2048,       /* whose running totals stay in the L1 cache */
    FEW_COLUMNS = 32
};

#define NAME(name) RW_JOIN(name, SUFFIX)

#define T uint8_t
#define VALUE(a) ((a) != 0)
#define RUNNING int32_t
#define SUFFIX boolean
#include "core/kernels/wide_sums.inc"

#undef VALUE
#define VALUE(a) (a)

#define T int8_t
#define RUNNING int32_t
#define SUFFIX int8
#include "core/kernels/wide_sums.inc"

#define T uint8_t
#define RUNNING int32_t
#define SUFFIX uint8
#include "core/kernels/wide_sums.inc"

#define T int16_t
#define RUNNING int32_t
#define SUFFIX int16
#include "core/kernels/wide_sums.inc"

#define T uint16_t
#define RUNNING int32_t
#define SUFFIX uint16
#include "core/kernels/wide_sums.inc"

#define T int32_t
#define RUNNING int64_t
#define SUFFIX int32
#include "core/kernels/wide_sums.inc"

#define T uint32_t
#define RUNNING int64_t
#define SUFFIX uint32
#include "core/kernels/wide_sums.inc"

const rw_wide_sums_table RW_PER_ISA(rw_wide_sums) = {
    {sums_boolean, sums_int8, sums_uint8, sums_int16, sums_uint16, sums_int32, sums_uint32}};
