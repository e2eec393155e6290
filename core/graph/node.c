#include "core/graph/node.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/profile.h"

/* Any spare record can hold a patch, or a loop of a few inputs. */
enum { RECORD_BYTES = sizeof(rw_node) + 2 * (sizeof(rw_edge) + sizeof(rw_ranges)) };

/* All but its bytes and its memory. */
static inline rw_status start_node(rw_context *ctx, rw_node_kind kind, const rw_block_form *form,
                                   int nedges, rw_node **result) {
    size_t each = sizeof(rw_edge) + (kind == RW_NODE_PIECES ? sizeof(rw_ranges) : 0);
    size_t bytes = sizeof(rw_node) + (size_t)nedges * each;
    rw_node *node = NULL;
    rw_status status = bytes > RECORD_BYTES ? rw_allocate_raw(bytes, &node)
                                            : rw_take_record(&ctx->pool.nodes, RECORD_BYTES, &node);
    *result = node;
    if (status)
        return status;
    memset(node, 0, offsetof(rw_node, form));
    node->ctx = ctx;
    node->account = rw_current_account(ctx);
    node->references = 1;
    node->kind = kind;
    node->folded = kind == RW_NODE_FOLD;
    node->watched = ctx->fp.noted;
    node->form = *form;
    node->ranges = (rw_ranges *)(node->edges + nedges);
    node->loop.owner = NULL;
    return RW_OK;
}

rw_status rw_node_create(rw_context *ctx, rw_node_kind kind, const rw_block_form *form, int nedges,
                         rw_node **result) {
    rw_status status = start_node(ctx, kind, form, nedges, result);
    if (status)
        return status;
    (*result)->bytes = rw_product(form->ndim, form->shape) * form->dtype->itemsize;
    (*result)->memory = (rw_memory){0};
    return RW_OK;
}

void rw_node_append(rw_node *node) {
    rw_tape *tape = &node->ctx->tape;
    node->older = tape->newest;
    *(tape->newest ? &tape->newest->newer : &tape->oldest) = node;
    tape->newest = node;
    tape->largest = tape->length++ ? rw_max(tape->largest, node->bytes) : node->bytes;
}

/* Also for a node that was never appended. */
static void take_off_tape(rw_node *node) {
    rw_tape *tape = &node->ctx->tape;
    if (node->older || tape->oldest == node) {
        *(node->older ? &node->older->newer : &tape->oldest) = node->newer;
        *(node->newer ? &node->newer->older : &tape->newest) = node->older;
        tape->length--;
    }
    node->older = node->newer = NULL;
}

/* The owner goes last, because it may free other arrays. */
static void drop_inputs(rw_node *node) {
    while (node->nedges)
        rw_node_drop(node->edges[--node->nedges].node);
    rw_owner *owner = node->loop.owner;
    node->loop.owner = NULL;
    rw_owner_drop(owner);
}

rw_memory rw_node_take_memory(rw_node *node) {
    rw_memory memory = node->memory;
    node->ctx->tape.retained -= memory.capacity;
    node->memory = (rw_memory){0};
    return memory;
}

static void free_if_unused(rw_node *node) {
    if (node->references || (node->buffer && node->kind != RW_NODE_STORED))
        return;
    if (node->kind != RW_NODE_STORED) {
        take_off_tape(node);
        drop_inputs(node);
    } else if (node->buffer) {
        node->buffer->stored = NULL;
    } else if (!node->borrowed) {
        rw_memory memory = rw_node_take_memory(node);
        rw_pool_give(node->ctx, &memory);
    }
    rw_give_record(&node->ctx->pool.nodes, node);
}

void rw_node_drop(rw_node *node) {
    if (!node)
        return;
    node->references--;
    free_if_unused(node);
}

rw_status rw_node_of(rw_buffer *buffer, rw_node **result) {
    if ((*result = buffer->pending ? buffer->pending : buffer->stored)) {
        (*result)->references++;
        return RW_OK;
    }
    rw_status status = start_node(buffer->ctx, RW_NODE_STORED, &buffer->form, 0, result);
    if (status)
        return status;
    (*result)->buffer = buffer;
    (*result)->bytes = buffer->bytes;
    (*result)->memory = buffer->memory;
    buffer->stored = *result;
    return RW_OK;
}

rw_status rw_node_borrow(rw_context *ctx, char *data, rw_node **result) {
    rw_status status =
        rw_node_create(ctx, RW_NODE_STORED, &(rw_block_form){.dtype = rw_bool}, 0, result);
    if (!status) {
        (*result)->borrowed = true;
        (*result)->memory.data = data;
    }
    return status;
}

void rw_node_detach(rw_buffer *buffer) {
    rw_node *node = buffer->pending ? buffer->pending : buffer->stored;
    rw_tape *tape = &buffer->ctx->tape;
    if (buffer->stored)
        tape->retained += buffer->memory.capacity;
    else if (buffer->pending)
        tape->promised -= buffer->bytes;
    else
        rw_pool_give(buffer->ctx, &buffer->memory);
    buffer->pending = buffer->stored = NULL;
    buffer->memory = (rw_memory){0};
    buffer->data = NULL;
    if (node) {
        node->buffer = NULL;
        free_if_unused(node);
    }
}

void rw_node_attach(rw_node *node, rw_buffer *buffer) {
    if (buffer->data || buffer->pending)
        rw_node_detach(buffer);
    node->buffer = buffer;
    buffer->pending = node;
    buffer->form = node->form;
    node->ctx->tape.promised += buffer->bytes;
}

void rw_node_store(rw_node *node) {
    rw_memory memory = node->memory;
    rw_tape *tape = &node->ctx->tape;
    rw_buffer *buffer = node->buffer;
    take_off_tape(node);
    tape->stores++;
    node->kind = RW_NODE_STORED;
    node->foreign = node->folded = false;
    node->stage = 0;
    if (buffer) {
        tape->promised -= buffer->bytes;
        buffer->pending = NULL;
        buffer->stored = node;
        buffer->memory = memory;
        buffer->data = memory.data;
    } else {
        tape->retained += memory.capacity;
    }
    drop_inputs(node);
}
