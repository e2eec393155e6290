/*
 * A *watch* guards bytes of a block of which every rank keeps a copy, such as one record. A call
 * that writes is known to all ranks, which fetch the copy again. A write through the user's pointer
 * is not, so the bytes are hashed while there is such a pointer. If they change, the watch is
 * *stale*, and agreements fail on every rank until it is freed. All of this is local.
 */
#ifndef RW_CORE_ARRAY_WATCH_H
#define RW_CORE_ARRAY_WATCH_H

#include "core/array/buffer.h"
#include "rankwise/view.h"

/* Watches the bytes `first` to `end` of a buffer. Gives NULL if they cannot change unseen. */
rw_status rw_watch_bytes(rw_buffer *buffer, int64_t first, int64_t end, rw_watch **result);

/* Before the user gets a pointer through which to write to a buffer that is not pending. */
void rw_arm_watches(const rw_buffer *buffer);

/* Before a call writes to a buffer, and so to its family: looks for the user's writes. */
void rw_check_watches(const rw_buffer *buffer);

/* After such a call: takes the bytes as they are now. */
void rw_renew_watches(const rw_buffer *buffer);

#endif
