/*
 * A counting sort by destination, then one message to each rank. Each thread counts and places its
 * own stretch of rows, and a rank's rows for itself go straight into the result.
 */
#include "core/array/route.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/array/block.h"
#include "core/array/create.h"
#include "core/array/redistribute.h"
#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/engine/parallel.h"
#include "rankwise/transfer.h"

static const char operation[] = "route";

typedef struct plan {
    rw_context *ctx;
    const rw_cargo *cargo;
    const rw_layout *layout;
    const int64_t *targets;
    int64_t rows, unit_bytes;
    int stretches;
    int64_t pitch;  /* between the stretches' tables, which must not share a cache line */
    int64_t *units; /* by stretch and destination */
    char **cursors; /* the same */
    int64_t *outgoing, *incoming, *totals; /* units, by rank */
    rw_message *messages;
    int message_count;
    rw_memory staging;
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

/* A table's last entry is the row after a stretch's first bad one, or 0. */
static void count_stretch(void *job, int64_t stretch, int thread) {
    (void)thread;
    const plan *p = job;
    const int64_t *targets = p->targets, *offsets = p->cargo->offsets;
    int64_t *units = p->units + stretch * p->pitch, ranks = p->ctx->size;
    int64_t end = rw_share_start(p->rows, p->stretches, stretch + 1);
    for (int64_t row = rw_share_start(p->rows, p->stretches, stretch); row < end; row++) {
        if (targets[row] < 0 || targets[row] >= ranks) {
            units[ranks] = row + 1;
            return;
        }
        units[targets[row]] += offsets ? offsets[row + 1] - offsets[row] : 1;
    }
}

static rw_status count_rows(plan *p) {
    int ranks = p->ctx->size;
    rw_status status = rw_parallel_for(p->ctx, NULL, p->stretches, p->stretches, count_stretch, p);
    for (int stretch = 0; stretch < p->stretches && !status; stretch++) {
        const int64_t *units = p->units + stretch * p->pitch, bad = units[ranks] - 1;
        if (bad >= 0)
            return rw_fail(RW_ERR_VALUE,
                           "route: the destination of row %" PRId64 " is %" PRId64
                           ", which is not one of the %d ranks",
                           p->layout->starts[p->ctx->rank] + bad, p->targets[bad], ranks);
        for (int rank = 0; rank < ranks; rank++)
            p->outgoing[rank] += units[rank];
    }
    return status;
}

static rw_status start_plan(plan *p, const rw_array *targets) {
    const rw_array *like = p->cargo->like;
    int64_t ranks = p->ctx->size;
    p->rows = rw_local_extent(targets, 0);
    p->unit_bytes = like->dtype->itemsize;
    for (int axis = 0; axis < like->ndim; axis++)
        p->unit_bytes *= axis == like->split ? 1 : like->shape[axis];
    p->stretches = rw_threads_for(p->ctx, rw_local_shape(like, NULL));
    p->pitch = ranks + 1 + RW_CACHE_LINE / (int64_t)sizeof(int64_t);
    rw_status status = rw_array_read(targets, (const char **)&p->targets);
    if (!status)
        status = rw_allocate(p->stretches * p->pitch + 3 * ranks, sizeof *p->units, &p->units);
    if (!status)
        status = rw_allocate(p->stretches * p->pitch, sizeof *p->cursors, &p->cursors);
    if (!status)
        status = rw_allocate(2 * ranks, sizeof *p->messages, &p->messages);
    if (status)
        return status;
    p->outgoing = p->units + p->stretches * p->pitch;
    p->incoming = p->outgoing + ranks;
    p->totals = p->incoming + ranks;
    return count_rows(p);
}

/* Collective. */
static rw_status share_counts(plan *p) {
    rw_status status = rw_comm_alltoall(p->ctx, p->outgoing, p->incoming);
    int64_t total = 0;
    for (int rank = 0; rank < p->ctx->size; rank++)
        total += p->incoming[rank];
    return status ? status : rw_comm_allgather(p->ctx, &total, sizeof total, p->totals);
}

static rw_status make_result(const plan *p, rw_array **result) {
    const rw_array *like = p->cargo->like;
    int order[RW_MAX_DIMS];
    rw_order_from(like->split, like->ndim, order);
    rw_form form = {like->dtype, like->ndim, like->shape,       like->split,
                    NULL,        order,      rw_new_tag(p->ctx)};
    rw_status status = rw_layout_from_counts(p->ctx->size, p->totals, false, &form.layout);
    if (!status)
        status = rw_array_create(p->ctx, &form, result);
    rw_layout_drop(form.layout);
    return status;
}

static void aim_cursors(plan *p, int rank, char *place) {
    for (int64_t entry = rank; entry < p->stretches * p->pitch; entry += p->pitch) {
        p->cursors[entry] = place;
        place += p->units[entry] * p->unit_bytes;
    }
}

/* The senders' rows arrive in the order of their blocks, which may be descending. */
static rw_status lay_out(plan *p, char *arriving) {
    int64_t leaving_units = 0;
    for (int rank = 0; rank < p->ctx->size; rank++)
        leaving_units += rank == p->ctx->rank ? 0 : p->outgoing[rank];
    rw_status status = rw_pool_take(p->ctx, leaving_units * p->unit_bytes, &p->staging);
    char *leaving = p->staging.data;
    for (int position = 0; position < p->ctx->size && !status; position++) {
        int rank = rw_layout_rank_at(p->layout, position);
        int64_t in = p->incoming[rank] * p->unit_bytes, out = p->outgoing[rank] * p->unit_bytes;
        aim_cursors(p, rank, rank == p->ctx->rank ? arriving : leaving);
        if (rank != p->ctx->rank) {
            p->messages[p->message_count++] = (rw_message){rank, false, arriving, in};
            p->messages[p->message_count++] = (rw_message){rank, true, leaving, out};
            leaving += out;
        }
        arriving += in;
    }
    return status;
}

/* A constant size turns memcpy into one move. */
static inline __attribute__((always_inline)) void
place_rows(const plan *p, int64_t stretch, const int64_t *offsets, int64_t unit_bytes) {
    char **cursors = p->cursors + stretch * p->pitch;
    const char *data = p->cargo->data;
    const int64_t *targets = p->targets;
    int64_t end = rw_share_start(p->rows, p->stretches, stretch + 1);
    for (int64_t row = rw_share_start(p->rows, p->stretches, stretch); row < end; row++) {
        int64_t bytes = (offsets ? offsets[row + 1] - offsets[row] : 1) * unit_bytes;
        char *place = cursors[targets[row]];
        cursors[targets[row]] = place + bytes;
        memcpy(place, data + (offsets ? offsets[row] : row) * unit_bytes, (size_t)bytes);
    }
}

static void place_stretch(void *job, int64_t stretch, int thread) {
    (void)thread;
    const plan *p = job;
    if (!p->cargo->offsets && p->unit_bytes == 8)
        place_rows(p, stretch, NULL, 8);
    else if (!p->cargo->offsets && p->unit_bytes == 4)
        place_rows(p, stretch, NULL, 4);
    else
        place_rows(p, stretch, p->cargo->offsets, p->unit_bytes);
}

static rw_status pack(plan *p, rw_array **result) {
    rw_status status = make_result(p, result);
    if (!status)
        status = lay_out(p, (*result)->buffer->data);
    return status ? status
                  : rw_parallel_for(p->ctx, NULL, p->stretches, p->stretches, place_stretch, p);
}

rw_status rw_route_cargo(rw_status status, const rw_array *targets, const rw_cargo *cargo,
                         rw_array **result) {
    plan p = {targets->ctx, cargo, .layout = targets->layout};
    *result = NULL;
    status = rw_agree(p.ctx, status ? status : start_plan(&p, targets), operation, 0);
    if (!status)
        status = share_counts(&p);
    if (!status)
        status = rw_agree(p.ctx, pack(&p, result), operation, 0);
    if (!status)
        status = rw_comm_exchange(p.ctx, p.message_count, p.messages);
    rw_pool_give(p.ctx, &p.staging);
    free(p.units);
    free(p.cursors);
    free(p.messages);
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
    rw_cargo cargo = {.like = array};
    status = rw_pack_block(array, order, &packed, &cargo.data);
    status = rw_route_cargo(status, targets, &cargo, result);
    rw_array_free(packed);
    rw_array_free(targets);
    return status;
}
