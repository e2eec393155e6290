"""Arrays as sets of values."""

import numpy as np

from rankwise._array.dispatch import implements
from rankwise._types import AnyArray, ArrayLike


def _distinct(a: ArrayLike, assume_unique: bool) -> AnyArray:
    return np.ravel(a) if assume_unique else np.unique(a)


@implements(np.union1d)
def union1d(ar1: ArrayLike, ar2: ArrayLike) -> AnyArray:
    return np.unique(np.concatenate((ar1, ar2), axis=None))


@implements(np.setdiff1d)
def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> AnyArray:
    values = _distinct(ar1, assume_unique)
    return np.compress(np.isin(values, ar2, invert=True), values)


@implements(np.setxor1d)
def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> AnyArray:
    both = np.concatenate([_distinct(a, assume_unique) for a in (ar1, ar2)])
    values, counts = np.unique(both, return_counts=True, equal_nan=False)
    once: AnyArray = values[counts == 1]
    return once


@implements(np.intersect1d)
def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> AnyArray | tuple[AnyArray, AnyArray, AnyArray]:
    if not return_indices:
        both = np.sort(np.concatenate([_distinct(a, assume_unique) for a in (ar1, ar2)]))
        shared: AnyArray = both[:-1][both[1:] == both[:-1]]
        return shared
    values, places = zip(*(np.unique(a, return_index=True) for a in (ar1, ar2)))
    order = np.argsort(both := np.concatenate(values), stable=True)
    both, sources = both[order], np.concatenate(places)[order]
    twice = both[1:] == both[:-1]
    return both[:-1][twice], sources[:-1][twice], sources[1:][twice]
