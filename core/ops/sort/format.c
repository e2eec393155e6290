#include "core/ops/sort/format.h"

#include <stdatomic.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/copy.h"
#include "core/exec/parallel.h"

enum { WORD = sizeof(uint64_t), TILE = 256, TASK = 64 * TILE };

static rw_key_rule rule_of(char kind, int64_t size) {
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    int fraction_bits = size == 2 ? 10 : size == 4 ? 23 : 52;
    if (kind == 'f' || kind == 'c')
        return (rw_key_rule){.infinity = sign - (UINT64_C(1) << fraction_bits)};
    /* NaT is the least integer, and wraps round to the greatest key. */
    return (rw_key_rule){.bias = kind == 'i' ? sign : kind == 'm' ? sign - 1 : 0};
}

/* NumPy's kind, with 'm' for both sorts of time; 0 if there is no order. */
static char kind_of(const rw_dtype *dtype) {
    const char *name = dtype->name;
    if (dtype->type != RW_TYPE_OPAQUE)
        return dtype->kind;
    if ((!strncmp(name, "<M8", 3) || !strncmp(name, "<m8", 3)) && dtype->alignment == WORD &&
        dtype->itemsize == WORD)
        return 'm';
    if (!strncmp(name, "|S", 2) || (!strncmp(name, "<U", 2) && dtype->itemsize % 4 == 0))
        return name[1];
    return 0;
}

rw_status rw_format_of(const char *operation, const rw_dtype *dtype, rw_format *result) {
    char kind = kind_of(dtype);
    if (!kind)
        return rw_fail(RW_ERR_TYPE,
                       "%s: dtype %s is not supported; use numbers up to complex128, times or "
                       "strings",
                       operation, dtype->name);
    *result = (rw_format){.itemsize = dtype->itemsize, .record.words = kind == 'c' ? 2 : 1};
    if (kind == 'S' || kind == 'U') {
        result->kind = kind == 'S' ? RW_KEY_BYTES : RW_KEY_TEXT;
        result->record.words = rw_divide_up(dtype->itemsize, WORD);
    } else {
        int64_t size = dtype->itemsize / result->record.words;
        result->kind = kind == 'c' ? RW_KEY_COMPLEX : RW_KEY_SCALAR;
        result->rule = rule_of(kind, size);
        result->keys = &RW_PICK_ISA(rw_key_loops)->by_size[size];
    }
    rw_format_set_fields(result, RW_WITH_WORDS);
    return RW_OK;
}

void rw_format_set_fields(rw_format *format, unsigned with) {
    int64_t words = format->record.words;
    format->index_word = with & RW_WITH_INDEX ? words++ : 0;
    format->value_word = with & RW_WITH_VALUE ? words : 0;
    words += format->value_word ? rw_divide_up(format->itemsize, WORD) : 0;
    format->record.bytes = with || format->kind != RW_KEY_SCALAR ? words * WORD : format->itemsize;
    bool special = format->record.words == 1 && words <= 2;
    format->radix = &RW_PICK_ISA(rw_radix_loops)->by_size[special ? format->record.bytes : 0];
}

uint64_t rw_key_word(const rw_format *format, const char *records, int64_t index, int64_t word) {
    uint64_t extremes[2];
    format->radix->range(format->record, records + index * format->record.bytes, 1, word, extremes);
    return extremes[0];
}

/* Whether the kernels can work on it where it lies. A field of a packed record may be unaligned. */
static bool is_packed_and_aligned(rw_lane lane, int64_t size) {
    return lane.step == size && !((uintptr_t)lane.data & (uintptr_t)(size - 1));
}

static bool encode_scalars(const rw_format *format, rw_lane lane, char *records) {
    _Alignas(RW_CACHE_LINE) char tile[TILE * WORD];
    const char *values = lane.data;
    if (!is_packed_and_aligned(lane, format->itemsize)) {
        rw_copy_strided(tile, format->itemsize, values, lane.step, lane.count, format->itemsize);
        values = tile;
    }
    if (format->record.bytes == format->itemsize)
        return format->keys->to_keys(format->rule, values, lane.count, records);
    bool lossy = format->keys->to_keys(format->rule, values, lane.count, tile);
    format->keys->widen(tile, lane.count, (uint64_t *)records, format->record.bytes / WORD);
    return lossy;
}

/* After all numbers come those with a NaN: in the imaginary part, in the real part, and in both. */
static void encode_complex(const rw_format *format, rw_lane lane, uint64_t *words) {
    _Alignas(RW_CACHE_LINE) char tile[TILE * RW_LARGEST_NUMBER];
    uint64_t parts[2 * TILE], nan = UINT64_MAX >> (64 - 4 * format->itemsize);
    rw_copy_strided(tile, format->itemsize, lane.data, lane.step, lane.count, format->itemsize);
    format->keys->to_keys(format->rule, tile, 2 * lane.count, tile);
    format->keys->widen(tile, 2 * lane.count, parts, 1);
    for (int64_t i = 0; i < lane.count; i++, words += format->record.bytes / WORD) {
        uint64_t real = parts[2 * i], imag = parts[2 * i + 1];
        bool only_imag = imag == nan && real != nan;
        words[0] = only_imag ? nan - 1 : real;
        words[1] = only_imag ? real : imag;
    }
}

