/* Moving elements between strided memory and tiles. */
#ifndef RW_CORE_EXEC_COPY_H
#define RW_CORE_EXEC_COPY_H

#include "core/exec/program.h"

void rw_copy_strided(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                     int64_t itemsize);

/* `to[i] = from[picks[i]]`, and `to[picks[i]] = from[i]`. The packed side is contiguous. */
void rw_copy_picked(char *packed, char *strided, int64_t step, const int32_t *picks, int64_t count,
                    int64_t itemsize, bool pack);

/* Where an access has the element at `index`, relative to its first. */
static inline int64_t rw_access_offset(const rw_program *program, const rw_data_access *access,
                                       const int64_t *index) {
    int64_t offset = 0;
    for (int axis = 0; axis < program->ndim; axis++)
        offset += index[axis] * access->strides[axis];
    return offset;
}

/*
 * Gathers `count` elements of an access from `index` on, over any number of rows, or scatters them.
 */
void rw_copy_rows(const rw_program *program, const rw_data_access *access, char *origin,
                  const int64_t *index, int64_t count, char *tile, bool gather);

/* A contiguous copy whose stores bypass the cache, and the fence that must follow such copies. */
void rw_copy_streaming(char *to, const char *from, int64_t bytes);
void rw_streaming_fence(void);

#endif
