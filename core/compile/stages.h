/* Translating a program: its code is cut into stages, and its segments join a module's source. */
#ifndef RW_CORE_COMPILE_STAGES_H
#define RW_CORE_COMPILE_STAGES_H

#include "core/compile/source.h"
#include "core/exec/native.h"

/*
 * The compiled form, from `kept`, which lacks only its `segments`. NULL if the program is to stay
 * interpreted. For `thin`, see rw_lower.
 */
rw_native *rw_translate(const rw_program *program, bool thin, rw_arena *kept, rw_source *source);

#endif
