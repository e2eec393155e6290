"""Reshapes, the functions that move axes, and those that join, cut and repeat."""

import functools
import tracemalloc

import numpy as np
import pytest

import rankwise as rw
from parity import check
from support import assert_same, distribute, layouts, random_array

CUBE = np.arange(6 * 4 * 5).reshape(6, 4, 5)


def sent():
    stats = rw.world.stats()
    return stats["agreements"], stats["bytes_sent"]


def random_shape(rng, size):
    """Factors of `size` in any order, some of them 1."""
    shape = []
    for _ in range(rng.integers(4)):
        shape.append(int(rng.choice([n for n in range(1, 13) if size % n == 0])))
        size //= shape[-1]
    shape.append(size)
    return tuple(int(n) for n in rng.permutation(shape))


def random_view(rng, a, x):
    key = tuple(
        [slice(None), slice(None), slice(None, None, -1), slice(1, None, 2), slice(1), slice(0)][
            rng.choice(6, p=[0.4, 0.25, 0.1, 0.1, 0.13, 0.02])
        ]
        for _ in a.shape
    )
    order = rng.permutation(a.ndim) if rng.random() < 0.3 else range(a.ndim)
    return a[key].transpose(order), x[key].transpose(order)


def test_random_reshapes_have_numpys_values_and_never_lose_a_write():
    rng = np.random.default_rng(0)
    outcomes = set()
    for _ in range(120 if rw.world.size <= 4 else 40):
        base, ours = CUBE.copy(), distribute(CUBE, rng, descending=False)
        a, x = random_view(rng, base, ours)
        shape, order = random_shape(rng, a.size), "CCCFA"[rng.integers(5)]
        expected, actual = a.reshape(shape, order=order), x.reshape(shape, order=order)
        assert_same(actual, expected, (a.shape, x.split, shape))
        actual[...] = expected[...] = -1
        outcomes.add("view" if np.shares_memory(base, expected) else "copy")
        assert_same(ours, base, (a.shape, x.split, shape))
    assert outcomes == {"view", "copy"}


def test_a_reshape_that_keeps_the_rows_is_a_view_and_sends_nothing():
    x, y = rw.asarray(CUBE), rw.asarray(CUBE, split=1)
    before = sent()
    flat, wide, folded = x.ravel(), x.reshape(12, -1), y.reshape(2, 3, 20)
    copied = x[:, ::-1].ravel()
    assert sent() == before
    assert (flat.split, wide.split, folded.split) == (0, 0, 2)
    assert flat.counts == copied.counts == tuple(20 * rows for rows in x.counts)
    flat += 1
    wide *= 2
    folded[...] = 7
    copied[...] = 0
    assert_same(x, (CUBE + 1) * 2)
    assert_same(y, np.full_like(CUBE, 7))


def test_ravel_follows_the_order_that_is_asked_for():
    fortran = np.asfortranarray([[1, 2, 3], [4, 5, 6]])
    assert_same(rw.asarray(fortran).ravel(), np.arange(1, 7))
    for split in range(3):
        x = rw.asarray(CUBE, split=split)
        for view in (lambda a: a, lambda a: a.T, lambda a: a.swapaxes(0, 1)[::-1]):
            for order in "CFAK":
                assert_same(np.ravel(view(x), order), view(CUBE).ravel(order), order)
            assert_same(view(x).flatten(), view(CUBE).flatten())


def test_blocks_that_the_user_owns_reshape_too():
    ranks = rw.world.size
    whole = np.arange(ranks * 12).reshape(ranks, 3, 4)
    for view in (lambda a: a, lambda a: a[:, :, ::2], lambda a: a.swapaxes(1, 2)):
        x = rw.from_local(view(whole[rw.world.rank][None]), copy=False)
        assert_same(x.reshape(-1), view(whole).reshape(-1))


@pytest.mark.parametrize("last", [2, 3, 4])
def test_blocks_with_gaps_are_not_taken_for_packed(last):
    whole = np.arange(rw.world.size * 60).reshape(-1, 3, 4, 5)
    x = rw.from_local(whole[rw.world.rank, ..., :last], copy=False)
    plain = whole.reshape(-1, 4, 5)[..., :last]
    for key in (np.s_[...], np.s_[..., ::2], np.s_[:, ::3], np.s_[:, :2]):
        assert_same(x[key].reshape(len(x), -1), plain[key].reshape(len(x), -1))


