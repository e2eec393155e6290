"""Dose-response trial: grid posterior, bootstrap, many Metropolis chains."""

import json
import math

import numpy as np
from scipy import special, stats


def summarise(draws, name):
    draws = np.asanyarray(draws).ravel()
    lo, mid, hi = np.percentile(draws, (2.5, 50, 97.5))
    return {
        "name": name,
        "n": draws.size,
        "median": round(mid, 5),
        "ci": [round(lo, 5), round(hi, 5)],
    }


def log_post(a, b):
    eta = np.expand_dims(a, -1) + np.multiply.outer(b, dose)
    return np.sum(deaths * eta - animals * np.logaddexp(0, eta), axis=-1)


def main():
    rng = np.random.default_rng(1763)
    A, B = np.meshgrid(np.linspace(-4, 8, 280), np.linspace(-5, 40, 260))
    lp = log_post(A, B)
    post = np.exp(lp - special.logsumexp(lp))
    assert math.isclose(post.sum(), 1)
    print("posterior mean", np.average(A, weights=post), np.average(B, weights=post))
    pick = rng.choice(post.size, size=2000, p=post.ravel() / post.sum())
    print(json.dumps(summarise(-A.flat[pick] / B.flat[pick], "LD50")))

    sample = rng.lognormal(1, 0.5, 100)
    boot = sample[rng.integers(0, 100, (1500, 100))]
    print(json.dumps(summarise(np.median(boot, axis=1), "bootstrap median")))
    print("t test rejects", (stats.ttest_1samp(boot, 3.0, axis=1).pvalue < 0.05).mean())

    chains = np.zeros((100, 400, 2))
    chains[0] = [1, 8]
    for t in range(1, len(chains)):
        proposal = chains[t - 1] + rng.multivariate_normal([0, 0], [[1, 2], [2, 20]], 400)
        accept = np.log(rng.random(400)) < log_post(*proposal.T) - log_post(*chains[t - 1].T)
        chains[t] = np.where(accept[:, None], proposal, chains[t - 1])
    kept = chains[30:]
    within, between = kept.var(axis=0, ddof=1).mean(0), kept.mean(0).var(0, ddof=1)
    print("R-hat", np.sqrt(1 + between / within))
    print(np.cov(kept.reshape(-1, 2), rowvar=False))
    return post, chains


dose = np.array([-0.86, -0.30, -0.05, 0.73])
animals = np.array([5, 5, 5, 5])
deaths = np.array([0, 1, 3, 5])

if __name__ == "__main__":
    posterior, chains = main()
    np.save("chains.npy", np.swapaxes(chains, 0, 1))
