"""The order of axes in memory is NumPy's, since it decides which reshapes are views."""

import copy
import itertools

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy as rnp
from rankwise import _core
from support import assert_close, assert_same, distribute

A = np.random.default_rng(0).random((4, 5, 6))
CALLS = {
    "copy": lambda np, a: a.copy(),
    "copy in an order": lambda np, a: [a.copy(order) for order in "CFAK"],
    "the copy module": lambda np, a: [copy.copy(a), copy.deepcopy(a), np.copy(a)],
    "astype": lambda np, a: [a.astype("f4", order) for order in "CFAK"],
    "like": lambda np, a: [np.zeros_like(a, order=order) for order in "CFAK"],
    "array": lambda np, a: [np.array(a), np.array(a, order="F"), np.asarray(a, order="C")],
    "contiguous": lambda np, a: [np.ascontiguousarray(a), np.asfortranarray(a)],
    "sort": lambda np, a: [f(a, k) for f in (np.sort, np.argsort) for k in range(3)],
}


def assert_laid_out_alike(actual, expected):
    for x, a in zip(actual, expected) if isinstance(expected, list) else [(actual, expected)]:
        assert _core.whole_strides(x) == a.strides
        assert_same(x, a)


@pytest.mark.parametrize("name", CALLS)
def test_a_copy_has_numpys_strides(name):
    x = distribute(A, split=1, descending=True).copy()
    for view in (lambda a: a, lambda a: a.T, lambda a: a.transpose(1, 2, 0)[::2]):
        assert_laid_out_alike(CALLS[name](rnp, view(x)), CALLS[name](np, view(A)))


def test_new_arrays_can_be_in_fortran_order(split_from):
    split_from(10)
    for make in (
        lambda np: np.zeros((4, 5), order="F"),
        lambda np: np.full((4, 5), 2, order="F"),
        lambda np: np.eye(4, 5, order="F"),
        lambda np: np.array(A.T),
    ):
        assert_laid_out_alike(make(rnp), make(np))
        assert_same(make(rnp).ravel("K"), make(np).ravel("K"))


def test_a_write_through_the_ravel_of_a_copy_arrives():
    x = rw.zeros((3, 8), split=1).T.copy()
    x.ravel()[4] = 1
    assert x[1, 1] == 1
    assert x.local.flags.c_contiguous


def test_a_copy_keeps_the_blocks_and_the_split_axis():
    for shape in ((1, 1, 3, 2), (3, 9, 2)):
        x = distribute(np.zeros(shape[::-1]), np.random.default_rng(1), split=-2).T
        y = x.copy()
        assert (y.split, y.counts, y.offsets) == (1, x.counts, x.offsets)


def test_a_contiguous_array_is_a_copy_only_where_numpys_is():
    x = rw.zeros(8)
    rnp.ascontiguousarray(x[::2])[0] = 1
    rnp.ascontiguousarray(x[2:])[0] = 2
    assert_same(x[:3], np.array([0.0, 0, 2]))
    with pytest.raises(ValueError, match="avoid copy"):
        rnp.asarray(x[::2], order="C", copy=False)


PAIRS = np.array([[0, 1, 2], [2, 1, 0]])
RESULTS = {
    "ufuncs": lambda a, c: [a + 1, a * a[0], a + c, c + a, a[:1] + a[:, :1], np.where(c, a, a)],
    "casts": lambda a, c: [a.astype("f4"), a.astype("U3"), a.astype(">f8"), a.byteswap(), a.imag],
    "like": lambda a, c: [np.zeros_like(a, shape=(2, 3, 4), order=order) for order in "CFAK"],
    "index arrays": lambda a, c: [a[[0, 1]], a[:, [0, 2]], a[[0, 1], :, [1, 2]], a[:, PAIRS.T]],
    "single elements": lambda a, c: [a[PAIRS.T, PAIRS.T, 0], a[0][PAIRS, PAIRS], a[np.array(1)]],
    "masks": lambda a, c: [a[:, c[0, :, 0] >= 0], a[:, c[0] > 0.1], a[c[..., 0] >= 0]],
    "take": lambda a, c: [a.take([0, 1], 1), a.take(1, 1), a.compress([1, 0, 1], 1)],
    "joins": lambda a, c: [np.hstack([a, a]), np.vstack([a, c]), np.stack([a, a], 2)],
    "edits": lambda a, c: [np.delete(a, 1, 1), np.delete(a, [0, 2], 1), np.insert(a, 1, 0, 1)],
    "repeats": lambda a, c: [np.roll(a, 1, 1), np.tile(a, 1), np.tile(a, 2), np.pad(a, 1)],
    "folds": lambda a, c: [a.sum(0), a.max(2), a.cumsum(1), np.add.reduceat(a, [0, 2], 1)],
    "positions": lambda a, c: [a.argmax(0), a.argmin(1), np.nanargmax(a, 2), np.argwhere(a)],
    "statistics": lambda a, c: [np.median(a, 1), np.percentile(a, [10, 50], 1), a.std(1)],
    "choices": lambda a, c: [np.select([c > 0], [a]), (a > 0).choose(a, a), a.round(1)],
    "transforms": lambda a, c: [np.fft.fft(a), np.fft.rfft2(a), np.unique(a, axis=1)],
    "products": lambda a, c: [np.inner(a, a), np.cross(a[:3], c[:3], axis=0)],
    "matrices": lambda a, c: [a @ a.mT, a[0] @ a[0].T, np.vecdot(a, a), a[:, None] @ a.mT],
    "indices": lambda a, c: [*np.nonzero(a), np.flatnonzero(a), np.iscomplex(a)],
    "unravel": lambda a, c: np.unravel_index((a * 12).astype(int), (3, 4)),
    "nans": lambda a, c: [f(a, 1) for f in (np.nansum, np.nancumsum, np.nanmean, np.nanstd)],
    "other nans": lambda a, c: [np.nan_to_num(a), np.nanmedian(a, 1), np.nanmedian(a, 0)],
    "nan quantiles": lambda a, c: [np.nanquantile(a, q, 1) for q in (0.3, [0.1, 0.5])],
    "lanes": lambda a, c: [np.apply_along_axis(np.cumsum, 1, a)],
}
VIEWS = [
    lambda a: a,
    lambda a: a.T,
    lambda a: a.transpose(1, 2, 0),
    lambda a: a.T[::-1, :4],
    lambda a: np.broadcast_to(a[:1], a.shape),
]


