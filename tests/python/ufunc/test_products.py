"""matmul, vecdot, matvec and vecmat, and the functions that are composed of them."""

import itertools

import numpy as np
import pytest

import rankwise as rw
from support import NUMBERS, assert_close, assert_same, distribute, layouts, random_array, whole

CORES = {
    "matmul": [("mk", "kn"), ("mk", "kn"), ("k", "kn"), ("mk", "k"), ("k", "k")],
    "vecdot": [("k", "k")],
    "matvec": [("mk", "k")],
    "vecmat": [("k", "kn")],
}
# NumPy has the last two from 2.2.
NAMES = [name for name in CORES if hasattr(np, name)]


def pick(rng, options):
    return options[rng.integers(len(options))]


def small_numbers(rng, shape, dtype=np.float64):
    """Whole numbers, whose sums are exact in any order."""
    values = rng.integers(0 if np.dtype(dtype).kind == "u" else -3, 4, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.integers(-3, 4, shape)
    return np.asarray(values).astype(dtype)


def anywhere(a, rng):
    """Split in any way or replicated, and at times strided or in Fortran order."""
    if a.ndim and rng.random() < 0.2:
        return anywhere(np.repeat(a, 2, -1), rng)[..., ::2]
    if rng.random() < 0.2:
        return anywhere(a.T.copy(), rng).T
    return distribute(a, rng) if rng.random() < 0.8 else a.copy()


def random_operands(rng, name):
    sizes = {letter: pick(rng, [0, 1, 1, 2, 3, 5, 8, 9, 13, 40]) for letter in "mkn"}
    stack = [pick(rng, [0, 1, 2, 3, 3, 7]) for _ in range(pick(rng, [0, 0, 1, 2]))]
    dtypes = [pick(rng, NUMBERS + [np.float64] * 14), pick(rng, NUMBERS)]
    dtypes[1] = pick(rng, [dtypes[0], *dtypes])
    operands = []
    for core, dtype in zip(pick(rng, CORES[name]), dtypes, strict=True):
        loop = [n if rng.random() < 0.8 else 1 for n in stack[pick(rng, [0, 0, 1]) :]]
        shape = ([] if name == "matmul" and core == "k" else loop) + [sizes[c] for c in core]

        operands.append(small_numbers(rng, shape, dtype))
    return operands


@pytest.mark.parametrize("name", NAMES)
def test_any_shapes_dtypes_and_splits_give_numpys_result(name):
    rng = np.random.default_rng(1)
    for case in range(180 if name == "matmul" else 60):
        a, b = random_operands(rng, name)
        expected = getattr(np, name)(a, b)
        ours, operands = getattr(rw, name), (anywhere(a, rng), anywhere(b, rng))
        note = (case, a.shape, b.shape, [getattr(x, "split", None) for x in operands])
        assert_close(ours(*operands), expected, note, ulps=0)
        dtype = pick(rng, [expected.dtype, expected.dtype, complex])
        out = anywhere(np.ones(expected.shape, dtype), rng)
        assert ours(*operands, out=out) is out
        assert_close(out, np.asarray(expected, dtype), note, ulps=0)


def pairwise(terms):
    """The documented tree, over the last axis."""
    while terms.shape[-1] > 1:
        even = terms.shape[-1] // 2 * 2
        pairs = terms[..., 0:even:2] + terms[..., 1:even:2]
        terms = np.concatenate([pairs, terms[..., even:]], -1)
    return 0 + terms[..., 0]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("rows", "length"), [(70, 3), (45, 77), (3, 2500), (2, 40_001)])
def test_sums_follow_the_fixed_tree_in_every_layout(dtype, rows, length):
    rng = np.random.default_rng(2)
    a, x = random_array(rng, (rows, length), dtype), random_array(rng, length, dtype)
    expected = pairwise(a * x)
    for matrix in (a, *layouts(a), a.T.copy().T, *(m.T for m in layouts(a.T.copy()))):
        vector = anywhere(x, rng)
        assert_same(rw.matvec(matrix, vector), expected)
        assert_same(rw.vecmat(vector, matrix.T), expected)
    for vector in (x, *layouts(x)):
        assert_same(rw.vecdot(anywhere(a[0], rng), vector), expected[0])


