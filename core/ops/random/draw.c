/*
 * The element with index i in C order takes place `position + i` of the stream, which is word
 * `place % 4` of the Philox block with counter `place / 4 + 1`, as NumPy numbers them.
 *
 * The counter's last word names a series. Normal numbers read the word beside their own too, so
 * they have a series to themselves; an integer that is rejected tries the same place in the next
 * series of retries. Thus no number ever moves another. rejection.h and permutation.h name theirs.
 */
#include "core/ops/random/draw.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/parallel.h"
#include "core/kernels/random.h"
#include "core/ops/random/permutation.h"
#include "core/ops/random/rejection.h"

enum { MAIN_SERIES, NORMAL_SERIES, FIRST_RETRY_SERIES };
enum { PIECE = 1024, TASK = 16 * PIECE, WORK_PER_NUMBER = 4 };

typedef struct job {
    const rw_draw *draw;
    const rw_random_kernels *kernels;
    const rw_dtype *dtype;
    char *data;
    int64_t size;
    /* The block is runs of `run` consecutive indices, which start `period` apart from `first`. */
    int64_t first, run, period;
    rw_permutation permutation;
} job;

typedef union piece {
    uint64_t words[PIECE];
    rw_drawn numbers[PIECE];
    double reals[PIECE];
} piece;

static uint64_t retry_word(const job *j, uint64_t place, uint64_t series) {
    uint64_t block[RW_PHILOX_WORDS];
    j->kernels->philox(j->draw->stream.key, series, place / RW_PHILOX_WORDS + 1, 1, block);
    return block[place % RW_PHILOX_WORDS];
}

/* Lemire's method: the top of a product, unless its bottom is among the surplus `2^64 % range`. */
static inline uint64_t word_below(const job *j, uint64_t place, uint64_t word, uint64_t range) {
    __uint128_t product = (__uint128_t)word * range;
    if (__builtin_expect((uint64_t)product < range, 0))
        for (uint64_t series = FIRST_RETRY_SERIES; (uint64_t)product < -range % range; series++)
            product = (__uint128_t)retry_word(j, place, series) * range;
    return range ? (uint64_t)(product >> 64) : word;
}

static void bound_words(const job *j, int64_t element, uint64_t place, const uint64_t *words,
                        int64_t count, uint64_t *restrict out) {
    const rw_draw *draw = j->draw;
    int64_t step = draw->bounds_vary;
    const uint64_t *low = draw->low + element * step, *high = draw->high + element * step;
    for (int64_t i = 0; i < count; i++)
        out[i] = low[i * step] +
                 word_below(j, place + (uint64_t)i, words[i], high[i * step] - low[i * step] + 1);
}

static void store(const rw_dtype *dtype, const piece *values, int64_t skipped, int64_t count,
                  void *out) {
    const uint64_t *words = values->words + skipped;
    if (dtype->itemsize == 8)
        memcpy(out, words, (size_t)count * sizeof *words);
    else if (dtype->kind == 'f')
        for (int64_t i = 0; i < count; i++)
            ((float *)out)[i] = (float)values->reals[skipped + i];
    else if (dtype->itemsize == 4)
        for (int64_t i = 0; i < count; i++)
            ((uint32_t *)out)[i] = (uint32_t)words[i];
    else if (dtype->itemsize == 2)
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)out)[i] = (uint16_t)words[i];
    else
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)out)[i] = (uint8_t)words[i];
}

static rw_parameter parameter_from(const job *j, int which, int64_t element) {
    return rw_parameter_from(j->draw->parameters[which], element);
}

/* `words` and `values` start at a block's first word, `skipped` places before the element's. */
static void transform_words(const job *j, int64_t element, const uint64_t *words, int64_t skipped,
                            int64_t count, double *values) {
    rw_parameter first = parameter_from(j, 0, element), second = parameter_from(j, 1, element);
    double *own = values + skipped;
    if (j->draw->distribution == RW_EXPONENTIAL) {
        j->kernels->standard_exponential(words + skipped, count, own);
        for (int64_t i = 0; i < count; i++)
            own[i] *= rw_real_at(first, i);
        return;
    }
    j->kernels->normal(words, rw_divide_up(skipped + count, 2), 0, 1, values);
    for (int64_t i = 0; i < count; i++)
        own[i] = rw_real_at(first, i) + rw_real_at(second, i) * own[i];
    j->kernels->exponentiate(count, own);
}

