#include "core/comm/mailbox.h"

#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/comm/bundle.h"

enum {
    LONGEST_HELD_BYTES = 64 << 20, /* which keeps a message's size within an int */
    POLLS_PER_TICK = 32,           /* each may move just one fragment */
    SHORTEST_PAUSE = 64,           /* in calls */
    LONGEST_PAUSE = 16384,
    PAUSE_GROWTH = 4,
    FORGOTTEN_AFTER = 16384
};

enum { SENT_LATE = 1, KEPT_WAITING = 2 }; /* a bundle's flags */

typedef struct rw_neighbour {
    struct rw_neighbour *next;
    int rank;
    int owed; /* halos that are expected of it, less those that have come */
    rw_bundle *held, *arriving, *arrived;
} rw_neighbour;

static rw_neighbour **link_to(rw_mailbox *box, int rank) {
    rw_neighbour **link = &box->neighbours;
    while (*link && (*link)->rank != rank)
        link = &(*link)->next;
    return link;
}

static void append(rw_bundle **list, rw_bundle **bundle) {
    while (*list)
        list = &(*list)->next;
    *list = *bundle;
    *bundle = NULL;
}

static void recycle_first(rw_mailbox *box, rw_bundle **list) {
    rw_bundle *first = *list;
    *list = first->next;
    first->next = NULL;
    rw_bundle_recycle(first, &box->spare);
}

static bool succeeded(rw_mailbox *box, int code) {
    if (box->code == MPI_SUCCESS)
        box->code = code;
    return code == MPI_SUCCESS;
}

static bool is_done(rw_mailbox *box, rw_bundle *bundle) {
    int done = 0;
    return succeeded(box, MPI_Test(&bundle->request, &done, MPI_STATUS_IGNORE)) && done;
}

static void send_held(rw_comm *comm, uint32_t flags) {
    rw_mailbox *box = &comm->mailbox;
    if (box->first_held && box->kept_waiting && atomic_exchange(&box->kept_waiting, false))
        flags |= KEPT_WAITING;
    for (rw_neighbour *each = box->neighbours; each; each = each->next) {
        rw_bundle *bundle = each->held;
        if (!bundle || !bundle->count)
            continue;
        bundle->flags = flags;
        rw_bundle_seal(bundle);
        succeeded(box, MPI_Isend(bundle->memory.data, bundle->bytes, MPI_BYTE, each->rank,
                                 rw_halo_tag(comm), comm->handle, &bundle->request));
        append(&box->sending, &each->held);
    }
    box->first_held = 0;
}

static bool may_receive(const rw_mailbox *box, const rw_neighbour *from) {
    return from->owed > 0 && !box->refusing && !box->starved;
}

static bool start_receive(rw_comm *comm, rw_neighbour *from) {
    rw_mailbox *box = &comm->mailbox;
    if (!may_receive(box, from))
        return false;
    int found = 0, bytes = 0, tag = rw_halo_tag(comm);
    MPI_Status status;
    if (!succeeded(box, MPI_Iprobe(from->rank, tag, comm->handle, &found, &status)) || !found)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    rw_bundle *bundle = NULL;
    if (rw_bundle_reserve(&bundle, bytes, &box->spare)) {
        box->starved = true;
        return false;
    }
    bundle->bytes = bytes;
    from->arriving = bundle;
    box->received++;
    return succeeded(box, MPI_Irecv(bundle->memory.data, bytes, MPI_BYTE, from->rank, tag,
                                    comm->handle, &bundle->request));
}

static rw_traffic move_along(rw_comm *comm) {
    rw_mailbox *box = &comm->mailbox;
    rw_traffic traffic = {0};
    for (rw_neighbour *each = box->neighbours; each && !box->code; each = each->next) {
        while ((each->arriving || start_receive(comm, each)) && is_done(box, each->arriving)) {
            rw_bundle_open(each->arriving);
            each->owed -= each->arriving->count;
            traffic.came_late |= each->arriving->flags & SENT_LATE;
            if (each->arriving->flags & KEPT_WAITING)
                box->told = true;
            append(&each->arrived, &each->arriving);
        }
        traffic.arriving |= each->arriving != NULL;
    }
    while (box->sending && !box->code && is_done(box, box->sending))
        recycle_first(box, &box->sending);
    for (const rw_bundle *each = box->sending; each; each = each->next)
        if (!traffic.first_unsent || each->ticket < traffic.first_unsent)
            traffic.first_unsent = each->ticket;
    traffic.starved = box->starved;
    return box->code ? (rw_traffic){.code = box->code} : traffic;
}

/* Brings `moving` up to date. */
static bool find_work(rw_mailbox *box) {
    bool moving = box->sending;
    for (const rw_neighbour *each = box->neighbours; each && !moving; each = each->next)
        moving = each->arriving || may_receive(box, each);
    atomic_store_explicit(&box->moving, moving && !box->code, memory_order_relaxed);
    return (moving || box->first_held) && !box->code;
}

static bool step_in(rw_progress_task *task) {
    rw_comm *comm = (rw_comm *)((char *)task - offsetof(rw_comm, mailbox.task));
    rw_mailbox *box = &comm->mailbox;
    send_held(comm, SENT_LATE);
    for (int i = 0; i < POLLS_PER_TICK && find_work(box); i++)
        move_along(comm);
    return find_work(box);
}

