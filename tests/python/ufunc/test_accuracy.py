"""The transcendental functions: documented errors, exceptions, and bits that ignore position."""

import ctypes
import platform
import re
import runpy
from types import SimpleNamespace

import numpy as np
import pytest

import rankwise as rw
from support import NUMPY, ROOT

pytestmark = pytest.mark.kernels

accuracy = SimpleNamespace(**runpy.run_path(str(ROOT / "bench/accuracy.py")))
DTYPES = accuracy.REAL_DTYPES + accuracy.COMPLEX_DTYPES
DIVIDE, OVERFLOW, UNDERFLOW, INVALID = 1, 2, 4, 8


def names_for(dtype):
    return accuracy.COMPLEX if np.dtype(dtype).kind == "c" else accuracy.REAL


def edge_values(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.25, 1, 2, 3, 12, 1500, info.max, np.inf]
    return np.array([*sizes, *(-float(size) for size in sizes), np.nan], info.dtype)


def all_pairs(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


def mixed_values(dtype, rng):
    """Edge values and every family of samples, shuffled so that each vector holds all sorts."""
    part = np.finfo(dtype).dtype
    values = np.concatenate([edge_values(part), *accuracy.real_samples(part, 30, rng)])
    if np.dtype(dtype).kind == "c":
        return np.stack([rng.permutation(values), rng.permutation(values)], 1).view(dtype)[:, 0]
    return rng.permutation(values)


def with_exceptions(function, *operands):
    raised = []
    with np.errstate(all="call", call=lambda _, flags: raised.append(flags)):
        result = function(*operands)
    return result, np.bitwise_or.reduce([0, *raised])


def assert_same_bits(ours, expected, label):
    ours, expected = (np.ascontiguousarray(x).view(x.real.dtype) for x in (ours, expected))
    np.testing.assert_array_equal(ours, expected, label, strict=True)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(ours[numbers]), np.signbit(expected[numbers]), label)


@pytest.mark.parametrize("dtype", DTYPES)
def test_errors_are_within_the_documented_bounds(dtype):
    if dtype in ("float64", "complex128") and np.finfo(np.longdouble).nmant <= 52:
        pytest.skip("there is no wider type to rank the errors with")
    group = accuracy.REAL_DTYPES if dtype in accuracy.REAL_DTYPES else accuracy.COMPLEX_DTYPES
    bounds = accuracy.documented_bounds(group)
    errors = {name: accuracy.worst_error(name, dtype, 1000, 1) for name in names_for(dtype)}
    assert {name: error for name, error in errors.items() if error > bounds[name]} == {}
    assert min(errors.values()) > 0.4  # rounding alone gives this, so the measure is alive


@pytest.mark.parametrize("dtype", accuracy.REAL_DTYPES)
def test_special_values_and_exceptions_are_numpys(dtype):
    for name in accuracy.REAL:
        edges = edge_values(dtype)
        for case in zip(*(all_pairs(edges) if getattr(np, name).nin == 2 else [edges])):
            operands = [np.full(2, value) for value in case]
            ours, raised = with_exceptions(getattr(rw, name), *operands)
            theirs, expected = with_exceptions(getattr(np, name), *operands)
            if name == "power" and np.isinf(case[1]):
                expected = 0  # an exact result, for which only some of NumPy's loops warn
            assert raised & ~UNDERFLOW == expected & ~UNDERFLOW, (name, case)
            if theirs[0] == 0 or not np.isfinite(theirs[0]):
                assert repr(ours[0]) == repr(theirs[0]), (name, case)


@pytest.mark.parametrize("dtype", accuracy.REAL_DTYPES)
def test_underflow_is_raised_only_by_a_tiny_result(dtype):
    tiny = np.finfo(dtype).tiny
    for name, operands, expected in [
        ("exp", [-2000], UNDERFLOW),
        ("exp", [-np.inf], 0),
        ("exp", [tiny], 0),
        ("sin", [2 * tiny], 0),
        ("sin", [0], 0),
        ("cos", [tiny], 0),
        ("log", [1], 0),
        ("tanh", [1000], 0),
        ("power", [tiny, 2], UNDERFLOW),
        ("power", [tiny, 3], UNDERFLOW),
        ("power", [tiny, 2.5], UNDERFLOW),
        ("power", [0, 2.5], 0),
        ("arctan2", [tiny, 1000], UNDERFLOW),
        ("hypot", [tiny, 1], 0),
    ]:
        arrays = [np.full(37, value, dtype) for value in operands]
        assert with_exceptions(getattr(rw, name), *arrays)[1] == expected, (name, operands)


