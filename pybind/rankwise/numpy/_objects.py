"""NumPy's `r_` and `c_`, which are objects and so cannot dispatch to split arrays."""

from collections.abc import Callable

import numpy as np

from rankwise._functions.common import holds_split, stacked, weak_or_array
from rankwise._types import AnyArray, NumpyArray
from rankwise.numpy._small import plain, wrap_array


class _Joiner:
    """Like `numpy.r_` and `numpy.c_`."""

    def __init__(self, name: str, join: Callable[[list[NumpyArray]], AnyArray]) -> None:
        self._name, self._join = name, join

    def __getitem__(self, key: object) -> AnyArray:
        parts = key if isinstance(key, tuple) else (key,)
        if not holds_split(parts) or isinstance(parts[0], str):
            return wrap_array(getattr(np, self._name)[plain(key)])
        parts = tuple(map(stacked, parts))
        values = [np.r_[x] if isinstance(x, slice) else weak_or_array(plain(x)) for x in parts]
        dtype = np.result_type(*values)
        arrays = [x if hasattr(x, "dtype") else np.array(x, dtype) for x in values]
        return self._join([np.atleast_1d(x) for x in arrays])


r_ = _Joiner("r_", np.concatenate)
c_ = _Joiner(
    "c_", lambda arrays: np.concatenate([x[:, None] if x.ndim == 1 else x for x in arrays], -1)
)