def test_complex_sums_have_the_same_bits_in_every_layout():
    rng = np.random.default_rng(3)
    a, b = random_array(rng, (2, 40, 1100), complex)
    expected = pairwise(rw.multiply(a.conj(), b))
    for split in (a, *layouts(a), a.T.copy().T):
        assert_same(rw.vecdot(split, anywhere(b, rng)), expected)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_which_nan_comes_out_does_not_depend_on_the_layout(dtype):
    rng = np.random.default_rng(10)
    a, x = random_array(rng, (40, 83), dtype), random_array(rng, 83, dtype)
    a[rng.random(a.shape) < 0.02], a[rng.random(a.shape) < 0.02] = np.nan, -np.nan
    expected = rw.add.reduce(rw.multiply(a, x), 1)
    assert 0 < np.isnan(expected).sum() < len(a)
    for matrix in (a, a.T.copy().T, *layouts(a), *(m.T for m in layouts(a.T.copy()))):
        assert whole(rw.matvec(matrix, x)).tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", [np.longdouble, np.clongdouble])
def test_long_doubles_take_any_split(dtype):
    rng = np.random.default_rng(11)
    a, x = small_numbers(rng, (5, 5), dtype), small_numbers(rng, 5, dtype)
    for name in NAMES:
        for cores in CORES[name][-4:]:
            assert_like_numpy(getattr(np, name), [(x, a)[len(c) - 1] for c in cores], rng)
    assert_like_numpy(np.vecdot, (a, a), rng, axis=0)
    assert_like_numpy(np.vecdot, (a, x[:1]), rng)
    long = rw.ones(2**23 // a.itemsize + 1, dtype)
    assert long @ long == long.size


def test_corner_values_are_numpys():
    half = rw.asarray(np.array([2048, 1, 1], "f2"))
    assert_same(half @ np.ones(3, "f2"), np.float16(2050))
    assert_same(rw.asarray([-0.0, -0.0]) @ np.ones(2), np.float64(0))
    assert_same(rw.asarray(np.full(3, 100, "i1")) @ np.full(3, 3, "i1"), np.int8(-124))
    assert_same(rw.asarray([True, True]) @ np.array([True, True]), np.True_)
    assert_same(rw.asarray([1, np.nan, 2]) @ np.zeros(3), np.float64("nan"))
    assert_same(np.vecdot(rw.asarray([1j, 2]), [1j, 1j]), np.complex128(1 + 2j))
    assert_same(rw.asarray([1j, 2]) @ [1j, 1j], np.complex128(-1 + 2j))


def test_an_overflow_on_one_rank_raises_on_all():
    for big in ([1, 1, 1e308, 1e308], [1e308, 1, 1, 1e308]):
        with np.errstate(over="raise"), pytest.raises(FloatingPointError, match="vecdot"):
            np.vecdot(rw.asarray(big), np.ones(4))


def split_of(x):
    return getattr(x, "split", None)


@pytest.mark.parametrize(
    ("a_shape", "b_shape", "expected"),
    [
        # The result's split axis for each of: replicated, rows and columns of `a`, then of `b`.
        ((8, 8), (8, 8), [None, 0, 1, 0, 0, 0, 0, 0, 1]),
        ((4, 20), (20, 4), [None, None, 1, 0, 0, 0, None, None, None]),
        ((20, 4), (4, 5), [None, 0, 1, 0, 0, 0, 0, 0, 1]),
        ((4, 4), (4, 20), [None, 1, 1, 0, 0, 1, 1, 1, 1]),
        ((8, 8), (8,), [None, None, 0, 0, None, None]),
    ],
)
def test_the_split_axis_follows_from_shapes_and_split_axes(a_shape, b_shape, expected):
    choices = [
        [np.ones(shape), *(rw.ones(shape, split=k) for k in range(len(shape)))]
        for shape in (a_shape, b_shape)
    ]
    assert [split_of(rw.matmul(a, b)) for a, b in itertools.product(*choices)] == expected


@pytest.mark.parametrize("dtype", ["f8", "i4"])
def test_large_matrices_go_by_in_panels(dtype):
    rng = np.random.default_rng(4)
    a, b = small_numbers(rng, (2, 270, 270), dtype)
    expected = (a.astype(float) @ b.astype(float)).astype(dtype)
    for left, right in itertools.product(range(2), repeat=2):
        x, y = distribute(a, rng, split=left), distribute(b, rng, split=right)
        assert_same(x @ y + 0, expected + 0)
    assert_same(np.matmul(x, y, out=y) + 0, expected + 0)


def test_no_rank_holds_a_whole_operand_or_the_whole_product():
    ctx = rw.Context(threads=min(rw.world.threads, 2))  # each has scratch of a fixed size
    x = rw.asarray(np.ones(420_000), ctx=ctx)
    assert x @ x == np.dot(x, np.ones(x.size)) == x.size
    assert ctx.stats()["bytes_peak"] < x.local.nbytes + 400_000
    assert ctx.stats()["bytes_sent"] < 2000
    del x
    a, b = (rw.asarray(np.ones((630, 630)), split=k, ctx=ctx) for k in (0, 1))
    assert whole((a @ b)[:, -1]).tolist() == [630] * 630
    if ctx.size > 2:
        # Three blocks, a panel, and the panel's messages.
        assert ctx.stats()["bytes_peak"] < 5.5 * a.nbytes / ctx.size


def test_a_long_vector_stays_put_beside_a_matrix_of_few_rows():
    ctx = rw.Context()
    a, x = random_array(np.random.default_rng(12), (2, 2, 300_000))
    matrix, vector = rw.asarray(a, ctx=ctx), rw.asarray(x[0], ctx=ctx)
    result = matrix @ vector
    assert result.counts == matrix.counts
    if ctx.rank > 3:
        assert ctx.stats()["bytes_peak"] < 4 * vector.local.nbytes + 400_000
    assert_same(result, pairwise(a * x[0]))


def test_a_broadcast_matrix_multiplies_as_its_copy_does():
    row = np.arange(9.0)[None]
    expected = np.repeat(row, 9, 0) @ np.repeat(row, 9, 0)
    for x, y in itertools.product([row, *layouts(row)], repeat=2):
        assert_same(rw.matmul(np.broadcast_to(x, (9, 9)), np.broadcast_to(y, (9, 9))), expected)


def test_fields_of_packed_records_are_operands_and_outputs():
    records = np.zeros(4, [("flag", "u1"), ("a", "f8", (8,)), ("total", "f8")])
    records["a"] = np.arange(32).reshape(4, 8)
    for x in layouts(records):
        # Agreements must stay in step, though only some ranks have unaligned rows to copy.
        with np.errstate(all="raise"):
            np.vecdot(x["a"], x["a"], out=x["total"])
        assert_same(x["total"], np.vecdot(records["a"], records["a"]))
        assert_same(x["a"] @ x["a"].T, records["a"] @ records["a"].T)


def test_out_may_overlap_the_operands():
    rng = np.random.default_rng(5)
    a, v = small_numbers(rng, (9, 9)), small_numbers(rng, 9)
    for x in layouts(a):
        y = anywhere(v, rng)
        assert_close(np.matmul(x, y, out=y), a @ v, ulps=0)
        same = x
        x @= x
        assert x is same
        assert_close(x, a @ a, ulps=0)
        np.vecdot(x, x, out=x[:, 0])
        assert_close(x[:, 0], np.vecdot(a @ a, a @ a), ulps=0)


def outcome(function, *args, **keywords):
    try:
        return function(*args, **keywords)
    except (TypeError, ValueError) as error:
        return next(
            k for k in (np.exceptions.AxisError, TypeError, ValueError) if isinstance(error, k)
        )


def assert_like_numpy(function, arrays, rng, *args, ulps=0, **keywords):
    expected = outcome(function, *arrays, *args, **keywords)
    split = [distribute(a, rng) for a in arrays]
    got = outcome(function, *split, *args, **keywords)
    note = (function.__name__, [np.shape(a) for a in arrays], args, keywords)
    if isinstance(expected, type) or isinstance(got, type):
        assert got is expected, note
    else:
        assert_close(got, expected, note, ulps=ulps)


@pytest.mark.parametrize("name", NAMES)
def test_axis_axes_and_keepdims_work_and_fail_as_in_numpy(name):
    rng = np.random.default_rng(6)
    cube, square, vector = (small_numbers(rng, (3,) * n, complex) for n in (3, 2, 1))
    pairs = [(cube, cube), (cube, square), (vector, cube), (square, vector)]
    keywords = [
        *({"axis": k} for k in (0, -2, 2, 3)),
        *({"axis": 1, "keepdims": k} for k in (True, 1)),
        {"keepdims": True},
        {"axes": [0, 1]},
        {"axes": [0, (0,), 1], "keepdims": True},
        {"axes": [0, 0], "keepdims": True},
        {"axes": [(1, 0), (0, 1), (2, 0)]},
        {"axes": [(1, 0), 0, 0]},
        {"axes": [0, (2, 0), (0,)]},
        {"axes": [(1, 1), (0, 1), (0, 1)]},
        {"axes": [0, 0, ()]},
        {"axes": [0] * 20},
        {"axes": [0, 0], "axis": 0},
        {"where": True},
        {"dtype": "f8"},
        {"dtype": "c8"},
    ]
    for arrays, given in itertools.product(pairs, keywords):
        assert_like_numpy(getattr(np, name), arrays, rng, **given)
    for arrays in [(square, vector[:2]), (vector, vector[0]), (cube, cube[:2])]:
        assert_like_numpy(getattr(np, name), arrays, rng)
    for given in [{"axis": None}, {"axis": 1.0}, {"axes": (0, 0)}]:
        assert_like_numpy(getattr(np, name), (cube, cube), rng, **given)


def test_bad_outputs_and_methods_are_refused():
    x = rw.ones((4, 4))
    for out in (rw.zeros((4, 1)), rw.zeros((5, 4)), np.broadcast_to(0.0, (4, 4))):
        with pytest.raises(ValueError, match=r"matmul|read-only"):
            np.matmul(x, x, out=out)
    with pytest.raises(ValueError, match="broadcast"):
        np.vecdot(x, x, out=rw.zeros(1))
    with pytest.raises(TypeError, match="cannot cast"):
        np.matmul(x, x, out=rw.zeros((4, 4), int))
    with pytest.raises(ValueError, match="two dimensions"):
        x @= np.ones(4)
    with pytest.raises(TypeError, match="outer"):
        rw.matmul.outer(x, x)
    with pytest.raises(TypeError, match="axis"):
        rw.add(x, x, axis=0)
    assert_same(x, np.ones((4, 4)))


SHAPES = [(), (3,), (4,), (2, 3), (3, 4), (4, 2, 3), (2, 3, 5), (2, 2, 3, 3)]


@pytest.mark.parametrize("function", [np.dot, np.inner, np.vdot])
def test_dot_and_its_relatives_are_numpys(function):
    rng = np.random.default_rng(7)
    for shapes in itertools.product(SHAPES, repeat=2):
        arrays = [small_numbers(rng, shape, pick(rng, ["i1", "f4", "c16"])) for shape in shapes]
        assert_like_numpy(function, arrays, rng)


def test_dot_takes_only_an_exact_out():
    x, out = rw.ones((3, 3)), rw.zeros((3, 3))
    assert x.dot(x, out) is out
    assert_same(out, np.full((3, 3), 3.0))
    for wrong in (rw.zeros((3, 3), "c16"), rw.zeros((2, 3, 3))):
        with pytest.raises(ValueError, match="not acceptable"):
            np.dot(x, x, out=wrong)


def test_dot_gives_a_scalar_for_an_out_of_no_dimensions():
    out = np.zeros(())
    result = np.dot(rw.ones(3), np.ones(3), out=out)
    assert type(result) is np.float64
    assert result == out == 3


@pytest.mark.parametrize("function", [np.dot, np.inner, np.vdot])
def test_time_spans_multiply_as_their_ticks(function):
    rng = np.random.default_rng(13)
    pairs = [("m8[h]", "i1"), ("?", "m8[s]"), ("m8[h]", "m8[s]")]
    for shape, dtypes in itertools.product([(3,), (3, 3), (2, 3, 3)], pairs):
        a, b = (small_numbers(rng, shape, dtype) for dtype in dtypes)
        assert_same(function(distribute(a, rng), anywhere(b, rng)), function(a, b))
    out = rw.zeros(2, "m8[h]")
    assert np.dot(rw.ones((2, 3), "m8[h]"), [1, 2, 3], out=out) is out
    assert_same(out, np.full(2, 6, "m8[h]"))


def test_multi_dot_is_numpys():
    rng = np.random.default_rng(14)
    for count, first, last in itertools.product((2, 3, 5), (0, 1), (2, 1)):
        sides = rng.integers(1, 7, count + 1)
        shapes = list(itertools.pairwise(sides))
        shapes[0], shapes[-1] = shapes[0][first:], shapes[-1][:last]
        chain = [small_numbers(rng, shape) for shape in shapes]
        split = [distribute(a, rng) for a in chain]
        expected = np.linalg.multi_dot(chain)
        assert_close(np.linalg.multi_dot(split), expected, shapes, ulps=0)
        if count > 2:
            out = rw.zeros((1 if first else sides[0], sides[-1] if last == 2 else 1))
            assert_close(np.linalg.multi_dot(split, out=out), expected, shapes, ulps=0)
            assert_close(out, np.reshape(expected, out.shape), shapes, ulps=0)
    x = rw.ones((2, 2))
    with pytest.raises(np.linalg.LinAlgError, match="matrices"):
        np.linalg.multi_dot([x, x[0], x])
    with pytest.raises(ValueError, match="two arrays"):
        np.linalg.multi_dot([x])


def test_multi_dot_takes_the_cheapest_order():
    ctx = rw.Context()
    tall = rw.asarray(np.ones((1000, 2)), ctx=ctx)
    assert_same(np.linalg.multi_dot([tall, tall.T, tall]), np.full((1000, 2), 2000.0))
    assert ctx.stats()["bytes_peak"] < 500_000


def test_tensordot_is_numpys():
    rng = np.random.default_rng(8)
    a, b = small_numbers(rng, (2, 3, 4)), small_numbers(rng, (3, 4, 2))
    for axes in (0, 1, 2, (1, 0), ([2, 0], [1, -1]), ([0, 1, 2], [2, 0, 1]), ([0], [0, 1])):
        assert_like_numpy(np.tensordot, (a, b), rng, axes)
    assert_like_numpy(np.linalg.tensordot, (a, b), rng, axes=2)
    assert_like_numpy(np.linalg.matmul, (b, a[:, :2].T[1:]), rng)
    assert_like_numpy(np.linalg.vecdot, (a, a), rng, axis=1)


@pytest.mark.parametrize("dtype", ["i2", "f4", "c16"])
def test_norms_are_numpys(dtype):
    rng = np.random.default_rng(9)
    a = small_numbers(rng, (3, 4, 5), dtype) + 4
    cases = [(a[0, 0], None), (a[0], None), (a, None), (a, 1), (a, (2, 0)), (a, (1, 1))]
    assert_like_numpy(np.linalg.norm, [a], rng, axis=3)
    orders = [None, "fro", 0, 1, -1, 3, 0.5, np.inf, -np.inf]
    for (x, axis), order in itertools.product(cases, orders):
        keepdims = bool(rng.integers(2))
        assert_like_numpy(np.linalg.norm, [x], rng, order, axis, keepdims, ulps=16)
    assert_like_numpy(np.linalg.vector_norm, [a], rng, axis=(0, 2), ord=3, ulps=16)
    assert_like_numpy(np.linalg.matrix_norm, [a], rng, ord=1, ulps=16)
    assert np.linalg.norm(rw.ones((2, 2)), 2) == np.linalg.norm(np.ones((2, 2)), 2)
