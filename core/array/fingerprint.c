/*
 * A small input is hashed whole. Of a large one, some elements are picked at steps of the golden
 * ratio, so that no row length makes them fall in one column. RW_DEBUG=1 hashes every element.
 */
#include "core/array/fingerprint.h"

#include <float.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/comm/comm.h"

enum { WHOLE_UP_TO = 4096, FEWEST_SAMPLES = 256, ELEMENTS_PER_SAMPLE = 128, LANES = 4 };

static uint64_t word_at(const char *data, int64_t bytes) {
    uint64_t word = 0;
    memcpy(&word, data, (size_t)bytes);
    return word;
}

static uint64_t hash_bytes(uint64_t hash, const char *data, int64_t bytes) {
    const char *end = data + bytes;
    if (bytes >= LANES * 8) {
        /* Separate lanes let the multiplications overlap. */
        uint64_t lanes[LANES] = {0};
        for (; end - data >= LANES * 8; data += LANES * 8)
            for (int64_t k = 0; k < LANES; k++)
                lanes[k] = rw_hash(lanes[k], word_at(data + 8 * k, 8));
        for (int k = 0; k < LANES; k++)
            hash = rw_hash(hash, lanes[k]);
    }
    for (; end - data >= 8; data += 8)
        hash = rw_hash(hash, word_at(data, 8));
    return data == end ? hash : rw_hash(hash, word_at(data, end - data));
}

/* x86's long double has 10 bytes of value in 16. Such dtypes are opaque, and named as in NumPy. */
static bool is_padded_float(const rw_dtype *dtype) {
    return LDBL_MANT_DIG == 64 && dtype->type == RW_TYPE_OPAQUE &&
           (!strcmp(dtype->name, "<f16") || !strcmp(dtype->name, "<c32"));
}

/* Leaves out padding, which may differ between ranks harmlessly. */
static uint64_t hash_packed(uint64_t hash, const rw_dtype *dtype, const char *data, int64_t count) {
    const char *end = data + count * dtype->itemsize;
    if (dtype->depth) {
        for (; data < end; data += dtype->itemsize)
            for (int k = 0; k < dtype->member_count; k++) {
                const rw_member *member = &dtype->members[k];
                hash = hash_packed(hash, member->dtype, data + member->offset,
                                   rw_product(member->ndim, member->shape));
            }
    } else if (is_padded_float(dtype)) {
        for (; data < end; data += 16)
            hash = hash_bytes(hash, data, 10);
    } else {
        hash = hash_bytes(hash, data, end - data);
    }
    return hash;
}

uint64_t rw_element_fingerprint(const rw_dtype *dtype, const void *value) {
    return hash_packed(0, dtype, value, 1);
}

/* Replicated arrays are never pending. */
static const char *element_at(const rw_array *array, int64_t position) {
    const char *data = array->buffer->data + array->offset;
    for (int axis = array->ndim - 1; axis > 0; axis--) {
        data += position % array->shape[axis] * array->strides[axis];
        position /= array->shape[axis];
    }
    return array->ndim ? data + position * array->strides[0] : data;
}

/* In C order and in runs of a fixed length, so that the strides make no difference. */
static uint64_t hash_whole(uint64_t hash, const rw_array *array, int64_t size) {
    char packed[1024];
    const rw_dtype *dtype = array->dtype;
    int64_t run = rw_max(1, (int64_t)sizeof packed / dtype->itemsize);
    bool in_place = run == 1 || rw_is_contiguous(array);
    for (int64_t first = 0; first < size; first += run) {
        int64_t count = rw_min(run, size - first);
        for (int64_t i = 0; !in_place && i < count; i++)
            memcpy(packed + i * dtype->itemsize, element_at(array, first + i),
                   (size_t)dtype->itemsize);
        hash = hash_packed(hash, dtype, in_place ? element_at(array, first) : packed, count);
    }
    return hash;
}

static uint64_t hash_samples(uint64_t hash, const rw_array *array, int64_t size) {
    int64_t count = rw_min(WHOLE_UP_TO, rw_max(FEWEST_SAMPLES, size / ELEMENTS_PER_SAMPLE));
    for (int64_t i = 0; i < count; i++) {
        uint64_t fraction = (uint64_t)i * 0x9E3779B97F4A7C15U;
        int64_t position = (int64_t)((__uint128_t)fraction * (uint64_t)size >> 64);
        hash = hash_packed(hash, array->dtype, element_at(array, position), 1);
    }
    return hash_packed(hash, array->dtype, element_at(array, size - 1), 1);
}

static uint64_t hash_values(const rw_array *array) {
    uint64_t hash = rw_array_fingerprint(0, array);
    if (!array->ndim)
        return hash_packed(hash, array->dtype, element_at(array, 0), 1);
    int64_t size = rw_array_size(array);
    return size <= WHOLE_UP_TO || array->ctx->debug ? hash_whole(hash, array, size)
                                                    : hash_samples(hash, array, size);
}

uint64_t rw_input_fingerprint(uint64_t hash, const char *operation, const rw_array *input) {
    if (!input || rw_is_split(input) || input->ctx->size == 1)
        return rw_array_fingerprint(hash, input);
    uint64_t values = hash_values(input);
    rw_note_inputs(input->ctx, operation, values);
    return rw_hash(hash, values);
}

uint64_t rw_call_fingerprint(uint64_t hash, const char *operation, int nin, int count,
                             const rw_array *const *arrays) {
    bool any_split = false;
    for (int k = 0; k < count; k++)
        any_split |= arrays[k] && rw_is_split(arrays[k]);
    for (int k = 0; k < count; k++)
        hash = any_split && k < nin ? rw_input_fingerprint(hash, operation, arrays[k])
                                    : rw_array_fingerprint(hash, arrays[k]);
    return hash;
}

rw_status rw_expect_same(const char *operation, const rw_array *array) {
    if (!operation || !array)
        return rw_fail(RW_ERR_VALUE, "expect_same: the name or the array is NULL");
    rw_input_fingerprint(0, operation, array);
    return RW_OK;
}
