/* The built-in ufuncs: their properties, and loop tables put together from the kernel files. */
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "ufunc/dispatch/ufunc.h"
#include "ufunc/kernels/table.h"

/* Every table that a kernel file exports. Rows are sorted as they are added. */
#define KERNEL_TABLES(X)                                                                           \
    X(rw_boolean_kernels)                                                                          \
    X(rw_wrapping_kernels)                                                                         \
    X(rw_integer_kernels)                                                                          \
    X(rw_float_bits_kernels)                                                                       \
    X(rw_real_kernels)                                                                             \
    X(rw_division_kernels)                                                                         \
    X(rw_parts_kernels)                                                                            \
    X(rw_complex_kernels)                                                                          \
    X(rw_math_float32_kernels)                                                                     \
    X(rw_math_float64_kernels)                                                                     \
    /* end of the list */

#define DECLARE_TABLE(name) RW_DECLARE_PER_ISA(rw_kernel_table, name);
KERNEL_TABLES(DECLARE_TABLE)

typedef struct constant {
    char letter;
    union {
        bool truth;
        int64_t integer;
        double real;
    } value;
} constant;

static const constant zero = {'l', {.integer = 0}}, one = {'l', {.integer = 1}},
                      all_bits = {'l', {.integer = -1}}, yes = {'?', {.truth = true}},
                      no = {'?', {.truth = false}}, minus_infinity = {'d', {.real = -INFINITY}};

typedef struct definition {
    const char *name;
    int nin, nout;
    unsigned flags;
    rw_algebra algebra; /* sequential unless given */
    const constant *identity;
    const char *signature;
} definition;

#define UFUNC(name_, nin_, ...)                                                                    \
    { .name = name_, .nin = nin_, .nout = __VA_ARGS__ }

static const definition definitions[] = {
#include "ufunc/dispatch/builtins.inc"
};

static const struct {
    const char *alias, *name;
} aliases[] = {
    {"abs", "absolute"},
    {"acos", "arccos"},
    {"acosh", "arccosh"},
    {"asin", "arcsin"},
    {"asinh", "arcsinh"},
    {"atan", "arctan"},
    {"atan2", "arctan2"},
    {"atanh", "arctanh"},
    {"bitwise_invert", "invert"},
    {"bitwise_left_shift", "left_shift"},
    {"bitwise_not", "invert"},
    {"bitwise_right_shift", "right_shift"},
    {"conj", "conjugate"},
    {"mod", "remainder"},
    {"pow", "power"},
    {"true_divide", "divide"},
};

enum {
    NUFUNCS = sizeof definitions / sizeof *definitions,
    NALIASES = sizeof aliases / sizeof *aliases,
    /* A loop for each dtype, and the two that compare int64 with uint64. */
    MAX_LOOPS = RW_TYPE_OPAQUE + 2
};

static rw_ufunc ufuncs[NUFUNCS];
static rw_loop loops[NUFUNCS][MAX_LOOPS];
/* Not a ufunc of its own: the rows named "scalar power". See rw_scalar_exponent_loop. */
static rw_loop scalar_power_loops[MAX_LOOPS];
static rw_ufunc scalar_power = {.name = "power", .nin = 2, .nout = 1, .loops = scalar_power_loops};
static pthread_once_t assembled = PTHREAD_ONCE_INIT;

static rw_ufunc *find(const char *name) {
    for (int i = 0; i < NUFUNCS; i++)
        if (ufuncs[i].name[0] == name[0] && strcmp(ufuncs[i].name, name) == 0)
            return &ufuncs[i];
    return NULL;
}

static rw_type widest_input(const rw_loop *loop) {
    rw_type widest = RW_TYPE_BOOL;
    for (int k = 0; k < loop->nin; k++)
        if (loop->dtypes[k]->type > widest)
            widest = loop->dtypes[k]->type;
    return widest;
}

