#include "core/ops/random/parameters.h"

#include <math.h>

#include "core/base/error.h"

static const rw_signature signatures[] = {
    [RW_EXPONENTIAL] = {"exponential", {"scale"}, {RW_NOT_NEGATIVE}, false},
    [RW_GAMMA] = {"gamma", {"shape", "scale"}, {RW_NOT_NEGATIVE, RW_NOT_NEGATIVE}, false},
    [RW_BETA] = {"beta", {"a", "b"}, {RW_POSITIVE, RW_POSITIVE}, false},
    [RW_LOGNORMAL] = {"lognormal", {"mean", "sigma"}, {RW_REALS, RW_NOT_NEGATIVE}, false},
    [RW_POISSON] = {"poisson", {"lam"}, {RW_RATES}, true},
    [RW_BINOMIAL] = {"binomial", {"n", "p"}, {RW_COUNTS, RW_PROBABILITIES}, true},
};

/* Ten standard deviations below the largest int64. */
static const double largest_rate = 9.223372006484771e18;

const rw_signature *rw_signature_of(rw_distribution distribution) {
    return (unsigned)distribution <= RW_BINOMIAL ? &signatures[distribution] : NULL;
}

/* What is wrong with a value, or NULL. */
static const char *complaint(rw_domain domain, rw_drawn value) {
    if (domain == RW_COUNTS)
        return value.integer < 0 ? "< 0" : NULL;
    double x = value.real;
    if (isnan(x))
        return domain >= RW_RATES ? "is NaN" : NULL;
    if (domain == RW_POSITIVE)
        return x <= 0 ? "<= 0" : NULL;
    if (domain == RW_NOT_NEGATIVE ? signbit(x) : domain != RW_REALS && x < 0)
        return "< 0";
    if (domain == RW_RATES && x > largest_rate)
        return "value too large";
    return domain == RW_PROBABILITIES && x > 1 ? "> 1" : NULL;
}

rw_status rw_check_parameter(const rw_signature *signature, int which, const rw_drawn *values,
                             int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        const char *fault = complaint(signature->domains[which], values[i]);
        if (fault)
            return rw_fail(RW_ERR_VALUE, "%s: %s %s", signature->name, signature->parameters[which],
                           fault);
    }
    return RW_OK;
}
