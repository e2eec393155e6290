/* The system's C compiler, and the jobs that run it. */
#ifndef RW_CORE_TOOLCHAIN_COMPILER_H
#define RW_CORE_TOOLCHAIN_COMPILER_H

#include "core/toolchain/cache.h"

typedef struct rw_compiler {
    char path[PATH_MAX];
    uint64_t identity; /* of the program and its options, which name the instruction set */
} rw_compiler;

/* `RW_CC`, or else `cc`. It is looked for once in a process. */
rw_status rw_find_compiler(const rw_compiler **result);

/*
 * Starts a job that compiles an entry, unless too many wait on this host. `source_file` is the
 * entry's locked `NAME.c`, and the job keeps the lock until it ends. It is no child of this
 * process, and may outlive it. Unless it is `urgent`, it takes only a small share of a busy core.
 */
rw_status rw_start_compiling(const rw_compiler *compiler, const rw_cache *cache,
                             const rw_entry *entry, int source_file, bool urgent, bool *started);

#endif
