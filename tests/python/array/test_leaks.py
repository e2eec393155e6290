"""Calls give back every reference and every byte, whether they succeed or fail."""

import contextlib
import gc
import sys
import weakref

import numpy as np

import rankwise as rw


def test_repeated_calls_keep_no_references_objects_or_array_memory():
    a, swapped, number = np.arange(6.0), np.ones(6, ">f8"), 10**25
    x, spans = rw.asarray(a), rw.arange(6, dtype="m8[s]")
    mask = a > 2
    calls = [
        lambda: (x + a * 2, x * number, 1.5 - x, x == None, divmod(x, 2)),  # noqa: E711
        lambda: np.add(x, swapped, out=swapped, where=mask, signature="dd->d"),
        lambda: (x.sum(), x.max(initial=number), x.std(), x.cumsum(), x.argmax()),
        lambda: (x.local, x.gather(), x.gather(0), x[1:][::2], x[2], x.T, repr(x)),
        lambda: (x.__setitem__(slice(2), a[:2]), x.__setitem__(5, np.float32(5))),
        lambda: (rw.from_local(a, copy=False), rw.asarray(a), rw.zeros(3), rw.add(a, a)),
        lambda: (spans + spans, spans.sum(), spans[1], spans.astype(str), rw.add.types),
        lambda: x + a[:2],
        lambda: np.add(x, a[:2], out=swapped),
        lambda: np.add(a, x, out=swapped, casting="rough"),
        lambda: x.sum(axis=4, where=mask),
        lambda: spans.astype(str).astype(float),
        lambda: np.errstate(all="raise")(np.divmod)(x, 0),
    ]
    watched = [a, swapped, number, mask, x, spans, spans.dtype, swapped.dtype, rw.add, rw.Array]

    def measure(repeats):
        for call in calls * repeats:
            with contextlib.suppress(ValueError, FloatingPointError):
                call()
        gc.collect()
        sys._clear_type_cache()  # it keeps the names that were looked up
        references = [sys.getrefcount(each) for each in watched]
        return references, rw.world.stats()["bytes_live"], sys.getallocatedblocks()

    repeats = 40
    before, after = measure(repeats), measure(repeats)
    assert after[:2] == before[:2]
    assert after[2] - before[2] < repeats


def test_shared_memory_is_given_back_when_its_last_view_dies():
    block = np.ones(4)
    reference = weakref.ref(block)
    view = rw.from_local(block, copy=False)[::-1].local
    del block
    assert reference() is not None
    del view
    assert reference() is None
