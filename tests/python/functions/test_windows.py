"""Sliding windows, `as_strided` and `map_overlap`. None of them gathers."""

import functools

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import rankwise as rw
import rankwise.numpy as rnp
from support import assert_close, assert_same, distribute, fuses, layouts, several_ranks

M = np.random.default_rng(0).random((9, 7))
V = np.arange(600.0)


@pytest.fixture(autouse=True)
def no_gathers(gather_limit):
    gather_limit(0)


@pytest.mark.parametrize(
    ("window", "axis"),
    [(3, 0), (1, 0), (9, 0), (6, -1), ((2, 3), None), ((3, 2, 2), (0, 1, 0)), (0, 0)],
)
def test_windows_are_numpys_and_follow_their_source(window, axis):
    for x in layouts(M):
        a = M.copy()
        ours, theirs = (sliding_window_view(b, window, axis) for b in (x, a))
        assert_same(ours, theirs)
        assert not ours.flags.writeable
        for b in (x, a):
            b[4] = -1
            b *= 2
        assert_same(ours, theirs)
        assert_close(ours.sum(axis=-1), theirs.sum(axis=-1), atol=1e-14)
        assert_same(ours[::-2].ravel(), theirs[::-2].ravel())


def test_bad_windows_raise_numpys_errors():
    for args in ((10, 0), (3,), (-1, 0), ((2, 2), 0), (2, 2)):
        with pytest.raises(ValueError) as theirs:
            sliding_window_view(M, *args)
        with pytest.raises(theirs.type, match=str(theirs.value)[:25]):
            sliding_window_view(rw.asarray(M), *args)


def test_windows_keep_the_dtype_and_outlive_their_source():
    for dtype in (">i2", "U3", "i1,f8"):
        a = V[:20].astype(dtype)
        windows = sliding_window_view(rw.asarray(a)[::-1], 4)
        rw.sync()
        assert_same(windows, sliding_window_view(a[::-1], 4))


def test_windows_of_windows_and_their_reshapes():
    x, a = rw.asarray(V[:27]), V[:27].copy()
    ours, theirs = (
        (sliding_window_view(w, 2, axis=0), w.reshape(4, 6, 4))
        for w in (sliding_window_view(x, 4), sliding_window_view(a, 4))
    )
    x[13] = a[13] = -1
    assert_same(ours, theirs)


@pytest.mark.parametrize("keeps_source", [True, False])
def test_a_write_to_one_window_reaches_the_source_and_the_other_windows(keeps_source):
    for x in layouts(V):
        a = V.copy()
        ours, theirs = (sliding_window_view(b, 5, writeable=True) for b in (x, a))
        edge = min(max(x.offsets), 590)
        x = x if keeps_source else None
        for step, key in enumerate([edge - 1, (edge, 0), np.s_[:, 4], np.s_[::5], np.s_[3, 1:]]):
            ours[key] += step + 0.5
            theirs[key] += step + 0.5
            assert_same(ours, theirs, key)
        if keeps_source:
            assert_same(x, a)
        with pytest.raises(ValueError, match="overlap"):
            ours += 1
        assert_same(ours, theirs)


def test_a_stencil_may_write_the_array_that_its_windows_read():
    x, a = rw.arange(30_000.0) % 7, np.arange(30_000.0) % 7
    for b in (x, a):
        windows = sliding_window_view(b, 3)
        for _ in range(3):
            b[1:-1] = windows.max(axis=-1) - windows[:, 0]
            b[2:] = windows[:, 1]
    assert_same(x, a)


def peak_of(action):
    """The most bytes of a rank, for `action(x)`, in blocks of `x`."""
    with rw.Context() as ctx:
        x = rw.arange(40_000.0 * ctx.size, ctx=ctx).redistribute()
        action(x).max()
        return ctx.stats()["bytes_peak"] / x.local.nbytes


@pytest.mark.parametrize("reduce", [np.sum, np.mean, np.max, np.argmin, np.any])
def test_a_reduction_of_windows_stores_none_of_them(reduce):
    assert peak_of(lambda x: reduce(sliding_window_view(x, 100), axis=-1)) < 8
    a = np.random.default_rng(1).random(5000)
    ours, theirs = (reduce(sliding_window_view(b, 100), axis=-1) for b in (rw.asarray(a), a))
    assert_close(ours, theirs)


@fuses
@pytest.mark.parametrize(
    "reduce", [lambda w: w.std(axis=-1), lambda w: np.nanmean(w, -1), lambda w: w @ np.ones(100)]
)
def test_nor_does_what_feeds_the_reduction(reduce):
    assert peak_of(lambda x: reduce(sliding_window_view(x, 100))) < 12


def test_long_windows_take_no_more_memory_than_their_source():
    windows = sliding_window_view(rw.arange(400000.0), 200000)  # 320 GB
    assert windows[-1, -1] == 399999


STRIDED = [
    (lambda a: a, None, None),
    (lambda a: a, (5, 12), None),
    (lambda a: a, (7,), (64,)),
    (lambda a: a, (7, 3, 5), (56, 56, 8)),
    (lambda a: a, (12, 8), (40, 8)),
    (lambda a: a, (3, 0), (8, 8)),
    (lambda a: a, (4, 3), (0, 24)),
    (lambda a: a, (6, 2), (12, 4)),
    (lambda a: a[:, 6], (7,), (48,)),
    (lambda a: a[::-2, 1], (2, 3), (-112, -112)),
    (lambda a: a[1:, ::2], (3, 2, 2), (112, 56, 16)),
    (lambda a: a.T, (10, 3), (16, 8)),
]


