/*
 * complex.inc: the complex functions, included once per precision after real.inc. Most are the C
 * library's, whose flags are true ones. The rest follow NumPy's definitions and special cases.
 */
#include <complex.h>
#include <stdlib.h>

typedef BY_PRECISION(float complex, double complex) number;

#define LIBM(function) BY_PRECISION(function##f, function)

/* Unlike `re + im * I`, this keeps infinities and signed zeros. Clang has no CMPLX from glibc. */
static inline number from_parts(real re, real im) { return __builtin_complex(re, im); }
static inline real real_part(number z) { return LIBM(creal)(z); }
static inline real imag_part(number z) { return LIBM(cimag)(z); }

static inline number scaled(number z, real factor) {
    return from_parts(real_part(z) * factor, imag_part(z) * factor);
}

static number complex_exp2(number z) { return LIBM(cexp)(scaled(z, (real)M_LN2)); }
static number complex_log2(number z) { return scaled(LIBM(clog)(z), (real)M_LOG2E); }
static number complex_log10(number z) { return scaled(LIBM(clog)(z), (real)M_LOG10E); }

static number complex_expm1(number z) {
    real x = real_part(z);
    real y = imag_part(z);
    real half_sine = LIBM(sin)(y / 2);
    return from_parts(LIBM(expm1)(x) * LIBM(cos)(y) - 2 * half_sine * half_sine,
                      LIBM(exp)(x) * LIBM(sin)(y));
}

static number complex_log1p(number z) {
    real x = real_part(z) + 1;
    real y = imag_part(z);
    return from_parts(LIBM(log)(LIBM(hypot)(x, y)), LIBM(atan2)(y, x));
}

static number complex_sign(number z) {
    real x = real_part(z);
    real y = imag_part(z);
    real length = LIBM(hypot)(x, y);
    if (isnan(length) || (isinf(x) && isinf(y)))
        return from_parts(NAN, NAN);
    if (isinf(x))
        return from_parts(LIBM(copysign)(1, x), 0);
    if (isinf(length))
        return from_parts(0, LIBM(copysign)(1, y));
    return length == 0 ? 0 : from_parts(x / length, y / length);
}

/* The textbook product, without C's recovery of infinities. */
static inline number times(number a, number b) {
    real re = real_part(a) * real_part(b) - imag_part(a) * imag_part(b);
    /* Keeps GCC from pairing the two sums into a fused instruction, which it does unasked. */
    __asm__("" : "+m"(re));
    return from_parts(re, real_part(a) * imag_part(b) + imag_part(a) * real_part(b));
}

/* Smith's method: dividing through by the larger part avoids overflow. */
static number one_over(number z) {
    real x = real_part(z);
    real y = imag_part(z);
    if (x == 0 && y == 0)
        return from_parts(1 / LIBM(fabs)(x), 0 / LIBM(fabs)(y));
    if (LIBM(fabs)(x) >= LIBM(fabs)(y)) {
        real ratio = y / x;
        return scaled(from_parts(1 + 0 * ratio, 0 - ratio), 1 / (x + y * ratio));
    }
    real ratio = x / y;
    return scaled(from_parts(ratio + 0, 0 * ratio - 1), 1 / (y + x * ratio));
}

static number integer_power(number z, int exponent) {
    if (exponent == 1)
        return z;
    if (exponent == 2)
        return times(z, z);
    if (exponent == 3)
        return times(z, times(z, z));
    number result = 1;
    for (int left = abs(exponent); left; left /= 2) {
        if (left % 2)
            result = times(result, z);
        if (left > 1)
            z = times(z, z);
    }
    return exponent < 0 ? one_over(result) : result;
}

static number complex_power(number z, number w) {
    real exponent = real_part(w);
    if (w == 0)
        return 1;
    if (z == 0 && exponent > 0)
        return 0;
    if (z == 0) {
        write_status(read_status() | INVALID);
        return from_parts(NAN, NAN);
    }
    /* NumPy's comparison raises this, as the one below does with GCC but not with Clang. */
    if (imag_part(w) == 0 && isnan(exponent))
        write_status(read_status() | INVALID);
    if (imag_part(w) == 0 && LIBM(fabs)(exponent) < 100 && exponent == (real)(int)exponent)
        return integer_power(z, (int)exponent);
    return LIBM(cpow)(z, w);
}

static void complex_power_loop(char **args, const intptr_t *dimensions, const intptr_t *steps,
                               void *data) {
    (void)data;
    for (intptr_t i = 0; i < dimensions[0]; i++)
        *(number *)(args[2] + i * steps[2]) = complex_power(
            *(const number *)(args[0] + i * steps[0]), *(const number *)(args[1] + i * steps[1]));
}

