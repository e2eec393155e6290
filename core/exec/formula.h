/* Turning a program's runs of float arithmetic into formulas: see core/kernels/formula.h. */
#ifndef RW_CORE_EXEC_FORMULA_H
#define RW_CORE_EXEC_FORMULA_H

#include "core/exec/program.h"

/* Divides the steps into groups. The accesses must be planned already. */
void rw_form_groups(rw_program *program);

/* Writes the groups' instructions, once every value has its home. */
void rw_write_formulas(rw_program *program);

/* Whether a load walks through memory, and is not just an earlier one shifted by a few elements. */
bool rw_starts_stream(const rw_program *program, const rw_data_access *load);

#endif
