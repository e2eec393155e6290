/* Sums of bools and narrow integers as 64-bit integers, without a cast of each value. */
#ifndef RW_CORE_KERNELS_WIDE_SUMS_H
#define RW_CORE_KERNELS_WIDE_SUMS_H

#include "core/base/dtype.h"
#include "core/base/isa.h"
#include "rankwise/loop.h"

/* Loops of an rw_reduction, by the type of the values. */
typedef struct rw_wide_sums_table {
    rw_loop_fn by_type[RW_TYPE_OPAQUE + 1]; /* NULL where there is none */
} rw_wide_sums_table;

RW_DECLARE_PER_ISA(rw_wide_sums_table, rw_wide_sums);

#endif
