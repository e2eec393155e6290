"""Steps on points, rows and columns, without a stencil. points.c has the same steps in C."""

from math import isqrt

import numpy

from bench.steps.step import Step


def runge_kutta(np, x, y, z):
    """The classical fourth-order rule on an ensemble of Lorenz systems."""

    def slopes(x, y, z):
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    dt, state = 0.005, (x, y, z)
    k1 = slopes(*state)
    k2 = slopes(*(s + dt / 2 * k for s, k in zip(state, k1)))
    k3 = slopes(*(s + dt / 2 * k for s, k in zip(state, k2)))
    k4 = slopes(*(s + dt * k for s, k in zip(state, k3)))
    return tuple(
        s + dt / 6 * (a + 2 * b + 2 * c + d) for s, a, b, c, d in zip(state, k1, k2, k3, k4)
    )


def start_runge_kutta(rng, size):
    return [rng.normal(mean, 5, size) for mean in (0, 0, 25)]


def all_pairs(np, position, velocity, mass):
    """Gravity between N x 3 points. The size is the number of pairs."""
    offset = position[None, :, :] - position[:, None, :]
    square = (offset**2).sum(axis=2) + 0.01
    pull = mass / (square * np.sqrt(square))
    velocity = velocity + 0.01 * (offset * pull[:, :, None]).sum(axis=1)
    return position + 0.01 * velocity, velocity


def start_all_pairs(rng, size):
    n = isqrt(size)
    return rng.standard_normal((n, 3)), rng.normal(0, 0.3, (n, 3)), rng.uniform(0.5, 1.5, n) / n


def k_means(np, centres, points):
    """Distances from N x 3 points to 16 centres, and `argmin`. The size counts the distances."""
    distance = np.sqrt(((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2))
    labels = distance.argmin(axis=1)
    counts = np.bincount(labels, minlength=len(centres))
    sums = [np.bincount(labels, points[:, axis], minlength=len(centres)) for axis in range(3)]
    return (np.stack(sums, axis=1) / np.maximum(counts, 1)[:, None],)


def start_k_means(rng, size):
    points = rng.standard_normal((size // 16, 3))
    return points[:16].copy(), points


def softmax(np, p, logits):
    """Row-wise softmax in float32, on rows of 128."""
    scores = logits + 2 * p
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return (weights / weights.sum(axis=1, keepdims=True),)


def start_softmax(rng, size):
    logits = 3 * rng.standard_normal((size // 128, 128), "f4")
    return numpy.full_like(logits, 1 / 128), logits


def mandelbrot(np, z, count, c):
    """A masked complex iteration."""
    active = np.abs(z) <= 2
    count += active
    return np.where(active, z**2 + c, z), count


def start_mandelbrot(rng, size):
    side = isqrt(size)
    c = numpy.linspace(-2.1, 0.7, size // side) + 1j * numpy.linspace(-1.3, 1.3, side)[:, None]
    return c.copy(), numpy.zeros(c.shape, "i8"), c


CELLS = 1024


def particles(np, x, v, field):
    """Particles in a periodic box, which interpolate a force in a table."""
    cell = np.floor(x).astype(int)
    share = x - cell
    v += 0.1 * ((1 - share) * field[cell] + share * field[cell + 1])
    return (x + 0.1 * v) % CELLS, v


def start_particles(rng, size):
    field = numpy.sin(2 * numpy.pi / CELLS * numpy.arange(CELLS + 2))  # `%` can round up to CELLS
    return rng.uniform(0, CELLS, size), rng.normal(0, 5, size), field


def column_sweeps(np, t, kappa):
    """Implicit diffusion by Thomas's algorithm, along a last axis of 16."""
    levels = t.shape[1]
    upper = np.zeros_like(t)
    pivot = 1 + kappa[:, 0]
    upper[:, 0] = -kappa[:, 0] / pivot
    t[:, 0] /= pivot
    for k in range(1, levels):
        pivot = 1 + kappa[:, k - 1] * (1 + upper[:, k - 1]) + kappa[:, k]
        upper[:, k] = -kappa[:, k] / pivot
        t[:, k] = (t[:, k] + kappa[:, k - 1] * t[:, k - 1]) / pivot
    for k in range(levels - 2, -1, -1):
        t[:, k] -= upper[:, k] * t[:, k + 1]
    return (t,)


def start_column_sweeps(rng, size):
    t, kappa = rng.uniform(0.5, 1.5, (2, size // 16, 16))
    kappa[:, -1] = 0
    return t, kappa


def horner(x, coefficients):
    total = next(coefficients)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


def equation_of_state(np, t, salt, pressure):
    """About 170 operations: a polynomial of degree 6 in three fields, as for sea water."""
    s = np.sqrt(salt + 0.1)

    def in_s(j, k):
        powers = range(6 - j - k, -1, -1)
        return horner(s, ((-1) ** (i + j + k) / (1 + i + 2 * j + 3 * k) for i in powers))

    def in_t(k):
        return horner(t, (in_s(j, k) for j in range(6 - k, -1, -1)))

    volume = horner(pressure, (in_t(k) for k in range(6, -1, -1)))
    return (0.9 * t + 0.02 / volume,)


def start_equation_of_state(rng, size):
    return rng.uniform(0, 0.5, (3, size))


STEPS = [
    Step(runge_kutta, start_runge_kutta),
    Step(all_pairs, start_all_pairs),
    Step(k_means, start_k_means),
    Step(softmax, start_softmax),
    Step(mandelbrot, start_mandelbrot),
    Step(particles, start_particles),
    Step(column_sweeps, start_column_sweeps),
    Step(equation_of_state, start_equation_of_state),
]
