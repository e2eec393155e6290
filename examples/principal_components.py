"""Principal components of many noisy spectra, by the SVD of a tall matrix."""

import sys

import rankwise.numpy as np

samples, channels = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000, 48
rng = np.random.default_rng(0)

# Each spectrum mixes three lines.
wavelength = np.linspace(0, 1, channels)
lines = np.exp(-(((wavelength - np.array([[0.2], [0.5], [0.8]])) / 0.05) ** 2))
spectra = rng.random((samples, 3)) * [3, 2, 1] @ lines
spectra += 0.1 * rng.random((samples, channels))

centred = spectra - spectra.mean(axis=0)
u, s, vh = np.linalg.svd(centred, full_matrices=False)
explained = s**2 / np.sum(s**2)
kept = int(np.searchsorted(np.cumsum(explained), 0.98)) + 1

scores = u[:, :kept] * s[:kept]
residual = centred - scores @ vh[:kept]
print(f"{kept} components explain {explained[:kept].sum():.4f} of the variance")
print(f"their peaks are at {np.round(wavelength[np.abs(vh[:kept]).argmax(axis=1)], 2)}")
print(f"what is left has a deviation of {residual.std():.5f}")
