#include "core/ops/fold/short_sum.h"

#include <fenv.h>

#include "core/ops/fold/overflow.h"
#include "core/ops/fold/partial.h"

enum { CHUNK_BYTES = 2048, LEVELS = 5, WATCHED = FE_OVERFLOW | FE_INVALID };

typedef struct column {
    char *at;
    intptr_t step;
} column;

typedef struct chunk {
    const rw_loop *add;
    intptr_t count;
    column inputs[RW_MAX_ARGS];
} chunk;

typedef char buffer[CHUNK_BYTES];

/* The grouping of partial.h. It works in `spare` and the buffers after it. */
static column add_tree(const chunk *c, const column *terms, int64_t count, buffer *spare) {
    if (count == 1)
        return *terms;
    int64_t half = rw_power_below(count - 1);
    column left = add_tree(c, terms, half, spare);
    column right = add_tree(c, terms + half, count - half, spare + 1);
    column total = {*spare, c->add->dtypes[0]->itemsize};
    rw_apply(c->add, c->count, left.at, left.step, right.at, right.step, total.at, total.step);
    return total;
}

static void add_all(const chunk *c, int terms, column out) {
    _Alignas(RW_CACHE_LINE) buffer spare[LEVELS];
    column total = add_tree(c, c->inputs + 1, terms, spare);
    rw_apply(c->add, c->count, c->inputs->at, c->inputs->step, total.at, total.step, out.at,
             out.step);
}

static void convert(const rw_loop *loop, intptr_t count, column from, column to) {
    loop->function((char *[]){from.at, to.at}, &count, (intptr_t[]){from.step, to.step},
                   loop->data);
}

static void add_scaled(chunk c, int terms, column out) {
    _Alignas(RW_CACHE_LINE) buffer scaled[RW_MAX_ARGS];
    rw_scaling scaling;
    rw_plan_scaling(c.add->dtypes[0], terms, &scaling);
    intptr_t size = c.add->dtypes[0]->itemsize;
    for (int k = 0; k <= terms; k++) {
        convert(&scaling.down, c.count, c.inputs[k], (column){scaled[k], size});
        c.inputs[k] = (column){scaled[k], size};
    }
    column total = {scaled[terms + 1], size};
    add_all(&c, terms, total);
    convert(&scaling.up, c.count, total, out);
}

/* Programs let only a loop of one or two inputs write over them, so a second attempt has them. */
static void sum(char **args, intptr_t count, const intptr_t *steps, const rw_loop *add, int terms) {
    intptr_t most = CHUNK_BYTES / add->dtypes[0]->itemsize;
    int before = fetestexcept(WATCHED);
    for (intptr_t done = 0; done < count; done += most) {
        chunk c;
        c.add = add;
        c.count = rw_min(most, count - done);
        for (int k = 0; k < terms + 2; k++)
            c.inputs[k] = (column){args[k] + done * steps[k], steps[k]};
        if (before)
            feclearexcept(WATCHED);
        add_all(&c, terms, c.inputs[terms + 1]);
        if (fetestexcept(FE_OVERFLOW)) {
            feclearexcept(WATCHED);
            add_scaled(c, terms, c.inputs[terms + 1]);
        }
        if (before || done + most < count)
            before |= fetestexcept(WATCHED);
    }
    if (before)
        fesetexcept(before);
}

#define SUM_OF(terms)                                                                              \
    static void sum_of_##terms(char **args, const intptr_t *dimensions, const intptr_t *steps,     \
                               void *data) {                                                       \
        sum(args, dimensions[0], steps, data, terms);                                              \
    }
SUM_OF(2)
SUM_OF(3)
SUM_OF(4)
SUM_OF(5)
SUM_OF(6)
SUM_OF(7)
SUM_OF(8)
SUM_OF(9)
SUM_OF(10)

void rw_short_sum_loop(const rw_loop *add, int terms, rw_loop *result) {
    static const rw_loop_fn functions[RW_MOST_SHORT_TERMS + 1] = {
        NULL,     NULL,     sum_of_2, sum_of_3, sum_of_4, sum_of_5,
        sum_of_6, sum_of_7, sum_of_8, sum_of_9, sum_of_10};
    *result = (rw_loop){.function = functions[terms],
                        .data = (void *)add,
                        .nin = terms + 1,
                        .nout = 1,
                        .flags = RW_LOOP_BUILTIN,
                        .operation = "short sum"};
    for (int k = 0; k < terms + 2; k++)
        result->dtypes[k] = add->dtypes[0];
}
