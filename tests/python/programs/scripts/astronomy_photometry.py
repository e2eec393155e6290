"""Reduce a synthetic CCD frame and do aperture photometry."""

import matplotlib

matplotlib.use("Agg")
import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage

rng = np.random.default_rng(42)
NY, NX = 280, 300
yy, xx = np.mgrid[:NY, :NX]


def sigma_clip(data, nsigma=3.0, iters=3):
    keep = np.ones(data.shape, dtype=bool)
    for _ in range(iters):
        med, std = np.median(data[keep]), data[keep].std()
        keep &= np.abs(data - med) < nsigma * std
    return med, std


sky = np.full((NY, NX), 200.0)
for x0, y0, flux in zip(
    rng.uniform(20, NX - 20, 8), rng.uniform(20, NY - 20, 8), rng.uniform(5e3, 5e4, 8)
):
    sky += flux / (2 * np.pi * 4) * np.exp(-((xx - x0) ** 2 + (yy - y0) ** 2) / 8)
flat = 1 - 0.1 * (np.hypot(xx - NX / 2, yy - NY / 2) / NX) ** 2
raw = rng.poisson(sky * flat).astype(np.uint16) + 1000
bias = np.median([rng.normal(1000, 3, raw.shape) for _ in range(3)], axis=0)
science = (raw - bias) / flat

background, noise = sigma_clip(science)
print(f"sky = {background:.3f} +/- {noise:.3f} ADU")
science -= background
labels, nsrc = ndimage.label(ndimage.gaussian_filter(science, 2) > noise)
centres = ndimage.center_of_mass(science, labels, np.arange(1, nsrc + 1))
catalog = np.zeros(nsrc, dtype=[("x", "f8"), ("y", "f8"), ("mag", "f8")])
for i, (cy, cx) in enumerate(centres):
    r = np.hypot(xx - cx, yy - cy)
    local = science[(r > 10) & (r < 15)].mean()
    catalog[i] = cx, cy, 25 - 2.5 * np.log10(np.sum(science[r <= 6] - local))
catalog.sort(order="mag")
print(nsrc, "sources")
print(catalog)
print("peak at", np.unravel_index(np.argmax(science), science.shape))
np.savetxt("catalog.txt", catalog, fmt="%.4f", header="x y mag")
np.save("science.npy", science.astype(np.float32))
lo, hi = np.percentile(science, [5, 99.5])
plt.figure(figsize=(2, 2))
plt.imshow(science, vmin=lo, vmax=hi, origin="lower", cmap="gray")
plt.scatter(catalog["x"], catalog["y"], facecolors="none", edgecolors="r")
plt.savefig("field.png", dpi=40)
plt.close()
