"""The idioms of a time step make no global call unless their data must go far."""

import contextlib
import io
import itertools
import warnings

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import rankwise as rw
import rankwise.numpy
from support import assert_close, assert_same, distribute, launch, several_ranks

pytestmark = pytest.mark.usefixtures("time_limit")

R = np.array([[0.0, 1, 0], [-1, 0, 0.5], [0, 2, 1]])
AXIS = R[1]
KNOTS = np.linspace(0, 1, 7)
ORDER = np.array([1, 2, 0])
ROWS = np.arange(14)


def assigned(a, key, value):
    a = a.copy()
    a[key] = value
    return a


def added(a, key, value):
    a = a.copy()
    a[key] += value
    return a


def changed(a, function, *args):
    a = a.copy()
    function(a, *args)
    return a


def smoothed(x):
    x = x.copy()
    x[1:-1] = sliding_window_view(x, 3).mean(axis=1)
    return x


def corrected(u):
    u = u.copy()
    u += u.reshape(7, 2, 6).mean(axis=1).repeat(2, axis=0)
    return u


def seconds(x):
    return (x * 1000 + 1).astype(int).astype("m8[s]")


def holed(u):
    return np.where((u > 0.6) & (np.arange(6) > 1), np.nan, u)


# Each takes an N x 6 array `u`, an N x 3 array `v` and a vector `x`, whose rows lie alike.
IDIOMS = """
np.vstack([u[0], u, u[-1]])
np.vstack([u[-1], u, u[0]])
np.vstack([u[:1], u, u[-1:]])
np.vstack([np.zeros(6), u, np.ones(6)])
np.vstack([2 * u[0] - u[1], u, 2 * u[-1] - u[-2]])
np.vstack([x, x * x])
np.stack([u[0], u[-1]])
np.concatenate([u[-2:], u, u[:2]])
np.concatenate([u[0][None], u, u[-1][None, :]])
np.concatenate([[0], x, [1]])
np.concatenate([u, v], axis=1)
np.hstack([u[:, :1], u, u[:, -1:]])
np.hstack([0, x, 0])
np.stack([x, -x], axis=1)
np.column_stack([x, v])
np.append(x, 0)
np.append(x[1:], x[:1])
np.append(u, u[-1:], axis=0)
np.insert(x, 0, 1)
np.insert(u, 2, 0, axis=1)
np.delete(u, 2, axis=1)
np.delete(x, 0)
np.delete(u, [0, -1], axis=0)
np.insert(u, [0, 14], 0, axis=0)
np.insert(u, [1, 4], -1, axis=1)
np.delete(u, [1, 4], axis=1)
v[:, [1, 2, 0]]
v[..., ORDER]
v.T[ORDER]
u[:, KNOTS[1:] > 0.4]
u.reshape(-1, 2, 3)[:, [0, 1], [2, 0]]
np.take(u, [5, -1, 0], axis=1)
np.take(u, [7, -9], axis=1, mode="wrap")
np.compress([True, False, True], v, axis=1)
assigned(v, np.s_[:, [1, 0]], 0)
assigned(u, np.s_[:, ORDER], v)
assigned(u, np.s_[:, ORDER], AXIS)
assigned(u, np.s_[:, [0, -1]], u[:, [-2, 1]])
added(u, np.s_[:, ORDER], v)
assigned(u, [0, -1], 0)
assigned(x, [0, -1], 0)
assigned(u, [-1, 3, 0, 3], np.arange(24).reshape(4, 6))
assigned(u, ([[2], [11]], ORDER), R[:2])
assigned(u.T, (ORDER, [13, 0, 7]), AXIS)
assigned(u[1:], np.s_[:, ORDER], v[:-1])
assigned(u, x > 0.5, 0)
assigned(v, x > 0.5, AXIS)
assigned(v, (x > 0.5, 1), -1)
assigned(v.T, np.s_[:, x > 0.5], AXIS[:, None])
assigned(v[1:], x[:-1] > 0.5, 0)
assigned(u, np.arange(len(x)) % 3 == 0, 1)
u[ROWS % 3 > 0]
u[ROWS < 0]
u.T[1:, ROWS > 8]
u[np.add.outer(ROWS, np.arange(6)) % 5 == 0]
added(u, ROWS % 3 > 0, np.arange(6))
added(u, (ROWS > 3, 2), 1)
assigned(x, ROWS % 2 == 0, KNOTS)
assigned(v, ROWS % 2 == 0, u[ROWS < 7, :3])
assigned(u, ROWS > 10, u[0])
x[ROWS[2:]]
x[ROWS // 2]
u[(ROWS + 1) % 14] - u[ROWS - 1]
u[np.r_[13, 0:14, 0]]
u.T[:, np.r_[2:0:-1, 0:14, 12:10:-1]]
u[np.minimum(ROWS + 1, 13), 1:]
np.take(x, range(-2, 16), mode="wrap")
assigned(u, ROWS - 3, u)
assigned(x, np.r_[0:9, 6:1:-1], x)
added(u, np.ix_(ROWS[2:] // 2 * 2, ORDER), 1)
u[np.ix_(ROWS > 3, ORDER)]
u[ROWS[::-1], 1:]
u[ROWS.repeat(2) - 14, np.arange(28) % 6]
u.T[ROWS % 6, ROWS]
u[3, ROWS % 6]
u[[3], ROWS % 6]
np.take(u, 2 * ROWS - 7, axis=0, mode="clip")
added(u, (ROWS[1:], ROWS[1:] % 6), 0.5)
assigned(x, ROWS // 2, x)
assigned(u, (ROWS[:-1], 0), u[ROWS[1:], 1])
u[[-1, 0, 7, 7]]
np.take(x, [-15, 20], mode="wrap")
u.T[[1], [13, 0]]
assigned(u, [0, -1], u[[-2, 1]])
assigned(x, [0, -1], x[[1, -2]])
assigned(x, [1, 0, 1], x[:3])
assigned(u.T, np.s_[:, [3, 12]], u.T[:, 6:7])
added(u, ([2, 12], [1, 4]), 0.5)
assigned(x, 0, 1)
assigned(u, 0, u[1])
v @ R
v @ AXIS
np.matmul(v, R, out=np.empty_like(v))
R @ v.T
np.dot(v, R)
np.dot(v, AXIS)
np.inner(v, R)
np.tensordot(v, R, 1)
np.einsum("ij,kj->ik", v, R)
np.einsum("ij,ij->i", v, v)
np.einsum("ij,ik->ijk", v, u)
np.vecdot(v, v)
u.reshape(-1, 2, 3) @ v[:, :, None]
np.outer(x, AXIS)
np.cross(v, AXIS)
np.cross(v, u[:, :3])
np.linalg.norm(v, axis=1)
u.reshape(-1, 3, 2).mean(axis=2)
u[:, :4].reshape(-1, 2, 2).sum(axis=1)
u.ravel()
u.reshape(7, 2, 3, 2).mean(axis=(1, 3))
u[1:-1, 1:-1].reshape(6, 2, 2, 2).sum(axis=(1, 3))
u.T.reshape(6, 7, 2).max(axis=2)
u.reshape(7, 12, copy=True)
x.reshape(-1, 2) @ R[:2]
u.T.copy()
u.std(axis=1)
u.argmax(axis=1)
np.average(v, axis=1, weights=ORDER)
np.trapezoid(u, axis=1)
np.cumsum(u, axis=1)
np.maximum.accumulate(u, axis=1)
np.add.reduceat(u, [0, 2, 5], axis=1)
np.sort(u, axis=1)
np.argsort(u, axis=1)
np.lexsort((u, u > 0.5, np.tile([0, 1], (14, 3))))
np.lexsort((u.T, u.T[:, ::-1] > 0.5), axis=0)
np.partition(u, 2, axis=1)[:, 2]
np.diff(u, axis=0)
np.diff(u, axis=1)
np.diff(x, prepend=0)
np.diff(u, axis=0, append=u[:1])
np.gradient(x)
np.gradient(u, 0.1, axis=0)
np.gradient(u, axis=1, edge_order=2)
np.convolve(x, AXIS, "same")
np.repeat(v, 2, axis=1)
np.repeat(v, [1, 0, 2], axis=1)
np.repeat(u, 2, axis=0)
np.tile(v, (1, 2))
np.kron(v, np.ones((1, 2)))
np.flip(u, 1) + u
np.flip(u)
np.interp(x, KNOTS, KNOTS**2)
np.searchsorted(KNOTS, x)
np.digitize(u, KNOTS)
np.polyval(AXIS, x)
np.piecewise(x, [x < 0.3, x > 0.6], [0, 1, 2])
np.select([x < 0.3, x > 0.6], [x, -x], 2)
np.choose((x > 0.5).astype(int), [x, -x], mode="clip")
np.clip(u, 0.2, 0.8)
np.nan_to_num(u)
np.isclose(u, 0.5)
u - u[0]
u.astype(np.float32)
(u * 4).astype(int) ** 2
2 ** (u > 0.5)
np.int64(3) ** (u * 4).astype(np.uint8)
np.median(u, axis=1)
np.percentile(u, [10, 50], axis=1, keepdims=True)
np.nanmedian(holed(u), axis=1)
np.nanquantile(holed(u).T, 0.3, axis=0)
np.nanmean(holed(u), axis=1)
np.nanstd(holed(u), axis=1)
np.nanmax(holed(u), axis=1)
u.var(axis=1, where=np.isfinite(holed(u)))
np.pad(u, ((0, 0), (1, 2)), "median")
np.fft.ifft(np.fft.fft(u) * 2)
np.fft.irfft(np.fft.rfft(u.T, axis=0), axis=0)
np.fft.fft2(u.reshape(-1, 2, 3))
np.linalg.det(u[:, :4].reshape(-1, 2, 2))
np.linalg.slogdet(u[:, :4].reshape(-1, 2, 2)).sign
np.linalg.qr(u.reshape(-1, 3, 2)).R
np.linalg.matrix_power(u[:, :4].reshape(-1, 2, 2), 3)
np.i0(u)
np.linalg.solve(R, u.reshape(-1, 3, 2))
np.choose(x > 0.5, [x, -x])
np.emath.sqrt(x - 0.5 + 0j)
(x.astype(np.longdouble) * 3 + x).astype(float)
np.where(x > 0.5, "S", "IR") == "S"
np.where(x > 0.5, b"S", b"IR") < np.where(x > 0.2, b"A", b"Z")
seconds(x) > np.timedelta64(5, "m")
seconds(x[1:]) / seconds(x[:-1])
seconds(u) // np.timedelta64(1, "m")
(abs(-seconds(x)) % np.timedelta64(1, "m")).astype(int)
np.isnat(np.maximum(seconds(x), seconds(x[::-1])))
changed(u, lambda a: a.flat.__setitem__(np.s_[1::7], 0))
sliding_window_view(x, 5).mean(axis=1)
sliding_window_view(x[::-1], 3)[::2].max(axis=1)
sliding_window_view(np.pad(u, 1, "wrap"), (3, 3)).sum(axis=(2, 3))
sliding_window_view(u.T, 2, axis=1).copy()
np.convolve(np.pad(x, 40), np.linspace(0, 1, 70), "same")
np.unpackbits(np.packbits(u > 0.5, axis=1), axis=1)
rw.take(np.arange(999.0), (u * 5000).astype(int), mode="wrap")
changed(u, np.putmask, u > 0.5, -u)
changed(u, np.putmask, u > 0.5, KNOTS)
changed(u.T, np.putmask, u.T > 0.5, [1, 2, 3, 4, 5])
changed(x, np.putmask, np.arange(14) % 3, np.arange(20))
changed(u, np.place, u > 0.5, -1)
changed(u, np.fill_diagonal, ORDER)
changed(x, np.add.at, [13, 0, -1, 5], [1, 2, 3, 4])
changed(u, np.multiply.at, ([2, 12, 2], [1, 4, 1]), 3)
changed(u[:, ::2], np.negative.at, [11, 1, 8])
changed(u, np.add.at, np.s_[:, [0, 5, 0]], v)
""".strip().splitlines()


