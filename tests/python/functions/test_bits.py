"""`packbits` and `unpackbits`, without a gather."""

import numpy as np
import pytest

from support import assert_same, layouts, outcome


@pytest.mark.parametrize("shape", [(53,), (19, 3), (0, 2)])
def test_bits_are_packed_and_unpacked_as_by_numpy(shape, gather_limit):
    gather_limit(0)
    a = np.random.default_rng(0).integers(256, size=shape, dtype="u1")
    for x in layouts(a):
        for axis, order in ((None, "big"), (0, "little"), (-1, "big")):
            assert_same(np.packbits(x % 3, axis, order), np.packbits(a % 3, axis, order))
            for count in (None, 5, -3, 500)[: 4 if a.size else 1]:
                ours, theirs = (np.unpackbits(b, axis, count, order) for b in (x, a))
                assert_same(ours, theirs)
        for bad in (
            lambda b: np.packbits(b * 1.0),
            lambda b: np.packbits(b, 2),
            lambda b: np.unpackbits(b > 0),
            lambda b: np.unpackbits(b, count=-9999),
            lambda b: np.unpackbits(b, bitorder="middle"),
        ):
            assert outcome(bad, x)[0] is outcome(bad, a)[0]
