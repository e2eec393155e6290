# Plane-stress cantilever, bilinear quads
import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.linalg import spsolve

nelx, nely = 60, 20
Emod, nu = 210e3, 0.3
D = Emod / (1 - nu**2) * np.array([[1, nu, 0], [nu, 1, 0], [0, 0, (1 - nu) / 2]])


def Bmat(s, t):
    dN = 0.5 * np.array([[t - 1, 1 - t, 1 + t, -1 - t], [s - 1, -1 - s, 1 + s, 1 - s]])
    B = np.zeros((3, 8))
    B[0, 0::2] = B[2, 1::2] = dN[0]
    B[1, 1::2] = B[2, 0::2] = dN[1]
    return B


gp = 1 / np.sqrt(3)
KE = sum(Bmat(s, t).T @ D @ Bmat(s, t) / 4 for s in (-gp, gp) for t in (-gp, gp))
node = np.arange((nelx + 1) * (nely + 1)).reshape(nelx + 1, nely + 1)
conn = np.stack([node[:-1, :-1], node[1:, :-1], node[1:, 1:], node[:-1, 1:]], -1).reshape(-1, 4)
edof = np.repeat(2 * conn, 2, axis=1) + np.tile([0, 1], 4)
ndof = 2 * node.size
thick = np.linspace(12, 6, len(conn))

iK = np.kron(edof, np.ones((8, 1), dtype=int)).flatten()
jK = np.kron(edof, np.ones((1, 8), dtype=int)).flatten()
sK = (KE.flatten()[np.newaxis].T * thick).flatten(order="F")
K = coo_matrix((sK, (iK, jK)), shape=(ndof, ndof)).tocsc()
print("dofs", ndof, "triplets", sK.shape[0])

fixed = np.union1d(2 * node[0], 2 * node[0] + 1)
free = np.setdiff1d(np.arange(ndof), fixed)
f = np.zeros(ndof)
f[2 * node[-1] + 1] = -50.0
u = np.zeros(ndof)
u[free] = spsolve(K[free, :][:, free], f[free])
print("tip deflection = %.5f mm" % u[-1])
sx, sy, txy = D @ Bmat(0, 0) @ u[edof].T
mises = np.sqrt(sx**2 - sx * sy + sy**2 + 3 * txy**2)
print("max von Mises  = %.2f MPa" % max(mises))

# fatigue under a random load history (Miner's rule)
np.random.seed(0)
load = np.convolve(np.random.normal(size=150000), np.ones(5) / 5, mode="same") * mises.max()
turning = load[1:-1][np.diff(np.sign(np.diff(load))) != 0]
ranges = np.abs(np.ediff1d(turning))
cycles = np.piecewise(ranges, [ranges < 20, ranges >= 20], [np.inf, lambda r: 2e12 / r**3])
print("half cycles", len(ranges), "damage %.5e" % np.sum(0.5 / cycles))
np.savetxt("mises.csv", mises.reshape(nelx, nely), delimiter=",", fmt="%.3f")
