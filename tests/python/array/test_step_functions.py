"""The usual forms of `roll`, joins and `diff` stay in C, and the others go on to Python."""

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy
import support
from support import assert_same, distribute, outcome

pytestmark = pytest.mark.usefixtures("time_limit")

# Each takes two 7 x 4 arrays.
CALLS = """
np.roll(a, 2, 0)
np.roll(a, shift=-9, axis=-1)
np.roll(a, axis=0, shift=2**62)
np.roll(a, np.int64(-3), axis=np.int64(1))
np.roll(a, (1, np.int64(2), -2**63), (0, 1, 0))
np.roll(a, (), ())
np.roll(a, (1, 2), 0)
np.roll(a, 3)
np.roll(a[:, 0], 3)
np.roll(a[:0], 3, 0)
np.roll(a, 2**70, 1)
np.roll(a, 1, 2)
np.roll(a, 1, 0, axis=0)
np.roll(a, axis=0)
np.concatenate([a, b])
np.concatenate((a[-2:], a, b[:2]), axis=0)
np.concatenate([a.T, b.T], -1)
np.concatenate([a, b[:, :0], b], 1)
np.concatenate([a] * 33)
np.concatenate([a, b > 3])
np.concatenate([a, b], None)
np.concatenate([a, b], axis=2)
np.concatenate([a, b[:, :2]])
np.concatenate([a, b[0]])
np.concatenate([a, b], dtype="c16")
np.stack([a, b])
np.stack((a, b, a), axis=-1)
np.stack([a.T, b.T], 1)
np.stack([a[0], b[-1]])
np.stack([a, b], 3)
np.stack([a, b[1:]])
np.array([a, b])
np.asarray((a[:, 0], b[:, 1]))
np.array([a, b], "c16")
np.array([a, b[1:]])
np.diff(a)
np.diff(a, axis=0)
np.diff(a.T, axis=-1)
np.diff(a[:1], axis=0)
np.diff(a, 2)
np.diff(a, axis=2)
np.diff(a > 3)
""".strip().splitlines()


@pytest.mark.parametrize("dtype", ["f8", "u1", ">i4", "m8[s]"])
@pytest.mark.parametrize("fusion", ["0", "all"])
def test_each_gives_numpys_result_or_error(fusion, dtype):
    ctx, rng = support.context(fusion), np.random.default_rng(0)
    plain = [rng.integers(0, 9, (7, 4)).astype(dtype) for _ in range(2)]
    split = [distribute(a, rng, ctx=ctx) for a in plain]
    for text in CALLS:
        call = eval(f"lambda np, a, b: {text}")
        expected, got = outcome(call, np, *plain)[0], outcome(call, rankwise.numpy, *split)[0]
        if isinstance(expected, type):
            assert isinstance(got, type) and issubclass(got, expected), text
        else:
            assert_same(got, expected, text)


@pytest.mark.parametrize("text", ["np.stack([a, b], 1)", "np.concatenate([a, b])", "np.diff(a)"])
@pytest.mark.parametrize("order", "CF")
def test_the_result_lies_as_that_of_the_general_form(text, order):
    a, b = (rw.ones((7, 4)).copy(order) for _ in range(2))
    short, general = (eval(text, {"np": xp, "a": a, "b": b}) for xp in (rankwise.numpy, np))
    assert (short.split, short.counts) == (general.split, general.counts)
    assert short.strides == general.strides


@support.several_ranks
@pytest.mark.parametrize(
    "text",
    [
        "np.roll(a, 1 + r, 1)",
        "np.roll(a, 1, r)",
        "np.stack([a, a], r)",
        "np.concatenate([a, a], r)",
        "np.diff(a, axis=r)",
    ],
)
def test_arguments_that_differ_between_ranks_are_noticed(text):
    ctx = support.context("all")
    names = {"np": rankwise.numpy, "a": rw.ones((8, 8), ctx=ctx), "r": min(ctx.rank, 1)}
    with pytest.raises(rw.CollectiveError):
        eval(text, names).sum()
