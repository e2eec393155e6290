"""Two-stream instability, 1-D particle in cell; the deposit is compiled."""

import numpy as np
from numba import njit

NP = 100_000
NG = 64
L = 4 * np.pi
DT = 0.1
dx = L / NG


@njit
def deposit(x, grid):
    for p in range(x.shape[0]):
        s = x[p] / dx
        i = int(np.floor(s))
        grid[i % NG] += 1 - (s - i)
        grid[(i + 1) % NG] += s - i


def field(x):
    n = np.zeros(NG)
    deposit(x, n)
    rho_k = np.fft.rfft(1 - n * NG / NP)
    k = 2 * np.pi * np.fft.rfftfreq(NG, dx)
    k[0] = 1
    return np.fft.irfft(rho_k / (1j * k))


np.random.seed(1959)
x = np.linspace(0, L, NP, endpoint=False)
v = np.random.normal(1.0, 0.1, NP)
v[1::2] *= -1
x += 0.05 * np.sin(2 * np.pi * x / L)
np.mod(x, L, out=x)

energy = np.empty((0, 2))
for step in range(20):
    E = field(x)
    cell, frac = np.divmod(x / dx, 1)
    cell = cell.astype(np.intp)
    v -= DT * (E[cell % NG] * (1 - frac) + E.take(cell + 1, mode="wrap") * frac)
    x += DT * v
    x %= L
    energy = np.append(energy, [[0.5 * np.dot(v, v) / NP, 0.5 * np.mean(E**2)]], axis=0)

print("kinetic, field")
print(energy[::4])
print("drift %.3e" % (energy.sum(1)[-1] / energy.sum(1)[0] - 1))
print("fastest", v[np.argsort(np.abs(v))[-3:]])
phase, _, _ = np.histogram2d(x, v, bins=[8, 4], range=[[0, L], [-2, 2]])
print(phase.astype(int).T)
np.save("particles.npy", np.column_stack((x, v)))
