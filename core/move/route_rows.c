/*
 * The result is the router's receive buffer, so there is one round. Each thread counts and places
 * its own part of the rows, and a rank's rows for itself go straight into the result.
 */
#include "core/move/route_rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/array/check.h"
#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/exec/parallel.h"
#include "core/move/block.h"
#include "core/move/redistribute.h"
#include "core/move/route.h"
#include "rankwise/loop.h"
#include "rankwise/transfer.h"

static const char operation[] = "route";

typedef struct plan {
    rw_context *ctx;
    const rw_packed_rows *source;
    const rw_layout *layout;
    const int64_t *targets;
    int64_t rows, unit_bytes;
    int threads;
    rw_router router; /* whose items are units */
    char **places;    /* the router's cursors as addresses, laid out alike */
    int64_t *totals;  /* the units that each rank gets */
    rw_memory send_buffer;
} plan;

static rw_status check_destinations(const rw_array *array, const rw_array *destinations) {
    if (!rw_is_split(array) || !destinations)
        return rw_fail(RW_ERR_VALUE, "route: the array must be split, and needs destinations");
    int64_t rows = array->shape[array->split];
    if (destinations->ndim != 1 || destinations->shape[0] != rows)
        return rw_fail(RW_ERR_VALUE,
                       "route: the destinations have shape %s, but must be one rank for each of "
                       "the %" PRId64 " rows of the split axis",
                       rw_shape_text(destinations->ndim, destinations->shape).text, rows);
    /* NumPy makes floats of an empty list. */
    if (!strchr(rows ? "iu" : "iuf", destinations->dtype->kind))
        return rw_fail(RW_ERR_TYPE, "route: the destinations must be integers, not %s",
                       destinations->dtype->name);
    return RW_OK;
}

rw_status rw_route_targets(const rw_array *array, const rw_array *destinations, rw_array **result) {
    return rw_align_vector(check_destinations(array, destinations), operation, destinations,
                           rw_int64, array, result);
}

static void report_bad_target(const plan *p, int64_t row) {
    char message[RW_MESSAGE_BYTES];
    snprintf(message, sizeof message,
             "route: the destination of row %" PRId64 " is %" PRId64
             ", which is not one of the %d ranks",
             p->layout->starts[p->ctx->rank] + row, p->targets[row], p->ctx->size);
    rw_loop_fail(RW_ERR_VALUE, message);
}

static void count_part(void *job, int64_t part, int thread) {
    (void)thread;
    const plan *p = job;
    const int64_t *targets = p->targets, *offsets = p->source->offsets;
    int64_t *units = rw_router_cursors(&p->router, part), ranks = p->ctx->size;
    int64_t end = rw_share_start(p->rows, p->threads, part + 1);
    for (int64_t row = rw_share_start(p->rows, p->threads, part); row < end; row++) {
        if ((uint64_t)targets[row] >= (uint64_t)ranks) {
            report_bad_target(p, row);
            return;
        }
        units[targets[row]] += offsets ? offsets[row + 1] - offsets[row] : 1;
    }
}

static rw_status count_rows(plan *p, const rw_array *targets) {
    const rw_array *like = p->source->like;
    p->rows = rw_local_extent(targets, 0);
    p->unit_bytes = like->dtype->itemsize;
    for (int axis = 0; axis < like->ndim; axis++)
        p->unit_bytes *= axis == like->split ? 1 : like->shape[axis];
    p->threads = rw_threads_for(p->ctx, rw_local_shape(like, NULL));
    rw_route_spec spec = {.parts = p->threads,
                          .descending_senders = p->layout->descending,
                          .own = RW_OWN_IN_RECEIVE_BUFFER};
    rw_status status = rw_array_read(targets, (const char **)&p->targets);
    if (status || (status = rw_router_open(p->ctx, spec, &p->router)) ||
        (status = rw_allocate(p->threads * p->router.pitch, sizeof *p->places, &p->places)) ||
        (status = rw_allocate(p->ctx->size, sizeof *p->totals, &p->totals)))
        return status;
    status = rw_parallel_for(p->ctx, NULL, p->threads, p->threads, count_part, p);
    rw_router_assign_slots(&p->router);
    return status;
}

/* Collective. */
static rw_status share_counts(plan *p) {
    rw_status status = rw_router_plan(&p->router, 0);
    return status ? status
                  : rw_comm_allgather(p->ctx, &p->router.queue_length, sizeof(int64_t), p->totals);
}

