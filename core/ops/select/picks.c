/* Masks are read 64 elements to a word, with no branch on a single element. */
#include "core/ops/select/picks.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "core/base/numbers.h"
#include "core/exec/parallel.h"
#include "core/move/block.h"

enum { WORD = 8, GROUP = 64 };

int64_t rw_count_true(const char *mask, int64_t length) {
    enum { STRETCH = 128 }; /* a count that fits a byte vectorises best */
    int64_t count = 0, i = 0;
    for (; i + STRETCH <= length; i += STRETCH) {
        unsigned char found = 0;
        for (int k = 0; k < STRETCH; k++)
            found += mask[i + k] != 0;
        count += found;
    }
    for (; i < length; i++)
        count += mask[i] != 0;
    return count;
}

static void count_tile(void *job, int64_t tile, int thread) {
    (void)thread;
    const rw_picks *picks = job;
    int64_t first = tile * RW_PICK_TILE;
    picks->before[tile + 1] =
        rw_count_true(picks->mask + first, rw_min(RW_PICK_TILE, picks->length - first));
}

rw_status rw_picks_from_mask(const rw_array *mask, rw_picks *result) {
    *result = (rw_picks){
        .unique = true, .mask = rw_block_data(mask), .length = rw_local_shape(mask, NULL)};
    int64_t tiles = rw_divide_up(result->length, RW_PICK_TILE);
    rw_status status = rw_allocate(tiles + 1, sizeof *result->before, &result->before);
    if (!status)
        status = rw_parallel_for(mask->ctx, NULL, rw_threads_for(mask->ctx, result->length / WORD),
                                 tiles, count_tile, result);
    if (status)
        return status;
    for (int64_t tile = 0; tile < tiles; tile++)
        result->before[tile + 1] += result->before[tile];
    result->count = result->before[tiles];
    return RW_OK;
}

#ifdef __SSE2__
static inline uint64_t bits_of_group(const char *mask) {
    uint64_t zeros = 0;
    for (int first = 0; first < GROUP; first += (int)sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(mask + first));
        zeros |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) << first;
    }
    return ~zeros;
}
#else
/* A 1 in each byte that is not zero: a bool that views other memory can hold any value. */
static inline uint64_t truth_of_word(const char *mask) {
    const uint64_t low = 0x7F7F7F7F7F7F7F7FU;
    uint64_t word = 0;
    memcpy(&word, mask, sizeof word);
    return ((((word & low) + low) | word) & ~low) >> 7;
}

/* The product gathers the low bit of each byte into the top byte. Little-endian. */
static inline uint64_t bits_of_group(const char *mask) {
    uint64_t bits = 0;
    for (int first = 0; first < GROUP; first += WORD)
        bits |= truth_of_word(mask + first) * 0x0102040810204080U >> (GROUP - WORD) << first;
    return bits;
}
#endif

void rw_picks_list(const rw_picks *picks, int64_t tile, int64_t *positions) {
    const char *mask = picks->mask;
    const int64_t *stop = positions + (picks->before[tile + 1] - picks->before[tile]);
    int64_t at = tile * RW_PICK_TILE, end = rw_min(at + RW_PICK_TILE, picks->length);
    for (; at + GROUP <= end && positions < stop; at += GROUP)
        for (uint64_t bits = bits_of_group(mask + at); bits && positions < stop; bits &= bits - 1)
            *positions++ = at + __builtin_ctzll(bits);
    for (; at < end && positions < stop; at++)
        if (mask[at])
            *positions++ = at;
}

int rw_picks_runs(const rw_picks *picks, int64_t tile, int64_t *edges) {
    int64_t first = tile * RW_PICK_TILE, count = picks->before[tile + 1] - picks->before[tile];
    if (first + RW_PICK_TILE > picks->length)
        return 0;
    int found = 0, most = 2 * (int)(count / RW_SHORTEST_RUN);
    uint64_t inside = 0;
    for (int64_t at = first; at < first + RW_PICK_TILE; at += GROUP) {
        uint64_t bits = bits_of_group(picks->mask + at);
        int limit = (int)rw_min(most, found + GROUP / 4); /* so a noisy mask is given up at once */
        for (uint64_t changes = bits ^ (bits << 1 | inside); changes; changes &= changes - 1) {
            if (found == limit)
                return 0;
            edges[found++] = at + __builtin_ctzll(changes);
        }
        inside = bits >> (GROUP - 1);
    }
    if (inside)
        edges[found++] = first + RW_PICK_TILE;
    return found / 2;
}
