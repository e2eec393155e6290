"""Steps on grids, in which a cell reads its neighbours. grids.c has the same steps in C.

For JAX, an assignment to a slice becomes a new array. So a function returns what it writes to.
"""

from math import isqrt

import numpy

from bench.steps.step import Step


def plane(size):
    return isqrt(size), size // isqrt(size)


def shallow_water(np, h, u, v):
    """Coupled 2-D fields on a staggered grid, updated in place."""
    gravity, drag, rate = 0.2, 0.001, 0.2
    u[:, :-1] -= gravity * (h[:, 1:] - h[:, :-1]) + drag * u[:, :-1]
    v[:-1, :] -= gravity * (h[1:, :] - h[:-1, :]) + drag * v[:-1, :]
    east = 0.5 * (h[1:-1, 1:] + h[1:-1, :-1]) * u[1:-1, :-1]
    north = 0.5 * (h[1:, 1:-1] + h[:-1, 1:-1]) * v[:-1, 1:-1]
    h[1:-1, 1:-1] -= rate * (east[:, 1:] - east[:, :-1] + north[1:, :] - north[:-1, :])
    h[:, 0] = h[:, 1]
    h[:, -1] = h[:, -2]
    h[0, :] = h[1, :]
    h[-1, :] = h[-2, :]
    return h, u, v


def start_shallow_water(rng, size):
    return [rng.normal(mean, 0.01, plane(size)) for mean in (1, 0, 0)]


def wave(np, u, old, speed):
    """A 3-D stencil of eighth order."""
    weights = [-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560]
    nx, ny, nz = u.shape
    laplacian = 3 * weights[0] * u[4:-4, 4:-4, 4:-4]
    for k in range(1, 5):
        laplacian += weights[k] * (
            u[4 + k : nx - 4 + k, 4:-4, 4:-4]
            + u[4 - k : nx - 4 - k, 4:-4, 4:-4]
            + u[4:-4, 4 + k : ny - 4 + k, 4:-4]
            + u[4:-4, 4 - k : ny - 4 - k, 4:-4]
            + u[4:-4, 4:-4, 4 + k : nz - 4 + k]
            + u[4:-4, 4:-4, 4 - k : nz - 4 - k]
        )
    inner = np.s_[4:-4, 4:-4, 4:-4]
    old[inner] = 2 * u[inner] - old[inner] + speed[inner] ** 2 * laplacian
    return old, u


def start_wave(rng, size):
    side = round(size ** (1 / 3))
    u = rng.standard_normal((side, side, size // side**2))
    return u, u.copy(), rng.uniform(0.2, 0.4, u.shape)


def reaction_roll(np, u, v):
    """Gray-Scott reaction and diffusion, with periodic borders by `roll`."""

    def laplacian(a):
        return np.roll(a, 1, 0) + np.roll(a, -1, 0) + np.roll(a, 1, 1) + np.roll(a, -1, 1) - 4 * a

    feed, kill = 0.035, 0.06
    reaction = u * v * v
    u = u + 0.16 * laplacian(u) - reaction + feed * (1 - u)
    v = v + 0.08 * laplacian(v) + reaction - (feed + kill) * v
    return u, v


def start_reaction(rng, size):
    return rng.uniform(0.4, 0.6, plane(size)), rng.uniform(0.2, 0.3, plane(size))


def phase_pad(np, phi):
    """An Allen-Cahn phase field on nine points, with periodic borders by `pad`."""
    p = np.pad(phi, 1, mode="wrap")
    sides = p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]
    corners = p[:-2, :-2] + p[:-2, 2:] + p[2:, :-2] + p[2:, 2:]
    laplacian = (4 * sides + corners - 20 * phi) / 6
    return (phi + 0.1 * (laplacian + phi * (1 - phi**2)),)


def start_phase(rng, size):
    return [rng.uniform(-1, 1, plane(size))]


LATTICE_X = [0, 1, 0, -1, 0, 1, -1, -1, 1]
LATTICE_Y = [0, 0, 1, 0, -1, 1, 1, -1, -1]
LATTICE_WEIGHTS = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4


def lattice_boltzmann(np, f):
    """Nine populations on a short leading axis, each of a quarter of the size."""
    rho = f.sum(axis=0)
    ux = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7]) / rho
    uy = (f[2] + f[5] + f[6] - f[4] - f[7] - f[8]) / rho
    kinetic = 1.5 * (ux**2 + uy**2)
    for i, (cx, cy, weight) in enumerate(zip(LATTICE_X, LATTICE_Y, LATTICE_WEIGHTS)):
        cu = 3 * (cx * ux + cy * uy)
        equilibrium = weight * rho * (1 + cu + 0.5 * cu**2 - kinetic)
        f[i] = np.roll(f[i] + 1.2 * (equilibrium - f[i]), (cy, cx), axis=(0, 1))
    return (f,)


