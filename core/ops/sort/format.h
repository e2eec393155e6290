/* Elements as records, whose unsigned keys have NumPy's order. All local. */
#ifndef RW_CORE_OPS_SORT_FORMAT_H
#define RW_CORE_OPS_SORT_FORMAT_H

#include "core/array/array.h"
#include "core/kernels/keys.h"
#include "core/kernels/radix.h"

typedef enum rw_key_kind { RW_KEY_SCALAR, RW_KEY_COMPLEX, RW_KEY_BYTES, RW_KEY_TEXT } rw_key_kind;

/* What a record holds beside its key. With none of these it is as narrow as the element. */
enum {
    RW_WITH_WORDS = 1, /* no other field, but the key is widened to words of 64 bits */
    RW_WITH_INDEX = 2,
    RW_WITH_VALUE = 4
};

typedef struct rw_format {
    rw_key_kind kind;
    int64_t itemsize;
    rw_key_rule rule;
    const rw_key_kernels *keys;
    rw_record record;
    const rw_radix_kernels *radix;
    int64_t index_word, value_word; /* 0 for none */
} rw_format;

/* A format of keys alone, in words. Fails, naming the dtype, if that has no order here. */
rw_status rw_format_of(const char *operation, const rw_dtype *dtype, rw_format *result);

/* Changes what the records hold to some RW_WITH_* flags. */
void rw_format_set_fields(rw_format *format, unsigned with);

/* Elements at a constant distance. A NULL `data` stands for a result that is not wanted. */
typedef struct rw_lane {
    char *data;
    int64_t step, count;
} rw_lane;

/*
 * Makes the records of a lane whose first index is `origin`, and returns whether a key has lost
 * part of its value. Without a context it runs on the calling thread, which may be a worker.
 */
bool rw_encode(rw_context *ctx, const rw_format *format, rw_lane lane, int64_t origin,
               char *records);

/* The reverse. Records as narrow as the elements may be decoded in place. */
void rw_decode(rw_context *ctx, const rw_format *format, const char *records, rw_lane values,
               rw_lane indices);

/* One word of a record's key. */
uint64_t rw_key_word(const rw_format *format, const char *records, int64_t index, int64_t word);

#endif
