"""Split-operator tunnelling in 2-D, and a 17-qubit circuit."""

from dataclasses import dataclass

import numpy as np
from numpy.fft import fft2, fftfreq, ifft2
from scipy.linalg import eigh_tridiagonal


@dataclass
class Grid:
    n: int = 288
    length: float = 40.0

    def __post_init__(self):
        self.x, self.dx = np.linspace(
            -self.length / 2, self.length / 2, self.n, endpoint=False, retstep=True
        )
        self.X, self.Y = np.meshgrid(self.x, self.x, indexing="ij")
        k = 2 * np.pi * fftfreq(self.n, self.dx)
        self.k2 = np.add.outer(k**2, k**2)

    def braket(self, a: np.ndarray, b: np.ndarray) -> complex:
        return np.vdot(a, b) * self.dx**2


def apply_gate(state: np.ndarray, gate: np.ndarray, qubit: int) -> np.ndarray:
    return np.moveaxis(np.tensordot(gate, state, axes=([1], [qubit])), 0, qubit)


g = Grid()
V = np.where(abs(g.X) < 0.5, 6.0, 0.0)
psi = np.exp(-((g.X + 3) ** 2 + g.Y**2) / 4 + 4j * g.X)
psi /= np.sqrt(g.braket(psi, psi).real)
dt = 0.05
half, kinetic = np.exp(-0.5j * dt * V), np.exp(-0.5j * dt * g.k2)
for step in range(16):
    psi = half * ifft2(kinetic * fft2(half * psi))
density = (psi.conj() * psi).real
print(f"norm {np.trapezoid(np.trapezoid(density, g.x), g.x):.8f}")
print(f"<x> = {g.braket(psi, g.X * psi).real:.8f}")
print(f"transmitted {density[g.x > 0.5].sum() * g.dx**2:.8f}")
levels = eigh_tridiagonal(
    1 / g.dx**2 + 0.5 * g.x**2, np.full(g.n - 1, -0.5 / g.dx**2), eigvals_only=True
)
print("oscillator levels", levels[:4])

nq = 17
state = np.zeros(2**nq, dtype=complex)
state[0] = 1
state = state.reshape([2] * nq)
for q in (0, 3, 16):
    c, s = np.cos(0.3 + q / 20), np.sin(0.3 + q / 20)
    state = apply_gate(state, np.array([[c, -s], [s, c]]), q)
state[1] = np.flip(state[1], axis=0).copy()  # CNOT 0 -> 1
probs = np.abs(state.ravel()) ** 2
for k in np.flatnonzero(probs > 1e-3):
    print(format(k, "017b"), round(probs[k], 8))
np.save("psi", psi)
