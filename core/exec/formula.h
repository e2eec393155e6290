/* Turning a program of float arithmetic into a formula: see core/kernels/formula.h. */
#ifndef RW_CORE_EXEC_FORMULA_H
#define RW_CORE_EXEC_FORMULA_H

#include "core/exec/program.h"

/*
 * Sets `formula` and `instructions` if the program can run as a formula. Its accesses and buffers
 * must be planned already.
 */
void rw_plan_formula(rw_program *program);

#endif
