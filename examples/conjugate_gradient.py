"""Solves Poisson's equation on the unit square by conjugate gradients, without storing a matrix.

mpiexec -n 4 python conjugate_gradient.py [POINTS]
"""

import sys

import rankwise.numpy as np

n = int(sys.argv[1]) if len(sys.argv) > 1 else 400
h = 1 / (n + 1)


def negative_laplacian(u):
    """With zeros beyond the edges."""
    v = np.pad(u, 1)
    return (4 * u - v[2:, 1:-1] - v[:-2, 1:-1] - v[1:-1, 2:] - v[1:-1, :-2]) / h**2


x, y = np.meshgrid(np.linspace(h, 1 - h, n), np.linspace(h, 1 - h, n))
exact = x * (1 - x) * y * (1 - y) * np.exp(x * y)
b = negative_laplacian(exact)

u = np.zeros_like(b)
residual, direction = b.copy(), b.copy()
size, goal = np.vdot(b, b), 1e-10 * np.linalg.norm(b)
while np.sqrt(size) > goal:
    image = negative_laplacian(direction)
    step = size / np.vdot(direction, image)
    u += step * direction
    residual -= step * image
    previous, size = size, np.vdot(residual, residual)
    direction = residual + size / previous * direction

print(f"peak {u.max():.8f}, within 1e-9 of the exact solution: {np.abs(u - exact).max() < 1e-9}")
