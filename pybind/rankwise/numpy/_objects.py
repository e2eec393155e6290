"""NumPy's `r_`, `c_` and `vectorize`, which are objects and so cannot dispatch to split arrays."""

from typing import Any

import numpy as np

from rankwise._core import Array
from rankwise._creation import empty, long_axis
from rankwise._dispatch import unsupported
from rankwise._foreign import operand
from rankwise._functions.blockwise import joined, matching_block
from rankwise._functions.common import weak_or_array
from rankwise.numpy._small import adopt, plain


class _Joiner:
    """Like `numpy.r_` and `numpy.c_`."""

    def __init__(self, name: str, join: Any) -> None:
        self._name, self._join = name, join

    def __getitem__(self, key: Any) -> Any:
        parts = key if isinstance(key, tuple) else (key,)
        if not any(isinstance(part, Array) for part in parts):
            return adopt(getattr(np, self._name)[plain(key)])
        if isinstance(parts[0], str):
            raise unsupported(f"numpy.{self._name} with the directive {parts[0]!r}")
        values = [np.r_[x] if isinstance(x, slice) else weak_or_array(plain(x)) for x in parts]
        dtype = np.result_type(*values)
        arrays = [x if hasattr(x, "dtype") else np.array(x, dtype) for x in values]
        return self._join([np.atleast_1d(x) for x in arrays])


r_ = _Joiner("r_", np.concatenate)
c_ = _Joiner(
    "c_", lambda arrays: np.concatenate([x[:, None] if x.ndim == 1 else x for x in arrays], -1)
)


class vectorize(np.vectorize):
    """Like `numpy.vectorize`. Each rank calls the function on its own elements."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        given = dict(enumerate(args)) | kwargs
        split = [value for value in given.values() if isinstance(value, Array)]
        if not split:
            result = super().__call__(*map(plain, args), **kwargs)
            return adopt(result)
        if self.signature:
            raise unsupported("numpy.vectorize with a signature")
        arrays = {key: operand(plain(x)) for key, x in given.items() if key not in self.excluded}
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))

        def call(function: Any, replaced: dict[Any, Any]) -> Any:
            values = given | replaced
            return function(*map(values.get, range(len(args))), **{k: values[k] for k in kwargs})

        # As in NumPy, the first element decides the dtypes.
        firsts = {key: array[(0,) * array.ndim] for key, array in arrays.items() if array.size}
        otypes = self.otypes
        if otypes is None:
            if len(firsts) < len(arrays):
                raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
            sample = call(self.pyfunc, firsts)
            samples = sample if isinstance(sample, tuple) else (sample,)
            otypes = "".join(np.asarray(value).dtype.char for value in samples)
        if set(otypes) & set("OSU"):
            raise unsupported("numpy.vectorize of a function that gives strings or objects")
        model = empty(shape, bool, split=long_axis(shape), ctx=split[0].ctx)
        blocks = {k: matching_block(x, model, shape) for k, x in arrays.items() if x.ndim}
        typed = np.vectorize(self.pyfunc, otypes, excluded=self.excluded)
        return joined("vectorize", lambda: call(typed, blocks), model, model.split)
