"""Arrays as sets of values."""

from typing import Any

import numpy as np

from rankwise._array.dispatch import implements


def _distinct(a: Any, assume_unique: bool) -> Any:
    return np.ravel(a) if assume_unique else np.unique(a)


@implements(np.union1d)
def union1d(ar1: Any, ar2: Any) -> Any:
    return np.unique(np.concatenate((ar1, ar2), axis=None))


@implements(np.setdiff1d)
def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    values = _distinct(ar1, assume_unique)
    return np.compress(np.isin(values, ar2, invert=True), values)


@implements(np.setxor1d)
def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    both = np.concatenate([_distinct(a, assume_unique) for a in (ar1, ar2)])
    values, counts = np.unique(both, return_counts=True, equal_nan=False)
    return values[counts == 1]


@implements(np.intersect1d)
def intersect1d(
    ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    if not return_indices:
        both = np.sort(np.concatenate([_distinct(a, assume_unique) for a in (ar1, ar2)]))
        return both[:-1][both[1:] == both[:-1]]
    values, places = zip(*(np.unique(a, return_index=True) for a in (ar1, ar2)))
    order = np.argsort(both := np.concatenate(values), stable=True)
    both, sources = both[order], np.concatenate(places)[order]
    twice = both[1:] == both[:-1]
    return both[:-1][twice], sources[:-1][twice], sources[1:][twice]
