/* The bracket around every call that writes to an array, whose end updates its mirrors. */
#ifndef RW_CORE_MOVE_MIRROR_H
#define RW_CORE_MOVE_MIRROR_H

#include "core/array/array.h"
#include "core/array/watch.h"

/* `target` may be NULL. Brackets may nest. Gives what rw_end_write needs. */
static inline uint64_t rw_begin_write(const rw_array *target) {
    if (!target)
        return 0;
    if (!target->buffer->writing && (target->buffer->watched || target->buffer->links))
        rw_check_watches(target->buffer);
    target->buffer->writing++;
    return target->buffer->writes;
}

/*
 * rw_note_failed_write, and then copies what was written to the rest of the target's family (see
 * core/array/link.h). If it has one, this is collective, and brings `status` to an agreement.
 */
rw_status rw_end_write(const rw_array *target, uint64_t begun, rw_status status);

/* The same for the outputs of one call, some of which may be NULL. */
rw_status rw_end_writes(int count, const rw_array *const *targets, const uint64_t *begun,
                        rw_status status);

/* rw_end_write, if only those elements were written that `indices` pick: see rw_written_in. */
rw_status rw_end_indexed_write(const rw_array *target, int count, const rw_array *const *indices,
                               uint64_t begun, rw_status status);

/* The same for an element: a handle cut down to no axes. It is `mine` on the rank that has it. */
rw_status rw_end_element_write(const rw_array *element, bool mine, uint64_t begun,
                               rw_status status);

/* Fails if two outputs mirror each other, since one would undo the other. NULLs are allowed. */
rw_status rw_check_outputs_apart(const char *operation, int count, const rw_array *const *outputs);

/* rw_mirror, which brings `status` to its agreement. After a failure `copy` may be NULL. */
rw_status rw_make_mirror(rw_status status, const char *operation, rw_array *copy,
                         const rw_array *source);

/* The same for a copy that a halo has filled. It takes no agreement if the source has few links. */
rw_status rw_make_mirror_locally(rw_status status, const char *operation, rw_array *copy,
                                 const rw_array *source);

/*
 * The same for a mirror with a halo, which it also fills. `copy` has no memory yet, and a layout of
 * the rows that each rank keeps.
 */
rw_status rw_make_halo_mirror(rw_status status, const char *operation, rw_array *copy,
                              const rw_array *source, bool writable);

#endif
