"""PSF and MTF of an aberrated telescope; Zernike fit of the wavefront."""

import matplotlib

matplotlib.use("Agg")
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import LogNorm
from scipy.special import j1

N = 320
x = np.linspace(-2, 2, N)
X, Y = np.meshgrid(x, x)
R, TH = np.sqrt(X * X + Y * Y), np.arctan2(Y, X)
pupil = (R <= 1) * (R >= 0.2)
pupil[N // 2 - 1 : N // 2 + 1, :] = False  # spider

modes = {
    "defocus": lambda r, t: np.sqrt(3) * (2 * r**2 - 1),
    "astig": lambda r, t: np.sqrt(6) * r**2 * np.cos(2 * t),
    "coma": lambda r, t: np.sqrt(8) * (3 * r**3 - 2 * r) * np.sin(t),
}
coeffs = [0.05, -0.03, 0.04]
W = sum(c * z(R, TH) for c, z in zip(coeffs, modes.values()))


def psf_of(field):
    return abs(np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(field)))) ** 2


field = pupil * np.exp(2j * np.pi * W)
perfect, psf = psf_of(pupil.astype(np.complex128)), psf_of(field)
print("Strehl ratio  :", psf.max() / perfect.max())
print("Marechal      :", np.exp(-((2 * np.pi * np.std(W[pupil])) ** 2)))
mtf = np.abs(np.fft.rfft2(psf))
mtf /= mtf[0, 0]
with np.printoptions(precision=4, suppress=True):
    print("MTF", mtf[0, :160:20])

ring = np.hypot(*(np.indices(psf.shape) - N // 2)).astype(int)
encircled = np.cumsum(np.bincount(ring.ravel(), weights=psf.ravel())) / psf.sum()
print("EE80 radius   :", np.searchsorted(encircled, 0.8), "px")
A = np.column_stack([z(R, TH)[pupil] for z in modes.values()])
fit, *_ = np.linalg.lstsq(A, np.angle(field)[pupil] / (2 * np.pi), rcond=None)
for name, c in zip(modes, fit):
    print(f"  {name:8s}{c:+.4f}")
airy = (2 * j1(10 * R) / (10 * R)) ** 2
print("Airy sum      :", airy.sum(), np.sinc(R).mean())

fig, (a, b) = plt.subplots(1, 2, figsize=(3, 1.5))
a.contourf(X, Y, np.where(pupil, W, np.nan), 5)
b.imshow(psf / psf.max(), norm=LogNorm(1e-5, 1))
a.axis("off")
b.axis("off")
fig.savefig("psf.png", dpi=40)
plt.close(fig)
