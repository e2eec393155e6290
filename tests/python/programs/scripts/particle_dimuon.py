"""Z -> mu mu toy analysis: selection, histogram, fit."""

import matplotlib

matplotlib.use("Agg")
import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import curve_fit

rng = np.random.default_rng(seed=13)
n_sig, n_bkg = 60_000, 40_000
true_mass = np.r_[rng.normal(91.19, 2.5, n_sig), 60 + rng.exponential(30, n_bkg)]
rng.shuffle(true_mass)
n = len(true_mass)

events = np.zeros(n, dtype=[("pt", "f8", 2), ("eta", "f8", 2), ("phi", "f8", 2), ("q", "i1", 2)])
eta = rng.normal(0, 1.2, (n, 2))
phi = rng.uniform(-np.pi, np.pi, n)
events["eta"] = eta
events["phi"] = np.c_[phi, phi + np.pi]
events["pt"] = (true_mass / 2 / np.cosh(np.diff(eta)[:, 0] / 2))[:, None] * rng.normal(
    1, 0.01, (n, 2)
)
events["q"] = rng.choice([-1, 1], (n, 2))

cuts = {
    "pt > 20": (events["pt"] > 20).all(axis=1),
    "|eta| < 2.4": np.all(np.fabs(events["eta"]) < 2.4, axis=1),
    "opposite sign": events["q"].prod(axis=1) < 0,
}
passed = np.ones(n, bool)
for label, cut in cuts.items():
    passed &= cut
    print(f"{label:<15}{passed.sum():>8d}{100 * passed.mean():8.2f} %")
assert (passed == np.logical_and.reduce(list(cuts.values()))).all()

mu = events.view(np.recarray)
p4 = np.stack(
    [
        mu.pt * np.cosh(mu.eta),
        mu.pt * np.cos(mu.phi),
        mu.pt * np.sin(mu.phi),
        mu.pt * np.sinh(mu.eta),
    ],
    axis=-1,
)
E, px, py, pz = p4.sum(axis=1).T
mass = np.sqrt(E**2 - px**2 - py**2 - pz**2)


def model(m, a, m0, s, b, k):
    return a * np.exp(-0.5 * ((m - m0) / s) ** 2) + b * np.exp(-(m - 70) / k)


plt.figure(figsize=(2.5, 2))
counts, edges, _ = plt.hist(mass, bins=40, range=(70, 110), weights=passed * 1.0, histtype="step")
mid = 0.5 * (edges[1:] + edges[:-1])
popt, pcov = curve_fit(model, mid, counts, p0=[3000, 91, 2, 300, 30], sigma=np.sqrt(counts))
print("m(Z) = {:.3f} +- {:.3f} GeV".format(popt[1], np.sqrt(np.diag(pcov))[1]))
plt.plot(mid, model(mid, *popt))
plt.savefig("mass.png", dpi=40)
plt.close()
occupancy = np.histogram2d(eta[:, 0], phi, bins=(4, 3))[0]
print(occupancy)
np.save("selected.npy", events[passed])