def global_calls():
    stats = rw.world.stats()
    return stats["agreements"] + stats["collectives"]


# Each of these calls gives all ranks a length or a verdict that depends on every block.
REDUCTIONS_IN_DISGUISE = {
    "u[u > 0.5]": 1,
    "v[x > 0.5, 1:]": 1,
    "v.T[:, x > 2]": 1,
    "np.nonzero(u > 0.5)[0]": 1,
    "added(u, u > 0.5, 1)": 2,
    "added(v, x > 0.5, AXIS)": 2,
    "added(x, x > 2, 1)": 2,
    "assigned(v, (x > 0.5, 1), x[x > 0.5] ** 2 + u[x > 0.5, 0])": 3,
    "assigned(v, x > 0.5, x[x > 0.5][:, None])": 2,
    "np.take_along_axis(u, np.argsort(u, axis=1), axis=1)": 1,
    "np.take_along_axis(u.T, u.argmax(axis=1)[None], axis=0)": 1,
    "changed(u, np.put_along_axis, (v * 2).astype(int), v, 1)": 1,
    "rw.take(KNOTS, (u * 7).astype(int))": 1,
    "np.linalg.inv(u[:, :4].reshape(-1, 2, 2) + 2 * np.eye(2))": 1,
    "np.linalg.solve(u[:, :4].reshape(-1, 2, 2) + 2 * np.eye(2), v[:, :2, None])": 1,
    "added(u[1:], x[:-1] > 0.5, 1)": 2,
    "np.nanargmax(holed(u), axis=1)": 1,
    "np.average(u, axis=1, weights=u)": 1,
    "np.choose((x * 2).astype(int), [x, -x])": 1,
    "np.ravel_multi_index(np.unravel_index((x * 6).astype(int), (2, 3))[::-1], (3, 2))": 2,
    "assigned(x, 0, x[1])": 1,
    "corrected(u)": 1,  # whether any rank still holds the reshape
    "smoothed(x)": 1,  # whether any rank still holds the windows
}


