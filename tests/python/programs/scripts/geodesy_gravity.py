# gravity survey: grid the stations, remove a regional trend, solve Poisson
import matplotlib

matplotlib.use("Agg")
import matplotlib.pyplot as plt
import numpy as np
import scipy.io
from scipy import sparse
from scipy.interpolate import CubicSpline, griddata
from scipy.sparse.linalg import LinearOperator, cg

rng = np.random.default_rng(981)
stations = rng.uniform(-1, 11, size=(300, 2))


def anomaly(x, y):
    return 30 / (1 + (x - 4) ** 2 + (y - 6) ** 2) ** 1.5 + 0.8 * x - 0.3 * y


obs = anomaly(*stations.T) + rng.normal(0, 0.05, 300)
n = 270
gx, gy = np.mgrid[0:10:270j, 0:10:270j]
grid = griddata(stations, obs, (gx, gy), method="linear")
holes = np.isnan(grid)
if holes.any():
    grid[holes] = np.nanmean(grid)
print("grid", grid.shape, "holes", holes.sum())

A = np.vstack([np.ones(grid.size), gx.ravel(), gy.ravel()]).T
plane = np.linalg.inv(A.T @ A) @ A.T @ grid.ravel()
local = grid - (A @ plane).reshape(grid.shape)
print("regional plane", plane)
print("rms %.5f mGal" % np.sqrt(np.mean(local**2)))

# smooth: (I + a L) s = local
T = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(n, n))
Lap = sparse.kronsum(T, T, format="csr")
op = LinearOperator(Lap.shape, matvec=lambda s: s + 0.5 * (Lap @ s), dtype=np.float64)
smooth, info = cg(op, local.ravel(), x0=np.zeros(n * n), rtol=1e-10)
smooth = smooth.reshape(n, n)
print("cg", info, "change %.6f" % np.linalg.norm(smooth - local))
i, j = divmod(int(smooth.argmax()), n)
spline = CubicSpline(gy[i], smooth[i] - smooth[i, j] / 2)
print("body at", gx[i, j], gy[i, j], "half width", np.diff(spline.roots(extrapolate=False))[0] / 2)
print("diagonal", np.diag(smooth)[::60], np.trace(smooth))

fig, ax = plt.subplots(figsize=(2, 2))
ax.pcolormesh(gx, gy, smooth, shading="auto")
ax.contour(gx, gy, smooth, levels=[5, 10], colors="k")
fig.savefig("bouguer.png", dpi=40)
plt.close(fig)
scipy.io.savemat("survey.mat", {"smooth": smooth, "plane": plane})