static rw_status make_result(const plan *p, rw_array **result) {
    const rw_array *like = p->source->like;
    int order[RW_MAX_DIMS];
    rw_order_from(like->split, like->ndim, order);
    rw_array_spec spec = {like->dtype, like->ndim, like->shape,       like->split,
                          NULL,        order,      rw_new_tag(p->ctx)};
    rw_status status = rw_layout_from_counts(p->ctx->size, p->totals, false, &spec.layout);
    if (!status)
        status = rw_array_create(p->ctx, &spec, result);
    rw_layout_drop(spec.layout);
    return status;
}

static rw_status find_places(plan *p, char *result) {
    const rw_router *router = &p->router;
    int own = p->ctx->rank;
    int64_t leaving = 0;
    for (int rank = 0; rank < p->ctx->size; rank++)
        leaving += rank == own ? 0 : router->send_counts[rank];
    rw_status status = rw_pool_take(p->ctx, leaving * p->unit_bytes, &p->send_buffer);
    if (status)
        return status;
    char *kept = result + router->queue_starts[own] * p->unit_bytes;
    for (int part = 0; part < p->threads; part++)
        for (int rank = 0; rank < p->ctx->size; rank++)
            p->places[part * router->pitch + rank] =
                (rank == own ? kept : p->send_buffer.data) +
                rw_router_cursors(router, part)[rank] * p->unit_bytes;
    return RW_OK;
}

/* A constant size turns memcpy into one move. */
static inline __attribute__((always_inline)) void
place_rows(const plan *p, int64_t part, const int64_t *offsets, int64_t unit_bytes) {
    char **cursors = p->places + part * p->router.pitch;
    const char *data = p->source->data;
    const int64_t *targets = p->targets;
    int64_t end = rw_share_start(p->rows, p->threads, part + 1);
    for (int64_t row = rw_share_start(p->rows, p->threads, part); row < end; row++) {
        int64_t bytes = (offsets ? offsets[row + 1] - offsets[row] : 1) * unit_bytes;
        char *place = cursors[targets[row]];
        cursors[targets[row]] = place + bytes;
        memcpy(place, data + (offsets ? offsets[row] : row) * unit_bytes, (size_t)bytes);
    }
}

static void place_part(void *job, int64_t part, int thread) {
    (void)thread;
    const plan *p = job;
    if (!p->source->offsets && p->unit_bytes == 8)
        place_rows(p, part, NULL, 8);
    else if (!p->source->offsets && p->unit_bytes == 4)
        place_rows(p, part, NULL, 4);
    else
        place_rows(p, part, p->source->offsets, p->unit_bytes);
}

static rw_status pack(plan *p, rw_array **result) {
    rw_status status = make_result(p, result);
    if (status || (status = find_places(p, (*result)->buffer->data)))
        return status;
    return rw_parallel_for(p->ctx, NULL, p->threads, p->threads, place_part, p);
}

rw_status rw_route_rows(rw_status status, const rw_array *targets, const rw_packed_rows *rows,
                        rw_array **result) {
    plan p = {targets->ctx, rows, .layout = targets->layout};
    *result = NULL;
    status = rw_agree(p.ctx, status ? status : count_rows(&p, targets), operation, 0);
    if (!status)
        status = share_counts(&p);
    if (!status)
        status = rw_agree(p.ctx, pack(&p, result), operation, 0);
    if (!status)
        status =
            rw_router_send(&p.router, 0, p.unit_bytes, p.send_buffer.data, (*result)->buffer->data);
    rw_pool_give(p.ctx, &p.send_buffer);
    rw_router_close(&p.router);
    free(p.places);
    free(p.totals);
    return rw_array_keep_if(status, result);
}

rw_status rw_route(const rw_array *array, const rw_array *destinations, rw_array **result) {
    RW_PROFILED(array ? array->ctx : NULL, operation);
    rw_array *targets = NULL, *packed = NULL;
    rw_status status = rw_check_handles(operation, array, result);
    if (!status)
        status = rw_route_targets(array, destinations, &targets);
    if (status)
        return status;
    int order[RW_MAX_DIMS];
    rw_order_from(array->split, array->ndim, order);
    rw_packed_rows rows = {.like = array};
    status = rw_pack_block(array, order, &packed, &rows.data);
    status = rw_route_rows(status, targets, &rows, result);
    rw_array_free(packed);
    rw_array_free(targets);
    return status;
}
