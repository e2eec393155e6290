/* Poisson and binomial numbers. Local. */
#ifndef RW_CORE_OPS_RANDOM_DISCRETE_H
#define RW_CORE_OPS_RANDOM_DISCRETE_H

#include "core/ops/random/supply.h"

/* What follows from the parameters alone. */
typedef struct rw_discrete {
    bool binomial;
    bool mirrored; /* the failures are counted, since they are fewer */
    int64_t most;
    double mean;
    /* For inversion: the chance of 0, and `p / (1 - p)`. */
    double none, odds;
    /* For rejection: the mean's two parts, and the hat function. */
    int64_t whole, mode; /* a binomial's mode, as an offset from `whole` */
    double fraction, shift, a, b, height, squeeze;
} rw_discrete;

rw_discrete rw_poisson(double rate);
rw_discrete rw_binomial(int64_t trials, double chance);

int64_t rw_next_count(const rw_discrete *distribution, rw_supply *supply);

#endif
