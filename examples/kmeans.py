"""Lloyd's algorithm finds the centres of five clouds of points.

mpiexec -n 4 python kmeans.py [POINTS]

The points are split over the ranks. The centres are small, so every rank has all of them.
"""

import sys

import rankwise.numpy as np

n = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
k, dimensions = 5, 3

rng = np.random.default_rng(2)
true_centres = rng.uniform(-10, 10, (k, dimensions))
points = true_centres[rng.integers(k, size=n)] + rng.standard_normal((n, dimensions))

# Each first guess is the point that is farthest from the guesses before it.
centres = np.zeros((k, dimensions))
nearest = np.full(n, np.inf)
for j in range(k):
    centres[j] = points[nearest.argmax()]
    nearest = np.minimum(nearest, ((points - centres[j]) ** 2).sum(axis=1))

for iteration in range(1, 51):  # noqa: B007
    distances = ((points[:, None, :] - centres) ** 2).sum(axis=2)
    labels = distances.argmin(axis=1)
    sums = np.zeros((k, dimensions))
    np.add.at(sums, labels, points)
    previous, centres = centres, sums / np.bincount(labels, minlength=k)[:, None]
    if np.allclose(centres, previous):
        break

print(f"{iteration} iterations, mean squared distance {distances.min(axis=1).mean():.6f}")
print(np.round(centres[np.argsort(centres[:, 0])], 3))
