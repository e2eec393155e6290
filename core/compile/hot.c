#include "core/compile/hot.h"

#include <float.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/compile/operations.h"
#include "core/compile/stages.h"
#include "core/exec/parallel.h"
#include "core/toolchain/module.h"

/* Times are in nanoseconds. Those of the interpreter are on the low side, and the others high. */
enum {
    WORK_PER_NANOSECOND = 8, /* in the units of rw_threads_for */
    START_PER_VALUE = 10,
    PRINT_PER_VALUE = 400,
    PRINT_PER_PROGRAM = 5000,
    REQUEST_TIME = 300000,
    COMPILER_START_TIME = 2000000,
    PATIENCE = 12, /* an effort waits until interpreting has taken this many times as long */

    THIN = 16,              /* a region is thin if the largest has this many times its size */
    MOST_STATEMENTS = 5000, /* after which a module takes no further regions */
    MOST_KERNELS = 512
};

typedef struct rw_hot_kernel {
    atomic_int references;
    uint64_t last_used;
    int64_t time; /* that the interpreter has taken for it */
    bool requested;
    rw_module *module;
    const rw_segment_fn *segments;
    size_t length;
    char source[]; /* with the prelude */
} rw_hot_kernel;

/* Contexts may be on different threads. One that finds the table in use tries again at its next
 * run. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static rw_hot_kernel *table[MOST_KERNELS];
static uint64_t uses;

static bool is_eager(void) { return rw_compile_mode_chosen() == RW_COMPILE_ALL; }

static bool is_strided(const rw_program *program, int count, const rw_data_access *accesses) {
    bool strided = false;
    for (int k = 0; k < count; k++) {
        int64_t step = rw_abs(accesses[k].strides[program->ndim - 1]);
        strided |= step > accesses[k].itemsize && step < RW_CACHE_LINE;
    }
    return strided;
}

/* A single loop over contiguous memory is as fast already, and so are loops that are only called.
 */
static bool can_gain(const rw_program *program) {
    int printable = 0;
    for (int s = 0; s < program->nsteps && printable < 2; s++)
        printable += rw_has_operation(&program->steps[s]);
    return printable + program->nstores > 2 || (printable && program->nsteps > 1) ||
           program->short_rows || is_strided(program, program->nloads, program->loads) ||
           is_strided(program, program->nstores, program->stores);
}

static void estimate(const rw_context *ctx, const rw_pass *pass, rw_heat *heat) {
    int64_t work = 0;
    bool gains = is_eager();
    for (int k = 0; k < pass->count; k++) {
        const rw_program *program = pass->regions[k].program;
        work += program->size * (program->cost + program->nstores);
        heat->run_time += (int64_t)program->nvalues * START_PER_VALUE;
        heat->print_time += PRINT_PER_PROGRAM + (int64_t)program->nvalues * PRINT_PER_VALUE;
        gains = gains || can_gain(program);
    }
    heat->run_time += work / WORK_PER_NANOSECOND / rw_threads_for(ctx, work);
    heat->settled = !gains || !pass->count || rw_compile_mode_chosen() == RW_COMPILE_NONE;
}

/* A free place, or that of the kernel that has been idle longest. NULL if all are in use. */
static rw_hot_kernel **make_place(void) {
    rw_hot_kernel **stalest = NULL;
    for (rw_hot_kernel **place = table; place < table + MOST_KERNELS; place++) {
        if (!*place)
            return place;
        if (!(*place)->references && (!stalest || (*place)->last_used < (*stalest)->last_used))
            stalest = place;
    }
    if (stalest) {
        rw_module_drop((*stalest)->module);
        free(*stalest);
        *stalest = NULL;
    }
    return stalest;
}

