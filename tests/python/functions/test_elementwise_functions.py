"""NumPy's elementwise functions that are not ufuncs, and those that answer questions."""

import inspect

import numpy as np

import rankwise as rw
from parity import check
from rankwise._array.dispatch import implementations
from support import NUMBERS, NUMPY, assert_same, counted, fuses, random_array

RNG = np.random.default_rng(0)
A, B = RNG.standard_normal((2, 6, 5)) * 30
ODD = np.array([np.nan, np.inf, -np.inf, -0.0, 0.0, 0.5, -2.5, 1e300])
COMPLEX_ODD = np.array([complex(x, y) for x in ODD[:6] for y in ODD[:6]])
DATES = np.array(["2020-01-01", "NaT", "2021-05-05", "1999-12-31"], "M8[D]")
SOME = [np.dtype(code) for code in ("?", "i1", "u8", "f2", "f4", "f8", "c8")]


def test_functions_take_numpys_keywords():
    for function, ours in implementations.items():
        try:
            theirs = inspect.signature(function).parameters.values()
        except ValueError:  # older versions give no signatures for what is written in C
            continue
        own = inspect.signature(ours).parameters
        if any(p.kind == p.VAR_KEYWORD for p in own.values()):
            continue
        named = {p.name for p in theirs if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
        removed = {"bias", "ddof"} if function is np.corrcoef else {"interpolation", "newshape"}
        assert named - removed <= set(own), function


def test_where_broadcasts_and_promotes():
    check(np.where, A > 0, A, B, every_layout=True)
    check(lambda m: np.where(m, B[0], 2), A[:, :1])
    check(lambda a: np.where([True, False, True, True, False], a, -0.0), A.astype("f4"))
    check(lambda a, b: np.where(a > 0, a, b), A.astype("i1"), B.astype("f2"))
    check(lambda a: np.where(a > 0), A)
    check(lambda a: np.where(a > 0, "yes", "no"), A)
    check(lambda d: np.where(np.isnat(d), np.datetime64("2000-01-01T12"), d), DATES)
    check(lambda s: np.where(s, 1, 0), ["a", "", "bc"])
    check(lambda a: np.where(a > 0, a), A, fails=True)
    check(np.where, A > 0, A, B.T, fails=True)


def test_select_choose_and_piecewise_pick_as_numpy_does():
    check(lambda a, b: np.select([a > 9, b > 0], [a, 1], -b), A, B, every_layout=True)
    check(lambda a: np.select([a > 9, a > 0], [a, 1.5]), A.astype("f4"))
    check(lambda a: np.select([a > 0], ["up"], "down"), A)
    check(lambda a: np.select([a], [a]), A, fails=True)
    check(lambda a: np.select([a > 0], [a, a]), A, fails=True)
    index = RNG.integers(-4, 7, A.shape)
    for mode in ("wrap", "clip", "raise", "other"):
        check(lambda i, a, m=mode: i.choose([a, 2, B[0]], mode=m), index, A, fails=None)
    check(lambda i, a: np.choose(i % 2, [a, -a]), index, A)
    check(lambda a: np.piecewise(a, [a < -9, a > 9], [np.negative, 4, lambda x: x * 2]), A)
    check(lambda a: np.piecewise(a, a < 0, [np.square]), A[0])
    check(lambda a: np.piecewise(a, [a < 0], [1, 2, 3]), A, fails=True)


def test_clip_takes_every_form_of_bounds():
    check(np.clip, A, -abs(B), abs(B), every_layout=True)
    for bounds in ((-1, 1), (None, 1), (-1, None), (2, 1), (np.nan, 1), (B[0], 50)):
        check(lambda a, b=bounds: a.clip(*b), np.resize(ODD[[0, 1, 2, 5, 6]], A.shape))
    check(lambda a: np.clip(a, -3, 3, out=a) is a, A)
    check(lambda a: np.clip(a, 0.5, 3), A.astype("i2"))
    check(lambda a: np.clip(a, 0.5, 3, out=a), A.astype("i2"), fails=True)
    check(lambda d: np.clip(d, DATES[0], DATES[0] + 9), DATES)
    check(lambda a: np.clip(a, 1), A, fails=True)
    if NUMPY >= "2.1.0":
        check(lambda a: (np.clip(a, min=0), np.clip(a, max=1), np.clip(a)), A)
        check(lambda a: np.clip(a, -1000, 1000), A.astype("i1"))
        check(lambda a: np.clip(a, 0, 1, min=0), A, fails=True)


def test_round_repeats_numpys_arithmetic():
    for dtype in SOME:
        a = random_array(RNG, 20, dtype)
        for decimals in (0, 2, -1, 25):
            check(lambda x, d=decimals: np.round(x, d), a, fails=None, note=(dtype, decimals))
    check(lambda a: (a.round(1), np.around(a, -1), np.fix(a)), A, every_layout=True)
    check(lambda a, out: np.round(a, 1, out) is out, A, B)
    check(lambda a, out: np.round(a, 1, out), A, B.astype(int), fails=True)
    check(lambda a: np.round(a, 1.5), A, fails=True)


def test_nan_to_num_replaces_in_a_copy_or_in_place():
    for a in (ODD, ODD[:7].astype("f2"), COMPLEX_ODD, np.arange(4)):
        check(np.nan_to_num, a)
        check(lambda x: np.nan_to_num(x, copy=False, nan=np.inf, posinf=7, neginf=-1.5) is x, a)


def test_parts_and_kinds_of_numbers():
    functions = (np.real, np.imag, np.isreal, np.iscomplex, np.iscomplexobj, np.isrealobj)
    for a in (ODD, COMPLEX_ODD, np.arange(-2, 3), A + 1e-15j):
        check(lambda x: [f(x) for f in (*functions, np.real_if_close)], a)
        check(lambda x: (x.conj(), x.conjugate() is x), a)
        check(lambda x: (np.angle(x), np.angle(x, deg=True)), a, ulps=2)
        check(lambda x: (np.isposinf(x), np.isneginf(x)), a, fails=a.dtype.kind == "c")


def test_sinc_and_polyval():
    for a in (A / 30, np.zeros(3, "f4"), np.arange(-3, 4)):
        check(np.sinc, a, ulps=4)
        check(lambda x: (np.polyval([2, -1, 0.5], x), np.polyval([3], x), np.polyval([], x)), a)


def test_copyto_checks_casts_and_takes_a_mask():
    check(np.copyto, A, B, every_layout=True)
    check(lambda a, b, m: np.copyto(a, b, where=m), A, B[0].astype("f4"), B[:, :1] > 0)
    check(lambda a: np.copyto(a, 2.7, "unsafe", [1, 0, 0, 1, 1]), A.astype("i1"))
    check(lambda a: (np.copyto(whole := np.zeros(A.shape), a, where=a > 0), whole), A)
    check(lambda a: np.copyto(a, 2.7), A.astype("i1"), fails=True)
    check(np.copyto, A.astype(int), B, fails=True)
    check(np.copyto, A[0], B, fails=True)
    check(lambda a: np.copyto(a, 0, where=a), A, fails=True)
    check(lambda a: np.copyto([0] * 5, a), A[0], fails=True)


def test_closeness_and_equality():
    check(np.isclose, A, A + 1e-5 * B, every_layout=True)
    for a in (ODD, COMPLEX_ODD):
        for equal_nan in (False, True):
            check(lambda x, y, e=equal_nan: np.isclose(x[:, None], y, 1, 0.5, e), a, a)
            check(lambda x, y, e=equal_nan: np.allclose(x, y, equal_nan=e), a, a)
            check(lambda x, y, e=equal_nan: np.array_equal(x, y, e), a, a)
    check(lambda u: (np.isclose(u, u[::-1], atol=2), np.isclose(3, u)), np.arange(5, dtype="u1"))
    check(lambda a, tolerance: np.isclose(a, 0.1, atol=tolerance), A.astype("f4"), abs(B))
    for other in (A, A[0], A.T, B, None, "text", [[1], [2, 3]], np.tile(A, (2, 1, 1))):
        check(lambda a, b=other: (np.array_equal(a, b), np.array_equiv(b, a)), A)
    check(lambda d: np.array_equal(d, DATES, equal_nan=True), DATES)
    check(np.allclose, A, A.T, fails=True)


def test_questions_about_shapes_and_dtypes_send_nothing():
    for dtype in NUMBERS:
        a = np.ones((4, 3), dtype)
        x = rw.asarray(a)
        before = rw.world.stats()["agreements"]
        for ask in (np.shape, np.ndim, np.size, lambda v: np.size(v, -1), np.min_scalar_type):
            assert ask(x) == ask(a)
        assert np.result_type(x, 1.0, "i2") == np.result_type(a, 1.0, "i2")
        assert np.can_cast(x, "f4") == np.can_cast(a, "f4")
        assert rw.world.stats()["agreements"] == before


def test_fill_and_view():
    check(lambda a: a[1::2].fill(2.9), A.astype("i4"), every_layout=True)
    check(lambda a: a.fill([1, 2]), A, fails=True)
    check(lambda a: a.fill(300), A.astype("i1"), fails=True)
    check(lambda a: (a.view("u8"), a.view().fill(1)), A)
    assert_same(rw.asarray(A).view("u4"), A.view("u4"))


@fuses
def test_composed_functions_make_one_pass():
    x = rw.from_local(np.linspace(-2, 2, 10_000))
    for function in (
        lambda: np.where(x > 0, np.clip(x, 0.5, 1), np.round(x, 2)).astype("f4"),
        lambda: np.nan_to_num(x),
        lambda: np.select([x < -1, x < 1], [0, x], 1),
        lambda: np.polyval([1, 2, 3], x),
        lambda: np.isclose(x, 1),
    ):
        before = rw.world.stats()["bytes_live"]
        result = function()
        assert rw.world.stats()["bytes_live"] - before < 10_000, inspect.getsource(function)
        assert counted("passes", lambda r=result: r.local) == 1, inspect.getsource(function)
        del result
    assert counted("passes", lambda: np.nansum(x)) == 1
    assert counted("passes", lambda: np.count_nonzero(x > 0)) == 1
