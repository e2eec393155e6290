/* Writing a program of float arithmetic as a formula. */
#ifndef RW_CORE_EXEC_FORMULA_H
#define RW_CORE_EXEC_FORMULA_H

#include "core/exec/program.h"

/* For a program whose ports and buffers are planned. Sets `formula` and `orders` if it is one. */
void rw_plan_formula(rw_program *program);

#endif
