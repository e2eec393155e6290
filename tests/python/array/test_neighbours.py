"""Differences, integrals, convolution and padding."""

import numpy as np
import pytest

import rankwise as rw
from parity import check

RNG = np.random.default_rng(0)
A = RNG.standard_normal((7, 5)) * 30
UNEVEN = np.cumsum(RNG.uniform(0.5, 2, 7))
DATES = np.array(["2020-01-01", "2020-03-01", "2021-05-05", "2019-12-31"], "M8[D]")


def test_diff_on_every_axis_and_dtype():
    check(
        lambda a: (np.diff(a), np.diff(a, 2, 0), np.diff(a, 9), np.diff(a, 0)), A, every_layout=True
    )
    for a in (A > 0, A.astype("i1").view("u1"), DATES):
        check(np.diff, a)
    check(lambda a: np.diff(a, axis=0, prepend=0, append=a[:2]), A.astype("f4"))
    check(lambda a: (np.ediff1d(a), np.ediff1d(a, [1, 2], 3)), A)
    check(lambda a: np.ediff1d(a, 0.5), np.arange(4), fails=True)
    check(lambda a: np.diff(a, -1), A, fails=True)
    check(lambda a: np.diff(a, axis=2), A, fails=True)


def test_gradient_has_numpys_bits():
    check(np.gradient, A, every_layout=True)
    for order in (1, 2):
        for a in (A, A.astype("f4"), A.astype("i2"), A + 1j):
            check(lambda f, o=order: np.gradient(f, 0.3, edge_order=o), a)
            check(lambda f, x, o=order: np.gradient(f, x, 2, edge_order=o), a, UNEVEN, ulps=2)
        check(lambda x, o=order: np.gradient(A, x, axis=0, edge_order=o), UNEVEN)
        check(lambda f, o=order: np.gradient(f, np.arange(0, 15, 3), axis=-1, edge_order=o), A)
    check(np.gradient, A[:2, 0])
    check(np.gradient, DATES)
    for spacing in ((1, 2, 3), (UNEVEN,), (UNEVEN, UNEVEN), (A, 1)):
        check(lambda f, s=spacing: np.gradient(f, *s), A, fails=True)
    check(lambda f: np.gradient(f, edge_order=2), A[:2], fails=True)
    check(lambda f: np.gradient(f, edge_order=3), A, fails=True)


def test_differences_send_only_boundary_rows():
    x = rw.from_local(np.ones((200, 50)))
    for function in (np.diff, np.gradient, np.trapezoid):
        before = rw.world.stats()["bytes_sent"]
        function(x, axis=0)
        assert rw.world.stats()["bytes_sent"] - before < x.local.nbytes / 2, function


def test_trapezoid_and_unwrap():
    close = {"ulps": 8, "atol": 1e-12}
    check(lambda y: (np.trapezoid(y), np.trapezoid(y, dx=2, axis=0)), A, every_layout=True, **close)
    check(lambda y, x: np.trapezoid(y, x, axis=0), A, UNEVEN, **close)
    check(np.trapezoid, A, A**2, ulps=8, atol=1e-9)
    check(lambda x: np.trapezoid(A[:, 0], x), UNEVEN, **close)
    check(lambda p: (np.unwrap(p), np.unwrap(p, 20, 0, period=7.5)), A, **close)
    check(lambda p: (np.unwrap(p, period=4), np.unwrap(p, period=5)), A.astype(int))


def test_convolve_and_correlate_in_every_mode():
    signal = RNG.integers(-9, 9, 23)
    for mode in ("full", "same", "valid"):
        for taps in (signal[:1], signal[3:7] + 1j, signal[2:13]):
            for function in (np.convolve, np.correlate):
                check(
                    lambda a, f=function, v=taps, m=mode: (f(a, v, m), f(v, a, m)), signal, ulps=1
                )
    check(np.convolve, A[:, 0], A[0], ulps=8, atol=1e-11)
    check(np.convolve, A[:, 0] > 0, A[0] > 0)
    check(lambda a: np.convolve(a, []), signal, fails=True)
    check(lambda a: np.convolve(a, [1], "other"), signal, fails=True)
    check(lambda a: np.convolve(a, [1]), A, fails=True)


MODES = [
    ("constant", {}),
    ("constant", {"constant_values": ((1, 2), (3.5, 4))}),
    ("edge", {}),
    ("wrap", {}),
    ("reflect", {}),
    ("reflect", {"reflect_type": "odd"}),
    ("symmetric", {}),
    ("symmetric", {"reflect_type": "odd"}),
    ("linear_ramp", {"end_values": (5, -3)}),
    ("maximum", {"stat_length": 2}),
    ("minimum", {}),
    ("mean", {"stat_length": ((1, 2), (3, 9))}),
    ("median", {}),
]


@pytest.mark.parametrize(("mode", "options"), MODES)
def test_pad_in_every_mode(mode, options):
    close = {"ulps": 8, "atol": 1e-13} if mode == "mean" else {}
    for a, width in ((A, 1), (A[:3, :2], ((8, 1), (0, 5))), (A[:1].astype("i2"), (2, 3))):
        check(lambda x, w=width: np.pad(x, w, mode, **options), a, **close)


def test_pad_checks_its_arguments():
    check(lambda a: np.pad(a, ((1, 0), (2, 3)), "reflect"), A, every_layout=True)
    check(lambda a: np.pad(a, 2, "empty")[2:-2, 2:-2], A)
    check(lambda a: (np.pad(a, 1), np.pad(a, ((0, 0), (1, 1)), "edge")), A[:0])
    for width, mode in ((-1, "edge"), (1.5, "edge"), ((1, 2, 3), "edge"), (1, "other")):
        check(lambda a, w=width, m=mode: np.pad(a, w, m), A, fails=True)
    check(lambda a: np.pad(a, 1, "edge", end_values=1), A, fails=True)
    check(lambda a: np.pad(a, 1, "edge"), A[:0], fails=True)
    check(lambda a: np.pad(a, 1, "maximum", stat_length=0), A, fails=True)


def test_pad_takes_a_function_as_its_mode():
    def with_sums(line, widths, axis, options):
        line[: widths[0]] = line[-widths[1] :] = line.sum() + axis + options["more"]

    check(lambda a: np.pad(a, (1, 2), with_sums, more=3), A)
