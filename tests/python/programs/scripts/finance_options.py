"""Monte Carlo option prices and a portfolio's value at risk."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.stats import kurtosis, norm

S0, STRIKE, RATE, VOL, T = 100.0, 105.0, 0.03, 0.25, 1.0
STEPS, PATHS = 24, 8000


def black_scholes(s, vol):
    s = np.asarray(s, dtype=float)
    d1 = (np.log(s / STRIKE) + (RATE + vol**2 / 2) * T) / (vol * np.sqrt(T))
    price = s * norm.cdf(d1) - STRIKE * np.exp(-RATE * T) * norm.cdf(d1 - vol * np.sqrt(T))
    return price.item() if price.ndim == 0 else price


rng = np.random.Generator(np.random.PCG64(1973))
dt = T / STEPS
z = rng.standard_normal((STEPS, PATHS // 2))
z = np.hstack((z, -z))
paths = S0 * np.exp(np.cumsum((RATE - VOL**2 / 2) * dt + VOL * np.sqrt(dt) * z, axis=0))
paths = np.insert(paths, 0, S0, axis=0)
call = np.exp(-RATE * T) * np.maximum(paths[-1] - STRIKE, 0).mean()
print(f"call {call:.4f}, exact {black_scholes(S0, VOL):.4f}")
print(f"implied vol {brentq(lambda v: black_scholes(S0, v) - call, 0.01, 1):.4%}")
print(f"knocked out {np.any(paths > 140, axis=0).mean():.2%}")

# Longstaff-Schwartz
payoff = (STRIKE - paths).clip(min=0)
value = payoff[-1].copy()
for k in reversed(range(1, STEPS)):
    value *= np.exp(-RATE * dt)
    itm = payoff[k] > 0
    hold = np.polyval(np.polyfit(paths[k, itm], value[itm], 2), paths[k])
    value = np.where(itm & (payoff[k] > hold), payoff[k], value)
print(f"American put {value.mean() * np.exp(-RATE * dt):.4f}")
drawdown = 1 - paths / np.maximum.accumulate(paths, axis=0)
print("drawdown quantiles", np.quantile(drawdown.max(axis=0), [0.5, 0.95]))

cov = 1e-4 * (0.3 + 0.7 * np.eye(40))
returns = rng.standard_t(6, (2500, 40)) @ np.linalg.cholesky(cov).T
w = np.linalg.solve(np.cov(returns.T), np.ones(40))
w /= w.sum()
frame = pd.DataFrame(returns, index=pd.bdate_range("2010-01-01", periods=2500))
pnl = frame.dot(w)
print(pnl.rolling(250).std().dropna().describe())
print(
    "expected shortfall",
    -np.partition(returns @ w, 25)[:25].mean(),
    "kurtosis",
    kurtosis(returns, axis=None),
)
print("mean revaluation", black_scholes(paths, VOL).mean())