@pytest.mark.parametrize("idiom", IDIOMS)
def test_an_idiom_makes_no_global_call(idiom):
    check_idiom(idiom, 0)


@pytest.mark.parametrize("idiom", REDUCTIONS_IN_DISGUISE)
def test_a_length_or_a_verdict_takes_one_global_call(idiom):
    check_idiom(idiom, REDUCTIONS_IN_DISGUISE[idiom])


def check_idiom(idiom, calls):
    step = eval(f"lambda u, v, x: {idiom}")
    whole = [np.random.default_rng(0).random((14, *row)) for row in ([6], [3], [])]
    expected = step(*whole)
    uneven = [9, *[0] * (rw.world.size - 2), 5] if rw.world.size > 1 else None
    for counts, descending in itertools.product((None, uneven), (False, True)):
        split = [distribute(a, counts=counts, descending=descending) for a in whole]
        before = global_calls()
        result = step(*split)
        assert global_calls() == before + calls or rw.world.size == 1
        assert_close(result, expected, atol=1e-14)


# Whether NumPy refuses the largest time in these depends on its version.
WITH_TIMES = """
t + np.timedelta64(1, "h")
np.add(t, t, out=t)
np.datetime64("2000-01-01T00:00:00") - -t
t * 3
t * 2.5
t / 0.5
t.astype("m8[ns]")
t.astype("m8[D]")
t > np.timedelta64(1, "ms")
t.view("M8[Y]").astype("M8[D]")
t.view("M8[s]").astype("U19")
""".strip().splitlines()


