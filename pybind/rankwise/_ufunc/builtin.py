"""The built-in ufuncs under NumPy's names and aliases, which `builtin.pyi` lists."""

import numpy as np

from rankwise import _core

_named = dict(_core.ufuncs)
_named.update(
    (alias, _core.ufuncs[ufunc.__name__])
    for alias, ufunc in vars(np).items()
    if isinstance(ufunc, np.ufunc) and ufunc.__name__ in _core.ufuncs
)
globals().update(_named)
__all__ = sorted(_named)
