"""Programs that make many short calls. Each takes NumPy or `rankwise.numpy`, and a side."""

from collections.abc import Callable
from typing import Any


def dominant_matrix(np: Any, n: int) -> Any:
    k = np.arange(n, dtype=float)
    return 1 / (1 + np.abs(k[:, None] - k)) + n * np.eye(n)


def lu_by_rows(np: Any, n: int) -> Any:
    m = dominant_matrix(np, n)
    for k in range(n - 1):
        for i in range(k + 1, n):
            factor = m[i, k] / m[k, k]
            m[i, k + 1 :] -= factor * m[k, k + 1 :]
            m[i, k] = factor
    return m


def gauss_seidel(np: Any, n: int) -> Any:
    m, b, x = dominant_matrix(np, n), np.ones(n), np.zeros(n)
    for _ in range(20):
        for i in range(n):
            x[i] = (b[i] - m[i, :i] @ x[:i] - np.dot(m[i, i + 1 :], x[i + 1 :])) / m[i, i]
    return x


def relax_by_elements(np: Any, n: int) -> Any:
    u = np.zeros((n, n))
    u[0] = 1.0
    for i in range(1, n - 1):
        for j in range(1, n - 1):
            u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
    return u


def cavity_flow(np: Any, n: int) -> Any:
    """A lid-driven cavity, by stream function and vorticity."""
    h, viscosity = 1 / (n - 1), 0.01
    dt = 0.1 * h * h / viscosity
    psi, w = np.zeros((n, n)), np.zeros((n, n))
    for _ in range(10):
        for _ in range(10):
            around = psi[2:, 1:-1] + psi[:-2, 1:-1] + psi[1:-1, 2:] + psi[1:-1, :-2]
            psi[1:-1, 1:-1] = 0.25 * (around + h * h * w[1:-1, 1:-1])
        w[0, :] = -2 * psi[1, :] / h**2
        w[-1, :] = -2 * psi[-2, :] / h**2 - 2 / h
        w[:, 0] = -2 * psi[:, 1] / h**2
        w[:, -1] = -2 * psi[:, -2] / h**2
        u = (psi[2:, 1:-1] - psi[:-2, 1:-1]) / (2 * h)
        v = (psi[1:-1, :-2] - psi[1:-1, 2:]) / (2 * h)
        carried = (u * (w[1:-1, 2:] - w[1:-1, :-2]) + v * (w[2:, 1:-1] - w[:-2, 1:-1])) / (2 * h)
        spread = w[2:, 1:-1] + w[:-2, 1:-1] + w[1:-1, 2:] + w[1:-1, :-2] - 4 * w[1:-1, 1:-1]
        w[1:-1, 1:-1] += dt * (viscosity * spread / h**2 - carried)
    return psi


PROGRAMS: dict[str, Callable[[Any, int], Any]] = {
    "LU by rows": lu_by_rows,
    "Gauss-Seidel": gauss_seidel,
    "Relaxation by elements": relax_by_elements,
    "Cavity flow": cavity_flow,
}