@pytest.mark.parametrize(("take", "shape", "strides"), STRIDED)
def test_as_strided_is_numpys_view(take, shape, strides):
    whole = np.arange(63).reshape(9, 7)
    for x in layouts(whole):
        x, a = x.copy(), whole.copy()
        ours, theirs = (as_strided(take(b), shape, strides) for b in (x, a))
        assert isinstance(ours, rw.Array)
        x += 1
        a += 1
        assert_same(ours, theirs)
        if theirs.size:
            last = (-1,) * theirs.ndim
            ours[last] = theirs[last] = -5
            assert_same((x, ours), (a, theirs))


def test_as_strided_stays_within_the_array():
    x = rw.asarray(M)
    for view, strides in ((x, (256,)), (x[1], (-32,)), (x, (2**62,))):
        with pytest.raises(ValueError, match="outside"):
            as_strided(view, (3,), strides)
    assert not as_strided(x, writeable=False).flags.writeable
    assert as_strided(x[1], (), ()) == M[1, 0]
    assert_same(rnp.lib.stride_tricks.as_strided(x, (7,), (64,)), M.diagonal())


def test_xarray_rolls_a_split_array():
    xr = pytest.importorskip("xarray")
    a = np.random.default_rng(2).random((40, 3))
    a[7, 1] = np.nan
    for x in layouts(a):
        for name in ("mean", "max", "std", "count", "sum"):
            ours, theirs = (
                getattr(xr.DataArray(b, dims=("t", "s")).rolling(t=5, center=True), name)().data
                for b in (x, a)
            )
            assert isinstance(ours, rw.Array)
            assert_close(ours, theirs, name, ulps=64)


def test_map_overlap_gives_the_serial_result_of_ndimage():
    ndimage = pytest.importorskip("scipy.ndimage")
    a = np.random.default_rng(3).random((11, 13))
    cases = [
        (functools.partial(ndimage.gaussian_filter, sigma=1.5), 6),
        (functools.partial(ndimage.median_filter, size=(3, 5), mode="mirror"), (1, 2)),
        (functools.partial(ndimage.maximum_filter, size=4, mode="constant"), {0: (2, 1), -1: 2}),
        (lambda b: ndimage.binary_dilation(b > 0.9, iterations=3), 3),
        (lambda b: np.stack(np.gradient(b), axis=-1), 1),
        (functools.partial(ndimage.gaussian_filter, sigma=9), 36),
    ]
    for x in layouts(a):
        for function, depth in cases:
            assert_same(rw.map_overlap(function, x, depth), function(a))
    assert_same(rw.map_overlap(cases[0][0], a, 6), cases[0][0](a))


def test_map_overlap_gives_a_copy_and_never_an_empty_block_of_a_full_array():
    def spoil(block):
        block += block.max() * 0
        block[...] = 1
        return block.astype("i2")

    x = distribute(V[:2], counts=[0] * (rw.world.size - 1) + [2])
    assert_same(rw.map_overlap(spoil, x, 1), np.ones(2, "i2"))
    assert_same(x, V[:2])
    assert_same(rw.map_overlap(np.isnan, rw.zeros((0, 3)), 1), np.zeros((0, 3), bool))


def test_what_the_function_of_map_overlap_makes_is_not_split(split_from):
    def smooth(block):
        result = rnp.zeros(block.shape)
        result[1:-1] = rnp.array(block)[2:] + block[:-2]
        return result

    expected = smooth(V)
    split_from(4)
    for x in layouts(V):
        assert_same(rw.map_overlap(smooth, x, 1), expected)
    assert isinstance(rnp.zeros(4), rw.Array)


def test_map_overlap_raises_on_every_rank():
    x = rw.asarray(M)
    for function, depth, message in (
        (np.sin, -1, "negative"),
        (np.sin, (1, 1, 1), "3 entries"),
        (lambda b: b[1:], 1, "keep the length"),
        (np.sum, 1, "keep the length"),
    ):
        with pytest.raises(ValueError, match=message):
            rw.map_overlap(function, x, depth)
    with pytest.raises(ZeroDivisionError):
        rw.map_overlap(lambda b: b * (1 / rw.world.rank), x, 1)


@several_ranks
def test_windows_send_only_their_halos():
    x = rw.arange(100_000.0)
    before = rw.world.stats()["bytes_sent"]
    sliding_window_view(x, 9).mean(axis=-1)
    rw.map_overlap(np.sin, x, 4)
    assert rw.world.stats()["bytes_sent"] - before < 2000


@pytest.mark.parametrize("width", [11, 32, 77])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_sums_of_windows_have_the_bits_of_sums_of_their_copies(width, dtype):
    a = np.random.default_rng(0).standard_normal(20_000).astype(dtype)
    a[[700, 9000]] = np.nan, np.inf
    copies = rw.asarray(np.lib.stride_tricks.sliding_window_view(2 * a, width).copy())
    windows = np.lib.stride_tricks.sliding_window_view(2 * rw.asarray(a), width)
    assert windows.sum(axis=1).gather().tobytes() == copies.sum(axis=1).gather().tobytes()
