/*
 * A message is the rows, then the entries, then their number and the flags.
 *
 * Shared rows are found by comparing bytes, not by their place in the array, which its owner may
 * have written through a pointer between two calls.
 */
#include "core/comm/bundle.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arena.h"
#include "core/base/numbers.h"

enum {
    MOST_COMPARED = 4, /* since a comparison may fail only near its end */
    MOST_SPARE = 6
};

typedef struct trailer {
    int32_t count;
    uint32_t flags;
} trailer;

/* The first that is large enough, or else the last. */
static rw_bundle *take_spare(rw_bundle **link, size_t bytes) {
    while (*link && (*link)->next && (*link)->memory.capacity < bytes)
        link = &(*link)->next;
    rw_bundle *bundle = *link;
    if (bundle)
        *link = bundle->next;
    return bundle;
}

static rw_status start(rw_bundle **result, size_t bytes, rw_bundle **spare) {
    rw_bundle *bundle = take_spare(spare, bytes);
    rw_growable memory = bundle ? bundle->memory : (rw_growable){0};
    rw_status status = bundle ? RW_OK : rw_allocate_raw(sizeof *bundle, &bundle);
    if (!status && memory.capacity < bytes) {
        free(memory.data);
        memory.capacity = bytes;
        status = rw_allocate_raw(bytes, &memory.data);
    }
    if (status) {
        free(bundle);
        return status;
    }
    memset(bundle, 0, offsetof(rw_bundle, entries));
    bundle->memory = memory;
    *result = bundle;
    return RW_OK;
}

rw_status rw_bundle_reserve(rw_bundle **bundle, int64_t bytes, rw_bundle **spare) {
    rw_bundle *own = *bundle;
    size_t more = (size_t)bytes + sizeof(rw_bundle_entry) + sizeof(trailer);
    if (!own)
        return start(bundle, more, spare);
    return rw_growable_reserve(&own->memory, (size_t)own->bytes + more +
                                                 (size_t)own->count * sizeof *own->entries);
}

void rw_bundle_recycle(rw_bundle *bundle, rw_bundle **spare) {
    rw_bundle **link = &bundle;
    for (int count = 0; count < MOST_SPARE && (*link || *spare); count++, link = &(*link)->next)
        if (!*link) {
            *link = *spare;
            *spare = NULL;
        }
    rw_bundle_free(*link);
    rw_bundle_free(*spare);
    *link = NULL;
    *spare = bundle;
}

void rw_bundle_free(rw_bundle *bundle) {
    for (rw_bundle *next; bundle; bundle = next) {
        next = bundle->next;
        free(bundle->memory.data);
        free(bundle);
    }
}

static void insert(rw_bundle *bundle, int place, const char *rows, int bytes) {
    char *gap = (char *)bundle->memory.data + place;
    memmove(gap + bytes, gap, (size_t)(bundle->bytes - place));
    memcpy(gap, rows, (size_t)bytes);
    bundle->bytes += bytes;
    for (int k = 0; k < bundle->count; k++)
        bundle->entries[k].offset += bundle->entries[k].offset >= place ? bytes : 0;
}

/* Places the next entry with entry `k`, if the shorter is the start of the longer, or its end. */
static bool share(rw_bundle *bundle, int k, const char *rows, bool at_end) {
    rw_bundle_entry *own = &bundle->entries[bundle->count], other = bundle->entries[k];
    int common = (int)rw_min(own->bytes, other.bytes), more = own->bytes - common;
    own->offset = other.offset + (at_end ? other.bytes - common : 0);
    if (memcmp((char *)bundle->memory.data + own->offset, rows + (at_end ? more : 0),
               (size_t)common) != 0)
        return false;
    if (more && at_end)
        insert(bundle, other.offset, rows, more);
    else if (more)
        insert(bundle, other.offset + common, rows + common, more);
    bundle->sources[more ? k : bundle->count] = NULL;
    return true;
}

int rw_bundle_add(rw_bundle *bundle, const void *source, const char *rows, int bytes,
                  uint64_t stamp) {
    int before = bundle->bytes;
    bundle->entries[bundle->count] = (rw_bundle_entry){stamp, 0, bytes};
    bundle->sources[bundle->count] = source;
    bool shared = false;
    for (int k = bundle->count - 1, left = MOST_COMPARED; k >= 0 && left && !shared; k--)
        if (bundle->sources[k] == source) {
            left--;
            shared = share(bundle, k, rows, false) ||
                     (bundle->entries[k].bytes != bytes && share(bundle, k, rows, true));
        }
    if (!shared) {
        bundle->entries[bundle->count].offset = before;
        insert(bundle, before, rows, bytes);
    }
    bundle->count++;
    return bundle->bytes - before;
}

void rw_bundle_seal(rw_bundle *bundle) {
    char *message = bundle->memory.data;
    char *end = mempcpy(message + bundle->bytes, bundle->entries,
                        (size_t)bundle->count * sizeof *bundle->entries);
    end = mempcpy(end, &(trailer){bundle->count, bundle->flags}, sizeof(trailer));
    bundle->bytes = (int)(end - message);
}

void rw_bundle_open(rw_bundle *bundle) {
    const char *end = (char *)bundle->memory.data + bundle->bytes - sizeof(trailer);
    trailer last;
    memcpy(&last, end, sizeof last);
    bundle->count = last.count;
    bundle->flags = last.flags;
    size_t listed = (size_t)bundle->count * sizeof *bundle->entries;
    memcpy(bundle->entries, end - listed, listed);
}

bool rw_bundle_take(rw_bundle *bundle, void *rows, int64_t bytes, uint64_t stamp) {
    const rw_bundle_entry *entry = &bundle->entries[bundle->taken];
    if (entry->bytes != bytes || entry->stamp != stamp)
        return false;
    memcpy(rows, (char *)bundle->memory.data + entry->offset, (size_t)bytes);
    bundle->taken++;
    return true;
}
