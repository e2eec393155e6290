/*
 * Inversion for a small mean, and otherwise Hörmann's transformed rejection with a squeeze (PTRS
 * and BTRS, 1993). A candidate is an offset from the mean, and its probability has Loader's
 * saddle-point form (2000), so that neither loses digits when the mean is near 2^63.
 */
#include "core/ops/random/discrete.h"

enum { REJECTS_FROM = 10, STIRLING_FROM = 16 };

/* `count log(count / mean) - excess`, where `excess` is `count - mean`. */
static double deviance(double count, double mean, double excess) {
    static const double series[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,
                                    2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17};
    double v = excess / (count + mean);
    if (fabs(v) >= 0.1)
        return count * logarithm(count / mean) - excess;
    return excess * v + count * v * (v * v) * polynomial(series, 8, v * v);
}

static double log_poisson(int64_t count, double mean, double excess) {
    static const double stirling[] = {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188};
    double k = (double)count;
    if (count < STIRLING_FROM) {
        double factorial = 1;
        for (int factor = 2; factor <= count; factor++)
            factorial *= factor;
        return k * logarithm(mean) - mean - logarithm(factorial);
    }
    return -deviance(k, mean, excess) - logarithm(2 * M_PI * k) / 2 -
           polynomial(stirling, 5, 1 / (k * k)) / k;
}

/* But for a constant, a binomial probability is the product of two of Poisson's. */
static double log_weight(const rw_discrete *d, int64_t offset) {
    int64_t count = d->whole + offset;
    double excess = (double)offset - d->fraction, weight = log_poisson(count, d->mean, excess);
    if (!d->binomial)
        return weight;
    double failures = (double)(d->most - d->whole) - d->fraction;
    return weight + log_poisson(d->most - count, failures, -excess);
}

static rw_discrete with_mean(double mean, int64_t most) {
    int64_t whole = (int64_t)mean;
    return (rw_discrete){
        .most = most, .mean = mean, .whole = whole, .fraction = mean - (double)whole};
}

rw_discrete rw_poisson(double rate) {
    rw_discrete d = with_mean(rate, INT64_MAX);
    if (rate < REJECTS_FROM) {
        d.none = exponential(-rate);
        return d;
    }
    d.shift = 0.43;
    d.b = 0.931 + 2.53 * sqrt(rate);
    d.a = -0.059 + 0.02483 * d.b;
    d.height = 1.1239 + 1.1328 / (d.b - 3.4);
    d.squeeze = 0.9277 - 3.6224 / (d.b - 2);
    return d;
}

rw_discrete rw_binomial(int64_t trials, double chance) {
    double p = chance > 0.5 ? 1 - chance : chance, q = 1 - p;
    rw_discrete d = with_mean((double)trials * p, trials);
    d.binomial = true;
    d.mirrored = chance > 0.5;
    d.odds = p / q;
    if (d.mean < REJECTS_FROM) {
        /* The quotient makes up for the rounding of `q`. */
        d.none = exponential(q == 1 ? -d.mean : d.mean * (logarithm(q) / (1 - q)));
        return d;
    }
    double deviation = sqrt(d.mean * q);
    d.shift = 0.5;
    d.b = 1.15 + 2.53 * deviation;
    d.a = -0.0873 + 0.0248 * d.b + 0.01 * p;
    d.height = (2.83 + 5.1 / d.b) * deviation;
    d.squeeze = 0.92 - 4.2 / d.b;
    d.mode = (int64_t)(d.fraction + p);
    return d;
}

/* Rounding can leave the sum of all probabilities below the uniform number, which is redrawn. */
static int64_t by_inversion(const rw_discrete *d, rw_supply *supply) {
    for (;;) {
        double rest = rw_next_uniform(supply), chance = d->none;
        for (int64_t count = 0; chance > 0; count++) {
            if (rest <= chance)
                return count;
            rest -= chance;
            double rate = d->binomial ? (double)(d->most - count) * d->odds : d->mean;
            chance *= rate / (double)(count + 1);
        }
    }
}

static int64_t by_rejection(const rw_discrete *d, rw_supply *supply) {
    for (;;) {
        double u = rw_next_uniform(supply) - 0.5, v = rw_next_uniform(supply);
        double edge = 0.5 - fabs(u);
        double step = floor((2 * d->a / edge + d->b) * u + (d->fraction + d->shift));
        if (fabs(step) > 0x1p62)
            continue;
        int64_t offset = (int64_t)step;
        if (offset < -d->whole || offset > d->most - d->whole)
            continue;
        if (edge >= 0.07 && v <= d->squeeze)
            return d->whole + offset;
        double bound = log_weight(d, offset) - (d->binomial ? log_weight(d, d->mode) : 0);
        if (logarithm(v * d->height / (d->a / (edge * edge) + d->b)) <= bound)
            return d->whole + offset;
    }
}

int64_t rw_next_count(const rw_discrete *distribution, rw_supply *supply) {
    int64_t count = distribution->mean < REJECTS_FROM ? by_inversion(distribution, supply)
                                                      : by_rejection(distribution, supply);
    return distribution->mirrored ? distribution->most - count : count;
}
