"""`ufunc.at` against NumPy."""

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy
from support import NUMBERS, assert_close, assert_same, distribute, layouts, random_array

MANY = 20_000  # updates that go through tables, if the target is small


def anywhere(a, rng):
    """Split in some way or, now and then, replicated."""
    if not isinstance(a, np.ndarray):
        return a
    return a.copy() if rng.random() < 0.25 else distribute(a, rng)


def applied(ufunc, a, *arguments):
    a = a.copy()
    ufunc.at(a, *arguments)
    return a


def check(name, a, key, *values, rng, same=assert_same):
    target = anywhere(a, rng)
    ours = tuple(anywhere(k, rng) for k in key) if isinstance(key, tuple) else anywhere(key, rng)
    with np.errstate(all="ignore"):
        # NumPy's fast path misreads a vector of values that is broadcast against a matrix.
        full = [np.broadcast_to(v, a[key].shape).copy() if np.ndim(v) else v for v in values]
        expected = applied(getattr(np, name), a, key, *full)
        getattr(rw, name).at(target, ours, *(anywhere(v, rng) for v in values))
    same(target, expected, (name, a.shape, a.dtype, key))


def test_negative_and_repeated_indices():
    a = rw.asarray([0, 0, 0])
    assert np.add.at(a, [-1, 2, -3], [5, 6, 7]) is None
    assert_same(a, np.array([7, 0, 11]))


@pytest.mark.parametrize("count", [2, MANY])
@pytest.mark.parametrize("ufunc", [np.add, np.subtract])
@pytest.mark.parametrize("bad", [9, -5, 2**63 - 1, -(2**63)])
def test_a_bad_index_fails_everywhere_and_changes_nothing(ufunc, count, bad):
    index = np.zeros(count, int)
    index[-1] = bad
    for target in (rw.zeros(4), np.zeros(4)):
        with pytest.raises(
            IndexError, match=f"index {bad} is out of bounds for axis 0 with size 4"
        ):
            ufunc.at(target, rw.asarray(index), 1)
        assert_same(target, np.zeros(4))


def random_key(rng, shape, masks):
    index_shape = tuple(rng.integers(1, 5, rng.integers(1, 3)))
    key, axis = [], 0
    while axis < len(shape):
        kind, extent = rng.integers(8), shape[axis]
        if kind < 3:
            own = [n if rng.random() < 0.8 else 1 for n in index_shape][rng.integers(2) :]
            key.append(np.asarray(rng.integers(-extent, extent, own), rng.choice(["i8", "i2"])))
        elif kind == 3:
            key.append(int(rng.integers(-extent, extent)))
        elif kind == 4:
            key.append(slice(rng.choice([None, 1]), None, rng.choice([1, -1, 2])))
        elif kind == 5:
            key.append(slice(None))
        elif kind == 6 and not any(k is ... for k in key):
            key.append(...)
            axis += rng.integers(len(shape) - axis + 1) - 1
        else:
            key.append(None if rng.random() < 0.7 else True)
            axis -= 1
        axis += 1
    if masks:
        taken = rng.integers(1, len(shape) + 1)
        first = rng.integers(len(shape) - taken + 1)
        return (slice(None),) * first + (rng.random(shape[first : first + taken]) < 0.5,)
    return tuple(key)


@pytest.mark.parametrize("masks", [False, True])
def test_random_keys_match_numpy(masks):
    rng = np.random.default_rng(1)
    for _ in range(20 if masks else 100):
        a = random_array(rng, tuple(rng.integers(1, 6, rng.integers(1, 4))))
        key = random_key(rng, a.shape, masks)
        shape = [n if rng.random() < 0.8 else 1 for n in a[key].shape][rng.integers(2) :]
        name = rng.choice(["add", "subtract", "divide", "maximum", "square"])
        values = () if name == "square" else (random_array(rng, shape),)
        check(name, a, key, *values, rng=rng)


def test_casts_are_numpys():
    rng = np.random.default_rng(2)
    index = rng.integers(5, size=12)
    for target in NUMBERS:
        for source in ("?", "u8", "i8", "f8"):
            a, values = rng.integers(9, size=5).astype(target), (rng.random(12) * 9).astype(source)
            check(rng.choice(["add", "maximum", "less", "logical_xor"]), a, index, values, rng=rng)
    check("add", np.zeros(5, "i1"), index, 300, rng=rng)
    check("add", np.full(5, 2**63 + 1, "u8"), index, 1, rng=rng)
    check("sqrt", np.full(5, 10**8), index.astype("u8"), rng=rng)
    with pytest.warns(np.exceptions.ComplexWarning):
        np.add.at(rw.zeros(2), [0], 1j)


