#include "ufunc/gufunc/pending_dot.h"

#include <pthread.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/band.h"
#include "core/exec/copy.h"
#include "core/exec/fp.h"
#include "core/ops/fold/rows.h"
#include "rankwise/context.h"

enum { SCRATCH_BYTES = 64 << 10, WIDEST = 512, LONGEST_LEAF = 1024 };

/* By whether the first factor is conjugated, and by type. Plans keep their addresses. */
static rw_dot dots[2][RW_TYPE_OPAQUE];

static void prepare_dots(void) {
    static const char kinds[] = "biufc";
    for (const char *kind = kinds; *kind; kind++)
        for (int64_t size = 1; size <= RW_LARGEST_NUMBER; size *= 2) {
            const rw_dtype *dtype = rw_dtype_from_kind(*kind, size);
            for (int conjugates = 0; conjugates < 2 && dtype; conjugates++)
                rw_dot_prepare(NULL, dtype, dtype, dtype, conjugates,
                               &dots[conjugates][dtype->type]);
        }
}

/* The arguments of an rw_reduction's loop. */
typedef struct sums {
    rw_terms factors[2];
    int64_t count, length;
    char *totals;
    intptr_t total_step;
    bool cached;
} sums;

/* `store` is NULL for a copy. */
static void attempt(const sums *s, const rw_dot *dot, const rw_loop *store) {
    _Alignas(RW_CACHE_LINE) char scratch[SCRATCH_BYTES];
    const rw_terms *a = s->factors, *b = a + 1;
    rw_row_sums row = {dot, .cached = s->cached};
    rw_orient_sums(&row, s->count, rw_max(rw_abs(a->sum_step), rw_abs(b->sum_step)), s->length,
                   rw_max(rw_abs(a->term_step), rw_abs(b->term_step)));
    int64_t most = row.across ? WIDEST : RW_SUMS_READ_ALONG, size = dot->work->itemsize;
    row.leaf = rw_min(row.leaf, LONGEST_LEAF);
    while (rw_row_sums_reserve(&row, most, s->length) > SCRATCH_BYTES)
        *(row.across ? &most : &row.leaf) /= 2;
    for (int64_t first = 0; first < s->count; first += most) {
        intptr_t width = rw_min(most, s->count - first);
        rw_terms factors[] = {*a, *b};
        for (int k = 0; k < 2; k++)
            factors[k].data += first * factors[k].sum_step;
        char *made = rw_row_sums_run(&row, scratch, factors, width, s->length);
        char *totals = s->totals + first * s->total_step;
        if (store)
            store->function((char *[]){made, totals}, &width, (intptr_t[]){size, s->total_step},
                            store->data);
        else
            rw_copy_strided(totals, s->total_step, made, size, width, size);
    }
}

/* With the second attempt of rw_dot_run. */
static void sum_products(char **args, const intptr_t *dimensions, const intptr_t *steps,
                         void *data) {
    const rw_dot *dot = data;
    sums s = {{{args[0], steps[0], steps[2]}, {args[2], steps[3], steps[4]}},
              dimensions[0],
              dimensions[1],
              args[1],
              steps[1],
              dimensions[2] != 0};
    attempt(&s, dot, NULL);
    unsigned raised = rw_take_fp();
    if (raised & RW_FP_OVERFLOW && rw_dot_can_overflow(dot)) {
        rw_dot scaled = *dot;
        rw_scaling scaling;
        rw_scale_dot(&scaled, s.length, &scaling);
        attempt(&s, &scaled, &scaling.up);
        raised = rw_dot_exceptions(raised, rw_take_fp());
    }
    rw_restore_fp(raised);
}

/* A split factor with an element for every term, and pending if there is a choice; or -1. */
static int find_model(const rw_factors *p) {
    int model = -1;
    for (int k = 0; k < 2; k++) {
        const rw_array *view = &p->call->views[k];
        if (rw_is_split(view) && (model < 0 || view->buffer->pending) &&
            !memcmp(view->shape, p->shape, (size_t)view->ndim * sizeof *p->shape))
            model = k;
    }
    return model;
}

rw_status rw_record_dot(const rw_factors *p, bool conjugate_first, bool *recorded) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    rw_core_call *call = p->call;
    const rw_dtype *dtype = call->loop->dtypes[2];
    int model = find_model(p);
    *recorded = false;
    if (model < 0 || p->blocks || call->arrays[2] || p->dot.work != dtype)
        return RW_OK;
    pthread_once(&once, prepare_dots);
    rw_loop loop = {.function = sum_products,
                    .data = &dots[conjugate_first][dtype->type],
                    .name = call->name,
                    .nin = 2,
                    .nout = 1,
                    .flags = RW_LOOP_BUILTIN | RW_LOOP_FOLDS_ACROSS,
                    .dtypes = {dtype, dtype, dtype}};
    rw_status status = rw_core_declare_result(call, 2);
    return status ? status
                  : rw_record_row_dot(&loop, call->views, model, &call->views[2], recorded);
}