def test_an_exception_survives_the_elements_after_it():
    x = np.ones(5000)
    x[[3, 2500]] = 0, -1
    assert with_exceptions(rw.log, x)[1] == DIVIDE | INVALID
    assert with_exceptions(rw.exp, 1000 * x)[1] == OVERFLOW | UNDERFLOW


@pytest.mark.parametrize("dtype", accuracy.REAL_DTYPES)
def test_a_cube_raises_nothing_for_its_neighbours_exponent(dtype):
    x, y = np.array([[np.inf, np.inf, 2], [3, -3, -1.5]], dtype)
    assert with_exceptions(rw.power, x, y)[1] == 0


def test_the_page_states_an_error_for_every_function():
    for names, dtypes in [
        (accuracy.REAL, accuracy.REAL_DTYPES),
        (accuracy.COMPLEX, accuracy.COMPLEX_DTYPES),
    ]:
        table = re.search(accuracy.table_pattern(dtypes), accuracy.PAGE.read_text())[0]
        rows = [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]
        assert [row[0].strip("`") for row in rows] == names
        for _, bound, *errors in rows:
            assert len(errors) == len(dtypes)
            assert max(map(float, errors)) <= float(bound)


@pytest.mark.parametrize("dtype", DTYPES)
@np.errstate(all="ignore")
def test_bits_do_not_depend_on_position_stride_or_neighbours(dtype):
    rng = np.random.default_rng(2)
    for name in names_for(dtype):
        ufunc = getattr(rw, name)
        operands = [mixed_values(dtype, rng) for _ in range(ufunc.nin)]
        whole = ufunc(*operands)
        order = rng.permutation(len(whole))
        assert_same_bits(ufunc(*(x[order] for x in operands)), whole[order], name)
        for part in (np.s_[::-1], np.s_[1::2], np.s_[::3], np.s_[5:6], np.s_[7:26]):
            assert_same_bits(ufunc(*(x[part] for x in operands)), whole[part], name)
        if whole.dtype == dtype:
            assert_same_bits(ufunc(*operands, out=operands[0]), whole, name)


@pytest.mark.parametrize("dtype", accuracy.REAL_DTYPES)
def test_simple_exponents_are_one_exact_operation(dtype):
    with np.errstate(all="ignore"):
        x = mixed_values(dtype, np.random.default_rng(3))
    for exponent, operation in [
        (2, np.square),
        (0.5, np.sqrt),
        (-1, np.reciprocal),
        (1, np.positive),
        (0, np.ones_like),
    ]:
        for y in (exponent, np.full_like(x, exponent)):
            base = x
            if exponent == 0.5 and (dtype == "float16" or np.ndim(y)):
                base = np.where((x == 0) | np.isinf(x), abs(x), x)  # as C's pow has it
            expected, exceptions = with_exceptions(operation, base)
            ours, raised = with_exceptions(rw.power, x, y)
            assert_same_bits(ours, expected, f"x ** {exponent}")
            assert raised == exceptions, exponent


@pytest.mark.parametrize("dtype", DTYPES)
@np.errstate(all="ignore")
def test_an_array_of_exponents_gives_the_bits_of_each_scalar(dtype):
    rng = np.random.default_rng(4)
    x = mixed_values(dtype, rng)
    exponents = np.array([2, 0.5, -1, 1, 0, 3, 4, 5, -2, 1.5, -0.5, -7.5, 12, 15.5, 16, 1.4], dtype)
    y = rng.choice(exponents, len(x))
    mixed = rw.power(x, y)
    for exponent in exponents:
        chosen = (y == exponent) & ((exponent != 0.5) | (np.isfinite(x) & (x != 0)))
        assert_same_bits(mixed[chosen], rw.power(x, exponent)[chosen], str(exponent))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("exponent", [3, 4, 5, 15, -2, -3, -0.5, 1.5, -1.5, 2.5, 3.5])
