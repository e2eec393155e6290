import matplotlib

matplotlib.use("Agg")
import matplotlib.pyplot as plt
import numpy as np

# D2Q9 flow past a cylinder
Nx, Ny = 160, 64
tau = 0.6
Nt = 15
NL = 9
idxs = np.arange(NL)
cxs = np.array([0, 0, 1, 1, 1, 0, -1, -1, -1])
cys = np.array([0, 1, 1, 0, -1, -1, -1, 0, 1])
weights = np.array([4 / 9, 1 / 9, 1 / 36, 1 / 9, 1 / 36, 1 / 9, 1 / 36, 1 / 9, 1 / 36])

np.random.seed(42)
F = np.ones((Ny, Nx, NL)) + 0.01 * np.random.randn(Ny, Nx, NL)
X, Y = np.meshgrid(range(Nx), range(Ny))
F[:, :, 3] += 2 * (1 + 0.2 * np.cos(2 * np.pi * X / Nx * 4))
rho = np.sum(F, 2)
for i in idxs:
    F[:, :, i] *= 100 / rho
cylinder = (X - Nx / 4) ** 2 + (Y - Ny / 2) ** 2 < (Ny / 4) ** 2

for it in range(Nt):
    for i, cx, cy in zip(idxs, cxs, cys):
        F[:, :, i] = np.roll(F[:, :, i], cx, axis=1)
        F[:, :, i] = np.roll(F[:, :, i], cy, axis=0)
    bndryF = F[cylinder, :]
    bndryF = bndryF[:, [0, 5, 6, 7, 8, 1, 2, 3, 4]]
    rho = np.sum(F, 2)
    ux = np.sum(F * cxs, 2) / rho
    uy = np.sum(F * cys, 2) / rho
    Feq = np.zeros(F.shape)
    for i, cx, cy, w in zip(idxs, cxs, cys, weights):
        cu = cx * ux + cy * uy
        Feq[:, :, i] = rho * w * (1 + 3 * cu + 9 * cu**2 / 2 - 3 * (ux**2 + uy**2) / 2)
    F += -(1.0 / tau) * (F - Feq)
    F[cylinder, :] = bndryF
    if it % 5 == 0:
        print(it, "mass", F.sum(), "mean u", ux[~cylinder].mean())

ux[cylinder] = 0
uy[cylinder] = 0
vorticity = np.gradient(uy, axis=1) - np.gradient(ux, axis=0)
vorticity = np.ma.array(vorticity, mask=cylinder)
print("enstrophy", (vorticity**2).sum())
fig, ax = plt.subplots(figsize=(3, 1.5))
ax.imshow(vorticity, cmap="bwr")
ax.quiver(X[::8, ::8], Y[::8, ::8], F[::8, ::8, 3], F[::8, ::8, 1])
fig.savefig("vorticity.png", dpi=40)
plt.close(fig)
