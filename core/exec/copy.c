#include "core/exec/copy.h"

#include <string.h>
#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "core/base/isa.h"
#include "core/base/numbers.h"

#define INLINE static inline __attribute__((always_inline))

INLINE void copy_each(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                      int64_t itemsize) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, (size_t)itemsize);
}

/* Processors load twice as often as they store, so two elements share a store. */
static void gather_pairs(char *to, const char *from, int64_t step, int64_t count) {
    typedef uint64_t pair __attribute__((vector_size(16)));
    int64_t i = 0;
#pragma GCC unroll 4
    for (; i + 2 <= count; i += 2) {
        uint64_t first, second;
        memcpy(&first, from + i * step, 8);
        memcpy(&second, from + (i + 1) * step, 8);
        memcpy(to + i * 8, &(pair){first, second}, sizeof(pair));
    }
    copy_each(to + i * 8, 8, from + i * step, step, count - i, 8);
}

/* A constant size turns memcpy into one move, and constant steps allow vectors. */
void rw_copy_strided(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                     int64_t itemsize) {
    if (to_step == itemsize && from_step == itemsize)
        memcpy(to, from, (size_t)(count * itemsize));
    else if (itemsize == 8 && to_step == 8 && from_step == 16)
        copy_each(to, 8, from, 16, count, 8);
    else if (itemsize == 8 && to_step == 8)
        gather_pairs(to, from, from_step, count);
    else if (itemsize == 8)
        copy_each(to, to_step, from, from_step, count, 8);
    else if (itemsize == 4)
        copy_each(to, to_step, from, from_step, count, 4);
    else if (itemsize == 1)
        copy_each(to, to_step, from, from_step, count, 1);
    else if (itemsize == 2)
        copy_each(to, to_step, from, from_step, count, 2);
    else if (itemsize == 16)
        copy_each(to, to_step, from, from_step, count, 16);
    else
        copy_each(to, to_step, from, from_step, count, itemsize);
}

INLINE void pick_each(char *packed, char *strided, int64_t step, const int32_t *picks,
                      int64_t count, int64_t itemsize, bool pack) {
    for (int64_t i = 0; i < count; i++) {
        char *near = packed + i * itemsize, *far = strided + picks[i] * step;
        memcpy(pack ? near : far, pack ? far : near, (size_t)itemsize);
    }
}

void rw_copy_picked(char *packed, char *strided, int64_t step, const int32_t *picks, int64_t count,
                    int64_t itemsize, bool pack) {
    if (itemsize == 8)
        pick_each(packed, strided, step, picks, count, 8, pack);
    else if (itemsize == 4)
        pick_each(packed, strided, step, picks, count, 4, pack);
    else if (itemsize == 1)
        pick_each(packed, strided, step, picks, count, 1, pack);
    else if (itemsize == 16)
        pick_each(packed, strided, step, picks, count, 16, pack);
    else
        pick_each(packed, strided, step, picks, count, itemsize, pack);
}

/* One line of elements, `tile_step` apart in the tile and `step` apart at the access. */
static void move_line(const rw_data_access *access, char *origin, int64_t offset, int64_t step,
                      int64_t count, char *tile, int64_t tile_step, bool gather) {
    if (access->kind == RW_ACCESS_COUNTER)
        for (int64_t i = 0; i < count; i++)
            *(int64_t *)(tile + i * tile_step) =
                (int64_t)((uint64_t)access->address.offset + (uint64_t)offset +
                          (uint64_t)i * (uint64_t)step);
    else if (gather)
        rw_copy_strided(tile, tile_step, origin + offset, step, count, access->itemsize);
    else
        rw_copy_strided(origin + offset, step, tile, tile_step, count, access->itemsize);
}

void rw_copy_rows(const rw_program *program, const rw_data_access *access, char *origin,
                  const int64_t *index, int64_t count, char *tile, bool gather) {
    int last = program->ndim - 1;
    int64_t at[RW_MAX_DIMS], width = program->shape[last], size = access->itemsize;
    if (count <= width - index[last]) {
        move_line(access, origin, rw_access_offset(program, access, index), access->strides[last],
                  count, tile, size, gather);
        return;
    }
    memcpy(at, index, (size_t)program->ndim * sizeof *at);
    while (count > 0) {
        int64_t offset = rw_access_offset(program, access, at), rows = 0;
        if (last && !at[last])
            rows = rw_min(count / width, program->shape[last - 1] - at[last - 1]);
        int64_t moved = rw_min(count, width - at[last]);
        if (rows > width) { /* many short rows go column by column */
            for (int64_t column = 0; column < width; column++)
                move_line(access, origin, offset + column * access->strides[last],
                          access->strides[last - 1], rows, tile + column * size, width * size,
                          gather);
            moved = rows * width;
            at[last - 1] += rows - 1;
        } else {
            move_line(access, origin, offset, access->strides[last], moved, tile, size, gather);
        }
        tile += moved * size;
        count -= moved;
        at[last] = 0;
        for (int axis = last - 1; axis >= 0 && ++at[axis] == program->shape[axis]; axis--)
            at[axis] = 0;
    }
}

#ifdef __SSE2__
static void stream_sse2(char *to, const char *from, int64_t bytes) {
#pragma GCC unroll 4
    for (int64_t at = 0; at < bytes; at += (int64_t)sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
}

__attribute__((target("avx"))) static void stream_avx(char *to, const char *from, int64_t bytes) {
#pragma GCC unroll 4
    for (int64_t at = 0; at < bytes; at += (int64_t)sizeof(__m256i))
        _mm256_stream_si256((__m256i *)(to + at), _mm256_loadu_si256((const __m256i *)(from + at)));
}

/* Only whole cache lines are streamed: part of one would cost a read and a write in memory. */
void rw_copy_streaming(char *to, const char *from, int64_t bytes) {
    int64_t head = rw_min(bytes, (int64_t)(-(uintptr_t)to % RW_CACHE_LINE));
    int64_t body = (bytes - head) & -RW_CACHE_LINE, done = head + body;
    if (head)
        memcpy(to, from, (size_t)head);
    (rw_isa_chosen() == RW_ISA_BASELINE ? stream_sse2 : stream_avx)(to + head, from + head, body);
    if (done < bytes)
        memcpy(to + done, from + done, (size_t)(bytes - done));
}

void rw_streaming_fence(void) { _mm_sfence(); }
#else
/* Arm cores notice a run of full-line stores by themselves. */
void rw_copy_streaming(char *to, const char *from, int64_t bytes) {
    memcpy(to, from, (size_t)bytes);
}

void rw_streaming_fence(void) {}
#endif
