"""Deposits the mass of moving particles on a periodic grid, with cloud-in-cell weights.

mpiexec -n 4 python deposit.py [PARTICLES [CELLS]]

Both the particles and the grid are split, and `np.add.at` takes each share to the rank of its cell.
"""

import sys

import rankwise.numpy as np

n = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000
cells = int(sys.argv[2]) if len(sys.argv) > 2 else 512

rng = np.random.default_rng(3)
x, y = rng.normal(cells / 2, cells / 10, n), rng.normal(cells / 2, cells / 20, n)
mass = rng.uniform(0.5, 1.5, n)

for step in range(3):
    i, j = np.floor(x).astype(int), np.floor(y).astype(int)
    dx, dy = x - i, y - j
    density = np.zeros((cells, cells))
    for di, wx in ((0, 1 - dx), (1, dx)):
        for dj, wy in ((0, 1 - dy), (1, dy)):
            np.add.at(density, ((i + di) % cells, (j + dj) % cells), mass * wx * wy)
    print(f"step {step}: mass {density.sum():.4f} of {mass.sum():.4f}, peak {density.max():.4f}")

    # The particles slide down the gradient of the density.
    slope_x, slope_y = np.gradient(density / density.max())
    x -= cells * slope_x[i % cells, j % cells]
    y -= cells * slope_y[i % cells, j % cells]
