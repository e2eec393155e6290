#include "core/array/watch.h"

#include <stdlib.h>

#include "core/array/link.h"
#include "core/comm/comm.h"

typedef enum freshness { FRESH, STALE, REPORTED } freshness;

struct rw_watch {
    struct rw_watch *previous, *next;
    struct rw_watched_buffer *group;
    int64_t first, end;
    uint64_t hash; /* while the group is armed */
    freshness state;
};

/* The watches of one buffer, which it holds a reference to. */
typedef struct rw_watched_buffer {
    struct rw_watched_buffer *previous, *next; /* in the context */
    rw_buffer *buffer;
    rw_watch *watches;
    int64_t stale; /* how many are not FRESH */
    bool armed;    /* the user has had a pointer since the latest check */
} rw_watched_buffer;

static uint64_t hash_of(const rw_watch *watch) {
    const char *data = watch->group->buffer->data;
    return rw_hash_watched(&(rw_watched_bytes){data + watch->first, data + watch->end, 0});
}

static void check_one(rw_watch *watch, bool missed_write) {
    if (watch->state == FRESH &&
        (missed_write || (watch->group->armed && hash_of(watch) != watch->hash))) {
        watch->state = STALE;
        watch->group->stale++;
    }
}

static bool is_being_written(const rw_buffer *buffer) {
    bool found = buffer->writing;
    for (const rw_link *link = rw_first_link(buffer); link && !found; link = link->next)
        found = link->buffers[RW_SOURCE]->writing || link->buffers[RW_MIRROR]->writing;
    return found;
}

static void check(rw_watched_buffer *group) {
    if (is_being_written(group->buffer))
        return;
    bool missed_write = rw_has_missed_write(group->buffer);
    for (rw_watch *at = group->watches; at && (missed_write || group->armed); at = at->next)
        check_one(at, missed_write);
    group->armed &= group->buffer->exposed > 0;
}

static void take_hashes(rw_watched_buffer *group) {
    for (rw_watch *watch = group->watches; watch && group->armed; watch = watch->next)
        watch->hash = hash_of(watch);
}

void rw_arm_watches(const rw_buffer *buffer) {
    if (!buffer->watched || buffer->watched->armed)
        return;
    buffer->watched->armed = true;
    take_hashes(buffer->watched);
}

static void for_family(const rw_buffer *buffer, void (*action)(rw_watched_buffer *)) {
    if (buffer->watched && !buffer->link)
        action(buffer->watched);
    for (const rw_link *link = rw_first_link(buffer); link; link = link->next) {
        const rw_buffer *source = link->buffers[RW_SOURCE], *mirror = link->buffers[RW_MIRROR];
        if (source->watched && !source->link && source != buffer)
            action(source->watched);
        if (mirror->watched)
            action(mirror->watched);
    }
}

void rw_check_watches(const rw_buffer *buffer) { for_family(buffer, check); }
void rw_renew_watches(const rw_buffer *buffer) { for_family(buffer, take_hashes); }

static bool any_is_stale(rw_watch_list *list, bool counts_reported) {
    bool found = list->freed_stale;
    list->freed_stale = false;
    for (rw_watched_buffer *group = list->first; group; group = group->next) {
        check(group);
        for (rw_watch *watch = group->watches; watch && group->stale; watch = watch->next) {
            found |= watch->state == STALE || (watch->state == REPORTED && counts_reported);
            watch->state = watch->state == FRESH ? FRESH : REPORTED;
        }
    }
    return found;
}

static rw_status add_group(rw_watch_list *list, rw_buffer *buffer) {
    rw_watched_buffer *group = NULL;
    rw_status status = rw_allocate(1, sizeof *group, &group);
    if (status)
        return status;
    *group = (rw_watched_buffer){.next = list->first, .buffer = buffer};
    if (group->next)
        group->next->previous = group;
    list->first = buffer->watched = group;
    list->any_is_stale = any_is_stale;
    buffer->references++;
    return RW_OK;
}

rw_status rw_watch_bytes(rw_buffer *buffer, int64_t first, int64_t end, rw_watch **result) {
    rw_watch_list *list = rw_watch_list_of(buffer->ctx);
    rw_watch *watch = *result = NULL;
    if (!list || (first == end && !buffer->link))
        return RW_OK;
    rw_status status = rw_allocate(1, sizeof *watch, &watch);
    if (status || (!buffer->watched && (status = add_group(list, buffer)))) {
        free(watch);
        return status;
    }
    rw_watched_buffer *group = buffer->watched;
    if (buffer->exposed)
        rw_arm_watches(buffer);
    *watch = (rw_watch){NULL, group->watches, group, first, end, 0, FRESH};
    if (watch->next)
        watch->next->previous = watch;
    watch->hash = group->armed ? hash_of(watch) : 0;
    *result = group->watches = watch;
    return RW_OK;
}

static void remove_group(rw_watch_list *list, rw_watched_buffer *group) {
    if (group->next)
        group->next->previous = group->previous;
    if (group->previous)
        group->previous->next = group->next;
    else if (list)
        list->first = group->next;
    group->buffer->watched = NULL;
    rw_drop_handle(group->buffer);
    free(group);
}

void rw_watch_free(rw_watch *watch) {
    if (!watch)
        return;
    rw_watched_buffer *group = watch->group;
    rw_watch_list *list = rw_watch_list_of(group->buffer->ctx);
    if (list) {
        /* The copy may have been read since it went stale. */
        check_one(watch, rw_has_missed_write(group->buffer));
        list->freed_stale |= watch->state == STALE;
    }
    group->stale -= watch->state != FRESH;
    if (watch->next)
        watch->next->previous = watch->previous;
    *(watch->previous ? &watch->previous->next : &group->watches) = watch->next;
    free(watch);
    if (!group->watches)
        remove_group(list, group);
}
