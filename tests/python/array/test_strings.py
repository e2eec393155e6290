"""Columns of strings, against NumPy; and against Python where NumPy mishandles a NUL."""

import copy
import operator
import pickle

import numpy as np
import pytest

import rankwise as rw
from samples import WORDS, T, filled
from support import assert_same, distribute, random_counts

RANK, SIZE = rw.world.rank, rw.world.size
PLAIN = np.array([word for word in WORDS if "\0" not in word], T)
COMPARISONS = [getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")]


def columns(a, seed=0):
    """In even, uneven and descending blocks, and as every other row of a longer column."""
    rng = np.random.default_rng(seed)
    yield rw.asarray(a)
    yield rw.asarray(a).redistribute(counts=random_counts(rng, len(a)))
    yield rw.asarray(a[::-1]).redistribute(counts=random_counts(rng, len(a)))[::-1]
    # Not np.repeat, which corrupts long strings in NumPy 2.0.
    yield rw.asarray(np.array([item for item in a for _ in range(2)], a.dtype))[1::2]


def assert_strings(x, expected):
    assert isinstance(x, rw.strings.StringArray)
    whole, first = x.gather(), x.offsets[RANK]
    assert (whole.dtype, x.dtype, x.shape) == (T, T, (len(expected),))
    assert whole.tolist() == list(expected)
    assert x.local.tolist() == list(expected)[first : first + x.counts[RANK]]


@pytest.mark.parametrize("words", [WORDS, ["", ""], ["x"], []], ids=range(4))
def test_strings_survive_every_collective(words):
    rng, a, last = np.random.default_rng(0), np.array(words, T), SIZE - 1
    counts = random_counts(rng, len(a))
    assert_strings(rw.asarray(words, T), words)
    assert_strings(rw.from_local(np.split(a, np.cumsum(counts))[RANK]), words)
    assert rw.bcast(a[::-1] if last == RANK else None, last).tolist() == words[::-1]
    x = rw.scatter(a if last == RANK else None, last, counts=counts)
    assert list(x.counts) == counts
    assert_strings(x, words)
    for x in columns(a):
        assert_strings(x.redistribute(), words)
        whole = x.gather(last)
        assert (None if whole is None else whole.tolist()) == (words if last == RANK else None)
        dest = rng.integers(100, size=len(a)) % SIZE
        routed = rw.route(x, distribute(dest, rng))
        assert routed.counts == tuple(np.bincount(dest, minlength=SIZE))
        assert_strings(routed, [words[i] for i in np.argsort(dest, kind="stable")])


def test_ufuncs_give_numpys_split_arrays():
    for x in columns(PLAIN):
        lengths = np.strings.str_len(x)
        assert (type(lengths), lengths.counts) == (rw.Array, x.counts)
        assert_same(lengths, np.strings.str_len(PLAIN))
        for word in ("", "a", "温", "ab" * 40):
            assert_same(x == word, word == PLAIN)
            assert_same(np.greater(word, x), np.greater(word, PLAIN))
            for test in (np.strings.startswith, np.strings.endswith):
                assert_same(test(x, word), test(PLAIN, word))
    # NumPy 2.0 has no loop for a str beside StringDType here.
    expected = np.strings.startswith(np.array("aaaa", T), PLAIN)
    assert_same(np.strings.startswith("aaaa", x), expected)
    assert_same(x == 1, PLAIN == 1)
    assert_same(x != 1.5, PLAIN != 1.5)
    out = rw.empty(len(x), bool)
    assert np.not_equal(x, "a", out=out) is out
    assert_same(out, PLAIN != "a")


def test_a_nul_is_a_character_as_in_python():
    x = rw.asarray(WORDS, T)
    assert np.strings.str_len(x).gather().tolist() == list(map(len, WORDS))
    for word in ("a\0b", "end", "end\0", "\0"):
        for compare in COMPARISONS:
            assert compare(x, word).gather().tolist() == [compare(w, word) for w in WORDS]
        assert np.strings.endswith(x, word).gather().tolist() == [w.endswith(word) for w in WORDS]


def test_start_and_end_count_code_points():
    x = rw.asarray(WORDS, T)
    for start, end in [(1, None), (-2, None), (0, -1), (2, 3), (3, 1), (4, None), (-99, 99)]:
        for name, word in [("startswith", ""), ("startswith", "h"), ("endswith", ",")]:
            got = getattr(np.strings, name)(x, word, start, end).gather().tolist()
            assert got == [getattr(w, name)(word, start, end) for w in WORDS]


def test_columns_compare_whatever_their_blocks():
    a, b = PLAIN, np.roll(PLAIN, 1)
    b[::3] = a[::3]
    for x, y in zip(columns(a), list(columns(b, seed=1))[::-1]):
        for compare in COMPARISONS:
            assert_same(compare(x, y), compare(a, b))
        assert_same(x == b, a == b)
        assert_same(b.astype("U80") < x, b < a)
        assert_same(y[3:4] <= x, b[3:4] <= a)


def test_masks_slices_and_integers_pick_rows():
    rng = np.random.default_rng(1)
    a = filled(rng, 40, T)
    for x in columns(a):
        mask = rng.random(40) < 0.5
        for given in (mask, mask.tolist(), distribute(mask, rng)):
            assert_strings(x[given], a[mask].tolist())
        assert_strings(x[np.strings.str_len(x) > 3][::-2], [w for w in a if len(w) > 3][::-2])
        assert_strings(x[x == "none such"], [])
        assert_strings(x[50:], [])
        assert (x[3], x[-1], x[-40]) == (a[3], a[-1], a[0])
    assert list(x[:3]) == a[:3].tolist() and a[7] in x and "none such" not in x


def test_fields_are_pythons():
    for x in columns(np.array(WORDS, T)):
        for separator in (",", "aa", "\0", "度,"):
            fields, parts = rw.strings.split(x, separator), [w.split(separator) for w in WORDS]
            assert fields.count().gather().tolist() == list(map(len, parts))
            for k in (0, 1, 3, -1, -2):
                expected = [p[k] if -len(p) <= k < len(p) else "" for p in parts]
                assert fields.get(k).gather().tolist() == expected


def test_fields_and_masks_copy_no_characters_and_outlive_their_column():
    rows = 20_000
    x = rw.asarray(np.array([f"{i};{'x' * 200}" for i in range(rows)], T))
    before = rw.world.stats()
    fields = rw.strings.split(x, ";")
    assert rw.world.stats() == before
    keys, tails = fields.get(0), fields.get(1)
    assert rw.world.stats()["bytes_sent"] == before["bytes_sent"]
    kept = tails[np.strings.endswith(keys, "7")]
    assert rw.world.stats()["bytes_live"] - before["bytes_live"] < 40 * x.counts[RANK]
    del x, fields, tails
    assert np.strings.str_len(kept).sum() == 200 * rows // 10
    assert keys[-1] == str(rows - 1)


def test_other_functions_fall_back_within_the_limit(gather_limit):
    a = np.array(["b1", "a", "", "Cd"], T)
    x = rw.asarray(a)
    assert_strings(np.sort(x), sorted(a))
    assert_strings(np.strings.upper(x), ["B1", "A", "", "CD"])
    assert_strings(np.strings.add(x, x), ["b1b1", "aa", "", "CdCd"])
    assert_strings(np.take(x, rw.asarray([3, 0])), ["Cd", "b1"])
    assert np.strings.isalpha(x).tolist() == [False, True, False, True]
    assert np.strings.endswith(x, "1", [0, 0, 0, 1]).tolist() == [True, False, False, False]
    assert pickle.loads(pickle.dumps(x)).tolist() == np.asarray(x).tolist() == a.tolist()
    with pytest.raises(ValueError, match="read-only"):
        np.copyto(x, "z")
    gather_limit(a.nbytes)
    for attempt in (np.sort, np.strings.isalpha, np.asarray, pickle.dumps):
        with pytest.raises(TypeError, match="RW_GATHER_LIMIT"):
            attempt(x)


def test_what_a_column_cannot_do_is_named():
    a = np.array(["a", "b"], T)
    x = rw.asarray(a)
    missing = a.astype(np.dtypes.StringDType(na_object=None))
    cases = [
        (lambda: rw.asarray(a.reshape(1, 2)), ValueError, "one-dimensional"),
        (lambda: rw.scatter(missing if RANK == 0 else None), TypeError, "missing values"),
        (lambda: rw.from_local(missing if RANK == 0 else a), TypeError, "missing values"),
        (lambda: rw.from_local(a, copy=False), ValueError, "copy=False"),
        (lambda: rw.asarray(a, split=1), np.exceptions.AxisError, "split"),
        (lambda: x.redistribute(counts=[3] * SIZE), ValueError, "add up to 2"),
        (lambda: rw.route(x, [0, SIZE]), ValueError, "row 1"),
        (lambda: x[[True]], IndexError, "boolean index"),
        (lambda: x[[0, 1]], IndexError, "boolean mask"),
        (lambda: x[2], IndexError, "out of bounds"),
        (lambda: x == ["a", "b", "c"], ValueError, "broadcast"),
        (lambda: x < 1, TypeError, "int64"),
        (lambda: x == rw.ones(2), TypeError, "float64"),
        (lambda: rw.strings.split(x, ""), ValueError, "empty separator"),
        (lambda: rw.strings.split(a, ","), TypeError, "column"),
        (lambda: x.local.fill("c"), ValueError, "read-only"),
    ]
    for attempt, error, text in cases:
        with pytest.raises(error, match=text):
            attempt()
    assert rw.asarray(x) is x
    assert_strings(copy.deepcopy(x), ["a", "b"])
    assert (f"on rank {RANK} of {SIZE}" if SIZE > 1 else repr(x.gather())) in repr(x)


def test_a_column_converts_within_the_limit(gather_limit):
    words = ["a", "", "b" * 100]
    x = rw.asarray(words, np.dtypes.StringDType())
    assert np.asarray(x).tolist() == x.tolist() == pickle.loads(pickle.dumps(x)).tolist() == words
    assert (np.asarray(x).flags.writeable, np.array(x).flags.writeable) == (False, True)
    gather_limit(100)
    for convert in (np.asarray, pickle.dumps):
        with pytest.raises(TypeError, match="RW_GATHER_LIMIT"):
            convert(x)