/* For draws in which a place is one word. */
static void draw_words(const job *j, int64_t element, uint64_t place, int64_t count,
                       piece *values) {
    const rw_draw *draw = j->draw;
    int64_t skipped = (int64_t)(place % RW_PHILOX_WORDS);
    bool normal = draw->kind == RW_DRAW_NORMAL ||
                  (draw->kind == RW_DRAW_SAMPLE && draw->distribution == RW_LOGNORMAL);
    _Alignas(RW_CACHE_LINE) piece raw;
    j->kernels->philox(draw->stream.key, normal ? NORMAL_SERIES : MAIN_SERIES,
                       place / RW_PHILOX_WORDS + 1, rw_divide_up(skipped + count, RW_PHILOX_WORDS),
                       raw.words);
    /* Only as many bits as the dtype holds, or rounding could give 1. */
    uint64_t mask = UINT64_MAX << (j->dtype->itemsize == 4 ? 64 - 24 : 64 - 53);
    if (draw->kind == RW_DRAW_UNIFORM)
        j->kernels->uniform(raw.words, skipped + count, mask, draw->offset, draw->scale,
                            values->reals);
    else if (draw->kind == RW_DRAW_NORMAL)
        j->kernels->normal(raw.words, rw_divide_up(skipped + count, 2), draw->offset, draw->scale,
                           values->reals);
    else if (draw->kind == RW_DRAW_SAMPLE)
        transform_words(j, element, raw.words, skipped, count, values->reals);
    else
        bound_words(j, element, place, raw.words + skipped, count, values->words + skipped);
}

/* Draws up to `most` elements that have consecutive places. Returns how many. */
static int64_t draw_piece(const job *j, int64_t element, uint64_t place, int64_t most) {
    const rw_draw *draw = j->draw;
    int64_t skipped = (int64_t)(place % RW_PHILOX_WORDS), count = rw_min(most, PIECE - skipped);
    _Alignas(RW_CACHE_LINE) piece values;
    if (draw->kind == RW_DRAW_PERMUTATION)
        rw_permute(&j->permutation, place - draw->stream.position, count, values.words + skipped);
    else if (draw->kind == RW_DRAW_SAMPLE && rw_needs_rejection(draw->distribution))
        rw_sample_by_rejection(draw->distribution, draw->stream.key, place, count,
                               parameter_from(j, 0, element), parameter_from(j, 1, element),
                               values.numbers + skipped);
    else
        draw_words(j, element, place, count, &values);
    store(j->dtype, &values, skipped, count, j->data + element * j->dtype->itemsize);
    return count;
}

static void draw_task(void *data, int64_t task, int thread) {
    (void)thread;
    const job *j = data;
    int64_t end = rw_min(j->size, (task + 1) * TASK);
    for (int64_t element = task * TASK; element < end;) {
        int64_t within = element % j->run, index = element / j->run * j->period + j->first + within;
        element += draw_piece(j, element, j->draw->stream.position + (uint64_t)index,
                              rw_min(end - element, j->run - within));
    }
}

void rw_draw_block(const rw_draw *draw, const rw_array *model, char *data) {
    int64_t size = rw_local_shape(model, NULL);
    job j = {draw,          RW_PICK_ISA(rw_random_table), model->dtype, data, size, .run = size,
             .period = size};
    if (draw->kind == RW_DRAW_PERMUTATION)
        rw_permutation_start(&draw->stream, draw->count, &j.permutation);
    if (size < rw_array_size(model)) {
        int split = model->split;
        int64_t row = rw_row_size(model);
        j.first = rw_local_start(model, split) * row;
        j.run = rw_local_extent(model, split) * row;
        j.period = model->shape[split] * row;
    }
    rw_parallel_for(model->ctx, NULL, rw_threads_for(model->ctx, size * WORK_PER_NUMBER),
                    rw_divide_up(size, TASK), draw_task, &j);
}