static void unlock(rw_mailbox *box) {
    box->task.advance = step_in;
    rw_unlock_progress(&box->task, find_work(box));
}

static rw_status make_room(rw_mailbox *box, const rw_message *message) {
    rw_neighbour **link = link_to(box, message->peer);
    rw_status status = *link ? RW_OK : rw_allocate(1, sizeof **link, link);
    if (status)
        return status;
    (*link)->rank = message->peer;
    return message->outgoing ? rw_bundle_reserve(&(*link)->held, message->bytes, &box->spare)
                             : RW_OK;
}

/* False if its bundle is full. */
static bool hold(rw_context *ctx, const rw_halo_call *call, const rw_message *message,
                 uint64_t ticket, uint64_t stamp) {
    rw_mailbox *box = &ctx->comm->mailbox;
    rw_bundle *bundle = (*link_to(box, message->peer))->held;
    if (!bundle->count) {
        bundle->ticket = ticket;
        ctx->counters[RW_COUNT_MESSAGES]++;
        box->sent[message->peer]++;
        box->any_sent = true;
    }
    if (!box->first_held)
        box->first_held = ticket;
    ctx->counters[RW_COUNT_BYTES_SENT] +=
        rw_bundle_add(bundle, call->source, message->data, (int)message->bytes, stamp);
    return bundle->count < RW_MOST_BUNDLED && bundle->bytes < LONGEST_HELD_BYTES;
}

/* Once may be a process that has lost its core for a moment. */
static void pause_holding(rw_mailbox *box) {
    bool again = box->since_pause > 0 && box->since_pause < FORGOTTEN_AFTER;
    int64_t longer = rw_max(SHORTEST_PAUSE, PAUSE_GROWTH * (int64_t)box->pause);
    box->pause_left = box->pause = again ? (int)rw_min(longer, LONGEST_PAUSE) : 0;
    box->since_pause = 1;
}

static bool is_pausing(rw_mailbox *box) {
    if (box->told && atomic_exchange(&box->told, false) && !box->pause_left)
        pause_holding(box);
    if (box->pause_left) {
        box->pause_left--;
        return true;
    }
    box->since_pause += box->since_pause > 0 && box->since_pause < FORGOTTEN_AFTER;
    return false;
}

rw_status rw_mailbox_post(rw_context *ctx, const rw_halo_call *call, uint64_t ticket,
                          uint64_t stamp, bool *attended) {
    rw_mailbox *box = &ctx->comm->mailbox;
    rw_status status = RW_OK;
    rw_lock_progress();
    for (int i = 0; i < call->count && !status; i++)
        status = make_room(box, &call->halos[i].message);
    *attended = rw_progress_is_running();
    bool holds = *attended && !is_pausing(box);
    for (int i = 0; i < call->count && !status; i++) {
        const rw_message *message = &call->halos[i].message;
        if (message->outgoing)
            holds &= hold(ctx, call, message, ticket, stamp);
        else
            (*link_to(box, message->peer))->owed++;
    }
    if (!holds)
        send_held(ctx->comm, 0);
    unlock(box);
    return status;
}

void rw_mailbox_send(rw_comm *comm, uint64_t ticket) {
    uint64_t first = comm->mailbox.first_held;
    if (!first || first > ticket)
        return;
    rw_lock_progress();
    send_held(comm, 0);
    unlock(&comm->mailbox);
}

void rw_mailbox_refuse(rw_comm *comm) {
    rw_lock_progress();
    send_held(comm, 0);
    comm->mailbox.refusing = true;
    unlock(&comm->mailbox);
}

rw_traffic rw_mailbox_poll(rw_comm *comm) {
    rw_lock_progress();
    rw_traffic traffic = move_along(comm);
    unlock(&comm->mailbox);
    return traffic;
}

rw_delivery rw_mailbox_take(rw_comm *comm, const rw_message *message, uint64_t stamp) {
    rw_lock_progress();
    rw_neighbour *from = *link_to(&comm->mailbox, message->peer);
    rw_delivery delivery = RW_NOT_YET;
    if (from && from->arrived) {
        bool taken = rw_bundle_take(from->arrived, message->data, message->bytes, stamp);
        delivery = taken ? RW_DELIVERED : RW_OTHER_HALO;
        if (from->arrived->taken == from->arrived->count)
            recycle_first(&comm->mailbox, &from->arrived);
    }
    unlock(&comm->mailbox);
    return delivery;
}

void rw_mailbox_clear(rw_comm *comm) {
    rw_mailbox *box = &comm->mailbox;
    rw_lock_progress();
    for (rw_neighbour *each; (each = box->neighbours); free(each)) {
        box->neighbours = each->next;
        rw_bundle_recycle(each->held, &box->spare);
        rw_bundle_recycle(each->arriving, &box->spare);
        rw_bundle_recycle(each->arrived, &box->spare);
    }
    rw_bundle_recycle(box->sending, &box->spare);
    box->sending = NULL;
    box->first_held = 0;
    box->starved = box->refusing = false;
    unlock(box);
}

void rw_mailbox_free(rw_comm *comm) {
    rw_mailbox_clear(comm);
    rw_bundle_free(comm->mailbox.spare);
}
