"""Reductions and scans against a model of their documented grouping, which knows of no ranks."""

import math

import numpy as np
import pytest

import rankwise as rw
from support import assert_same, distribute, layouts, random_array, random_counts


def tree(ufunc, a):
    """Adjacent pairs along the first axis, level by level; an odd one out moves up as it is."""
    while len(a) > 1:
        pairs = len(a) // 2 * 2
        a = np.concatenate([ufunc(a[0:pairs:2], a[1:pairs:2]), a[pairs:]])
    return a[0]


def model_reduce(ufunc, a, axes, split):
    stages = [axes]
    if split in axes:
        stages = [[axis for axis in axes if axis < split], [axis for axis in axes if axis >= split]]
    for stage in stages:
        shape = [1 if axis in stage else extent for axis, extent in enumerate(a.shape)]
        moved = np.moveaxis(a, stage, range(len(stage)))
        a = tree(ufunc, moved.reshape(-1, *moved.shape[len(stage) :])).reshape(shape)
    return ufunc(a.dtype.type(ufunc.identity), a)


def model_scan(ufunc, a):
    """Along the first axis: blocks of 32 blocks, each carrying the total of those before it."""
    out, block = a.copy(), 1
    while block < len(a):
        for child in range(1, 32):
            firsts = np.arange(child * block, len(a), 32 * block)
            places = (firsts[:, None] + np.arange(block)).ravel()
            places = places[places < len(a)]
            out[places] = ufunc(out[places // block * block - 1], out[places])
        block *= 32
    return out


MILLION = np.random.default_rng(1).standard_normal(10**6) * 1000


def million_in_every_cut():
    for threads in (1, 2):
        ctx = rw.Context(threads=threads)
        yield rw.asarray(MILLION, ctx=ctx)
        counts = random_counts(np.random.default_rng(threads), len(MILLION))
        first = sum(counts[: ctx.rank])
        yield rw.from_local(MILLION[first : first + counts[ctx.rank]], ctx=ctx)


def test_a_million_floats_have_the_same_sum_cumsum_and_sine_however_they_are_cut():
    total, running, sines = tree(np.add, MILLION), model_scan(np.add, MILLION), rw.sin(MILLION)
    for x in million_in_every_cut():
        rows = slice(x.offsets[x.ctx.rank], x.offsets[x.ctx.rank] + len(x.local))
        assert x.sum() == total
        assert x.cumsum().local.tobytes() == running[rows].tobytes()
        assert np.sin(x).local.tobytes() == sines[rows].tobytes()
        assert np.sin(x).sum() == tree(np.add, sines)


def test_a_sum_is_as_close_to_the_exact_one_as_a_pairwise_sum_must_be():
    for values in (MILLION, np.abs(MILLION)):
        bound = 20 * 2.0**-53 * math.fsum(np.abs(values))  # a rounding at each of 20 levels
        assert abs(rw.asarray(values).sum() - math.fsum(values)) <= bound
    exact = math.fsum(np.abs(MILLION))
    assert abs(np.abs(rw.asarray(MILLION)).sum() - exact) <= 2 * math.ulp(exact)


def test_a_running_sum_of_non_negative_numbers_never_decreases():
    rng = np.random.default_rng(2)
    weights = (rng.random(200_000) ** 40).astype(np.float32)
    assert np.all(np.diff(distribute(weights, rng).cumsum().gather()) >= 0)


# Each shape reaches other ways of walking memory: long, short and narrow lines, panels and chunks.
SHAPES = [(70_001,), (3, 20_011), (20_011, 3), (2100, 40), (5, 4500), (300, 330), (33, 7, 290)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("ufunc, dtype", [(np.add, "f4"), (np.multiply, "c16")])
def test_every_walk_gives_the_bits_of_the_model(shape, ufunc, dtype):
    rng = np.random.default_rng(3)
    a = random_array(rng, shape, dtype)
    if ufunc is np.multiply:  # near 1, so that products stay finite
        a = 1 + a / 4096
    ours = getattr(rw, ufunc.__name__)
    subsets = [[axis] for axis in range(a.ndim)] + [[*range(a.ndim)], [0, a.ndim - 1]][: a.ndim - 1]
    scans = [np.moveaxis(model_scan(ours, np.moveaxis(a, k, 0)), 0, k) for k in range(a.ndim)]
    for split in range(a.ndim):
        totals = [model_reduce(ours, a, axes, split) for axes in subsets]
        fortran = distribute(a.T, rng, split=a.ndim - 1 - split).T
        for x in (distribute(a, rng, split=split), fortran):
            for axes, total in zip(subsets, totals):
                for operand in (x, +x):  # stored, and pending
                    assert_same(ufunc.reduce(operand, tuple(axes), keepdims=True), total, axes)
            for axis, scan in enumerate(scans):
                assert_same(ufunc.accumulate(+x if axis % 2 else x, axis), scan, axis)


def test_results_wider_than_a_round_of_lines_are_joined_piece_by_piece():
    a = np.random.default_rng(4).integers(-99, 99, (9, 70_000)).astype("f8")
    for x in list(layouts(a))[:3]:
        assert_same(x.sum(0), a.sum(0))
        assert_same(x.cumsum(0), a.cumsum(0))
        assert_same(np.subtract.reduce(x), np.subtract.reduce(a))
        assert_same(np.subtract.accumulate(x), np.subtract.accumulate(a))


def test_shifted_operands_fold_like_stored_ones():
    a = np.random.default_rng(5).standard_normal((3000, 7))
    for x in layouts(a):
        for axis in (0, 1):
            stored = (x[2:, 1:] - x[:-2, :-1]).copy()
            stored.local  # noqa: B018
            assert_same((x[2:, 1:] - x[:-2, :-1]).sum(axis), stored.sum(axis))
            assert_same((x[2:, 1:] - x[:-2, :-1]).cumsum(axis), stored.cumsum(axis))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_sums_of_products_have_the_bits_and_warnings_of_their_stored_terms(dtype):
    a, b = np.random.default_rng(6).standard_normal((2, 150_001)).astype(dtype)
    forms = [lambda x, y: x * y, lambda x, y: x * x, lambda x, y: x * 3, lambda x, y: 3 * x]
    forms += [lambda x, y: (x - y) ** 2, lambda x, y: (d := x - 0.25) * d, lambda x, y: (x - y) * x]
    forms += [lambda x, y: x[1:] * y[:-1], lambda x, y: (x + y) ** 2, lambda x, y: x[::2] * y[::2]]
    x, y = rw.asarray(a), rw.asarray(b)
    for number, form in enumerate(forms):
        assert_same(form(x, y).sum(), tree(np.add, form(a, b)), number)
    x[...] = np.finfo(dtype).max
    with pytest.warns(RuntimeWarning, match="overflow encountered in multiply"):
        assert (x * x).sum() == np.inf
