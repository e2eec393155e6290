/*
 * A message is the rows, then the entries, then their number.
 *
 * Shared rows are found by comparing bytes, not by their place in the array, which its owner may
 * have written through a pointer between two calls.
 */
#include "core/comm/bundle.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arena.h"
#include "core/base/numbers.h"

enum { MOST_COMPARED = 4 }; /* since a comparison may fail only near its end */

rw_status rw_bundle_reserve(rw_bundle **bundle, int64_t bytes) {
    if (!*bundle) {
        rw_status status = rw_allocate_raw(sizeof **bundle, bundle);
        if (status)
            return status;
        memset(*bundle, 0, offsetof(rw_bundle, entries));
    }
    rw_bundle *own = *bundle;
    size_t trailer = (size_t)(own->count + 1) * sizeof *own->entries + sizeof own->count;
    return rw_growable_reserve(&own->memory, (size_t)(own->bytes + bytes) + trailer);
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
    char *start = bundle->memory.data;
    char *end = mempcpy(start + bundle->bytes, bundle->entries,
                        (size_t)bundle->count * sizeof *bundle->entries);
    bundle->bytes = (int)((char *)mempcpy(end, &bundle->count, sizeof bundle->count) - start);
}

void rw_bundle_open(rw_bundle *bundle) {
    const char *end = (char *)bundle->memory.data + bundle->bytes - sizeof bundle->count;
    memcpy(&bundle->count, end, sizeof bundle->count);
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
