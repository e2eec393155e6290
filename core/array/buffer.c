#include "core/array/buffer.h"

#include <stdlib.h>

#include "core/array/chain.h"

rw_status rw_buffer_create(rw_context *ctx, int64_t bytes, rw_buffer **result) {
    rw_status status = rw_allocate_raw(sizeof **result, result);
    if (status)
        return status;
    **result = (rw_buffer){.ctx = ctx, .references = 1, .bytes = bytes};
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

void rw_buffer_stand_in(rw_buffer *copy, rw_buffer *source) {
    while (source->newer)
        source = source->newer;
    source->newer = copy;
    copy->older = source;
}

static void unlink_buffer(rw_buffer *buffer) {
    if (buffer->older)
        buffer->older->newer = buffer->newer;
    if (buffer->newer)
        buffer->newer->older = buffer->older;
    buffer->older = buffer->newer = NULL;
}

bool rw_buffer_has_source(const rw_buffer *buffer) {
    for (buffer = buffer->older; buffer; buffer = buffer->older)
        if (buffer->references > buffer->held)
            return true;
    return false;
}

bool rw_buffer_has_stand_in(const rw_buffer *buffer) {
    for (buffer = buffer->newer; buffer; buffer = buffer->newer)
        if (buffer->references > buffer->held)
            return true;
    return false;
}

void rw_buffer_note_write(rw_buffer *buffer) {
    buffer->writes++;
    while (buffer->newer) {
        buffer->newer->outdated = true;
        unlink_buffer(buffer->newer);
    }
}

void rw_buffer_drop(rw_buffer *buffer) {
    if (!buffer || --buffer->references)
        return;
    unlink_buffer(buffer);
    rw_buffer last = *buffer;
    if (buffer->pending)
        rw_chain_discard(buffer->pending);
    free(buffer);
    rw_pool_give(last.ctx, &last.memory);
    rw_context_drop(last.ctx);
    if (last.release) /* last, because it may free other arrays */
        last.release(last.owner);
}
