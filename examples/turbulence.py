"""Decaying turbulence in a periodic square, by the pseudo-spectral method, in plain NumPy.

rankwise -n 4 turbulence.py [POINTS [STEPS]]

The vorticity follows the Navier-Stokes equations. Derivatives are taken in Fourier space and
products on the grid.
"""

import sys

import numpy as np

n = int(sys.argv[1]) if len(sys.argv) > 1 else 512
steps = int(sys.argv[2]) if len(sys.argv) > 2 else 100
viscosity, dt = 1e-3, 1 / n

kx, ky = np.fft.fftfreq(n, 1 / n)[:, None], np.fft.rfftfreq(n, 1 / n)


def on_grid(spectrum):
    return np.fft.irfft2(spectrum, (n, n))


def velocity(vorticity):
    stream = vorticity / np.maximum(k2, 1)
    return on_grid(1j * ky * stream), on_grid(-1j * kx * stream)


def advection(vorticity):
    u, v = velocity(vorticity)
    rate = np.fft.rfft2(u * on_grid(1j * kx * vorticity) + v * on_grid(1j * ky * vorticity))
    return -rate * (abs(kx) < n / 3) * (ky < n / 3)  # the products alias into the top third


def report(step, vorticity):
    u, v = velocity(vorticity)
    energy, enstrophy = np.mean(u**2 + v**2) / 2, np.mean(on_grid(vorticity) ** 2) / 2
    print(f"step {step}: energy {energy:.10f}, enstrophy {enstrophy:.10f}")


line = np.linspace(0, 2 * np.pi, n, endpoint=False)
x, y = np.meshgrid(line, line, indexing="ij")
vorticity = np.fft.rfft2(4 * np.sin(3 * x + np.cos(2 * y)) * np.cos(4 * y) + np.cos(x + 2 * y))

# Made like the spectrum, so that it is split as that is and no step has to move it.
k2 = np.zeros_like(vorticity, float)
k2 += kx**2 + ky**2
decay = np.exp(-viscosity * dt * k2)

report(0, vorticity)
for step in range(1, steps + 1):
    # Heun's method, with the viscous term integrated exactly.
    rate = advection(vorticity)
    guess = decay * (vorticity + dt * rate)
    vorticity = decay * (vorticity + dt / 2 * rate) + dt / 2 * advection(guess)
    if step % 20 == 0 or step == steps:
        report(step, vorticity)
