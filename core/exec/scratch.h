/* Choosing a program's tile, and where in a worker's scratch each value lives. */
#ifndef RW_CORE_EXEC_SCRATCH_H
#define RW_CORE_EXEC_SCRATCH_H

#include "core/exec/program.h"

/* Its accesses, last uses and groups must be planned already. */
void rw_plan_scratch(rw_program *program);

#endif
