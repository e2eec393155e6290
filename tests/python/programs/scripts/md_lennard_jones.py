"""Lennard-Jones liquid, velocity Verlet, restarted half way from a pickle."""

import itertools
import pickle

import numpy as np


class System:
    def __init__(self, cells=4, density=0.8, temperature=1.0, seed=3):
        basis = np.array([[0, 0, 0], [0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]])
        corners = np.array(list(itertools.product(range(cells), repeat=3)))
        self.n = 4 * cells**3
        self.box = (self.n / density) ** (1 / 3)
        self.pos = (corners[:, None] + basis).reshape(-1, 3) * self.box / cells
        self.vel = np.random.default_rng(seed).normal(scale=temperature**0.5, size=(self.n, 3))
        self.vel -= self.vel.mean(axis=0)
        self.forces()

    def forces(self):
        d = self.pos[:, np.newaxis, :] - self.pos[np.newaxis, :, :]
        d -= self.box * np.rint(d / self.box)
        self.d = d
        r2 = np.einsum("ijk,ijk->ij", d, d)
        np.fill_diagonal(r2, np.inf)
        inv6 = np.where(r2 < 2.5**2, r2**-3, 0)
        self.epot = 2 * np.sum(inv6**2 - inv6)
        self.f = ((48 * inv6**2 - 24 * inv6) / r2)[..., None] * d
        self.f = self.f.sum(axis=1)

    def run(self, steps, dt=0.004):
        for _ in range(steps):
            self.vel += 0.5 * dt * self.f
            self.pos = (self.pos + dt * self.vel) % self.box
            self.forces()
            self.vel += 0.5 * dt * self.f
        ekin = 0.5 * (self.vel**2).sum()
        print("Epot %12.6f  Ekin %12.6f  E %12.6f" % (self.epot, ekin, self.epot + ekin))


md = System()
md.run(8)
with open("restart.pkl", "wb") as fh:
    pickle.dump(vars(md), fh)
md = System(seed=0)
with open("restart.pkl", "rb") as fh:
    vars(md).update(pickle.load(fh))
md.run(8)
r = np.linalg.norm(md.d, axis=-1)[np.triu_indices(md.n, k=1)]
counts, edges = np.histogram(r, bins=30, range=(0, md.box / 2))
gr = counts / (4 / 3 * np.pi * np.diff(edges**3)) / (md.n**2 / 2 / md.box**3)
print("g(r)", np.array2string(gr, precision=3))
with open("final.xyz", "w") as out:
    out.write(f"{md.n}\nargon\n")
    for x, y, z in md.pos:
        out.write(f"Ar {x:.5f} {y:.5f} {z:.5f}\n")
