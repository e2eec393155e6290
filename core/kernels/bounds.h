#ifndef RW_CORE_KERNELS_BOUNDS_H
#define RW_CORE_KERNELS_BOUNDS_H

#include "core/base/isa.h"

typedef struct rw_bounds_table {
    /* Moves `*low` and `*high` out as far as the values go. */
    void (*widen)(const int64_t *values, int64_t count, int64_t *low, int64_t *high);
} rw_bounds_table;

RW_DECLARE_PER_ISA(rw_bounds_table, rw_bounds_kernel);

#endif
