## Predator-prey dynamics on a fragmented landscape
import copy

import numpy as np
from scipy import ndimage as ndi
from scipy.spatial import cKDTree
from scipy.stats import entropy, linregress

np.random.seed(5)
n = 270
terrain = ndi.gaussian_filter(np.random.rand(n, n), 4, mode="wrap")
terrain = (terrain - terrain.min()) / np.ptp(terrain)
habitat = terrain > np.percentile(terrain, 55)
patches, n_patches = ndi.label(habitat)
ids, area = np.unique(patches[patches > 0], return_counts=True)
print("patches:", n_patches, "largest:", sorted(area.tolist())[-3:])


def disperse(u, rate):
    padded = np.pad(u, 1, mode="edge")
    return u + rate * (
        padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:] - 4 * u
    )


pop = {"hare": habitat * np.random.uniform(0.2, 1, (n, n)), "lynx": 0.1 * np.ones((n, n))}
start = copy.deepcopy(pop)
K = np.where(habitat, 1.0, 0.2)
for year in range(20):
    H, L = pop["hare"], pop["lynx"]
    eaten = 0.5 * H * L / (0.4 + H)
    H += 0.2 * H * (1 - H / K) - eaten
    L += 0.5 * eaten - 0.1 * L
    for name in pop:
        pop[name] = disperse(pop[name], 0.1)
        np.clip(pop[name], 0, None, out=pop[name])
for name, u in pop.items():
    print(f"{name:>6}: {start[name].sum():10.2f} -> {u.sum():10.2f}")

biomass = ndi.sum_labels(pop["hare"], patches, ids)
fit = linregress(np.log(area), np.log(biomass))
print("biomass-area exponent", round(fit.slope, 5))
cells = np.argwhere(habitat)
nests = cells[np.random.permutation(len(cells))[:200]]
dist, _ = cKDTree(nests).query(nests, k=2)
print("nearest nest", dist[:, 1].mean(), "hares there", pop["hare"][tuple(nests.T)].mean())
cover = (terrain * 5).astype(int)
print("Shannon index", entropy(np.bincount(cover.flat)))
print("edge cells", int((habitat ^ ndi.binary_erosion(habitat)).sum()))
np.savez("populations", **pop)