/* NumPy's loop reports nothing, even where the length overflows. */
static void complex_absolute_loop(char **args, const intptr_t *dimensions, const intptr_t *steps,
                                  void *data) {
    unsigned status = read_status();
    char *parts[] = {args[0], args[0] + sizeof(real), args[1]};
    hypot_loop(parts, dimensions, (const intptr_t[]){steps[0], steps[0], steps[1]}, data);
    settle_status(status);
}

INLINE void walk_complex(number (*function)(number), char **args, intptr_t count,
                         const intptr_t *steps) {
    for (intptr_t i = 0; i < count; i++)
        *(number *)(args[1] + i * steps[1]) = function(*(const number *)(args[0] + i * steps[0]));
}

#if HAS_FMA
/* One element by the C library, amid vector code whose own flags are false. */
static unsigned lone_exp(real x, real y, number *out) {
    settle_status(0);
    *out = LIBM(cexp)(from_parts(x, y));
    return read_status();
}

/* `exp(x) (cos y + i sin y)` for up to LANES numbers. */
INLINE unsigned complex_exp_vector(const char *in, char *out, const intptr_t *steps, int count) {
    vec x = splat(0);
    vec y = splat(0);
    for (int i = 0; i < count; i++) {
        x[i] = ((const real *)(in + i * steps[0]))[0];
        y[i] = ((const real *)(in + i * steps[0]))[1];
    }
    vec length = exp_of(reduce_power(x));
    reduced_angle angle = reduce_angle(magnitude(y));
    vec re = length * cosine_of(angle);
    vec im = length * sine_of(angle, y);
    for (int i = 0; i < count; i++)
        *(number *)(out + i * steps[1]) = from_parts(re[i], im[i]);

    mask covered =
        (magnitude(x) <= EXP_LIMIT / 2) & ((angle.covered & is_moderate(magnitude(y))) | (y == 0));
    unsigned raised = 0;
    if (!all(covered))
        for (int i = 0; i < count; i++)
            if (!covered[i])
                raised |= lone_exp(x[i], y[i], (number *)(out + i * steps[1]));
    return raised;
}
#endif

static void complex_exp_loop(char **args, const intptr_t *dimensions, const intptr_t *steps,
                             void *data) {
    (void)data;
#if HAS_FMA
    unsigned status = read_status();
    intptr_t i = 0;
    for (; i + LANES <= dimensions[0]; i += LANES)
        status |= complex_exp_vector(args[0] + i * steps[0], args[1] + i * steps[1], steps, LANES);
    if (i < dimensions[0])
        status |= complex_exp_vector(args[0] + i * steps[0], args[1] + i * steps[1], steps,
                                     (int)(dimensions[0] - i));
    settle_status(status);
#else
    walk_complex(LIBM(cexp), args, dimensions[0], steps);
#endif
}

#define COMPLEX_FUNCTIONS(X)                                                                       \
    X(exp2, complex_exp2)                                                                          \
    X(expm1, complex_expm1)                                                                        \
    X(log, LIBM(clog))                                                                             \
    X(log2, complex_log2)                                                                          \
    X(log10, complex_log10)                                                                        \
    X(log1p, complex_log1p)                                                                        \
    X(sin, LIBM(csin))                                                                             \
    X(cos, LIBM(ccos))                                                                             \
    X(tan, LIBM(ctan))                                                                             \
    X(arcsin, LIBM(casin))                                                                         \
    X(arccos, LIBM(cacos))                                                                         \
    X(arctan, LIBM(catan))                                                                         \
    X(sinh, LIBM(csinh))                                                                           \
    X(cosh, LIBM(ccosh))                                                                           \
    X(tanh, LIBM(ctanh))                                                                           \
    X(arcsinh, LIBM(casinh))                                                                       \
    X(arccosh, LIBM(cacosh))                                                                       \
    X(arctanh, LIBM(catanh))                                                                       \
    X(sqrt, LIBM(csqrt))                                                                           \
    X(sign, complex_sign)

#define COMPLEX_LOOP(name, function)                                                               \
    static void complex_##name##_loop(char **args, const intptr_t *dimensions,                     \
                                      const intptr_t *steps, void *data) {                         \
        (void)data;                                                                                \
        walk_complex(function, args, dimensions[0], steps);                                        \
    }

COMPLEX_FUNCTIONS(COMPLEX_LOOP)

#define COMPLEX_ROW(name, function)                                                                \
    {#name, BY_PRECISION("F->F", "D->D"), complex_##name##_loop, RW_LOOP_COSTLY, NULL},
