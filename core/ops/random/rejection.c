/*
 * The first block of every place is made by the vector kernels, a batch at a time. Gamma numbers
 * follow Marsaglia and Tsang (2000): two words of a block give a normal number, and the third the
 * verdict on it. A shape below 1 is raised by 1, and the fourth word makes up for that.
 */
#include "core/ops/random/rejection.h"

#include "core/base/numbers.h"
#include "core/ops/random/discrete.h"

enum { BATCH = 128 };
static const uint64_t first_series = UINT64_C(1) << 32, second_series = UINT64_C(1) << 33;

typedef struct batch {
    const rw_random_kernels *kernels;
    const uint64_t *key;
    uint64_t place;
    int64_t count;
    uint64_t words[BATCH * RW_PHILOX_WORDS];
} batch;

static void make_blocks(batch *b, uint64_t series) {
    b->kernels->philox(b->key, series, b->place + 1, b->count, b->words);
}

static rw_supply supply_of(batch *b, uint64_t series, int64_t i) {
    return (rw_supply){b->kernels, b->key, series, b->place + 1 + (uint64_t)i,
                       .words = b->words + i * RW_PHILOX_WORDS};
}

/* A gamma number is `factor * e^(log_u / shape)`, whose second part can underflow. */
typedef struct gamma_parts {
    double factor, log_u;
} gamma_parts;

static inline bool accepts(double d, double x, double v, double u) {
    double square = x * x;
    return u < 1 - 0.0331 * (square * square) ||
           logarithm(u) < square / 2 + d * (1 - v + logarithm(v));
}

static void draw_gammas(batch *b, uint64_t series, rw_parameter shapes, gamma_parts *out) {
    uint64_t pairs[2 * BATCH];
    double normals[2 * BATCH], d = 0, c = 0;
    make_blocks(b, series);
    for (int64_t i = 0; i < b->count; i++)
        memcpy(pairs + 2 * i, b->words + i * RW_PHILOX_WORDS, 2 * sizeof *pairs);
    b->kernels->normal(pairs, b->count, 0, 1, normals);
    for (int64_t i = 0; i < b->count; i++) {
        double shape = rw_real_at(shapes, i), *x = normals + 2 * i;
        if (!i || shapes.step) {
            d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
            c = 1 / (3 * sqrt(d));
        }
        out[i] = (gamma_parts){shape, 0};
        if (shape == 0 || !isfinite(shape))
            continue;
        rw_supply supply = supply_of(b, series, i);
        for (;;) {
            double root = 1 + c * *x, v = root * root * root;
            out[i].factor = d * v;
            if (root > 0 && accepts(d, *x, v, open_unit(supply.words[2])))
                break;
            rw_next_block(&supply);
            b->kernels->normal(supply.words, 1, 0, 1, x);
        }
        if (shape < 1)
            out[i].log_u = logarithm(open_unit(supply.words[3]));
    }
}

static void sample_gamma(batch *b, rw_parameter shapes, rw_parameter scales, rw_drawn *out) {
    gamma_parts parts[BATCH];
    draw_gammas(b, first_series, shapes, parts);
    for (int64_t i = 0; i < b->count; i++) {
        double rest = parts[i].log_u < 0 ? exponential(parts[i].log_u / rw_real_at(shapes, i)) : 1;
        out[i].real = parts[i].factor * rest * rw_real_at(scales, i);
    }
}

/* `x / (x + y)`. Only the ratio of their second parts is formed, since both may underflow. */
static void sample_beta(batch *b, rw_parameter first, rw_parameter second, rw_drawn *out) {
    gamma_parts xs[BATCH], ys[BATCH];
    draw_gammas(b, first_series, first, xs);
    draw_gammas(b, second_series, second, ys);
    for (int64_t i = 0; i < b->count; i++) {
        double x = xs[i].factor, y = ys[i].factor;
        if (xs[i].log_u < 0 || ys[i].log_u < 0) {
            double p = rw_real_at(first, i), q = rw_real_at(second, i), least = p < q ? p : q;
            double lead = (xs[i].log_u * (least / p) - ys[i].log_u * (least / q)) / least;
            double ratio = exponential(-fabs(lead));
            x *= lead < 0 ? ratio : 1;
            y *= lead < 0 ? 1 : ratio;
        }
        out[i].real = x / (x + y);
    }
}

static void sample_counts(batch *b, bool binomial, rw_parameter first, rw_parameter second,
                          rw_drawn *out) {
    rw_discrete distribution = {0};
    make_blocks(b, first_series);
    for (int64_t i = 0; i < b->count; i++) {
        rw_drawn value = first.values[i * first.step];
        if (!i || first.step || second.step)
            distribution = binomial ? rw_binomial(value.integer, rw_real_at(second, i))
                                    : rw_poisson(value.real);
        rw_supply supply = supply_of(b, first_series, i);
        out[i].integer = rw_next_count(&distribution, &supply);
    }
}

void rw_sample_by_rejection(rw_distribution distribution, const uint64_t *key, uint64_t place,
                            int64_t count, rw_parameter first, rw_parameter second, rw_drawn *out) {
    batch b = {.kernels = RW_PICK_ISA(rw_random_table), .key = key};
    for (int64_t done = 0; done < count; done += BATCH) {
        b.place = place + (uint64_t)done;
        b.count = rw_min(BATCH, count - done);
        rw_parameter one = rw_parameter_from(first, done), other = rw_parameter_from(second, done);
        if (distribution == RW_GAMMA)
            sample_gamma(&b, one, other, out + done);
        else if (distribution == RW_BETA)
            sample_beta(&b, one, other, out + done);
        else
            sample_counts(&b, distribution == RW_BINOMIAL, one, other, out + done);
    }
}