@pytest.mark.parametrize("call", WITH_TIMES)
def test_a_call_with_times_is_global_only_if_numpy_refuses_some(call):
    call = eval(f"lambda t: {call}")
    usual = np.arange(14).astype("m8[s]")
    extreme = np.r_[np.arange(13), 2**63 - 1].astype("m8[s]")
    t, before = rw.asarray(usual), global_calls()
    result = call(t)
    is_global = global_calls() > before
    assert_same(result, call(usual))
    with np.errstate(all="ignore"):
        try:
            expected = call(extreme.copy())
        except (OverflowError, RuntimeError) as error:
            assert is_global or rw.world.size == 1
            with pytest.raises(type(error)):
                call(rw.asarray(extreme))
        else:
            assert_same(call(rw.asarray(extreme)), expected)
            assert not is_global or np.lib.NumpyVersion(np.__version__) >= "2.5.0"


@pytest.mark.parametrize(("last", "dtype"), [("x", float), ("x", "M8[D]"), ("\xe9", "S4")])
def test_a_text_that_cannot_be_cast_raises_on_every_rank(last, dtype):
    with pytest.raises(ValueError):
        rw.asarray(["2000"] * 13 + [last]).astype(dtype)
    assert rw.arange(5).sum() == 10


def test_a_label_for_each_row_is_read_and_written_where_it_lies():
    a, labels = np.arange(42.0).reshape(14, 3), np.arange(14) % 3
    p, key = rw.asarray(a), (rw.arange(14), rw.asarray(labels))
    before, sent = global_calls(), rw.world.stats()["bytes_sent"]
    p[key] -= 1
    assert global_calls() == before + 2 or rw.world.size == 1
    assert rw.world.stats()["bytes_sent"] == sent
    assert_same(p, added(a, (np.arange(14), labels), -1))
    key[1][-1] = 3
    with pytest.raises(IndexError):
        p[key] = 0
    assert_same(p, added(a, (np.arange(14), labels), -1))