/* The first character goes to the top of a word. The supported processors are little-endian. */
static void encode_strings(const rw_format *format, rw_lane lane, uint64_t *words) {
    for (int64_t i = 0; i < lane.count; i++, words += format->record.bytes / WORD) {
        words[format->record.words - 1] = 0;
        memcpy(words, lane.data + i * lane.step, (size_t)format->itemsize);
        for (int64_t k = 0; k < format->record.words; k++)
            words[k] = format->kind == RW_KEY_BYTES ? __builtin_bswap64(words[k])
                                                    : words[k] << 32 | words[k] >> 32;
    }
}

static bool encode_tile(const rw_format *format, rw_lane lane, int64_t origin, char *records) {
    int64_t bytes = format->record.bytes;
    bool lossy = true;
    if (format->kind == RW_KEY_SCALAR)
        lossy = encode_scalars(format, lane, records);
    else if (format->kind == RW_KEY_COMPLEX)
        encode_complex(format, lane, (uint64_t *)records);
    else
        encode_strings(format, lane, (uint64_t *)records);
    for (int64_t i = 0; format->index_word && i < lane.count; i++)
        ((int64_t *)(records + i * bytes))[format->index_word] = origin + i;
    if (format->value_word)
        rw_copy_strided(records + format->value_word * WORD, bytes, lane.data, lane.step,
                        lane.count, format->itemsize);
    return lossy;
}

static void decode_tile(const rw_format *format, const char *records, rw_lane lane) {
    _Alignas(RW_CACHE_LINE) char tile[TILE * WORD];
    int64_t bytes = format->record.bytes, size = format->itemsize;
    if (format->value_word) {
        rw_copy_strided(lane.data, lane.step, records + format->value_word * WORD, bytes,
                        lane.count, size);
        return;
    }
    if (bytes != size) {
        format->keys->narrow((const uint64_t *)records, bytes / WORD, lane.count, tile);
        records = tile;
    }
    format->keys->to_values(format->rule, records, lane.count,
                            lane.step == size ? lane.data : tile);
    if (lane.step != size)
        rw_copy_strided(lane.data, lane.step, tile, size, lane.count, size);
}

typedef struct job {
    const rw_format *format;
    char *records;
    rw_lane values, indices;
    int64_t count, origin;
    atomic_bool lossy;
} job;

static rw_lane tile_of(const job *j, rw_lane lane, int64_t first) {
    return (rw_lane){lane.data + first * lane.step, lane.step, rw_min(TILE, j->count - first)};
}

static void encode_task(void *data, int64_t task, int thread) {
    (void)thread;
    job *j = data;
    bool lossy = false;
    for (int64_t i = task * TASK; i < rw_min(j->count, (task + 1) * TASK); i += TILE)
        lossy |= encode_tile(j->format, tile_of(j, j->values, i), j->origin + i,
                             j->records + i * j->format->record.bytes);
    if (lossy)
        atomic_store_explicit(&j->lossy, true, memory_order_relaxed);
}

static void decode_task(void *data, int64_t task, int thread) {
    (void)thread;
    const job *j = data;
    const rw_format *format = j->format;
    for (int64_t i = task * TASK; i < rw_min(j->count, (task + 1) * TASK); i += TILE) {
        const char *records = j->records + i * format->record.bytes;
        if (j->values.data)
            decode_tile(format, records, tile_of(j, j->values, i));
        if (j->indices.data) {
            rw_lane lane = tile_of(j, j->indices, i);
            rw_copy_strided(lane.data, lane.step, records + format->index_word * WORD,
                            format->record.bytes, lane.count, WORD);
        }
    }
}

static void run(rw_context *ctx, rw_task task, job *j) {
    int64_t tasks = rw_divide_up(j->count, TASK);
    if (ctx)
        rw_parallel_for(ctx, NULL, rw_threads_for(ctx, j->count), tasks, task, j);
    for (int64_t i = 0; !ctx && i < tasks; i++)
        task(j, i, 0);
}

bool rw_encode(rw_context *ctx, const rw_format *format, rw_lane lane, int64_t origin,
               char *records) {
    job j = {format, records, lane, .count = lane.count, .origin = origin};
    run(ctx, encode_task, &j);
    return atomic_load(&j.lossy);
}

void rw_decode(rw_context *ctx, const rw_format *format, const char *records, rw_lane values,
               rw_lane indices) {
    job j = {format, (char *)records, values, indices,
             .count = values.data ? values.count : indices.count};
    run(ctx, decode_task, &j);
}
