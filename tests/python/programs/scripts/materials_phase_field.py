"""Spinodal decomposition (Cahn-Hilliard) with checkpoints, and an Ising quench."""

import os
from pathlib import Path

import numpy as np

CHECKPOINT = Path("checkpoints") / "state.npz"


class CahnHilliard:
    def __init__(self, n=280, dt=0.5):
        self.dt, self.step = dt, 0
        self.c = 0.1 * (2 * np.random.default_rng(8).random((n, n)) - 1)
        kx, ky = np.meshgrid(np.fft.fftfreq(n), np.fft.rfftfreq(n), indexing="ij", sparse=True)
        self.k2 = 4 * np.pi**2 * (kx**2 + ky**2)

    @property
    def energy(self):
        gx, gy = np.gradient(self.c)
        return float(np.mean((self.c**2 - 1) ** 2 / 4 + (gx**2 + gy**2) / 2))

    def advance(self, steps):
        for _ in range(steps):
            c_hat = np.fft.rfft2(self.c) - self.dt * self.k2 * np.fft.rfft2(self.c**3 - self.c)
            self.c[...] = np.fft.irfft2(c_hat / (1 + self.dt * self.k2**2), s=self.c.shape)
            self.step += 1
        assert np.isfinite(self.c).all(), "blew up"

    def save(self):
        os.makedirs(CHECKPOINT.parent, exist_ok=True)
        np.savez(CHECKPOINT, c=self.c, step=self.step)

    def restore(self):
        with np.load(CHECKPOINT) as data:
            self.c, self.step = data["c"], int(data["step"])


first = CahnHilliard()
first.advance(10)
first.save()
second = CahnHilliard()
if CHECKPOINT.exists():
    second.restore()
for model in (first, second):
    model.advance(6)
    print(f"step {model.step}: F = {model.energy:.9f}")
print("restart reproduces the run:", np.array_equal(first.c, second.c))

spins = np.sign(second.c).astype(np.int8)
black = np.indices(spins.shape).sum(axis=0) % 2 == 0
rng = np.random.default_rng(9)
for sweep in range(4):
    for colour in (black, ~black):
        h = sum(np.roll(spins, s, ax) for s in (1, -1) for ax in (0, 1))
        spins[colour & (rng.random(spins.shape) < np.exp(-1.2 * spins * h))] *= -1
print("magnetisation", spins.mean(), repr(spins), sep="\n")
