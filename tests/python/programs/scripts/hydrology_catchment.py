# Terrain analysis and flood frequency for a synthetic catchment
import numpy as np
import numpy.ma as ma
import pandas as pd
from scipy import stats
from scipy.interpolate import RegularGridInterpolator

NODATA = -9999.0
cell = 30.0
gen = np.random.default_rng(77)
north, east = np.mgrid[0:260, 0:300] * cell
dem = 400 + 0.02 * north + 25 * np.abs(np.sin(east / 1500)) + gen.normal(0, 0.2, north.shape)
dem[:30, :40] = NODATA
np.savetxt("dem.asc", dem, fmt="%.2f", header="ncols 300\nnrows 260", comments="")

z = ma.masked_equal(np.loadtxt("dem.asc", skiprows=2), NODATA)
print("valid cells", z.count(), "mean elevation", round(z.mean(), 3))
filled = z.filled(z.max())
dzdy, dzdx = np.gradient(filled, cell)
slope = ma.masked_where(z.mask, np.degrees(np.arctan(np.hypot(dzdx, dzdy))))
print("median slope %.3f deg" % ma.median(slope))

# D8 flow directions
offsets = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
drop = np.empty((8,) + filled.shape)
for k, (i, j) in enumerate(offsets):
    drop[k] = (filled - np.roll(filled, (-i, -j), axis=(0, 1))) / np.hypot(i, j)
direction = drop.argmax(axis=0)
pits = np.take_along_axis(drop, direction[None], 0)[0] <= 0
print("directions", np.bincount(direction[~pits]), "pits", pits.sum())
i, j, length = 200, 150, 0
while not pits[i, j] and length < 100:
    di, dj = offsets[direction[i, j]]
    i, j, length = i + di, j + dj, length + 1
print("stream ends at", (i, j), "after", length)
gauge = RegularGridInterpolator((north[:, 0], east[0]), filled)
print("gauges", gauge([[2000.0, 3100.0], [5000.0, 777.0]]))

hours = np.datetime64("2001-01-01T00") + np.arange(87_600) * np.timedelta64(1, "h")
rain = gen.gamma(0.5, 3, hours.size) * (gen.uniform(size=hours.size) < 0.1)
unit = stats.gamma.pdf(np.arange(48), 3, scale=4)
flow = np.convolve(rain, unit / unit.sum())[: len(rain)]
annual = pd.Series(flow, index=hours).resample("YE").max()
loc, scale = stats.gumbel_r.fit(annual)
print(
    "100-year flood %.3f" % stats.gumbel_r.ppf(0.99, loc, scale),
    "record on",
    hours[np.argmax(flow)],
)
print("Q5, Q50:", np.sort(flow)[::-1][[len(flow) // 20, len(flow) // 2]])
