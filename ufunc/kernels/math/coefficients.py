"""Derives the polynomials of the fast paths: `python coefficients.py > coefficients.h`.

Each is a weighted least-squares fit at Chebyshev nodes in 200-bit arithmetic, which is close to
minimax. The weight turns an error in the polynomial into the relative error of the function.
Coefficients are rounded one at a time, lowest first, and the rest are fitted again to make up
for it. The build does not run this.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import mpmath as mp

mp.mp.prec = 200
NODES = 120

Function = Callable[[Any], Any]


class Fit(NamedTuple):
    name: str
    formula: str
    function: Function
    weight: Function
    low: Any
    high: Any
    terms: tuple[int, int]  # for float32 and float64


def odd(function: Function) -> Function:
    """P such that function(r) = r + r^3 P(r^2)."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


# The margins allow for a reduction that rounds its quotient the wrong way.
ANGLE = (mp.pi / 4 * 1.025) ** 2
EXPONENT = mp.log(2) / 2 * 1.001
RATIO = ((mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)) ** 2

FITS = [
    Fit("sin", "sin r = r + r^3 P(r^2)", odd(mp.sin), lambda z: z, 0, ANGLE, (3, 6)),
    Fit(
        "cos",
        "cos r = 1 - r^2/2 + r^4 P(r^2)",
        lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
        lambda z: z**2,
        0,
        ANGLE,
        (3, 6),
    ),
    Fit(
        "exp",
        "exp r = 1 + r + r^2 P(r)",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.exp(r),
        -EXPONENT,
        EXPONENT,
        (5, 10),
    ),
    Fit(
        "expm1",
        "exp r - 1 = r + r^2/2 + r^3 P(r)",
        lambda r: (mp.expm1(r) - r - r**2 / 2) / r**3,
        lambda r: r**2,
        -EXPONENT,
        EXPONENT,
        (5, 10),
    ),
    Fit(
        "log",
        "2 atanh s = 2s + s^3 P(s^2)",
        lambda z: 2 * odd(mp.atanh)(z),
        lambda z: z / 2,
        0,
        RATIO,
        (3, 7),
    ),
    Fit(
        "long_log",
        "2 atanh s = 2s + 2s^3/3 + s^5 P(s^2)",
        lambda z: (2 * odd(mp.atanh)(z) - mp.mpf(2) / 3) / z,
        lambda z: z**2 / 2,
        0,
        RATIO,
        (3, 7),
    ),
    Fit("arctan", "atan t = t + t^3 P(t^2)", odd(mp.atan), lambda z: z, 0, 0.25, (6, 13)),
    Fit("arcsin", "asin t = t + t^3 P(t^2)", odd(mp.asin), lambda z: z, 0, 0.25, (6, 13)),
]


def rounded(value: Any, precision: int) -> Any:
    with mp.workprec(precision):
        return +value


def solve(fit: Fit, terms: int, precision: int) -> tuple[list[Any], Any]:
    """The coefficients, and the worst weighted error."""
    middle, radius = (fit.low + fit.high) / 2, (fit.high - fit.low) / 2
    nodes = [middle + radius * mp.cospi((i + 0.5) / mp.mpf(NODES)) for i in range(NODES)]
    residual = mp.matrix([fit.function(x) * fit.weight(x) for x in nodes])
    basis = mp.matrix([[x**k * fit.weight(x) for k in range(terms)] for x in nodes])
    coefficients = []
    for k in range(terms):
        free = basis[:, k:]
        coefficients.append(rounded(mp.lu_solve(free.T * free, free.T * residual)[0], precision))
        residual -= coefficients[k] * basis[:, k]
    return coefficients, mp.norm(residual, mp.inf)


def main() -> None:
    print("/* Written by coefficients.py, which says how these are derived. Lowest order first. */")
    print("#ifndef RW_UFUNC_KERNELS_MATH_COEFFICIENTS_H")
    print("#define RW_UFUNC_KERNELS_MATH_COEFFICIENTS_H\n")
    formats = [("#if REAL_BITS == 32", "float", "F", 24), ("#else", "double", "", 53)]
    for index, (guard, ctype, suffix, precision) in enumerate(formats):
        print(guard)
        for fit in FITS:
            coefficients, error = solve(fit, fit.terms[index], precision)
            values = ", ".join(re.sub("0*p", "p", float(c).hex()) + suffix for c in coefficients)
            print(f"/* {fit.formula}, to 2^{float(mp.log(error, 2)):.1f} */")
            print(f"static const {ctype} {fit.name}_terms[] = {{{values}}};")
    print("#endif\n\n#endif")


if __name__ == "__main__":
    main()