CALLS = [
    lambda a: np.reshape(a, (-1, 8)),
    lambda a: a[:1, :1, :1].reshape(()),
    lambda a: np.squeeze(a[:1, :, 2:3]),
    lambda a: a[:1, :, 2:3].squeeze(-1),
    lambda a: a[:1, :1, :1].squeeze(),
    lambda a: np.expand_dims(a, (0, -2)),
    lambda a: np.moveaxis(a, [0, 1], [-1, 0]),
    lambda a: np.rollaxis(a, 2, 1),
    lambda a: np.swapaxes(a, 0, -1).mT,
    lambda a: np.transpose(a, (1, 2, 0)),
    lambda a: (np.flip(a), np.flip(a, (0, 2)), np.flipud(a), np.fliplr(a)),
    lambda a: tuple(np.rot90(a, k, (2, 0)) for k in range(4)),
    lambda a: np.broadcast_to(a[:, :1], (2, 6, 3, 5)).reshape(-1),
    lambda a: tuple(np.broadcast_arrays(a[:, :1], np.arange(4)[:, None], 2)),
    lambda a: (*np.atleast_2d(a[:, 0, 0], 3), *np.atleast_3d(a[0], a[:, 0, 0]), np.atleast_1d(a)),
    lambda a: (a.diagonal(), a.diagonal(-2, 2, 0), np.diagonal(a, 1, 1, 2), a.diagonal(9)),
    lambda a: (np.diag(a[0], 1), np.diag(a[:, 0, 0]), np.diag(a[0, 0], -2), np.diag(a[0, 0], 3)),
    lambda a: (np.roll(a, 7), np.roll(a, -2, 0), np.roll(a, (1, 2, 3), (0, 2, 0))),
    lambda a: (np.tile(a, 2), np.tile(a[:2], (2, 3, 1, 2)), np.tile(a, (0, 1))),
    lambda a: (np.repeat(a, 2), a[:2].repeat(3, 0), a.repeat([2], -1), a.repeat(0, 1)),
    lambda a: (*np.array_split(a, 4), *np.split(a, [1, 9], -1), *np.hsplit(a, 2)),
    lambda a: (np.concatenate([a, CUBE[:1], a[::-2]]), np.concatenate([a, 0.5], axis=None)),
    lambda a: (np.stack([a, CUBE * 0.5], 1), np.dstack([a, a]), np.concatenate(a)),
    lambda a: (np.vstack([a[0], a[1, 0]]), np.hstack([a[:, 0, 0], 1]), np.hstack([a, a])),
    lambda a: (np.column_stack([a[:, 0, 0], a[:, 1]]), np.append(a, [1]), np.append(a, a, 2)),
]


@pytest.mark.parametrize("call", CALLS)
def test_shape_functions_give_numpys_results(call):
    rng = np.random.default_rng(1)
    for split in range(3) if rw.world.size <= 4 else [CALLS.index(call) % 3]:
        assert_same(call(distribute(CUBE, rng, split=split)), call(CUBE), split)


@pytest.mark.parametrize(
    "call",
    [
        lambda a: a.reshape(7, -1),
        lambda a: a.reshape(-1, -1),
        lambda a: a.reshape(2**40, 2**40),
        lambda a: a[:0].reshape(0, -1),
        lambda a: a.reshape(-1, order="K"),
        lambda a: a.reshape(1.5),
        lambda a: a.ravel("Z"),
        lambda a: a.squeeze(0),
        lambda a: np.expand_dims(a, 4),
        lambda a: np.moveaxis(a, [0, 0], [1, 2]),
        lambda a: a.swapaxes(0, 3),
        lambda a: a.diagonal(0, 1, -2),
        lambda a: a.diagonal().__iadd__(1),
        lambda a: np.diag(a),
        lambda a: np.roll(a, 1, 3),
        lambda a: np.tile(a, -1),
        lambda a: np.repeat(a, [1, 2], 0),
        lambda a: np.repeat(a, -1),
        lambda a: np.split(a, 4),
        lambda a: np.concatenate([a, a[0]]),
        lambda a: np.concatenate([a, a.T]),
        lambda a: np.concatenate([a, 1]),
        lambda a: np.concatenate([a, a], 3),
        lambda a: np.concatenate([a, a * 0.5], dtype=int),
        lambda a: np.concatenate([a, a], out=a),
        lambda a: np.stack([a, a[1:]]),
    ],
)
def test_bad_arguments_raise_numpys_exceptions(call):
    with pytest.raises((ValueError, TypeError)) as expected:
        call(CUBE.copy())
    with pytest.raises(expected.type):
        call(rw.asarray(CUBE))


def test_joining_promotes_any_dtypes_and_takes_any_number_of_arrays():
    rng = np.random.default_rng(2)
    for codes in (("i1", "u1"), ("f2", "c8"), ("U2", "U5"), ("M8[s]", "M8[ms]"), ("i2", "S1")):
        a, b = (random_array(rng, 5, "u1").astype(code) for code in codes)
        assert_same(np.concatenate([distribute(a, rng), b]), np.concatenate([a, b]), codes)
    many = [np.arange(n % 3) for n in range(80)]
    assert_same(np.concatenate([rw.arange(3), *many]), np.concatenate([np.arange(3), *many]))
    out = rw.zeros(6)
    assert np.concatenate([rw.arange(4), [7, 8]], out=out) is out
    assert_same(out, np.array([0.0, 1, 2, 3, 7, 8]))


