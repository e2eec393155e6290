/* Files as the operating system has them. All local. Messages name the operation and the path. */
#ifndef RW_CORE_IO_SYSTEM_H
#define RW_CORE_IO_SYSTEM_H

#include <limits.h>

#include "rankwise/base.h"

typedef struct rw_file {
    const char *operation, *path; /* for messages: the user's path, also for a temporary file */
    bool writing;
    int descriptor; /* -1 unless open */
} rw_file;

/* Opens a regular file for reading, and gives its size. */
rw_status rw_file_open(rw_file *file, int64_t *bytes);

/* Reads or writes exactly `bytes` at `position`. */
rw_status rw_file_move(const rw_file *file, int64_t position, char *memory, int64_t bytes);

/* Sets the size of a file that is open for writing. */
rw_status rw_file_resize(const rw_file *file, int64_t bytes);

/* Closes the file if it is open. If `status` is RW_OK, what was written reaches the disk first. */
rw_status rw_file_close(rw_file *file, rw_status status);

/* A temporary file that takes the place of another once it is whole. */
typedef struct rw_replacement {
    char target[PATH_MAX];    /* the user's path, with links followed */
    char temporary[PATH_MAX]; /* in the same folder; empty until it exists */
} rw_replacement;

/* Creates the temporary file, with the mode and attributes of the one it replaces, and opens it. */
rw_status rw_replacement_create(rw_file *file, rw_replacement *result);

/* Opens a temporary file that another rank created. */
rw_status rw_replacement_join(rw_file *file, const char *temporary);

/* Renames the temporary file if `status` is RW_OK, and otherwise removes it. */
rw_status rw_replacement_end(const rw_file *file, rw_replacement *replacement, rw_status status);

#endif
