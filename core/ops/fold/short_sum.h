/* A sum of a few floats as one loop, which makes the second attempt of overflow.h by itself. */
#ifndef RW_CORE_OPS_FOLD_SHORT_SUM_H
#define RW_CORE_OPS_FOLD_SHORT_SUM_H

#include "core/exec/loop.h"

enum { RW_MOST_SHORT_TERMS = RW_MAX_ARGS - 2 };

/* Its inputs are the start and 2 or more terms. `add` is built in. */
void rw_short_sum_loop(const rw_loop *add, int terms, rw_loop *result);

#endif
