"""Work on dates and time spans that the int64 kernels can do on their ticks."""

import numpy as np

from rankwise import _core
from rankwise._types import AnyArray

_TICK = np.dtype(np.int64)
_NAT_IS_LAST = {np.minimum: False, np.fmax: False, np.maximum: True, np.fmin: True}


def ticks(times: AnyArray, nat_is_last: bool = False) -> AnyArray:
    """Integers in the order of `times`. NaT is the least int64, so one step down wraps it round."""
    plain = _core.field(times, _TICK, 0)
    if nat_is_last:
        plain = _core.ufuncs["subtract"](plain, 1, out=...)
    return plain


def _sums_stay_in_range(spans: AnyArray) -> bool:
    """NaT has the largest magnitude of all, so this also rules it out."""
    sizes = _core.ufuncs["absolute"](ticks(spans))
    longest = _core.ufuncs["maximum"].reduce(sizes, None, np.uint64, initial=0)
    return bool(int(longest) * spans.size < 2**63)


def fold(ufunc: np.ufunc, name: str, times: AnyArray, **keywords: object) -> AnyArray | None:
    """The method `name` of a fold, as an array even if 0-d, or None if it needs NumPy's loop."""
    if not (ufunc in _NAT_IS_LAST or (ufunc is np.add and _sums_stay_in_range(times))):
        return None
    shifted = _NAT_IS_LAST.get(ufunc, False)
    run = getattr(_core.ufuncs[ufunc.__name__], name)
    result: AnyArray = run(ticks(times, shifted), out=..., **keywords)
    if shifted:
        _core.ufuncs["add"](result, 1, out=result)
    return _core.field(result, times.dtype, 0)