@pytest.mark.parametrize("descending", [False, True])
def test_values_that_lie_as_another_mask_picked_them_still_go_in_order(descending):
    a = np.arange(14.0)
    x = distribute(a, descending=descending)
    first, last = x[x < 5], x[x > 8]
    assert_same(assigned(x, x > 8, first), assigned(a, a > 8, a[:5]))
    assert_same(assigned(x, x < 5, last), assigned(a, a < 5, a[9:]))
    assert_same(assigned(x, x >= 0, x[::-1]), a[::-1])
    assert_same(assigned(x, x < 12, x[x == 3]), assigned(a, a < 12, 3))
    with pytest.raises(ValueError, match=r"shape \(5,\).*shape \(6,\)"):
        x[x < 6] = first
    assert_same(x, a)


@pytest.mark.parametrize("times", [1, 200])
def test_a_reshape_that_came_as_a_halo_acts_as_a_view_however_many_are_made(times):
    def step(u):
        for _ in range(times):
            cells = u.reshape(7, 2, 6)
        before = cells * 1
        u[3:] *= 2
        cells[1:, 1] -= 1
        cells.reshape(2, 42)[1, ::5] = 0
        return before, cells, u

    a = np.arange(84.0).reshape(14, 6)
    assert_same(step(rw.asarray(a)), step(a))


def test_windows_that_came_as_a_halo_follow_their_source_however_many_are_made():
    a = np.arange(14.0)
    x = rw.asarray(a)
    for _ in range(200):
        windows = sliding_window_view(x, 4)
    x[3:] *= 2
    a[3:] *= 2
    assert_same(windows, sliding_window_view(a, 4))


def test_sorted_indices_give_even_blocks_and_a_numpy_mask_leaves_its_picks_in_place():
    x = rw.arange(30)
    assert x[np.arange(12)].counts == rw.empty(12).counts
    assert x[np.arange(30) < 12].counts == x[x < 12].counts


