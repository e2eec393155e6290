"""Time-resolved spectra of A -> B -> C, and an orbital on a grid."""

import numpy as np
from numpy.polynomial import Polynomial
from scipy import constants, integrate, linalg, optimize
from scipy.signal import savgol_filter

rng = np.random.default_rng(298)
wavelength = np.linspace(300, 700, 600)
times = np.geomspace(0.01, 30, 150)


def concentrations(k1, k2):
    a = np.exp(-k1 * times)
    b = k1 / (k2 - k1) * (a - np.exp(-k2 * times))
    return np.transpose([a, b, 1 - a - b])


pure = np.array(
    [np.exp(-(((wavelength - c) / w) ** 2)) for c, w in ((380, 30), (480, 40), (600, 35))]
)
data = np.dot(concentrations(1.2, 0.25), pure)
data += rng.normal(0, 0.01, size=data.shape) + 1e-4 * (wavelength - 300)
baseline = Polynomial.fit(wavelength[-40:], data[:20, -40:].mean(axis=0), 1)
data = savgol_filter(data - baseline(wavelength), 11, 2, axis=1)
print("singular values:", linalg.svdvals(data)[:4].round(4))


def residual(k):
    C = concentrations(*k)
    return (data - C @ (np.linalg.pinv(C) @ data)).ravel()


best = optimize.least_squares(residual, [1.0, 0.3], max_nfev=5)
print("k1 = {:.3f}, k2 = {:.3f} 1/s".format(*best.x))
barrier = -constants.R * 298 * np.log(best.x * constants.h / (constants.k * 298)) / 1000
print("barriers, kJ/mol:", np.around(barrier, 1))
band = integrate.simpson(data, x=wavelength, axis=1)
print("band area:", band[::50])
peak = np.apply_along_axis(lambda row: wavelength[row.argmax()], 1, data)
print("peak moves at t =", times[1:][np.abs(np.diff(peak)) > 50])

axis = np.linspace(-6, 6, 48)
points = np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1)
nuclei = np.array([[0, 0, -0.7], [0, 0, 0.7]])
orbital = np.zeros(points.shape[:-1])
for centre in nuclei:
    orbital += np.exp(-np.linalg.norm(points - centre, axis=3))
dv = (axis[1] - axis[0]) ** 3
orbital /= np.sqrt((orbital**2).sum() * dv)
print("<r^2> =", np.einsum("xyz,xyzi,xyzi->", orbital**2, points, points) * dv)
print("<Lz-like> =", np.abs(np.cross(points, [0, 0, 1.0])).max())
np.savetxt("h2.cube", orbital.reshape(-1, 6)[::8], fmt="%13.5E")
