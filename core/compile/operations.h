/* The built-in loops as vector code. Each gives its loop's bits, and at least its exceptions. */
#ifndef RW_CORE_COMPILE_OPERATIONS_H
#define RW_CORE_COMPILE_OPERATIONS_H

#include "core/compile/code.h"

/* The ops that hold a number. Unless it is complex, `imaginary` is RW_NO_OP. */
typedef struct rw_parts {
    int real, imaginary;
} rw_parts;

/* For a step that has an operation. */
static inline const rw_dtype *rw_step_dtype(const rw_step *step, int k) {
    return rw_dtype_from_letter(RW_TYPE_LETTERS[step->types[k]]);
}

/* Whether rw_add_operation can take the step. Any other is called through its pointer. */
bool rw_has_operation(const rw_step *step);

rw_parts rw_add_operation(rw_code *code, const rw_step *step, const rw_parts *inputs);

#endif