def start_lattice(rng, size):
    weights = numpy.array(LATTICE_WEIGHTS)[:, None, None]
    return [weights * rng.uniform(0.95, 1.05, (9, *plane(size // 4)))]


def finite_volumes(np, density, momentum, energy):
    """Euler's equations in 1-D, with the minmod limiter and Rusanov's flux."""

    def faces(q):
        jump = np.diff(q)
        a, b = jump[:-1], jump[1:]
        slope = np.where(a * b > 0, np.where(np.abs(a) < np.abs(b), a, b), 0.0)
        return q[1:-2] + 0.5 * slope[:-1], q[2:-1] - 0.5 * slope[1:]

    def physics(rho, m, e):
        u = m / rho
        p = 0.4 * (e - 0.5 * m * u)
        return (m, m * u + p, (e + p) * u), np.abs(u) + np.sqrt(1.4 * p / rho)

    left, right = zip(faces(density), faces(momentum), faces(energy))
    (flux_left, speed_left), (flux_right, speed_right) = physics(*left), physics(*right)
    speed = np.maximum(speed_left, speed_right)
    updated = []
    for k, q in enumerate((density, momentum, energy)):
        flux = 0.5 * (flux_left[k] + flux_right[k] - speed * (right[k] - left[k]))
        q[2:-2] -= 0.2 * (flux[1:] - flux[:-1])
        updated.append(q)
    return tuple(updated)


def start_finite_volumes(rng, size):
    return [rng.uniform(mean - 0.1, mean + 0.1, size) for mean in (1, 0.2, 2.5)]


def neighbours(u):
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]


def conjugate_gradients(np, x, r, p, norm):
    """A Krylov iteration for Poisson's equation."""
    q = np.zeros_like(p)
    q[1:-1, 1:-1] = 4 * p[1:-1, 1:-1] - neighbours(p)
    alpha = norm / np.sum(p * q)
    x += alpha * p
    r -= alpha * q
    new_norm = np.sum(r * r)
    return x, r, r + new_norm / norm * p, new_norm


def start_conjugate_gradients(rng, size):
    r = numpy.pad(rng.standard_normal(plane(size))[1:-1, 1:-1], 1)
    return numpy.zeros_like(r), r, r.copy(), numpy.sum(r * r)


def smooth(u, f):
    u[1:-1, 1:-1] = 0.2 * (u[1:-1, 1:-1] + neighbours(u) + f[1:-1, 1:-1])
    return u


def multigrid(np, u, f, levels=4):
    """A V-cycle on four levels, with damped Jacobi sweeps."""
    u = smooth(u, f)
    if levels > 1:
        r = np.zeros_like(u)
        r[1:-1, 1:-1] = f[1:-1, 1:-1] + neighbours(u) - 4 * u[1:-1, 1:-1]
        coarse = np.zeros((u.shape[0] // 2 + 1, u.shape[1] // 2 + 1))
        coarse[1:-1, 1:-1] = 2 * r[2:-2:2, 2:-2:2] + 0.5 * (
            r[1:-3:2, 2:-2:2] + r[3:-1:2, 2:-2:2] + r[2:-2:2, 1:-3:2] + r[2:-2:2, 3:-1:2]
        )
        (e,) = multigrid(np, np.zeros_like(coarse), coarse, levels - 1)
        u[::2, ::2] += e
        u[1::2, ::2] += 0.5 * (e[:-1, :] + e[1:, :])
        u[::2, 1::2] += 0.5 * (e[:, :-1] + e[:, 1:])
        u[1::2, 1::2] += 0.25 * (e[:-1, :-1] + e[:-1, 1:] + e[1:, :-1] + e[1:, 1:])
    return (smooth(u, f),)


def start_multigrid(rng, size):
    shape = [n // 8 * 8 + 1 for n in plane(size)]
    return numpy.zeros(shape), rng.standard_normal(shape)


STEPS = [
    Step(shallow_water, start_shallow_water),
    Step(wave, start_wave),
    Step(reaction_roll, start_reaction),
    Step(phase_pad, start_phase),
    Step(lattice_boltzmann, start_lattice),
    Step(finite_volumes, start_finite_volumes),
    Step(conjugate_gradients, start_conjugate_gradients),
    Step(multigrid, start_multigrid),
]