def strides_that_matter(a):
    strides = _core.whole_strides(a) if isinstance(a, rw.Array) else a.strides
    return [stride for stride, length in zip(strides, a.shape) if length > 1]


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_lies_in_memory_as_numpys(name):
    for split, view in itertools.product(range(3), VIEWS):
        a, x = view(A), view(rw.asarray(A, split=split))
        pairs = zip(RESULTS[name](x, x.copy()), RESULTS[name](a, a.copy()))
        for place, (actual, expected) in enumerate(pairs):
            note = place, split, a.strides
            assert strides_that_matter(actual) == strides_that_matter(expected), note
            assert_close(actual, expected, note, atol=1e-12)


def test_a_split_array_keeps_the_order_of_the_numpy_array():
    for axes, split in itertools.product(itertools.permutations(range(3)), (0, 1, -1)):
        x = rw.asarray(A.transpose(axes), split=split)
        assert x.split == split % 3
        assert_laid_out_alike(x, A.transpose(axes))


def test_the_ravel_of_chosen_columns_is_a_copy():
    y = rw.zeros((5, 4))[:, [0, 2]]
    y.ravel()[0] = 99
    assert not y.any()


def random_step(rng, shape):
    """A function of one array of this shape."""
    ndim, size = len(shape), int(np.prod(shape))
    axis, order = int(rng.integers(ndim)), str(rng.choice(list("CFAK")))
    before, axes = (slice(None),) * axis, rng.permutation(ndim).tolist()
    picks, step = rng.integers(shape[axis], size=3), int(rng.choice([-1, 2]))
    factor = int(rng.choice([n for n in range(1, shape[axis] + 1) if shape[axis] % n == 0]))
    steps = [
        lambda a: a.transpose(axes),
        lambda a: a[(*before, slice(None, None, step))],
        lambda a: a[(*before, picks)],
        lambda a: a.take(picks, axis),
        lambda a: a.ravel(order),
        lambda a: a.reshape(size // factor, factor, order=order.replace("K", "C")),
        lambda a: a.reshape(*shape[:axis], factor, -1, *shape[axis + 1 :]) if ndim < 4 else a,
        lambda a: a.copy(order),
        lambda a: a.astype(a.dtype, order, copy=False),
        lambda a: a + 1,
        lambda a: a + a.copy(order),
        lambda a: a.max(axis, keepdims=True),
        lambda a: a.cumsum(axis),
        lambda a: np.concatenate([a, a.copy(order)], axis),
        lambda a: np.roll(a, 1, axis),
    ]
    return steps[rng.integers(len(steps))]


@pytest.mark.parametrize("seed", range(4))
def test_a_write_reaches_the_arrays_that_it_reaches_in_numpy(seed):
    rng = np.random.default_rng(seed)
    for trial in range(40):
        theirs = [np.arange(48.0).reshape(4, 2, 6)]
        ours = [distribute(theirs[0], rng, descending=False)]
        for _ in range(5):
            step = random_step(rng, theirs[-1].shape)
            theirs.append(step(theirs[-1]))
            ours.append(step(ours[-1]))
        first = rng.integers(5)
        del ours[:first], theirs[:first]
        target = rng.integers(len(ours))
        ours[target].fill(-1)
        theirs[target].fill(-1)
        for x, a in zip(ours, theirs):
            assert_same(x, a, trial)