static rw_hot_kernel *find_kernel(const char *text) {
    size_t length = strlen(text), before = strlen(rw_prelude);
    for (int k = 0; k < MOST_KERNELS; k++)
        if (table[k] && table[k]->length == length &&
            !memcmp(table[k]->source + before, text, length))
            return table[k];
    rw_hot_kernel **place = make_place();
    if (!place || rw_allocate(1, (int64_t)(sizeof **place + before + length + 1), place))
        return NULL;
    (*place)->length = length;
    memcpy(stpcpy((*place)->source, rw_prelude), text, length + 1);
    return *place;
}

/* The large regions come first, in case the module gets full. */
static void translate(const rw_pass *pass, rw_heat *heat, rw_source *source) {
    int64_t largest = 0;
    for (int k = 0; k < pass->count; k++)
        largest = rw_max(largest, pass->regions[k].program->size);
    heat->natives = rw_arena_take(&heat->arena, pass->count, sizeof(rw_native *));
    for (int thin = 0; thin < 2 && heat->natives; thin++)
        for (int k = 0; k < pass->count && source->statements < MOST_STATEMENTS; k++) {
            const rw_program *program = pass->regions[k].program;
            if (thin == (program->size * THIN <= largest))
                heat->natives[k] = rw_translate(program, thin, &heat->arena, source);
        }
}

/* A lack of memory here is not the running call's failure. */
static void print_pass(const rw_pass *pass, rw_heat *heat) {
    rw_error before = *rw_thread_error();
    rw_source source = {0};
    translate(pass, heat, &source);
    const char *text = source.nsegments ? rw_end_source(&source) : NULL;
    if (text && (heat->kernel = find_kernel(text))) {
        heat->kernel->references++;
        heat->kernel->time += heat->all_time - heat->run_time;
    }
    rw_source_free(&source);
    *rw_thread_error() = before;
}

static void pursue(rw_hot_kernel *kernel) {
    int64_t affordable = is_eager() ? INT64_MAX : kernel->time / PATIENCE;
    if (!kernel->requested && affordable >= REQUEST_TIME) {
        kernel->module = rw_module_request(kernel->source);
        kernel->requested = true;
    }
    if (kernel->module && (rw_module_is_ready(kernel->module) || affordable >= COMPILER_START_TIME))
        kernel->segments = rw_module_symbol(kernel->module, "segments");
}

static void advance(const rw_pass *pass, rw_heat *heat) {
    if (!heat->kernel)
        print_pass(pass, heat);
    rw_hot_kernel *kernel = heat->kernel;
    heat->settled = !kernel;
    if (!kernel)
        return;
    kernel->last_used = ++uses;
    kernel->time += heat->run_time;
    if (!kernel->segments)
        pursue(kernel);
    heat->settled = kernel->segments || (kernel->requested && !kernel->module);
}

/* The loops compare and round by bits, which such a mode does not reach. */
static bool reads_subnormals_as_zero(void) {
    volatile double tiny = DBL_TRUE_MIN;
    return tiny == 0;
}

void rw_warm_pass(const rw_context *ctx, const rw_pass *pass, rw_heat *heat) {
    if (!heat->run_time && !heat->settled)
        estimate(ctx, pass, heat);
    if (!heat->settled) {
        heat->all_time += heat->run_time;
        if ((is_eager() || heat->all_time >= PATIENCE * heat->print_time) &&
            !pthread_mutex_trylock(&table_lock)) {
            advance(pass, heat);
            pthread_mutex_unlock(&table_lock);
        }
    }
    if (!heat->settled || !heat->kernel || !heat->kernel->segments)
        return;
    bool usable = !reads_subnormals_as_zero();
    for (int k = 0; k < pass->count; k++)
        if (heat->natives[k]) {
            heat->natives[k]->segments = heat->kernel->segments;
            pass->regions[k].program->native = usable ? heat->natives[k] : NULL;
        }
}

void rw_heat_free(rw_heat *heat) {
    if (heat->kernel)
        heat->kernel->references--;
    rw_arena_free(&heat->arena);
}
