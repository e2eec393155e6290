/*
 * C source that becomes code in this process: from the cache on disk, or else from a compiler in
 * the background. Nothing here fails. Whatever goes wrong, a module just never gets ready.
 *
 * A module belongs to one thread at a time.
 */
#ifndef RW_CORE_TOOLCHAIN_MODULE_H
#define RW_CORE_TOOLCHAIN_MODULE_H

#include "core/toolchain/settings.h"

typedef struct rw_module rw_module;

/* Copies the source, and loads its code if the cache has it. NULL if it can never be ready. */
rw_module *rw_module_request(const char *source);

/* Whether the code is loaded. It starts nothing. */
bool rw_module_is_ready(const rw_module *module);

/* Whether it will never be. */
bool rw_module_is_hopeless(const rw_module *module);

/*
 * NULL until the code is loaded. The first such call starts the compiler, which takes this thread
 * about a millisecond, and later ones mostly just read the clock. Only RW_COMPILE_ALL waits.
 */
void *rw_module_symbol(rw_module *module, const char *name);

/* Unloads the code. A compiler that has started goes on, for the next run. NULL is allowed. */
void rw_module_drop(rw_module *module);

#endif
