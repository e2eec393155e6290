/* The table of opaque dtypes and records. None is ever freed, so they compare by address. */
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/base/hash.h"

/* One allocation: after the members come their shapes, and then all of the text. */
typedef struct entry {
    rw_dtype dtype;
    struct entry *next;
    rw_member members[];
} entry;

enum { BUCKETS = 1024 };

static entry *buckets[BUCKETS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static size_t text_bytes(const char *text) { return text ? strlen(text) + 1 : 0; }

static const char *keep_text(char **room, const char *text) {
    char *kept = *room;
    *room += text_bytes(text);
    return text ? memcpy(kept, text, text_bytes(text)) : NULL;
}

static rw_status copy_draft(const rw_dtype *draft, entry **result) {
    size_t count = (size_t)draft->member_count, extents = 0, text = text_bytes(draft->name);
    for (size_t i = 0; i < count; i++) {
        extents += (size_t)draft->members[i].ndim;
        text += text_bytes(draft->members[i].name) + text_bytes(draft->members[i].title);
    }
    rw_status status = rw_allocate_raw(
        sizeof(entry) + count * sizeof(rw_member) + extents * sizeof(int64_t) + text, result);
    if (status)
        return status;
    entry *copy = *result;
    int64_t *shapes = (int64_t *)(copy->members + count);
    char *room = (char *)(shapes + extents);
    copy->dtype = *draft;
    copy->dtype.name = keep_text(&room, draft->name);
    copy->dtype.hash = rw_hash_text((uint64_t)draft->itemsize, draft->name);
    copy->dtype.members = copy->members;
    for (size_t i = 0; i < count; i++) {
        rw_member member = draft->members[i];
        for (int axis = 0; axis < member.ndim; axis++)
            shapes[axis] = member.shape[axis];
        member.shape = shapes;
        shapes += member.ndim;
        member.name = keep_text(&room, member.name);
        member.title = keep_text(&room, member.title);
        copy->members[i] = member;
    }
    return RW_OK;
}

static rw_status find_or_add(const rw_dtype *draft, entry **result) {
    entry **bucket = &buckets[rw_hash_text(0, draft->name) % BUCKETS];
    /* A record and an opaque dtype stay apart even if they have the same name. */
    for (*result = *bucket; *result; *result = (*result)->next)
        if (!(*result)->dtype.depth == !draft->depth &&
            strcmp((*result)->dtype.name, draft->name) == 0)
            return RW_OK;
    rw_status status = copy_draft(draft, result);
    if (!status) {
        (*result)->next = *bucket;
        *bucket = *result;
    }
    return status;
}

rw_status rw_dtype_intern(const rw_dtype *draft, const rw_dtype **result) {
    entry *found = NULL;
    pthread_mutex_lock(&lock);
    rw_status status = find_or_add(draft, &found);
    pthread_mutex_unlock(&lock);
    if (status)
        return status;
    const rw_dtype *dtype = &found->dtype;
    if (dtype->itemsize != draft->itemsize || dtype->alignment != draft->alignment)
        return rw_fail(RW_ERR_VALUE,
                       "dtype '%s' already has itemsize %" PRId64 " and alignment %" PRId64
                       ", not %" PRId64 " and %" PRId64 "; choose another name",
                       dtype->name, dtype->itemsize, dtype->alignment, draft->itemsize,
                       draft->alignment);
    *result = dtype;
    return RW_OK;
}
