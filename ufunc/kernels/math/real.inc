/* real.inc: the spans and loops of the real functions. Included once per precision. */
#include "ufunc/kernels/math/general.h"
#include "ufunc/kernels/math/logaddexp.h"
#include "ufunc/kernels/math/power.h"
#include "ufunc/kernels/math/walk.h"
#include "ufunc/kernels/table.h"

/* A fast path covers the common range, and leaves the other lanes to the general function. */
#if HAS_FMA
#include "ufunc/kernels/math/circular.h"
#include "ufunc/kernels/math/logarithm.h"
#define BEST(name) fast_##name
#else
#define BEST(name) general_##name
#endif

INLINE vec any_power(vec x, vec y, unsigned *raised) { return power(BEST(power), x, y, raised); }

/* As C's `pow`, which differs from a square root at -0 and -inf. */
INLINE vec strict_power(vec x, vec y, unsigned *raised) {
    mask differs = (y == (real)0.5) & ((x == 0) | is_infinite(x));
    return any_power(choose(differs, magnitude(x), x), y, raised);
}

/* Each ufunc, with the function of vectors that computes it. */
#define UNARY_FUNCTIONS(X)                                                                         \
    X(exp, BEST(exp))                                                                              \
    X(exp2, BEST(exp2))                                                                            \
    X(expm1, BEST(expm1))                                                                          \
    X(log, BEST(log))                                                                              \
    X(log2, BEST(log2))                                                                            \
    X(log10, BEST(log10))                                                                          \
    X(log1p, BEST(log1p))                                                                          \
    X(sin, BEST(sin))                                                                              \
    X(cos, BEST(cos))                                                                              \
    X(tan, general_tan)                                                                            \
    X(arcsin, BEST(arcsin))                                                                        \
    X(arccos, BEST(arccos))                                                                        \
    X(arctan, BEST(arctan))                                                                        \
    X(sinh, BEST(sinh))                                                                            \
    X(cosh, BEST(cosh))                                                                            \
    X(tanh, BEST(tanh))                                                                            \
    X(arcsinh, BEST(arcsinh))                                                                      \
    X(arccosh, BEST(arccosh))                                                                      \
    X(arctanh, BEST(arctanh))                                                                      \
    X(cbrt, general_cbrt)

#define BINARY_FUNCTIONS(X)                                                                        \
    X(arctan2, BEST(arctan2))                                                                      \
    X(hypot, BEST(hypot))                                                                          \
    X(logaddexp, BEST(logaddexp))                                                                  \
    X(logaddexp2, BEST(logaddexp2))

#define UNARY_SPAN(name, function)                                                                 \
    static unsigned name##_span(const real *x, const real *y, real *out, intptr_t count) {         \
        (void)y;                                                                                   \
        return unary_span(function, x, out, count);                                                \
    }

#define BINARY_SPAN(name, function)                                                                \
    static unsigned name##_span(const real *x, const real *y, real *out, intptr_t count) {         \
        return binary_span(function, x, y, out, count);                                            \
    }

#define WALKING_LOOP(loop, span, format, nin)                                                      \
    static void loop(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) { \
        (void)data;                                                                                \
        walk(span, format, nin, args, dimensions[0], steps);                                       \
    }

#define UNARY_LOOP(name, function) WALKING_LOOP(name##_loop, name##_span, &as_real, 1)
#define BINARY_LOOP(name, function) WALKING_LOOP(name##_loop, name##_span, &as_real, 2)

UNARY_FUNCTIONS(UNARY_SPAN)
UNARY_FUNCTIONS(UNARY_LOOP)
BINARY_FUNCTIONS(BINARY_SPAN)
BINARY_FUNCTIONS(BINARY_LOOP)
BINARY_SPAN(scalar_power, any_power)
BINARY_SPAN(strict_power, strict_power)

/* Contiguous data to one exponent, if that has a short way. Returns how many it did. */
static intptr_t one_exponent_run(const real *x, const real *y, real *out, intptr_t count) {
    count = count / LANES * LANES;
#if HAS_FMA
    unsigned status = read_status();
    bool few = all(needs_few_products(splat(*y)) & ~is_simple_exponent(splat(*y)));
    settle_status(few ? status | products_run(x, *y, out, count) : status);
    if (few)
        return count;
#endif
    return simple_power_run(x, *y, out, count);
}

/* With `takes_root`, the exponent 0.5 means a square root. */
INLINE void walk_power(bool takes_root, char **args, intptr_t count, const intptr_t *steps) {
    intptr_t done = 0;
    if (steps[0] == sizeof(real) && steps[1] == 0 && steps[2] == sizeof(real) &&
        (takes_root || *(const real *)args[1] != (real)0.5))
        done =
            one_exponent_run((const real *)args[0], (const real *)args[1], (real *)args[2], count);
    char *rest[] = {args[0] + done * steps[0], args[1], args[2] + done * steps[2]};
    if (done < count)
        walk(takes_root ? scalar_power_span : strict_power_span, &as_real, 2, rest, count - done,
             steps);
}

static void power_loop(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    (void)data;
    walk_power(false, args, dimensions[0], steps);
}

/* The steps cannot tell a scalar exponent from one row of an array, so the call chooses this. */
static void scalar_power_loop(char **args, const intptr_t *dimensions, const intptr_t *steps,
                              void *data) {
    (void)data;
    walk_power(true, args, dimensions[0], steps);
}

#define UNARY_ROW(name, function)                                                                  \
    {#name, BY_PRECISION("f->f", "d->d"), name##_loop, RW_LOOP_COSTLY, NULL},
#define BINARY_ROW(name, function)                                                                 \
    {#name, BY_PRECISION("ff->f", "dd->d"), name##_loop, RW_LOOP_COSTLY, NULL},
