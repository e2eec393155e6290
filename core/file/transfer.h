/* Moving an array's elements to or from a file that holds them in C order. */
#ifndef RW_CORE_TRANSFER_H
#define RW_CORE_TRANSFER_H

#include "core/file/system.h"

/*
 * Writes or reads, as `file->writing` says, from byte `start` on. Rank 0 alone writes a replicated
 * array. Collective: closes the file and shares the outcome.
 */
rw_status rw_transfer(rw_file *file, int64_t start, const rw_array *array);

#endif
