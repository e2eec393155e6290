/* How the benchmark calls a step that is written in C. */
#ifndef BENCH_STEPS_BY_HAND_H
#define BENCH_STEPS_BY_HAND_H

#include <stdint.h>

/*
 * One argument of the NumPy step, in C order. `spare` starts as a copy of `data`. After the last
 * argument comes a field for scratch: zeros, twice as many as the first has elements.
 */
typedef struct field {
    void *data, *spare;
    int64_t shape[3];
} field;

typedef void step(field *fields);

static inline void swap_with_spare(field *array) {
    void *old = array->data;
    array->data = array->spare;
    array->spare = old;
}

#endif
