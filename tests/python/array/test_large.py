"""One block of more than 2 GiB through each collective and through a file: `./dev test --large`.

Two ranks need up to 13 GB of memory together, and 2.2 GB in the temporary folder.
"""

import numpy as np
import pytest

import rankwise as rw
from samples import T

pytestmark = pytest.mark.large

RANK, SIZE = rw.world.rank, rw.world.size
LAST = SIZE - 1
# A prime period, so that a piece that lands a power of two away is noticed.
PATTERN = np.random.default_rng(0).integers(256, size=1_000_003, dtype="u1")
ROWS = 2150
BYTES = ROWS * len(PATTERN)
assert BYTES > 2**31


def on(rank, rows):
    return [rows * (each == rank) for each in range(SIZE)]


def block(rank):
    """The data on `rank`, and nothing elsewhere."""
    return np.tile(PATTERN, ROWS * (rank == RANK))


def held_by(rank):
    return rw.from_local(block(rank), copy=False)


def assert_held_by(rank, local):
    assert local.size == BYTES * (rank in (RANK, None))
    assert all(np.array_equal(row, PATTERN) for row in local.reshape(-1, len(PATTERN)))


def test_bcast():
    assert_held_by(None, rw.bcast(block(0)))


def test_scatter():
    assert_held_by(LAST, rw.scatter(block(0), counts=on(LAST, BYTES)).local)


def test_gather():
    x = held_by(LAST)
    assert_held_by(None, x.gather())
    whole = x.gather(0)
    assert_held_by(0, np.empty(0) if whole is None else whole)


def test_redistribute():
    assert_held_by(LAST, held_by(0).redistribute(counts=on(LAST, BYTES)).local)


def test_redistribute_a_strided_view_to_another_axis():
    x = rw.from_local(block(0).reshape(-1, len(PATTERN)), copy=False)[::-1]
    assert_held_by(LAST, x.redistribute(1, on(LAST, len(PATTERN))).local)


def test_route_records():
    x = rw.from_local(block(0).view([("row", "u1", len(PATTERN))]), copy=False)
    assert_held_by(LAST, rw.route(x, np.full(ROWS, LAST))["row"].local)


def test_block_cyclic():
    layout = {"grid": (SIZE,), "blocks": (BYTES,), "origin": (LAST,)}
    part = rw.to_blockcyclic(held_by(0), **layout)
    assert_held_by(LAST, part)
    x = rw.from_blockcyclic(part, (BYTES,), **layout)
    del part
    assert_held_by(0, x.redistribute(counts=on(0, BYTES)).local)


def test_strings():
    """The last rows have offsets past 2^31."""
    words = np.array([f"{i}," + "x" * 2**20 + f",{i}" for i in range(ROWS * (RANK == 0))], T)
    x = rw.scatter(words, counts=on(LAST, ROWS))
    del words
    x = rw.route(x, np.zeros(ROWS, int))
    x = x.redistribute(counts=on(LAST, ROWS))
    fields = rw.strings.split(x, ",")
    assert (fields.get(0) == fields.get(2)).all()
    assert fields.get(-1).gather().tolist() == list(map(str, range(ROWS)))
    assert (np.strings.str_len(fields.get(1)) == 2**20).all()
    whole = x.gather(0)
    assert RANK or all(word.endswith(f"x,{i}") for i, word in enumerate(whole))


def test_file(shared_tmp):
    path = shared_tmp / "large.npy"
    rw.save(path, held_by(LAST)[None, :].T)
    assert_held_by(None, np.load(path, mmap_mode="r"))
    # Split on the axis of length 1, the whole file is one rank's block.
    assert_held_by(0, rw.load(path, split=1).local)
