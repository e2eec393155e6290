/* What a kernel file exports: its loops, as plain data. */
#ifndef RW_UFUNC_KERNELS_TABLE_H
#define RW_UFUNC_KERNELS_TABLE_H

#include "core/base/isa.h"
#include "core/exec/loop.h"

typedef struct rw_kernel_row {
    const char *ufunc; /* NumPy's name */
    const char *types; /* letters of RW_TYPE_LETTERS, as in "dd->d" */
    rw_loop_fn function;
    unsigned flags;
    const rw_folds *folds;
} rw_kernel_row;

typedef struct rw_kernel_table {
    const rw_kernel_row *rows;
    int count;
} rw_kernel_table;

#endif
