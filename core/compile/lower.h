/* From a finished program to vector code. */
#ifndef RW_CORE_COMPILE_LOWER_H
#define RW_CORE_COMPILE_LOWER_H

#include "core/compile/code.h"

/*
 * Starts `code` and fills it in, and chooses the axes of `native`. A `thin` program is a small
 * part of its pass, so its code is made general, to be shared, rather than fast. Gives false if the
 * program is to stay interpreted. rw_code_free is due either way.
 */
bool rw_lower(const rw_program *program, bool thin, rw_arena *work, rw_arena *kept, rw_code *code,
              rw_native *native);

#endif