@pytest.mark.parametrize(
    ("name", "target", "source"),
    [
        ("add", "i4", "i8"),
        ("add", "i8", "f8"),
        ("multiply", "u8", "u8"),
        ("bitwise_and", "i2", "i2"),
        ("logical_xor", "?", "?"),
        ("maximum", "f4", "f8"),
        ("minimum", "i1", "i8"),
        ("fmin", "f8", "f8"),
        ("maximum", "c16", "c16"),
        ("gcd", "i8", "i8"),
        ("subtract", "f8", "f8"),
        ("subtract", "u1", "i8"),
    ],
)
def test_many_updates_match_numpy(name, target, source):
    rng = np.random.default_rng(3)
    for shape, index_shape in (((40,), (MANY,)), ((20, 3), (3, MANY // 6)), ((3, 600), (40,))):
        index = rng.integers(1, shape[0], size=index_shape)
        values = random_array(rng, index_shape + shape[1:], source)
        check(name, random_array(rng, shape, target), index, values, rng=rng)


@pytest.mark.parametrize(("name", "dtype"), [("add", "f4"), ("add", "c16"), ("hypot", "f8")])
def test_regrouped_floats_have_the_same_bits_in_any_blocks(name, dtype):
    rng = np.random.default_rng(4)
    ufunc, a = getattr(rw, name), -abs(random_array(rng, 9, dtype)).astype(dtype)
    index, values = rng.integers(8, size=3 * MANY), abs(random_array(rng, 3 * MANY)).astype(dtype)
    alone = applied(ufunc, a, index, values)
    assert_close(alone, applied(getattr(np, name), a, index, values), ulps=200)
    for _ in range(6):
        target = anywhere(a, rng)
        ufunc.at(target, distribute(index, rng), anywhere(values, rng))
        assert_same(target, alone)


def test_sums_are_grouped_by_chunks_of_global_position():
    values = np.random.default_rng(5).standard_normal(5 * 4096 + 7)
    t = [np.cumsum(values[k : k + 4096])[-1] for k in range(0, values.size, 4096)]
    for x in layouts(values):
        target = rw.ones(1)
        np.add.at(target, np.zeros(values.size, int), x)
        assert target[0] == 1 + (((t[0] + t[1]) + (t[2] + t[3])) + (t[4] + t[5]))


def test_negative_zero_survives_tables():
    rng = np.random.default_rng(6)
    index = rng.integers(2, size=MANY)
    for dtype in ("f8", "c8"):
        zeros = -np.zeros(MANY, dtype)
        check("add", zeros[:3], index, zeros, rng=rng)


def test_few_bins_do_not_pile_up():
    n = 400_000
    index, values, target = rw.zeros(n, dtype=int), rw.ones(n), rw.zeros(100)
    before = rw.world.stats()["bytes_sent"]
    np.add.at(target, index, values)
    assert rw.world.stats()["bytes_sent"] - before < 10 * 100 * 8
    assert target[0] == n


def test_one_owner_takes_a_sequential_operator_in_order():
    rng = np.random.default_rng(7)
    values = rng.standard_normal((2, MANY))
    for x in layouts(values):
        target = rw.zeros(50)
        np.subtract.at(target, np.full(values.shape, 49), x)
        assert target[49] == np.subtract.reduce(values.ravel(), initial=0)


def test_a_large_target_is_updated_in_index_order():
    rng = np.random.default_rng(8)
    a = random_array(rng, 300_000)
    check("add", a, rng.integers(a.size, size=70_000), random_array(rng, 70_000), rng=rng)


def test_operands_may_overlap_the_target_or_be_pending():
    for n in (10, MANY):
        a = np.arange(n)[::-1] // 2
        for make in (rw.asarray, np.array):
            x = make(a)
            doubled = 2 * x
            rw.add.at(x, x, x[::-1])
            assert_same(x, applied(np.add, a, a, a[::-1]))
            assert_same(doubled, 2 * a)
        index, target = rw.asarray(a) % 5, rw.zeros(5, dtype=int)
        np.add.at(target, index, index * 3)
        assert_same(target, applied(np.add, np.zeros(5, int), a % 5, a % 5 * 3))


def test_targets_with_odd_strides_or_byte_order():
    records = np.zeros(4, [("z", "c16"), ("x", "f8")])
    packed = rw.zeros(4, dtype=np.dtype([("b", "i1"), ("x", "f8"), ("i", "i8")]))
    packed["i"] = [1, 1, 3, 1]
    for target in (records["z"], np.zeros(4, ">f8"), packed["x"]):
        np.add.at(target, packed["i"], 2)
        assert list(target) == [0, 6, 0, 2]


def test_a_failing_loop_changes_nothing():
    for target in (rw.full(4, 2), np.full(4, 2)):
        with pytest.raises(ValueError, match="negative"):
            np.power.at(target, rw.asarray([0, 1, 3]), rw.asarray([2, 2, -1]))
        assert_same(target, np.full(4, 2))


def test_floating_point_errors_reach_every_rank():
    for count in (2, MANY):
        with np.errstate(over="raise"), pytest.raises(FloatingPointError, match="overflow"):
            np.add.at(rw.zeros(3), rw.zeros(count, dtype=int), 1e308)


@pytest.mark.parametrize("count", [7, MANY])
def test_dtypes_that_numpy_computes_on(count):
    rng = np.random.default_rng(9)
    index, numbers = rng.integers(200, size=count), rng.integers(100, size=count)
    check("add", np.zeros(201, "m8[s]"), index, numbers.astype("m8[s]"), rng=rng)
    check("add", np.zeros(201, "M8[s]"), index, numbers.astype("m8[m]"), rng=rng)
    check("maximum", np.zeros(201, "M8[D]"), index, numbers.astype("M8[D]"), rng=rng)
    check("subtract", np.zeros(201, np.longdouble), index, numbers, rng=rng)
    check("negative", np.ones(201, "m8[s]"), index, rng=rng)


def test_another_librarys_ufunc():
    special = pytest.importorskip("scipy.special")
    a, index, values = np.arange(1.0, 5), [0, 3, 3, 0], np.arange(2.0, 6)
    x = rw.asarray(a)
    special.xlogy.at(x, index, rw.asarray(values))
    assert_same(x, applied(special.xlogy, a, index, values))
    assert_same(special.xlogy.reduceat(rw.asarray(a), [0, 1]), special.xlogy.reduceat(a, [0, 1]))


def test_empty_selections():
    rng = np.random.default_rng(10)
    for shape, key in (((3,), []), ((3,), False), ((3, 0), [1, 1]), ((0, 2), (slice(None), [1]))):
        check("add", np.ones(shape), key, 1.0, rng=rng)


@pytest.mark.parametrize(
    ("ufunc", "shape", "arguments", "error"),
    [
        (np.add, 3, ([0],), ValueError),
        (np.negative, 3, ([0], 1), ValueError),
        (np.divmod, 3, ([0], 1), ValueError),
        (np.matmul, 3, ([0], 1), TypeError),
        (np.invert, 3, ([0],), TypeError),
        (np.add, 3, ([0], [1, 2]), ValueError),
        (np.add, 3, ([0], [[1]]), ValueError),
        (np.add, 3, ([0.5], 1), IndexError),
        (np.add, 3, ([True, False], 1), IndexError),
        (np.add, 3, ((0, 0), 1), IndexError),
        (np.add, 3, ((..., ...), 1), IndexError),
        (np.add, (3, 0), ([5], 1), IndexError),
        (np.add, (3, 3), (([], 5), 1), IndexError),
        (np.add, (3, 3), ((slice(None), [3]), 1), IndexError),
        (np.add, (3, 3), (([0, 1], [0, 1, 2]), 1), IndexError),
    ],
)
def test_errors_are_numpys(ufunc, shape, arguments, error):
    # Before 2.3, NumPy only warns of a bad index where nothing is selected.
    lenient = shape == (3, 0) and np.lib.NumpyVersion(np.__version__) < "2.3.0"
    for target in [rw.zeros(shape)] if lenient else [np.zeros(shape), rw.zeros(shape)]:
        with pytest.raises(error):
            ufunc.at(target, *arguments)


def test_a_read_only_target_is_refused():
    with pytest.raises(ValueError, match="read-only"):
        np.add.at(np.broadcast_to(rw.zeros(3), (2, 3)), [0], 1)


@pytest.mark.parametrize("ufunc", [np.add, rw.add, rankwise.numpy.add])
def test_a_key_may_hold_small_arrays(ufunc):
    rows, columns, expected = np.array([4, 0, 4]), np.array([1, 2, 1]), np.zeros((5, 3))
    np.add.at(expected, (rows, columns), 2)
    small = rankwise.numpy.array
    for key in [(small(rows), small(columns)), (small(rows), rw.asarray(columns))]:
        for value in (2, small([2, 2, 2])):
            grid = rw.zeros((5, 3))
            ufunc.at(grid, key, value)
            assert_same(grid, expected)