/* Resolution takes the first loop that fits, so narrower loops go first. */
static bool precedes(const rw_loop *a, const rw_loop *b) {
    for (int k = 0; k < a->nin; k++)
        if (a->dtypes[k]->type > b->dtypes[k]->type)
            return false;
    return widest_input(a) < widest_input(b);
}

static void insert_loop(rw_ufunc *ufunc, const rw_loop *loop) {
    int place = 0;
    while (place < ufunc->nloops && !precedes(loop, &ufunc->loops[place]))
        place++;
    for (int i = ufunc->nloops++; i > place; i--)
        ufunc->loops[i] = ufunc->loops[i - 1];
    ufunc->loops[place] = *loop;
}

static void add_row(const rw_kernel_row *row) {
    rw_ufunc *ufunc = strcmp(row->ufunc, "scalar power") ? find(row->ufunc) : &scalar_power;
    if (!ufunc || ufunc->nloops == MAX_LOOPS)
        return;
    rw_loop loop = {.function = row->function,
                    .name = ufunc->name,
                    .nin = ufunc->nin,
                    .nout = ufunc->nout,
                    .flags = row->flags | RW_LOOP_BUILTIN,
                    .folds = row->folds,
                    .operation = row->ufunc};
    const char *outputs = row->types + ufunc->nin + strlen("->");
    for (int k = 0; k < loop.nin; k++)
        loop.dtypes[k] = rw_dtype_from_letter(row->types[k]);
    for (int k = 0; k < loop.nout; k++)
        loop.dtypes[ufunc->nin + k] = rw_dtype_from_letter(outputs[k]);
    insert_loop(ufunc, &loop);
}

static void add_table(const rw_kernel_table *table) {
    for (int i = 0; i < table->count; i++)
        add_row(&table->rows[i]);
}

static rw_ufunc define(const definition *from, rw_loop *storage) {
    const constant *identity = from->identity;
    return (rw_ufunc){.name = from->name,
                      .signature = from->signature,
                      .nin = from->nin,
                      .nout = from->nout,
                      .algebra = from->algebra ? from->algebra : RW_SEQUENTIAL,
                      .flags = from->flags,
                      .identity = identity ? &identity->value : NULL,
                      .identity_dtype = identity ? rw_dtype_from_letter(identity->letter) : NULL,
                      .loops = storage};
}

static void add_product_loops(rw_ufunc *ufunc) {
    for (const char *letter = RW_TYPE_LETTERS; *letter; letter++) {
        const rw_dtype *dtype = rw_dtype_from_letter(*letter);
        ufunc->loops[ufunc->nloops++] =
            (rw_loop){.name = ufunc->name, .nin = 2, .nout = 1, .dtypes = {dtype, dtype, dtype}};
    }
}

#define ADD_TABLE(name) add_table(RW_PICK_ISA(name));

static void assemble(void) {
    for (int i = 0; i < NUFUNCS; i++) {
        ufuncs[i] = define(&definitions[i], loops[i]);
        if (ufuncs[i].flags & RW_UFUNC_PRODUCT)
            add_product_loops(&ufuncs[i]);
    }
    KERNEL_TABLES(ADD_TABLE)
}

const rw_ufunc *rw_builtin(const char *name) {
    if (!name)
        return NULL;
    pthread_once(&assembled, assemble);
    const rw_ufunc *ufunc = find(name);
    for (int i = 0; !ufunc && i < NALIASES; i++)
        if (strcmp(aliases[i].alias, name) == 0)
            ufunc = find(aliases[i].name);
    return ufunc;
}

const rw_loop *rw_scalar_exponent_loop(const rw_loop *loop) {
    for (int i = 0; i < scalar_power.nloops; i++)
        if (scalar_power_loops[i].dtypes[0] == loop->dtypes[0])
            return &scalar_power_loops[i];
    return loop;
}

const rw_ufunc *rw_builtin_at(int index) {
    pthread_once(&assembled, assemble);
    return index >= 0 && index < NUFUNCS ? &ufuncs[index] : NULL;
}
