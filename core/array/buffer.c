#include "core/array/buffer.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/base/pool.h"
#include "core/graph/node.h"

rw_status rw_buffer_create(rw_context *ctx, int64_t bytes, rw_buffer **result) {
    rw_status status = rw_take_record(&ctx->pool.buffers, sizeof **result, result);
    if (status)
        return status;
    rw_buffer *buffer = memset(*result, 0, sizeof **result);
    buffer->ctx = ctx;
    buffer->references = 1;
    buffer->bytes = bytes;
    ctx->references++;
    return RW_OK;
}

rw_status rw_buffer_allocate(rw_buffer *buffer) {
    if (buffer->data)
        return RW_OK;
    rw_status status = rw_pool_take(buffer->ctx, buffer->bytes, &buffer->memory);
    buffer->data = buffer->memory.data;
    return status;
}

/* Several lanes, so that the multiplications overlap. */
uint64_t rw_hash_watched(const rw_watched_bytes *watched) {
    const char *at = watched->first, *end = watched->end;
    enum { LANES = 4 };
    uint64_t lanes[LANES] = {0}, words[LANES], hash = 0;
    for (; (size_t)(end - at) >= sizeof words; at += sizeof words) {
        memcpy(words, at, sizeof words);
        for (int k = 0; k < LANES; k++)
            lanes[k] = rw_hash(lanes[k], words[k]);
    }
    for (int k = 0; k < LANES; k++)
        hash = rw_hash(hash, lanes[k]);
    for (; at < end; at++)
        hash = rw_hash(hash, (unsigned char)*at);
    return hash;
}

bool rw_buffer_is_torn(const rw_buffer *buffer) {
    const rw_periods *periods = &buffer->ctx->periods;
    bool torn = buffer->torn;
    for (int k = 0; k < periods->torn_count; k++)
        torn |= periods->torn[k].first <= buffer->written_in &&
                buffer->written_in <= periods->torn[k].last;
    return torn;
}

void rw_buffer_note_write(rw_buffer *buffer) {
    buffer->written_in = buffer->ctx->periods.ended + 1;
    buffer->writes++;
    buffer->bounded_as = NULL;
}

static void vacate(rw_buffer *buffer, bool is_freed) {
    rw_context *ctx = buffer->ctx;
    void (*release)(void *) = buffer->release, *owner = buffer->owner;
    buffer->vacant = true;
    rw_node_detach(buffer);
    if (is_freed)
        rw_give_record(&ctx->pool.buffers, buffer);
    rw_context_drop(ctx);
    if (release) /* last, because it may free other arrays */
        release(owner);
}

void rw_buffer_vacate(rw_buffer *buffer) {
    if (!buffer->vacant)
        vacate(buffer, false);
}

void rw_buffer_drop(rw_buffer *buffer) {
    while (buffer && !--buffer->references) {
        rw_buffer *origin = buffer->origin == buffer ? NULL : buffer->origin;
        if (buffer->vacant) /* its context may be gone */
            free(buffer);
        else
            vacate(buffer, true);
        if ((buffer = origin))
            origin->kept--;
    }
}
