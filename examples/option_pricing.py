"""Prices a book of European calls by Black and Scholes's formula, and one of them by Monte Carlo.

mpiexec -n 4 python option_pricing.py [OPTIONS]
"""

import sys

import rankwise.numpy as np

n = int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000
rate, volatility = 0.02, 0.3


def normal_cdf(x):
    """Abramowitz and Stegun's formula 26.2.17, good to 1e-7."""
    t = 1 / (1 + 0.2316419 * np.abs(x))
    series = np.polyval([1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153, 0], t)
    tail = np.exp(-0.5 * x**2) / np.sqrt(2 * np.pi) * series
    return np.where(x > 0, 1 - tail, tail)


def call_price(spot, strike, years):
    spread = volatility * np.sqrt(years)
    d1 = (np.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    return spot * normal_cdf(d1) - strike * np.exp(-rate * years) * normal_cdf(d1 - spread)


rng = np.random.default_rng(1)
spot = rng.uniform(80, 120, n)
strike = rng.uniform(80, 120, n)
years = rng.uniform(0.25, 5, n)
prices = call_price(spot, strike, years)
print(f"mean price {prices.mean():.6f}, highest {prices.max():.6f} for option {prices.argmax()}")

final = 100 * np.exp(rate - volatility**2 / 2 + volatility * rng.standard_normal(n))
payoffs = np.exp(-rate) * np.maximum(final - 100, 0)
estimate, error = payoffs.mean(), payoffs.std(ddof=1) / np.sqrt(n)
print(f"at the money: formula {call_price(100, 100, 1):.4f}, paths {estimate:.4f} ± {error:.4f}")