def test_joining_beside_the_split_axis_sends_no_data():
    for x in layouts(np.arange(5 * rw.world.size)):
        _, before = sent()
        pairs = np.column_stack([x, x])
        assert sent()[1] == before or max(x.counts) == x.size
        assert_same(pairs[:, 1], x)


def test_a_small_array_repeated_often_is_spread_over_the_ranks():
    for result in (np.tile(rw.arange(1), 70), np.repeat(rw.arange(2), 35)):
        assert max(result.counts) - min(result.counts) <= 1


@pytest.mark.parametrize("counts", [[2, 1, 1, 2, 0, 1], [0, 70, 0, 0, 1, 0], [0] * 6])
def test_repeats_are_spread_over_the_ranks_however_uneven_their_counts(counts):
    rng = np.random.default_rng(3)
    for x in layouts(CUBE[:, :, 0]):
        for given in (counts, distribute(counts, rng)):
            result = np.repeat(x, given, 0)
            assert_same(result, np.repeat(CUBE[:, :, 0], counts, 0))
            assert result.split == x.split
            assert x.split or max(result.counts) - min(result.counts) <= 2
    check(np.repeat, CUBE[:, 0, 0], np.subtract(counts, 1), fails=True)


def test_one_large_count_does_not_pile_the_repeats_on_one_rank():
    ranks = rw.world.size
    counts = np.r_[2**17 * ranks, np.zeros(ranks, int)]
    x = rw.arange(ranks + 1)
    tracemalloc.start()  # which sees NumPy's memory
    np.repeat(x, counts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.5 * 2**17 * x.itemsize


@pytest.mark.parametrize("mode", [0, 1, 2, None, "wrap"])
def test_a_mode_may_be_given_by_its_number(mode):
    places = np.array([3, -2, 0, 11, 1])
    check(lambda a: np.put(a, [7, -2], [40, 50], mode), places, fails=None)
    check(lambda a: np.choose(a, [10, 20, 30], mode=mode), places, fails=None)
    check(lambda a: np.ravel_multi_index((a, a), (3, 4), mode, "f"), places, fails=None)
    check(lambda a: np.ravel_multi_index((a, a), (3, 4), (1, mode), None), places, fails=None)


def test_choices_are_cast_to_the_output_whatever_is_lost():
    check(lambda a: np.choose(a % 2, [a / 2, 7], out=np.zeros_like(a)), CUBE)


def test_a_number_that_the_dtype_cannot_hold_is_not_put():
    for put in (
        lambda a: np.fill_diagonal(a, 300),
        lambda a: np.place(a, a > 2, [300]),
        lambda a: np.putmask(a, a > 2, 300),
        lambda a: a.put(1, 300),
    ):
        check(put, CUBE[0].astype("u1"), fails=True)


def test_a_record_is_true_if_any_part_of_it_is():
    records = np.zeros(6, [("pair", "i4", (2,)), ("inner", [("x", "f8"), ("name", "U2")])])
    records["pair"][1, 1], records["inner"]["x"][3], records["inner"]["name"][4] = 1, 0.5, "a"
    x = distribute(records)
    assert_same(np.nonzero(x), np.nonzero(records))
    assert np.count_nonzero(x) == np.count_nonzero(records)
    assert_same(np.sort(x), np.sort(records))
    x.sort()
    assert_same(x, np.sort(records))


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_a_tap_that_is_not_finite_spoils_only_what_it_reaches(mode):
    for taps in ([1, np.inf], [np.nan, 1, 2, 3], [-np.inf, -np.inf]):
        for function in (np.convolve, np.correlate):
            check(functools.partial(function, mode=mode), np.arange(1.0, 10), taps)


def test_a_roll_along_no_axes_moves_nothing():
    check(lambda a: np.roll(a, 2, ()), CUBE)


def test_cuts_may_be_split():
    check(lambda a: np.split(a, np.flatnonzero(a % 4 == 0)), np.arange(1, 10))


def test_indices_can_be_made_for_a_split_array():
    square = CUBE[:4, :, 0]
    check(lambda a: a[np.ix_(a[:, 0] > 10, [3, 0])], square)
    for function in (np.diag_indices_from, np.tril_indices_from, np.triu_indices_from):
        check(function, square)


def test_a_list_of_split_arrays_can_be_assigned():
    def assign(a):
        a[:2] = [a[5], a[4]]
        a[[3, 2]] = (a[2], CUBE[0])

    check(assign, CUBE)
