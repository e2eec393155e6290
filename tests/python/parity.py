"""Runs one expression on NumPy's arrays and on split ones, and compares all that it does."""

import warnings

import numpy as np

import rankwise as rw
from support import assert_close, assert_same, distribute, layouts

_rng = np.random.default_rng(0)


def outcome(function, arrays):
    """The result or the exception, and the kinds of warning that are not floating-point flags."""
    # A flag is raised only on the ranks that meet it.
    with warnings.catch_warnings(record=True) as caught, np.errstate(all="ignore"):
        warnings.simplefilter("always")
        try:
            result = function(*arrays)
        except (TypeError, ValueError, IndexError, ArithmeticError, RuntimeError) as error:
            return error, set()
    return result, {warning.category for warning in caught} - {DeprecationWarning}


def _compare(actual, expected, note, ulps, atol):
    if isinstance(expected, Exception):
        kind = next(base for base in type(expected).__mro__ if base.__module__ == "builtins")
        assert isinstance(actual, kind), f"{actual!r} for {expected!r} {note}"
        assert "gather" not in str(actual), note
    elif isinstance(actual, Exception):
        raise AssertionError(note) from actual
    elif isinstance(expected, tuple | list):
        assert type(actual) is type(expected), note
        for one, other in zip(actual, expected, strict=True):
            _compare(one, other, note, ulps, atol)
    elif not isinstance(expected, np.ndarray | np.generic):
        assert (type(actual), actual) == (type(expected), expected), note
    elif ulps:
        assert_close(actual, expected, note, ulps=ulps, atol=atol)
    else:
        assert_same(actual, expected, note)


def check(function, *arrays, ulps=0, atol=0, every_layout=False, fails=False, note=""):
    """`function` must do the same whether its arguments are split or not, and to them too.

    They get one random layout each, or with `every_layout` the first gets each in turn.
    `fails` says whether NumPy is expected to raise; None allows either.
    """
    originals = [np.array(a) for a in arrays]
    expected, expected_warnings = outcome(function, changed := [a.copy() for a in originals])
    assert fails in (None, isinstance(expected, Exception)), f"NumPy gave {expected!r} {note}"
    for first in layouts(originals[0]) if every_layout else [distribute(originals[0], _rng)]:
        split = [first, *(distribute(a, _rng) for a in originals[1:])]
        where = (note, [x.split for x in split if isinstance(x, rw.Array)])
        actual, actual_warnings = outcome(function, split)
        _compare(actual, expected, where, ulps, atol)
        assert actual_warnings == expected_warnings, where
        _compare(split, changed, where, ulps, atol)
