/* Copying and selecting elements of any size. */
#include <string.h>

#include "core/kernels/cast.h"

typedef struct select_steps {
    intptr_t mask, yes, no, out;
} select_steps;

static inline select_steps read_steps(const intptr_t *steps) {
    return (select_steps){steps[0], steps[1], steps[2], steps[3]};
}

#define WORD uint8_t
#define WORDS 1
#define NAME(name) name##_1
#include "core/kernels/cast_move.inc"

#define WORD uint16_t
#define WORDS 1
#define NAME(name) name##_2
#include "core/kernels/cast_move.inc"

#define WORD uint32_t
#define WORDS 1
#define NAME(name) name##_4
#include "core/kernels/cast_move.inc"

#define WORD uint64_t
#define WORDS 1
#define NAME(name) name##_8
#include "core/kernels/cast_move.inc"

#define WORD uint64_t
#define WORDS 2
#define NAME(name) name##_16
#include "core/kernels/cast_move.inc"

static void copy_any(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    intptr_t size = ((const rw_dtype *)data)->itemsize;
    if (steps[0] == size && steps[1] == size) {
        memmove(args[1], args[0], (size_t)(dimensions[0] * size));
        return;
    }
    for (intptr_t i = 0; i < dimensions[0]; i++)
        memmove(args[1] + i * steps[1], args[0] + i * steps[0], (size_t)size);
}

static void select_any(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    size_t size = (size_t)((const rw_dtype *)data)->itemsize;
    for (intptr_t i = 0; i < dimensions[0]; i++) {
        int source = args[0][i * steps[0]] ? 1 : 2;
        memmove(args[3] + i * steps[3], args[source] + i * steps[source], size);
    }
}

const rw_mover_table RW_PER_ISA(rw_mover_loops) = {{
    [0] = {copy_any, select_any},
    [1] = {copy_1, select_1},
    [2] = {copy_2, select_2},
    [4] = {copy_4, select_4},
    [8] = {copy_8, select_8},
    [16] = {copy_16, select_16},
}};
