/* The kernels behind casts, copies and `where`, as tables that each instruction set fills in. */
#ifndef RW_CORE_KERNELS_CAST_H
#define RW_CORE_KERNELS_CAST_H

#include "core/base/dtype.h"
#include "core/base/isa.h"
#include "rankwise/loop.h"

/* Converts `count` contiguous elements. */
typedef void (*rw_convert_fn)(const void *in, void *out, intptr_t count);

typedef struct rw_convert_table {
    /* By source and target. NULL where the way leads through another type. */
    rw_convert_fn between[RW_TYPE_OPAQUE][RW_TYPE_OPAQUE];
} rw_convert_table;

/* Loops that move elements without reading them as numbers. Their `data` is the dtype. */
typedef struct rw_movers {
    rw_loop_fn copy, select;
} rw_movers;

typedef struct rw_mover_table {
    /* Entry 0 serves the sizes that have no entry of their own. */
    rw_movers by_size[RW_LARGEST_NUMBER + 1];
} rw_mover_table;

RW_DECLARE_PER_ISA(rw_convert_table, rw_converters);
RW_DECLARE_PER_ISA(rw_mover_table, rw_mover_loops);

#endif
