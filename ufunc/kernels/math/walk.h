/*
 * From a function of vectors to a loop. A span runs the function over whole vectors of contiguous
 * data; tails, strided operands and float16 are copied into buffers and take the same span.
 */
#ifndef RW_UFUNC_KERNELS_MATH_WALK_H
#define RW_UFUNC_KERNELS_MATH_WALK_H

#include "ufunc/kernels/math/status.h"
#include "ufunc/kernels/math/vector.h"

enum { BUFFER_LENGTH = 128 };

/* Returns the true exceptions. `count` is a multiple of LANES. A unary span ignores `y`. */
typedef unsigned (*span_fn)(const real *x, const real *y, real *out, intptr_t count);

INLINE unsigned unary_span(unary_fn function, const real *x, real *out, intptr_t count) {
    unsigned raised = 0;
    for (intptr_t i = 0; i < count; i += LANES)
        store(out + i, function(load(x + i), &raised));
    return raised;
}

INLINE unsigned binary_span(binary_fn function, const real *x, const real *y, real *out,
                            intptr_t count) {
    unsigned raised = 0;
    for (intptr_t i = 0; i < count; i += LANES)
        store(out + i, function(load(x + i), load(y + i), &raised));
    return raised;
}

/* How elements in memory become `real` and back. Writing returns its exceptions. */
typedef struct storage {
    intptr_t direct_step; /* the step at which a span can use the memory itself, or INTPTR_MIN */
    void (*read)(const char *from, intptr_t step, real *to, intptr_t count);
    unsigned (*write)(const real *from, char *to, intptr_t step, intptr_t count);
} storage;

static void read_reals(const char *from, intptr_t step, real *to, intptr_t count) {
    /* The parts of complex numbers: with the step known, the compiler uses shuffles. */
    if (step == 2 * sizeof(real))
        for (intptr_t i = 0; i < count; i++)
            to[i] = ((const real *)from)[2 * i];
    else
        for (intptr_t i = 0; i < count; i++)
            to[i] = *(const real *)(from + i * step);
}

static unsigned write_reals(const real *from, char *to, intptr_t step, intptr_t count) {
    for (intptr_t i = 0; i < count; i++)
        *(real *)(to + i * step) = from[i];
    return 0;
}

static const storage as_real = {sizeof(real), read_reals, write_reals};

/* `count` inputs as whole vectors. Spare lanes repeat an element, so they raise nothing new. */
INLINE const real *read_padded(const storage *format, const char *from, intptr_t step,
                               intptr_t count, real *buffer) {
    if (step == format->direct_step && count % LANES == 0)
        return (const real *)from;
    intptr_t distinct = step == 0 ? 1 : count;
    format->read(from, step, buffer, distinct);
    vec filler = splat(buffer[0]);
    for (intptr_t i = distinct; i < count; i += LANES)
        store(buffer + i, filler);
    store(buffer + count, filler);
    return buffer;
}

/* Runs the elements from `start` on through buffers. */
static unsigned walk_buffered(span_fn span, const storage *format, int nin, char **args,
                              const intptr_t *steps, intptr_t start, intptr_t end) {
    _Alignas(VECTOR_BYTES) real buffers[3][BUFFER_LENGTH + LANES];
    /* An output that stays put may be an input too, and is then a running total. */
    intptr_t most = steps[nin] == 0 ? 1 : BUFFER_LENGTH;
    unsigned raised = 0;
    for (; start < end; start += most) {
        intptr_t count = end - start < most ? end - start : most;
        intptr_t padded = (count + LANES - 1) / LANES * LANES;
        const real *in[2] = {NULL, NULL};
        for (int k = 0; k < nin; k++)
            in[k] = read_padded(format, args[k] + start * steps[k], steps[k], count, buffers[k]);
        char *out = args[nin] + start * steps[nin];
        bool direct = steps[nin] == format->direct_step && count == padded;
        raised |= span(in[0], in[1], direct ? (real *)out : buffers[2], padded);
        if (!direct)
            raised |= format->write(buffers[2], out, steps[nin], count);
    }
    return raised;
}

static void walk(span_fn span, const storage *format, int nin, char **args, intptr_t count,
                 const intptr_t *steps) {
    unsigned status = read_status();
    intptr_t done = 0;
    intptr_t direct = format->direct_step;
    if (steps[0] == direct && steps[1] == direct && steps[nin] == direct) {
        done = count / LANES * LANES;
        status |= span((const real *)args[0], (const real *)args[1], (real *)args[nin], done);
    }
    if (done < count)
        status |= walk_buffered(span, format, nin, args, steps, done, count);
    settle_status(status);
}

#endif
