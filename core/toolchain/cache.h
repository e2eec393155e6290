/*
 * The folder of compiled kernels. An entry is `NAME.c`, `NAME.so` once it is compiled, and
 * `NAME.log` if that failed.
 *
 * 1. The folder and each library must be the user's own, and not writable by others. They are
 *    checked and used through one descriptor, so whoever owns the folders above gains nothing.
 * 2. A library appears by rename. It ends in a seal: what `cksum` prints for its source and its
 *    code together, padded to RW_SEAL_BYTES. One with a wrong seal is removed.
 * 3. What is loaded is a copy in memory, so the files may change or go at any time.
 * 4. Whoever compiles an entry holds the lock on `NAME.c`.
 */
#ifndef RW_CORE_TOOLCHAIN_CACHE_H
#define RW_CORE_TOOLCHAIN_CACHE_H

#include <limits.h>

#include "rankwise/base.h"

enum { RW_SEAL_BYTES = 32 };

typedef struct rw_entry {
    char name[sizeof "kernel-" + 32];
    const char *source;
} rw_entry;

/* `compiler` stands for all else that the code depends on. The entry borrows the source. */
rw_entry rw_entry_for(const char *source, uint64_t compiler);

typedef struct rw_cache {
    int folder;
    char path[PATH_MAX];
} rw_cache;

/* Makes the folder if there is none. On success the caller closes `folder`. */
rw_status rw_cache_open(rw_cache *cache);

/* Gives a handle from dlopen, or NULL if the entry has no sound library. */
rw_status rw_cache_load(const rw_cache *cache, const rw_entry *entry, void **library);

/* Opens a file to write and locks it. Gives -1 if another holds the lock. */
rw_status rw_cache_lock(const rw_cache *cache, const char *name, const char *suffix, int *file);

/* The start of what the compiler has said of an entry. */
void rw_cache_read_log(const rw_cache *cache, const rw_entry *entry, char *text, size_t size);

#endif
