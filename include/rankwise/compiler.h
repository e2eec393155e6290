/* The C compiler that speeds up repeated work. The library needs none, and gives the same bits. */
#ifndef RANKWISE_COMPILER_H
#define RANKWISE_COMPILER_H

#include "rankwise/base.h"

/**
 * Compiles and loads a small kernel, to find out whether this process can. The message of a failure
 * says why not. Otherwise it sets `*compiler`, unless that is NULL, to the compiler's path, which
 * stays valid. Local. It waits for the compiler, as no other call does.
 */
RW_API rw_status rw_compiler_check(const char **compiler);

#endif
