/* The parameters of each distribution, and the values that they may take. All local. */
#ifndef RW_CORE_OPS_RANDOM_PARAMETERS_H
#define RW_CORE_OPS_RANDOM_PARAMETERS_H

#include "rankwise/random.h"

/* A parameter or a sample. Counts are integers, and all else is real. */
typedef union rw_drawn {
    double real;
    int64_t integer;
} rw_drawn;

typedef struct rw_parameter {
    const rw_drawn *values;
    int64_t step; /* 1, or 0 if one value serves all elements */
} rw_parameter;

static inline double rw_real_at(rw_parameter parameter, int64_t element) {
    return parameter.values[element * parameter.step].real;
}

static inline rw_parameter rw_parameter_from(rw_parameter parameter, int64_t element) {
    if (parameter.step)
        parameter.values += element;
    return parameter;
}

/* As in NumPy, the first three let NaN pass. */
typedef enum rw_domain {
    RW_REALS,
    RW_NOT_NEGATIVE,
    RW_POSITIVE,
    RW_RATES,
    RW_PROBABILITIES,
    RW_COUNTS
} rw_domain;

typedef struct rw_signature {
    const char *name, *parameters[2];
    rw_domain domains[2];
    bool discrete;
} rw_signature;

/* NULL for a number that is no distribution. */
const rw_signature *rw_signature_of(rw_distribution distribution);

rw_status rw_check_parameter(const rw_signature *signature, int which, const rw_drawn *values,
                             int64_t count);

#endif