@pytest.mark.parametrize("run", [1, 15, 16, 64, 1000, 5000])
def test_a_mask_of_long_or_short_runs_picks_the_same(run):
    a = np.arange(30_000.0)
    mask = (np.random.default_rng(run).random(len(a) // run + 1) > 0.4).repeat(run)[: len(a)]
    x, m = rw.asarray(a), rw.asarray(mask)
    assert_same(x[m], a[mask])
    assert_same(added(x, m, 0.5), added(a, mask, 0.5))
    assert_same(added(x[:, None] * AXIS, m, AXIS), added(a[:, None] * AXIS, mask, AXIS))


def test_counts_that_an_agreement_cannot_carry_are_gathered():
    most = 2 ** min(63 // rw.world.size, 21)
    for count in (most - 1, most):
        mask = rw.zeros(rw.world.size * most, bool)
        mask[0] = mask[-count:] = True
        assert len(mask[mask]) == count + (len(mask) > count)


DRAWS = """
normal(1, 2, (14, 3))
random((14, 3))
integers(0, 5, (14, 3))
poisson(3.0, (14, 3))
choice([-1, 1], (14, 3))
exponential([1, 2, 3], (14, 3))
integers(0, np.arange(1, 15)[:, None], (14, 3))
normal(v, 0.5)
normal(v[:, :1], 0.5, (14, 3))
""".strip().splitlines()


@pytest.mark.parametrize("draw", DRAWS)
def test_a_draw_makes_no_global_call(draw, split_from):
    call = eval(f"lambda rng, v: rng.{draw}")
    a = np.arange(42.0).reshape(14, 3)
    split_from(20)
    v, generators = rw.asarray(a), [rw.random.default_rng(1), rankwise.numpy.random.default_rng(1)]
    generators[0].random(14)  # its first draw is global
    before = global_calls()
    ours, numpys = (call(rng, v) for rng in generators)
    assert global_calls() == before or rw.world.size == 1
    assert isinstance(ours, rw.Array) and isinstance(numpys, rw.Array)
    assert_same(numpys, call(np.random.default_rng(1), a))


def test_split_deviations_are_checked_by_one_global_call_and_never_gathered():
    a = np.arange(42.0).reshape(14, 3)
    v, rng = rw.asarray(a), rankwise.numpy.random.default_rng(1)
    with pytest.raises(ValueError, match="scale < 0"):
        rng.normal(0, np.where(v == 41, -0.0, v))
    before, sent = global_calls(), rw.world.stats()["bytes_sent"]
    drawn = rng.normal(AXIS, v)
    assert global_calls() == before + 1 or rw.world.size == 1
    assert rw.world.stats()["bytes_sent"] == sent
    assert_same(drawn, np.random.default_rng(1).normal(AXIS, a))


def test_a_bad_value_in_what_every_rank_has_is_an_error_on_ranks_that_need_none_of_it():
    rng, last_is_bad = rw.random.default_rng(0), np.r_[np.ones(13, int), -1]
    rng.random(14)
    with pytest.raises(ValueError, match="scale < 0"):
        rng.exponential(last_is_bad)
    with pytest.raises(ValueError, match="low > high"):
        rng.integers(0, last_is_bad, endpoint=True)
    v = distribute(np.ones((5, 3)), counts=[5] + [0] * (rw.world.size - 1))
    with pytest.raises(np.linalg.LinAlgError):
        np.linalg.solve(np.ones((3, 3)), v[:, :, None])
    for key in ([0, 5], np.s_[:, [0, 3]]):
        with pytest.raises(IndexError):
            np.add.at(v, key, 1)
    assert_same(v, np.ones((5, 3)))


@pytest.mark.parametrize("shape", [(40, 7), (2, 40, 7), (7, 40, 2)])
def test_one_matrix_solves_split_sides_with_numpys_bits(shape):
    rng = np.random.default_rng(0)
    a, b = rng.random((40, 40)), rng.random(shape)
    assert_same(np.linalg.solve(a, rw.asarray(b, split=shape.index(7))), np.linalg.solve(a, b))


@pytest.mark.parametrize("chosen", [{"module": "numpy"}, {"message": ".*in r?fft"}])
def test_a_filter_that_raises_only_numpys_own_warning_does_so_on_every_rank(chosen):
    if "module" in chosen and rw._core.controls():
        pytest.skip("the workers know only the filters for the user's line")
    a = np.ones((14, 5))
    a[-1] = np.inf
    with warnings.catch_warnings(), pytest.raises(RuntimeWarning, match="invalid value"):
        warnings.filterwarnings("error", **chosen)
        np.fft.fft(rw.asarray(a))
    assert rw.arange(5).sum() == 10


# Each takes a stack of matrices, whose last overflows.
BY_NUMPYS_CODE = """
np.linalg.det(m)
np.linalg.matrix_power(m, 3)
np.fft.fft(m)
np.median(m, axis=1)
np.i0(m)
np.linalg.matrix_power(1 / m, -3)
""".strip().splitlines()


def overflowing():
    stack = np.tile([[3.0, 2], [2, -3]], (14, 1, 1))
    stack[-1] = [[1.6e308, 1e308], [1e308, -1e307]]
    return stack


def recorded(call, stack):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        call(stack)
    return {str(each.message) for each in seen}


@pytest.mark.parametrize("call", BY_NUMPYS_CODE)
def test_a_warning_of_numpys_own_code_is_handed_to_every_rank(call):
    call = eval(f"lambda m: {call}")
    stack = rw.asarray(overflowing())
    expected = recorded(call, overflowing())
    assert expected and recorded(call, stack) == expected
    log, kinds = io.StringIO(), []
    with np.errstate(all="log", under="ignore", call=log):
        call(stack)
    assert set(log.getvalue().splitlines()) == {f"Warning: {text}" for text in expected}
    with np.errstate(all="call", under="ignore", call=lambda kind, _: kinds.append(kind)):
        call(stack)
    assert set(kinds) == {text.partition(" encountered")[0] for text in expected}
    with np.errstate(over="raise", invalid="ignore"), pytest.raises(FloatingPointError):
        call(stack)
    with warnings.catch_warnings(), pytest.raises(RuntimeWarning):
        warnings.simplefilter("error")
        call(stack)


def test_a_handler_gets_all_the_flags_of_numpys_own_call():
    a, seen = np.ones((14, 8)), []
    a[-1] = 1e308
    for each in (a, rw.asarray(a)):
        with np.errstate(all="call", call=lambda *event: seen[-1].append(event)):
            seen.append([])
            np.fft.fft(each)
    assert seen[0] and sorted(seen[0]) == sorted(seen[1])


@several_ranks
@pytest.mark.parametrize("function", [np.linalg.det, np.linalg.inv, np.fft.fft])
@pytest.mark.parametrize("action", ["error", "always"])
def test_numpys_own_code_takes_one_global_call_to_find_that_no_rank_must_warn(function, action):
    stack = rw.asarray(overflowing()[:-1])
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter(action)
        before = global_calls()
        function(stack)
        assert (global_calls() - before, seen) == (1, [])


@several_ranks
def test_a_singular_matrix_raises_on_every_rank_while_warnings_are_recorded():
    stack = overflowing()
    stack[-1] = 0
    with pytest.raises(np.linalg.LinAlgError):
        recorded(np.linalg.inv, rw.asarray(stack))
    assert rw.arange(5).sum() == 10


def test_a_filter_for_numpys_module_leaves_no_worker_behind():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", module="numpy")
        assert_same(np.fft.fft(rw.ones((14, 2))), np.fft.fft(np.ones((14, 2))))


@pytest.mark.parametrize("function", [np.nanmax, np.nanmean, np.nanvar, np.nanmedian])
def test_a_warning_about_one_row_reaches_every_rank_only_if_it_must(function, monkeypatch):
    a = np.ones((14, 3))
    a[-1] = np.nan
    v, shown = rw.asarray(a), []
    with pytest.warns(RuntimeWarning, match="slice"):
        function(v, axis=1)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(RuntimeWarning, match="slice"):
            function(v, axis=1)
        warnings.simplefilter("always")
        monkeypatch.setattr(warnings, "showwarning", lambda text, *_: shown.append(str(text)))
        before = global_calls()
        function(v, axis=1)
        assert global_calls() == before or rw.world.size == 1
        monkeypatch.undo()
    if not rw._core.controls():  # there a worker's warning comes with a later call
        assert len(shown) == (rw.world.rank == min(14, rw.world.size) - 1)


@pytest.mark.parametrize("order", "CF")
def test_a_reshape_whose_blocks_are_in_place_is_a_view_with_no_global_call(order):
    rows = 4 * rw.world.size
    a = np.arange(rows * 6.0).reshape(rows, 6).copy(order)
    u = rw.asarray(a).copy(order)
    before = global_calls()
    means, flat = u.reshape(-1, 2, 3, 2).mean((1, 3)), u.reshape(-1, 8)
    u.reshape(-1, 2, 6)[:, 1] = -1
    assert global_calls() == before
    assert_same(means, a.reshape(-1, 2, 3, 2).mean((1, 3)))
    expected = a.reshape(-1, 8)
    a.reshape(-1, 2, 6)[:, 1] = -1
    assert_same((u, flat), (a, expected))
    with pytest.raises(ValueError, match="rows of the split axis would move"):
        u.reshape((-1, 2, 6), copy=False)


@pytest.mark.parametrize(
    "key",
    [
        np.s_[:, [0, 3]],
        np.s_[[0, 5]],
        np.s_[[0, 1], [-4, 0]],
        np.s_[[0, 1], [0, 1, 2]],
        np.s_[ROWS // 2],
        np.s_[np.r_[0:5, 0:6]],
        np.s_[np.r_[4:-7:-1]],
        np.s_[ROWS // 3, ROWS // 4],
    ],
)
def test_a_bad_index_is_an_error_on_ranks_without_rows_too_and_nothing_is_written(key):
    v = distribute(np.ones((5, 3)), counts=[5] + [0] * (rw.world.size - 1))
    with pytest.raises(IndexError):
        v[key]
    with pytest.raises(IndexError):
        v[key] = 0
    with pytest.raises(IndexError):
        v[key] = v[:1, 0] + 1
    assert_same(v[1:] + v[:-1], np.full((4, 3), 2.0))


def test_floating_point_errors_that_must_be_raised_still_reach_every_rank():
    a = np.ones((14, 3))
    a[-1] = 1e308
    v = rw.asarray(a)
    with np.errstate(over="raise"):
        with pytest.raises(FloatingPointError):
            v @ (AXIS * 4)
        with pytest.raises(FloatingPointError):
            np.add.reduceat(v, [0], axis=1)
        with pytest.raises(FloatingPointError):
            np.zeros_like(v, np.float32)[:, ORDER] = v
    assert_same(v, a)


# `k` is 1 on one rank, and 0 on the others.
FAULTS = """
v[:, [k, 2]]
v[:, [3 * k]]
k and v[:, ORDER]
assigned(v, np.s_[:, [k]], 0)
assigned(v, np.s_[:, [3 * k]], 0)
assigned(v, [0, -1], k)
assigned(v, [k], 0)
v[[-k, 2]]
v[np.arange(len(v)) > k]
v[np.arange(len(v)) == k]
assigned(v, np.arange(len(v)) == k, v[:1])
v[ROWS // (2 + k)]
v[np.roll(ROWS // 2, k)]
assigned(v, [-k], v[1:2])
assigned(v, v[:, 0] > 0, AXIS + k)
v @ (R + k)
k or v @ R
np.argsort(v, axis=1) if k else np.sort(v, axis=1)
np.sort(-v if k else v, axis=1)
np.searchsorted(KNOTS, v, ["left", "right"][k])
np.interp(v, KNOTS, KNOTS + k)
np.add.reduceat(v, [0, 1 + k], axis=1)
np.vstack([v[-k], v])
v[2:].reshape(-1, 2 + 4 * k, 3 - 2 * k)
np.fft.ifft(v) if k else np.fft.fft(v)
np.fft.fft(-v if k else v)
k and np.fft.fft(v)
np.median(-v if k else v, axis=1)
np.quantile(v, k, axis=1)
k or np.nanmedian(v, axis=1)
np.i0(v + k)
sliding_window_view(v, 2 + k, axis=0)
k or sliding_window_view(v, 2, axis=0)
np.linalg.det(np.stack([v, v, v], 1)[..., : 3 - k, : 3 - k])
[g.normal(i * k, size=v.shape) for g in [rw.random.default_rng(0, ctx=v.ctx)] for i in (0, 1)]
rw.asarray(R + k, ctx=v.ctx)
np.add.at(v, [k], 1)
np.add.at(v, [99 * k], 1)
v[(v < 0) if k else (v > 0)]
k and v[v > 0]
assigned(v, v > 0, v[v > 0] + k)
assigned(v, v > 0, 0 if k else v[v > 0])
v[v[:, 0].astype(int), k]
rw.take(KNOTS + k, v.astype(int), mode="clip")
rw.take(KNOTS, v.astype(int), mode=["clip", "wrap"][k])
rw.take(R, v.astype(int), axis=k, mode="clip")
k and rw.take(KNOTS, v.astype(int), mode="clip")
np.median(v, axis=1) if k else np.quantile(v, 0.3, axis=1)
(np.percentile if k else np.quantile)(v, 0.3, axis=1)
np.quantile(v, [0, 0.3 + k / 2], axis=1)
np.quantile(v, 0.3, axis=1, method=["linear", "lower"][k])
np.linalg.matrix_power(np.stack([v, v, v], 1), 2 + k)
np.linalg.qr(np.stack([v, v, v], 1), mode=["reduced", "complete"][k])
np.linalg.solve(R + k, np.stack([v, v, v], 1))
np.packbits(v > 0, axis=1, bitorder=["big", "little"][k])
(np.convolve if k else np.correlate)(np.pad(v[:, 0], 40), np.linspace(0, 1, 70), "same")
""".strip().splitlines()


@several_ranks
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("reads_alone", [False, True])
def test_ranks_that_differ_get_an_error_by_the_next_global_call(fault, reads_alone):
    """Once a rank has read alone, the ranks compare only numbered calls, writes and tags."""
    call = eval(f"lambda v, k: {fault}")
    for odd_rank in (0, rw.world.size - 1):
        with rw.Context() as ctx:
            v = rw.ones((4 * ctx.size, 3), ctx=ctx)
            if reads_alone and ctx.rank == 0:
                v * 2
            with pytest.raises((rw.CollectiveError, IndexError)):
                with contextlib.suppress(IndexError):
                    call(v, int(ctx.rank == odd_rank))
                v[1:] = v[:-1]
                rw.sync(ctx)


@pytest.mark.launches
@pytest.mark.parametrize(
    "draw",
    [
        "normal(k, size=n)",
        "uniform(size=n) if k else rng.standard_normal(n)",
        "integers(5, size=n, endpoint=k)",
        "choice(5 + k, n)",
        "dirichlet([1, 1 + k], n)",
    ],
)
def test_ranks_that_draw_differently_from_numpys_stream_get_an_error(draw):
    script = f"""
        import rankwise as rw, rankwise.numpy as np
        rng, k, n = np.random.default_rng(0), rw.world.rank, 2**17
        try:
            rng.{draw}
            rw.sync()
        except rw.CollectiveError:
            print("refused", end="")
    """
    assert launch(script, 2).stdout == "refusedrefused"
