/*
 * A Feistel network with cycle walking (Black and Rogaway, 2002). A number is a cell of a grid that
 * is nearly square. The rounds rotate each column, then each row, and so on, by random amounts. A
 * number that lands in a spare cell goes through them again.
 *
 * The count of rows is even, since rotations of odd length would give only even permutations. Two
 * numbers stay related through a round with a chance of one in a side's length, so small grids get
 * a least size and more rounds.
 */
#include "core/ops/random/permutation.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/kernels/random.h"

enum { LEAST_SIDE = 16, LONG_SIDE = 256, FEW_ROUNDS = 12, BATCH = 64 };

void rw_permutation_start(const rw_random *stream, int64_t count, rw_permutation *result) {
    int64_t rows = rw_max(LEAST_SIDE, ((int64_t)sqrt((double)rw_max(count, 0)) + 2) & ~INT64_C(1));
    *result = (rw_permutation){.count = (uint64_t)count,
                               .rows = (uint64_t)rows,
                               .columns = (uint64_t)rw_max(LEAST_SIDE, count / rows + 1),
                               .rounds = rows < LONG_SIDE ? RW_MOST_FEISTEL_ROUNDS : FEW_ROUNDS};
    for (int round = 0; round < result->rounds; round += RW_PHILOX_WORDS)
        RW_PICK_ISA(rw_random_table)
            ->philox(stream->key, (UINT64_C(1) << 63) + (uint64_t)round / RW_PHILOX_WORDS,
                     stream->position + 1, 1, result->keys + round);
}

/* The amount comes from the mixing function of SplitMix64. A side is shorter than 2^32. */
static inline uint64_t rotate(uint64_t place, uint64_t side, uint64_t line, uint64_t key) {
    uint64_t bits = (line ^ key) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    place += (uint64_t)((__uint128_t)bits * side >> 64);
    return place >= side ? place - side : place;
}

/* Several numbers at once hide the latency of a round. */
static inline void encrypt(const rw_permutation *p, int64_t count, uint64_t *numbers) {
    uint64_t row[BATCH], column[BATCH], rows = p->rows, columns = p->columns;
    for (int64_t i = 0; i < count; i++) {
        row[i] = numbers[i] / columns;
        column[i] = numbers[i] % columns;
    }
    for (int round = 0; round < p->rounds; round += 2)
        for (int64_t i = 0; i < count; i++) {
            row[i] = rotate(row[i], rows, column[i], p->keys[round]);
            column[i] = rotate(column[i], columns, row[i], p->keys[round + 1]);
        }
    for (int64_t i = 0; i < count; i++)
        numbers[i] = row[i] * columns + column[i];
}

void rw_permute(const rw_permutation *permutation, uint64_t first, int64_t count, uint64_t *out) {
    for (int64_t i = 0; i < count; i++)
        out[i] = first + (uint64_t)i;
    for (int64_t i = 0; i < count; i += BATCH)
        encrypt(permutation, rw_min(BATCH, count - i), out + i);
    for (int64_t i = 0; i < count; i++)
        while (out[i] >= permutation->count)
            encrypt(permutation, 1, out + i);
}
