"""Turns thirty years of synthetic daily temperatures into monthly anomalies, and finds their trend.

mpiexec -n 4 python anomalies.py [STATIONS]

Months differ in length, so `np.add.reduceat` sums them. Some readings are missing.
"""

import sys

import rankwise.numpy as np

stations = int(sys.argv[1]) if len(sys.argv) > 1 else 1000

months = np.arange("1991-01", "2021-02", dtype="datetime64[M]")
bounds = (months.astype("datetime64[D]") - np.datetime64("1991-01-01")).astype(int)
starts, days = bounds[:-1], bounds[-1]
year = np.arange(days) / 365.25

rng = np.random.default_rng(4)
seasons = rng.uniform(5, 15, stations) * -np.cos(2 * np.pi * year)[:, None]
daily = 10 + seasons + 0.02 * year[:, None] + rng.normal(0, 3, (days, stations))
daily[rng.random((days, stations)) < 0.05] = np.nan

counts = np.add.reduceat(~np.isnan(daily), starts, dtype=int)
monthly = np.add.reduceat(np.nan_to_num(daily), starts) / counts
by_year = monthly.reshape(-1, 12, stations)
anomalies = (by_year - by_year.mean(axis=0)).reshape(-1, stations)

series = anomalies.mean(axis=1)
time = year[starts] - year[starts].mean()
trend = (time * series).sum() / (time**2).sum()
print(f"warming of {10 * trend:.4f} degrees a decade; warmest month {months[series.argmax()]}")