def test_whole_and_half_powers_of_special_values_are_those_of_numpy(exponent, dtype):
    info = np.finfo(dtype)
    for value in 0, np.inf, np.nan, 1, 4, info.max, info.tiny, info.smallest_subnormal:
        for x in np.full(40, value, dtype), np.full(40, -value if value else -0.0, dtype):
            expected, exceptions = with_exceptions(np.power, x, exponent)
            ours, raised = with_exceptions(rw.power, x, exponent)
            np.testing.assert_allclose(ours, expected, rtol=info.eps)
            assert np.isnan(ours[0]) or np.signbit(ours[0]) == np.signbit(expected[0])
            assert raised == exceptions, x[0]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@np.errstate(invalid="ignore")
def test_only_a_scalar_exponent_of_one_half_is_a_square_root(dtype):
    values = np.resize(np.array([-np.inf, -0.0, 4], dtype), (300, 3))
    x, half = rw.asarray(values), np.full(1, 0.5, dtype)
    for y in 0.5, half[0], half, np.broadcast_to(half, x.shape):
        np.testing.assert_equal(np.power(x, y).gather()[-1].tolist(), [np.nan, -0.0, 2])
    for y in rw.full(x.shape, 0.5, dtype), half.repeat(3), half.repeat(300)[:, None]:
        np.testing.assert_equal(np.power(x, y).gather()[-1].tolist(), [np.inf, 0.0, 2])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_results_that_can_be_exact_are(dtype):
    whole = np.arange(-100, 100, dtype=dtype)
    np.testing.assert_array_equal(rw.exp2(whole), np.ldexp(np.ones_like(whole), whole.astype(int)))
    np.testing.assert_array_equal(rw.log2(rw.exp2(whole)), whole)
    np.testing.assert_array_equal(rw.power(whole, 3), whole * whole * whole)
    np.testing.assert_array_equal(rw.cbrt(whole * whole * whole), whole)
    np.testing.assert_array_equal(rw.hypot(3 * whole, 4 * whole), 5 * abs(whole))
    digits = np.arange(11, dtype=dtype)
    tens = (10 ** np.arange(11)).astype(dtype)
    np.testing.assert_array_equal(rw.power(10, digits), tens)
    np.testing.assert_array_equal(rw.log10(tens), digits)


@pytest.mark.parametrize("dtype", accuracy.COMPLEX_DTYPES)
@np.errstate(all="ignore")
def test_complex_special_values_are_numpys(dtype):
    parts = np.array([0, -0.0, 1, -2, 1500, np.inf, -np.inf, np.nan], np.finfo(dtype).dtype)
    z = np.stack(all_pairs(parts), 1).view(dtype)[:, 0]
    # Before 2.3, NumPy's wheels had their own versions of these, with other answers beside a NaN.
    old = NUMPY < "2.3.0"
    for name in accuracy.COMPLEX:
        if old and name in ("arcsin", "arcsinh", "arccosh"):
            continue
        operands = all_pairs(z) if name == "power" else [z]
        ours, theirs = (getattr(m, name)(*operands).view(parts.dtype) for m in (rw, np))
        np.testing.assert_allclose(ours, theirs, rtol=8 * np.finfo(dtype).eps, err_msg=name)
        assert_same_bits(ours[theirs == 0], theirs[theirs == 0], name)


@pytest.mark.parametrize("name", ["floor", "ceil", "trunc"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_rounding_to_whole_numbers_ignores_the_rounding_mode(name, dtype):
    a = np.array([0.0, -0.0, 0.25, -0.25, 1, -1, 2.5, -2.5] * 5, dtype)
    libm = ctypes.CDLL("libm.so.6")
    assert libm.fesetround(0x400 if platform.machine() == "x86_64" else 0x800000) == 0  # downward
    try:
        got = getattr(rw, name)(a)
    finally:
        libm.fesetround(0)
    assert got.tobytes() == getattr(np, name)(a).tobytes()
